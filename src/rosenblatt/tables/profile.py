"""What is settled once all rows are read: the target, the column types, copies and the holdout."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.common.limits import MAX_WEIGHTS
from rosenblatt.common.messages import Note, Option, hint, listed, no_note, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import percent
from rosenblatt.errors import InputError
from rosenblatt.features.columns import TYPE_OF_KIND, ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.features.labels import LabelStats
from rosenblatt.features.weights import no_weight_error, weighted
from rosenblatt.io.frames import collected, is_frame, is_records, series_named
from rosenblatt.io.read import Data, is_path, read_table
from rosenblatt.io.table import Schema, Table
from rosenblatt.learning.dataset import Dataset
from rosenblatt.tables.splits import (
    BEYOND_CHANCE,
    Grouping,
    Holdout,
    KeyCounts,
    Sample,
    cell_hashes,
    draws_of,
    holdout_quotas,
    row_hashes,
    row_keys,
)
from rosenblatt.tables.targets import Target
from rosenblatt.tables.targets.telling import Task, class_target

# Fewer repeats than these change no figure, and fewer distinct rows cannot be split.
_MIN_COPIES = 5
_MIN_SHARE_OF_COPIES = 0.01
_MIN_ORIGINALS = 20
#: The labels of copies conflict at most this share as often as those of any two rows.
_FEW_CONFLICTS = 0.25
#: If rows come more often than this on average, they may be kinds of row and not copies.
_MAX_USUAL_COPIES = 10
#: A category needs this many levels for each to be a thing of its own, such as a title.
_MANY_LEVELS = 100
#: A column is detailed if two unrelated rows agree in it less often than this.
_DETAILED = 0.05
#: How often a column's cells are alike is judged on about this many of them, at most.
_CELLS_JUDGED = 50_000

#: At its peak, training holds about this many numbers for each weight.
_NUMBERS_A_WEIGHT = 10
#: So few weights fit in any memory.
_FEW_WEIGHTS = 1_000_000
_CONTAINER_LIMIT_FILES = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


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


def read_labelled(
    data: Data, reading: ReadOptions, reporter: Reporter, task: Task | None = None
) -> LabelledTable:
    """Read all of ``data``, and find its target. With no ``task``, that is a set of classes."""
    if not is_path(data):
        # A stream of Arrow batches can be read only once.
        data = collected(data)
    table = read_table(data, reading, reporter)
    label = label_column(table, reading)
    schema = choose_columns(table, reading, label)
    table = with_weights(table, schema)
    if task and task.is_regression(table.with_weight(), schema, reporter.note):
        target = task.quantity(table.with_weight(), label, len(table), reporter.note)
    else:
        stats = LabelStats(label, reading.classes)
        stats.add(table)
        target = class_target(stats, table.source, reporter.note)
    labels = table.only([label])
    y = target.encode(labels)
    target.left_out(labels, y).note(reporter.note)
    values = _typed_labels(data, label)
    if values is not None:
        target = target.with_type_of(values)
    return LabelledTable.of(table, schema, target, y)


def with_weights(table: Table, schema: Schema) -> Table:
    """All the rows of the data, weighted by the schema's column of weights if it has one."""
    return with_any_weight(weighted(table, schema.weight))


def with_any_weight(table: Table) -> Table:
    """Return ``table``, unless none of its rows counts."""
    if table.weights is not None and not table.weights.any():
        raise no_weight_error(table.source)
    return table


def _typed_labels(data: Data, label: str) -> np.ndarray | None:
    """The labels of a frame or of records, in their own type. Those of a file are only text."""
    if is_path(data):
        return None
    if is_frame(data):
        return np.asarray(series_named(data, label))
    if is_records(data):
        given = [record[label] for record in data if record.get(label) is not None]
        return np.array(given) if given else None
    return None


def label_column(table: Table, reading: ReadOptions) -> str:
    """The column that the user has named, or else the last that is not dropped or the weight."""
    if reading.label not in (None, ""):
        return table.find(reading.label)
    dropped = table.find_all(reading.drop)
    taken = [*dropped, *table.find_all(reading.weight)]
    kept = [name for name in table.columns if name not in taken]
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
    weight = None if reading.weight is None else table.find(reading.weight)
    if weight is not None and weight in [label, *chosen]:
        role = "the label" if weight == label else "a feature"
        raise InputError(f"{quoted(weight)} cannot be both {role} and the ", Option("weight"), ".")
    left_out = {label, weight, *dropped}
    features = [name for name in dict.fromkeys(chosen or table.columns) if name not in left_out]
    return Schema(table.names, features, label, table.named, table.separator, weight)


@dataclass(frozen=True)
class Census:
    """What a pass over the rows has counted, once the columns are known. Those of parts add up."""

    #: There is one for each of ``CopySearch.choices``.
    key_counts: list[KeyCounts]
    #: The number of rows in each stratum, and their total weight.
    counts: np.ndarray
    weights: np.ndarray
    is_weighted: bool

    def __add__(self, other: "Census") -> "Census":
        pairs = zip(self.key_counts, other.key_counts, strict=True)
        key_counts = [own + others for own, others in pairs]
        is_weighted = self.is_weighted or other.is_weighted
        return Census(
            key_counts, self.counts + other.counts, self.weights + other.weights, is_weighted
        )


@dataclass(frozen=True)
class CopySearch:
    """The one rule for copies: rows that repeat more than chance explains, with the same label."""

    #: The choices of columns in which copies may agree. The last has all that are in use, and the
    #: others lack those that a copy may have got anew, such as a time stamp.
    choices: list[list[str]]
    #: For each column, the chance that two unrelated rows agree in it.
    chances: dict[str, float]
    types: ColumnTypes

    @classmethod
    def of(cls, sample: Table, types: ColumnTypes) -> "CopySearch":
        """Judge the columns in use by a sample of the rows."""
        names = types.used
        stride = 1 + len(sample) // _CELLS_JUDGED
        chances = {}
        timeless = []
        stampless = []
        for name in names:
            hashes = cell_hashes(sample.columns[name].take(slice(None, None, stride)).compacted())
            _, counts = np.unique(hashes, return_counts=True)
            column_type = TYPE_OF_KIND[types.kinds[name]]
            is_title = len(names) == 1 and not column_type.is_numeric
            if column_type.is_wide or (is_title and len(counts) >= _MANY_LEVELS):
                chances[name] = 0.0
            else:
                chances[name] = float(((counts / len(hashes)) ** 2).sum())
            if column_type.times(sample, name, no_note) is None:
                timeless.append(name)
                if len(counts) <= (1 - _MIN_SHARE_OF_COPIES) * len(hashes):
                    stampless.append(name)
        # A copy may also have got a small category anew, such as the month of its export.
        detailed = [name for name in stampless if chances[name] < _DETAILED]
        choices = [names]
        for choice in (timeless, stampless, detailed):
            if choice and choice != choices[0]:
                choices.insert(0, choice)
        return cls(choices, chances, types)

    def census(self, rows: LabelledTable) -> Census:
        """Count some of the rows."""
        keys = [row_keys(rows.table, choice) for choice in self.choices]
        key_counts = [KeyCounts.of(own, rows.strata) for own in keys]
        weights = np.bincount(rows.strata, rows.table.weights, rows.target.n_strata)
        return Census(key_counts, rows.count_strata(), weights, rows.table.weights is not None)

    def copies(self, census: Census) -> tuple[list[str], KeyCounts] | None:
        """The columns in which copies agree, and the counts of their keys, if there are copies."""
        found = None
        most_distinct = np.inf
        for choice, counts in zip(self.choices[::-1], census.key_counts[::-1], strict=True):
            # Fewer columns are taken only if they show clearly more copies.
            if counts.n_distinct < most_distinct and self._are_copies(choice, counts):
                found = (choice, counts)
                most_distinct = (1 - _MIN_SHARE_OF_COPIES) * counts.n_distinct
        return found

    def chance_of_repeat(self, choice: list[str], counts: KeyCounts) -> float:
        """The chance that a new row repeats one of these, if the columns were independent."""
        if not choice:
            # These are sparse rows, which have too many columns to agree by chance.
            return 0.0
        return counts.n_distinct * prod(self.chances[name] for name in choice)

    def _are_copies(self, choice: list[str], counts: KeyCounts) -> bool:
        sizes = counts.sizes
        n_repeats = sizes.sum() - len(sizes)
        if n_repeats < _MIN_COPIES or len(sizes) < _MIN_ORIGINALS:
            return False
        by_chance = BEYOND_CHANCE * self.chance_of_repeat(choice, counts)
        if n_repeats / sizes.sum() < max(_MIN_SHARE_OF_COPIES, by_chance):
            return False
        # Columns that depend on each other, as a town and its county do, agree beyond chance too.
        column_types = [TYPE_OF_KIND[self.types.kinds[name]] for name in choice]
        has_detail = any(each.is_numeric or each.is_wide for each in column_types)
        is_whole_record = has_detail and choice == self.choices[-1]
        if sizes.mean() > _MAX_USUAL_COPIES and not is_whole_record:
            return False
        return counts.conflict <= _FEW_CONFLICTS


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
    #: How many of those are held out. Where there are copies, the split only comes near to it.
    held_counts: np.ndarray
    #: The total weight of each stratum, if the rows have weights.
    weights: np.ndarray | None = None
    #: The columns in which the copies of a row agree. None if there are no copies to keep together.
    copy_columns: list[str] | None = None
    #: Whether each row counts how often a kind of row had one label. If such a row were held out
    #: alone, training would know its kind by the other labels, and so get it wrong.
    is_table_of_counts: bool = False
    #: Where there are copies or counts, a row is held out if its key's draw is below its
    #: stratum's limit.
    held_limits: np.ndarray | None = None
    #: The share of new rows that would repeat one of these by chance.
    chance_of_repeat: float = 0.0

    @classmethod
    def of(
        cls,
        sample: LabelledTable,
        options: ColumnOptions,
        holdout: float,
        note: Note,
        levels_off: bool = False,
    ) -> "DataProfile":
        """Judge the columns by ``sample``, which has all the rows or enough of them.

        Copies and weights are not known until ``after_census``.
        """
        if sample.schema.label and not len(sample.target.classes):
            options = options.without_label(sample.table, sample.schema.label)
        types = infer_column_types(sample.table, sample.schema.used, options, note, levels_off)
        schema = replace(sample.schema, used=types.used)
        counts = sample.count_strata()
        held_counts = holdout_quotas(counts, holdout, note)
        return cls(sample.table.source, schema, types, options, sample.target, counts, held_counts)

    @property
    def has_holdout(self) -> bool:
        return bool(self.held_counts.any())

    @property
    def totals(self) -> np.ndarray:
        """How many rows each stratum stands for: its weight, or else its number of rows."""
        return self.counts if self.weights is None else self.weights

    def after_census(
        self, search: CopySearch, census: Census, seed: int, splits_copies: bool | None, note: Note
    ) -> "DataProfile":
        """The profile with the weights, and with a holdout that keeps any copies together.

        ``splits_copies`` is that option, or None for a caller that has no such option.
        """
        profile = replace(self, weights=census.weights if census.is_weighted else None)
        copies = search.copies(census)
        chance = search.chance_of_repeat(search.choices[-1], census.key_counts[-1])
        if copies is None:
            sizes = census.key_counts[-1].sizes
            share_with_twins = float(sizes[sizes > 1].sum() / sizes.sum())
            profile = replace(profile, chance_of_repeat=max(chance, share_with_twins))
            if census.is_weighted and len(self.target.classes) and census.key_counts[-1].are_cells:
                return profile._as_table_of_counts(census.key_counts[-1], seed)
            return profile
        profile = replace(profile, chance_of_repeat=chance)
        if splits_copies:
            return profile
        columns, counts = copies
        others = [name for name in search.choices[-1] if name not in columns]
        _note_copies(counts, others, splits_copies is not None, note)
        limits = counts.holdout_limits(self.held_counts / np.maximum(self.counts, 1), seed)
        held_counts = np.where(limits > 0, self.held_counts, 0)
        return replace(profile, copy_columns=columns, held_limits=limits, held_counts=held_counts)

    def _as_table_of_counts(self, kinds: KeyCounts, seed: int) -> "DataProfile":
        """The profile with one limit for all classes, which keeps the rows of a kind together."""
        share = self.held_counts.sum() / self.counts.sum()
        shares = np.full(len(self.counts), share)
        limits = np.full(len(shares), kinds.holdout_limits(shares, seed).max())
        held_counts = self.held_counts * (limits > 0)
        return replace(self, is_table_of_counts=True, held_limits=limits, held_counts=held_counts)

    def is_held(self, rows: LabelledTable, holdout: Holdout, seed: int) -> np.ndarray:
        """Whether each of the next rows is held out. Where no keys do, ``holdout`` picks them."""
        if self.held_limits is None:
            return holdout.pick(rows.strata)
        columns = self.schema.used if self.copy_columns is None else self.copy_columns
        return self.is_key_held(row_keys(rows.table, columns), rows.strata, seed)

    def is_key_held(self, keys: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
        """Where there are copies or counts, whether each row is held out, by its key."""
        assert self.held_limits is not None
        return draws_of(keys, seed) < self.held_limits[strata]

    def sample(self, dataset: Dataset, encoder: Encoder) -> Sample:
        """Encoded rows as a sample, in which copies are told by their columns' features."""
        if self.copy_columns is None:
            return Sample(dataset)
        names = set(self.copy_columns)
        is_compared = [names.issuperset(part.columns) for part in encoder.parts]
        X = dataset.X
        if not all(is_compared):
            X = X[:, np.flatnonzero(np.repeat(is_compared, np.diff(encoder.starts)))]
        strata = self.target.strata(dataset.labels)
        return Sample(dataset, Grouping(row_hashes(X), is_time=False, strata=strata))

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

    def check_block(self, table: Table) -> None:
        """Refuse too wide a sparse block, before its statistics keep a number for each column."""
        if table.block:
            self.check_size(table.block.matrix.shape[1] - table.block.by_index)

    def check_size(self, n_features: int) -> None:
        """Refuse a model with too many weights."""
        n_outputs = self.target.n_outputs
        if n_features * n_outputs > MAX_WEIGHTS:
            raise InputError(
                f"{self.source} has {n_features:,} features and {n_outputs:,} classes, and "
                f"the limit on their product is {MAX_WEIGHTS:,}. Use fewer columns or classes."
            )
        n_weights = n_features * (1 if n_outputs == 2 else n_outputs)
        need = 8 * _NUMBERS_A_WEIGHT * n_weights
        if n_weights > _FEW_WEIGHTS and need > memory_size():
            raise InputError(
                f"{self.source} has {n_features:,} features, whose weights would take about "
                f"{need / 1e9:,.1f} GB of memory in training, and there are "
                f"{memory_size() / 1e9:,.1f} GB. Use fewer features. Sparse rows have as many as "
                "their highest index, so number them without gaps."
            )


def memory_size() -> float:
    """The machine's memory in bytes, or a lower limit on this process or its container."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMIT_FILES:
        # The file may be absent, or say "max" for no limit.
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    # Windows has no such module.
    with suppress(ImportError):
        import resource

        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(size for size in sizes if size > 0)


def _note_copies(counts: KeyCounts, other_columns: list[str], has_option: bool, note: Note) -> None:
    share = 1 - 1 / counts.sizes.mean()
    apart = f", apart from {listed(other_columns, 3)}" if other_columns else ""
    finding = f"{percent(share)} of the rows are copies of others{apart}. "
    ending = hint(", unless you pass {split_copies=True}.") if has_option else "."
    note(f"{finding}Copies stay on one side of each split" + ending)
