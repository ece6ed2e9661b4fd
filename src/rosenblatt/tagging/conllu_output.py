"""Writing a model's answers as CoNLL-U: a new file, or the file that was read with new tags."""

import unicodedata
from bisect import bisect_left
from itertools import count

from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.annotations import Annotation
from rosenblatt.tagging.attributes import EMPTY, with_attributes
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.column_choice import FEATS, MISC, conllu_column_of
from rosenblatt.tagging.layout import CONLLU_NAMES


class ConlluWriter:
    """Writes records as sentences, which it numbers. There are no lemmas and no trees."""

    def __init__(self, model: SequenceModel) -> None:
        self._label, self._key = conllu_column_of(model)
        self._sentence_numbers = count(1)

    def text(self, record: Annotation, is_paragraph: bool) -> str:
        """The lines of one record's sentences."""
        lines = ["# newpar"] if is_paragraph and record["sentences"] else []
        token_starts = [start for start, _ in record["offsets"]]
        for start, end in record["sentences"]:
            lines.append(f"# sent_id = {next(self._sentence_numbers)}")
            lines.append(f"# text = {_on_one_line(record['text'][start:end])}")
            tokens = range(bisect_left(token_starts, start), bisect_left(token_starts, end))
            # A segmenter's stretches of space are no words here.
            words = [token for token in tokens if record["tokens"][token].strip()]
            for number, token in enumerate(words, 1):
                lines.append("\t".join(self._cells(record, token, number)))
            lines.append("")
        # The format allows only composed characters.
        return unicodedata.normalize("NFC", "".join(f"{line}\n" for line in lines))

    def _cells(self, record: Annotation, token: int, number: int) -> list[str]:
        cells = [str(number), _on_one_line(record["tokens"][token])]
        cells += [EMPTY] * (len(CONLLU_NAMES) - len(cells))
        end = record["offsets"][token][1]
        if record["text"][end : end + 1].strip():
            cells[MISC] = "SpaceAfter=No"
        if "tags" in record:
            # Of the columns for tags, only MISC may have spaces.
            joint = " " if self._label == MISC else "_"
            tag = joint.join(str(record["tags"][token]).split()) or EMPTY
            _put_tag(cells, self._label, self._key, tag)
        if "confidence" in record:
            _put_tag(cells, MISC, "Confidence", str(record["confidence"][token]))
        return cells


def with_tags_replaced(chunk: CorpusChunk, answers: list[list[str]]) -> str:
    """Put the tags into their column of the lines that were read, and any confidence into MISC."""
    lines = chunk.lines.copy()
    for at, tag, *confidence in zip(chunk.token_lines, *answers, strict=True):
        body = lines[at].rstrip("\r\n")
        ending = lines[at][len(body) :]
        cells = body.split("\t")
        _put_tag(cells, chunk.columns.label or 0, chunk.columns.label_key, tag)
        if confidence:
            _put_tag(cells, MISC, "Confidence", confidence[0])
        lines[at] = "\t".join(cells) + ending
    return "".join(lines)


def _put_tag(cells: list[str], column: int, key: str | None, tag: str) -> None:
    """Fill a column, or the attribute ``key`` of it. MISC always keeps its other attributes."""
    if key is None and column != MISC:
        cells[column] = tag
        return
    cells[column] = with_attributes(cells[column], f"{key}={tag}" if key else tag)
    if column == FEATS:
        cells[column] = "|".join(sorted(cells[column].split("|"), key=str.lower))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
