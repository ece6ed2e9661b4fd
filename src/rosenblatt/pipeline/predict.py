"""A model applied to data, a chunk at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.evaluation.metrics import ConfusionMatrix
from rosenblatt.io.cells import folded
from rosenblatt.io.column import Column
from rosenblatt.io.parts import Data
from rosenblatt.io.read import read_chunks
from rosenblatt.io.table import Table
from rosenblatt.messages import Caution, Note, counted, hint, quoted
from rosenblatt.models.fitted import FittedModel
from rosenblatt.options import ReadOptions
from rosenblatt.preprocessing.bad_cells import Novelties
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.labels import ClassFilter, LabelMatcher
from rosenblatt.progress import Reporter

_SCORES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class EncodedChunk:
    table: Table  # as it was read
    matched: Table  # under the model's names
    labels: Column | None
    encoder: Encoder
    X: Any

    def required_labels(self) -> Column:
        return _required(self.labels, self.table, self.encoder)


def read_for(
    encoder: Encoder, data: Data, reading: ReadOptions, reporter: Reporter
) -> Iterator[Table]:
    """Chunks of ``data``, with a model's columns to settle what the file alone cannot."""
    with reporter.stage("Reading") as progress:
        levels = (folded(level) for part in encoder.narrow for level in getattr(part, "levels", ()))
        reading = replace(reading, expected=encoder.schema, levels=frozenset(levels))
        yield from read_chunks(data, reading, reporter.note, progress)


def encode_chunks(
    encoder: Encoder, chunks: Iterable[Table], reading: ReadOptions, note: Note
) -> Iterator[EncodedChunk]:
    novelties: Novelties = Counter()
    wanted, source = ClassFilter(reading.classes), ""
    for chunk in chunks:
        table, labels = _matched(chunk, encoder, reading, note)
        source = chunk.source if source in ("", chunk.source) else "the files"
        if reading.classes is not None:
            labels = _required(labels, chunk, encoder)
            rows = wanted.rows(labels)
            chunk, table, labels = chunk.take(rows), table.take(rows), labels.take(rows)
        if len(table):
            yield EncodedChunk(chunk, table, labels, encoder, encoder.transform(table, novelties))
    wanted.check(source)
    for novelty, count in novelties.items():
        note(Caution(f"In {counted(count, 'row')} of {source}, ", novelty, "."))


def score_chunks(
    model: FittedModel, chunks: Iterable[Table], reading: ReadOptions, note: Note
) -> Iterator[tuple[EncodedChunk, np.ndarray]]:
    chunks = _small_enough(chunks, max(1, _SCORES_AT_ONCE // len(model.classes)))
    encoder = model.encoder(sparse=(first := next(chunks)).block is not None)
    chunks = chain(iter([first]), chunks)
    del first  # only one chunk at a time is to be held
    for chunk in encode_chunks(encoder, chunks, reading, note):
        try:
            yield chunk, model.scores(chunk.X)
        except ScoreOverflowError as error:
            why = ": the score overflows. The row has a number far larger than any in training."
            raise InputError(chunk.table.place(error.row or 0), why) from None


def measure_chunks(
    model: FittedModel, chunks: Iterable[Table], reading: ReadOptions, note: Note
) -> ConfusionMatrix:
    matrix, matcher, source = ConfusionMatrix(model.labels), LabelMatcher(model.classes), ""
    for chunk, scores in score_chunks(model, chunks, reading, note):
        labels, source = chunk.required_labels(), chunk.table.source
        matrix.add(matcher.match(labels.texts(), labels.codes), model.decide(scores))
    matcher.finish(source, note)
    return matrix


def _small_enough(chunks: Iterable[Table], size: int) -> Iterator[Table]:
    for chunk in chunks:
        if len(chunk) <= size:
            yield chunk
        else:
            yield from (chunk.take(slice(at, at + size)) for at in range(0, len(chunk), size))


def _matched(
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


def _required(labels: Column | None, chunk: Table, encoder: Encoder) -> Column:
    if labels is None:
        name = f" {quoted(encoder.schema.label)}" if encoder.schema.label else ""
        remedy = hint("If it has another name or place, pass {label}. ")
        raise InputError(f"{chunk.source} lacks the label column{name}. ", remedy, chunk.describe())
    return labels
