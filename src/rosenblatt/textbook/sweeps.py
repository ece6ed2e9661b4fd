"""The verb ``sweep``: runs at several learning rates, and the table of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rosenblatt.common.messages import counted, hint, listed, tr, translated
from rosenblatt.common.notation import number, vector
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
from rosenblatt.common.report import aligned
from rosenblatt.errors import InputError
from rosenblatt.io.read import Data
from rosenblatt.learning.solvers import train
from rosenblatt.textbook.points import read_points
from rosenblatt.textbook.traces import Lesson, Trial, start_of
from rosenblatt.textbook.verdicts import lesson_line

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
    places = {row: place for place, row in enumerate(lesson.rows.tolist())}
    for row in [row for row in order if row not in places]:
        fault = "{order} names row {row}, which {name} lacks or has left out. Rows count from 1."
        raise InputError(tr(fault, row=str(row), name=lesson.name))
    return replace(settings, order=[places[row] for row in order])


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


_MAX_ENTRIES = 4


def sweep_lines(lesson: Lesson, series: Sequence[Sequence[Trial]]) -> Iterator[str]:
    """Each series is one algorithm from one start, at every rate."""
    yield lesson_line(lesson)
    yield ""
    header = ["algorithm", "init", "η", "updates", "epochs", "stopped", "wrong", "w", "b"]
    header = list(map(translated, header))
    rows = [_cells(trial) for trials in series for trial in trials]
    yield from aligned([header, *rows], "<>>>><")
    if len(series[0]) > 1:
        yield ""
        yield from map(_spread, series)
        if any(map(_only_rounding_differs, series)):
            yield tr("From zero, η only scales the weights, so there the spread is rounding.")
            if all(getattr(each[0].settings, "kernel", "") != "rbf" for each in series):
                yield hint("Add {exact=True} to see it vanish.")


def _cells(trial: Trial) -> list[str]:
    outcome = trial.fit.outcome
    return [
        translated(trial.settings.algorithm),
        trial.start,
        number(trial.settings.eta0),
        str(outcome.updates),
        str(outcome.epochs),
        translated(outcome.stop_reason),
        str(trial.errors),
        "" if trial.plane is None else vector(trial.plane[:-1], _MAX_ENTRIES),
        "" if trial.intercept is None else number(trial.intercept),
    ]


def _counts(trials: Sequence[Trial]) -> list[int]:
    return sorted({trial.fit.outcome.updates for trial in trials})


def _spread(trials: Sequence[Trial]) -> str:
    counts, form = _counts(trials), translated(trials[0].settings.algorithm)
    name = tr("{name} from {start}: ", name=form, start=trials[0].start)
    stuck = sum(trial.fit.outcome.stop_reason != "converged" for trial in trials)
    ending = (
        tr("; {count} of {runs} runs did not converge.", count=stuck, runs=len(trials))
        if stuck
        else tr(".")
    )
    if len(counts) == 1:
        return name + tr("{updates} at every η", updates=counted(counts[0], "update")) + ending
    return name + tr("{low} to {high} updates", low=counts[0], high=counts[-1]) + ending


def _only_rounding_differs(trials: Sequence[Trial]) -> bool:
    first = trials[0]
    is_textbook = first.settings.algorithm != "sklearn"  # whose tolerance does not scale with η
    return is_textbook and first.is_plain_from_zero and len(_counts(trials)) > 1
