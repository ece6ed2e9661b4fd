"""``rosenblatt sweep``: the updates that each learning rate takes."""

import math
from typing import Any

from rosenblatt.cli.lessons import Lang, Plot, Runs, start_of
from rosenblatt.cli.options import Data, Json, Reading, Tuning, flag, takes
from rosenblatt.cli.output import Terminal, emit_json, say
from rosenblatt.errors import InputError
from rosenblatt.io.outputs import check_outputs
from rosenblatt.render.formats import check_picture


@takes(Reading, Runs, Tuning)
def sweep(
    data: Data,
    eta: str = flag("X,Y|FROM:TO:COUNT", "Rates: a list, or evenly spaced.", default="0.1,0.5,1"),
    init: str = flag("X,Y", "Starting points: each entry of w, or of α.", default="0"),
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
    **options: Any,
) -> None:
    """Compare learning rates. Try: rosenblatt sweep iris2d --algorithm primal,dual --init 0,1"""
    from rosenblatt.io.parts import paths_of

    check_outputs([plot], paths_of(data))
    check_picture(plot)
    from rosenblatt.render.records import sweep_record
    from rosenblatt.render.sweep import sweep_lines
    from rosenblatt.teaching.sweeps import LessonConfig, run_sweep

    inits = list(dict.fromkeys(map(start_of, init.split(","))))
    config, terminal = LessonConfig.of(options, inits, _rates(eta)), Terminal()
    lesson = config.read(data, terminal)
    series = run_sweep(lesson, config.series, terminal)
    if plot:
        from rosenblatt.render.figures import save_sweep_picture

        save_sweep_picture(plot, series, lang, terminal.note)
    if json:
        emit_json(sweep_record(lesson, series))
    else:
        say(*sweep_lines(lesson, series))


def _rates(text: str) -> list[float]:
    import numpy as np

    from rosenblatt.teaching.sweeps import check_run_count

    try:
        if ":" not in text:
            return [float(rate) for rate in text.split(",")]
        first, last, count = text.split(":")
        low, high, runs = float(first), float(last), int(count)
        if runs < 1 or not math.isfinite(high - low):
            raise ValueError
    except ValueError:
        raise InputError(
            f"--eta must be numbers, as in 0.1,0.5,1, or FROM:TO:COUNT, as in 0.01:1:100, "
            f"not {text!r}."
        ) from None
    check_run_count(runs)
    return np.linspace(low, high, runs).tolist()
