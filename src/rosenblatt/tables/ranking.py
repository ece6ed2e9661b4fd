"""How well a score ranks one class, and what each threshold on it would give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.common.messages import Option
from rosenblatt.common.options import Goal
from rosenblatt.errors import InputError
from rosenblatt.models.linear_model import probabilities

_ROUND_THRESHOLDS = (
    0.95,
    0.9,
    0.8,
    0.7,
    0.6,
    0.5,
    0.4,
    0.3,
    0.2,
    0.1,
    0.05,
    0.02,
    0.01,
    0.005,
    0.001,
)
_MIN_ROWS_FOR_FINER_BINS = 500
_MIN_ROWS_A_BIN = 10


class UnmetGoalError(InputError):
    """No threshold can be found for a goal."""


@dataclass(frozen=True)
class Ranking:
    """The distinct scores, from the highest, and how many positive and negative rows have each.

    The arrays that its properties give have an entry for each score: the figure that a threshold
    at that score would give.

    >>> Ranking.of(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])).auc
    0.875
    """

    scores: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray | None = None
    ) -> "Ranking":
        """Rank rows, which may come in any order. Each counts as many times as it weighs."""
        if weights is None:
            weights = np.ones(len(scores), np.int8)
        kept = weights > 0
        rows = cls(scores[kept], (weights * is_positive)[kept], (weights * ~is_positive)[kept])
        return cls.joined([rows], len(scores) + 1)

    @classmethod
    def joined(cls, parts: list["Ranking"], most: int) -> "Ranking":
        """Merge and sort parts. Where there would be over ``most`` scores, neighbours are tied."""
        all_scores = np.concatenate([part.scores for part in parts])
        positives = np.concatenate([part.positives for part in parts])
        negatives = np.concatenate([part.negatives for part in parts])
        negated, places = np.unique(-all_scores, return_inverse=True)
        stride = max(1, (len(negated) + most - 1) // most)
        bins = places // stride
        return cls(
            0 - negated[::stride], np.bincount(bins, positives), np.bincount(bins, negatives)
        )

    def reversed(self) -> "Ranking":
        """The ranking of the other class."""
        return Ranking(-self.scores[::-1], self.negatives[::-1], self.positives[::-1])

    @property
    def has_both(self) -> bool:
        """Whether there are positive rows and negative ones."""
        return bool(self.positives.any() and self.negatives.any())

    @cached_property
    def found(self) -> np.ndarray:
        """The positive rows with each score or a higher one."""
        return np.cumsum(self.positives)

    @cached_property
    def flagged(self) -> np.ndarray:
        """All the rows with each score or a higher one."""
        return np.cumsum(self.positives + self.negatives)

    @property
    def share(self) -> float:
        """The share of all rows that are positive."""
        return float(self.found[-1] / self.flagged[-1])

    @property
    def probabilities(self) -> np.ndarray:
        """The probability that a logistic model means by each score."""
        return probabilities(self.scores[:, None])[:, 1]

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
        pairs_in_order = (self.negatives * (self.found - self.positives / 2)).sum()
        return float(pairs_in_order / (self.found[-1] * self.negatives.sum()))

    @property
    def average_precision(self) -> float:
        return float((self.precisions * self.positives).sum() / self.found[-1])

    def lift(self, top: float | np.ndarray) -> np.ndarray:
        """How many times as common the class is among the ``top`` share of the rows as in all."""
        recall = np.interp(top * self.flagged[-1], [0, *self.flagged], [0, *self.recalls])
        return recall / top


def threshold_for(goal: Goal, ranking: Ranking) -> float:
    """The threshold that meets a goal: halfway between the last row that it takes and the next."""
    option = Option("threshold", str(goal))
    if not ranking.has_both:
        raise UnmetGoalError(option, " needs validation rows of both classes. Give it as a number.")
    if goal.measure == "f1":
        last = ranking.f1s.argmax()
    elif goal.measure == "recall":
        last = np.argmax(ranking.recalls >= goal.least)
    else:
        precise_enough = np.flatnonzero(ranking.precisions >= goal.least)
        if not len(precise_enough):
            best = f"on validation rows the best precision is {ranking.precisions.max():.2f}."
            raise UnmetGoalError("No threshold meets ", option, f": {best}")
        last = precise_enough[ranking.found[precise_enough].argmax()]
    down_to_zero = np.append(ranking.probabilities, 0)
    return float(down_to_zero[last : last + 2].mean())


def threshold_table(ranking: Ranking) -> list[dict[str, float]]:
    """For round thresholds, how many rows are predicted positive, and how well.

    A threshold that flags no more rows is left out, and so are all after a recall of 99%.
    """
    records = []
    rising = -ranking.probabilities
    previous = -1
    for threshold in _ROUND_THRESHOLDS:
        last = int(rising.searchsorted(-threshold, "right")) - 1
        if last <= previous:
            continue
        records.append(
            {
                "threshold": threshold,
                "rows": round(ranking.flagged[last]),
                "precision": float(ranking.precisions[last]),
                "recall": float(ranking.recalls[last]),
                "f1": float(ranking.f1s[last]),
            }
        )
        if ranking.recalls[last] >= 0.99:
            break
        previous = last
    return records


def calibration(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """In bins of rows, the mean predicted probability and the share that is truly positive.

    A bin ends at each tenth of the rows and, where they are many, at each fifth of probability.
    """
    n_rows = ranking.flagged[-1]
    rows = ranking.positives + ranking.negatives
    predicted = ranking.probabilities
    bins = (ranking.flagged - rows / 2) * 10 // n_rows
    if n_rows >= _MIN_ROWS_FOR_FINER_BINS:
        bins = bins + (5 - 5 * predicted) // 1
    bins = bins.astype(int)
    sizes = np.bincount(bins, rows)
    expected = np.bincount(bins, rows * predicted)
    observed = np.bincount(bins, ranking.positives)
    kept = sizes >= min(_MIN_ROWS_A_BIN, sizes.max())
    return expected[kept] / sizes[kept], observed[kept] / sizes[kept]
