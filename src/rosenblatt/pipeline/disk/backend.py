"""Training on files larger than memory, an epoch at a time, with a checkpoint after each."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.evaluation.measurement import Measurement
from rosenblatt.features.column_types import ColumnOptions, ColumnTypes
from rosenblatt.learning.batches import TrainingState, shuffles
from rosenblatt.models.base import require
from rosenblatt.pipeline.backend import HELD, STAGES, TRAIN, Backend, measure_batch
from rosenblatt.pipeline.chunks import ChunkEncoding
from rosenblatt.pipeline.disk.checkpoint import PROGRESS, SETUP, Checkpoint
from rosenblatt.pipeline.disk.rows import StoredRows, total
from rosenblatt.pipeline.disk.spool import Spool
from rosenblatt.pipeline.disk.store import Index, Store, Writer
from rosenblatt.pipeline.fitting import Trained
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.pipeline.rows import EncodedRows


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
