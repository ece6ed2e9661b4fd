"""Rows that fit in memory."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from rosenblatt.common.messages import Caution, Note, hint, no_note
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.threads import allowed_threads, threads_for
from rosenblatt.errors import InputError
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.column_types import ColumnTypes
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.column import Column, number_array, release_memory
from rosenblatt.io.read import Data, name_of, paths_of, read_chunks
from rosenblatt.io.table import Table
from rosenblatt.learning.batches import Batch
from rosenblatt.learning.dataset import Dataset
from rosenblatt.tables.background import in_background
from rosenblatt.tables.fit import Trained
from rosenblatt.tables.grouping import grouping_of
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.profile import DataProfile, LabelledTable, read_labelled
from rosenblatt.tables.ranking import UnmetGoalError
from rosenblatt.tables.sources.backend import ALL, STAGES, Backend, measure_batch
from rosenblatt.tables.sources.rows import MemoryRows
from rosenblatt.tables.splits import Grouping, folds, held_out

_MAX_GROWTH = 100  # a file this many times smaller than the memory is not looked into
_MIN_BYTES_WEIGHED = 50_000
_CHUNKS_WEIGHED = 3
_USUAL_PEAK = 2.5  # times the least that training needs
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits_in_memory(data: Data, reading: ReadOptions, note: Note) -> None:
    paths, path = paths_of(data), name_of(data)
    if not all(Path(each).is_file() for each in paths):
        return
    if (size := sum(Path(each).stat().st_size for each in paths)) < _MIN_BYTES_WEIGHED:
        return
    if size * _MAX_GROWTH < (memory := memory_size()):
        return
    chunks = read_chunks(data, reading, no_note, progress := Progress())
    need = sum(map(_min_bytes, islice(chunks, _CHUNKS_WEIGHED))) / progress.share
    if need > memory:
        raise InputError(
            f"{path} would take at least {need / 1e9:,.1f} GB of memory, and there are "
            f"{memory / 1e9:,.1f} GB. ",
            hint("Add {stream=True}, which learns from it a chunk at a time."),
        )
    if need * _USUAL_PEAK > memory:
        remedy = hint("If it does not, add {stream=True}.")
        note(Caution(f"{path} may not fit in {memory / 1e9:,.1f} GB of memory. ", remedy))


def memory_size() -> float:
    """The machine's memory, or a lower limit on this process or its container."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # "max" is no limit
            sizes.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(size for size in sizes if size > 0)


def _min_bytes(table: Table) -> int:
    """The cells as they were read, each distinct one as a float, and a feature for each."""
    size = 2 * 12 * table.block.matrix.nnz if table.block else 0
    for column in table.columns.values():
        size += column.values.nbytes + column.codes.nbytes
        size += 8 * (len(column.values) + len(table))
    return size


_BYTES_AN_ENTRY = 12  # of a CSR matrix
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


def fit_encoder(rows: LabelledTable, profile: DataProfile) -> Encoder:
    """An encoder that has seen these rows alone."""
    if block := rows.table.block:  # before the statistics, which keep a number for each column
        profile.check_size(block.matrix.shape[1] - block.by_index)
    stats = ColumnStats(profile.types)
    stats.add(rows.table)
    return profile.encoder(stats)


def _parse_numbers(table: Table, types: ColumnTypes) -> int:
    """Let go of the text of numbers that seldom repeat. Returns how many bytes that frees."""
    codes, freed = np.arange(len(table)), 0
    for name in types.numbers:
        if (column := table.columns[name]).is_text and 2 * len(column.values) > len(table):
            freed += column.values.nbytes + column.codes.nbytes
            numbers = types.feature(name).read(table, Novelties())
            table.columns[name] = Column(number_array(numbers), codes)
    release_memory()
    return freed


class MemoryBackend(Backend):
    @contextmanager
    def reading(self) -> Iterator[None]:
        config, note = self.config, self.reporter.note
        check_fits_in_memory(config.data, config.reading, note)
        self._rows, self.profile = self.read()
        rows, self._seed, self._grouping = self._rows, config.settings.random_state, None
        self._is_held = self.profile.holdout(self._seed).pick(rows.labels)
        if config.split_by is not None:
            is_tested = bool(config.holdout or config.cv)
            self._grouping = grouping_of(rows.table, config.split_by, self.profile, is_tested, note)
            self._is_held = self._grouping.held_out(config.holdout, self._seed)
            held = np.bincount(rows.labels[self._is_held], minlength=len(rows.classes))
            self.profile = replace(self.profile, held_counts=held)
        self._freed = _parse_numbers(rows.table, self.profile.types)
        yield

    def read(self) -> tuple[LabelledTable, DataProfile]:
        config, reporter = self.config, self.reporter
        rows = read_labelled(config.data, config.reading, reporter)
        options, counts = config.columns.by_name(rows.table), np.bincount(rows.labels)
        holdout = config.holdout if config.split_by is None else 0
        return rows, DataProfile.of(rows, counts, options, holdout, reporter.note)

    def encode(self, rows: LabelledTable, grouping: Grouping | None) -> MemoryRows:
        encoder = fit_encoder(rows, self.profile)
        return MemoryRows(
            encoder, Dataset(encoder.transform(rows.table), rows.labels, rows.classes), grouping
        )

    def rows(self, subset: str) -> MemoryRows:
        if subset == ALL or not self.profile.has_holdout:
            return self.encode(self._rows, self._grouping)
        return self._encode_some(~self._is_held)

    def refitting(self) -> AbstractContextManager[Callable[[], Trained]]:
        """Side by side, where a fit's epochs take one thread and no new memory is needed."""
        plan, profile, table = self.config.plan, self.profile, self._rows.table
        algorithm, is_sparse = plan.settings.algorithm, table.block or profile.types.of_kind("text")
        is_serial = algorithm == "averaged" or (algorithm != "dual" and len(profile.classes) == 2)
        has_room = self._freed >= len(table) * len(profile.schema.used) * _BYTES_AN_ENTRY
        is_lean = has_room and plan.units == "linear" and not (plan.tuned or is_sparse)
        if is_serial and is_lean and allowed_threads(threads_for(len(table))) > 1:
            return in_background(self._fit_all, self.reporter, STAGES[ALL])
        return super().refitting()

    def _fit_all(self, reporter: Reporter) -> Trained:
        (twin := copy(self)).reporter = reporter
        return twin.fit(ALL)

    def measure_on_holdout(self, trained: Trained) -> Measurement:
        return _measure(trained, self._rows.take(self._is_held))

    def cross_validate(self, count: int) -> list[Measurement]:
        rows, grouping, measurements = self._rows, self._grouping, []
        fold_of = (
            grouping.folds(count, self._seed) if grouping else folds(rows.labels, count, self._seed)
        )
        if fold_of.max() + 1 < count:
            unit = "group" if grouping else "row"
            lack = f" needs a {unit} for each fold, and there are {fold_of.max() + 1:,}."
            raise InputError(hint("{cv}", cv=count), lack)
        for fold in range(count):
            trained = self.fit_rows(
                self._encode_some(fold_of != fold), f"Fold {fold + 1} of {count}"
            )
            measurements.append(_measure(trained, rows.take(fold_of == fold)))
        return measurements

    def learning_curve(
        self, measure: Callable[[Trained], Measurement]
    ) -> dict[int, tuple[float, float]]:
        """For growing numbers of rows, the accuracy on them and by ``measure``."""
        labels, curve = self._rows.labels[~self._is_held], {}
        for share in _CURVE_SHARES:
            is_kept = ~self._is_held
            is_kept[~self._is_held] = ~held_out(labels, 1 - share, self._seed)
            with suppress(UnmetGoalError):  # as on too few rows
                trained = self.fit_rows(self._encode_some(is_kept), "Drawing the learning curve")
                curve[trained.rows] = trained.accuracy, measure(trained).accuracy
        return curve

    def _encode_some(self, is_kept: np.ndarray) -> MemoryRows:
        return self.encode(
            self._rows.take(is_kept), self._grouping and self._grouping.take(is_kept)
        )


def _measure(trained: Trained, rows: LabelledTable) -> Measurement:
    X = trained.model.encoder().transform(rows.table)
    return measure_batch(trained.model, trained.hashes, Batch(X, rows.labels))
