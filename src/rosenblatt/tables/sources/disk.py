"""The row source for files larger than memory: the rows lie on disk, and come a batch at a time."""

import operator
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import BinaryIO

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, ColumnTypes
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.column import release_memory
from rosenblatt.io.read import read_chunks
from rosenblatt.learning.batches import (
    BatchConstants,
    BatchResult,
    TrainingState,
    constants_for,
    one_pass,
    shuffles,
)
from rosenblatt.learning.dataset import Batch, Dataset, count_scores
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.training_run import Fit, require
from rosenblatt.tables.config import ModelConfig, TrainConfig
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources import REFIT_STAGE, Result, RowSource
from rosenblatt.tables.sources.checkpoint import PROGRESS, SETUP, Checkpoint, Content
from rosenblatt.tables.sources.scan import ALL, HELD, TRAIN, ChunkEncoding, Scan, ScanOptions
from rosenblatt.tables.sources.store import Store, StoreIndex, StoreWriter
from rosenblatt.tables.splits import Sample
from rosenblatt.tables.targets import target_of_fields


@contextmanager
def read_onto_disk(config: TrainConfig, reporter: Reporter) -> Iterator["DiskRows"]:
    """Read the files, or resume a broken run. If the block fails, its checkpoint stays."""
    checkpoint = Checkpoint(config)
    with checkpoint.in_use():
        run = _StreamedRun(config, checkpoint, reporter)
        is_resumed = config.large_data.resume and checkpoint.has(SETUP)
        profile = run.resume() if is_resumed else run.scan()
        yield DiskRows(profile, run, ALL)
        checkpoint.remove()


@dataclass
class DiskRows(RowSource):
    """One subset of a streamed run's rows."""

    profile: DataProfile
    run: "_StreamedRun"
    subset: str

    @property
    def encoder(self) -> Encoder:
        return self.run.encoders[self.subset]

    @property
    def n_rows(self) -> int:
        return self._store.index.rows

    @property
    def _store(self) -> Store:
        return self.run.stores[self.subset]

    def training_rows(self) -> "DiskRows":
        # Encoding waits until now, so that a fault in the options shows before that work.
        if not self.run.stores:
            self.run.encode(self.profile)
        return replace(self, subset=TRAIN)

    def holdout_rows(self, encoder: Encoder) -> "DiskRows":
        return replace(self, subset=HELD)

    def on_sample(self, work: Callable[[Sample, Progress], Result], progress: Progress) -> Result:
        release_memory()
        # It is always the same batch, so that a run that is resumed comes to the same units.
        batch = next(self._store.batches(seed=0))
        dataset = Dataset(batch.X, batch.labels, self.profile.target.classes, batch.sample_weight)
        return work(self.profile.sample(dataset, self.encoder), progress)

    def train(self, config: ModelConfig, layout: TableLayout, progress: Progress) -> Fit:
        """Run the epochs that a checkpoint has not got yet, and save the state after each."""
        settings = config.settings
        assert settings
        index = self._store.index
        target = self.profile.target
        constants = constants_for(
            settings,
            target.classes,
            index.counts,
            index.squares,
            layout,
            totals=index.totals,
            typical_label=target.typical_label,
        )
        state = self.run.resumed_states.pop(self.subset, None)
        state = state or TrainingState.start(constants, index.rows, index.n_features)
        if len(state.weights) != layout.n_features + 1:
            remedy = hint("Leave out {resume=True} to start afresh.")
            raise InputError("The checkpoint's weights do not fit its rows. ", remedy)
        progress.begin(settings.max_iter * index.rows)
        progress.advance(state.epochs * index.rows)
        release_memory()
        epoch = partial(_epoch, self._store, constants, progress)
        return state.run(constants, epoch, partial(self.run.save, self.subset))

    def total(
        self,
        work: Callable[[Batch], Result],
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        result = None
        release_memory()
        with self.run.reporter.stage("Measuring") as progress:
            progress.begin(self.n_rows)
            for batch in self._store.batches():
                result = work(batch) if result is None else add(result, work(batch))
                progress.advance(len(batch))
        assert result is not None
        return result


def _epoch(
    store: Store, constants: BatchConstants, progress: Progress, state: TrainingState
) -> BatchResult:
    """One pass over each batch, each starting from the weights that the last one left."""
    seed = state.seed_of(0) if shuffles(constants.settings) else None
    # A pass copies the weights a few times, which should not cost more than its rows do.
    batches = store.batches(seed, min_bytes=state.weights.nbytes)
    done: BatchResult | None = None
    for number, batch in enumerate(batches, 1):
        weights = done.weights if done else state.weights
        latest = one_pass(batch, constants, weights, state.learning, state.seed_of(number))
        done = done.then(latest) if done else latest
        progress.advance(len(batch))
    assert done
    return done


class _StreamedRun:
    """The files of one streamed run, which all its subsets share."""

    def __init__(self, config: TrainConfig, checkpoint: Checkpoint, reporter: Reporter) -> None:
        self._config = config
        self._checkpoint = checkpoint
        self.reporter = reporter
        #: This ties a checkpoint's progress to its setup.
        self._token = secrets.token_hex(8)
        # Each of these is by subset.
        self.encoders: dict[str, Encoder] = {}
        self.stores: dict[str, Store] = {}
        self.resumed_states: dict[str, TrainingState] = {}

    def scan(self) -> DataProfile:
        """Start afresh: read the files once, into packed chunks on disk."""
        config = self._config
        folder = self._checkpoint.folder
        note = self.reporter.note
        if config.large_data.resume:
            note(f"There is no checkpoint in {folder}, so training starts afresh.")
        elif self._checkpoint.has(SETUP):
            note(hint("Starting afresh. {resume=True} would have gone on from ") + f"{folder}.")
        self._checkpoint.remove()
        self._spool = _Spool(self._checkpoint.scratch())
        with self.reporter.stage("Reading") as progress:
            chunks = read_chunks(config.data, config.reading, note, progress)
            first = next(chunks)
            scan = Scan(ScanOptions.of(config, first))
            for packed in scan.pack(chain([first], chunks)):
                self._spool.add(packed)
        scanned = scan.settle(config.source, note)
        with self.reporter.stage("Looking for copies") as progress:
            tally = scanned.tally(self._spool.chunks(progress))
        return scanned.settled(tally, config, note)

    def encode(self, profile: DataProfile) -> None:
        """Turn the packed chunks into stores of encoded rows, from which a run can be resumed."""
        try:
            self._write_stores(profile)
            indexes = {subset: vars(store.index) for subset, store in self.stores.items()}
            self._checkpoint.write_setup(
                {
                    "profile": _profile_record(profile),
                    "encoders": self.encoders,
                    "indexes": indexes,
                    "run": self._token,
                }
            )
        except BaseException:
            self._checkpoint.remove()
            raise
        if self._checkpoint.folder:
            remedy = hint(" After a break, add {resume=True}.")
            self.reporter.note(f"Each epoch is saved in {self._checkpoint.folder}." + remedy)

    def _write_stores(self, profile: DataProfile) -> None:
        seed = self._config.model.seed
        encoding = ChunkEncoding(profile, seed, self._config.refits)
        with self.reporter.stage("Gathering statistics") as progress:
            self.encoders = encoding.encoders(encoding.stats(self._spool.chunks(progress)))

        widths = {subset: encoder.n_features for subset, encoder in self.encoders.items()}
        if profile.has_holdout:
            widths[HELD] = widths[TRAIN]
        shuffle_seed = seed if shuffles(self._config.settings) else None
        n_counted = profile.target.n_outputs
        writers = {}
        for subset, n_features in widths.items():
            files = self._checkpoint.new_files(subset)
            index = StoreIndex(
                np.zeros(n_counted, np.int64),
                np.zeros(n_counted),
                n_features,
                is_weighted=profile.weights is not None,
            )
            writers[subset] = StoreWriter(files, index, shuffle_seed)
        with self.reporter.stage("Encoding") as progress:
            for subset, batch in encoding.batches(self.encoders, self._spool.chunks(progress)):
                writers[subset].add(batch)
            self.stores = {subset: writer.finish() for subset, writer in writers.items()}
        self._spool.close()

    def save(self, subset: str, state: TrainingState) -> None:
        """Keep the state after an epoch."""
        self._checkpoint.write(PROGRESS[subset], {"run": self._token, "state": vars(state)})

    def resume(self) -> DataProfile:
        """Take up the stores and the states of a broken run."""
        checkpoint = self._checkpoint
        with checkpoint.resuming() as setup, self.reporter.stage("Checking the checkpoint"):
            profile = _profile_of_record(setup["profile"])
            self.encoders = setup["encoders"]
            self._token = setup["run"]
            for subset, index in setup["indexes"].items():
                self.stores[subset] = Store(checkpoint.open_files(subset), StoreIndex(**index))
                self.stores[subset].check()
            for subset in self.encoders:
                if checkpoint.has(PROGRESS[subset]):
                    self.resumed_states[subset] = self._read_state(subset, profile)
        subset = ALL if ALL in self.resumed_states else TRAIN
        stage = REFIT_STAGE if subset == ALL else "Training"
        epochs = self.resumed_states[subset].epochs if self.resumed_states else 0
        self.reporter.note(f"{stage} goes on after epoch {epochs:,}.")
        return profile

    def _read_state(self, subset: str, profile: DataProfile) -> TrainingState:
        saved = self._checkpoint.read(PROGRESS[subset])
        state = TrainingState(**saved["state"])
        n_weights, n_scores = state.weights.shape
        # The weights of any units are counted later, once the units have been fitted again.
        has_all_features = n_weights > self.stores[subset].index.n_features
        has_all_scores = n_scores == count_scores(len(profile.target.classes))
        is_of_this_run = saved["run"] == self._token
        require(
            has_all_features and has_all_scores and is_of_this_run, "its setup and its progress"
        )
        return state


def _profile_record(profile: DataProfile) -> Content:
    """The profile as values that a checkpoint can hold."""
    return vars(profile) | {
        "types": vars(profile.types),
        "options": vars(profile.options),
        "target": vars(profile.target),
    }


def _profile_of_record(record: Content) -> DataProfile:
    fields: Content = record | {
        "types": ColumnTypes(**record["types"]),
        "options": ColumnOptions(**record["options"]),
        "target": target_of_fields(record["target"]),
    }
    return DataProfile(**fields)


class _Spool:
    """Packed chunks in a temporary file, one after the other."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sizes: list[int] = []

    def add(self, chunk: bytes) -> None:
        self._sizes.append(self._file.write(chunk))

    def chunks(self, progress: Progress) -> Iterator[bytes]:
        progress.begin(len(self._sizes))
        self._file.seek(0)
        for size in self._sizes:
            yield self._file.read(size)
            progress.advance(1)

    def close(self) -> None:
        self._file.close()
