"""The table of a sweep, and what it shows about the learning rate."""

from collections.abc import Iterator, Sequence

from rosenblatt.common.messages import counted, hint, tr, translated
from rosenblatt.common.notation import number, vector
from rosenblatt.common.report import aligned
from rosenblatt.render.verdicts import lesson_line
from rosenblatt.teaching.traces import Lesson, Trial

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
