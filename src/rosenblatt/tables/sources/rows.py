"""Encoded rows, wherever they are kept, and those that are kept in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rosenblatt.common.arrays import canonical
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.common.threads import allowed_threads
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
from rosenblatt.learning.batches import Batch, BatchResult, TrainingState, one_pass, rules_for
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers import train
from rosenblatt.learning.solvers.averaged import solve
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.splits import Grouping

Result = TypeVar("Result")
_MAX_ENTRIES_HELD = 20_000_000  # of units. For more rows, each epoch works them out again


class SampledRows(NamedTuple):
    dataset: Dataset
    grouping: Grouping | None = None

    def at_most(self, count: int, seed: int) -> "SampledRows":
        if self.dataset.n_rows <= count:
            return self
        rows = np.sort(np.random.RandomState(seed).permutation(self.dataset.n_rows)[:count])
        return SampledRows(self.dataset.take(rows), self.grouping and self.grouping.take(rows))


class EncodedRows(ABC):
    """The work is brought to the rows, so on a cluster it must be able to travel."""

    encoder: Encoder
    n_rows: int

    @abstractmethod
    def on_sample(
        self, work: Callable[[SampledRows, Progress], Result], progress: Progress
    ) -> Result:
        """``work`` of all the rows, or of many that mirror the whole."""

    @abstractmethod
    def train(self, settings: Any, units: Units | None, progress: Progress) -> Fit: ...

    @abstractmethod
    def total(self, work: Callable[[Batch], Result]) -> Result:
        """The sum of ``work`` over batches that have each row once."""


@dataclass
class MemoryRows(EncodedRows):
    encoder: Encoder
    dataset: Dataset
    grouping: Grouping | None = None
    earlier: Fit | None = None  # to go on from

    def __post_init__(self) -> None:
        self.n_rows = self.dataset.n_rows

    def on_sample(
        self, work: Callable[[SampledRows, Progress], Result], progress: Progress
    ) -> Result:
        return work(SampledRows(self.dataset, self.grouping), progress)

    def train(self, settings: Any, units: Units | None, progress: Progress) -> Fit:
        dataset = self.dataset
        is_large = units and self.n_rows * units.entries_a_row > _MAX_ENTRIES_HELD
        is_plain = dataset.sample_weight is None and not self.earlier
        if is_large and is_plain and isinstance(settings, AveragedSettings):
            return self._train_in_batches(settings, units, progress)
        dataset = replace(dataset, X=TableLayout(self.encoder, {}, units).features(dataset.X))
        if self.earlier:
            return solve(replace(dataset, X=canonical(dataset.X)), settings, progress, self.earlier)
        if hasattr(settings, "n_jobs"):  # for the classes
            settings = replace(settings, n_jobs=allowed_threads())
        return train(dataset, settings, progress)

    def total(self, work: Callable[[Batch], Result]) -> Result:
        return work(Batch(self.dataset.X, self.dataset.labels))

    def _train_in_batches(self, settings: Any, units: Units | None, progress: Progress) -> Fit:
        dataset, batch = self.dataset, Batch(self.dataset.X, self.dataset.labels)
        rules = rules_for(settings, dataset.classes, dataset.class_counts(), batch.squares(), units)

        def epoch(state: TrainingState) -> BatchResult:
            return one_pass(batch, rules, state.weights, state.learning, state.seed_of(1))

        progress.begin(settings.max_iter)
        state = TrainingState.start(rules, self.n_rows, dataset.n_features)
        return state.run(rules, epoch, lambda state: progress.advance(1))
