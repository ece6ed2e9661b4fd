"""What the way from data to a model asks of the place where the rows are kept."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.errors import ScoreOverflowError
from rosenblatt.evaluation.metrics import ConfusionMatrix
from rosenblatt.models.fitted import FittedModel
from rosenblatt.pipeline.config import TrainConfig
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.progress import Reporter
from rosenblatt.training.batches import Batch

#: The subsets of the rows: those of the model that is measured, those that measure it, and all.
TRAIN, HELD, ALL = "train", "held", "all"
STAGES = {TRAIN: "Training", ALL: "Training on all rows"}
_SCORES_AT_ONCE = 500_000
_ROWS_AT_ONCE = 50_000


class Trained(NamedTuple):
    """A model, and how it does on the rows that it learnt from."""

    model: FittedModel
    rows: int
    right: int

    @property
    def accuracy(self) -> float:
        return self.right / self.rows


class Backend(ABC):
    profile: DataProfile

    def __init__(self, config: TrainConfig, reporter: Reporter) -> None:
        self.config, self.reporter = config, reporter

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """Read the rows and set ``profile``. They are at hand within the block."""

    @abstractmethod
    def fit(self, subset: str) -> Trained:
        """Encode ``TRAIN`` or ``ALL`` by its own statistics, and train on it."""

    @abstractmethod
    def measure_on_holdout(self, model: FittedModel) -> ConfusionMatrix: ...


def _predicted(model: FittedModel, X: Any) -> np.ndarray:
    size = max(1, min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // len(model.classes)))
    try:
        parts = [model.predict_indices(X[at : at + size]) for at in range(0, X.shape[0], size)]
    except ScoreOverflowError:  # its row is one of the batch, which would mean nothing
        raise ScoreOverflowError("in measuring the model") from None
    return np.concatenate([np.empty(0, np.intp), *parts])


def count_right(model: FittedModel, batch: Batch) -> int:
    return int(np.count_nonzero(_predicted(model, batch.X) == batch.labels))


def confusion_of(model: FittedModel, batch: Batch) -> ConfusionMatrix:
    return ConfusionMatrix(model.labels).add(batch.labels, _predicted(model, batch.X))
