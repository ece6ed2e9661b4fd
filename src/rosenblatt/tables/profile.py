"""What is settled once every row has been read: the target, the column types and the holdout."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.limits import MAX_WEIGHTS
from rosenblatt.common.messages import Note, Option, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.features.labels import LabelStats
from rosenblatt.io.frames import is_frame, is_records, series_at
from rosenblatt.io.read import Data, is_path, read_table
from rosenblatt.io.table import Schema, Table
from rosenblatt.tables.splits import Holdout, holdout_quotas
from rosenblatt.tables.targets import Target, target_of_labels


@dataclass(frozen=True)
class LabelledTable:
    """The rows of a table that have a label."""

    table: Table
    #: Its ``used`` lists every column that is offered as a feature.
    schema: Schema
    target: Target
    #: The labels as the target has encoded them.
    y: np.ndarray
    #: Each row's number among all the rows that were read, from 0.
    rows: np.ndarray
    #: How many rows were read.
    n_read: int

    @classmethod
    def of(cls, table: Table, schema: Schema, target: Target, y: np.ndarray) -> "LabelledTable":
        """Keep the rows of ``table`` that have a label, and a weight other than 0."""
        whole = cls(table, schema, target, y, np.arange(len(table)), len(table))
        counts = target.has_label(y)
        if table.weights is not None:
            counts &= table.weights != 0
        return whole if counts.all() else whole.take(counts)

    def with_weights(self, weights: np.ndarray) -> "LabelledTable":
        """Weigh the rows, by a weight for each row that was read. Those of weight 0 go."""
        own = weights[self.rows] * self.table.weights_or_ones()
        weighted = replace(self, table=replace(self.table, weights=own))
        return weighted if own.all() else weighted.take(own != 0)

    def take(self, is_kept: np.ndarray) -> "LabelledTable":
        rows = np.flatnonzero(is_kept)
        return replace(self, table=self.table.take(rows), y=self.y[rows], rows=self.rows[rows])

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.y)

    def count_strata(self, is_counted: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of these rows each stratum has."""
        return np.bincount(self.strata[is_counted], minlength=self.target.n_strata)


def read_labelled(data: Data, reading: ReadOptions, reporter: Reporter) -> LabelledTable:
    """Read all of ``data``, and find its target."""
    table = read_table(data, reading, reporter)
    label = label_column(table, reading)
    schema = choose_columns(table, reading, label)
    stats = LabelStats(label, reading.classes)
    stats.add(table)
    target = target_of_labels(stats, table.source, reporter.note)
    y = target.encode(table.columns[label])
    values = _typed_labels(data, table, label)
    if values is not None:
        target = target.with_type_of(values)
    return LabelledTable.of(table, schema, target, y)


def _typed_labels(data: Data, table: Table, label: str) -> np.ndarray | None:
    """The labels of a frame or of records, in their own type. Those of a file are only text."""
    if is_path(data):
        return None
    if is_frame(data):
        return np.asarray(series_at(data, table.names.index(label)))
    if is_records(data):
        given = [record[label] for record in data if record.get(label) is not None]
        return np.array(given) if given else None
    return None


def label_column(table: Table, reading: ReadOptions) -> str:
    """The column that the user has named, or else the last that is not dropped."""
    if reading.label not in (None, ""):
        return table.find(reading.label)
    dropped = table.find_all(reading.drop)
    kept = [name for name in table.columns if name not in dropped]
    if kept:
        return kept[-1]
    if dropped:
        raise InputError(hint("{drop} leaves no column of "), f"{table.source}.")
    raise InputError(f"{table.source} has no column of labels.")


def choose_columns(table: Table, reading: ReadOptions, label: str | None) -> Schema:
    """A schema that uses the columns that the options offer as features."""
    if table.block and reading.features is not None:
        why = f"{table.source}. {table.describe()}"
        raise InputError(hint("{features} does not apply to "), why)
    dropped = table.find_all(reading.drop)
    chosen = table.find_all(reading.features)
    if label is not None and label in chosen + dropped:
        option = Option("features" if label in chosen else "drop")
        raise InputError(f"{quoted(label)} is the label, so it cannot be in ", option, ".")
    if label:
        table.check_readable([label])
    left_out = {label, *dropped}
    features = [name for name in dict.fromkeys(chosen or table.columns) if name not in left_out]
    return Schema(table.names, features, label, table.named, table.separator)


@dataclass(frozen=True)
class DataProfile:
    """All that the pipeline knows of the data as a whole, wherever the rows are kept."""

    #: The data's name, for messages.
    source: str
    schema: Schema
    types: ColumnTypes
    options: ColumnOptions
    target: Target
    #: The number of rows in each stratum, such as a class.
    counts: np.ndarray
    #: How many of those are held out.
    held_counts: np.ndarray

    @classmethod
    def of(
        cls,
        sample: LabelledTable,
        counts: np.ndarray,
        options: ColumnOptions,
        holdout: float,
        note: Note,
    ) -> "DataProfile":
        """Judge the columns by ``sample``, which has all the rows or enough of them."""
        types = infer_column_types(sample.table, sample.schema.used, options, note)
        schema = replace(sample.schema, used=types.used)
        held_counts = holdout_quotas(counts, holdout, note)
        return cls(sample.table.source, schema, types, options, sample.target, counts, held_counts)

    @property
    def has_holdout(self) -> bool:
        return bool(self.held_counts.any())

    def holdout(self, seed: int, before: ArrayLike = 0) -> Holdout:
        """What picks the held-out rows, after ``before`` rows of each stratum."""
        return Holdout(self.counts, self.held_counts, seed, before)

    def encoder(self, stats: ColumnStats) -> Encoder:
        """The encoder for the rows that ``stats`` has seen."""
        encoder = stats.encoder(self.schema, self.target.n_outputs)
        if not encoder.n_features:
            raise InputError(f"{self.source} has no features: its training rows are empty.")
        self.check_size(encoder.n_features)
        return encoder

    def check_size(self, n_features: int) -> None:
        """Refuse a model with too many weights."""
        n_outputs = self.target.n_outputs
        if n_features * n_outputs > MAX_WEIGHTS:
            raise InputError(
                f"{self.source} has {n_features:,} features and {n_outputs:,} classes, and "
                f"the limit on their product is {MAX_WEIGHTS:,}. Use fewer columns or classes."
            )


def note_ids(ids: list[str], note: Note) -> None:
    """Say how to get an id column, which the model leaves out, next to the predictions."""
    if ids:
        remedy = "To have it beside the predictions, give 'rosenblatt predict' {copy}."
        unused = f"{quoted(ids[0])} is an id, which the model does not use. "
        note(unused + hint(remedy, copy=ids[:1]))
