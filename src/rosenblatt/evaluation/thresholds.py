"""What each threshold on a probability would give, and the one that meets a goal."""

from typing import Any

import numpy as np

from rosenblatt.common.messages import Option
from rosenblatt.common.options import Goal
from rosenblatt.errors import InputError
from rosenblatt.evaluation.ranking import Ranking
from rosenblatt.models.linear_model import probabilities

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
