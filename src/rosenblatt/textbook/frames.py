"""A run's steps as pictures: side by side, or one after the other in a GIF."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from PIL import Image

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note, tr
from rosenblatt.common.notation import number, vector
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.io.pictures import (
    LINE_COLOURS,
    MUTED,
    add_axes,
    new_figure,
    rendered,
    save,
    write,
)
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.training_run import Step
from rosenblatt.textbook.boundaries import Boundary, draw_model, draw_rows, ring_rows, why_unseen
from rosenblatt.textbook.plane import view_with_origin
from rosenblatt.textbook.space import turn_to
from rosenblatt.textbook.traces import Lesson, Trial

MAX_FRAMES_IN_A_GRID, MAX_FRAMES_IN_A_GIF = 16, 40
_FRAMES_ACROSS = 4
_REMARK: Any = {"ha": "center", "va": "top", "size": "x-small", "color": MUTED}
_MAX_ALPHAS = 6  # in a title
_FRAME_MILLISECONDS, _SHORTEST_FRAME, _WHOLE_RUN, _LAST_FRAME = 1000, 300, 12_000, 3000


def save_steps(
    path: Path, lesson: Lesson, trials: Sequence[Trial], words: dict[str, str], note: Note
) -> None:
    trials = [trial for trial in trials if trial.trace is not None]
    is_animated = path.suffix.lower() == ".gif"
    most = MAX_FRAMES_IN_A_GIF if is_animated else MAX_FRAMES_IN_A_GRID
    runs = [(trial, _chosen(trial, most, note)) for trial in trials]
    (_save_animation if is_animated else _save_grid)(path, lesson, runs, words, note)


def _chosen(trial: Trial, most: int, note: Note) -> list[Step]:
    """The start, the end, and steps evenly between."""
    assert trial.trace is not None
    steps = [trial.trace.start, *trial.trace, *trial.ending[-1:]]
    if len(steps) <= most:
        return steps
    sizes = {"count": most, "steps": trial.fit.outcome.updates + 1}
    note(tr("The picture has {count} of the {steps} steps, from the start to the end.", **sizes))
    return [steps[k] for k in np.linspace(0, len(steps) - 1, most).round().astype(int)]


def _save_grid(path: Path, lesson: Lesson, runs: Any, words: dict[str, str], note: Note) -> None:
    across = min(_FRAMES_ACROSS, max(len(steps) for _, steps in runs))
    downs = [-(-len(steps) // across) for _, steps in runs]
    figure = new_figure(3 * max(across, 2), 3 * sum(downs) + 0.7 * len(runs))
    parts = figure.subfigures(len(runs), squeeze=False, height_ratios=downs)[:, 0]
    for part, down, (trial, steps) in zip(parts, downs, runs, strict=True):
        handles: dict[str, Artist] = {}
        for place, step in enumerate(steps, 1):
            ax = add_axes(part, (down, across, place), lesson.dataset.n_features)
            handles |= {str(h.get_label()): h for h in _draw(ax, lesson, trial, step, words)}
        part.suptitle(trial.name(words))
        _legend(part, list(handles.values()))
    save(figure, path, note)


def _save_animation(
    path: Path, lesson: Lesson, runs: Any, words: dict[str, str], note: Note
) -> None:
    figure, frames = new_figure(4.8 * len(runs), 4.6), []
    figure.set_layout_engine(None)  # or the axes would move with their titles
    for at in range(max(len(steps) for _, steps in runs)):
        figure.clear()
        figure.subplots_adjust(0.14 / len(runs), 0.2, 0.97, 0.81, wspace=0.25)
        for place, (trial, steps) in enumerate(runs, 1):
            ax = add_axes(figure, (1, len(runs), place), lesson.dataset.n_features)
            handles = _draw(ax, lesson, trial, steps[min(at, len(steps) - 1)], words)
            ax.set_title(f"{trial.name(words)}\n{ax.get_title()}", fontsize="medium")
        _legend(figure, handles, "lower center")
        frames.append(Image.open(BytesIO(rendered(figure, ".png", note))).convert("RGB"))
    each = min(_FRAME_MILLISECONDS, max(_SHORTEST_FRAME, _WHOLE_RUN // len(frames)))
    times = [each] * (len(frames) - 1) + [_LAST_FRAME]
    frames[0].save(
        gif := BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=times, loop=0
    )
    write(path, gif.getvalue(), note)


def _legend(figure: Any, handles: list[Artist], place: str = "outside lower center") -> None:
    labels = [str(handle.get_label()) for handle in handles]
    figure.legend(handles, labels, loc=place, ncols=len(handles), frameon=False, fontsize="small")


def _draw(
    ax: Axes, lesson: Lesson, trial: Trial, step: Step, words: dict[str, str]
) -> list[Artist]:
    """The line after a step, with a ring around the row that is to move it next."""
    assert trial.trace is not None
    dataset, X = lesson.dataset, dense(lesson.dataset.X)
    points = (X, dataset.labels, dataset.classes.tolist(), lesson.column_names(words))
    handles = draw_rows(ax, points, lesson.rows, view_with_origin)
    if X.shape[1] == 3:  # a small frame needs more room for its labels
        ax.set_box_aspect(None, zoom=0.72)  # type: ignore[call-arg]
        ax.tick_params(labelsize="x-small", pad=-1)
    if X.shape[1] == 3 and trial.plane is not None:
        turn_to(ax, nearest_floats(trial.plane[:-1]))
    boundary = _boundary(lesson, trial, step)
    is_seen = draw_model(ax, boundary, X.shape[1], 2, {"color": LINE_COLOURS[0]}, True)
    if not is_seen and step.step:
        why = why_unseen(boundary, X.shape[1])
        remark = words["zero_weights" if why == "no_line" else why]  # the title has b already
        ax.annotate(remark, (0.5, 0.99), xycoords="axes fraction", **_REMARK)
    following = trial.trace.rows[step.step + 1 : step.step + 2]
    if trial.settings.order != "batch":
        handles.append(ring_rows(ax, X, following, words["next_row"]))
    title = words["after" if step.step else "at_start"].format(step=f"{step.step:,}")
    if step.step == trial.fit.outcome.updates:
        ending = words[
            "ends_well" if trial.converged else f"ends_in_{trial.fit.outcome.stop_reason}"
        ]
        title = words["about"].format(name=title, text=ending)
    if step.alpha is not None and len(step.alpha) <= _MAX_ALPHAS:
        title += f"\nα = {vector(step.alpha)}"
    weights = "" if step.coef is None else f"w = {vector(step.coef)}, "
    ax.set_title(f"{title}\n{weights}b = {number(step.intercept)}", fontsize="small")
    return handles


def _boundary(lesson: Lesson, trial: Trial, step: Step) -> Boundary:
    b = nearest_floats([step.intercept])
    if step.coef is not None:
        return Boundary("", np.sign, line=(nearest_floats(step.coef), b[0]))
    signed, X = nearest_floats(step.alpha) * lesson.dataset.signs(1), lesson.dataset.X
    support = replace(trial.support, rows=(rows := np.flatnonzero(signed)), vectors=X[rows])
    return Boundary("", np.sign, scores=KernelModel(support, signed[None, rows], b).scores)
