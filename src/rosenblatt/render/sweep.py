"""The table of a sweep, and what it shows about the learning rate."""

from collections.abc import Iterator, Sequence

from rosenblatt.messages import counted, hint
from rosenblatt.render.notation import number, vector
from rosenblatt.render.text import aligned
from rosenblatt.render.verdicts import lesson_line
from rosenblatt.teaching.traces import Lesson, Trial

_MAX_ENTRIES = 4


def sweep_lines(lesson: Lesson, series: Sequence[Sequence[Trial]]) -> Iterator[str]:
    """Each series is one algorithm from one start, at every rate."""
    yield lesson_line(lesson)
    yield ""
    header = ["algorithm", "init", "η", "updates", "epochs", "stopped", "wrong", "w", "b"]
    rows = [_cells(trial) for trials in series for trial in trials]
    yield from aligned([header, *rows], "<>>>><")
    if len(series[0]) > 1:
        yield ""
        yield from map(_spread, series)
        if any(map(_only_rounding_differs, series)):
            yield "From zero, η only scales the weights, so there the spread is rounding."
            if all(getattr(each[0].settings, "kernel", "") != "rbf" for each in series):
                yield hint("Add {exact=True} to see it vanish.")


def _cells(trial: Trial) -> list[str]:
    outcome = trial.fit.outcome
    return [
        trial.settings.algorithm,
        trial.start,
        number(trial.settings.eta0),
        str(outcome.updates),
        str(outcome.epochs),
        outcome.stop_reason,
        str(trial.errors),
        "" if trial.plane is None else vector(trial.plane[:-1], _MAX_ENTRIES),
        "" if trial.intercept is None else number(trial.intercept),
    ]


def _counts(trials: Sequence[Trial]) -> list[int]:
    return sorted({trial.fit.outcome.updates for trial in trials})


def _spread(trials: Sequence[Trial]) -> str:
    counts, name = _counts(trials), f"{trials[0].settings.algorithm} from {trials[0].start}"
    stuck = sum(trial.fit.outcome.stop_reason != "converged" for trial in trials)
    ending = f"; {stuck:,} of {len(trials):,} runs did not converge." if stuck else "."
    if len(counts) == 1:
        return f"{name}: {counted(counts[0], 'update')} at every η{ending}"
    return f"{name}: {counts[0]:,} to {counts[-1]:,} updates{ending}"


def _only_rounding_differs(trials: Sequence[Trial]) -> bool:
    first = trials[0]
    is_textbook = first.settings.algorithm != "sklearn"  # whose tolerance does not scale with η
    return is_textbook and first.is_plain_from_zero and len(_counts(trials)) > 1
