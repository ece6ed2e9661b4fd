"""What the disk and the cluster share: one pass over the files, and chunks packed for later."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from rosenblatt.common.arrays import canonical
from rosenblatt.common.messages import Note
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.column_types import ColumnOptions
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import LabelStats, class_indices
from rosenblatt.io.table import Schema, Table
from rosenblatt.learning.batches import Batch
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.profile import DataProfile, LabelledTable, choose_columns, label_column
from rosenblatt.tables.sources.backend import ALL, HELD, TRAIN

_MAX_ROWS, _MIN_ROWS = 50_000, 200
_MAX_BYTES = 16_000_000
_BYTES_A_CELL = 20  # besides its text
_VALUES_SOUGHT = 8


class Sample:
    """Each row draws a number, and the lowest are kept: so samples of parts add up to one."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._tables: list[Table] = []
        self._draws: list[np.ndarray] = []
        self._size = _MAX_ROWS
        self._threshold = 1.0  # a higher draw has no chance any more
        self._values: dict[str, set[str]] = {}

    def add(self, table: Table) -> None:
        self._size = min(self._size, max(_MIN_ROWS, int(_MAX_BYTES / _row_bytes(table))))
        draws = self._random.random(len(table))
        draws[self._rows_with_new_values(table)] *= 1e-12
        self._keep(table, draws)
        if sum(map(len, self._draws)) > 1.5 * self._size:
            self._thin()

    def absorb(self, later: "Sample") -> None:
        self._size, self._threshold = (
            min(self._size, later._size),
            min(self._threshold, later._threshold),
        )
        self._tables, self._draws = self._tables + later._tables, self._draws + later._draws
        self._thin()

    def table(self, source: str) -> Table:
        """The rows in their order, under the name of the whole."""
        self._thin()
        return Table.join(self._tables).named_as(source)

    def _rows_with_new_values(self, table: Table) -> list[int]:
        """Rows with a column's first few values, so that a rarely filled one is not constant."""
        rows = []
        for name, column in table.columns.items():
            seen = self._values.setdefault(name, set())
            if column.is_text and len(seen) < _VALUES_SOUGHT:
                for code, value in enumerate(column.values[: 2 * _VALUES_SOUGHT].to_pylist()):
                    if value not in seen and len(seen) < _VALUES_SOUGHT:
                        holders = np.flatnonzero(column.codes == code)[:1].tolist()
                        rows += holders
                        seen.update([value] * len(holders))
        return rows

    def _keep(self, table: Table, draws: np.ndarray) -> None:
        rows = np.flatnonzero(draws <= self._threshold)
        if len(rows):
            self._tables.append(_only_rows(table, rows))
            self._draws.append(draws[rows])

    def _thin(self) -> None:
        tables, draws = self._tables, self._draws
        if sum(map(len, draws)) > self._size:
            last = self._size - 1
            self._threshold = min(self._threshold, np.partition(np.concatenate(draws), last)[last])
        self._tables, self._draws = [], []
        if tables:
            self._keep(Table.join(tables), np.concatenate(draws))


def _row_bytes(table: Table) -> float:
    texts = (column.values[:100].to_pylist() for column in table.columns.values() if column.is_text)
    return _BYTES_A_CELL * len(table.columns) + sum(fmean(map(len, cells)) for cells in texts)


def _only_rows(table: Table, rows: np.ndarray) -> Table:
    """Unlike ``take``, this lets go of the other rows' cells. A sparse block is not judged."""
    block = table.block and replace(table.block, matrix=table.block.matrix[:, :0])
    table = replace(table, block=block).take(rows)
    return replace(table, columns={name: c.compacted() for name, c in table.columns.items()})


@dataclass(frozen=True)
class ScanOptions:
    """What the user's options and the first chunk have settled."""

    schema: Schema  # it uses every column that is offered as a feature
    label: str
    classes: Any
    columns: ColumnOptions

    @classmethod
    def of(cls, config: TrainConfig, first: Table) -> "ScanOptions":
        label, columns = label_column(first, config.reading), config.columns.by_name(first)
        return cls(
            choose_columns(first, config.reading, label), label, config.reading.classes, columns
        )


class ScanStats:
    """What reading has found so far. Those of several parts add up."""

    def __init__(self, options: ScanOptions, seed: int = 0) -> None:
        self.options = options
        self.sample = Sample(seed)
        self.labels = LabelStats(options.label, options.classes)

    def pack(self, chunks: Iterable[Table]) -> Iterator[bytes]:
        for chunk in chunks:
            chunk.check_readable(names := [*self.options.schema.used, self.options.label])
            table = self.labels.add(chunk.only(names))
            if len(table):
                self.sample.add(table)
            yield pickle.dumps(table, pickle.HIGHEST_PROTOCOL)

    def absorb(self, later: "ScanStats") -> None:
        self.sample.absorb(later.sample)
        self.labels.absorb(later.labels)

    def profile(self, source: str, holdout: float, note: Note) -> DataProfile:
        classes, table = self.labels.classes(source, note), self.sample.table(source)
        labels = class_indices(table.columns[self.options.label], classes)
        sample = LabelledTable.of(table, self.options.schema, classes, labels)
        counts = self.labels.class_counts(classes)
        return DataProfile.of(sample, counts, self.options.columns, holdout, note)


@dataclass(frozen=True)
class ChunkEncoding:
    """``before`` counts the rows of each class that come ahead of the chunks that are given."""

    profile: DataProfile
    seed: int
    refits: bool

    def stats(self, chunks: Iterable[bytes], before: Any = 0) -> list[ColumnStats]:
        """Of the rows to learn from; and of the held ones, if a model is to be fitted on all."""
        count = 2 if self.refits and self.profile.has_holdout else 1
        stats = [ColumnStats(self.profile.types, bounded=True) for _ in range(count)]
        for rows, is_held in self._split(chunks, before):
            for each, is_own in zip(stats, (~is_held, is_held), strict=False):
                if is_own.any():
                    each.add(rows.table if is_own.all() else rows.take(is_own).table)
        return stats

    def encoders(self, stats: list[ColumnStats]) -> dict[str, Encoder]:
        """For each model that is to be fitted. The first of ``stats`` comes to hold the second."""
        encoders = {TRAIN: self.profile.encoder(stats[0])}
        if len(stats) > 1:
            stats[0].absorb(stats[1])
            encoders[ALL] = self.profile.encoder(stats[0])
        return encoders

    def batches(
        self, encoders: dict[str, Encoder], chunks: Iterable[bytes], before: Any = 0
    ) -> Iterator[tuple[str, Batch]]:
        """Each with the subset that it belongs to."""
        for rows, is_held in self._split(chunks, before):
            for subset, encoder in encoders.items():
                batch = Batch(canonical(encoder.transform(rows.table)), rows.labels)
                if subset == TRAIN and is_held.any():
                    yield HELD, batch.take(np.flatnonzero(is_held))
                    batch = batch.take(np.flatnonzero(~is_held))
                if len(batch):
                    yield subset, batch

    def _split(
        self, chunks: Iterable[bytes], before: Any
    ) -> Iterator[tuple[LabelledTable, np.ndarray]]:
        schema, classes = self.profile.schema, self.profile.classes
        holdout = self.profile.holdout(self.seed, before)
        # Only what `ScanStats.pack` gave in this run is unpickled, never a file that a user names.
        for table in map(pickle.loads, chunks):
            labels = class_indices(table.columns[schema.label], classes)
            rows = LabelledTable.of(table.only(schema.used), schema, classes, labels)
            if len(rows.labels):
                yield rows, holdout.pick(rows.labels)
