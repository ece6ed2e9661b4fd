"""The two losses by which units are fitted and settings chosen: of classes, and of a quantity.

The trees' arrays of scores and errors have a row for each output, since NumPy is quicker that way.
"""

from typing import Protocol

import numpy as np

from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.linear_model import log_probabilities

# A search goes on only while the log loss falls by this amount.
_MIN_GAIN = 0.0005
# Where a class is so rare that its loss is below this, the amount shrinks in proportion.
_LOW_LOSS = 0.1
# For a quantity, the amount is this share of the label's variance.
_MIN_SHARE_OF_VARIANCE = 1e-6


class Loss(Protocol):
    """A loss on some labelled rows, whose weights have a mean of 1."""

    #: The share of Newton's step that suits each output, when they all take one at once.
    step_share: float

    def constant_scores(self) -> np.ndarray:
        """The scores of the best model that ignores the columns."""

    def by_output(self, scores: np.ndarray) -> np.ndarray:
        """A model's scores, which have a row for each row, as the trees hold them."""

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted errors and curvatures at some scores."""

    def of_rows(self, scores: np.ndarray, doubt: float = 0.0) -> np.ndarray:
        """Each row's weighted loss. These ``scores`` are a model's, with a row for each row."""

    def min_gain(self) -> float:
        """The least fall of the mean loss that is worth having."""

    def shown(self, mean_loss: float) -> float:
        """A mean loss as reports give it."""


def loss_on(labels: np.ndarray, weights: np.ndarray, like: Dataset) -> Loss:
    """The loss on rows whose labels are of the same kind as those of ``like``."""
    weights = weights / weights.mean()
    if like.is_quantity:
        return SquaredLoss(labels, weights)
    return LogLoss(labels, weights, len(like.classes))


class LogLoss:
    """Minus the logarithm of the true class's probability."""

    def __init__(self, labels: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        self._labels = labels
        self._weights = weights
        self._totals = np.bincount(labels, weights, n_classes)
        self._is_true_class = np.arange(n_classes)[:, None] == labels
        self.step_share = (n_classes - 1) / n_classes

    def constant_scores(self) -> np.ndarray:
        return np.log(self._totals + 0.5)[:, None] + np.zeros(len(self._labels))

    def by_output(self, scores: np.ndarray) -> np.ndarray:
        return log_probabilities(scores).T.copy()

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = np.exp(scores - scores.max(axis=0))
        p /= p.sum(axis=0)
        return (self._is_true_class - p) * self._weights, p * (1 - p) * self._weights

    def of_rows(self, scores: np.ndarray, doubt: float = 0.0) -> np.ndarray:
        """The share ``doubt`` of the labels is taken to be wrong.

        Where no validation row is wrong, the plain loss would always fall with more certainty.
        """
        logs = log_probabilities(scores)
        of_label = logs[np.arange(len(self._labels)), self._labels]
        of_others = (logs.sum(axis=1) - of_label) / (logs.shape[1] - 1)
        return -((1 - doubt) * of_label + doubt * of_others) * self._weights

    def min_gain(self) -> float:
        return _MIN_GAIN * min(1.0, self._rarest_class_loss() / _LOW_LOSS)

    def shown(self, mean_loss: float) -> float:
        return mean_loss

    def _rarest_class_loss(self) -> float:
        """The loss of a constant that tells the rarest class from the others."""
        shares = self._totals[self._totals > 0] / len(self._labels)
        if len(shares) < 2:
            return 0.0
        share = shares.min()
        return float(-share * np.log(share) - (1 - share) * np.log1p(-share))


class SquaredLoss:
    """The square of the error."""

    step_share = 1.0

    def __init__(self, labels: np.ndarray, weights: np.ndarray) -> None:
        self._labels = labels
        self._weights = weights
        self._mean = float(np.average(labels, weights=weights))

    def constant_scores(self) -> np.ndarray:
        return np.full((1, len(self._labels)), self._mean)

    def by_output(self, scores: np.ndarray) -> np.ndarray:
        return scores.T.copy()

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self._labels - scores) * self._weights, self._weights[None]

    def of_rows(self, scores: np.ndarray, doubt: float = 0.0) -> np.ndarray:
        return (self._labels - scores[:, 0]) ** 2 * self._weights

    def min_gain(self) -> float:
        return _MIN_SHARE_OF_VARIANCE * float(self.of_rows(self.constant_scores().T).mean())

    def shown(self, mean_loss: float) -> float:
        """The root, which is in the label's own unit."""
        return mean_loss**0.5
