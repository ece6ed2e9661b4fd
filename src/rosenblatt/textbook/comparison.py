"""Several traced runs on one data set: where they part, and what the theory says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.arrays import is_sparse
from rosenblatt.common.messages import tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.io.builtin import BUILT_IN
from rosenblatt.separability import Separability, check_separability
from rosenblatt.textbook.points import read_points
from rosenblatt.textbook.traces import Lesson, Trial, trace_run

MAX_SEPARATED_CELLS = 200_000
_SECONDS_TO_SEPARATE = 5


class Agreement(NamedTuple):
    """Of the first run with another."""

    same_plane: bool
    first_difference: int | None  # the update; None also where one of them recorded none


@dataclass(frozen=True)
class Comparison:
    lesson: Lesson
    trials: list[Trial]
    agreements: list[Agreement]  # for each trial after the first
    bounded: list[bool]  # whether each converged within the terms of Novikoff's theorem
    answer: Separability | None  # where the data is small, and a run has something to learn from it


def compare_runs(
    lesson: Lesson, runs: Sequence[Any], reporter: Reporter, *, brief: bool, for_page: bool
) -> Comparison:
    """Trace a run for each of the settings in ``runs``."""
    dataset, answer = lesson.dataset, None
    with reporter.stage("Training") as progress:
        trials = [trace_run(lesson, run, progress, brief=brief, for_page=for_page) for run in runs]
        bounded = [_is_bounded(trial, is_sparse(dataset.X)) for trial in trials]
        is_wanted = for_page or any(bounded) or not all(trial.converged for trial in trials)
        if is_wanted and dataset.n_rows * dataset.n_features <= MAX_SEPARATED_CELLS:
            answer = _separability(lesson)
    for trial in trials:
        if trial.trace and not trial.is_fully_traced and not brief:
            sizes = {"count": len(trial.trace), "updates": trial.fit.outcome.updates}
            lack = tr("The {name} run is too long to record: ", name=tr(trial.settings.algorithm))
            reporter.note(
                lack
                + tr("its steps are the first {count} of {updates}. ", **sizes)
                + tr("Its result is whole.")
            )
    first, *others = trials
    agreements = [Agreement(_same_plane(first, t), _first_difference(first, t)) for t in others]
    return Comparison(lesson, trials, agreements, bounded, answer)


def built_in_lessons() -> list[Comparison]:
    """Those of two columns and two classes, with no run as yet. The book's example comes first."""
    names = sorted(
        set(BUILT_IN) - {"iris"}, key=lambda name: (name != "textbook", "iris" in name, name)
    )
    lessons = [
        Lesson(**vars(read_points(name, ReadOptions(), Reporter(), False))) for name in names
    ]
    return [Comparison(lesson, [], [], [], _separability(lesson)) for lesson in lessons]


def _separability(lesson: Lesson) -> Separability:
    return check_separability(lesson.cells, lesson.labels, time_limit=_SECONDS_TO_SEPARATE)


def _is_bounded(trial: Trial, on_sparse_rows: bool) -> bool:
    given = vars(trial.settings)
    has_slow_intercept = trial.settings.algorithm == "sklearn" and on_sparse_rows
    return (
        trial.converged
        and trial.is_linear
        and trial.is_plain_from_zero
        and given.get("order") != "batch"
        and given.get("fit_intercept", True)
        and not has_slow_intercept
    )


def _same_plane(one: Trial, other: Trial) -> bool:
    if one.plane is None or other.plane is None:
        return False
    if one.plane.dtype == other.plane.dtype == object:
        return bool((one.plane == other.plane).all())
    ours, theirs = nearest_floats(one.plane), nearest_floats(other.plane)
    return bool(np.abs(ours - theirs).max() <= 1e-9 * np.abs(ours).max())


def _first_difference(one: Trial, other: Trial) -> int | None:
    if one.trace is None or other.trace is None:
        return None
    shared = min(len(one.trace), len(other.trace)) + 1
    differs = one.trace.rows[:shared] != other.trace.rows[:shared]
    differs |= one.trace.epochs[:shared] != other.trace.epochs[:shared]
    if one.settings.order == "batch":  # it names no row, so compare how many it was made from
        differs[1:] |= one.trace.mistakes[: shared - 1] != other.trace.mistakes[: shared - 1]
    if differs.any():
        return int(differs.argmax())
    updates = sorted(trial.fit.outcome.updates for trial in (one, other))
    return shared if updates[0] < shared <= updates[1] else None
