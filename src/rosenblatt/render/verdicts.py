"""What is to be said of a run: why it stopped, what rounding did, and whether others agree."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from rosenblatt.messages import counted
from rosenblatt.models.fit import STOP_REASONS
from rosenblatt.rationals import nearest_floats
from rosenblatt.render.notation import told_apart
from rosenblatt.render.separability import Finding, beside_bound, is_contradiction, summary
from rosenblatt.separability import Separability, check_separability
from rosenblatt.teaching.traces import Lesson, Trial
from rosenblatt.training.dataset import Dataset

MAX_SEPARATED_CELLS = 200_000
_SECONDS_TO_SEPARATE = 5


def stop_lines(trial: Trial, dataset: Dataset) -> Iterator[str]:
    outcome = trial.fit.outcome
    yield f"It gets {trial.errors(dataset):,} of {dataset.n_rows:,} rows wrong."
    yield (
        f"Stopped after {counted(outcome.updates, 'update')} in {counted(outcome.epochs, 'epoch')} "
        f"({outcome.stop_reason}): {STOP_REASONS[outcome.stop_reason]}."
    )


def rounding_lines(trial: Trial, lesson: Lesson) -> Iterator[str]:
    rounding, departure = trial.rounding, trial.departure
    if rounding is None:
        return
    if departure is not None:
        verdict = "a mistake" if departure.mistake_in_floats else "no mistake"
        unmade = ", which it never made" * (departure.step > trial.fit.outcome.updates)
        place = f"update {departure.step:,}{unmade}"
        yield f"Rounding took it off the exact path at {place}; try --exact."
        exact, rounded = told_apart(departure.exact_score, departure.float_score)
        yield (
            f"There row {lesson.rows[departure.row]} scores exactly {exact}, "
            f"but {rounded} in floats, which made it {verdict}."
        )
    elif rounding.is_whole:
        yield "Rounding changed nothing: exact arithmetic makes the same updates."
    else:
        shared = counted(rounding.shared_updates, "update")
        yield f"Rounding changed nothing in the first {shared}; later ones were not checked."


def agreement_line(one: Trial, other: Trial) -> str:
    names = f"{one.settings.algorithm.capitalize()} and {other.settings.algorithm}"
    same_end = _same_plane(one, other)
    if one.trace is None or other.trace is None:
        return f"{names} {'agree on the' if same_end else 'differ in their'} final weights."
    step = _first_difference(one, other)
    if step is not None:
        return f"{names} differ from update {step:,} on.{_cause(one, other, step)}"
    count = counted(min(len(one.trace), len(other.trace)), "update")
    if not (one.is_fully_traced and other.is_fully_traced):
        ending = "the same" if same_end else "different"
        return f"{names} share the first {count}, which were compared, and end on {ending} weights."
    if same_end:
        return f"{names} agree: the same {count}, and the same w and b."
    return f"{names} update on the same rows, {count} in all, but do not end on one line."


def _same_plane(one: Trial, other: Trial) -> bool:
    if one.plane is None or other.plane is None:
        return False
    if one.plane.dtype == other.plane.dtype == object:
        return bool((one.plane == other.plane).all())
    ours, theirs = nearest_floats(one.plane), nearest_floats(other.plane)
    return bool(np.abs(ours - theirs).max() <= 1e-9 * np.abs(ours).max())


def _first_difference(one: Trial, other: Trial) -> int | None:
    assert one.trace is not None and other.trace is not None
    shared = min(len(one.trace), len(other.trace)) + 1
    differs = one.trace.rows[:shared] != other.trace.rows[:shared]
    differs |= one.trace.epochs[:shared] != other.trace.epochs[:shared]
    if one.settings.order == "batch":  # it names no row, so compare how many it was made from
        differs[1:] |= one.trace.mistakes[: shared - 1] != other.trace.mistakes[: shared - 1]
    if differs.any():
        return int(differs.argmax())
    updates = sorted(trial.fit.outcome.updates for trial in (one, other))
    return shared if updates[0] < shared <= updates[1] else None


def _cause(one: Trial, other: Trial, step: int) -> str:
    forms = {one.settings.algorithm, other.settings.algorithm}
    if not (_is_linear(one) and _is_linear(other)):
        return " With a kernel, the dual learns another kind of boundary."
    if "dual" in forms and one.init != 0:
        return " They start apart: --init sets α in the dual, and w elsewhere."
    if not all(getattr(trial.settings, "fit_intercept", True) for trial in (one, other)):
        return " Only one of them has an intercept."
    if any(getattr(trial.settings, "margin", 0) for trial in (one, other)):
        return " Only the primal form asks for a margin."
    shorter = min(one.fit.outcome, other.fit.outcome, key=lambda outcome: outcome.updates)
    if shorter.stop_reason == "cycle" and step > shorter.updates:
        if one.settings.order == "batch" and "dual" in forms and _same_plane(one, other):
            return " A batch that sums to zero moves α, but not w."
        return " One of them had found a cycle, and stopped."
    if "delta" in forms:
        return " A score of exactly 0 is always a mistake, except to the delta rule."
    is_plain = one.is_plain_from_zero and not one.settings.exact
    return " They round differently; with --exact they agree." if is_plain else ""


def separability_of(dataset: Dataset, trials: Sequence[Trial]) -> Separability | None:
    """The check, where the data is small and a run has something to learn from it."""
    wanted = any(_is_stuck(trial) or _is_bounded(trial, dataset) for trial in trials)
    if not wanted or dataset.n_rows * dataset.n_features > MAX_SEPARATED_CELLS:
        return None
    return check_separability(dataset.X, dataset.labels, time_limit=_SECONDS_TO_SEPARATE)


def bound_lines(trial: Trial, dataset: Dataset, answer: Separability | None) -> Iterator[str]:
    if answer is not None and answer.separable and _is_bounded(trial, dataset):
        yield beside_bound(answer, trial.fit.outcome.updates)


def diagnosis_lines(
    trials: Sequence[Trial], lesson: Lesson, answer: Separability | None
) -> Iterator[str]:
    """Whether the runs that did not converge lacked epochs, or never could."""
    dataset = lesson.dataset
    if not any(map(_is_stuck, trials)):
        return
    if answer is None:
        yield "'rosenblatt separable' tells whether any plane separates these classes."
        return
    finding = Finding(answer, dataset.labels, dataset.classes.tolist(), lesson.rows)
    stuck = [trial for trial in trials if _is_stuck(trial) and _is_linear(trial)]
    if not (stuck or is_contradiction(finding)):  # no kernel tells a point from itself
        yield summary(finding)[0]
        yield "That is for a plane. Whether this kernel separates the classes was not checked."
        return
    yield from summary(finding)
    if not answer.separable:
        return
    if not all(getattr(trial.settings, "fit_intercept", True) for trial in stuck):
        yield "That is with an intercept, which this run was denied."
    elif any(trial.fit.outcome.stop_reason == "max_iter" for trial in stuck):
        yield "Allow more with --epochs, or try --scale, which often takes far fewer."
    elif any(trial.fit.outcome.stop_reason == "no_improvement" for trial in stuck):
        yield "The run gave up early on its loss. With --tol none it goes on."


def _is_linear(trial: Trial) -> bool:
    return getattr(trial.settings, "kernel", "linear") == "linear"


def _is_stuck(trial: Trial) -> bool:
    return trial.fit.outcome.stop_reason != "converged"


def _is_bounded(trial: Trial, dataset: Dataset) -> bool:
    """Whether it converged within the terms of Novikoff's theorem."""
    given = vars(trial.settings)
    has_slow_intercept = trial.settings.algorithm == "sklearn" and sparse.issparse(dataset.X)
    return (
        trial.fit.outcome.stop_reason == "converged"
        and _is_linear(trial)
        and trial.is_plain_from_zero
        and given.get("order") != "batch"
        and given.get("fit_intercept", True)
        and not has_slow_intercept
    )
