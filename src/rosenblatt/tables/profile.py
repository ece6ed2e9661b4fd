"""What is settled once every row has been read: the target, the column types and the holdout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_WEIGHTS
from rosenblatt.common.messages import Note, Option, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.column_types import ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import NO_LABEL, LabelStats, class_indices, typed_classes
from rosenblatt.io.frames import is_frame, is_records, series_at
from rosenblatt.io.read import Data, read_table
from rosenblatt.io.table import Schema, Table
from rosenblatt.tables.splits import Holdout, holdout_quotas


@dataclass(frozen=True)
class LabelledTable:
    """The rows that have a label."""

    table: Table
    schema: Schema  # it uses every column that is offered as a feature
    classes: np.ndarray
    labels: np.ndarray  # indices into classes
    rows: np.ndarray  # their places among all the rows
    n_read: int  # how many those are

    @classmethod
    def of(
        cls, table: Table, schema: Schema, classes: np.ndarray, labels: np.ndarray
    ) -> "LabelledTable":
        whole = cls(table, schema, classes, labels, np.arange(len(table)), len(table))
        return whole.take(labels != NO_LABEL) if NO_LABEL in labels else whole

    def take(self, is_kept: np.ndarray) -> "LabelledTable":
        rows = np.flatnonzero(is_kept)
        table = self.table.take(rows)
        return replace(self, table=table, labels=self.labels[rows], rows=self.rows[rows])


def read_labelled(data: Data, reading: ReadOptions, reporter: Reporter) -> LabelledTable:
    table = read_table(data, reading, reporter)
    label = label_column(table, reading)
    schema, stats = choose_columns(table, reading, label), LabelStats(label, reading.classes)
    stats.add(table)
    classes = stats.classes(table.source, reporter.note)
    labels = class_indices(table.columns[label], classes)
    if is_frame(data):
        classes = typed_classes(classes, np.asarray(series_at(data, table.names.index(label))))
    elif is_records(data):
        given = [cell for record in data if (cell := record.get(label)) is not None]
        classes = typed_classes(classes, np.array(given, None if given else object))
    return LabelledTable.of(table, schema, classes, labels)


def label_column(table: Table, reading: ReadOptions) -> str:
    """As told, or else the last that is not dropped."""
    if reading.label not in (None, ""):
        return table.find(reading.label)
    dropped = table.find_all(reading.drop)
    if kept := [name for name in table.columns if name not in dropped]:
        return kept[-1]
    if dropped:
        raise InputError(hint("{drop} leaves no column of "), f"{table.source}.")
    raise InputError(f"{table.source} has no column of labels.")


def choose_columns(table: Table, reading: ReadOptions, label: str | None) -> Schema:
    if table.block and reading.features is not None:
        why = f"{table.source}. {table.describe()}"
        raise InputError(hint("{features} does not apply to "), why)
    dropped, chosen = table.find_all(reading.drop), table.find_all(reading.features)
    if label is not None and label in chosen + dropped:
        option = Option("features" if label in chosen else "drop")
        raise InputError(f"{quoted(label)} is the label, so it cannot be in ", option, ".")
    table.check_readable(filter(None, [label]))
    left_out = {label, *dropped}
    features = [name for name in dict.fromkeys(chosen or table.columns) if name not in left_out]
    return Schema(table.names, features, label, table.named, table.separator)


@dataclass(frozen=True)
class DataProfile:
    source: str
    schema: Schema
    types: ColumnTypes
    options: ColumnOptions
    classes: np.ndarray
    counts: np.ndarray  # the rows of each class
    held_counts: np.ndarray  # how many of them are held out

    @classmethod
    def of(
        cls,
        sample: LabelledTable,
        counts: np.ndarray,
        options: ColumnOptions,
        holdout: float,
        note: Note,
    ) -> "DataProfile":
        """``sample`` is all the rows, or enough to judge the columns by."""
        types = infer_column_types(sample.table, sample.schema.used, options, note)
        schema, held = (
            replace(sample.schema, used=types.used),
            holdout_quotas(counts, holdout, note),
        )
        return cls(sample.table.source, schema, types, options, sample.classes, counts, held)

    @property
    def has_holdout(self) -> bool:
        return bool(self.held_counts.any())

    def holdout(self, seed: int, before: Any = 0) -> Holdout:
        return Holdout(self.counts, self.held_counts, seed, before)

    def encoder(self, stats: ColumnStats) -> Encoder:
        encoder = stats.encoder(self.schema, len(self.classes))
        if not encoder.n_features:
            raise InputError(f"{self.source} has no features: its training rows are empty.")
        self.check_size(encoder.n_features)
        return encoder

    def check_size(self, n_features: int) -> None:
        if n_features * len(self.classes) > MAX_WEIGHTS:
            raise InputError(
                f"{self.source} has {n_features:,} features and {len(self.classes):,} classes, and "
                f"the limit on their product is {MAX_WEIGHTS:,}. Use fewer columns or classes."
            )
