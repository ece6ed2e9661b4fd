"""Training on rows that are stored on disk, a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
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
from rosenblatt.models.training_run import Fit
from rosenblatt.pipeline.disk.store import Store
from rosenblatt.pipeline.rows import EncodedRows, Result, SampledRows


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
