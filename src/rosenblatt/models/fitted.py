"""Everything that a model file holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.io.table import Table
from rosenblatt.models.base import require
from rosenblatt.models.fit import Fit
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.settings import ALGORITHMS


@dataclass(frozen=True)
class TableLayout:
    """How a table's raw columns become the model's features."""

    encoder: Encoder
    options: dict[str, Any]  # the arguments of TableClassifier, but for its estimator


@dataclass(frozen=True)
class FittedModel:
    algorithm: str
    settings: dict[str, Any]
    classes: np.ndarray
    fit: Fit
    feature_names: list[str] | None = None  # of the frame that an estimator was fitted on
    table: TableLayout | None = None

    def __post_init__(self) -> None:
        ALGORITHMS[self.algorithm].settings(**self.settings)
        model, classes = self.fit.model, len(self.classes)
        require(classes > 1 and model.n_scores == (1 if classes == 2 else classes), "the classes")
        if self.table:
            require(
                self.table.encoder.n_features == model.n_features, "the columns and the weights"
            )
        elif self.feature_names is not None:
            require(len(self.feature_names) == model.n_features, "the names and the weights")

    @property
    def labels(self) -> list[str]:
        """The classes as text."""
        return list(map(str, self.classes.tolist()))

    def encoder(self, sparse: bool) -> Encoder:
        """The table's encoder; for a bare estimator, one that takes numbers as they are."""
        if self.table:
            return self.table.encoder
        return Encoder.identity(self.feature_names, self.fit.model.n_features, sparse)

    def scores(self, X: Any, table: Table) -> np.ndarray:
        """The scores of ``X``, the features of ``table``."""
        try:
            return self.fit.model.scores(X)
        except ScoreOverflowError as error:
            raise InputError(
                f"{table.place(error.row or 0)}: the score overflows. "
                "The row has a number far larger than any in training."
            ) from None
