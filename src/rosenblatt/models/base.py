"""What all kinds of weights share: they score rows."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.errors import InputError, ScoreOverflowError

FORMAT_VERSION = 2  # of the model file


class Model(ABC):
    """Scores rows: in one column for two classes, else in one column a class."""

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    @abstractmethod
    def n_scores(self) -> int: ...

    @abstractmethod
    def scores(self, X: Matrix) -> np.ndarray: ...

    @property
    def weighs_every_cell(self) -> bool:
        """Whether a NaN or an infinity in a row is sure to spoil its scores."""
        return False

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        return scores >= 0

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray] | None:
        """``coef`` and ``intercept``; None for a kernel that is not linear, and for a vote."""
        return None


def check_overflow(scores: np.ndarray) -> np.ndarray:
    finite = np.isfinite(scores)
    if not finite.all():
        row = int(np.argmin(finite.all(axis=1)))
        raise ScoreOverflowError(f"in row {row}", row)
    return scores


def require(condition: Any, what: str) -> None:
    """Guard a model's shape, since its parts may come from a file."""
    if not condition:
        raise InputError(f"{what} do not fit together")
