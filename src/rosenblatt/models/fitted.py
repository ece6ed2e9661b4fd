"""Encoder, weights and labels: all that a model file holds, and where scores become labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.arrays import Matrix
from rosenblatt.limits import MAX_COLUMNS
from rosenblatt.models.base import require
from rosenblatt.models.fit import Fit
from rosenblatt.models.linear import LinearModel
from rosenblatt.preprocessing.encoder import Encoder

FORMAT_VERSION = 2


@dataclass(frozen=True)
class TableLayout:
    """How a table's raw columns become the model's features."""

    encoder: Encoder
    options: dict[str, Any]  # the arguments of TableClassifier, but for its estimator


@dataclass(frozen=True)
class FittedModel:
    algorithm: str
    settings: dict[str, Any]
    classes: np.ndarray  # in the order of the scores
    fit: Fit
    feature_names: list[str] | None = None  # of the frame that an estimator was fitted on
    table: TableLayout | None = None
    format_version: int = FORMAT_VERSION  # of the file that it was read from

    def __post_init__(self) -> None:
        model, classes = self.fit.model, len(self.classes)
        scores = 1 if classes == 2 else classes
        require(classes > 1 and model.n_scores == scores, "the classes and the weights")
        if self.table:
            fits = self.table.encoder.n_features == model.n_features
            require(fits, "the columns and the weights")
        elif self.feature_names is not None:
            require(len(self.feature_names) == model.n_features, "the names and the weights")

    @cached_property
    def labels(self) -> list[str]:
        """The classes as text."""
        return list(map(str, self.classes.tolist()))

    def encoder(self, sparse: bool = False) -> Encoder:
        """The table's encoder; for a bare estimator, one that takes numbers as they are."""
        if self.table:
            return self.table.encoder
        n_features = self.fit.model.n_features
        return Encoder.identity(self.feature_names, n_features, sparse or n_features > MAX_COLUMNS)

    def scores(self, X: Matrix) -> np.ndarray:
        """In one column for two classes, else in one column a class."""
        if self.table and isinstance(self.fit.model, LinearModel):
            return self.fit.model.plain_scores(X)
        return self.fit.model.scores(X)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class, as an index. Of tied classes the first wins."""
        if scores.shape[1] == 1:
            return self.fit.model.is_positive(scores[:, 0]).astype(np.intp)
        return scores.argmax(axis=1)

    def decide_labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes.take(self.decide(scores))

    def predict_indices(self, X: Matrix) -> np.ndarray:
        return self.decide(self.scores(X))
