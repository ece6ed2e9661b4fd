"""What ``trace`` prints: the book's table of each run, as text and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted, language, shortened, tr, translated
from rosenblatt.common.notation import finite, linear_sum, number, vector
from rosenblatt.common.rationals import fractions, nearest_floats
from rosenblatt.common.report import aligned
from rosenblatt.models.kernel_model import Kernel
from rosenblatt.models.training_run import Step, Trace
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.textbook import verdicts
from rosenblatt.textbook.comparison import Comparison
from rosenblatt.textbook.findings import beside_bound
from rosenblatt.textbook.phrases import phrases_in
from rosenblatt.textbook.traces import (
    STEPS_AT_EACH_END,
    Lesson,
    Trial,
    affordable_steps,
    spelt_start,
)

_MAX_STEPS = 40  # of a longer run, the first and the last few are shown
_MAX_ENTRIES = 6  # of a vector in the table
_MAX_ALPHAS = 5  # named one by one
_MAX_TERMS = 12  # of the result, and rows of the Gram matrix


def trace_lines(runs: Comparison, everything: bool) -> Iterator[str]:
    lesson, (first, *others), answer = runs.lesson, runs.trials, runs.answer
    yield verdicts.lesson_line(lesson)
    for trial, is_bounded in zip(runs.trials, runs.bounded, strict=True):
        yield from ("", heading(trial), "")
        yield from _gram(trial, lesson)
        yield from _table(trial, lesson, everything)
        yield from _result(trial, lesson, everything)
        yield from verdicts.stop_lines(trial, lesson.dataset.n_rows)
        if is_bounded and answer and answer.separable:
            yield beside_bound(answer, trial.fit.outcome.updates)
        yield from verdicts.rounding_lines(trial, lesson)
    agreements = list(map(verdicts.agreement_line, [first] * len(others), others, runs.agreements))
    for lines in (agreements, list(verdicts.diagnosis_lines(runs.trials, lesson, answer))):
        yield from ["", *lines] if lines else []


def heading(trial: Trial) -> str:
    name, settings = trial.name(phrases_in(language.get())), trial.settings
    arithmetic = tr("exact") if getattr(settings, "exact", False) else tr("in floats")
    order = getattr(settings, "order", None) or ("shuffle" if settings.shuffle else "cyclic")
    line = tr(
        "{name}: η = {eta}, from {start}, {order}, {arithmetic}",
        name=name[0].upper() + name[1:],
        eta=number(settings.eta0),
        start=trial.start,
        order=translated(f"{order} order")
        if isinstance(order, str)
        else tr("given order, then cyclic"),
        arithmetic=arithmetic,
    )
    if margin := getattr(settings, "margin", 0):
        line += tr(", with the margin {margin}", margin=number(margin))
    if start := getattr(settings, "intercept_init", 0):
        line += tr(", with b from {start}", start=spelt_start(start))
    return line if getattr(settings, "fit_intercept", True) else line + tr(", with b fixed")


def _gram(trial: Trial, lesson: Lesson) -> Iterator[str]:
    if trial.gram is not None and len(trial.gram) <= _MAX_TERMS:
        gram = fractions(trial.gram) if trial.settings.exact else trial.gram
        rows = [[str(i), *map(number, row)] for i, row in zip(lesson.rows, gram, strict=True)]
        yield from aligned([["Gram", *map(str, lesson.rows)], *rows])
        yield ""


def _table(trial: Trial, lesson: Lesson, everything: bool) -> Iterator[str]:
    if (trace := trial.trace) is None:
        return
    updates = trial.fit.outcome.updates
    if everything or updates <= _MAX_STEPS:
        head, tail = trace[:], trial.ending
    else:
        head = trace[:STEPS_AT_EACH_END]
        recorded = trace[max(len(head), len(trace) - STEPS_AT_EACH_END) :]
        tail = [*recorded, *trial.ending][-STEPS_AT_EACH_END:]
    entries = None if everything else _MAX_ENTRIES
    cells = [step_cells(step, trial, lesson, entries) for step in [trace.start, *head, *tail]]
    lines = aligned([list(map(translated, cells[0])), *(list(row.values()) for row in cells)])
    if left_out := updates - len(head) - len(tail):
        most = affordable_steps(lesson.dataset, trial.settings)
        shown = tr("them") if updates <= most else tr("the first {count}", count=most)
        remedy = "" if everything else tr(" ({all=True} shows {shown})", shown=shown)
        lines.insert(len(lines) - len(tail), f"   … {counted(left_out, 'more update')}" + remedy)
    yield from lines
    yield ""


def step_cells(
    step: Step, trial: Trial, lesson: Lesson, most: int | None, spell: Callable[[Any], str] = number
) -> dict[str, str]:
    """By their columns' English names. A vector shows its first ``most`` entries."""
    row = "" if step.step == 0 else tr("batch") if step.row is None else str(lesson.rows[step.row])
    cells = {"step": str(step.step), "epoch": str(step.epoch or ""), "row": row}
    if step.alpha is not None and len(step.alpha) <= _MAX_ENTRIES:
        cells["α"] = vector(step.alpha, None, spell)
    elif step.alpha is not None and trial.settings.order != "batch":
        cells["α[row]"] = "" if step.row is None else spell(step.alpha[step.row])
    if step.coef is not None and "α" not in cells:
        cells["w"] = vector(step.coef, most, spell)
    totals = {"b": step.intercept, "loss": step.loss, "worst": step.worst_loss}
    return (
        cells | {k: spell(value) for k, value in totals.items()} | {"mistakes": str(step.mistakes)}
    )


def _result(trial: Trial, lesson: Lesson, everything: bool) -> Iterator[str]:
    model: Any = trial.fit.model
    most = None if everything else _MAX_TERMS
    if isinstance(model, VotedModel):
        yield tr(
            "f(x) is the weighted vote of {voters}.",
            voters=counted(len(model.votes[0]), "weight vector"),
        )
        return
    keep = getattr(trial.settings, "keep", "last")
    if keep == "average":
        yield tr("Kept: the mean of the weights.")
    elif keep == "pocket":
        yield tr("Kept: the weights with the fewest errors.")
    if trial.alpha is not None:
        yield _alpha(trial.alpha, lesson, most)
    factors: Any
    if trial.plane is not None:
        factors, names = trial.plane[:-1], lesson.column_names(phrases_in(language.get()), most)
        yield f"w = {vector(factors, most)}, b = {number(trial.intercept)}"
    else:
        assert trial.alpha is not None
        rows, signs = model.support.rows, lesson.dataset.signs(1).tolist()
        factors = [trial.alpha[i] * signs[i] for i in rows]
        names = [tr("K(row {row}, x)", row=str(lesson.rows[i])) for i in rows]
        yield kernel_formula(model.support.kernel)
    function = getattr(trial.settings, "activation", "sign")
    if len(factors[:most]) == len(factors):
        yield f"f(x) = {function}({linear_sum(factors, [*map(shortened, names)], trial.intercept)})"
    else:
        inner = (
            "w·x" if trial.plane is not None else "Σ α[j]·y[j]·" + tr("K(row {row}, x)", row="j")
        )
        yield f"f(x) = {function}({linear_sum([1], [inner], trial.intercept)})"


def _alpha(alpha: np.ndarray, lesson: Lesson, most: int | None) -> str:
    support = np.flatnonzero(alpha != 0)
    if len(alpha[:most]) == len(alpha) or not len(support):
        return f"α = {vector(alpha, most)}"
    shown = support[: most and _MAX_ALPHAS]
    entries = [f"α[{lesson.rows[i]}] = {number(alpha[i])}" for i in shown]
    entries += ["…"] * (len(entries) < len(support))
    return tr(
        "α is not 0 on {count} of {rows} rows: ", count=len(support), rows=len(alpha)
    ) + ", ".join(entries)


def kernel_formula(kernel: Kernel) -> str:
    if kernel.function == "rbf":
        return f"K(x, z) = exp({linear_sum([-kernel.gamma], ['‖x - z‖²'], 0)})"
    return f"K(x, z) = ({linear_sum([kernel.gamma], ['x·z'], kernel.coef0)})^{kernel.degree}"


def floats(values: Any) -> Any:
    return None if values is None else nearest_floats(values).tolist()


def sweep_record(lesson: Lesson, series: Sequence[Sequence[Trial]]) -> dict[str, Any]:
    return _data(lesson) | {"runs": [_run(trial) for each in series for trial in each]}


def trace_record(runs: Comparison) -> dict[str, Any]:
    lesson, answer = runs.lesson, runs.answer
    return _data(lesson) | {
        "runs": [_traced_run(lesson, trial) for trial in runs.trials],
        "separable": answer.separable if answer else None,
        "mistake_bound": finite(answer.mistake_bound) if answer else None,
    }


def _data(lesson: Lesson) -> dict[str, Any]:
    dataset = lesson.dataset
    return {"rows": dataset.n_rows, "features": dataset.n_features, "classes": dataset.classes}


def _run(trial: Trial) -> dict[str, Any]:
    settings, outcome = trial.settings, trial.fit.outcome
    return {
        "algorithm": settings.algorithm,
        "eta": float(settings.eta0),
        "init": trial.init,
        "exact": getattr(settings, "exact", False),
        "updates": outcome.updates,
        "epochs": outcome.epochs,
        "stop_reason": outcome.stop_reason,
        "coef": None if trial.plane is None else floats(trial.plane[:-1]),
        "intercept": floats(trial.intercept),
        "errors": trial.errors,
    }


def _traced_run(lesson: Lesson, trial: Trial) -> dict[str, Any]:
    record = _run(trial) | {
        "steps": [] if trial.trace is None else _steps(lesson, trial.trace),
        "first_rounding_step": trial.departure.step if trial.departure else None,
        "rounding_checked": bool(trial.rounding and trial.rounding.is_whole),
    }
    if trial.settings.algorithm == "dual":
        record |= {"alpha": floats(trial.alpha), "gram": floats(trial.gram)}
    return record


def _steps(lesson: Lesson, trace: Trace) -> list[dict[str, Any]]:
    count = len(trace) + 1
    columns = {
        "step": range(count),
        "epoch": trace.epochs.tolist(),
        "row": [None if row < 0 else lesson.rows.item(row) for row in trace.rows.tolist()],
        "coef": floats(trace.coefs) or [None] * count,
        "intercept": floats(trace.intercepts),
        **({} if trace.alphas is None else {"alpha": floats(trace.alphas)}),
        "loss": floats(trace.losses),
        "worst_loss": floats(trace.worst_losses),
        "mistakes": trace.mistakes.tolist(),
    }
    return [{name: column[step] for name, column in columns.items()} for step in range(1, count)]
