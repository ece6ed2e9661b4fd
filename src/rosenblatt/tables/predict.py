"""A model applied to data, a chunk at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from rosenblatt.common.arrays import row_span
from rosenblatt.common.messages import Caution, Note, counted, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import ClassFilter, LabelMatcher
from rosenblatt.io.cells import folded
from rosenblatt.io.column import Column
from rosenblatt.io.read import Data, read_chunks
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import Description, FittedModel, RowHashes
from rosenblatt.tables.describe import Drift
from rosenblatt.tables.measurement import Measurement

_SCORES_AT_ONCE = 2_000_000
_ROWS_AT_ONCE = 50_000
_MAX_CHUNKS_AT_ONCE = 8
_MANY_COLUMNS = 500  # whose work is mostly Python's, so that threads would only hold more chunks


@dataclass(frozen=True)
class EncodedChunk:
    table: Table  # as it was read
    matched: Table  # under the model's names
    labels: Column | None
    encoder: Encoder
    X: Any  # the encoder's features, once they are worked out
    numbers: np.ndarray  # of the rows in the data, from 1

    def take(self, rows: np.ndarray) -> "EncodedChunk":
        tables, labels = (
            (self.table.take(rows), self.matched.take(rows)),
            self.labels and self.labels.take(rows),
        )
        X = None if self.X is None else self.X[rows]
        return EncodedChunk(*tables, labels, self.encoder, X, self.numbers[rows])

    def required_labels(self) -> Column:
        if self.labels is None:
            name = f" {quoted(label)}" if (label := self.encoder.schema.label) else ""
            lack = f"{self.table.source} lacks the label column{name}. "
            remedy = hint("If it has another name or place, pass {label}. ")
            raise InputError(lack, remedy, self.table.describe())
        return self.labels


def read_for(
    encoder: Encoder, data: Data, reading: ReadOptions, reporter: Reporter
) -> Iterator[Table]:
    """Chunks of ``data``, with a model's columns to settle what the file alone cannot."""
    with reporter.stage("Reading") as progress:
        levels = (folded(level) for part in encoder.narrow for level in getattr(part, "levels", ()))
        reading = replace(reading, expected=encoder.schema, levels=frozenset(levels))
        yield from read_chunks(data, reading, reporter.note, progress)


def encode_chunks(
    encoder: Encoder,
    description: Description | None,
    chunks: Iterable[Table],
    reading: ReadOptions,
    note: Note,
) -> Iterator[EncodedChunk]:
    drift, novelties = Drift(encoder, description), Novelties()
    wanted, source = ClassFilter(reading.classes), ""

    def matched() -> Iterator[EncodedChunk]:
        nonlocal source
        n_read = 0
        for table in chunks:
            source = table.source if source in ("", table.source) else "the files"
            numbers, n_read = np.arange(len(table)) + n_read + 1, n_read + len(table)
            own, labels = match_columns(table, encoder, reading, note)
            chunk = EncodedChunk(table, own, labels, encoder, None, numbers)
            if reading.classes is not None:
                chunk = chunk.take(wanted.rows(chunk.required_labels()))
            if len(chunk.table):
                yield chunk

    at_once = _MAX_CHUNKS_AT_ONCE if len(encoder.narrow) < _MANY_COLUMNS else 1
    for chunk, found in in_order(_encoded, matched(), at_once):
        novelties.update(found)
        drift.add(chunk.X)
        yield chunk
    wanted.check(source)
    for novelty, count in novelties.items():
        note(Caution(f"In {counted(count, 'row')} of {source}, ", novelty, "."))
    drift.finish(source, note)


def _encoded(chunk: EncodedChunk) -> tuple[EncodedChunk, Novelties]:
    X = chunk.encoder.transform(chunk.matched, novelties := Novelties())
    return replace(chunk, X=X), novelties


def score_chunks(
    model: FittedModel, chunks: Iterable[Table], reading: ReadOptions, note: Note
) -> Iterator[tuple[EncodedChunk, np.ndarray]]:
    chunks = _small_enough(chunks, max(1, _SCORES_AT_ONCE // len(model.classes)))
    encoder = model.encoder(sparse=(first := next(chunks)).block is not None)
    chunks = chain(iter([first]), chunks)
    del first  # only one chunk at a time is to be held
    for chunk in encode_chunks(encoder, model.description, chunks, reading, note):
        try:
            yield chunk, model.scores(chunk.X)
        except ScoreOverflowError as error:
            why = ": the score overflows. The row has a number far larger than any in training."
            raise InputError(chunk.table.place(error.row or 0), why) from None


def measure_chunks(
    model: FittedModel,
    known: RowHashes | None,
    chunks: Iterable[Table],
    reading: ReadOptions,
    note: Note,
) -> Measurement:
    """``known`` are the rows that the model was trained on."""
    measurement, matcher, source = Measurement(model), LabelMatcher(model.classes), ""
    for chunk, scores in score_chunks(model, chunks, reading, note):
        labels, source = chunk.required_labels().distinct(), chunk.table.source
        measurement.add_rows(
            model, chunk.X, matcher.match(labels.texts(), labels.codes), scores, known
        )
    matcher.finish(source, note)
    return measurement


def batch_scores(model: FittedModel, X: Any, labels: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Encoded rows a few at a time, with their labels and their scores."""
    size = max(1, min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // 4 // len(model.classes)))

    def scored(at: int) -> tuple[Any, ...]:
        return (some := row_span(X, at, at + size)), labels[at : at + size], model.scores(some)

    try:
        yield from in_order(scored, range(0, len(labels), size))
    except ScoreOverflowError:  # its row is one of the batch, which would mean nothing
        raise ScoreOverflowError("in measuring the model") from None


def note_ids(ids: list[str], note: Note) -> None:
    if ids:
        remedy = hint(
            "To have it beside the predictions, give 'rosenblatt predict' {copy}.", copy=ids[:1]
        )
        note(f"{quoted(ids[0])} is an id, which the model does not use. " + remedy)


def offering_ids(model: FittedModel, chunks: Iterable[Table], note: Note) -> Iterator[Table]:
    """The same chunks, with a note if they have a column that training left out as an id."""
    ids = model.description.ids if model.description else []
    for chunk in chunks:
        note_ids([name for name in ids if name in chunk.columns], note)
        yield chunk


def _small_enough(chunks: Iterable[Table], size: int) -> Iterator[Table]:
    for chunk in chunks:
        if len(chunk) <= size:
            yield chunk
        else:
            yield from (chunk.take(slice(at, at + size)) for at in range(0, len(chunk), size))


def match_columns(
    chunk: Table, encoder: Encoder, reading: ReadOptions, note: Note
) -> tuple[Table, Column | None]:
    """The chunk under the model's names, and its labels if it has any."""
    schema = encoder.schema
    label = None if reading.label in (None, "") else chunk.find(reading.label)
    if chunk.block is not None and not encoder.takes_block:
        raise InputError(
            f"{chunk.source} has sparse rows, and this model was trained on a table. "
            "Give it data in the form that it was trained on."
        )
    left_out, chosen = {label, *chunk.find_all(reading.drop)}, chunk.find_all(reading.features)
    if chunk.named or chosen or len(chunk.columns) != len(schema.header):
        table = chunk.only([name for name in chosen or chunk.names if name not in left_out])
    else:  # laid out as in training, where the same options were given
        table = chunk
    matched = schema.match(table, note) if schema.used or chunk.block else table
    if label is None and schema.label is None and chunk.block is None:
        # A model fitted in Python never saw its label column, so that is the one it does not know.
        others = schema.strangers(chunk)
        label = others[0] if len(others) == 1 else None
    return matched, chunk.columns[label] if label else matched.columns.get(schema.label or "")
