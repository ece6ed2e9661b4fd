"""How well a score sorts one class ahead of the rest, from counts that grow a chunk at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Ranking:
    """The distinct scores from the highest, and how many rows of either kind have each.

    >>> Ranking.of(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])).auc
    0.875
    """

    scores: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray) -> "Ranking":
        return cls.joined([cls(scores, is_positive, ~is_positive)], len(scores) + 1)

    @classmethod
    def joined(cls, parts: list["Ranking"], most: int) -> "Ranking":
        """Where there would be over ``most`` scores, neighbours count as tied."""
        every, *counts = map(
            np.concatenate, zip(*((p.scores, p.positives, p.negatives) for p in parts), strict=True)
        )
        scores, places = np.unique(-every, return_inverse=True)
        stride = -(-len(scores) // most) or 1
        return cls(0 - scores[::stride], *(np.bincount(places // stride, each) for each in counts))

    def reversed(self) -> "Ranking":
        """Of the other class."""
        return Ranking(-self.scores[::-1], self.negatives[::-1], self.positives[::-1])

    @property
    def has_both(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @cached_property
    def found(self) -> np.ndarray:
        """The positive rows from each score up."""
        return np.cumsum(self.positives)

    @cached_property
    def flagged(self) -> np.ndarray:
        """All the rows from each score up."""
        return np.cumsum(self.positives + self.negatives)

    @property
    def share(self) -> float:
        """Of the rows, the positive."""
        return float(self.found[-1] / self.flagged[-1])

    @property
    def precisions(self) -> np.ndarray:
        return self.found / self.flagged

    @property
    def recalls(self) -> np.ndarray:
        return self.found / self.found[-1]

    @property
    def f1s(self) -> np.ndarray:
        return 2 * self.found / (self.flagged + self.found[-1])

    @property
    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts as half."""
        pairs = (self.negatives * (self.found - self.positives / 2)).sum()
        return float(pairs / (self.found[-1] * self.negatives.sum()))

    @property
    def average_precision(self) -> float:
        return float((self.precisions * self.positives).sum() / self.found[-1])

    def lift(self, top: float | np.ndarray) -> np.ndarray:
        """How many times as common the class is among the ``top`` share of the rows as in all."""
        return np.interp(top * self.flagged[-1], [0, *self.flagged], [0, *self.recalls]) / top
