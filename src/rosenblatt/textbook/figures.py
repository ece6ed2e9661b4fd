"""The pictures of ``trace`` and ``sweep``: boundaries, steps, losses and updates by rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from PIL import Image

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note, tr, translated
from rosenblatt.common.notation import number, vector
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.io.outputs import PICTURE_MARK
from rosenblatt.io.pictures import (
    ALERT,
    MUTED,
    add_axes,
    grid_of,
    legend_below,
    line_style,
    new_figure,
    rendered,
    save,
    short,
    tidy,
    write,
)
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Step
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.textbook import space
from rosenblatt.textbook.boundaries import (
    Boundary,
    Scatter,
    draw_boundaries,
    draw_model,
    draw_rows,
    ring_rows,
    why_unseen,
)
from rosenblatt.textbook.plane import view_with_origin
from rosenblatt.textbook.traces import Lesson, Trial, start_text

MAX_FRAMES_IN_A_GRID = 16
MAX_FRAMES_IN_A_GIF = 40
_FRAMES_ACROSS = 4
#: A longer ``α`` is left out of a frame's title.
_MAX_ALPHAS = 6
#: A curve of more points has no markers.
_MAX_MARKED_POINTS = 120

# A GIF's times, in milliseconds. Its frames share the time of the whole run, within the limits.
_WHOLE_RUN_TIME = 12_000
_LONGEST_FRAME_TIME = 1000
_SHORTEST_FRAME_TIME = 300
_LAST_FRAME_TIME = 3000

#: The panels that show the points.
_POINT_PANELS = ("data", "boundary")
#: A panel's width and height in inches, by the number of panels. Other numbers get small ones.
_PANEL_SIZES = {1: (6.4, 5.2), 2: (5.2, 4.6), 4: (5.2, 4.6)}
_SMALL_PANEL_SIZE = (3.9, 3.7)

#: The panels that show a loss, and what their upright axis says.
_LOSS_LABELS = {
    "epoch-loss": "loss met during the epoch",
    "loss": "loss: sum over the mistakes",
    "mean-loss": "loss: mean over all rows",
    "max-loss": "loss: worst single row",
}
#: What the last frame says for each reason to stop.
_ENDINGS = {"converged": "converged", "cycle": "a cycle", "max_iter": "out of epochs"}


@dataclass(frozen=True)
class Curve:
    """One line of a chart."""

    name: str
    x: np.ndarray
    y: np.ndarray
    #: In a sweep, whether each point's run failed to converge.
    unconverged: np.ndarray | None = None


class _Storyboard(NamedTuple):
    """A run, and those of its steps that get a frame."""

    trial: Trial
    steps: list[Step]


def save_trace_picture(
    path: Path,
    lesson: Lesson,
    trials: Sequence[Trial],
    panels: Sequence[str],
    note: Note,
) -> None:
    """Draw the panels side by side. The panel "steps" is a whole picture, or a GIF."""
    if list(panels) == ["steps"]:
        _save_steps(path, lesson, trials, note)
    else:
        _save_panels(path, lesson, trials, panels, note)


def save_sweep_picture(path: Path, series: Sequence[Sequence[Trial]], note: Note) -> None:
    """Draw one curve for each series of trials that differ only in their learning rate."""
    curves = [_sweep_curve(trials) for trials in series]
    figure = new_figure()
    draw_sweep(figure.subplots(), curves)
    save(figure, path, note)


# Panels


def _save_panels(
    path: Path, lesson: Lesson, trials: Sequence[Trial], panels: Sequence[str], note: Note
) -> None:
    in_space = []
    if lesson.dataset.n_features == 3:
        in_space = [index for index, panel in enumerate(panels) if panel in _POINT_PANELS]
    width, height = _PANEL_SIZES.get(len(panels), _SMALL_PANEL_SIZE)
    figure, axes = grid_of(len(panels), width, height, in_space)
    for ax, panel in zip(axes, panels, strict=True):
        if panel == "data":
            draw_boundaries(ax, _scatter_of(lesson), [])
        elif panel == "boundary":
            draw_boundaries(ax, _scatter_of(lesson), [_final_boundary(trial) for trial in trials])
        else:
            draw_losses(ax, _loss_curves(panel, lesson, trials), panel)
    save(figure, path, note)


def _scatter_of(lesson: Lesson) -> Scatter:
    dataset = lesson.dataset
    classes = lesson.class_names()
    return Scatter(dense(dataset.X), dataset.labels, classes, lesson.column_names(), lesson.rows)


def _final_boundary(trial: Trial) -> Boundary:
    model = trial.model.fit.model
    predict = trial.model.predict_indices
    if isinstance(model, LinearModel):
        return Boundary(trial.name, predict, line=(model.coef[0], model.intercept[0]))
    # Exact scores of a whole grid take long, and look the same as those in floats.
    if isinstance(model, VotedModel):
        return Boundary(trial.name, predict, scores=model.in_floats().scores)
    assert isinstance(model, KernelModel)
    return Boundary(trial.name, predict, scores=replace(model, exact=None).scores)


# Charts


def _loss_curves(panel: str, lesson: Lesson, trials: Sequence[Trial]) -> list[Curve]:
    """Make a curve for each run. A run with no trace has only its loss by epoch."""
    curves = []
    for trial in trials:
        if panel == "epoch-loss":
            losses = trial.outcome.loss
            curves.append(Curve(trial.name, np.arange(1, len(losses) + 1), losses))
        elif trial.trace is not None:
            recorded = trial.trace.worst_losses if panel == "max-loss" else trial.trace.losses
            losses = nearest_floats(recorded)
            if panel == "mean-loss":
                losses /= lesson.dataset.n_rows
            curves.append(Curve(trial.name, np.arange(len(losses)), losses))
    return curves


def draw_losses(ax: Axes, curves: Sequence[Curve], panel: str) -> None:
    """Draw curves of the loss. ``panel`` is the name that ``--draw`` has for that kind of loss."""
    handles = _draw_curves(ax, curves)
    ax.set_xlabel(tr("epoch") if panel == "epoch-loss" else tr("update"))
    ax.set_ylabel(translated(_LOSS_LABELS[panel]))
    ax.xaxis.set_major_locator(_whole_ticks())
    ax.update_datalim([(curves[0].x[0], 0)])  # The goal, a loss of 0, stays in view.
    ax.autoscale_view()
    legend_below(ax, handles, columns=2)


def _sweep_curve(trials: Sequence[Trial]) -> Curve:
    first = trials[0]
    start = tr("a random start") if first.start == "random" else start_text(first.start)
    return Curve(
        name=tr("{name}, from {init}", name=first.name, init=start),
        x=np.array([trial.settings.eta0 for trial in trials], float),
        y=np.array([trial.outcome.updates for trial in trials]),
        unconverged=np.array([not trial.converged for trial in trials]),
    )


def draw_sweep(ax: Axes, curves: Sequence[Curve]) -> None:
    """Draw updates by learning rate, with a cross on each run that did not converge."""
    handles = _draw_curves(ax, curves)
    ax.set(xlabel=tr("learning rate η"), ylabel=tr("updates"))
    ax.yaxis.set_major_locator(_whole_ticks())
    ax.ticklabel_format(axis="y", useOffset=False)

    rates = np.unique(np.concatenate([curve.x for curve in curves]))
    crowd_the_left_edge = len(rates) > 2 and np.median(rates) < rates[-1] / 8
    if crowd_the_left_edge:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())

    x = np.concatenate([curve.x[curve.unconverged] for curve in curves])
    y = np.concatenate([curve.y[curve.unconverged] for curve in curves])
    if len(x):
        label = tr("did not converge")
        handles.append(ax.scatter(x, y, marker="x", color=ALERT, zorder=3, label=label))
    legend_below(ax, handles, columns=2)


def _draw_curves(ax: Axes, curves: Sequence[Curve]) -> list[Artist]:
    tidy(ax)
    handles: list[Artist] = []
    for index, curve in enumerate(curves):
        order = np.argsort(curve.x)
        is_short = len(curve.x) <= 30
        handles += ax.plot(
            curve.x[order],
            curve.y[order],
            label=short(curve.name),
            marker="o" if len(curve.x) <= _MAX_MARKED_POINTS else "",
            markersize=4 if is_short else 2.5,
            linewidth=1.4 if is_short else 0.8,
            **line_style(index),
        )
    return handles


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


# Steps, as a grid of frames or as a GIF


def _save_steps(path: Path, lesson: Lesson, trials: Sequence[Trial], note: Note) -> None:
    trials = [trial for trial in trials if trial.trace is not None]
    if path.suffix.lower() == ".gif":
        boards = [_storyboard(trial, MAX_FRAMES_IN_A_GIF, note) for trial in trials]
        _save_animation(path, lesson, boards, note)
    else:
        boards = [_storyboard(trial, MAX_FRAMES_IN_A_GRID, note) for trial in trials]
        _save_grid(path, lesson, boards, note)


def _storyboard(trial: Trial, most: int, note: Note) -> _Storyboard:
    """Choose at most so many steps: the start, the end, and steps evenly between."""
    assert trial.trace is not None
    steps = [trial.trace.start, *trial.trace, *trial.ending[-1:]]
    if len(steps) <= most:
        return _Storyboard(trial, steps)
    text = "The picture has {count} of the {steps} steps, from the start to the end."
    note(tr(text, count=most, steps=trial.outcome.updates + 1))
    chosen = np.linspace(0, len(steps) - 1, most).round().astype(int)
    return _Storyboard(trial, [steps[index] for index in chosen])


def _save_grid(path: Path, lesson: Lesson, boards: list[_Storyboard], note: Note) -> None:
    """Draw each run's frames in rows, with one run below the other."""
    across = min(_FRAMES_ACROSS, max(len(board.steps) for board in boards))
    row_counts = [math.ceil(len(board.steps) / across) for board in boards]
    figure = new_figure(3 * max(across, 2), 3 * sum(row_counts) + 0.7 * len(boards))
    parts = figure.subfigures(len(boards), squeeze=False, height_ratios=row_counts)[:, 0]
    in_space = lesson.dataset.n_features == 3
    for part, down, board in zip(parts, row_counts, boards, strict=True):
        for place, step in enumerate(board.steps, 1):
            ax = add_axes(part, (down, across, place), in_space)
            handles = _draw_frame(ax, lesson, board.trial, step)
        part.suptitle(board.trial.name)
        # All frames have the same entries, so the last frame's make the legend.
        distinct = {handle.get_label(): handle for handle in handles}
        _add_legend(part, list(distinct.values()), "outside lower center")
    save(figure, path, note)


def _save_animation(path: Path, lesson: Lesson, boards: list[_Storyboard], note: Note) -> None:
    """Play the runs side by side. A run that has ended stays at its last step."""
    figure = new_figure(4.8 * len(boards), 4.6)
    figure.set_layout_engine(None)  # Otherwise the axes would move as their titles change.
    in_space = lesson.dataset.n_features == 3
    n_frames = max(len(board.steps) for board in boards)
    images = []
    for frame in range(n_frames):
        figure.clear()
        figure.subplots_adjust(0.14 / len(boards), 0.2, 0.97, 0.81, wspace=0.25)
        for place, (trial, steps) in enumerate(boards, 1):
            ax = add_axes(figure, (1, len(boards), place), in_space)
            step = steps[min(frame, len(steps) - 1)]
            handles = _draw_frame(ax, lesson, trial, step)
            ax.set_title(f"{trial.name}\n{ax.get_title()}", fontsize="medium")
        _add_legend(figure, handles, "lower center")
        png = rendered(figure, ".png", note)
        images.append(Image.open(BytesIO(png)).convert("RGB"))
    write(path, _gif_of(images), note)


def _gif_of(images: list[Image.Image]) -> bytes:
    share = _WHOLE_RUN_TIME // len(images)
    frame_time = min(_LONGEST_FRAME_TIME, max(_SHORTEST_FRAME_TIME, share))
    times = [frame_time] * (len(images) - 1) + [_LAST_FRAME_TIME]
    gif = BytesIO()
    images[0].save(
        gif,
        "GIF",
        save_all=True,
        append_images=images[1:],
        duration=times,
        loop=0,
        comment=PICTURE_MARK,
    )
    return gif.getvalue()


def _add_legend(
    figure: FigureBase,
    handles: list[Artist],
    place: Literal["lower center", "outside lower center"],
) -> None:
    labels = [str(handle.get_label()) for handle in handles]
    figure.legend(handles, labels, loc=place, ncols=len(handles), frameon=False, fontsize="small")


def _draw_frame(ax: Axes, lesson: Lesson, trial: Trial, step: Step) -> list[Artist]:
    """Draw the boundary after a step, with a ring around the row that is to move it next."""
    assert trial.trace is not None
    scatter = _scatter_of(lesson)
    handles = draw_rows(ax, scatter, view_with_origin)
    if scatter.in_space:
        space.shrink_for_a_small_frame(ax)
        if trial.plane is not None:
            space.turn_to(ax, nearest_floats(trial.plane[:-1]))

    boundary = _boundary_after(step, lesson, trial)
    is_visible = draw_model(ax, scatter, boundary, line_style(0), shade=True)
    if not is_visible and step.step > 0:
        if boundary.has_zero_weights:
            _add_remark(ax, tr("No line: w is zero."))  # The title gives b already.
        else:
            _add_remark(ax, why_unseen(boundary, scatter))
    if trial.order != "batch":
        # The slice is empty after the last update.
        next_row = trial.trace.rows[step.step + 1 : step.step + 2]
        handles.append(ring_rows(ax, scatter, next_row, tr("next update")))
    ax.set_title(_frame_title(trial, step), fontsize="small")
    return handles


def _add_remark(ax: Axes, text: str) -> None:
    top_centre = (0.5, 0.99)
    ax.annotate(
        text,
        top_centre,
        xycoords="axes fraction",
        ha="center",
        va="top",
        size="x-small",
        color=MUTED,
    )


def _frame_title(trial: Trial, step: Step) -> str:
    moment = tr("after update {step}", step=step.step) if step.step else tr("at the start")
    if step.step == trial.outcome.updates:
        ending = translated(_ENDINGS[trial.outcome.stop_reason])
        moment = tr("{name}: {text}", name=moment, text=ending)
    lines: list[str] = [moment]
    if step.alpha is not None and len(step.alpha) <= _MAX_ALPHAS:
        lines.append(f"α = {vector(step.alpha)}")
    if step.coef is None:
        lines.append(f"b = {number(step.intercept)}")
    else:
        lines.append(f"w = {vector(step.coef)}, b = {number(step.intercept)}")
    return "\n".join(lines)


def _boundary_after(step: Step, lesson: Lesson, trial: Trial) -> Boundary:
    """Return a step's boundary. A frame uses neither its name nor its ``predict``."""
    intercepts = nearest_floats([step.intercept])
    if step.coef is not None:
        return Boundary("", np.sign, line=(nearest_floats(step.coef), intercepts[0]))
    signed_alpha = nearest_floats(step.alpha) * lesson.dataset.signs(1)
    rows = np.flatnonzero(signed_alpha)
    support = replace(trial.support, rows=rows, vectors=lesson.dataset.X[rows])
    model = KernelModel(support, signed_alpha[None, rows], intercepts)
    return Boundary("", np.sign, scores=model.scores)
