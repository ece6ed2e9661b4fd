"""A corpus file as sentences, a chunk at a time, with notes on signs that it is misread."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import eq
from typing import Any

import numpy as np

from rosenblatt.common.messages import Caution, Location, Note, counted, hint, listed, quoted
from rosenblatt.common.progress import Progress
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.detect import check_not_binary
from rosenblatt.io.source import opened, split_lines
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel
from rosenblatt.tagging.corpus import Corpus, starts_of
from rosenblatt.tagging.features import Features
from rosenblatt.tagging.layout import (
    CONLLU_NAMES,
    TOKEN_ID,
    CorpusOptions,
    Layout,
    count_breaks,
    described,
    find_columns,
    find_layout,
    marks_words,
)
from rosenblatt.tagging.segments import joined, words_of_tagged

_LINES_OF_A_SENTENCE = 100  # seldom more
_WITH_ITS_TAG = re.compile(r".+/(?!\d+$)[^/]+")
_UNSPLIT = re.compile(r"[^\W\d_]{3}[.,;:!?]$")
_MANY_UNSPLIT, _MOST, _NEARLY_ALL = 0.03, 0.8, 0.99
_ENOUGH_WORDS = 20


def check_has_no_slashes(lines: list[str], name: str, task: str) -> None:
    words = " ".join(lines).split()
    if len(tagged := list(filter(_WITH_ITS_TAG.fullmatch, words))) > _MOST * len(words):
        remedy = "Put a word and its tag on each line, and a blank line after each sentence."
        if task == "segmenter":
            remedy = hint("Remove the tags, or pass {format='text'} if these are the words.")
        raise InputError(f"{name} has its tags after slashes, as in {quoted(tagged[0])}. ", remedy)


def check_holds_words(rows: list[list[str]], word: int | None, name: str) -> None:
    """With no ``word`` to rely on, any column counts: the texts may stand beside an id."""
    for place, cells in enumerate(zip(*rows, strict=True)):
        has_sentences = 2 * sum(cell.count(" ") > 1 for cell in cells) > len(cells)
        if has_sentences and word in (place, None):
            raise InputError(
                f"Column {place + 1} of {name} holds sentences, not words. To tag them, "
                "give that column alone. To sort texts into classes, use 'rosenblatt train'."
            )


def note_if_a_table(lines: list[str], name: str, note: Note) -> None:
    if len(lines) > _LINES_OF_A_SENTENCE and not count_breaks(lines):
        doubt = f"No blank line ends a sentence in the first {len(lines):,} lines of {name}. "
        note(Caution(doubt, "If it is a table, use 'rosenblatt train'."))


def note_doubts_of_training(corpus: Corpus, columns: CorpusColumns, note: Note) -> None:
    words, tags = corpus.words, corpus.tags
    if tags is None:
        if list(map(len, words)).count(1) > max(_ENOUGH_WORDS, _NEARLY_ALL * len(words)):
            note(Caution("Nearly every word is one character, so the model learns to cut all."))
        return
    if sum(map(eq, words[:1000], tags)) > max(_ENOUGH_WORDS, len(words[:1000]) / 2):
        note(
            Caution(
                "Most tags are the words themselves, as lemmas are.", hint(" Is {label} right?")
            )
        )
    name = CONLLU_NAMES[columns.label or 0] if columns.format == "conllu" else None
    if name not in (None, "feats", "deps", "misc") and (blanks := tags.count("_")):
        lack = f"{counted(blanks, 'word')} of {len(tags):,} have '_', CoNLL-U's mark for no tag. "
        note(Caution(lack, "It is learnt as a tag. Remove the sentences that are not tagged."))


def note_doubts_of_text(corpus: Corpus, note: Note) -> None:
    words = corpus.words
    if len(joined := list(filter(_UNSPLIT.search, words))) > _MANY_UNSPLIT * len(words):
        note(
            f"Text is cut into words at spaces only, so {quoted(joined[0])} is one word. If the "
            "training file had punctuation apart, put spaces around it."
        )
    if len(words) == corpus.n_sentences > 1:
        remedy = hint("If the lines are the words of one sentence, pass {format='conll'}.")
        note("Each line has one word, and is taken for a sentence. " + remedy)


def note_strange_features(
    corpus: Corpus, columns: CorpusColumns, features: Features, note: Note
) -> None:
    for number, place in enumerate(columns.features or [], 1):
        cells = corpus.columns[number]
        if len(new := features.unknown(f"column{number}", cells)) > _MOST * len(cells):
            found = f"Column {place + 1} is read as a feature, but the model does not know its "
            values = listed(list(dict.fromkeys(new)), 3)
            note(Caution(found, f"values, such as {values}.", hint(" Is {features} right?")))


_LINES_JUDGED = 2_000
_CHARACTERS_AT_ONCE = 300_000
_RECORD = 'Give a record a line, as in {"tokens": ["Time", "flies"], "tags": ["NOUN", "VERB"]}.'


@dataclass(frozen=True)
class Chunk:
    corpus: Corpus
    layout: Layout
    columns: CorpusColumns
    lines: list[str]  # as they stand in the file
    token_lines: list[int] = field(
        default_factory=list
    )  # of columns: each token's place in ``lines``
    records: list[dict[str, Any]] = field(default_factory=list)  # of JSON Lines

    def texts(self, keeps_runs: bool) -> list[str]:
        """Each sentence before it is cut into words."""
        if self.layout.format == "text":
            return [line.rstrip("\r\n") for line in self.lines]
        texts = [joined(words, keeps_runs) for words in self.corpus.split(self.corpus.words)]
        if not self.records:
            return texts
        return [record.get("text", own) for record, own in zip(self.records, texts, strict=True)]


@dataclass(frozen=True)
class CorpusReader:
    task: str
    options: CorpusOptions
    note: Note
    model: SequenceModel | None = None  # whose training file may tell the columns
    is_answer_known: bool = True  # whether the file must have the true tags, or the true words

    def whole(self, path: str, progress: Progress) -> tuple[Corpus, CorpusColumns]:
        parts = [(chunk.corpus, chunk.columns) for chunk in self.chunks(path, progress)]
        return Corpus.join([corpus for corpus, _ in parts]), parts[0][1]

    def chunks(self, path: str, progress: Progress) -> Iterator[Chunk]:
        name, n_tokens = "standard input" if path == "-" else path, 0
        progress.begin(1)
        with opened(path, name, one_pass=True) as source:
            check_not_binary(source.head(), name)
            blocks = map(
                split_lines, source.blocks(self.options.encoding, size=_CHARACTERS_AT_ONCE)
            )
            first = next(blocks, [])
            layout, columns = self._judged(first[:_LINES_JUDGED], name)
            read = {"text": self._text, "jsonl": self._records}.get(layout.format, self._columns)
            number, blocks = 1, chain([first], blocks)  # type: ignore[assignment]
            for lines in _whole_sentences(blocks) if layout.width else blocks:
                yield (chunk := read(lines, layout, columns, Location(name, number)))
                number, n_tokens = number + len(lines), n_tokens + len(chunk.corpus.words)
                progress.done = source.share_read()
        if self.is_answer_known and not n_tokens:
            raise NoRowsError(f"{name} has no sentences.")

    @property
    def _needs_tags(self) -> bool:
        return self.is_answer_known and self.task == "tagger"

    def _judged(self, lines: list[str], name: str) -> tuple[Layout, CorpusColumns]:
        if self.is_answer_known and not self.options.format:
            check_has_no_slashes(lines, name, self.task)
        rows = (layout := self._layout(lines, name)).rows(lines)
        columns = find_columns(layout, rows, self.options, name, self.model, self._needs_tags)
        self.note(described(columns, name, self._needs_tags))
        if layout.format != "conll":
            return layout, columns
        is_sure = self.options.word is not None or count_breaks(lines)
        check_holds_words(rows, columns.word if is_sure else None, name)
        if self._needs_tags:
            note_if_a_table(lines, name, self.note)
        elif self.is_answer_known and marks_words(rows, columns):
            self.note(f"The tags in column {(columns.label or 0) + 1} join characters into words.")
            layout = replace(layout, marks_words=True)
        return layout, columns

    def _layout(self, lines: list[str], name: str) -> Layout:
        model = None if self.is_answer_known else self.model
        told = self.options.format or (
            "conll" if self.options.word is not None and self.task == "segmenter" else None
        )
        layout = find_layout(lines, self.options.format, self.task, model)
        layout = find_layout(lines, told, self.task, model) if layout.format == "text" else layout
        if self.is_answer_known and not any(map(str.strip, lines)):
            raise NoRowsError(f"{name} has no sentences.")
        if self._needs_tags and (layout.format == "text" or layout.width == 1):
            raise InputError(
                f"{name} has no tags. It should have a word and its tag on each line, "
                "and a blank line after each sentence. ",
                hint(
                    "For text with spaces between its words there is {segment=True}, "
                    "and for a table 'rosenblatt train'."
                ),
            )
        return layout

    def _text(self, lines: list[str], layout: Layout, columns: CorpusColumns, _: Location) -> Chunk:
        return Chunk(Corpus.of(list(map(str.split, lines))), layout, columns, lines)

    def _columns(
        self, lines: list[str], layout: Layout, columns: CorpusColumns, start: Location
    ) -> Chunk:
        # One list of all cells: a list for each line would keep the garbage collector busy.
        flat, places, starts, width = list[str](), list[int](), [0], layout.width
        sep = "\t" if layout.has_tabs else " "
        for at, line in enumerate(lines):
            cells = line.rstrip("\r\n").split(sep)
            if len(cells) != width or "" in cells or line[0] in "#- ":
                if not line.strip(" \t\r\n"):
                    starts += [len(places)] * (len(places) > starts[-1])
                    continue
                if layout.is_remark(line, cells := layout.cells(line)):
                    starts += [len(places)] * (line[0] == "-" and len(places) > starts[-1])
                    continue
                if len(cells) != width and (len(cells) < width or any(cells[width:])):
                    raise InputError(
                        _line(start, at),
                        f": {counted(len(cells), 'column')}, where the others have {width}. "
                        f"Complete or remove the line, which starts {quoted(line.strip(), 30)}.",
                    )
                del cells[width:]
            if not layout.is_numbered or cells[0].isdecimal():
                flat += cells
                places.append(at)
            elif not TOKEN_ID.fullmatch(cells[0]):
                fault = f": {quoted(cells[0])} stands where the other lines have a word's number."
                raise InputError(_line(start, at), fault)
        starts += [len(places)] * (len(places) > starts[-1])
        has_tags = self._needs_tags or layout.marks_words
        wanted = [columns.word, *(columns.features or []), *[columns.label or 0] * has_tags]
        found = [
            list(map(sys.intern, map(str.strip, flat[k::width], " " * len(places)))) for k in wanted
        ]
        tags = found.pop() if has_tags else None
        for what, column in {"word": found[0], "tag": tags or []}.items():
            if "" in column:
                raise InputError(_line(start, places[column.index("")]), f": the {what} is empty.")
        corpus = Corpus(found, np.array(starts), tags)
        corpus = words_of_tagged(corpus) if layout.marks_words else corpus
        return Chunk(corpus, layout, columns, lines, places)

    def _records(
        self, lines: list[str], layout: Layout, columns: CorpusColumns, start: Location
    ) -> Chunk:
        records = [
            self._record(line, _line(start, at)) for at, line in enumerate(lines) if line.strip()
        ]
        sentences = [
            record["tokens"] if "tokens" in record else record["text"].split() for record in records
        ]
        tags = (
            [str(tag) for record in records for tag in record["tags"]] if self._needs_tags else None
        )
        corpus = Corpus(
            [list(map(sys.intern, chain.from_iterable(sentences)))], starts_of(sentences), tags
        )
        return Chunk(corpus, layout, columns, lines, records=records)

    def _record(self, line: str, place: Location) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                place, f": this is not JSON ({getattr(error, 'msg', error)}). {_RECORD}"
            ) from None
        is_text = isinstance(record, dict) and isinstance(record.get("text"), str)
        if is_text and "tokens" not in record and not self.is_answer_known:
            return record
        tokens = record.get("tokens") if isinstance(record, dict) else None
        if not (isinstance(tokens, list) and set(map(type, tokens)) <= {str}):
            raise InputError(place, f': there is no list of words under "tokens". {_RECORD}')
        tags = record.get("tags")
        if self._needs_tags and not (isinstance(tags, list) and set(map(type, tags)) <= {str, int}):
            raise InputError(place, f': there is no list of tags under "tags". {_RECORD}')
        if self._needs_tags and len(tags) != len(tokens):
            raise InputError(
                place, f": {counted(len(tokens), 'token')} and {counted(len(tags), 'tag')}."
            )
        if not is_text and self.task == "segmenter":
            record.pop("text", None)
        return record


def _line(start: Location, offset: int) -> Location:
    return Location(start.source, (start.line or 0) + offset)


def _whole_sentences(blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    waiting: list[str] = []
    for lines in blocks:
        end = next((at for at in range(len(lines), 0, -1) if not lines[at - 1].strip(" \t\r\n")), 0)
        if end:
            yield waiting + lines[:end]
            waiting = []
        waiting += lines[end:]
    if waiting:
        yield waiting
