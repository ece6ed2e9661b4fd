"""A model applied to new data, a chunk at a time: read, match the columns, encode and score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.limits import WIDE_TABLE_COLUMNS
from rosenblatt.common.messages import Caution, Note, Option, counted, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import ClassFilter, only_for_classes
from rosenblatt.features.weights import no_weight_error, weighted
from rosenblatt.io.cells import folded
from rosenblatt.io.column import Column
from rosenblatt.io.read import Data, read_chunks
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import Description, FittedModel, RowHashes
from rosenblatt.tables.describe import Drift
from rosenblatt.tables.targets import Measurement, stored_target

_SCORES_AT_ONCE = 2_000_000
_MAX_CHUNKS_AT_ONCE = 8


@dataclass(frozen=True)
class EncodedChunk:
    """Some rows of new data, with the features that a model's encoder gives them."""

    #: The rows as they were read.
    table: Table
    #: The same rows under the model's column names.
    matched: Table
    #: None if the data has no label column.
    labels: Column | None
    encoder: Encoder
    #: The features. They are None until they have been worked out.
    X: Matrix
    #: Each row's number in the data, from 1.
    numbers: np.ndarray

    def take(self, rows: np.ndarray) -> "EncodedChunk":
        return EncodedChunk(
            table=self.table.take(rows),
            matched=self.matched.take(rows),
            labels=None if self.labels is None else self.labels.take(rows),
            encoder=self.encoder,
            X=None if self.X is None else self.X[rows],
            numbers=self.numbers[rows],
        )

    def required_labels(self) -> Table:
        """A table of the labels alone, for work that cannot do without them."""
        if self.labels is None:
            label = self.encoder.schema.label
            name = f" {quoted(label)}" if label else ""
            raise InputError(
                f"{self.table.source} lacks the label column{name}. ",
                hint("If it has another name or place, pass {label}. "),
                self.table.describe(),
            )
        name = self.encoder.schema.label or "label"
        return replace(self.table, columns={name: self.labels}, block=None)

    def weight_column(self, reading: ReadOptions) -> str | None:
        """The column that the options name as the weights, or else training's, if it is here."""
        if reading.weight is not None:
            return self.table.find(reading.weight)
        own = self.matched.columns.get(self.encoder.schema.weight or "")
        names = (
            name
            for name, column in self.table.columns.items()
            if own and column.values is own.values
        )
        return next(names, None)

    def row_weights(self, reading: ReadOptions) -> np.ndarray | None:
        """How many rows each row stands for, in measuring and in further training."""
        return weighted(self.table, self.weight_column(reading)).weights


class ScoredChunk(NamedTuple):
    chunk: EncodedChunk
    scores: np.ndarray


def read_for(
    encoder: Encoder, data: Data, reading: ReadOptions, reporter: Reporter
) -> Iterator[Table]:
    """Read chunks of ``data``. A model's columns settle what a short file alone cannot."""
    with reporter.stage("Reading") as progress:
        levels: set[str] = set()
        for part in encoder.narrow:
            levels.update(folded(level) for level in part.level_names)
        reading = replace(reading, expected=encoder.schema, levels=frozenset(levels))
        yield from read_chunks(data, reading, reporter.note, progress)


def measure_chunks(
    model: FittedModel,
    known: RowHashes | None,
    tables: Iterable[Table],
    reading: ReadOptions,
    note: Note,
) -> Measurement:
    """Measure a model on labelled data. ``known`` has the hashes of its training rows."""
    target = stored_target(model)
    measurement = target.measurement(model)
    reader = target.label_reader()
    source = ""
    weight_column = None
    has_weight = False
    for chunk, scores in score_chunks(model, tables, reading, note):
        source = chunk.table.source
        weights = chunk.row_weights(reading)
        y = reader.read(replace(chunk.required_labels(), weights=weights))
        has_weight = has_weight or weights is None or bool(weights[target.has_label(y)].any())
        measurement.add_rows(model, chunk.X, y, scores, known, weights)
        weight_column = chunk.weight_column(reading)
    reader.finish(source, note)
    if not has_weight:
        raise no_weight_error(source)
    trained_with = model.encoder().schema.weight
    if trained_with and weight_column is None:
        note(
            Caution(f"{source} lacks the weights {quoted(trained_with)}, so each row counts once.")
        )
    return measurement


def score_chunks(
    model: FittedModel, tables: Iterable[Table], reading: ReadOptions, note: Note
) -> Iterator[ScoredChunk]:
    """Encode and score each chunk. An overflow is an error that names its line."""
    if model.quantity and reading.classes is not None:
        raise only_for_classes(Option("classes"))
    most_rows = max(1, _SCORES_AT_ONCE // stored_target(model).n_outputs)
    tables = _cut_to(most_rows, tables)
    first = next(tables)
    encoder = model.encoder(sparse=first.block is not None)
    # An iterator lets go of its list when it ends, so the first chunk is not held to the last.
    tables = chain(iter([first]), tables)
    del first
    for chunk in encode_chunks(encoder, model.description, tables, reading, note):
        try:
            scores = model.scores(chunk.X)
        except ScoreOverflowError as error:
            why = ": the score overflows. The row has a number far larger than any in training."
            raise InputError(chunk.table.place(error.row or 0), why) from None
        yield ScoredChunk(chunk, scores)


def _cut_to(most_rows: int, tables: Iterable[Table]) -> Iterator[Table]:
    for table in tables:
        if len(table) <= most_rows:
            yield table
            continue
        for start in range(0, len(table), most_rows):
            yield table.take(slice(start, start + most_rows))


def encode_chunks(
    encoder: Encoder,
    description: Description | None,
    tables: Iterable[Table],
    reading: ReadOptions,
    note: Note,
) -> Iterator[EncodedChunk]:
    """Encode each chunk. After the last, say how the rows differed from those of training."""
    matcher = _ChunkMatcher(encoder, reading, note)
    drift = Drift(encoder, description)
    novelties = Novelties()
    # On a wide table, threads would only hold more chunks.
    at_once = _MAX_CHUNKS_AT_ONCE if len(encoder.narrow) < WIDE_TABLE_COLUMNS else 1
    for chunk, found in in_order(_encode, matcher.chunks(tables), at_once):
        novelties.update(found)
        drift.add(chunk.X)
        yield chunk
    matcher.class_filter.check(matcher.source)
    for novelty, count in novelties.items():
        note(Caution(f"In {counted(count, 'row')} of {matcher.source}, ", novelty, "."))
    drift.finish(matcher.source, note)


def _encode(chunk: EncodedChunk) -> tuple[EncodedChunk, Novelties]:
    novelties = Novelties()
    X = chunk.encoder.transform(chunk.matched, novelties)
    return replace(chunk, X=X), novelties


class _ChunkMatcher:
    """Finds a model's columns, and the labels, in each chunk of new data."""

    def __init__(self, encoder: Encoder, reading: ReadOptions, note: Note) -> None:
        self._encoder = encoder
        self._reading = reading
        self._note = note
        self.class_filter = ClassFilter(reading.classes)
        #: What to call the data that has been read so far.
        self.source = ""

    def chunks(self, tables: Iterable[Table]) -> Iterator[EncodedChunk]:
        """The chunks, without their features yet, and less the rows that ``classes`` leaves out."""
        n_read = 0
        for table in tables:
            self.source = table.source if self.source in ("", table.source) else "the files"
            numbers = np.arange(len(table)) + n_read + 1
            n_read += len(table)
            matched, labels = self._match(table)
            chunk = EncodedChunk(table, matched, labels, self._encoder, None, numbers)
            if self._reading.classes is not None:
                (column,) = chunk.required_labels().columns.values()
                chunk = chunk.take(self.class_filter.rows(column))
            if len(chunk.table):
                yield chunk

    def _match(self, table: Table) -> tuple[Table, Column | None]:
        """The table under the model's names, and its labels if it has any."""
        schema = self._encoder.schema
        label = None
        if self._reading.label not in (None, ""):
            label = table.find(self._reading.label)
        if table.block is not None and not self._encoder.takes_block:
            raise InputError(
                f"{table.source} has sparse rows, and this model was trained on a table. "
                "Give it data in the form that it was trained on."
            )
        matched = self._offered_columns(table, label)
        if schema.used or table.block:
            matched = schema.match(matched, self._note)
        if label is None and schema.label is None and table.block is None:
            # A model fitted in Python never saw its label column, so that is the one it lacks.
            weights = table.find_all(self._reading.weight)
            others = [name for name in schema.strangers(table) if name not in weights]
            if len(others) == 1:
                label = others[0]
        if label:
            return matched, table.columns[label]
        return matched, matched.columns.get(schema.label or "")

    def _offered_columns(self, table: Table, label: str | None) -> Table:
        left_out = {label, *table.find_all(self._reading.drop)}
        chosen = table.find_all(self._reading.features)
        has_training_width = len(table.columns) == len(self._encoder.schema.header)
        if has_training_width and not table.named and not chosen:
            # It is laid out as the training file was, and the model knows what was left out.
            return table
        return table.only([name for name in chosen or table.names if name not in left_out])
