"""Pictures of each column's effect on a model's score."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rosenblatt.common.messages import Note
from rosenblatt.common.report import percent
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import NarrowFeature, NumberLine
from rosenblatt.io.pictures import CLASS_COLOURS, MUTED, grid_of, legend_below, save, short, tidy
from rosenblatt.models.fitted_model import ColumnBins, FittedModel
from rosenblatt.tables.explain import nameable_bins

_MAX_PANELS = 30
_MAX_CLASSES_DRAWN = 6
_MAX_LEVELS = 12


def save_columns(path: Path, model: FittedModel, top: int, note: Note) -> None:
    """Write a picture with a panel for each of the ``top`` most important columns."""
    columns = _drawable_columns(model, top)
    if not columns:
        raise InputError(
            "This model has no curves to draw. They need numbers, dates or categories, at most 30 "
            "classes, no kernel or vote, and training on a table by this release."
        )
    figure, axes = grid_of(len(columns), 4.4, 3.4)
    for ax, bins in zip(axes, columns, strict=True):
        _draw_column(ax, model, bins)
    save(figure, path, note)


def _drawable_columns(model: FittedModel, top: int) -> list[ColumnBins]:
    """The most important of the columns whose effects the model has stored."""
    if not model.description:
        return []
    with_effects = [bins for bins in model.description.bins if bins.effects.size]
    return with_effects[: min(top, _MAX_PANELS)]


def _draw_column(ax: Axes, model: FittedModel, bins: ColumnBins) -> None:
    """Draw each bin's mean contribution. Of many classes, only the most affected are drawn."""
    part = next(part for part in model.encoder().narrow if part.column == bins.column)
    effects = model.facing_positive(bins.effects)
    mean_sizes = bins.shares @ np.abs(effects)
    by_size = np.argsort(-mean_sizes, kind="stable")
    drawn = np.sort(by_size[:_MAX_CLASSES_DRAWN])
    has_one_score = effects.shape[1] == 1
    effect_label = "effect on the score"
    if model.quantity:
        effect_label = f"effect on {short(model.encoder().schema.label or 'the prediction', 24)}"
    elif has_one_score:
        quantity = "log-odds" if model.has_probabilities else "score"
        positive = short(model.labels[model.positive_class], 14)
        effect_label = f"effect on the {quantity} of {positive}"

    tidy(ax)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    line = part.number_line_at(bins.place)
    if line:
        _draw_numbers(ax, line, bins, effects[:, drawn])
        ax.set_ylabel(effect_label)
    else:
        _draw_levels(ax, part, bins, effects[:, drawn])
        ax.set_xlabel(effect_label)
    title = short(bins.column, 34)
    if len(drawn) < effects.shape[1]:
        title += f"\n(the {len(drawn)} of {effects.shape[1]} classes that it moves most)"
    ax.set_title(title)
    if not has_one_score:
        _add_legend(ax, [model.labels[index] for index in drawn])


def _draw_numbers(ax: Axes, line: NumberLine, bins: ColumnBins, effects: np.ndarray) -> None:
    """Draw a line through the bins for each class. The last bin holds the missing values."""
    shown = np.flatnonzero(bins.shares[:-1])
    centres = line.unscaled(bins.centres[shown])
    missing_share = bins.shares[-1]
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for class_effects, colour in zip(effects.T, CLASS_COLOURS, strict=False):
        ax.plot(centres, class_effects[shown], "o-", markersize=3, color=colour)
        if missing_share:
            ax.axhline(class_effects[-1], color=colour, linestyle=":")
    if missing_share:
        ax.set_xlabel(f"dotted: missing ({percent(missing_share)} of the rows)", fontsize="small")
    if line.needs_spelt_ticks:
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda number, _: line.spelt(number)))


def _draw_levels(ax: Axes, part: NarrowFeature, bins: ColumnBins, effects: np.ndarray) -> None:
    """Draw a bar for each class at each of the commonest levels, in the order of their effects."""
    names = part.bin_names(bins.cuts, bins.centres)
    nameable = np.flatnonzero(nameable_bins(part, bins))
    commonest = nameable[np.argsort(-bins.shares[nameable], kind="stable")[:_MAX_LEVELS]]
    n_shown = len(commonest)
    shown = commonest[effects[commonest, 0].argsort()]
    height = 0.8 / effects.shape[1]
    for index in range(effects.shape[1]):
        positions = np.arange(n_shown) + 0.4 - height * (index + 0.5)
        ax.barh(positions, effects[shown, index], height, color=CLASS_COLOURS[index])
    ticks = [f"{short(names[level], 18)} ({percent(bins.shares[level])})" for level in shown]
    ax.set_ylabel("value (share of the rows)", fontsize="small")
    ax.set_yticks(range(n_shown), ticks, fontsize="small")
    ax.axvline(0, color=MUTED, linewidth=0.8)


def _add_legend(ax: Axes, labels: list[str]) -> None:
    lines = []
    for label, colour in zip(labels, CLASS_COLOURS, strict=False):
        lines += ax.plot([], [], color=colour, label=short(label, 14))
    legend_below(ax, lines)
