"""Pictures of how good a classifier is: its confusions, its rankings, and its learning curve."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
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
from rosenblatt.tables.ranking import Ranking, calibration
from rosenblatt.tables.report.evaluation import count_text, of_classes
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.targets import Measurement
from rosenblatt.tables.targets.classes import ClassMeasurement

# A ranking panel has a curve for at most this many classes, of at most this many points.
_MAX_CURVES = 6
_MAX_POINTS = 500
#: The shares of the rows at which the lift is drawn.
_LIFT_SHARES = np.linspace(0.02, 1, 50)

# Up to so many classes, a confusion matrix shows its counts, names its classes, and draws them all.
_MAX_WITH_COUNTS = 30
_MAX_NAMED = 100
_MAX_DRAWN = 1000


class PanelTitles(NamedTuple):
    title: str
    x: str
    y: str


PANEL_TITLES = {
    "roc": PanelTitles("ROC", "other rows taken for it", "recall"),
    "pr": PanelTitles("Precision and recall", "recall", "precision"),
    "lift": PanelTitles("Lift", "likeliest share of the rows", "times as common as in all rows"),
    "calibration": PanelTitles("Calibration", "predicted probability", "true share"),
}


def save_quality(path: Path, measurement: Measurement, panels: Sequence[str], note: Note) -> None:
    """Write the picture of ``evaluate --plot``."""
    measured = of_classes(measurement)
    if panels != ["confusion"] and not measured.rankings:
        raise InputError("These curves need rows of two classes or more, and at most 1,000.")
    if "confusion" in panels:
        # The matrix grows with the number of classes, and with the length of their names.
        longest = max(len(label) for label in measured.classes)
        side = min(3.4 + 0.24 * len(measured.classes), 13) + 0.06 * min(28, longest)
        figure, axes = grid_of(len(panels), side + 1.2, side)
    else:
        figure, axes = grid_of(len(panels), 4.8, 4.4)
    for ax, panel in zip(axes, panels, strict=True):
        if panel == "confusion":
            _draw_confusion(ax, measured)
        else:
            draw_ranking(ax, measured, panel)
    save(figure, path, note)


def draw_ranking(ax: Axes, measured: ClassMeasurement, panel: str) -> None:
    """Draw one of ``PANEL_TITLES``, with a curve for each of the commonest classes."""
    tidy(ax)
    by_size = sorted(measured.rankings, key=lambda place: -measured.support[place])
    places = sorted(by_size[:_MAX_CURVES])
    lines: list[Line2D] = []
    for place, colour in zip(places, CLASS_COLOURS, strict=False):
        x, y, summary = _curve(measured.rankings[place], panel)
        kept = np.unique(np.linspace(0, len(x) - 1, _MAX_POINTS).round().astype(int))
        label = short(measured.classes[place], 20) + summary
        (line,) = ax.plot(x[kept], y[kept], color=colour, label=label)
        if panel == "calibration":
            line.set(marker="o", markersize=4)
        lines.append(line)

    # The probabilities of a rare class are all small, so its calibration is drawn closer up.
    reach: float = 1
    if panel == "calibration":
        reach = min(1.0, 1.1 * max(np.max(line.get_xydata()) for line in lines))
        lines += ax.plot([0, reach], [0, reach], ":", color=MUTED, label="perfect")
    elif panel == "roc":
        lines += ax.plot([0, 1], [0, 1], ":", color=MUTED, label="chance")
    elif panel == "lift":
        lines += ax.plot([0, 1], [1, 1], ":", color=MUTED, label="chance")
    elif len(places) == 1:
        share = measured.rankings[places[0]].share
        lines += ax.plot([0, 1], [share, share], ":", color=MUTED, label="chance")

    titles = PANEL_TITLES[panel]
    ax.set(title=titles.title, xlabel=titles.x, ylabel=titles.y)
    ax.set(xlim=(-0.01 * reach, 1.01 * reach), ylim=(0, None))
    decimals = 1 if reach < 0.2 else 0
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=decimals))
    if panel != "lift":
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=decimals))
    legend_below(ax, lines, columns=2)


def _curve(ranking: Ranking, panel: str) -> tuple[np.ndarray, np.ndarray, str]:
    """The x and y of a panel's curve, and the words that sum it up in the legend."""
    if panel == "roc":
        false_alarms = np.cumsum(ranking.negatives) / ranking.negatives.sum()
        return np.append(0, false_alarms), np.append(0, ranking.recalls), f": AUC {ranking.auc:.3f}"
    if panel == "pr":
        steps = np.flatnonzero(ranking.positives)
        recalls = np.append(0, ranking.recalls[steps])
        precisions = np.append(ranking.precisions[steps[0]], ranking.precisions[steps])
        return recalls, precisions, f": average {ranking.average_precision:.3f}"
    if panel == "lift":
        summary = f": {ranking.lift(0.1):.1f} in the top tenth"
        return _LIFT_SHARES, ranking.lift(_LIFT_SHARES), summary
    predicted, observed = calibration(ranking)
    return predicted, observed, ""


def _draw_confusion(ax: Axes, measured: ClassMeasurement) -> None:
    """Draw the confusion matrix. Of very many classes, it has the commonest."""
    drawn = np.sort(np.argsort(-measured.support, kind="stable")[:_MAX_DRAWN])
    counts = measured.counts[np.ix_(drawn, drawn)]
    support = measured.support[drawn]
    shares = counts / np.where(support, support, 1)[:, None]
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, shrink=0.6, format=PercentFormatter(1), label="of the true class")
    title = f"{percent(measured.accuracy)} right on {measured.rows:,} rows"
    if len(drawn) < len(measured.classes):
        title += f" (the {len(drawn):,} commonest classes)"
    ax.set(xlabel="predicted", ylabel="true", title=title)
    if len(drawn) <= _MAX_NAMED:
        _name_classes(ax, [short(measured.classes[place], 28) for place in drawn])
    if len(drawn) <= _MAX_WITH_COUNTS:
        _write_counts(ax, counts, shares)


def _name_classes(ax: Axes, names: list[str]) -> None:
    are_few = len(names) <= _MAX_WITH_COUNTS
    font = 10 if are_few else 7
    ticks = range(len(names))
    if len(names) * max(len(name) for name in names) > 36:
        # Side by side, the names would overlap.
        ax.set_xticks(
            ticks,
            names,
            fontsize=font,
            rotation=45 if are_few else 90,
            ha="right",
            va="center",
            rotation_mode="anchor",
        )
    else:
        ax.set_xticks(ticks, names, fontsize=font)
    ax.set_yticks(ticks, names, fontsize=font)


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    font = 10 if len(counts) <= 6 else 7
    for (row, column), count in np.ndenumerate(counts):
        if count or len(counts) <= 10:
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = count_text(count)
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)


def save_learning_curve(path: Path, report: TrainingReport, note: Note) -> None:
    """Show whether more epochs would help and, where that was measured, whether more rows would."""
    n_panels = 2 if report.curve else 1
    figure = new_figure(10.5 if report.curve else 6.4, 4.4)
    axes = figure.subplots(1, n_panels, squeeze=False)[0]
    _draw_mistakes_by_epoch(axes[0], report)
    if report.curve:
        _draw_accuracy_by_rows(axes[1], report)
    name = short(Path(report.profile.source).name)
    figure.suptitle(f"{name}: {report.final_model.algorithm} perceptron")
    save(figure, path, note)


def _draw_mistakes_by_epoch(ax: Axes, report: TrainingReport) -> None:
    model = report.shown_model
    mistakes = model.fit.outcome.mistakes
    has_margin = model.settings.get("margin") and not model.has_probabilities
    tidy(ax)
    marker = "o" if len(mistakes) <= 50 else ""
    ax.plot(np.arange(1, len(mistakes) + 1), mistakes, marker=marker, markersize=4, color="#222222")
    ax.set(xlabel="epoch", ylabel="rows wrong or within the margin" if has_margin else "mistakes")
    ax.set_ylim(0, 1.05 * max(1, mistakes.max()))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _draw_accuracy_by_rows(ax: Axes, report: TrainingReport) -> None:
    rows = [point.rows for point in report.curve]
    on_training = [point.training_score for point in report.curve]
    on_test = [point.test_score for point in report.curve]
    tidy(ax)
    lines = [
        *ax.plot(rows, on_test, "o-", color=CLASS_COLOURS[0], label=short(report.test_caption, 30)),
        *ax.plot(rows, on_training, "s--", color=CLASS_COLOURS[1], label="training rows"),
        ax.axhline(report.baseline_accuracy, color=MUTED, linestyle=":", label="baseline"),
    ]
    ax.set(xlabel="training rows", ylabel="accuracy", xlim=(0, None))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, lines)
