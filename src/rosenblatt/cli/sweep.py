"""``rosenblatt sweep``: the updates that each learning rate takes."""

import math
import re
from fractions import Fraction
from typing import Any

from rosenblatt.cli.lessons import (
    AnyData,
    Lang,
    Plot,
    Runs,
    Typed,
    answer_in_kind,
    data_or_points,
    numbers_of,
    run_options,
)
from rosenblatt.cli.options import Json, Reading, Tuning, flag, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.common.messages import quoted, tr
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_outputs, check_picture


@takes(Typed, Reading, Runs, Tuning)
def sweep(
    data: AnyData = None,
    eta: str = flag("X,Y|FROM:TO:COUNT", "Rates: a list, or evenly spaced.", default="0.1,0.5,1"),
    init: str = flag("X,Y", "Starts of w or α: numbers, or vectors in brackets.", default="0"),
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Compare learning rates. Try: rosenblatt sweep iris2d --algorithm primal,dual --init 0,1"""
    from rosenblatt.io.read import paths_of

    source = data_or_points(data, options)
    check_outputs([plot], paths_of(source))
    check_picture(plot)
    from rosenblatt.textbook.steps import sweep_record
    from rosenblatt.textbook.sweeps import LessonConfig, run_sweep, sweep_lines

    inits = list(dict.fromkeys(_starts(init)))
    config, terminal = LessonConfig.of(run_options(options), inits, _rates(eta)), Terminal()
    lesson, settings = config.read(source, terminal)
    answer_in_kind(lesson, eta, init, options.get("intercept_init"))
    series = run_sweep(lesson, settings, terminal)
    if plot:
        from rosenblatt.textbook.figures import save_sweep_picture

        save_sweep_picture(plot, series, lang, terminal.note)
    if json:
        emit_json(sweep_record(lesson, series))
    else:
        say(*sweep_lines(lesson, series))


def _starts(text: str) -> list[Any]:
    """Numbers; or vectors, each in brackets."""
    from rosenblatt.textbook.points import normal

    if not re.fullmatch(r"(?:\([^()]*\)[\s,;]*)+", text := normal(text)):
        return numbers_of("init", text)
    return [tuple(numbers_of("init", each)) for each in re.findall(r"\(.*?\)", text)]


def _rates(text: str) -> list[Any]:
    import numpy as np

    from rosenblatt.textbook.points import items_of, normal, number_of
    from rosenblatt.textbook.sweeps import check_run_count

    parts: list[Any] = list(map(number_of, normal(text).split(":")))
    if len(parts) == 1 and None not in (rates := list(map(number_of, items_of(text)))):
        return rates
    is_range = len(parts) == 3 and None not in parts and math.isfinite(parts[1] - parts[0])
    if not (is_range and parts[2] >= 1 and parts[2] % 1 == 0):
        legal = "numbers, as in 0.1,1/2,1, or FROM:TO:COUNT, as in 0.01:1:100"
        raise InputError(
            tr("--eta must be {legal}, not {text}.", legal=tr(legal), text=quoted(text))
        )
    check_run_count(runs := int(parts[2]))
    if Fraction not in map(type, parts):
        return np.linspace(parts[0], parts[1], runs).tolist()
    low, high = (Fraction(str(end)) for end in parts[:2])
    return [low + (high - low) * k / max(1, runs - 1) for k in range(runs)]
