"""A model applied to DATA, a chunk at a time: for ``predict``, ``evaluate`` and ``--test``."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.cli.loading import check_classes_exist, chunks_of, columns_named, rows_of_classes
from rosenblatt.cli.options import Reading
from rosenblatt.cli.output import note
from rosenblatt.errors import InputError
from rosenblatt.io.table import Column, Table
from rosenblatt.limits import MAX_COLUMNS
from rosenblatt.messages import counted, quoted
from rosenblatt.models.fitted import FittedModel
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import Novelties
from rosenblatt.preprocessing.labels import NO_LABEL, LabelMatcher, label_counts
from rosenblatt.render.evaluation import ConfusionMatrix

_SCORES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Scored:
    table: Table  # as it was read
    labels: Column | None
    encoder: Encoder
    X: Any
    scores: np.ndarray
    predicted: np.ndarray  # indices into the classes


def chunks_for(model: FittedModel, data: str, reading: Reading) -> Iterator[Table]:
    """DATA, with the model's columns to settle what the file alone cannot."""
    too_wide_for_a_table = model.fit.model.n_features > MAX_COLUMNS
    return chunks_of(data, reading, model.encoder(too_wide_for_a_table).schema)


def scored(model: FittedModel, chunks: Iterable[Table], reading: Reading) -> Iterator[Scored]:
    novelties: Novelties = Counter()
    labels_met: Counter[str] = Counter()
    encoder, source = None, ""
    for chunk in _small_enough(chunks, len(model.classes)):
        encoder, source = encoder or model.encoder(chunk.block is not None), chunk.source
        table, labels = _matched(chunk, encoder, reading)
        if reading.classes is not None:
            labels = _required(labels, chunk, encoder)
            labels_met += label_counts(labels)
            rows = np.flatnonzero(rows_of_classes(labels, reading))
            chunk, table, labels = chunk.take(rows), table.take(rows), labels.take(rows)
        if len(table):
            X = encoder.transform(table, novelties)
            scores = model.scores(X, table)
            yield Scored(chunk, labels, encoder, X, scores, model.fit.model.decide(scores))
    check_classes_exist(labels_met, source, reading)
    for novelty, count in novelties.items():
        note(f"In {counted(count, 'row')} of {source}, {novelty}.")


def scorecard(model: FittedModel, chunks: Iterable[Table], reading: Reading) -> ConfusionMatrix:
    card, matcher, source = ConfusionMatrix(model.labels), LabelMatcher(model.labels), ""
    for part in scored(model, chunks, reading):
        labels = matcher.match(_required(part.labels, part.table, part.encoder))
        card.add(labels[labels != NO_LABEL], part.predicted[labels != NO_LABEL])
        source = part.table.source
    matcher.finish(source, note)
    return card


def reading_of_test(reading: Reading) -> Reading:
    """``train``'s flags as they bear on ``--test``, whose columns the model matches by itself."""
    return replace(reading, label=None, features=None, drop=None)


def _small_enough(chunks: Iterable[Table], classes: int) -> Iterator[Table]:
    size = max(1, _SCORES_AT_ONCE // classes)
    for chunk in chunks:
        if len(chunk) <= size:
            yield chunk
        else:
            yield from (chunk.take(slice(at, at + size)) for at in range(0, len(chunk), size))


def _matched(chunk: Table, encoder: Encoder, reading: Reading) -> tuple[Table, Column | None]:
    """The chunk under the model's names, and its labels if it has any."""
    schema = encoder.schema
    label = chunk.find(reading.label) if reading.label else None
    if chunk.block is not None and not encoder.takes_block:
        raise InputError(
            f"{chunk.source} has sparse rows, and this model was trained on a table. "
            "Give it data in the form that it was trained on."
        )
    left_out = {label, *columns_named(chunk, reading.drop)}
    names = columns_named(chunk, reading.features) or chunk.names
    if chunk.named or reading.features or len(names) != len(schema.header):
        table = chunk.only([name for name in names if name not in left_out])
    else:  # laid out as in training, where the same flags were given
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
        raise InputError(
            f"{chunk.source} lacks the label column{name}. If it has another name or place, "
            f"pass --label. {chunk.describe()}"
        )
    return labels
