"""Series of runs at several learning rates: their settings, their training and their table.

``sweep`` prints that table. ``trace`` plans its runs here too, as series of one rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rosenblatt.common.messages import counted, hint, listed, tr, translated
from rosenblatt.common.notation import Number, number, vector
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import LessonOptions, ReadOptions, choices
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import aligned
from rosenblatt.common.settings import TextbookSettings, check_applicable, settings_of
from rosenblatt.errors import InputError
from rosenblatt.io.read import Data
from rosenblatt.learning.solvers import train
from rosenblatt.textbook.points import read_points
from rosenblatt.textbook.traces import Lesson, RunSettings, Trial, start_of, start_text

MAX_RUNS = 10_000
_ALGORITHMS = ("primal", "dual", "delta", "sklearn")
_HEADER = ("algorithm", "init", "η", "updates", "epochs", "stopped", "wrong", "w", "b")
#: The table shows this many entries of ``w``.
_MAX_ENTRIES = 4


@dataclass(frozen=True)
class LessonConfig:
    """What ``trace`` or ``sweep`` is asked to do."""

    reading: ReadOptions
    scale: bool
    positive: object
    #: A series is one algorithm from one start. It has that run's settings at every rate.
    series: list[list[RunSettings]]

    @classmethod
    def of(
        cls,
        options: LessonOptions,
        given: Options,
        inits: Sequence[object],
        rates: Sequence[Number | str],
    ) -> "LessonConfig":
        """Plan a run for each algorithm, start and rate.

        ``given`` has the options of the runs, with the numbers in their text read.
        """
        given = {"seed": 0} | given
        given.pop("scale", None)
        algorithms = choices("algorithm", given.pop("algorithm", "primal"), _ALGORITHMS)

        starts = _starts_of(algorithms, inits)
        check_run_count(len(starts) * len(rates))
        check_applicable(algorithms, given)
        series = []
        for algorithm, init in starts:
            series.append([_run_settings(algorithm, given, init, eta) for eta in rates])
        return cls(options.reading, options.runs.scale, options.typed.positive, series)

    def read(self, data: Data, reporter: Reporter) -> tuple[Lesson, list[list[RunSettings]]]:
        """Read the points. Also return ``series``, checked against them and ready to run."""
        points = read_points(data, self.reading, reporter, self.scale, self.positive)
        if points.positive is not None:
            points = points.against_the_rest(points.positive)
        classes = points.classes.tolist()
        if len(classes) > 2:
            fault = tr(
                "This verb needs two classes, and {name} has {count}: {known}. ",
                name=points.name,
                count=len(classes),
                known=listed(classes),
            )
            remedy = "Choose two with {classes='A,B'}, or one against the rest with {positive}."
            raise InputError(fault, hint(remedy))

        lesson = Lesson.of(points)
        series = []
        for runs in self.series:
            _check_start(runs[0], lesson)
            series.append([_with_row_indices(settings, lesson) for settings in runs])
        return lesson, series


def check_run_count(runs: int) -> None:
    if runs > MAX_RUNS:
        limit = "A sweep makes at most {most} runs, and this asks for {runs}. "
        raise InputError(tr(limit, most=MAX_RUNS, runs=runs), hint("Give {eta} fewer rates."))


def _starts_of(algorithms: list[str], inits: Sequence[object]) -> list[tuple[str, object]]:
    """Pair each algorithm with each start. scikit-learn's algorithm starts only at 0."""
    if algorithms == ["sklearn"] and list(inits) != [0]:
        raise InputError(tr("{init} does not apply to the algorithm sklearn, which starts at 0."))
    starts: list[tuple[str, object]] = []
    for algorithm in algorithms:
        if algorithm == "sklearn":
            starts.append((algorithm, 0.0))
        else:
            starts += [(algorithm, init) for init in inits]
    return starts


def _run_settings(algorithm: str, given: Options, init: object, eta: Number | str) -> RunSettings:
    if algorithm == "sklearn":
        eta = float(eta)  # Only the textbook's forms can work in fractions.
    settings = settings_of(algorithm, given | {"eta": eta, "init": init})
    assert isinstance(settings, RunSettings)
    return settings


def _check_start(settings: RunSettings, lesson: Lesson) -> None:
    """Refuse a starting vector that does not have one number for each weight."""
    start = start_of(settings)
    if not isinstance(start, tuple):
        return
    if settings.algorithm == "dual":
        size = lesson.X.shape[0]
        need = tr("α, of which the dual has one a row")
    else:
        size = lesson.X.shape[1]
        need = tr("w, which has one entry a column")
    if len(start) != size or "random" in start:
        fault = "{init} starts {need}. Give one number, or {size}."
        raise InputError(tr(fault, need=need, size=size))


def _with_row_indices(settings: RunSettings, lesson: Lesson) -> RunSettings:
    """Turn the row numbers of a given order into indices among the rows that were kept."""
    if not isinstance(settings, TextbookSettings) or not isinstance(settings.order, list):
        return settings
    index_of = {row: index for index, row in enumerate(lesson.rows.tolist())}
    unknown = [row for row in settings.order if row not in index_of]
    if unknown:
        fault = "{order} names row {row}, which {name} lacks or has left out. Rows count from 1."
        raise InputError(tr(fault, row=str(unknown[0]), name=lesson.name))
    return replace(settings, order=[index_of[row] for row in settings.order])


def run_sweep(
    lesson: Lesson, series: Sequence[Sequence[RunSettings]], reporter: Reporter
) -> list[list[Trial]]:
    """Train every run of every series, without recording its updates."""
    results = []
    with reporter.stage("Training") as progress:
        progress.begin(sum(len(runs) for runs in series))
        for runs in series:
            trials = []
            for settings in runs:
                progress.advance(1)
                dataset = lesson.dataset_for(settings)
                with lesson.numbering_rows(settings):
                    fit = train(dataset, settings)
                trials.append(Trial.of(dataset, settings, fit))
            results.append(trials)
    return results


def sweep_lines(lesson: Lesson, series: Sequence[Sequence[Trial]]) -> Iterator[str]:
    """Yield what ``sweep`` prints: a row for each run, and then a sentence for each series."""
    yield lesson.introduction()
    yield ""
    rows = [[translated(name) for name in _HEADER]]
    for trials in series:
        rows += [_table_row(trial) for trial in trials]
    yield from aligned(rows, "<>>>><")
    if len(series[0]) == 1:
        return

    yield ""
    for trials in series:
        yield _series_summary(trials)
    if any(_only_rounding_differs(trials) for trials in series):
        yield tr("From zero, η only scales the weights, so there the spread is rounding.")
        can_be_exact = all(trials[0].kernel_name != "rbf" for trials in series)
        if can_be_exact:
            yield hint("Add {exact=True} to see it vanish.")


def _table_row(trial: Trial) -> list[str]:
    return [
        translated(trial.settings.algorithm),
        start_text(trial.start),
        number(trial.settings.eta0),
        str(trial.outcome.updates),
        str(trial.outcome.epochs),
        translated(trial.outcome.stop_reason),
        str(trial.errors),
        "" if trial.plane is None else vector(trial.plane[:-1], _MAX_ENTRIES),
        "" if trial.intercept is None else number(trial.intercept),
    ]


def _series_summary(trials: Sequence[Trial]) -> str:
    """Say how the number of updates varies with the rate."""
    algorithm = translated(trials[0].settings.algorithm)
    line = tr("{name} from {start}: ", name=algorithm, start=start_text(trials[0].start))
    counts = [trial.outcome.updates for trial in trials]
    if min(counts) == max(counts):
        line += tr("{updates} at every η", updates=counted(counts[0], "update"))
    else:
        line += tr("{low} to {high} updates", low=min(counts), high=max(counts))
    n_stuck = sum(not trial.converged for trial in trials)
    if n_stuck == 0:
        return line + tr(".")
    return line + tr("; {count} of {runs} runs did not converge.", count=n_stuck, runs=len(trials))


def _only_rounding_differs(trials: Sequence[Trial]) -> bool:
    """Whether the runs took different numbers of updates, though in theory they are one run."""
    first = trials[0]
    if first.settings.algorithm == "sklearn":  # Its tolerance does not scale with η.
        return False
    counts = {trial.outcome.updates for trial in trials}
    return first.is_plain_from_zero and len(counts) > 1
