"""Pictures of how good a model is: its confusions, rankings or errors, and its learning curve."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from rosenblatt.common.messages import Note, counted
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
from rosenblatt.tables.ranking import Ranking
from rosenblatt.tables.report.evaluation import count_text, of_classes
from rosenblatt.tables.report.quantities import amount, plotted_range
from rosenblatt.tables.report.ranking_curves import commonest_ranked, ranking_curve
from rosenblatt.tables.report.training import TrainingReport
from rosenblatt.tables.targets import Measurement
from rosenblatt.tables.targets.classes import ClassMeasurement
from rosenblatt.tables.targets.quantity import QuantityMeasurement

# A ranking panel has a curve for at most this many classes, of at most this many points.
_MAX_CURVES = 6
_MAX_POINTS = 500
#: More dots than this would crowd, so they are drawn faint or not at all.
_FEW_DOTS = 50

# Up to so many classes, a confusion matrix shows its counts, names its classes, and draws them all.
_MAX_WITH_COUNTS = 30
_MAX_NAMED = 100
_MAX_DRAWN = 1000


class PanelTitles(NamedTuple):
    title: str
    x: str
    y: str


_PANEL_TITLES = {
    "roc": PanelTitles("ROC", "other rows taken for it", "recall"),
    "pr": PanelTitles("Precision and recall", "recall", "precision"),
    "lift": PanelTitles("Lift", "likeliest share of the rows", "times as common as in all rows"),
    "calibration": PanelTitles("Calibration", "predicted probability", "true share"),
}


def save_quality(path: Path, measurement: Measurement, panels: Sequence[str], note: Note) -> None:
    """Write the picture of ``evaluate --plot``."""
    if isinstance(measurement, QuantityMeasurement):
        figure = new_figure(5.4, 5.6)
        _draw_predicted_against_true(figure.subplots(), measurement)
        save(figure, path, note)
        return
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
            _draw_ranking(ax, measured, panel)
    save(figure, path, note)


def _draw_predicted_against_true(ax: Axes, measured: QuantityMeasurement) -> None:
    low, high = plotted_range(measured.points)
    true = np.clip(measured.points.true, low, high)
    predicted = np.clip(measured.points.predicted, low, high)
    label = counted(len(true), "row")
    if len(true) < measured.rows:
        label += ", drawn at random"
    is_beyond = (true != measured.points.true) | (predicted != measured.points.predicted)
    tidy(ax)
    opacity = 0.4 if len(true) > _FEW_DOTS else 1
    lines = ax.plot(true, predicted, ".", color=CLASS_COLOURS[0], alpha=opacity, label=label)
    lines += ax.plot([low, high], [low, high], ":", color=MUTED, label="perfect")
    if is_beyond.any():
        far = f"{is_beyond.sum():,} beyond the edge"
        lines += ax.plot(true[is_beyond], predicted[is_beyond], "x", color="#222222", label=far)
    title = f"RMSE {amount(measured.rmse)} on {counted(measured.rows, 'row')}"
    ax.set(title=title, xlabel="true", ylabel="predicted")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    legend_below(ax, lines, columns=2)


def _draw_ranking(ax: Axes, measured: ClassMeasurement, panel: str) -> None:
    """Draw one of ``_PANEL_TITLES``, with a curve for each of the commonest classes."""
    tidy(ax)
    places = commonest_ranked(measured, _MAX_CURVES)
    lines: list[Line2D] = []
    for place, colour in zip(places, CLASS_COLOURS, strict=False):
        ranking = measured.rankings[place]
        x, y = ranking_curve(ranking, panel, _MAX_POINTS)
        label = short(measured.classes[place], 20) + _summary(ranking, panel)
        (line,) = ax.plot(x, y, color=colour, label=label)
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

    titles = _PANEL_TITLES[panel]
    title = titles.title
    if len(places) < len(measured.rankings):
        title += f" (the {len(places)} commonest of {len(measured.classes):,} classes)"
    ax.set(title=title, xlabel=titles.x, ylabel=titles.y)
    ax.set(xlim=(-0.01 * reach, 1.01 * reach), ylim=(0, None))
    for axis in (ax.xaxis, ax.yaxis):
        # A step of 2.5 would be written without its half.
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if panel != "lift":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, lines, columns=2)


def _summary(ranking: Ranking, panel: str) -> str:
    """The words that sum up a curve in the legend."""
    if panel == "roc":
        return f": AUC {ranking.auc:.3f}"
    if panel == "pr":
        return f": average {ranking.average_precision:.3f}"
    if panel == "lift":
        return f": {ranking.lift(0.1):.1f} in the top tenth"
    return ""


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
    n_panels = 1 + bool(report.curve) + bool(report.quantity_test)
    figure = new_figure(6.4 if n_panels == 1 else 5.25 * n_panels, 4.4)
    axes = figure.subplots(1, n_panels, squeeze=False)[0]
    _draw_by_epoch(axes[0], report)
    if report.curve:
        _draw_score_by_rows(axes[1], report)
    if report.quantity_test:
        _draw_predicted_against_true(axes[-1], report.quantity_test)
    name = short(Path(report.profile.source).name)
    figure.suptitle(f"{name}: {report.final_model.algorithm} perceptron")
    save(figure, path, note)


def _draw_by_epoch(ax: Axes, report: TrainingReport) -> None:
    model = report.shown_model
    outcome = model.fit.outcome
    values = outcome.mistakes
    label = "mistakes"
    if model.quantity:
        # Every row of a quantity is a little wrong, so counting them would show nothing.
        values = outcome.loss
        label = "loss: half the sum of the squared errors"
    elif model.settings.get("margin") and not model.has_probabilities:
        label = "rows wrong or within the margin"
    tidy(ax)
    marker = "o" if len(values) <= _FEW_DOTS else ""
    ax.plot(np.arange(1, len(values) + 1), values, marker=marker, markersize=4, color="#222222")
    ax.set(xlabel="epoch", ylabel=label)
    ax.set_ylim(0, 1.05 * (values.max() or 1))
    counting_axes = [ax.xaxis] if model.quantity else [ax.xaxis, ax.yaxis]
    for axis in counting_axes:
        # With a single epoch, a second tick could only be a fraction.
        ticks = MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        axis.set_major_locator(ticks)
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _draw_score_by_rows(ax: Axes, report: TrainingReport) -> None:
    rows = [point.rows for point in report.curve]
    on_training = [point.training_score for point in report.curve]
    on_test = [point.test_score for point in report.curve]
    is_quantity = report.shown_model.quantity is not None
    baseline = report.baseline_rmse if is_quantity else report.baseline_accuracy
    tidy(ax)
    lines = [
        *ax.plot(rows, on_test, "o-", color=CLASS_COLOURS[0], label=short(report.test_caption, 30)),
        *ax.plot(rows, on_training, "s--", color=CLASS_COLOURS[1], label="training rows"),
        ax.axhline(baseline, color=MUTED, linestyle=":", label="baseline"),
    ]
    ax.set(xlabel="training rows", ylabel="RMSE" if is_quantity else "accuracy", xlim=(0, None))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if is_quantity:
        ax.set_ylim(0, None)
    else:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, lines)
