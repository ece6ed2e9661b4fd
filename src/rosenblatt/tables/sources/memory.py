"""The row source for data that fits in memory."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path

import numpy as np

from rosenblatt.common.messages import Caution, Note, hint, no_note, quoted
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import (
    AveragedSettings,
    DualSettings,
    PrimalSettings,
    SklearnSettings,
)
from rosenblatt.common.threads import allowed_threads, threads_for
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, ColumnTypes
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.io.read import read_chunks
from rosenblatt.io.table import Table
from rosenblatt.learning import solvers
from rosenblatt.learning.batches import BatchResult, TrainingState, constants_for, one_pass
from rosenblatt.learning.dataset import Batch, Dataset
from rosenblatt.learning.solvers import averaged
from rosenblatt.models.fitted_model import FittedModel, TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig, TrainConfig
from rosenblatt.tables.predict import encode_chunks, read_for
from rosenblatt.tables.profile import (
    CopySearch,
    DataProfile,
    LabelledTable,
    memory_size,
    read_labelled,
    with_any_weight,
)
from rosenblatt.tables.sources import Result, RowSource
from rosenblatt.tables.splits import (
    Grouping,
    Sample,
    folds,
    held_out,
    holdout_quotas,
    is_digest,
    lowest_hashes,
    row_keys,
)
from rosenblatt.tables.targets import stored_target
from rosenblatt.tables.targets.telling import Task

#: With more entries of units than this, they are not held but worked out again in each epoch.
_MAX_ENTRIES_HELD = 20_000_000
#: What a CSR matrix takes for a value and its column.
_BYTES_AN_ENTRY = 12
#: The shares of the training rows at which a learning curve has a point.
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
#: A float holds every whole number up to this.
_MAX_COUNT = 2**53

#: No file takes more than this many times its size in memory.
_MAX_GROWTH = 100
_MIN_BYTES_WEIGHED = 50_000
_CHUNKS_WEIGHED = 3
#: Training usually peaks at this many times the least that it needs.
_USUAL_PEAK = 2.5


@dataclass
class MemoryRows(RowSource):
    """Rows of a table in memory. They are encoded when their features are first needed."""

    profile: DataProfile
    #: All the rows. The parts of a source share them, and differ in ``is_kept``.
    labelled: LabelledTable
    #: Which of all the rows these are. None stands for all.
    is_kept: np.ndarray | None = None
    #: Which of all the rows are held out. None stands for none.
    is_held: np.ndarray | None = None
    grouping: Grouping | None = None
    #: An encoder to use, in place of one that is fitted to these rows.
    given_encoder: Encoder | None = None
    seed: int = 0
    #: The memory that reading took and has given back.
    spare_bytes: int = 0
    #: Whether no rows are encoded any more once all have been encoded together.
    ends_with_all_rows: bool = False
    _encoded: tuple[Encoder, Dataset] | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        profile: DataProfile,
        rows: LabelledTable,
        note: Note,
        seed: int = 0,
        splits_copies: bool | None = None,
    ) -> "MemoryRows":
        """All the rows, with their holdout, and with any copies in groups."""
        search = CopySearch.of(rows.table, profile.types)
        profile = profile.after_census(search, search.census(rows), seed, splits_copies, note)
        grouping = None
        is_held = None
        if profile.copy_columns is not None:
            keys = row_keys(rows.table, profile.copy_columns)
            grouping = Grouping(keys, is_time=False, strata=rows.strata)
            if profile.has_holdout:
                is_held = profile.is_key_held(keys, rows.strata, seed)
        elif profile.has_holdout:
            is_held = profile.is_held(rows, profile.holdout(seed), seed)
        return cls(profile, rows, is_held=is_held, grouping=grouping, seed=seed)

    @property
    def encoder(self) -> Encoder:
        return self._encode()[0]

    @property
    def dataset(self) -> Dataset:
        return self._encode()[1]

    @property
    def n_rows(self) -> int:
        return self.dataset.n_rows

    def _encode(self) -> tuple[Encoder, Dataset]:
        # In Python 3.11 a cached_property has one lock for all objects, so two fits would queue.
        if self._encoded is None:
            rows = self.labelled
            if self.is_kept is not None:
                rows = rows.take(self.is_kept)
            encoder = self.given_encoder or fit_encoder(rows.table, self.profile)
            X = encoder.transform(rows.table)
            if self.ends_with_all_rows and self.is_kept is None:
                for column in rows.table.columns.values():
                    column.discard_kept()
            dataset = Dataset(X, rows.y, rows.target.classes, rows.table.weights)
            self._encoded = (encoder, dataset)
        return self._encoded

    def training_rows(self) -> "MemoryRows":
        return replace(self, is_kept=None if self.is_held is None else ~self.is_held)

    def holdout_rows(self, encoder: Encoder) -> "MemoryRows":
        return replace(self, is_kept=self.is_held, given_encoder=encoder)

    def on_sample(self, work: Callable[[Sample, Progress], Result], progress: Progress) -> Result:
        grouping = self.grouping
        if grouping and self.is_kept is not None:
            grouping = grouping.take(self.is_kept)
        return work(Sample(self.dataset, grouping), progress)

    def train(self, config: ModelConfig, layout: TableLayout, progress: Progress) -> Fit:
        settings = config.settings
        assert settings
        dataset = self.dataset
        if not isinstance(settings, AveragedSettings):
            if isinstance(settings, PrimalSettings | DualSettings | SklearnSettings):
                # These algorithms can give each class a thread.
                settings = replace(settings, n_jobs=allowed_threads())
            dataset = replace(dataset, X=layout.features(dataset.X))
            return solvers.train(dataset, settings, progress)

        earlier = config.start.fit if config.start else None
        is_large = layout.units and self.n_rows * layout.units.entries_a_row > _MAX_ENTRIES_HELD
        if is_large and not earlier:
            return self._train_as_one_batch(settings, layout, progress)
        return averaged.solve(dataset.with_units(layout), settings, progress, earlier)

    def _train_as_one_batch(
        self, settings: AveragedSettings, layout: TableLayout, progress: Progress
    ) -> Fit:
        """Train as a stream does, which adds the units to a few rows at a time."""
        dataset = self.dataset
        batch = Batch(dataset.X, dataset.labels, dataset.sample_weight)
        constants = constants_for(
            settings,
            dataset.classes,
            dataset.class_counts(),
            batch.squares(),
            layout,
            totals=dataset.class_totals(),
            typical_label=self.profile.target.typical_label,
        )

        def epoch(state: TrainingState) -> BatchResult:
            return one_pass(batch, constants, state.weights, state.learning, state.seed_of(1))

        progress.begin(settings.max_iter)
        state = TrainingState.start(constants, self.n_rows, dataset.n_features)
        return state.run(constants, epoch, lambda state: progress.advance(1))

    def total(
        self,
        work: Callable[[Batch], Result],
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        return work(Batch(self.dataset.X, self.dataset.labels, self.dataset.sample_weight))

    def folds(self, count: int) -> Iterator["MemoryRows"]:
        if self.grouping:
            fold_of = self.grouping.folds(count, self.seed)
        else:
            fold_of = folds(self.labelled.strata, count, self.seed)
        if fold_of.max() + 1 < count:
            unit = "group" if self.grouping else "row"
            lack = f" needs a {unit} for each fold, and there are {fold_of.max() + 1:,}."
            raise InputError(hint("{cv}", cv=count), lack)
        for fold in range(count):
            yield replace(self, is_held=fold_of == fold)

    def smaller_training_sets(self) -> Iterator["MemoryRows"]:
        is_training = np.ones(len(self.labelled.y), bool) if self.is_held is None else ~self.is_held
        strata = self.labelled.strata[is_training]
        for share in _CURVE_SHARES:
            is_kept = is_training.copy()
            if self.grouping and self.grouping.strata is not None:
                is_left_out = self.grouping.take(is_training).held_out(1 - share, self.seed)
            else:
                is_left_out = held_out(strata, 1 - share, self.seed)
            is_kept[is_training] = ~is_left_out
            yield replace(self, is_kept=is_kept)

    def has_room_for_two_fits(self, config: ModelConfig) -> bool:
        assert config.settings
        table = self.labelled.table
        algorithm = config.settings.algorithm
        is_binary = self.profile.target.n_outputs == 2
        takes_one_thread = algorithm == "averaged" or (algorithm != "dual" and is_binary)
        is_sparse = table.block or self.profile.types.has_wide_columns
        needed_bytes = len(table) * len(self.profile.schema.used) * _BYTES_AN_ENTRY
        has_memory = not is_sparse and self.spare_bytes >= needed_bytes
        has_threads = allowed_threads(threads_for(len(table))) > 1
        return takes_one_thread and has_threads and has_memory


@dataclass
class CountedRows(MemoryRows):
    """A table of whole counts. A split shares each row's count, as if the rows were written out."""

    #: How much of each row's count is held out.
    held_weights: np.ndarray | None = None

    @property
    def _counts(self) -> np.ndarray:
        return self.labelled.table.weights_or_ones().astype(np.int64)

    def _with_counts(self, counts: np.ndarray, encoder: Encoder | None) -> MemoryRows:
        table = replace(self.labelled.table, weights=counts.astype(np.float64))
        rows = replace(self.labelled, table=table).take(counts > 0)
        return MemoryRows(self.profile, rows, given_encoder=encoder, seed=self.seed)

    def _drawn(self, counts: np.ndarray, share: float) -> np.ndarray:
        return np.random.default_rng(self.seed).binomial(counts, share)

    def holding_out(self, share: float) -> "CountedRows":
        return replace(self, held_weights=self._drawn(self._counts, share))

    def training_rows(self) -> MemoryRows:
        assert self.held_weights is not None
        return self._with_counts(self._counts - self.held_weights, self.given_encoder)

    def holdout_rows(self, encoder: Encoder) -> MemoryRows:
        assert self.held_weights is not None
        return self._with_counts(self.held_weights, encoder)

    def folds(self, count: int) -> Iterator[MemoryRows]:
        by_fold = np.random.default_rng(self.seed).multinomial(self._counts, [1 / count] * count)
        if not by_fold.any(axis=0).all():
            raise InputError(hint("{cv}", cv=count), " needs more rows than these counts have.")
        for held_weights in by_fold.T:
            yield replace(self, held_weights=held_weights)

    def smaller_training_sets(self) -> Iterator[MemoryRows]:
        assert self.held_weights is not None
        for share in _CURVE_SHARES:
            counts = self._drawn(self._counts - self.held_weights, share)
            if counts.any():
                yield self._with_counts(counts, self.given_encoder)


def _sharing_counts(source: MemoryRows, holdout: float) -> MemoryRows:
    """The source that splits a table's counts, if it has whole ones. Otherwise ``source``."""
    weights = source.labelled.table.weights_or_ones()
    if not source.profile.is_table_of_counts or (weights % 1).any() or weights.max() > _MAX_COUNT:
        return source
    own = {each.name: getattr(source, each.name) for each in fields(source) if each.init}
    counted = CountedRows(**own).holding_out(holdout if source.is_held is not None else 0)
    assert counted.held_weights is not None
    return counted if source.is_held is None or counted.held_weights.any() else source


def fit_encoder(table: Table, profile: DataProfile) -> Encoder:
    """An encoder that has seen the rows of ``table`` alone."""
    profile.check_block(table)
    stats = ColumnStats(profile.types)
    stats.add(table)
    return profile.encoder(stats)


def read_into_memory(config: TrainConfig, reporter: Reporter) -> MemoryRows:
    """Read all the data, settle its profile, and pick the held-out rows."""
    note = reporter.note
    _check_fits_in_memory(config, note)
    # With groups, the share of the holdout is not taken from each stratum.
    holdout = config.holdout if config.outputs.split_by is None else 0
    start = config.model.start
    if start:
        rows, profile = _read_for_model(start, config, holdout, reporter)
    else:
        task = Task(config.task, config.columns)
        rows = read_labelled(config.data, config.reading, reporter, task)
        options = config.columns.by_name(rows.table)
        levels_off = config.model.levels_off
        profile = DataProfile.of(rows, options, holdout, note, levels_off)

    is_known = start is not None and _was_trained_on(start, rows)
    if is_known and (config.holdout or config.outputs.cv):
        finding = f"{config.source} holds the rows that the model was trained on, so "
        if config.outputs.cv:
            note(Caution(finding, "these figures flatter it."))
        else:
            note(f"{finding}none is held out.")
        profile = replace(profile, held_counts=np.zeros_like(profile.counts))

    seed = config.model.seed
    splits_copies = config.outputs.split_copies
    if config.outputs.split_by is None:
        source = MemoryRows.of(profile, rows, note, seed, splits_copies)
    else:
        source = MemoryRows.of(profile, rows, no_note, seed, splits_copies)
        source = _split_by(source, config.outputs.split_by, 0 if is_known else config.holdout, note)
    source = replace(
        source,
        given_encoder=start.encoder().widened(rows.table) if start else None,
        spare_bytes=profile.types.compact(rows.table),
        # Only a learning curve goes back to fewer rows.
        ends_with_all_rows=not config.outputs.plot,
    )
    return _sharing_counts(source, holdout) if config.outputs.split_by is None else source


def _was_trained_on(model: FittedModel, rows: LabelledTable) -> bool:
    if not model.description:
        return False
    known = model.description.rows
    if is_digest(known) and known.counts.sum() != len(rows.y):
        return False
    return lowest_hashes(model.encoder().transform(rows.table)).checksum == known.checksum


def _read_for_model(
    start: FittedModel, config: TrainConfig, holdout: float, reporter: Reporter
) -> tuple[LabelledTable, DataProfile]:
    """Read the data for a model that goes on learning. Its columns and its target stay."""
    assert start.table
    encoder = start.encoder()
    note = reporter.note
    chunks = read_for(encoder, config.data, config.reading, reporter)
    tables = []
    labels = []
    for chunk in encode_chunks(encoder, start.description, chunks, config.reading, note):
        # The columns that the model lacks stay too, since ``split_by`` may name one.
        columns = chunk.table.columns | chunk.matched.columns
        weights = chunk.row_weights(config.reading)
        tables.append(replace(chunk.matched, columns=columns, weights=weights))
        labels.append(chunk.required_labels())

    target = stored_target(start)
    y = target.encode_more(Table.join(labels).named_as(config.source), note)
    rows = LabelledTable.of(with_any_weight(Table.join(tables)), encoder.schema, target, y)
    target = target.going_on_with(rows.y, rows.table.weights)
    counts = rows.count_strata()
    profile = DataProfile(
        source=config.source,
        schema=encoder.schema,
        types=ColumnTypes(encoder.kinds),
        options=ColumnOptions(**start.table.options),
        target=target,
        counts=counts,
        held_counts=holdout_quotas(counts, holdout, note),
    )
    return rows, profile


def _split_by(source: MemoryRows, wanted: str | int, share: float, note: Note) -> MemoryRows:
    """The option ``split_by``: split by a column's times or groups. It need not be a feature."""
    rows = source.labelled
    table = rows.table
    name = table.find(wanted)
    table.check_readable([name])
    if name == source.profile.schema.label:
        raise InputError(f"{quoted(name)} is the label, so it cannot be ", hint("{split_by}."))
    keys, is_time = source.profile.types.split_keys(table, name, note)
    n_groups = len(np.unique(keys))
    if n_groups < 2:
        lack = hint("{split_by} needs a column that varies, and ")
        raise InputError(lack, f"{quoted(name)} does not.")
    grouping = Grouping(keys, is_time)
    # A later row that repeats an earlier one is what the model will meet, so times stay apart.
    if source.grouping and not is_time:
        grouping = grouping.joined_by(source.grouping.keys)
    is_held = grouping.held_out(share, source.seed)

    which = "the latest by" if is_time else f"whole groups, out of the {n_groups:,} of"
    text = f"The rows that {'test' if share else 'validate'} the model are {which} {quoted(name)}"
    if is_time and is_held.any():
        held = np.flatnonzero(is_held)
        first = table.columns[name].cell(held[keys[held].argmin()])
        last = table.columns[name].cell(held[keys[held].argmax()])
        text += f": {first}" if first == last else f": from {first} to {last}"
    if len(np.unique(grouping.keys)) < n_groups:
        text += ". Groups that have copies of one row stay together"
    note(f"{text}.")
    profile = replace(source.profile, held_counts=rows.count_strata(is_held))
    is_held_or_none = is_held if is_held.any() else None
    return replace(source, profile=profile, is_held=is_held_or_none, grouping=grouping)


def _check_fits_in_memory(config: TrainConfig, note: Note) -> None:
    """Tell from the first chunks, before the work, that the files need streaming."""
    files = [Path(path) for path in config.paths]
    if not all(file.is_file() for file in files):
        return
    size = sum(file.stat().st_size for file in files)
    if size < _MIN_BYTES_WEIGHED:
        return
    memory = memory_size()
    if size * _MAX_GROWTH < memory:
        return
    progress = Progress()
    chunks = read_chunks(config.data, config.reading, no_note, progress)
    weighed = sum(_least_bytes(chunk) for chunk in islice(chunks, _CHUNKS_WEIGHED))
    need = weighed / progress.share
    if need > memory:
        raise InputError(
            f"{config.source} would take at least {need / 1e9:,.1f} GB of memory, and there are "
            f"{memory / 1e9:,.1f} GB. ",
            hint("Add {stream=True}, which learns from it a chunk at a time."),
        )
    if need * _USUAL_PEAK > memory:
        doubt = f"{config.source} may not fit in {memory / 1e9:,.1f} GB of memory. "
        note(Caution(doubt, hint("If it does not, add {stream=True}.")))


def _least_bytes(table: Table) -> int:
    """What a chunk takes: its cells as read, each distinct one as a float, and a feature each."""
    size = 2 * _BYTES_AN_ENTRY * table.block.matrix.nnz if table.block else 0
    for column in table.columns.values():
        size += column.values.nbytes + column.codes.nbytes
        size += 8 * (len(column.values) + len(table))
    return size
