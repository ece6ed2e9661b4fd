"""Filling the page's template with the points and the runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rosenblatt.errors import InputError
from rosenblatt.io.atomic import replacing
from rosenblatt.messages import hint
from rosenblatt.render.boundaries import check_plottable, in_plane
from rosenblatt.render.canvas import short
from rosenblatt.render.notation import told_apart
from rosenblatt.render.page.phrases import PAGE_PHRASES
from rosenblatt.render.phrases import phrases_in
from rosenblatt.render.plane import view_of
from rosenblatt.render.records import floats
from rosenblatt.teaching.traces import Lesson, Trial

MAX_PAGE_ROWS = 2_000
_MAX_ROWS_WITH_ORIGIN = 20


def check_page_fits(X: np.ndarray) -> None:
    check_plottable(X)
    if len(X) > MAX_PAGE_ROWS:
        raise InputError(
            f"The page shows at most {MAX_PAGE_ROWS:,} rows, and there are {len(X):,}. "
            + hint("Use fewer rows, or {plot}.")
        )


def write_page(path: Path, lesson: Lesson, trials: Sequence[Trial], lang: str) -> None:
    words, dataset = phrases_in(lang, PAGE_PHRASES), lesson.dataset
    data = {
        "words": words,
        "columns": [short(name, 60) for name in lesson.column_names(words)],
        "classes": [short(name, 30) for name in dataset.classes.tolist()],
        "rowNumbers": lesson.rows.tolist(),
        "X": dataset.X.tolist(),
        "y": dataset.signs(1).tolist(),
        "view": _view(in_plane(dataset.X)).tolist(),
        "runs": [_run(trial, words) for trial in trials],
    }
    environment = Environment(
        loader=PackageLoader("rosenblatt.render.page", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        data=data, words=words, lang="zh-Hans" if lang == "zh" else lang, name=short(lesson.name)
    )
    with replacing(path) as stream:
        stream.write(page.encode())


def _view(X: np.ndarray) -> np.ndarray:
    """The first lines pass near the origin, so a small example shows that too where it is near."""
    is_near = (np.abs(X).min(axis=0) <= np.ptp(X, axis=0)).all()
    if len(X) <= _MAX_ROWS_WITH_ORIGIN and is_near:
        X = np.vstack([X, [0, 0]])
    return view_of(X)


def _run(trial: Trial, words: dict[str, str]) -> dict[str, Any]:
    settings, outcome, trace, replay = trial.settings, trial.fit.outcome, trial.trace, trial.replay
    assert trace is not None and replay is not None
    count = len(replay.causes)

    def column(values: np.ndarray | None) -> Any:
        return None if values is None else floats(values[:count])

    return {
        "name": trial.name(words),
        "algorithm": settings.algorithm,
        "eta": settings.eta0,
        "exact": settings.exact,
        "order": settings.order,
        "keep": getattr(settings, "keep", "last"),
        "margin": getattr(settings, "margin", 0),
        "hasIntercept": getattr(settings, "fit_intercept", True),
        "activation": getattr(settings, "activation", None),
        "kernel": _kernel(trial),
        "startAlpha": None if trace.alphas is None else floats(trace.alphas[0]),
        "epoch": trace.epochs[:count].tolist(),
        "row": trace.rows[:count].tolist(),
        "w": column(trace.coefs),
        "b": column(trace.intercepts),
        "loss": column(trace.losses),
        "worstLoss": column(trace.worst_losses),
        "mistakeCount": trace.mistakes[:count].tolist(),
        "mistakeBits": replay.mistakes,
        "cause": replay.causes,
        "updates": outcome.updates,
        "epochs": outcome.epochs,
        "stopReason": outcome.stop_reason,
        "rounding": _rounding(trial),
    }


def _kernel(trial: Trial) -> dict[str, Any] | None:
    if getattr(trial.settings, "kernel", "linear") == "linear":
        return None
    model: Any = trial.fit.model
    kernel = (model.voters[0] if hasattr(model, "voters") else model).support.kernel
    constants = {"gamma": float(kernel.gamma), "coef0": float(kernel.coef0)}
    return {"kind": kernel.function, "degree": kernel.degree, **constants}


def _rounding(trial: Trial) -> dict[str, Any] | None:
    if (departure := trial.departure) is None:
        return None
    exact, rounded = told_apart(departure.exact_score, departure.float_score)
    return {"step": departure.step, "row": departure.row, "exact": exact, "float": rounded}
