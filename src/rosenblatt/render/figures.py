"""The pictures of ``trace`` and ``sweep``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note
from rosenblatt.common.pictures import grid_of, new_figure, save
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.models.base import Model
from rosenblatt.models.kernel_model import KernelModel
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.render.boundaries import Boundary, draw_boundaries
from rosenblatt.render.curves import Curve, draw_losses, draw_sweep
from rosenblatt.render.frames import save_steps
from rosenblatt.render.phrases import phrases_in
from rosenblatt.teaching.traces import Lesson, Trial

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
