"""Runs of several algorithms, from several starts, at several learning rates."""

from dataclasses import dataclass
from typing import Any

from rosenblatt.errors import InputError, SettingError
from rosenblatt.io.parts import Data
from rosenblatt.messages import hint, listed
from rosenblatt.options import (
    ALGORITHM_OPTIONS,
    Options,
    ReadOptions,
    check_applicable,
    choices,
    given_options,
    option_names,
    settings_of,
    take_options,
)
from rosenblatt.progress import Reporter
from rosenblatt.teaching.points import read_points
from rosenblatt.teaching.traces import Lesson, Trial
from rosenblatt.training.train import train

MAX_RUNS = 10_000
_ALGORITHMS = ("primal", "dual", "delta", "sklearn")


@dataclass(frozen=True)
class LessonConfig:
    """What ``trace`` or ``sweep`` is asked to do."""

    reading: ReadOptions
    scale: bool
    series: list[list[Any]]  # for each algorithm from each start, its settings at every rate

    @classmethod
    def of(cls, options: Options, inits: list[float | str], rates: list[float]) -> "LessonConfig":
        known = option_names(ReadOptions), ALGORITHM_OPTIONS, ("algorithm", "scale")
        given = given_options({"seed": 0} | options, *known)
        reading, scale = take_options(given, ReadOptions), given.pop("scale", False)
        names = choices("algorithm", given.pop("algorithm", "primal"), _ALGORITHMS)
        if names == ["sklearn"] and inits != [0]:
            raise SettingError(
                "init", "does not apply to the algorithm sklearn, which starts at 0."
            )
        starts = [
            (name, init) for name in names for init in ([0.0] if name == "sklearn" else inits)
        ]
        check_run_count(len(starts) * len(rates))
        check_applicable(names, given)
        series = [
            [settings_of(name, given | {"eta": eta, "init": init}) for eta in rates]
            for name, init in starts
        ]
        return cls(reading, scale, series)

    def read(self, data: Data, reporter: Reporter) -> Lesson:
        points = read_points(data, self.reading, reporter, self.scale)
        if len(points.classes) > 2:
            raise InputError(
                f"This verb needs two classes, and {points.name} has {len(points.classes):,}: ",
                listed(points.classes.tolist()) + hint(". Choose two with {classes='A,B'}."),
            )
        return Lesson(**vars(points))


def check_run_count(runs: int) -> None:
    if runs > MAX_RUNS:
        limit = f"A sweep makes at most {MAX_RUNS:,} runs, and this asks for {runs:,}. "
        raise InputError(limit, hint("Give {eta} fewer rates."))


def run_sweep(lesson: Lesson, series: list[list[Any]], reporter: Reporter) -> list[list[Trial]]:
    with reporter.stage("Training") as progress:
        progress.begin(sum(map(len, series)))

        def run(settings: Any) -> Trial:
            progress.advance(1)
            return Trial.of(lesson.dataset, settings, train(lesson.dataset, settings))

        return [list(map(run, each)) for each in series]
