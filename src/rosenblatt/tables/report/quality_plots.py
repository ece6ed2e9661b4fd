"""Pictures of how good a model is: its confusions, its rankings, and its learning curve."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from rosenblatt.common.messages import Note
from rosenblatt.common.report import percent
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import (
    CLASS_COLOURS,
    MUTED,
    grid_of,
    legend_below,
    new_figure,
    save,
    short,
    tidy,
)
from rosenblatt.tables.measurement import ConfusionMatrix, Measurement
from rosenblatt.tables.ranking import Ranking, calibration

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


if TYPE_CHECKING:
    from rosenblatt.tables.train import TrainingResult

_MAX_WITH_COUNTS = 30
_MAX_NAMED = 100
_MAX_DRAWN = 1000


def save_quality(path: Path, measured: Measurement, panels: Sequence[str], note: Note) -> None:
    if panels != ["confusion"] and not measured.rankings:
        raise InputError("These curves need rows of two classes or more, and at most 1,000.")
    side = min(3.4 + 0.24 * len(measured.classes), 13) + 0.06 * min(
        28, max(map(len, measured.classes))
    )
    figure, axes = grid_of(
        len(panels), *((side + 1.2, side) if "confusion" in panels else (4.8, 4.4))
    )
    for ax, panel in zip(axes, panels, strict=True):
        if panel == "confusion":
            _draw_confusion(ax, measured)
        else:
            draw_ranking(ax, measured, panel)
    save(figure, path, note)


def _draw_confusion(ax: Axes, matrix: ConfusionMatrix) -> None:
    """Of very many classes, the commonest are drawn."""
    drawn = np.sort(np.argsort(-matrix.support, kind="stable")[:_MAX_DRAWN])
    counts, size = matrix.counts[np.ix_(drawn, drawn)], len(drawn)
    names = [short(matrix.classes[place], 28) for place in drawn]
    longest = max(map(len, names))
    shares = counts / np.maximum(1, matrix.support[drawn])[:, None]
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, shrink=0.6, format=PercentFormatter(1), label="of the true class")
    title = f"{percent(matrix.accuracy)} right on {matrix.rows:,} rows"
    title += f" (the {size:,} commonest classes)" * (size < len(matrix.classes))
    ax.set(xlabel="predicted", ylabel="true", title=title)
    if size <= _MAX_NAMED:
        font = 10 if size <= _MAX_WITH_COUNTS else 7
        slant: dict[str, Any] = {
            "rotation": 45 if size <= _MAX_WITH_COUNTS else 90,
            "ha": "right",
            "va": "center",
        }
        slant = slant | {"rotation_mode": "anchor"} if size * longest > 36 else {}
        ax.set_xticks(range(size), names, fontsize=font, **slant)
        ax.set_yticks(range(size), names, fontsize=font)
    if size <= _MAX_WITH_COUNTS:
        for (i, j), count in np.ndenumerate(counts):
            if count or size <= 10:
                colour, font = "white" if shares[i, j] > 0.55 else "black", 10 if size <= 6 else 7
                ax.text(j, i, f"{count:,}", ha="center", va="center", color=colour, fontsize=font)


def save_learning_curve(path: Path, result: "TrainingResult", note: Note) -> None:
    """Would more epochs help; and, where it was measured, would more rows?"""
    figure = new_figure(10.5 if result.curve else 6.4, 4.4)
    axes = figure.subplots(1, 1 + bool(result.curve), squeeze=False)[0]
    _draw_epochs(axes[0], result)
    if result.curve:
        _draw_rows(axes[1], result)
    figure.suptitle(
        f"{short(Path(result.profile.source).name)}: {result.model.algorithm} perceptron"
    )
    save(figure, path, note)


def _draw_epochs(ax: Axes, result: "TrainingResult") -> None:
    mistakes = result.trained.model.fit.outcome.mistakes
    has_margin = result.model.settings.get("margin") and not result.model.has_probabilities
    tidy(ax)
    marker = "o" if len(mistakes) <= 50 else ""
    ax.plot(np.arange(1, len(mistakes) + 1), mistakes, marker=marker, markersize=4, color="#222222")
    ax.set(xlabel="epoch", ylabel="rows wrong or within the margin" if has_margin else "mistakes")
    ax.set_ylim(0, 1.05 * max(1, mistakes.max()))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _draw_rows(ax: Axes, result: "TrainingResult") -> None:
    rows, (fitted, tested) = list(result.curve), zip(*result.curve.values(), strict=True)
    tidy(ax)
    handles = [
        *ax.plot(rows, tested, "o-", color=CLASS_COLOURS[0], label=short(result.test_rows, 30)),
        *ax.plot(rows, fitted, "s--", color=CLASS_COLOURS[1], label="training rows"),
        ax.axhline(result.baseline_accuracy, color=MUTED, linestyle=":", label="baseline"),
    ]
    ax.set(xlabel="training rows", ylabel="accuracy", xlim=(0, None))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, handles)
