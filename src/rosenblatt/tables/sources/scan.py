"""Turning files that do not fit in memory into encoded batches, for the disk and the cluster.

The scan parses the text once. It counts the labels, keeps a sample by which the columns are judged,
and packs each chunk. The packed chunks are then read three times: for a census of copies and
weights, for the statistics, and to encode them.
"""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import canonical
from rosenblatt.common.messages import Note, no_note
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.features.labels import LabelStats, LeftOut
from rosenblatt.features.quantities import count_label_numbers
from rosenblatt.features.weights import no_weight_error, weighted
from rosenblatt.io.table import Schema, Table
from rosenblatt.learning.dataset import Batch
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.profile import (
    Census,
    CopySearch,
    DataProfile,
    LabelledTable,
    choose_columns,
    label_column,
)
from rosenblatt.tables.splits import holdout_quotas
from rosenblatt.tables.targets.telling import Task, class_target

# The subsets that are encoded: the rows of the model that is measured, its holdout, and all rows.
TRAIN = "train"
HELD = "held"
ALL = "all"

# The sample aims at _MAX_BYTES, but it has from _MIN_ROWS to _MAX_ROWS rows.
_MIN_ROWS = 200
_MAX_ROWS = 50_000
_MAX_BYTES = 16_000_000
#: What a cell takes besides its text, and what an entry of a sparse row takes.
_BYTES_A_CELL = 20
_BYTES_AN_ENTRY = 12
#: The sample has at least this many values of each column, where the data has them.
_VALUES_SOUGHT = 8


@dataclass(frozen=True)
class ScanOptions:
    """What the user's options and the first chunk have settled."""

    #: Its ``used`` lists every column that is offered as a feature.
    schema: Schema
    label: str
    #: The option ``classes``.
    classes: object
    task: Task
    levels_off: bool

    @classmethod
    def of(cls, config: TrainConfig, first: Table) -> "ScanOptions":
        label = label_column(first, config.reading)
        columns = config.columns.by_name(first)
        schema = choose_columns(first, config.reading, label)
        return cls(
            schema,
            label,
            config.reading.classes,
            Task(config.task, columns),
            config.model.levels_off,
        )


class Scan:
    """What reading has found so far. The scans of several files add up."""

    def __init__(self, options: ScanOptions, seed: int = 0) -> None:
        self.options = options
        self.sample = _Reservoir(seed)
        self.labels = LabelStats(options.label, options.classes)
        self._n_rows = 0
        self._may_be_quantity = options.task.name != "classification"

    def pack(self, chunks: Iterable[Table]) -> Iterator[bytes]:
        """Take note of each chunk, and give it back as bytes, with only the columns in use."""
        names = [*self.options.schema.used, self.options.label]
        for chunk in chunks:
            chunk.check_readable(names)
            table = self._count_labels(weighted(chunk, self.options.schema.weight).only(names))
            self._n_rows += len(table)
            if len(table):
                self.sample.add(table)
            yield pickle.dumps(table, pickle.HIGHEST_PROTOCOL)

    def _count_labels(self, table: Table) -> Table:
        """Count a chunk's labels while they may be classes. Returns the rows that are kept."""
        if self.options.task.name == "regression" or self.labels.is_overfull:
            return table.with_weight()
        table = self.labels.add(table)
        if self.labels.is_overfull:
            self._may_be_quantity &= count_label_numbers(table, self.options.label) > 0
            if not self._may_be_quantity:
                # This refuses the column now, and not after all the rows have been read.
                self.labels.classes(table.source, no_note)
        return table

    def absorb(self, later: "Scan") -> None:
        """Add the scan of a later file."""
        self.sample.absorb(later.sample)
        if not self.labels.is_overfull:
            self.labels.absorb(later.labels)
        self._n_rows += later._n_rows

    def settle(self, source: str, note: Note) -> "ScannedData":
        """Settle the target and the columns, once every chunk has been packed."""
        schema = self.options.schema
        label = self.options.label
        task = self.options.task
        if not self._n_rows and schema.weight:
            raise no_weight_error(source)
        if not self._n_rows:
            self.labels.classes(source, note)  # This says what is lacking.
        table = self.sample.table(source)
        if task.is_regression(table, schema, note):
            target = task.quantity(table, label, self._n_rows, note)
        else:
            target = class_target(self.labels, source, note)
        sample = LabelledTable.of(table, schema, target, target.encode(table.only([label])))
        # The census will count the rows, and only then can the holdout be settled.
        profile = DataProfile.of(sample, task.columns, 0, note, self.options.levels_off)
        return ScannedData(profile, CopySearch.of(sample.table, profile.types))


@dataclass(frozen=True)
class ScannedData:
    """Data whose profile still lacks what a census of the packed chunks will tell."""

    profile: DataProfile
    search: CopySearch

    def tally(self, chunks: Iterable[bytes]) -> "Tally":
        """Count the rows of some chunks."""
        total = Tally(None, LeftOut())
        for chunk in chunks:
            labels, y, rows = _unpacked(chunk, self.profile)
            census = None
            if len(rows.y):
                self.profile.check_block(rows.table)
                census = self.search.census(rows)
            total = add_tallies(total, Tally(census, self.profile.target.left_out(labels, y)))
        return total

    def settled(self, tally: "Tally", config: TrainConfig, note: Note) -> DataProfile:
        """The whole profile, from the tally of all the chunks."""
        census, left_out = tally
        assert census
        left_out.note(note)
        held_counts = holdout_quotas(census.counts, config.holdout, note)
        profile = replace(self.profile, counts=census.counts, held_counts=held_counts)
        seed = config.model.seed
        splits_copies = config.outputs.split_copies
        return profile.after_census(self.search, census, seed, splits_copies, note)


class Tally(NamedTuple):
    """What some chunks hold."""

    #: That of the rows with a label. It is None if there are none.
    census: Census | None
    left_out: LeftOut


def add_tallies(*tallies: Tally) -> Tally:
    censuses = [tally.census for tally in tallies if tally.census]
    census = sum(censuses[1:], censuses[0]) if censuses else None
    return Tally(census, sum((tally.left_out for tally in tallies), LeftOut()))


def _unpacked(chunk: bytes, profile: DataProfile) -> tuple[Table, np.ndarray, LabelledTable]:
    """A chunk's labels, as cells and as ``y``, and its rows that have one."""
    schema = profile.schema
    # These bytes were packed in this run. A file that a user names is never unpickled.
    table = pickle.loads(chunk)
    labels = table.only([schema.label])
    y = profile.target.encode(labels)
    return labels, y, LabelledTable.of(table.only(schema.used), schema, profile.target, y)


@dataclass(frozen=True)
class ChunkEncoding:
    """Turns packed chunks into statistics, and then into encoded batches.

    Where only some of the chunks are given, ``before`` counts each stratum's rows ahead of them.
    """

    profile: DataProfile
    seed: int
    #: Whether a model is to be fitted on all the rows too.
    refits: bool

    def stats(self, chunks: Iterable[bytes], before: ArrayLike = 0) -> list[ColumnStats]:
        """The statistics of the training rows and, if a model needs them, of the held-out rows."""
        count = 2 if self.refits and self.profile.has_holdout else 1
        stats = [ColumnStats(self.profile.types, bounded=True) for _ in range(count)]
        for rows, is_held in self._unpack(chunks, before):
            for own_stats, is_own in zip(stats, (~is_held, is_held), strict=False):
                if is_own.any():
                    own_stats.add(rows.table if is_own.all() else rows.take(is_own).table)
        return stats

    def encoders(self, stats: list[ColumnStats]) -> dict[str, Encoder]:
        """The encoder of each model that is to be fitted. This changes the first of ``stats``."""
        encoders = {TRAIN: self.profile.encoder(stats[0])}
        if len(stats) > 1:
            stats[0].absorb(stats[1])
            encoders[ALL] = self.profile.encoder(stats[0])
        return encoders

    def batches(
        self, encoders: dict[str, Encoder], chunks: Iterable[bytes], before: ArrayLike = 0
    ) -> Iterator[tuple[str, Batch]]:
        """The encoded rows, each batch with the name of its subset."""
        for rows, is_held in self._unpack(chunks, before):
            for subset, encoder in encoders.items():
                batch = Batch(canonical(encoder.transform(rows.table)), rows.y, rows.table.weights)
                if subset == TRAIN and is_held.any():
                    yield HELD, batch.take(np.flatnonzero(is_held))
                    batch = batch.take(np.flatnonzero(~is_held))
                if len(batch):
                    yield subset, batch

    def _unpack(
        self, chunks: Iterable[bytes], before: ArrayLike
    ) -> Iterator[tuple[LabelledTable, np.ndarray]]:
        """Each chunk's labelled rows, and whether each is held out."""
        holdout = self.profile.holdout(self.seed, before)
        for chunk in chunks:
            _, _, rows = _unpacked(chunk, self.profile)
            if len(rows.y):
                yield rows, self.profile.is_held(rows, holdout, self.seed)


class _Reservoir:
    """A bounded sample of rows from all along the input.

    Each row draws a random number, and the lowest are kept. So the samples of several files merge
    into a sample of the whole.
    """

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._tables: list[Table] = []
        self._draws: list[np.ndarray] = []
        self._size = _MAX_ROWS
        #: A higher draw than this can no longer be kept.
        self._highest_draw = 1.0
        self._values_seen: dict[str, set[str]] = {}

    def add(self, table: Table) -> None:
        affordable = int(_MAX_BYTES / _row_bytes(table))
        self._size = min(self._size, max(_MIN_ROWS, affordable))
        draws = self._random.random(len(table))
        # Tiny draws keep these rows. Otherwise a rarely filled column could look constant.
        draws[self._rows_with_new_values(table)] *= 1e-12
        self._keep(table, draws)
        if self._n_rows() > 1.5 * self._size:
            self._thin()

    def absorb(self, later: "_Reservoir") -> None:
        self._size = min(self._size, later._size)
        self._highest_draw = min(self._highest_draw, later._highest_draw)
        self._tables = self._tables + later._tables
        self._draws = self._draws + later._draws
        self._thin()

    def table(self, source: str) -> Table:
        """The rows in their order, under the name of the whole data."""
        self._thin()
        return Table.join(self._tables).named_as(source)

    def _n_rows(self) -> int:
        return sum(len(draws) for draws in self._draws)

    def _rows_with_new_values(self, table: Table) -> list[int]:
        """A row for each of the first few values of each column."""
        rows = []
        for name, column in table.columns.items():
            seen = self._values_seen.setdefault(name, set())
            if not column.is_text or len(seen) >= _VALUES_SOUGHT:
                continue
            for code, value in enumerate(column.values[: 2 * _VALUES_SOUGHT].to_pylist()):
                if value in seen or len(seen) >= _VALUES_SOUGHT:
                    continue
                holders = np.flatnonzero(column.codes == code)
                if len(holders):
                    rows.append(int(holders[0]))
                    seen.add(value)
        return rows

    def _keep(self, table: Table, draws: np.ndarray) -> None:
        rows = np.flatnonzero(draws <= self._highest_draw)
        if len(rows):
            self._tables.append(_only_rows(table, rows))
            self._draws.append(draws[rows])

    def _thin(self) -> None:
        """Join the parts, and drop the rows with the highest draws."""
        if not self._tables:
            return
        table = Table.join(self._tables)
        draws = np.concatenate(self._draws)
        if len(draws) > self._size:
            last = self._size - 1
            self._highest_draw = min(self._highest_draw, np.partition(draws, last)[last])
        self._tables = []
        self._draws = []
        self._keep(table, draws)


def _row_bytes(table: Table) -> float:
    """About how much a row takes, judging by each column's first values."""
    text_bytes = 0.0
    for column in table.columns.values():
        if column.is_text:
            text_bytes += fmean(len(cell) for cell in column.values[:100].to_pylist())
    entries_a_row = table.block.matrix.nnz / len(table) if table.block else 0
    return _BYTES_A_CELL * len(table.columns) + text_bytes + _BYTES_AN_ENTRY * entries_a_row


def _only_rows(table: Table, rows: np.ndarray) -> Table:
    """Unlike ``take``, this lets go of the other rows' cells."""
    table = table.take(rows)
    columns = {name: column.compacted() for name, column in table.columns.items()}
    return replace(table, columns=columns)
