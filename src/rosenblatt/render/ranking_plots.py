"""Pictures of how a model ranks a class: ROC, precision and recall, lift, and calibration."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from rosenblatt.common.pictures import CLASS_COLOURS, MUTED, legend_below, short, tidy
from rosenblatt.evaluation.measurement import Measurement
from rosenblatt.evaluation.ranking import Ranking
from rosenblatt.evaluation.thresholds import calibration

_MAX_CLASSES, _MAX_POINTS = 6, 500
_TOPS = np.linspace(0.02, 1, 50)
#: Each panel's title, and those of its axes.
TITLES = {
    "roc": ("ROC", "other rows taken for it", "recall"),
    "pr": ("Precision and recall", "recall", "precision"),
    "lift": ("Lift", "likeliest share of the rows", "times as common as in all rows"),
    "calibration": ("Calibration", "predicted probability", "true share"),
}


def draw_ranking(ax: Axes, measured: Measurement, panel: str) -> None:
    """Of many classes, the commonest are drawn."""
    tidy(ax)
    places = sorted(sorted(measured.rankings, key=lambda k: -measured.support[k])[:_MAX_CLASSES])
    handles: list[Any] = []
    for place, colour in zip(places, CLASS_COLOURS, strict=False):
        x, y, figure = _curve(measured.rankings[place], panel)
        kept = np.unique(np.linspace(0, len(x) - 1, _MAX_POINTS).round().astype(int))
        style: dict[str, Any] = {"marker": "o", "markersize": 4} if panel == "calibration" else {}
        handles += ax.plot(
            x[kept],
            y[kept],
            color=colour,
            label=short(measured.classes[place], 20) + figure,
            **style,
        )
    reach = (
        min(1.0, 1.1 * max(np.max(line.get_xydata()) for line in handles))
        if panel == "calibration"
        else 1
    )
    level = {"lift": 1.0, "pr": measured.rankings[places[0]].share}.get(panel)
    if panel != "pr" or len(places) == 1:
        label, heights = (
            "perfect" if panel == "calibration" else "chance",
            [0, reach] if level is None else [level] * 2,
        )
        handles += ax.plot([0, reach], heights, ":", color=MUTED, label=label)
    title, xlabel, ylabel = TITLES[panel]
    ax.set(
        title=title,
        xlabel=xlabel,
        ylabel=ylabel,
        xlim=(-0.01 * reach, 1.01 * reach),
        ylim=(0, None),
    )
    for axis in [ax.xaxis] if panel == "lift" else [ax.xaxis, ax.yaxis]:
        axis.set_major_formatter(PercentFormatter(1, decimals=int(reach < 0.2)))
    legend_below(ax, handles, columns=2)


def _curve(ranking: Ranking, panel: str) -> tuple[np.ndarray, np.ndarray, str]:
    """Its points, and the figure that sums it up."""
    if panel == "roc":
        alarms = np.cumsum(ranking.negatives) / ranking.negatives.sum()
        return np.append(0, alarms), np.append(0, ranking.recalls), f": AUC {ranking.auc:.3f}"
    if panel == "pr":
        steps = np.flatnonzero(ranking.positives)
        recalls, precisions = np.append(0, ranking.recalls[steps]), ranking.precisions[steps]
        return (
            recalls,
            np.append(precisions[0], precisions),
            f": average {ranking.average_precision:.3f}",
        )
    if panel == "lift":
        return _TOPS, ranking.lift(_TOPS), f": {ranking.lift(0.1):.1f} in the top tenth"
    return *calibration(ranking), ""
