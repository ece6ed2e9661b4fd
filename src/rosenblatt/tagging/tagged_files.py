"""Tagged or segmented sentences as the lines of a file."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from rosenblatt.common.messages import hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.decoding import Tagged
from rosenblatt.tagging.files import Chunk
from rosenblatt.tagging.layout import CONLLU_NAMES

_DIGITS = 4
_MISC = CONLLU_NAMES.index("misc")
_UNWRITABLE = re.compile(r"^\Z|[\t\r\n]")


def tagged_text(
    model: SequenceModel, chunk: Chunk, tagged: Tagged, to: str | None, is_told: bool
) -> str:
    """In the form ``to``, or the chunk's own. ``is_told`` says that the tags' column was named."""
    form = to or chunk.layout.format.removesuffix("u")
    sure = None if tagged.confidence is None else tagged.confidence.round(_DIGITS).tolist()
    if form == "jsonl":
        return "".join(_records(chunk, tagged, sure))
    extras = [each for each in (tagged.corpus.tags, sure and list(map(str, sure))) if each]
    if form == "conll" and chunk.layout.width and model.task == "tagger":
        if chunk.layout.format == "conll":
            return _appended(chunk, extras)
        if (
            not (is_told or (model.columns and model.columns.format == "conllu"))
            and model.scheme.marks_spans
        ):
            raise InputError(
                hint(
                    "CoNLL-U has no column for spans. "
                    "Name one, as with {label='misc'}, or pass {to='jsonl'}."
                )
            )
        return _replaced(chunk, extras)
    words, sentences = tagged.corpus.words, pairwise(tagged.corpus.starts.tolist())
    for word in filter(_UNWRITABLE.search, words if chunk.records and tagged.corpus.tags else ()):
        fault = f"The token {quoted(word)} is empty or has a tab or a line break. "
        raise InputError(fault, hint("Only {to='jsonl'} can hold it."))
    cells = (
        list(map(("\t" if form == "conll" else "/").join, zip(words, *extras, strict=True)))
        if extras
        else words
    )
    if form == "conll":
        lines = [
            f"{cell}\n" * (not word.isspace()) for word, cell in zip(words, cells, strict=True)
        ]
        return "".join("".join(lines[a:b]) + "\n" for a, b in sentences)
    if model.task == "tagger":
        return "".join(" ".join(cells[a:b]) + "\n" for a, b in sentences)
    return "".join(_spaced(words[a:b], cells[a:b]) + "\n" for a, b in sentences)


def _spaced(words: list[str], cells: list[str]) -> str:
    """With a space between two words, where the text had none of its own."""
    if not any(is_space := list(map(str.isspace, words))):
        return " ".join(cells)
    after_space = zip([True, *is_space], is_space, words, cells, strict=False)
    return "".join(
        word if own else " " * (not before) + cell for before, own, word, cell in after_space
    )


def _records(chunk: Chunk, tagged: Tagged, sure: list[float] | None) -> Iterator[str]:
    found = {"tokens": tagged.corpus.words, "tags": tagged.corpus.tags, "confidence": sure}
    for number, (start, stop) in enumerate(pairwise(tagged.corpus.starts.tolist())):
        record = dict(chunk.records[number]) if chunk.records else {}
        if "tokens" in record:  # lists with an entry a token were of other tags, or other tokens
            for key in ["confidence", *["tags"] * (tagged.corpus.tags is None)]:
                if isinstance(record.get(key), list) and len(record[key]) == len(record["tokens"]):
                    del record[key]
        record |= {key: values[start:stop] for key, values in found.items() if values is not None}
        yield json.dumps(record, ensure_ascii=False) + "\n"


def _appended(chunk: Chunk, extras: list[list[str]]) -> str:
    """After any true tags, which is how conlleval wants them."""
    lines, sep = chunk.lines.copy(), "\t" if chunk.layout.has_tabs else " "
    for at, *cells in zip(chunk.token_lines, *extras, strict=True):
        body = (line := lines[at]).rstrip("\r\n")
        lines[at] = sep.join([body.rstrip(" \t"), *cells]) + line[len(body) :]
    return "".join(lines)


def _replaced(chunk: Chunk, extras: list[list[str]]) -> str:
    """CoNLL-U's last column is for any other remark, such as the confidence."""
    lines, label = chunk.lines.copy(), chunk.columns.label or 0
    for at, tag, *sure in zip(chunk.token_lines, *extras, strict=True):
        body = (line := lines[at]).rstrip("\r\n")
        cells = body.split("\t")
        cells[label] = _with_remark(cells[label], tag) if label == _MISC else tag
        if sure:
            cells[_MISC] = _with_remark(cells[_MISC], f"Confidence={sure[0]}")
        lines[at] = "\t".join(cells) + line[len(body) :]
    return "".join(lines)


def _with_remark(misc: str, remark: str) -> str:
    """It replaces those of its own name; or if it has none, the others that have none.

    >>> _with_remark("SpaceAfter=No|O", "B-PER"), _with_remark("B-PER|A=1", "A=2")
    ('SpaceAfter=No|B-PER', 'B-PER|A=2')
    """
    names = {each.rpartition("=")[0] for each in remark.split("|")}
    kept = [
        each for each in misc.split("|") if each != "_" and each.rpartition("=")[0] not in names
    ]
    return "|".join(kept + [remark] * (remark != "_")) or "_"
