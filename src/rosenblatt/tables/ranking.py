"""How well a score ranks one class, and what each threshold on it would give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.messages import Option
from rosenblatt.common.options import Goal
from rosenblatt.errors import InputError
from rosenblatt.models.linear_model import probabilities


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


_LISTED = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
_MANY_ROWS, _MIN_ROWS_A_BIN = 500, 10


class UnmetGoalError(InputError):
    """No threshold can be found for a goal."""


def chances(ranking: Ranking) -> np.ndarray:
    """The probability for each of its scores."""
    return probabilities(ranking.scores[:, None])[:, 1]


def threshold_for(goal: Goal, ranking: Ranking) -> float:
    """It lies halfway between the last row that it takes and the next."""
    option = Option("threshold", str(goal))
    if not ranking.has_both:
        raise UnmetGoalError(option, " needs validation rows of both classes. Give it as a number.")
    if goal.measure == "f1":
        last = ranking.f1s.argmax()
    elif goal.measure == "recall":
        last = np.argmax(ranking.recalls >= goal.least)
    elif len(enough := np.flatnonzero(ranking.precisions >= goal.least)):
        last = enough[ranking.found[enough].argmax()]
    else:
        best = f"on validation rows the best precision is {ranking.precisions.max():.2f}."
        raise UnmetGoalError("No threshold meets ", option, f": {best}")
    return float(np.append(chances(ranking), 0)[last : last + 2].mean())


def threshold_table(ranking: Ranking) -> list[dict[str, Any]]:
    """For round thresholds, as far as they differ, the rows predicted positive and how well."""
    records, levels, before = [], -chances(ranking), -1
    for threshold in _LISTED:
        last = int(levels.searchsorted(-threshold, "right")) - 1
        if last > before and (before < 0 or ranking.recalls[before] < 0.99):
            ratios = {"precision": ranking.precisions, "recall": ranking.recalls, "f1": ranking.f1s}
            record = {"threshold": threshold, "rows": int(ranking.flagged[last])}
            records.append(record | {name: float(each[last]) for name, each in ratios.items()})
            before = last
    return records


def calibration(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """The mean probability and the share that is positive, in bins of rows.

    A bin ends at each tenth of the rows and, where they are many, at each fifth of probability.
    """
    rows, said = ranking.positives + ranking.negatives, chances(ranking)
    places = (ranking.flagged - rows / 2) * 10 // ranking.flagged[-1]
    places = (places + (5 - 5 * said) // 1 * (ranking.flagged[-1] >= _MANY_ROWS)).astype(int)
    sizes, said, met = (
        np.bincount(places, each) for each in (rows, rows * said, ranking.positives)
    )
    kept = sizes >= min(_MIN_ROWS_A_BIN, sizes.max())
    return said[kept] / sizes[kept], met[kept] / sizes[kept]
