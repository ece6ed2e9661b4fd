"""Reading a corpus file as sentences, a chunk at a time."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from rosenblatt.common.messages import Location, Note, counted, hint, quoted
from rosenblatt.common.options import CorpusOptions
from rosenblatt.common.progress import Progress
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.detect import check_not_binary
from rosenblatt.io.source import opened, split_lines
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel
from rosenblatt.tagging.corpus import Corpus, starts_of
from rosenblatt.tagging.layout import (
    TOKEN_ID,
    CorpusLayout,
    check_has_no_slashes,
    check_holds_words,
    count_breaks,
    describe_columns,
    find_columns,
    find_layout,
    marks_missing_tags,
    marks_words,
    note_if_a_table,
)
from rosenblatt.tagging.segments import join_words, words_of_tagged

# The layout and the columns are worked out from this many lines.
_LINES_SAMPLED = 2_000
_CHARACTERS_AT_ONCE = 300_000
_RECORD_REMEDY = (
    'Give a record a line, as in {"tokens": ["Time", "flies"], "tags": ["NOUN", "VERB"]}.'
)


@dataclass(frozen=True)
class CorpusChunk:
    """Some whole sentences of a file, with what is needed to write them back in the same form."""

    corpus: Corpus
    layout: CorpusLayout
    columns: CorpusColumns
    # The lines as they stand in the file.
    lines: list[str]
    # For a file of columns, each token's index in `lines`.
    token_lines: list[int] = field(default_factory=list)
    # For JSON Lines, each sentence's record.
    records: list[dict[str, Any]] = field(default_factory=list)

    def texts(self, keeps_runs: bool) -> list[str]:
        """Each sentence as it was before it was cut into words."""
        if self.layout.format == "text":
            return [line.rstrip("\r\n") for line in self.lines]
        texts = [join_words(words, keeps_runs) for words in self.corpus.split(self.corpus.words)]
        if not self.records:
            return texts
        return [record.get("text", text) for record, text in zip(self.records, texts, strict=True)]


@dataclass(frozen=True)
class CorpusReader:
    """Reads files for one task, and says in a note what it has to guess."""

    task: str
    options: CorpusOptions
    note: Note
    # A model knows the columns of its training file, which a new file may share.
    model: SequenceModel | None = None
    # Whether the file must have the true tags, or the true words.
    needs_answers: bool = True
    # How the training file was read, while there is no model yet.
    training_columns: CorpusColumns | None = None

    def whole(self, path: str, progress: Progress) -> tuple[Corpus, CorpusColumns]:
        """Read all the sentences. The lines of the file are not kept."""
        parts = []
        for chunk in self.chunks(path, progress):
            parts.append(chunk.corpus)
            columns = chunk.columns
        return Corpus.join(parts), columns

    def chunks(self, path: str, progress: Progress) -> Iterator[CorpusChunk]:
        """Yield the sentences as they come. The path "-" is standard input."""
        name = "standard input" if path == "-" else path
        n_tokens = 0
        n_untagged = 0
        progress.begin(1)
        with opened(path, name, one_pass=True) as source:
            check_not_binary(source.head(), name)
            texts = source.blocks(self.options.encoding, size=_CHARACTERS_AT_ONCE)
            blocks: Iterator[list[str]] = map(split_lines, texts)
            first_block = next(blocks, [])
            layout, columns = self._examine(first_block[:_LINES_SAMPLED], name)
            blocks = chain([first_block], blocks)
            if layout.width:
                blocks = _ending_with_sentences(blocks)
            line_number = 1
            for lines in blocks:
                chunk = self._parse(lines, layout, columns, Location(name, line_number))
                if self._needs_tags and marks_missing_tags(columns):
                    tagged = _tagged_sentences(chunk.corpus)
                    n_untagged += chunk.corpus.n_sentences - tagged.n_sentences
                    chunk = CorpusChunk(tagged, layout, columns, lines=[])
                yield chunk
                line_number += len(lines)
                n_tokens += len(chunk.corpus.words)
                progress.done = source.share_read()
        if n_untagged and not n_tokens:
            fault = f"{name} has only '_', CoNLL-U's mark for no tag, in the column of its tags."
            raise InputError(fault, hint(" Is {label} right?"))
        if n_untagged:
            self.note(
                f"Left out {counted(n_untagged, 'sentence')} of {name} with '_' for every tag."
            )
        if self.needs_answers and not n_tokens:
            raise NoRowsError(f"{name} has no sentences.")

    @property
    def _needs_tags(self) -> bool:
        return self.needs_answers and self.task == "tagger"

    def _examine(self, lines: list[str], name: str) -> tuple[CorpusLayout, CorpusColumns]:
        """Work out from a file's first lines how to read it, and check that it suits the task."""
        if self.needs_answers and not self.options.format:
            check_has_no_slashes(lines, name, self.task)
        layout = self._find_layout(lines, name)
        rows = layout.rows(lines)
        columns = find_columns(layout, rows, self.options, name, self.model, self._needs_tags)
        if self._has_guessed(columns):
            self.note(describe_columns(columns, name, self._needs_tags))
        if layout.format != "conll":
            return layout, columns

        is_word_sure = self.options.word is not None or count_breaks(lines) > 0
        check_holds_words(rows, columns.word if is_word_sure else None, name)
        if self._needs_tags:
            note_if_a_table(lines, name, self.note)
        elif self.needs_answers and marks_words(rows, columns):
            self.note(f"The tags in column {(columns.label or 0) + 1} join characters into words.")
            layout = replace(layout, marks_words=True)
        return layout, columns

    def _has_guessed(self, columns: CorpusColumns) -> bool:
        """Whether columns were chosen that neither the user nor the training file has settled."""
        known = self.model.columns if self.model else self.training_columns
        if not columns.width or columns == known:
            return False
        is_word_sure = columns.format == "conllu" or self.options.word is not None
        is_label_sure = not self._needs_tags or self.options.label is not None
        are_features_sure = not columns.features or self.options.features is not None
        return not (is_word_sure and is_label_sure and are_features_sure)

    def _find_layout(self, lines: list[str], name: str) -> CorpusLayout:
        options = self.options
        model = None if self.needs_answers else self.model
        layout = find_layout(lines, options.format, self.task, model)
        # A user who names the column of a segmenter's words has said that there are columns.
        implies_columns = self.task == "segmenter" and options.word is not None
        if layout.format == "text" and not options.format and implies_columns:
            layout = find_layout(lines, "conll", self.task, model)

        if self.needs_answers and not any(map(str.strip, lines)):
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

    def _parse(
        self, lines: list[str], layout: CorpusLayout, columns: CorpusColumns, start: Location
    ) -> CorpusChunk:
        """Parse some lines, of which the first is at ``start``."""
        if layout.format == "text":
            corpus = Corpus.of(list(map(str.split, lines)))
            return CorpusChunk(corpus, layout, columns, lines)
        if layout.format == "jsonl":
            corpus, records = self._parse_records(lines, start)
            return CorpusChunk(corpus, layout, columns, lines, records=records)
        corpus, token_lines = self._parse_columns(lines, layout, columns, start)
        return CorpusChunk(corpus, layout, columns, lines, token_lines=token_lines)

    def _parse_columns(
        self, lines: list[str], layout: CorpusLayout, columns: CorpusColumns, start: Location
    ) -> tuple[Corpus, list[int]]:
        """Return the sentences, and each token's index in ``lines``."""
        cells, token_lines, starts = _split_cells(lines, layout, start)

        def column(place: int) -> list[str]:
            # Interning lets all the tokens with one text share one string.
            stripped = map(str.strip, cells[place :: layout.width], repeat(" "))
            return list(map(sys.intern, stripped))

        def check_filled(values: list[str], what: str) -> None:
            if "" in values:
                line = _line_at(start, token_lines[values.index("")])
                raise InputError(line, f": the {what} is empty.")

        words = column(columns.word)
        check_filled(words, "word")
        features = [column(place) for place in columns.features or []]
        tags = None
        if self._needs_tags or layout.marks_words:
            tags = column(columns.label or 0)
            check_filled(tags, "tag")
        corpus = Corpus([words, *features], starts, tags)
        if layout.marks_words:
            corpus = words_of_tagged(corpus)
        return corpus, token_lines

    def _parse_records(
        self, lines: list[str], start: Location
    ) -> tuple[Corpus, list[dict[str, Any]]]:
        """Return the sentences of JSON Lines, and the record of each."""
        records = []
        sentences = []
        for at, line in enumerate(lines):
            if line.strip():
                record = self._parse_record(line, _line_at(start, at))
                records.append(record)
                sentences.append(record["tokens"] if "tokens" in record else record["text"].split())
        words = list(map(sys.intern, chain.from_iterable(sentences)))
        tags = None
        if self._needs_tags:
            given_tags = chain.from_iterable(record["tags"] for record in records)
            tags = list(map(str, given_tags))
        return Corpus([words], starts_of(sentences), tags), records

    def _parse_record(self, line: str, place: Location) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise InputError(place, f": this is not JSON ({cause}). {_RECORD_REMEDY}") from None
        if not isinstance(record, dict):
            record = {}  # It is refused below, for having no tokens.

        has_text = isinstance(record.get("text"), str)
        if has_text and "tokens" not in record and not self.needs_answers:
            return record
        if not _is_list_of(record.get("tokens"), {str}):
            raise InputError(place, f': there is no list of words under "tokens". {_RECORD_REMEDY}')
        if self._needs_tags:
            _check_tags(record, place)
        if not has_text and self.task == "segmenter":
            # Whatever else stands under this key must not be taken for the text to cut.
            record.pop("text", None)
        return record


def _tagged_sentences(corpus: Corpus) -> Corpus:
    """The sentences of CoNLL-U in which some word has a tag."""
    tags = corpus.tags or []
    if "_" not in tags:
        return corpus
    is_tagged = np.array([set(sentence) != {"_"} for sentence in corpus.split(tags)])
    lengths = np.diff(corpus.starts)
    keeps_token = np.repeat(is_tagged, lengths).tolist()
    columns = [list(compress(column, keeps_token)) for column in corpus.columns]
    starts = np.cumsum([0, *lengths[is_tagged]])
    return Corpus(columns, starts, list(compress(tags, keeps_token)))


def _check_tags(record: dict[str, Any], place: Location) -> None:
    if not _is_list_of(record.get("tags"), {str, int}):
        raise InputError(place, f': there is no list of tags under "tags". {_RECORD_REMEDY}')
    n_tokens = len(record["tokens"])
    n_tags = len(record["tags"])
    if n_tags != n_tokens:
        raise InputError(place, f": {counted(n_tokens, 'token')} and {counted(n_tags, 'tag')}.")


def _is_list_of(value: object, types: set[type]) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= types


def _split_cells(
    lines: list[str], layout: CorpusLayout, start: Location
) -> tuple[list[str], list[int], np.ndarray]:
    """Return the cells of all tokens, each token's index in ``lines``, and the sentences' starts.

    The cells are in one flat list, since a list for each line keeps the garbage collector busy.
    """
    all_cells: list[str] = []
    token_lines: list[int] = []
    starts = [0]
    width = layout.width
    separator = "\t" if layout.has_tabs else " "
    for at, line in enumerate(lines):
        # This quick cut is right for most lines. The others are looked at more closely.
        cells = line.rstrip("\r\n").split(separator)
        if len(cells) != width or "" in cells or line[0] in "#- ":
            if not line.strip(" \t\r\n"):
                starts.append(len(token_lines))
                continue
            cells = layout.cells(line)
            if layout.is_remark(line, cells):
                if line[0] == "-":  # -DOCSTART- also ends a sentence.
                    starts.append(len(token_lines))
                continue
            # Extra cells are forgiven if they are empty.
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    _line_at(start, at),
                    f": {counted(len(cells), 'column')}, where the others have {width}. "
                    f"Complete or remove the line, which starts {quoted(line.strip(), 30)}.",
                )
            del cells[width:]
        # CoNLL-U's ranges and empty nodes are not tokens, and are skipped.
        if not layout.is_numbered or cells[0].isdecimal():
            all_cells += cells
            token_lines.append(at)
        elif not TOKEN_ID.fullmatch(cells[0]):
            fault = f": {quoted(cells[0])} stands where the other lines have a word's number."
            raise InputError(_line_at(start, at), fault)
    starts.append(len(token_lines))
    # Several blank lines in a row make no empty sentences.
    return all_cells, token_lines, np.unique(starts)


def _line_at(start: Location, offset: int) -> Location:
    return Location(start.source, (start.line or 0) + offset)


def _ending_with_sentences(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Regroup blocks of lines so that each ends at a blank line, and no sentence is split."""
    waiting: list[str] = []
    for lines in blocks:
        end = len(lines)
        while end and lines[end - 1].strip(" \t\r\n"):
            end -= 1
        if end:
            yield waiting + lines[:end]
            waiting = []
        waiting += lines[end:]
    if waiting:
        yield waiting
