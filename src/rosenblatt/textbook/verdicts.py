"""What is to be said of a run: why it stopped, what rounding did, and whether others agree."""

from collections.abc import Iterator, Sequence

from rosenblatt.common.messages import counted, hint, shortened, tr, translated
from rosenblatt.common.notation import told_apart
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.textbook.comparison import Agreement
from rosenblatt.textbook.findings import Finding, Separability, is_contradiction, summary
from rosenblatt.textbook.traces import Lesson, Trial


def lesson_line(lesson: Lesson) -> str:
    dataset, classes = lesson.dataset, map(shortened, lesson.dataset.classes.tolist())
    columns = counted(dataset.n_features, "scaled column" if lesson.is_scaled else "column")
    return size_line(lesson.name, dataset.n_rows, columns) + signs_line(*classes)


def size_line(name: str, rows: int, columns: str) -> str:
    return tr("{name}: {rows}, {columns}. ", name=name, rows=counted(rows, "row"), columns=columns)


def signs_line(negative: str, positive: str) -> str:
    return tr("Class {plus} is positive, and {minus} negative.", plus=positive, minus=negative)


def stop_lines(trial: Trial, rows: int) -> Iterator[str]:
    outcome = trial.fit.outcome
    yield tr("It gets {errors} of {rows} rows wrong.", errors=trial.errors, rows=rows)
    yield tr(
        "Stopped after {updates} in {count} ({reason}): {why}.",
        updates=counted(outcome.updates, "update"),
        count=counted(outcome.epochs, "epoch"),
        reason=translated(outcome.stop_reason),
        why=translated(STOP_REASONS[outcome.stop_reason]),
    )


def rounding_lines(trial: Trial, lesson: Lesson) -> Iterator[str]:
    rounding, departure = trial.rounding, trial.departure
    if rounding is None:
        return
    if departure is not None:
        unmade = tr(", which it never made") * (departure.step > trial.fit.outcome.updates)
        place = {"step": departure.step, "unmade": unmade}
        yield tr(
            "Rounding took it off the exact path at update {step}{unmade}; try {exact=True}.",
            **place,
        )
        exact, rounded = told_apart(departure.exact_score, departure.float_score)
        yield tr(
            "There row {row} scores exactly {true}, but {rounded} in floats, which made it {what}.",
            row=str(lesson.rows[departure.row]),
            true=exact,
            rounded=rounded,
            what=tr("a mistake") if departure.mistake_in_floats else tr("no mistake"),
        )
    elif rounding.is_whole:
        yield tr("Rounding changed nothing: exact arithmetic makes the same updates.")
    else:
        shared = counted(rounding.shared_updates, "update")
        yield tr(
            "Rounding changed nothing in the first {shared}; later ones were not checked.",
            shared=shared,
        )


def agreement_line(one: Trial, other: Trial, agreement: Agreement) -> str:
    first, second = (translated(trial.settings.algorithm) for trial in (one, other))
    names, (same_end, step) = (
        tr(
            "{one} and {other} ", one=first.capitalize() if first.isascii() else first, other=second
        ),
        agreement,
    )
    if one.trace is None or other.trace is None:
        return names + (
            tr("agree on the final weights.") if same_end else tr("differ in their final weights.")
        )
    if step is not None:
        return (
            names
            + tr("differ from update {step} on.", step=step)
            + _cause(one, other, step, same_end)
        )
    count = counted(min(len(one.trace), len(other.trace)), "update")
    if not (one.is_fully_traced and other.is_fully_traced):
        ending = tr("the same weights") if same_end else tr("different weights")
        return names + tr(
            "share the first {count}, which were compared, and end on {ending}.",
            count=count,
            ending=ending,
        )
    if same_end:
        return names + tr("agree: the same {count}, and the same w and b.", count=count)
    return names + tr(
        "update on the same rows, {count} in all, but do not end on one line.", count=count
    )


def _cause(one: Trial, other: Trial, step: int, same_end: bool) -> str:
    forms = {one.settings.algorithm, other.settings.algorithm}
    if not (one.is_linear and other.is_linear):
        return tr(" With a kernel, the dual learns another kind of boundary.")
    if "dual" in forms and not one.starts_at_zero:
        return hint(" They start apart: {init} sets α in the dual, and w elsewhere.")
    if not all(getattr(trial.settings, "fit_intercept", True) for trial in (one, other)):
        return tr(" Only one of them has an intercept.")
    if any(getattr(trial.settings, "margin", 0) for trial in (one, other)):
        return tr(" Only the primal form asks for a margin.")
    shorter = min(one.fit.outcome, other.fit.outcome, key=lambda outcome: outcome.updates)
    if shorter.stop_reason == "cycle" and step > shorter.updates:
        if one.settings.order == "batch" and "dual" in forms and same_end:
            return tr(" A batch that sums to zero moves α, but not w.")
        return tr(" One of them had found a cycle, and stopped.")
    if "delta" in forms:
        return tr(" A score of exactly 0 is always a mistake, except to the delta rule.")
    is_plain = one.is_plain_from_zero and not one.settings.exact
    return hint(" They round differently; with {exact=True} they agree.") if is_plain else ""


def diagnosis_lines(
    trials: Sequence[Trial], lesson: Lesson, answer: Separability | None
) -> Iterator[str]:
    """Whether the runs that did not converge lacked epochs, or never could."""
    dataset = lesson.dataset
    if all(trial.converged for trial in trials):
        return
    if answer is None:
        yield tr("'rosenblatt separable' tells whether any plane separates these classes.")
        return
    finding = Finding(answer, dataset.labels, dataset.classes.tolist(), lesson.rows)
    stuck = [trial for trial in trials if not trial.converged and trial.is_linear]
    if not (stuck or is_contradiction(finding)):  # no kernel tells a point from itself
        yield summary(finding)[0]
        yield tr("That is for a plane. Whether this kernel separates the classes was not checked.")
        return
    yield from summary(finding)
    if not answer.separable:
        return
    if not all(getattr(trial.settings, "fit_intercept", True) for trial in stuck):
        yield tr("That is with an intercept, which this run was denied.")
    elif any(trial.fit.outcome.stop_reason == "max_iter" for trial in stuck):
        yield hint("Allow more with {epochs}, or try {scale=True}, which often takes far fewer.")
    elif any(trial.fit.outcome.stop_reason == "no_improvement" for trial in stuck):
        yield hint("The run gave up early on its loss. With {tol='none'} it goes on.")
