"""The playground page: its template in ``assets/``, filled with the points and the runs."""

import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from html import escape
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rosenblatt.common.arrays import Matrix, dense
from rosenblatt.common.messages import Note, counted, speaking, tr, translated
from rosenblatt.common.notation import Number, finite
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.common.settings import PrimalSettings, TextbookSettings
from rosenblatt.errors import InputError
from rosenblatt.features.labels import WORD_SIGNS
from rosenblatt.io.pictures import short, write
from rosenblatt.separability import Separability
from rosenblatt.textbook.comparison import Comparison
from rosenblatt.textbook.plane import LARGEST_DRAWN, in_plane, view_of, view_with_origin
from rosenblatt.textbook.traces import (
    MAX_PAGE_UPDATES,
    MAX_PAGE_VERDICTS,
    Lesson,
    Start,
    Trial,
    start_of,
)

MAX_PAGE_ROWS = 2_000
MAX_PAGE_COLUMNS = 100
# A run of at most this size may be one that a student has worked by hand.
_MAX_ROWS_BY_HAND = 20
_MAX_UPDATES_BY_HAND = 1_000
#: A step's longer fraction is only ever shown rounded, so the page gets it as a float.
_MAX_BITS_OF_A_SHOWN_FRACTION = 64

#: One number, or some of them, or none.
Numbers = Number | Sequence["Numbers"] | np.ndarray | None


@dataclass(frozen=True)
class Player:
    """The page, as a notebook shows it: in a frame, apart from the notebook's own scripts."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
        content = escape(self.html)
        return f'<div><iframe title="perceptron" {frame} srcdoc="{content}"></iframe></div>'


def check_page_fits(X: Matrix) -> None:
    """Refuse data that has too many rows or columns, or numbers too large to draw."""
    n_rows, n_columns = X.shape
    fault = "The page shows at most {most}, and there are {count}. Use fewer."
    if n_rows > MAX_PAGE_ROWS:
        raise InputError(tr(fault, most=counted(MAX_PAGE_ROWS, "row"), count=n_rows))
    if n_columns > MAX_PAGE_COLUMNS:
        raise InputError(tr(fault, most=counted(MAX_PAGE_COLUMNS, "column"), count=n_columns))
    view_of(dense(X))


def write_page(path: Path, sets: Sequence[Comparison], lang: str, note: Note) -> None:
    write(path, page_of(sets, lang).encode(), note)


def page_of(sets: Sequence[Comparison], lang: str) -> str:
    """Return the page's HTML. It plays each set's recorded runs, and trains if there are none."""
    with speaking(lang):
        words = {key: translated(text, context=key) for key, text in english_words().items()}
        set_records = [_set_record(runs) for runs in sets]
    limits = {
        "rows": MAX_PAGE_ROWS,
        "size": LARGEST_DRAWN,
        "updates": MAX_PAGE_UPDATES,
        "verdicts": MAX_PAGE_VERDICTS,
    }
    usual = settings_record(PrimalSettings(exact=True), None)
    data = {
        "words": words,
        "limits": limits,
        "sets": set_records,
        "usual": usual,
        "wordSigns": list(WORD_SIGNS.items()),
    }

    loader = PackageLoader("rosenblatt.textbook", "assets")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("page.html")
    name = set_records[0]["name"] if len(sets) == 1 else "rosenblatt"
    language_tag = "zh-Hans" if lang == "zh" else lang
    return template.render(data=data, words=words, lang=language_tag, name=name)


def english_words() -> dict[str, str]:
    """Read the page's phrases, under the names by which its template and its script know them."""
    path = files("rosenblatt.textbook") / "assets" / "words.toml"
    return tomllib.loads(path.read_text("utf-8"))


# The records below are the script's data, so their keys are spelt as in JavaScript.


def _set_record(runs: Comparison) -> dict[str, object]:
    lesson = runs.lesson
    X = dense(lesson.dataset.X)
    points = {
        "columns": [short(name, 60) for name in lesson.column_names()],
        "classes": [short(name, 30) for name in lesson.class_names()],
        "rowNumbers": lesson.rows.tolist(),
        "cells": _written(dense(lesson.cells)),
        "y": lesson.dataset.signs(1).tolist(),
        "view": view_with_origin(in_plane(X[:, :2])).tolist(),
        "proof": _proof_record(runs.answer),
    }
    return {
        "name": short(lesson.display_name(lesson.name)),
        "points": points,
        "runs": [_run_record(trial, lesson) for trial in runs.trials if trial.replay],
    }


def _written(values: Numbers, most_bits: float = math.inf) -> object:
    """Write a number as the script reads it: as a float, or a Fraction as text such as "1/3".

    An array becomes lists of those, and None stays None.
    """
    if isinstance(values, np.ndarray):
        return _written(values.tolist(), most_bits)
    if isinstance(values, Sequence):
        return [_written(value, most_bits) for value in values]
    if values is None:
        return None
    if not isinstance(values, Fraction):
        return float(values)
    height = max(abs(values.numerator), values.denominator)
    if height.bit_length() > most_bits:
        return nearest_floats(values).item()
    is_small_and_whole = values.denominator == 1 and height <= 2**53
    return int(values) if is_small_and_whole else str(values)


def _shown(values: Numbers) -> object:
    """Write numbers that the script only shows, and does not train with."""
    return _written(values, _MAX_BITS_OF_A_SHOWN_FRACTION)


def _proof_record(answer: Separability | None) -> dict[str, object]:
    if answer is None:
        return {"separable": None}
    if answer.coef is None:
        return {"separable": answer.separable}
    return {
        "separable": answer.separable,
        "plane": [*answer.coef.tolist(), answer.intercept],
        "margin": answer.margin,
        "radius": answer.radius,
        "bound": finite(answer.mistake_bound),
    }


def settings_record(
    settings: TextbookSettings, kernel: dict[str, object] | None
) -> dict[str, object]:
    """Return a run's settings as train.js takes them."""
    has_given_order = isinstance(settings.order, list)
    return {
        "algorithm": settings.algorithm,
        "eta": _written(settings.eta0),
        "start": _start_record(start_of(settings)),
        "startIntercept": _start_record(settings.intercept_init),
        "order": "given" if has_given_order else settings.order,
        "given": settings.order if has_given_order else [],
        "seed": int(settings.random_state or 0),
        "maxEpochs": int(settings.max_iter),
        "exact": bool(settings.exact),
        "keep": getattr(settings, "keep", "last"),
        "margin": _written(getattr(settings, "margin", 0)),
        "hasIntercept": bool(getattr(settings, "fit_intercept", True)),
        "activation": getattr(settings, "activation", "step"),
        "kernel": kernel,
    }


def _start_record(start: Start) -> object:
    return start if isinstance(start, str) else _written(np.asarray(start).squeeze())


def _run_record(trial: Trial, lesson: Lesson) -> dict[str, object]:
    assert isinstance(trial.settings, TextbookSettings)
    settings = settings_record(trial.settings, _kernel_record(trial))
    if _is_same_by_hand(trial, lesson):
        # The page makes these same updates exactly, so that the user's changes are exact too.
        return {"name": trial.name, "settings": settings | {"exact": True}, "record": None}
    return {"name": trial.name, "settings": settings, "record": _steps_record(trial)}


def _is_same_by_hand(trial: Trial, lesson: Lesson) -> bool:
    """Whether this is a small run in floats, of which rounding has changed no update."""
    n_rows, n_columns = lesson.X.shape
    is_small = n_rows <= _MAX_ROWS_BY_HAND and trial.outcome.updates <= _MAX_UPDATES_BY_HAND
    is_checked = trial.rounding is not None and trial.rounding.is_whole
    return is_small and n_columns <= 2 and is_checked and trial.departure is None


def _steps_record(trial: Trial) -> dict[str, object]:
    """Return a run as ``readRecord`` in record.js takes it."""
    trace = trial.trace
    replay = trial.replay
    assert trace is not None and replay is not None
    # The page may hold fewer steps than the trace does.
    kept = slice(len(replay.causes))
    steps = {
        "epoch": trace.epochs[kept].tolist(),
        "row": trace.rows[kept].tolist(),
        "score": _shown(replay.causes),
        "w": None if trace.coefs is None else _shown(trace.coefs[kept]),
        "b": _shown(trace.intercepts[kept]),
        "loss": _shown(trace.losses[kept]),
        "worstLoss": _shown(trace.worst_losses[kept]),
        "mistakeCount": trace.mistakes[kept].tolist(),
        "mistakeBits": replay.mistakes,
    }
    last = [trace.start, *trace[-1:], *trial.ending][-1]
    return {
        "isExact": bool(trial.is_exact),
        "startAlpha": _written(trace.start.alpha),
        "steps": steps,
        "updates": trial.outcome.updates,
        "epochs": trial.outcome.epochs,
        "final": {"w": _shown(last.coef), "b": _shown(last.intercept), "alpha": _shown(last.alpha)},
        "stopReason": trial.outcome.stop_reason,
        "rounding": _rounding_record(trial),
    }


def _kernel_record(trial: Trial) -> dict[str, object] | None:
    if trial.is_linear:
        return None
    kernel = trial.support.kernel
    return {
        "kind": kernel.function,
        "degree": kernel.degree,
        "gamma": _written(kernel.gamma),
        "coef0": _written(kernel.coef0),
    }


def _rounding_record(trial: Trial) -> dict[str, object] | None:
    departure = trial.departure
    if departure is None:
        return None
    return {
        "step": departure.step,
        "row": departure.row,
        "exact": _shown(departure.exact_score),
        "float": departure.float_score,
    }
