"""The curves that show how well a class is ranked, for the pictures and for the page."""

import numpy as np

from rosenblatt.tables.ranking import Ranking, calibration
from rosenblatt.tables.targets.classes import ClassMeasurement

#: The shares of the rows at which the lift is drawn.
_LIFT_SHARES = np.linspace(0.02, 1, 50)


def commonest_ranked(measured: ClassMeasurement, most: int) -> list[int]:
    """The indices of the ``most`` commonest classes that have a ranking, in their own order."""
    by_size = sorted(measured.rankings, key=lambda place: -measured.support[place])
    return sorted(by_size[:most])


def ranking_curve(ranking: Ranking, panel: str, most_points: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of the curve "roc", "pr", "lift" or "calibration"."""
    if panel == "roc":
        x = np.append(0, np.cumsum(ranking.negatives) / ranking.negatives.sum())
        y = np.append(0, ranking.recalls)
    elif panel == "pr":
        steps = np.flatnonzero(ranking.positives)
        x = np.append(0, ranking.recalls[steps])
        y = np.append(ranking.precisions[steps[0]], ranking.precisions[steps])
    elif panel == "lift":
        x = _LIFT_SHARES
        y = ranking.lift(_LIFT_SHARES)
    else:
        x, y = calibration(ranking)
    kept = np.unique(np.linspace(0, len(x) - 1, most_points).round().astype(int))
    return x[kept], y[kept]
