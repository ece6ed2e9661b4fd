"""The base class of every model that scores rows, and the checks that such models share."""

from abc import ABC, abstractmethod

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.errors import InputError, ScoreOverflowError

#: The version of the model file's format. A pickle of an estimator carries it too.
FORMAT_VERSION = 2


class Model(ABC):
    """Learnt weights that give each row one score for two classes, and else a score per class."""

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    @abstractmethod
    def n_scores(self) -> int: ...

    @abstractmethod
    def scores(self, X: Matrix) -> np.ndarray:
        """An array of shape (rows, ``n_scores``)."""

    @property
    def weighs_every_cell(self) -> bool:
        """Whether a NaN or an infinity in a row is sure to show in that row's scores."""
        return False

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        """For two classes, whether each score predicts the later one."""
        return scores >= 0

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray] | None:
        """``coef`` and ``intercept``, or None for a vote and for a kernel that is not linear."""
        return None


def check_overflow(scores: np.ndarray) -> np.ndarray:
    """Return ``scores`` if they are all finite. Otherwise the error names the first bad row."""
    finite = np.isfinite(scores)
    if not finite.all():
        row = int(np.argmin(finite.all(axis=1)))
        raise ScoreOverflowError(f"in row {row}", row)
    return scores


def require(condition: object, what: str) -> None:
    """Check that a model's parts fit together, since they may come from a faulty file."""
    if not condition:
        raise InputError(f"{what} do not fit together")
