"""Rows on disk, for files larger than memory."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.column_types import ColumnOptions, ColumnTypes
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
from rosenblatt.io.read import read_chunks
from rosenblatt.learning.batches import (
    Batch,
    BatchResult,
    BatchRules,
    TrainingState,
    one_pass,
    rules_for,
    shuffles,
)
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.base import require
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.fit import Trained
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources.backend import HELD, STAGES, TRAIN, Backend, measure_batch
from rosenblatt.tables.sources.checkpoint import PROGRESS, SETUP, Checkpoint
from rosenblatt.tables.sources.rows import EncodedRows, Result, SampledRows
from rosenblatt.tables.sources.scan import ChunkEncoding, ScanOptions, ScanStats
from rosenblatt.tables.sources.store import Index, Store, Writer


class Spool:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self._sizes = file, list[int]()

    def fill(self, config: TrainConfig, reporter: Reporter) -> ScanStats:
        with reporter.stage("Reading") as progress:
            chunks = read_chunks(config.data, config.reading, reporter.note, progress)
            stats = ScanStats(ScanOptions.of(config, first := next(chunks)))
            self._sizes += map(self.file.write, stats.pack(chain([first], chunks)))
        return stats

    def chunks(self, progress: Progress) -> Iterator[bytes]:
        progress.begin(len(self._sizes))
        self.file.seek(0)
        for size in self._sizes:
            yield self.file.read(size)
            progress.advance(1)


@dataclass
class StoredRows(EncodedRows):
    encoder: Encoder
    store: Store
    classes: np.ndarray
    reporter: Reporter
    state: TrainingState | None  # that a checkpoint had
    save: Callable[[TrainingState], None]

    def __post_init__(self) -> None:
        self.n_rows = self.store.index.rows

    def on_sample(
        self, work: Callable[[SampledRows, Progress], Result], progress: Progress
    ) -> Result:
        """Always the same batch, so that a run that is resumed comes to the same units."""
        batch = next(self.store.batches(seed=0))
        return work(SampledRows(Dataset(batch.X, batch.labels, self.classes)), progress)

    def train(self, settings: Any, units: Units | None, progress: Progress) -> Fit:
        index = self.store.index
        rules = rules_for(settings, self.classes, index.counts, index.squares, units)
        state = self.state or TrainingState.start(rules, index.rows, index.n_features)
        if len(state.weights) != index.n_features + (units.n_features if units else 0) + 1:
            remedy = hint("Leave out {resume=True} to start afresh.")
            raise InputError("The checkpoint's weights do not fit its rows. ", remedy)
        progress.begin(settings.max_iter * index.rows)
        progress.advance(state.epochs * index.rows)
        return state.run(rules, partial(_epoch, self.store, rules, progress), self.save)

    def total(self, work: Callable[[Batch], Result]) -> Result:
        return total(work, self.store, self.reporter)


def total(work: Callable[[Batch], Any], store: Store, reporter: Reporter) -> Any:
    with reporter.stage("Measuring") as progress:
        progress.begin(store.index.rows)
        result = None
        for batch in store.batches():
            result = work(batch) if result is None else result + work(batch)
            progress.advance(len(batch))
        return result


def _epoch(
    store: Store, rules: BatchRules, progress: Progress, state: TrainingState
) -> BatchResult:
    seed = state.seed_of(0) if shuffles(rules.settings) else None
    # A pass copies the weights a few times, which should not cost more than its rows do.
    batches, done = store.batches(seed, min_bytes=state.weights.nbytes), None
    for number, batch in enumerate(batches, 1):
        weights = done.weights if done else state.weights
        latest = one_pass(batch, rules, weights, state.learning, state.seed_of(number))
        done = done.then(latest) if done else latest
        progress.advance(len(batch))
    assert done
    return done


class DiskBackend(Backend):
    @contextmanager
    def reading(self) -> Iterator[None]:
        """The checkpoint stays if the block fails once training has begun."""
        self._checkpoint = checkpoint = Checkpoint(self.config)
        self._run = secrets.token_hex(8)  # ties a checkpoint's progress to its setup
        self._stores: dict[str, Store] = {}
        self._states: dict[str, TrainingState] = {}  # that a checkpoint had
        with checkpoint.in_use():
            (self._resume if self.config.resume and checkpoint.has(SETUP) else self._start)()
            yield
            checkpoint.remove()

    def _start(self) -> None:
        config, checkpoint, note = self.config, self._checkpoint, self.reporter.note
        if config.resume:
            note(f"There is no checkpoint in {checkpoint.folder}, so training starts afresh.")
        elif checkpoint.has(SETUP):
            afresh = hint("Starting afresh. {resume=True} would have gone on from ")
            note(afresh + f"{checkpoint.folder}.")
        checkpoint.remove()
        self._spool = Spool(checkpoint.scratch())
        stats = self._spool.fill(config, self.reporter)
        self.profile = stats.profile(config.source, config.holdout, note)

    def _resume(self) -> None:
        checkpoint = self._checkpoint
        with checkpoint.resuming() as setup, self.reporter.stage("Checking the checkpoint"):
            profile, self._encoders, self._run = setup["profile"], setup["encoders"], setup["run"]
            types, options = (
                ColumnTypes.of_plain(profile["types"]),
                ColumnOptions(**profile["options"]),
            )
            self.profile = DataProfile(**profile | {"types": types, "options": options})
            for subset, index in setup["indexes"].items():
                self._stores[subset] = Store(checkpoint.files(subset, "rb"), Index(**index))
                self._stores[subset].check()
            for subset in filter(lambda subset: checkpoint.has(PROGRESS[subset]), self._encoders):
                saved, classes = checkpoint.read(PROGRESS[subset]), len(self.profile.classes)
                self._states[subset] = state = TrainingState(**saved["state"])
                features, scores = (
                    state.weights.shape
                )  # those of units are checked once they are fitted
                fits = features > self._stores[subset].index.n_features and scores == classes - (
                    classes == 2
                )
                fits = fits and saved["run"] == self._run
                require(fits, "its setup and its progress")
        last = [TRAIN, *self._states][-1]
        epochs = self._states[last].epochs if self._states else 0
        self.reporter.note(f"{STAGES[last]} goes on after epoch {epochs:,}.")

    def rows(self, subset: str) -> EncodedRows:
        if not self._stores:
            self._encode()

        def save(state: TrainingState) -> None:
            self._checkpoint.write(PROGRESS[subset], {"run": self._run, "state": vars(state)})

        store, state = self._stores[subset], self._states.pop(subset, None)
        return StoredRows(
            self._encoders[subset], store, self.profile.classes, self.reporter, state, save
        )

    def measure_on_holdout(self, trained: Trained) -> Measurement:
        return total(
            partial(measure_batch, trained.model, trained.hashes), self._stores[HELD], self.reporter
        )

    def _encode(self) -> None:
        checkpoint, profile = self._checkpoint, self.profile
        try:
            self._write_stores()
            plain = vars(profile) | {"types": vars(profile.types), "options": vars(profile.options)}
            indexes = {subset: vars(store.index) for subset, store in self._stores.items()}
            setup = {"profile": plain, "encoders": self._encoders, "indexes": indexes}
            checkpoint.write_setup(setup | {"run": self._run})
        except BaseException:
            checkpoint.remove()
            raise
        if checkpoint.folder:
            remedy = hint(" After a break, add {resume=True}.")
            self.reporter.note(f"Each epoch is saved in {checkpoint.folder}." + remedy)

    def _write_stores(self) -> None:
        profile, settings, stage = self.profile, self.config.settings, self.reporter.stage
        encoding = ChunkEncoding(profile, settings.random_state, self.config.refits)
        with stage("Gathering statistics") as progress:
            self._encoders = encoding.encoders(encoding.stats(self._spool.chunks(progress)))
        subsets = self._encoders | ({HELD: self._encoders[TRAIN]} if profile.has_holdout else {})
        seed, writers = settings.random_state if shuffles(settings) else None, {}
        for subset, encoder in subsets.items():
            index = Index(np.zeros_like(profile.counts), encoder.n_features)
            writers[subset] = Writer(self._checkpoint.files(subset, "x+b"), index, seed)
        with stage("Encoding") as progress:
            for subset, batch in encoding.batches(self._encoders, self._spool.chunks(progress)):
                writers[subset].add(batch)
            self._stores = {subset: writer.finish() for subset, writer in writers.items()}
        self._spool.file.close()
