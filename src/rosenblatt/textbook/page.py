"""Filling the page's template with the points and the runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rosenblatt.common.arrays import dense
from rosenblatt.common.messages import Note, counted, tr
from rosenblatt.common.notation import finite, in_fractions, told_apart
from rosenblatt.common.settings import PrimalSettings
from rosenblatt.errors import InputError
from rosenblatt.io.pictures import short, write
from rosenblatt.textbook.boundaries import in_plane
from rosenblatt.textbook.comparison import Comparison
from rosenblatt.textbook.phrases import PAGE_PHRASES, phrases_in
from rosenblatt.textbook.plane import LARGEST_DRAWN, view_of, view_with_origin
from rosenblatt.textbook.steps import floats
from rosenblatt.textbook.traces import MAX_PAGE_UPDATES, MAX_PAGE_VERDICTS, Trial, start_of

MAX_PAGE_ROWS, MAX_PAGE_COLUMNS = 2_000, 100


@dataclass(frozen=True)
class Player:
    """The page, as a notebook shows it: in a frame, apart from the notebook's own scripts."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
        return (
            f'<div><iframe title="perceptron" {frame} srcdoc="{escape(self.html)}"></iframe></div>'
        )


def check_page_fits(X: np.ndarray) -> None:
    for size, most, noun in zip(
        X.shape, (MAX_PAGE_ROWS, MAX_PAGE_COLUMNS), ("row", "column"), strict=True
    ):
        if size > most:
            fault = "The page shows at most {most}, and there are {count}. Use fewer."
            raise InputError(tr(fault, most=counted(most, noun), count=size))
    view_of(dense(X))


def write_page(path: Path, sets: Sequence[Comparison], lang: str, note: Note) -> None:
    write(path, page_of(sets, lang).encode(), note)


def page_of(sets: Sequence[Comparison], lang: str) -> str:
    """With each set's recorded runs. A set that has none is trained on in the page."""
    words = phrases_in(lang, PAGE_PHRASES)
    limits = {"rows": MAX_PAGE_ROWS, "size": LARGEST_DRAWN}
    data = {
        "words": words,
        "limits": limits | {"updates": MAX_PAGE_UPDATES, "verdicts": MAX_PAGE_VERDICTS},
        "sets": [_set(each, words) for each in sets],
        "usual": _settings(PrimalSettings(), None),
    }
    environment = Environment(
        loader=PackageLoader("rosenblatt.textbook", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    name = short(sets[0].lesson.name) if len(sets) == 1 else "rosenblatt"
    return environment.get_template("page.html").render(
        data=data, words=words, lang="zh-Hans" if lang == "zh" else lang, name=name
    )


def _set(runs: Comparison, words: dict[str, str]) -> dict[str, Any]:
    lesson, answer, X = runs.lesson, runs.answer, dense(runs.lesson.dataset.X)
    proof: dict[str, Any] = {"separable": answer and answer.separable}
    if answer and answer.coef is not None:
        proof |= {"plane": [*answer.coef.tolist(), answer.intercept], "margin": answer.margin}
        proof |= {"radius": answer.radius, "bound": finite(answer.mistake_bound)}
    return {
        "name": short(lesson.name),
        "columns": [short(name, 60) for name in lesson.column_names(words)],
        "classes": [short(name, 30) for name in lesson.classes.tolist()],
        "rowNumbers": lesson.rows.tolist(),
        "X": X.tolist(),
        "y": lesson.dataset.signs(1).tolist(),
        "view": view_with_origin(in_plane(X[:, :2])).tolist(),
        "proof": proof,
        "runs": [_run(trial, words) for trial in runs.trials if trial.replay],
    }


def _settings(settings: Any, kernel: dict[str, Any] | None) -> dict[str, Any]:
    """As train.js takes them."""
    is_given = isinstance(settings.order, list)
    start, b = (
        value if isinstance(value, str) else floats(np.squeeze(value))
        for value in (start_of(settings), settings.intercept_init)
    )
    return {
        "algorithm": settings.algorithm,
        "eta": float(settings.eta0),
        "start": start,
        "startIntercept": b,
        "order": "given" if is_given else settings.order,
        "given": settings.order if is_given else [],
        "seed": int(settings.random_state or 0),
        "maxEpochs": int(settings.max_iter),
        "exact": bool(settings.exact),
        "keep": getattr(settings, "keep", "last"),
        "margin": float(getattr(settings, "margin", 0)),
        "hasIntercept": bool(getattr(settings, "fit_intercept", True)),
        "activation": getattr(settings, "activation", "step"),
        "kernel": kernel,
    }


def _run(trial: Trial, words: dict[str, str]) -> dict[str, Any]:
    settings, outcome, trace, replay = trial.settings, trial.fit.outcome, trial.trace, trial.replay
    assert trace is not None and replay is not None
    count, final = len(replay.causes), [trace.start, *trace[-1:], *trial.ending][-1]

    def column(values: np.ndarray | None) -> Any:
        return None if values is None else floats(values[:count])

    return {
        "name": trial.name(words),
        "settings": _settings(settings, _kernel(trial)),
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
        "finalW": floats(final.coef),
        "finalAlpha": floats(final.alpha),
        "hasFractions": in_fractions.get() or isinstance(settings.eta0, Fraction),
        "finalB": floats(final.intercept),
        "stopReason": outcome.stop_reason,
        "rounding": _rounding(trial),
    }


def _kernel(trial: Trial) -> dict[str, Any] | None:
    if getattr(trial.settings, "kernel", "linear") == "linear":
        return None
    kernel = trial.support.kernel
    constants = {"gamma": float(kernel.gamma), "coef0": float(kernel.coef0)}
    return {"kind": kernel.function, "degree": kernel.degree, **constants}


def _rounding(trial: Trial) -> dict[str, Any] | None:
    if (departure := trial.departure) is None:
        return None
    exact, rounded = told_apart(departure.exact_score, departure.float_score)
    return {"step": departure.step, "row": departure.row, "exact": exact, "float": rounded}
