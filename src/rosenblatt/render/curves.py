"""Pictures of how training went: the loss, and the updates against the learning rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from rosenblatt.common.pictures import ALERT, legend_below, line_style, short, tidy

_MAX_MARKED_POINTS = 120


@dataclass(frozen=True)
class Curve:
    name: str
    x: np.ndarray
    y: np.ndarray
    unconverged: np.ndarray | None = None  # for each point of a sweep


def draw_losses(ax: Axes, curves: Sequence[Curve], xlabel: str, ylabel: str) -> None:
    handles = _draw_curves(ax, curves)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.xaxis.set_major_locator(_whole_ticks())
    ax.update_datalim([(curves[0].x[0], 0)])  # the goal stays in view
    ax.autoscale_view()
    legend_below(ax, handles, columns=2)


def draw_sweep(ax: Axes, curves: Sequence[Curve], words: dict[str, str]) -> None:
    handles = _draw_curves(ax, curves)
    ax.set(xlabel=words["eta"], ylabel=words["updates"])
    ax.yaxis.set_major_locator(_whole_ticks())
    ax.ticklabel_format(axis="y", useOffset=False)
    rates = np.unique(np.concatenate([curve.x for curve in curves]))
    if len(rates) > 2 and np.median(rates) < rates[-1] / 8:  # most would crowd the left edge
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    x = np.concatenate([curve.x[curve.unconverged] for curve in curves])
    y = np.concatenate([curve.y[curve.unconverged] for curve in curves])
    if len(x):
        label = words["unconverged"]
        handles.append(ax.scatter(x, y, marker="x", color=ALERT, zorder=3, label=label))
    legend_below(ax, handles, columns=2)


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


def _draw_curves(ax: Axes, curves: Sequence[Curve]) -> list[Artist]:
    tidy(ax)
    handles: list[Artist] = []
    for index, curve in enumerate(curves):
        few = len(curve.x) <= _MAX_MARKED_POINTS
        order = np.argsort(curve.x)
        handles += ax.plot(
            curve.x[order],
            curve.y[order],
            label=short(curve.name),
            marker="o" if few else "",
            markersize=4 if len(curve.x) <= 30 else 2.5,
            linewidth=1.4 if len(curve.x) <= 30 else 0.8,
            **line_style(index),
        )
    return handles
