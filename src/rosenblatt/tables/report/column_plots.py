"""Pictures of what a model goes by: each column's effect on the score."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rosenblatt.common.messages import Note
from rosenblatt.common.report import percent
from rosenblatt.errors import InputError
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.io.pictures import (
    CLASS_COLOURS,
    MUTED,
    grid_of,
    legend_below,
    save,
    short,
    tidy,
)
from rosenblatt.models.fitted_model import ColumnBins, FittedModel
from rosenblatt.tables.report.summary import bin_names

_MAX_PANELS, _MAX_CLASSES, _MAX_LEVELS = 30, 6, 12


def drawable_columns(model: FittedModel, top: int) -> list[ColumnBins]:
    known = model.description.bins if model.description else []
    return [bins for bins in known if bins.effects.size][: min(top, _MAX_PANELS)]


def save_columns(path: Path, model: FittedModel, top: int, note: Note) -> None:
    if not (columns := drawable_columns(model, top)):
        raise InputError(
            "This model has no curves to draw. They need numbers, dates or categories, at most 30 "
            "classes, no kernel or vote, and training on a table by this release."
        )
    figure, axes = grid_of(len(columns), 4.4, 3.4)
    for ax, bins in zip(axes, columns, strict=True):
        draw_column(ax, model, bins)
    save(figure, path, note)


def draw_column(ax: Axes, model: FittedModel, bins: ColumnBins) -> None:
    """A point is a bin's mean contribution. Of many classes, those most moved are drawn."""
    part = next(part for part in model.encoder().narrow if part.column == bins.column)
    effects = model.facing_positive(bins.effects)
    labels = model.labels if effects.shape[1] > 1 else [model.labels[model.positive_class]]
    drawn = np.sort(np.argsort(-(bins.shares @ np.abs(effects)), kind="stable")[:_MAX_CLASSES])
    is_category = isinstance(part, CategoryFeature)
    tidy(ax)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    (_draw_levels if is_category else _draw_numbers)(ax, part, bins, effects[:, drawn])
    effect = "log-odds" if model.has_probabilities and len(labels) == 1 else "score"
    effect = f"effect on the {effect}" + f" of {short(labels[0], 14)}" * (len(labels) == 1)
    ax.set(title=short(bins.column, 34), **{"xlabel" if is_category else "ylabel": effect})
    if len(labels) > 1:
        lines = [
            ax.plot([], [], color=c, label=short(labels[k], 14))[0]
            for k, c in zip(drawn, CLASS_COLOURS, strict=False)
        ]
        legend_below(ax, lines)


def _draw_levels(ax: Axes, part: Any, bins: ColumnBins, effects: np.ndarray) -> None:
    shown = np.argsort(-bins.shares, kind="stable")[
        : min(_MAX_LEVELS, np.count_nonzero(bins.shares))
    ]
    shown, names, height = (
        shown[effects[shown, 0].argsort()],
        bin_names(part, bins),
        0.8 / effects.shape[1],
    )
    for k, (own, colour) in enumerate(zip(effects[shown].T, CLASS_COLOURS, strict=False)):
        ax.barh(np.arange(len(shown)) + 0.4 - height * (k + 0.5), own, height, color=colour)
    ticks = [f"{short(names[k], 18)} ({percent(bins.shares[k])})" for k in shown]
    ax.set_yticks(range(len(shown)), ticks, fontsize="small")
    ax.axvline(0, color=MUTED, linewidth=0.8)


def _draw_numbers(ax: Axes, part: Any, bins: ColumnBins, effects: np.ndarray) -> None:
    shown = np.flatnonzero(bins.shares[:-1])
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for own, colour in zip(effects.T, CLASS_COLOURS, strict=False):
        ax.plot(part.unscaled(bins.centres[shown]), own[shown], "o-", markersize=3, color=colour)
        if bins.shares[-1]:
            ax.axhline(own[-1], color=colour, linestyle=":")
    if bins.shares[-1]:
        ax.set_xlabel(f"dotted: missing ({percent(bins.shares[-1])} of the rows)", fontsize="small")
    if isinstance(part, DateFeature):
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda days, _: part.spelt(days)))
