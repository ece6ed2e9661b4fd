"""Runs of several algorithms, from several starts, at several learning rates."""

from dataclasses import dataclass, replace
from typing import Any

from rosenblatt.common.messages import hint, listed, tr
from rosenblatt.common.options import (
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
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.io.read import Data
from rosenblatt.learning.solvers import train
from rosenblatt.teaching.points import read_points
from rosenblatt.teaching.traces import Lesson, Trial, start_of

MAX_RUNS = 10_000
_ALGORITHMS = ("primal", "dual", "delta", "sklearn")


@dataclass(frozen=True)
class LessonConfig:
    """What ``trace`` or ``sweep`` is asked to do."""

    reading: ReadOptions
    scale: bool
    positive: Any
    series: list[list[Any]]  # for each algorithm from each start, its settings at every rate

    @classmethod
    def of(cls, options: Options, inits: list[Any], rates: list[Any]) -> "LessonConfig":
        known = option_names(ReadOptions), ALGORITHM_OPTIONS, ("algorithm", "scale", "positive")
        given = given_options({"seed": 0} | options, *known)
        reading, scale = take_options(given, ReadOptions), given.pop("scale", False)
        positive = given.pop("positive", None)
        names = choices("algorithm", given.pop("algorithm", "primal"), _ALGORITHMS)
        if names == ["sklearn"] and inits != [0]:
            raise InputError(
                tr("{init} does not apply to the algorithm sklearn, which starts at 0.")
            )
        starts = [
            (name, init) for name in names for init in ([0.0] if name == "sklearn" else inits)
        ]
        check_run_count(len(starts) * len(rates))
        check_applicable(names, given)
        series = [
            [_settings(name, given | {"eta": eta, "init": init}) for eta in rates]
            for name, init in starts
        ]
        return cls(reading, scale, positive, series)

    def read(self, data: Data, reporter: Reporter) -> tuple[Lesson, list[list[Any]]]:
        """The points; and ``series``, with any rows that it names as places among those."""
        points = read_points(data, self.reading, reporter, self.scale, self.positive)
        if points.positive is not None:
            points = points.against_the_rest(points.positive)
        if len(classes := points.classes.tolist()) > 2:
            facts = {"name": points.name, "count": len(classes), "known": listed(classes)}
            fault = tr("This verb needs two classes, and {name} has {count}: {known}. ", **facts)
            remedy = "Choose two with {classes='A,B'}, or one against the rest with {positive}."
            raise InputError(fault, hint(remedy))
        lesson = Lesson(**vars(points))
        return lesson, [[_suited(settings, lesson) for settings in each] for each in self.series]


def _settings(algorithm: str, given: Options) -> Any:
    """Only the textbook's forms can work in fractions."""
    return settings_of(
        algorithm, given | {"eta": float(given["eta"])} if algorithm == "sklearn" else given
    )


def _suited(settings: Any, lesson: Lesson) -> Any:
    start, is_dual = start_of(settings), settings.algorithm == "dual"
    size = lesson.X.shape[0 if is_dual else 1]
    if isinstance(start, tuple) and (len(start) != size or "random" in start):
        need = (
            "α, of which the dual has one a row" if is_dual else "w, which has one entry a column"
        )
        fault = "{init} starts {need}. Give one number, or {size}."
        raise InputError(tr(fault, need=tr(need), size=size))
    if not isinstance(order := getattr(settings, "order", ""), list):
        return settings
    places = {number: place for place, number in enumerate(lesson.rows.tolist())}
    for number in [number for number in order if number not in places]:
        fault = "{order} names row {row}, which {name} lacks or has left out. Rows count from 1."
        raise InputError(tr(fault, row=str(number), name=lesson.name))
    return replace(settings, order=[places[number] for number in order])


def check_run_count(runs: int) -> None:
    if runs > MAX_RUNS:
        limit = "A sweep makes at most {most} runs, and this asks for {runs}. "
        raise InputError(tr(limit, most=MAX_RUNS, runs=runs), hint("Give {eta} fewer rates."))


def run_sweep(lesson: Lesson, series: list[list[Any]], reporter: Reporter) -> list[list[Trial]]:
    with reporter.stage("Training") as progress:
        progress.begin(sum(map(len, series)))

        def run(settings: Any) -> Trial:
            progress.advance(1)
            with lesson.numbering_rows(settings):
                return Trial.of(
                    dataset := lesson.dataset_for(settings), settings, train(dataset, settings)
                )

        return [list(map(run, each)) for each in series]
