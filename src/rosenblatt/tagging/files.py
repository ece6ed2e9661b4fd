"""Reading a corpus file as sentences, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Location, Message, Note, counted, hint, quoted
from rosenblatt.common.options import CorpusOptions
from rosenblatt.common.progress import Progress
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.detect import check_not_binary
from rosenblatt.io.source import Source, opened, split_lines
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel
from rosenblatt.tagging.attributes import EMPTY
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.column_choice import (
    describe_columns,
    find_columns,
    marks_missing_tags,
    with_blank_tag,
)
from rosenblatt.tagging.column_files import ending_with_sentences, parse_columns
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.json_files import record_batches
from rosenblatt.tagging.layout import (
    CorpusLayout,
    check_has_one_tag_a_word,
    check_holds_words,
    count_breaks,
    find_layout,
    marks_words,
    note_if_a_table,
)
from rosenblatt.tagging.records import RecordReader
from rosenblatt.tagging.stray_tags import TagCounts, check_same_kind
from rosenblatt.tagging.tagged_lines import parse_tagged_lines

# The layout and the columns are worked out from this many lines.
_LINES_SAMPLED = 2_000
_CHARACTERS_AT_ONCE = 300_000


class WholeCorpus(NamedTuple):
    """All the sentences of some files, and how the first file was read."""

    corpus: Corpus
    columns: CorpusColumns
    has_numeric_tags: bool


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
    # Whether the gaps between the tokens are wanted, where the file shows them.
    needs_spacing: bool = False
    # How the first training file was read, while there is no model yet.
    training_columns: CorpusColumns | None = None

    def whole(self, paths: list[str], progress: Progress) -> WholeCorpus:
        """Read all the sentences of some files. Their lines are not kept."""
        reader = self
        parts = []
        tags = TagCounts()
        has_numeric_tags = self._needs_tags
        tags_of_files = {}
        for path in paths:
            earlier_counts = tags.counts.copy()
            for chunk in reader.chunks(path, progress):
                parts.append(chunk.corpus)
                tags.add(chunk.corpus.tags or [], chunk.place)
                has_numeric_tags &= chunk.has_numeric_tags
            tags_of_files[path] = tags.counts - earlier_counts
            reader = replace(self, training_columns=reader.training_columns or chunk.columns)
            if len(parts[-1].columns) != len(parts[0].columns):
                raise InputError(f"{path} has other columns of features than {paths[0]}.")
        check_same_kind(tags_of_files)
        tags.check()
        assert reader.training_columns
        return WholeCorpus(Corpus.join(parts), reader.training_columns, has_numeric_tags)

    def chunks(self, path: str, progress: Progress) -> Iterator[CorpusChunk]:
        """Yield the sentences as they come. The path "-" is standard input."""
        name = "standard input" if path == "-" else path
        n_tokens = 0
        n_untagged = 0
        progress.begin(1)
        with opened(path, name, one_pass=True) as source:
            for chunk in self._parse(source):
                if self._needs_tags and marks_missing_tags(chunk.columns):
                    n_untagged += chunk.corpus.n_sentences
                    chunk = _with_tagged_sentences(chunk)
                    n_untagged -= chunk.corpus.n_sentences
                yield chunk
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

    def _parse(self, source: Source) -> Iterator[CorpusChunk]:
        name = source.name
        head = source.head()
        check_not_binary(head, name)
        # Label Studio writes a whole project on one line, which no limit on a line should refuse.
        is_one_list = head.startswith(b'[{"')
        texts = source.blocks(self.options.encoding, not is_one_list, _CHARACTERS_AT_ONCE)
        blocks: Iterator[list[str]] = map(split_lines, texts)
        first_block = next(blocks, [])
        layout, columns = self._examine(first_block[:_LINES_SAMPLED], name)
        blocks = chain([first_block], blocks)
        if layout.format == "jsonl":
            reader = RecordReader(
                name,
                self.options,
                self.model,
                self.note,
                self.needs_answers,
                self._needs_tags,
                self.needs_spacing,
            )
            yield from reader.chunks(record_batches(blocks, name))
            return

        if layout.width or layout.has_a_token_a_line:
            blocks = ending_with_sentences(blocks)
        line_number = 1
        for lines in blocks:
            start = Location(name, line_number)
            if layout.format == "text":
                yield _parse_text(lines, layout, start)
            elif layout.format == "tagged":
                yield parse_tagged_lines(lines, layout, start, self._needs_tags)
            else:
                yield parse_columns(
                    lines, layout, columns, start, self._needs_tags, self.needs_spacing
                )
            line_number += len(lines)

    def _examine(self, lines: list[str], name: str) -> tuple[CorpusLayout, CorpusColumns]:
        """Work out from a file's first lines how to read it, and check that it suits the task."""
        layout = self._find_layout(lines, name)
        rows = layout.rows(lines)
        columns = find_columns(layout, rows, self.options, name, self.model, self._needs_tags)
        if self._needs_tags:
            layout = with_blank_tag(layout, rows, columns, self.model)
        if layout.format == "tagged" and not self.options.format:
            check_has_one_tag_a_word(lines, layout, name)
            example = quoted(f"word{layout.tag_mark}TAG")
            self.note(Message(Location(name), f" is read as {example} ", hint("({format}).")))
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
        label = self.options.label
        is_key_sure = not columns.label_key or ":" in str(label)
        is_label_sure = not self._needs_tags or (label is not None and is_key_sure)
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


def _parse_text(lines: list[str], layout: CorpusLayout, start: Location) -> CorpusChunk:
    corpus = Corpus.of(list(map(str.split, lines)))
    token_lines = np.repeat(np.arange(len(lines)), np.diff(corpus.starts)).tolist()
    texts: list[str | None] = [line.rstrip("\r\n") for line in lines]
    columns = CorpusColumns(layout.format)
    return CorpusChunk(corpus, layout, columns, start, token_lines, texts=texts, is_running=True)


def _with_tagged_sentences(chunk: CorpusChunk) -> CorpusChunk:
    """Keep the sentences of CoNLL-U in which some word has a tag."""
    corpus = chunk.corpus
    tags = corpus.tags or []
    if EMPTY not in tags:
        return chunk
    is_tagged = [set(sentence) != {EMPTY} for sentence in corpus.split(tags)]
    keeps_token = np.repeat(is_tagged, np.diff(corpus.starts)).tolist()
    return replace(
        chunk,
        corpus=corpus.take(np.flatnonzero(is_tagged)),
        token_lines=list(compress(chunk.token_lines, keeps_token)),
        texts=list(compress(chunk.texts, is_tagged)),
    )
