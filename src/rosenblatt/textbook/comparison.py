"""Comparing traced runs on one data set, with each other and with what the theory says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rosenblatt.common.arrays import is_sparse
from rosenblatt.common.messages import counted, hint, tr, translated
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.io.builtin import BUILT_IN
from rosenblatt.separability import Separability, check_separability
from rosenblatt.textbook.findings import Finding, is_contradiction, summary
from rosenblatt.textbook.points import read_points
from rosenblatt.textbook.traces import Lesson, RunSettings, Trial, trace_run

#: Larger data is not tested for separability unless the user asks, with ``separable``.
MAX_SEPARATED_CELLS = 200_000
_SECONDS_TO_SEPARATE = 5


@dataclass(frozen=True)
class Comparison:
    """Some runs on one lesson."""

    lesson: Lesson
    trials: list[Trial]
    #: Whether the classes are separable. None if the data is large, or if no run needs to know.
    answer: Separability | None


def compare_runs(
    lesson: Lesson, runs: Sequence[RunSettings], reporter: Reporter, *, brief: bool, for_page: bool
) -> Comparison:
    """Trace a run for each of the settings in ``runs``."""
    with reporter.stage("Training") as progress:
        trials = [trace_run(lesson, run, progress, brief=brief, for_page=for_page) for run in runs]
        has_bound = any(meets_novikoff_conditions(trial, lesson) for trial in trials)
        any_unconverged = any(not trial.converged for trial in trials)
        is_small = lesson.dataset.n_rows * lesson.dataset.n_features <= MAX_SEPARATED_CELLS
        answer = None
        if is_small and (for_page or has_bound or any_unconverged):
            answer = _separability(lesson)
    for trial in trials:
        if trial.trace and not trial.is_fully_traced and not brief:
            reporter.note(_cut_short_note(trial, len(trial.trace)))
    return Comparison(lesson, trials, answer)


def built_in_lessons() -> list[Comparison]:
    """Return the built-in sets of two columns and two classes, with no run as yet."""
    # The book's example comes first, then the logic gates, and then the irises.
    names = sorted(set(BUILT_IN) - {"textbook", "iris"})
    gates = [name for name in names if "iris" not in name]
    irises = [name for name in names if "iris" in name]
    comparisons = []
    for name in ["textbook", *gates, *irises]:
        lesson = Lesson.of(read_points(name, ReadOptions(), Reporter(), scale=False))
        comparisons.append(Comparison(lesson, [], _separability(lesson)))
    return comparisons


def _separability(lesson: Lesson) -> Separability:
    return check_separability(lesson.cells, lesson.labels, time_limit=_SECONDS_TO_SEPARATE)


def _cut_short_note(trial: Trial, n_recorded: int) -> str:
    updates = trial.outcome.updates
    text = tr("The {name} run is too long to record: ", name=tr(trial.settings.algorithm))
    text += tr("its steps are the first {count} of {updates}. ", count=n_recorded, updates=updates)
    return text + tr("Its result is whole.")


# A run and the theory


def meets_novikoff_conditions(trial: Trial, lesson: Lesson) -> bool:
    """Whether the run converged, and is one whose updates Novikoff's theorem bounds."""
    # On sparse rows, scikit-learn moves the intercept by smaller steps than the weights.
    has_slow_intercept = trial.settings.algorithm == "sklearn" and is_sparse(lesson.dataset.X)
    return (
        trial.converged
        and trial.is_linear
        and trial.is_plain_from_zero
        and trial.order != "batch"
        and trial.has_intercept
        and not has_slow_intercept
    )


def diagnosis_lines(comparison: Comparison) -> Iterator[str]:
    """Say whether the runs that did not converge lacked epochs, or never could converge."""
    if all(trial.converged for trial in comparison.trials):
        return
    if comparison.answer is None:
        yield tr("'rosenblatt separable' tells whether any plane separates these classes.")
        return
    dataset = comparison.lesson.dataset
    finding = Finding(
        comparison.answer, dataset.labels, dataset.classes.tolist(), comparison.lesson.rows
    )
    stuck = [trial for trial in comparison.trials if trial.is_linear and not trial.converged]
    # The answer says nothing of a kernel, unless one point has two labels, which defeats them all.
    if not stuck and not is_contradiction(finding):
        yield summary(finding)[0]
        yield tr("That is for a plane. Whether this kernel separates the classes was not checked.")
        return
    yield from summary(finding)
    if not comparison.answer.separable:
        return
    stop_reasons = {trial.outcome.stop_reason for trial in stuck}
    if not all(trial.has_intercept for trial in stuck):
        yield tr("That is with an intercept, which this run was denied.")
    elif "max_iter" in stop_reasons:
        yield hint("Allow more with {epochs}, or try {scale=True}, which often takes far fewer.")
    elif "no_improvement" in stop_reasons:
        yield hint("The run gave up early on its loss. With {tol='none'} it goes on.")


# Two runs


def agreement_line(one: Trial, other: Trial) -> str:
    """Say whether two runs agree, and if not, where they part and why."""
    first = translated(one.settings.algorithm)
    if first.isascii():
        first = first.capitalize()
    names = tr("{one} and {other} ", one=first, other=translated(other.settings.algorithm))
    return names + _agreement(one, other)


def _agreement(one: Trial, other: Trial) -> str:
    is_same_plane = _is_same_plane(one, other)
    if one.trace is None or other.trace is None:
        if is_same_plane:
            return tr("agree on the final weights.")
        return tr("differ in their final weights.")

    step = _first_difference(one, other)
    if step is not None:
        cause = _cause_of_difference(one, other, step)
        return tr("differ from update {step} on.", step=step) + cause

    count = counted(min(len(one.trace), len(other.trace)), "update")
    if not (one.is_fully_traced and other.is_fully_traced):
        ending = tr("the same weights") if is_same_plane else tr("different weights")
        text = "share the first {count}, which were compared, and end on {ending}."
        return tr(text, count=count, ending=ending)
    if is_same_plane:
        return tr("agree: the same {count}, and the same w and b.", count=count)
    return tr("update on the same rows, {count} in all, but do not end on one line.", count=count)


def _is_same_plane(one: Trial, other: Trial) -> bool:
    """Whether the final weights are equal: exactly for two exact runs, and else up to rounding."""
    if one.plane is None or other.plane is None:
        return False
    if one.plane.dtype == other.plane.dtype == object:
        return bool((one.plane == other.plane).all())
    ours = nearest_floats(one.plane)
    theirs = nearest_floats(other.plane)
    return bool(np.abs(ours - theirs).max() <= 1e-9 * np.abs(ours).max())


def _first_difference(one: Trial, other: Trial) -> int | None:
    """Return the number of the first update that differs, as far as both traces go."""
    assert one.trace is not None and other.trace is not None
    # Entry 0 of a trace's columns is the start, so an entry's index is its update's number.
    end = min(len(one.trace), len(other.trace)) + 1
    differs = one.trace.rows[:end] != other.trace.rows[:end]
    differs |= one.trace.epochs[:end] != other.trace.epochs[:end]
    if one.order == "batch":
        # A batch update names no row, so compare how many mistakes it was made from.
        differs[1:] |= one.trace.mistakes[: end - 1] != other.trace.mistakes[: end - 1]
    if differs.any():
        return int(differs.argmax())
    fewer, more = sorted([one.outcome.updates, other.outcome.updates])
    only_one_goes_on = fewer < end <= more
    return end if only_one_goes_on else None


def _cause_of_difference(one: Trial, other: Trial, step: int) -> str:
    """Return a sentence on why two runs part at that step, or nothing if no cause is known."""
    algorithms = {one.settings.algorithm, other.settings.algorithm}
    if not (one.is_linear and other.is_linear):
        return tr(" With a kernel, the dual learns another kind of boundary.")
    if "dual" in algorithms and not one.starts_at_zero:
        return hint(" They start apart: {init} sets α in the dual, and w elsewhere.")
    if not (one.has_intercept and other.has_intercept):
        return tr(" Only one of them has an intercept.")
    if one.margin or other.margin:
        return tr(" Only the primal form asks for a margin.")
    shorter = min(one.outcome, other.outcome, key=lambda outcome: outcome.updates)
    if shorter.stop_reason == "cycle" and step > shorter.updates:
        if one.order == "batch" and "dual" in algorithms and _is_same_plane(one, other):
            return tr(" A batch that sums to zero moves α, but not w.")
        return tr(" One of them had found a cycle, and stopped.")
    if "delta" in algorithms:
        return tr(" A score of exactly 0 is always a mistake, except to the delta rule.")
    if one.is_plain_from_zero and not one.is_exact:
        return hint(" They round differently; with {exact=True} they agree.")
    return ""
