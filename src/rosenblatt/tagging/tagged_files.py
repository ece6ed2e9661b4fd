"""Writing tagged or segmented sentences as the lines of a file."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from rosenblatt.common.messages import hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Tagged
from rosenblatt.tagging.files import CorpusChunk
from rosenblatt.tagging.layout import CONLLU_NAMES

_CONFIDENCE_DIGITS = 4
# CoNLL-U's last column, which holds any other remarks, with | between them.
_MISC = CONLLU_NAMES.index("misc")
# A token that is empty, or has a tab or a line break, would break the columns or the lines.
_UNWRITABLE = re.compile(r"^\Z|[\t\r\n]")


def tagged_text(
    model: SequenceModel, chunk: CorpusChunk, tagged: Tagged, to: str | None, is_label_given: bool
) -> str:
    """Write a chunk's answer in the form ``to``, or else in the form that the chunk came in.

    ``is_label_given`` says whether the user named the column for the tags.
    """
    form = to or chunk.layout.format
    corpus = tagged.corpus
    confidence = None
    if tagged.confidence is not None:
        confidence = tagged.confidence.round(_CONFIDENCE_DIGITS).tolist()
    if form == "jsonl":
        return "".join(_json_lines(chunk, corpus, confidence))

    # These are the columns to write beside the words.
    answers = []
    if corpus.tags:
        answers.append(corpus.tags)
    if confidence:
        answers.append(list(map(str, confidence)))

    # A tagger keeps the lines of a file of columns, and only puts in its answers.
    if form != "text" and model.task == "tagger":
        if chunk.layout.format == "conll":
            return _with_columns_appended(chunk, answers)
        if chunk.layout.format == "conllu":
            if not is_label_given:
                _check_conllu_has_a_column(model)
            return _with_tags_replaced(chunk, answers)

    if chunk.records and corpus.tags:
        _check_writable(corpus.words)
    if form == "text":
        return _sentence_lines(corpus, answers, keeps_spaces=model.task != "tagger")
    return _token_lines(corpus, answers)


def _check_conllu_has_a_column(model: SequenceModel) -> None:
    """A model that was trained on CoNLL-U knows its column, and plain tags go under UPOS."""
    knows_column = model.columns is not None and model.columns.format == "conllu"
    if model.scheme.marks_spans and not knows_column:
        raise InputError(
            hint(
                "CoNLL-U has no column for spans. "
                "Name one, as with {label='misc'}, or pass {to='jsonl'}."
            )
        )


def _check_writable(words: list[str]) -> None:
    word = next(filter(_UNWRITABLE.search, words), None)
    if word is not None:
        fault = f"The token {quoted(word)} is empty or has a tab or a line break. "
        raise InputError(fault, hint("Only {to='jsonl'} can hold it."))


def _with_answers(words: list[str], answers: list[list[str]], separator: str) -> list[str]:
    """Join each word with its answers, as in flies/VERB/0.93."""
    if not answers:
        return words
    return list(map(separator.join, zip(words, *answers, strict=True)))


def _token_lines(corpus: Corpus, answers: list[list[str]]) -> str:
    """Write a line for each word that is not a space, and a blank line after each sentence."""
    cells = _with_answers(corpus.words, answers, "\t")
    pairs = zip(corpus.words, cells, strict=True)
    lines = ["" if word.isspace() else f"{cell}\n" for word, cell in pairs]
    return "".join("".join(sentence) + "\n" for sentence in corpus.split(lines))


def _sentence_lines(corpus: Corpus, answers: list[list[str]], keeps_spaces: bool) -> str:
    """Write a line for each sentence, with spaces between its words."""
    cells = _with_answers(corpus.words, answers, "/")
    lines = []
    for start, stop in pairwise(corpus.starts.tolist()):
        if keeps_spaces:
            line = _join_keeping_spaces(corpus.words[start:stop], cells[start:stop])
        else:
            line = " ".join(cells[start:stop])
        lines.append(line + "\n")
    return "".join(lines)


def _join_keeping_spaces(words: list[str], cells: list[str]) -> str:
    """Put a space between two words only where the text had none of its own."""
    if not any(map(str.isspace, words)):
        return " ".join(cells)
    pieces = []
    needs_space = False
    for word, cell in zip(words, cells, strict=True):
        if word.isspace():
            pieces.append(word)
            needs_space = False
        else:
            pieces.append(" " + cell if needs_space else cell)
            needs_space = True
    return "".join(pieces)


def _json_lines(
    chunk: CorpusChunk, corpus: Corpus, confidence: list[float] | None
) -> Iterator[str]:
    """Yield a record for each sentence, which keeps the other fields of any that was read."""
    # A tagger replaces the tags anyway, but a segmenter changes the tokens that they were for.
    stale_keys = ["confidence", "tags"] if corpus.tags is None else ["confidence"]
    for number, (start, stop) in enumerate(pairwise(corpus.starts.tolist())):
        record = dict(chunk.records[number]) if chunk.records else {}
        if "tokens" in record:
            for key in stale_keys:
                # Only a list with an entry for each token is an old answer.
                if isinstance(record.get(key), list) and len(record[key]) == len(record["tokens"]):
                    del record[key]
        record["tokens"] = corpus.words[start:stop]
        if corpus.tags is not None:
            record["tags"] = corpus.tags[start:stop]
        if confidence is not None:
            record["confidence"] = confidence[start:stop]
        yield json.dumps(record, ensure_ascii=False) + "\n"


def _with_columns_appended(chunk: CorpusChunk, answers: list[list[str]]) -> str:
    """Add the answers after any true tags, which is where conlleval wants them."""
    lines = chunk.lines.copy()
    separator = "\t" if chunk.layout.has_tabs else " "
    for at, *cells in zip(chunk.token_lines, *answers, strict=True):
        body = lines[at].rstrip("\r\n")
        ending = lines[at][len(body) :]
        lines[at] = separator.join([body.rstrip(" \t"), *cells]) + ending
    return "".join(lines)


def _with_tags_replaced(chunk: CorpusChunk, answers: list[list[str]]) -> str:
    """Put the tags into their column of CoNLL-U, and any confidence among the remarks."""
    lines = chunk.lines.copy()
    label = chunk.columns.label or 0
    for at, tag, *confidence in zip(chunk.token_lines, *answers, strict=True):
        body = lines[at].rstrip("\r\n")
        ending = lines[at][len(body) :]
        cells = body.split("\t")
        cells[label] = _with_remark(cells[label], tag) if label == _MISC else tag
        if confidence:
            cells[_MISC] = _with_remark(cells[_MISC], f"Confidence={confidence[0]}")
        lines[at] = "\t".join(cells) + ending
    return "".join(lines)


def _with_remark(misc: str, remark: str) -> str:
    """Add a remark, in place of those with its name. One with no name replaces the nameless ones.

    >>> _with_remark("SpaceAfter=No|O", "B-PER"), _with_remark("B-PER|A=1", "A=2")
    ('SpaceAfter=No|B-PER', 'B-PER|A=2')
    """
    names = {each.rpartition("=")[0] for each in remark.split("|")}
    remarks = []
    for old in misc.split("|"):
        if old != "_" and old.rpartition("=")[0] not in names:
            remarks.append(old)
    if remark != "_":  # This is CoNLL-U's mark for an empty cell.
        remarks.append(remark)
    return "|".join(remarks) or "_"
