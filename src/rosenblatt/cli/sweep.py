"""``rosenblatt sweep``: the updates that each learning rate takes."""

import math
from typing import Annotated

import typer

from rosenblatt.cli.algorithms import Tuning
from rosenblatt.cli.lessons import Course, Lang, Plot, load_lesson, start_of
from rosenblatt.cli.options import Data, Json, Reading
from rosenblatt.cli.output import check_outputs, check_picture, emit_json, note_picture, say
from rosenblatt.cli.progress import training
from rosenblatt.errors import InputError

MAX_RUNS = 10_000


def sweep(
    data: Data,
    course: Course,
    tuning: Tuning,
    reading: Reading,
    eta: Annotated[
        str,
        typer.Option(help="Learning rates: a list, or evenly spaced.", metavar="X,Y|FROM:TO:COUNT"),
    ] = "0.1,0.5,1",
    init: Annotated[
        str, typer.Option(help="Starting points: each entry of w, or of α.", metavar="X,Y")
    ] = "0",
    plot: Plot = None,
    lang: Lang = "en",
    json: Json = False,
) -> None:
    """Compare learning rates. Try: rosenblatt sweep iris2d --algorithm primal,dual --init 0,1"""
    rates, inits = _rates(eta), list(dict.fromkeys(map(start_of, init.split(","))))
    starts = [(name, start) for name in course.algorithms for start in course.starts(name, inits)]
    _require_few(len(starts) * len(rates))
    plans = [
        (start, [course.settings(name, tuning, rate, start) for rate in rates])
        for name, start in starts
    ]
    check_outputs([plot], [data])
    check_picture(plot)

    from rosenblatt.render.records import sweep_record
    from rosenblatt.render.sweep import sweep_lines
    from rosenblatt.teaching.traces import Trial
    from rosenblatt.training.train import train

    lesson = load_lesson(data, reading, course.scale)
    series: list[list[Trial]] = []
    with training() as progress:
        progress.begin(len(starts) * len(rates))  # counted in runs
        for start, each in plans:
            series.append([])
            for settings in each:
                series[-1].append(Trial(settings, start, train(lesson.dataset, settings)))
                progress.advance(1)

    if plot:
        from rosenblatt.render.figures import save_sweep_picture

        note_picture(plot, save_sweep_picture(plot, series, lang))
    if json:
        emit_json(sweep_record(lesson, series))
    else:
        say(*sweep_lines(lesson, series))


def _rates(text: str) -> list[float]:
    import numpy as np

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
    _require_few(runs)
    return np.linspace(low, high, runs).tolist()


def _require_few(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"A sweep makes at most {MAX_RUNS:,} runs, and this asks for {runs:,}. "
            "Give --eta fewer rates."
        )
