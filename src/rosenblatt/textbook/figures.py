"""The pictures of ``trace`` and ``sweep``: boundaries, the loss, and updates by learning rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.io.pictures import (
    ALERT,
    grid_of,
    legend_below,
    line_style,
    new_figure,
    save,
    short,
    tidy,
)
from rosenblatt.models.base import Model
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.textbook.boundaries import Boundary, draw_boundaries
from rosenblatt.textbook.frames import save_steps
from rosenblatt.textbook.phrases import phrases_in
from rosenblatt.textbook.traces import Lesson, Trial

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


_MEASURES = {"loss": "sum", "mean-loss": "mean", "max-loss": "max"}


def save_trace_picture(
    path: Path,
    lesson: Lesson,
    trials: Sequence[Trial],
    panels: Sequence[str],
    lang: str,
    note: Note,
) -> None:
    """Draw the panels side by side, in rows of up to three."""
    words = phrases_in(lang)
    if list(panels) == ["steps"]:
        save_steps(path, lesson, trials, words, note)
        return
    of_points = [k for k, panel in enumerate(panels) if panel in ("data", "boundary")]
    size = {1: (6.4, 5.2), 2: (5.2, 4.6), 4: (5.2, 4.6)}.get(len(panels), (3.9, 3.7))
    figure, axes = grid_of(len(panels), *size, of_points * (lesson.dataset.n_features == 3))
    for ax, panel in zip(axes, panels, strict=True):
        _draw_panel(ax, panel, lesson, trials, words)
    save(figure, path, note)


def save_sweep_picture(
    path: Path, series: Sequence[Sequence[Trial]], lang: str, note: Note
) -> None:
    """One curve for each series of trials that differ only in their learning rate."""
    words, curves = phrases_in(lang), []
    for trials in series:
        init = words["random"] if trials[0].init == "random" else trials[0].start
        outcomes = [trial.fit.outcome for trial in trials]
        curves.append(
            Curve(
                words["from"].format(name=trials[0].name(words), init=init),
                np.array([trial.settings.eta0 for trial in trials], float),
                np.array([outcome.updates for outcome in outcomes]),
                np.array([outcome.stop_reason != "converged" for outcome in outcomes]),
            )
        )
    figure = new_figure()
    draw_sweep(figure.subplots(), curves, words)
    save(figure, path, note)


def _draw_panel(
    ax: Axes, panel: str, lesson: Lesson, trials: Sequence[Trial], words: dict[str, str]
) -> None:
    dataset = lesson.dataset
    if panel in ("data", "boundary"):
        boundaries = [_boundary(trial, words) for trial in trials] if panel == "boundary" else []
        points = (
            dense(dataset.X),
            dataset.labels,
            dataset.classes.tolist(),
            lesson.column_names(words),
        )
        draw_boundaries(ax, points, lesson.rows, boundaries, words)
    elif panel == "epoch-loss":
        losses = [(trial.name(words), trial.fit.outcome.loss) for trial in trials]
        curves = [Curve(name, np.arange(1, len(loss) + 1), loss) for name, loss in losses]
        draw_losses(ax, curves, words["epoch"], words["epoch_loss"])
    else:
        measure, curves = _MEASURES[panel], []
        for trial in trials:
            if (trace := trial.trace) is not None:
                loss = nearest_floats(trace.worst_losses if measure == "max" else trace.losses)
                loss /= dataset.n_rows if measure == "mean" else 1
                curves.append(Curve(trial.name(words), np.arange(len(loss)), loss))
        draw_losses(ax, curves, words["update"], words[measure])


def _boundary(trial: Trial, words: dict[str, str]) -> Boundary:
    model, name = trial.fit.model, trial.name(words)
    if isinstance(model, LinearModel):
        return Boundary(name, trial.model.predict_indices, line=(model.coef[0], model.intercept[0]))
    return Boundary(name, trial.model.predict_indices, scores=_in_floats(model).scores)


def _in_floats(model: Model) -> Model:
    """Exact scores of a whole grid take long, and look the same."""
    if isinstance(model, VotedModel):
        return model.in_floats()
    assert isinstance(model, KernelModel)
    return replace(model, exact=None)
