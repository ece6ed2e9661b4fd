"""What ``trace`` prints: the book's table of each run, as text and as JSON.

The JSON of ``sweep`` is here too, since it is that of ``trace`` without the steps.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import counted, shortened, tr, translated
from rosenblatt.common.notation import Number, finite, linear_sum, number, told_apart, vector
from rosenblatt.common.rationals import fractions, nearest_floats
from rosenblatt.common.report import aligned
from rosenblatt.common.settings import TextbookSettings
from rosenblatt.models.kernel_model import Kernel
from rosenblatt.models.training_run import STOP_REASONS, Step, Trace
from rosenblatt.models.voted_model import VotedModel
from rosenblatt.textbook.comparison import (
    Comparison,
    agreement_line,
    diagnosis_lines,
    meets_novikoff_conditions,
)
from rosenblatt.textbook.findings import updates_beside_bound
from rosenblatt.textbook.traces import (
    STEPS_AT_EACH_END,
    Lesson,
    Trial,
    affordable_steps,
    start_text,
)

#: Of a longer run, the table shows only the first and the last few steps.
_MAX_STEPS = 40
#: The table shows this many entries of a vector.
_MAX_ENTRIES = 6
#: The result shows this many terms of ``f(x)``.
MAX_TERMS = 12
#: Of a long ``α``, the result names this many entries that are not 0.
_MAX_ALPHAS = 5
#: A larger Gram matrix is not printed.
MAX_GRAM_ROWS_SHOWN = 12

_ORDER_NAMES = {
    "cyclic": "cyclic order",
    "shuffle": "shuffle order",
    "random_mistake": "random_mistake order",
    "batch": "batch order",
}


class TermNames(NamedTuple):
    """What the terms of ``f(x)`` are called."""

    columns: Sequence[str]
    #: The kernel's value for one row, with the field ``{row}``.
    kernel: str


def trace_lines(runs: Comparison, everything: bool) -> Iterator[str]:
    """Yield what ``trace`` prints. With ``everything``, no step and no weight is left out."""
    lesson = runs.lesson
    yield lesson.introduction()
    for trial in runs.trials:
        yield ""
        yield heading(trial)
        yield ""
        yield from _gram_lines(trial, lesson)
        yield from _table_lines(trial, lesson, everything)
        yield from _result_lines(trial, lesson, everything)
        yield from _stop_lines(trial, lesson)
        if runs.answer and runs.answer.separable and meets_novikoff_conditions(trial, lesson):
            yield updates_beside_bound(runs.answer, trial.outcome.updates)
        yield from _rounding_lines(trial, lesson)

    first, *others = runs.trials
    agreements = [agreement_line(first, other) for other in others]
    diagnosis = list(diagnosis_lines(runs))
    for paragraph in (agreements, diagnosis):
        if paragraph:
            yield ""
            yield from paragraph


def heading(trial: Trial) -> str:
    """Name a run, with the settings that it takes to redo it."""
    if isinstance(trial.order, str):
        order = translated(_ORDER_NAMES[trial.order])
    else:
        order = tr("given order, then cyclic")
    line = tr(
        "{name}: η = {eta}, from {start}, {order}, {arithmetic}",
        name=trial.name[0].upper() + trial.name[1:],
        eta=number(trial.settings.eta0),
        start=start_text(trial.start),
        order=order,
        arithmetic=tr("exact") if trial.is_exact else tr("in floats"),
    )
    if trial.margin:
        line += tr(", with the margin {margin}", margin=number(trial.margin))
    intercept_start = getattr(trial.settings, "intercept_init", 0)
    if intercept_start:
        line += tr(", with b from {start}", start=start_text(intercept_start))
    if not trial.has_intercept:
        line += tr(", with b fixed")
    return line


# The table


def _gram_lines(trial: Trial, lesson: Lesson) -> Iterator[str]:
    gram = gram_table(trial, lesson)
    if gram:
        yield from aligned(gram)
        yield ""


def gram_table(
    trial: Trial, lesson: Lesson, spell: Callable[[Number], str] = number
) -> list[list[str]]:
    """Make the Gram matrix a table under the rows' numbers. It is empty if none is to be shown."""
    if trial.gram is None or len(trial.gram) > MAX_GRAM_ROWS_SHOWN:
        return []
    gram = fractions(trial.gram) if trial.is_exact else trial.gram
    rows = [["Gram", *map(str, lesson.rows)]]
    for row, values in zip(lesson.rows, gram, strict=True):
        rows.append([str(row), *map(spell, values)])
    return rows


def _table_lines(trial: Trial, lesson: Lesson, everything: bool) -> Iterator[str]:
    trace = trial.trace
    if trace is None:
        return
    if everything or trial.outcome.updates <= _MAX_STEPS:
        head = trace[:]
        tail = trial.ending
    else:
        head = trace[:STEPS_AT_EACH_END]
        tail_start = max(len(head), len(trace) - STEPS_AT_EACH_END)
        tail = [*trace[tail_start:], *trial.ending][-STEPS_AT_EACH_END:]

    most_entries = None if everything else _MAX_ENTRIES
    names, *rows = step_table([trace.start, *head, *tail], trial, lesson, most_entries)
    header = [translated(name) for name in names]
    lines = aligned([header, *rows])
    n_left_out = trial.outcome.updates - len(head) - len(tail)
    if n_left_out:
        gap = f"   … {counted(n_left_out, 'more update')}"
        if not everything:
            gap += _how_to_see_more(trial, lesson)
        lines.insert(len(lines) - len(tail), gap)
    yield from lines
    yield ""


def _how_to_see_more(trial: Trial, lesson: Lesson) -> str:
    assert isinstance(trial.settings, TextbookSettings)
    most = affordable_steps(lesson.dataset, trial.settings)
    shown = tr("them") if trial.outcome.updates <= most else tr("the first {count}", count=most)
    return tr(" ({all=True} shows {shown})", shown=shown)


def step_table(
    steps: Sequence[Step],
    trial: Trial,
    lesson: Lesson,
    most_entries: int | None,
    spell: Callable[[Number], str] = number,
) -> list[list[str]]:
    """Make the book's table: the columns' English names, and then a row of cells for each step."""
    rows = [_step_cells(step, trial, lesson, most_entries, spell) for step in steps]
    names = list(rows[0])
    return [names] + [list(row.values()) for row in rows]


def _step_cells(
    step: Step,
    trial: Trial,
    lesson: Lesson,
    most_entries: int | None,
    spell: Callable[[Number], str],
) -> dict[str, str]:
    cells = {"step": str(step.step), "epoch": str(step.epoch or "")}
    if step.step == 0:
        cells["row"] = ""
    elif step.row is None:
        cells["row"] = tr("batch")
    else:
        cells["row"] = str(lesson.rows[step.row])

    # A short α is shown whole, in place of w. Of a long one, only the entry that moved is shown.
    if step.alpha is not None and len(step.alpha) <= _MAX_ENTRIES:
        cells["α"] = vector(step.alpha, None, spell)
    elif step.alpha is not None and trial.order != "batch":
        cells["α[row]"] = "" if step.row is None else spell(step.alpha[step.row])
    if step.coef is not None and "α" not in cells:
        cells["w"] = vector(step.coef, most_entries, spell)

    cells["b"] = spell(step.intercept)
    cells["loss"] = spell(step.loss)
    cells["worst"] = spell(step.worst_loss)
    cells["mistakes"] = str(step.mistakes)
    return cells


# What follows the table


def _result_lines(trial: Trial, lesson: Lesson, everything: bool) -> Iterator[str]:
    """Yield the final weights, and the classifier that they make."""
    yield from kept_sentences(trial)
    if isinstance(trial.model.fit.model, VotedModel):
        return
    most = None if everything else MAX_TERMS
    if trial.alpha is not None:
        yield _alpha_line(trial.alpha, lesson, most)
    columns = [shortened(name) for name in lesson.column_names(most)]
    names = TermNames(columns, translated("K(row {row}, x)"))
    yield from result_formulas(trial, lesson, most, names)


def kept_sentences(trial: Trial) -> Iterator[str]:
    """Say what the model is, unless it is the last weights."""
    model = trial.model.fit.model
    keep = getattr(trial.settings, "keep", "last")
    if isinstance(model, VotedModel):
        voters = counted(len(model.votes[0]), "weight vector")
        yield tr("f(x) is the weighted vote of {voters}.", voters=voters)
    elif keep == "average":
        yield tr("Kept: the mean of the weights.")
    elif keep == "pocket":
        yield tr("Kept: the weights with the fewest errors.")


def result_formulas(trial: Trial, lesson: Lesson, most: int | None, names: TermNames) -> list[str]:
    """Write ``w`` and ``b``, or else the kernel, and then ``f(x)``. A vote has no such formulas."""
    b = trial.intercept
    if b is None:
        return []
    if trial.plane is not None:
        w = trial.plane[:-1]
        givens = f"w = {vector(w, most)}, b = {number(b)}"
        score = _linear_score(w, b, most, names.columns)
    else:
        givens = kernel_formula(trial.support.kernel)
        score = _kernel_score(trial, b, lesson, most, names.kernel)
    activation = getattr(trial.settings, "activation", "sign")
    return [givens, f"f(x) = {activation}({score})"]


def _alpha_line(alpha: np.ndarray, lesson: Lesson, most: int | None) -> str:
    support = np.flatnonzero(alpha != 0)
    if most is None or len(alpha) <= most or len(support) == 0:
        return f"α = {vector(alpha, most)}"
    entries = [f"α[{lesson.rows[i]}] = {number(alpha[i])}" for i in support[:_MAX_ALPHAS]]
    if len(support) > _MAX_ALPHAS:
        entries.append("…")
    opening = tr("α is not 0 on {count} of {rows} rows: ", count=len(support), rows=len(alpha))
    return opening + ", ".join(entries)


def _linear_score(w: np.ndarray, b: Number, most: int | None, names: Sequence[str]) -> str:
    """Write ``w·x + b`` term by term, unless it has more than ``most`` terms."""
    if most is not None and len(w) > most:
        return linear_sum([1], ["w·x"], b)
    return linear_sum(w, names, b)


def _kernel_score(trial: Trial, b: Number, lesson: Lesson, most: int | None, name: str) -> str:
    """Write ``Σ α·y·K + b`` term by term, unless it has more than ``most`` terms."""
    rows = trial.support.rows
    if most is not None and len(rows) > most:
        return linear_sum([1], ["Σ α[j]·y[j]·" + name.format(row="j")], b)
    assert trial.alpha is not None
    signs = lesson.dataset.signs(1).tolist()
    factors = [trial.alpha[i] * signs[i] for i in rows]
    names = [name.format(row=lesson.rows[i]) for i in rows]
    return linear_sum(factors, names, b)


def kernel_formula(kernel: Kernel) -> str:
    """Write out an RBF or a polynomial kernel, with its constants."""
    if kernel.function == "rbf":
        exponent = linear_sum([-kernel.gamma], ["‖x - z‖²"], 0)
        return f"K(x, z) = exp({exponent})"
    base = linear_sum([kernel.gamma], ["x·z"], kernel.coef0)
    return f"K(x, z) = ({base})^{kernel.degree}"


def _stop_lines(trial: Trial, lesson: Lesson) -> Iterator[str]:
    n_rows = lesson.dataset.n_rows
    yield tr("It gets {errors} of {rows} rows wrong.", errors=trial.errors, rows=n_rows)
    yield from _mistake_lines(trial)
    yield stop_sentence(trial)


def _mistake_lines(trial: Trial) -> Iterator[str]:
    """Say why the table may count more mistakes than the model has wrong rows."""
    # A converged run has neither, and to the delta rule a mistake is a wrong row.
    if trial.converged or trial.settings.algorithm not in ("primal", "dual"):
        return
    if trial.margin:
        yield tr("The table's mistakes include right rows that lie within the margin.")
    else:
        yield tr("A score of 0 is a mistake in the table, but it predicts +1, which may be right.")


def stop_sentence(trial: Trial) -> str:
    return tr(
        "Stopped after {updates} in {count} ({reason}): {why}.",
        updates=counted(trial.outcome.updates, "update"),
        count=counted(trial.outcome.epochs, "epoch"),
        reason=translated(trial.outcome.stop_reason),
        why=translated(STOP_REASONS[trial.outcome.stop_reason]),
    )


def _rounding_lines(trial: Trial, lesson: Lesson) -> Iterator[str]:
    """Say whether rounding changed the run, if that was checked."""
    if trial.rounding is None:
        return
    departure = trial.rounding.departure
    if departure is not None:
        unmade = tr(", which it never made") if departure.step > trial.outcome.updates else ""
        text = "Rounding took it off the exact path at update {step}{unmade}; try {exact=True}."
        yield tr(text, step=departure.step, unmade=unmade)
        exact, rounded = told_apart(departure.exact_score, departure.float_score)
        yield tr(
            "There row {row} scores exactly {true}, but {rounded} in floats, which made it {what}.",
            row=str(lesson.rows[departure.row]),
            true=exact,
            rounded=rounded,
            what=tr("a mistake") if departure.mistake_in_floats else tr("no mistake"),
        )
    elif trial.rounding.is_whole:
        yield tr("Rounding changed nothing: exact arithmetic makes the same updates.")
    else:
        text = "Rounding changed nothing in the first {shared}; later ones were not checked."
        yield tr(text, shared=counted(trial.rounding.shared_updates, "update"))


# JSON


def trace_record(runs: Comparison) -> dict[str, object]:
    """Return what ``trace --json`` prints."""
    record = _lesson_record(runs.lesson)
    record["runs"] = [_traced_run_record(trial, runs.lesson) for trial in runs.trials]
    record["separable"] = runs.answer.separable if runs.answer else None
    record["mistake_bound"] = finite(runs.answer.mistake_bound) if runs.answer else None
    return record


def sweep_record(lesson: Lesson, series: Sequence[Sequence[Trial]]) -> dict[str, object]:
    """Return what ``sweep --json`` prints."""
    runs = []
    for trials in series:
        runs += [_run_record(trial) for trial in trials]
    return _lesson_record(lesson) | {"runs": runs}


def json_floats(values: Number | np.ndarray | None) -> object:
    """Turn a number into a float, and an array into lists of floats. None stays None."""
    return None if values is None else nearest_floats(values).tolist()


def _lesson_record(lesson: Lesson) -> dict[str, object]:
    dataset = lesson.dataset
    return {"rows": dataset.n_rows, "features": dataset.n_features, "classes": dataset.classes}


def _run_record(trial: Trial) -> dict[str, object]:
    return {
        "algorithm": trial.settings.algorithm,
        "eta": float(trial.settings.eta0),
        "init": trial.start,
        "exact": trial.is_exact,
        "updates": trial.outcome.updates,
        "epochs": trial.outcome.epochs,
        "stop_reason": trial.outcome.stop_reason,
        "coef": None if trial.plane is None else json_floats(trial.plane[:-1]),
        "intercept": json_floats(trial.intercept),
        "errors": trial.errors,
    }


def _traced_run_record(trial: Trial, lesson: Lesson) -> dict[str, object]:
    record = _run_record(trial)
    record["steps"] = [] if trial.trace is None else _step_records(trial.trace, lesson)
    record["first_rounding_step"] = trial.departure.step if trial.departure else None
    record["rounding_checked"] = trial.rounding is not None and trial.rounding.is_whole
    if trial.settings.algorithm == "dual":
        record["alpha"] = json_floats(trial.alpha)
        record["gram"] = json_floats(trial.gram)
    return record


def _step_records(trace: Trace, lesson: Lesson) -> list[dict[str, object]]:
    # Whole columns are converted at once, which is much quicker than a step at a time.
    n_entries = len(trace) + 1
    columns: dict[str, Sequence[object]] = {
        "step": range(n_entries),
        "epoch": trace.epochs.tolist(),
        "row": [None if row < 0 else lesson.rows.item(row) for row in trace.rows.tolist()],
        "coef": [None] * n_entries if trace.coefs is None else nearest_floats(trace.coefs).tolist(),
        "intercept": nearest_floats(trace.intercepts).tolist(),
    }
    if trace.alphas is not None:
        columns["alpha"] = nearest_floats(trace.alphas).tolist()
    columns["loss"] = nearest_floats(trace.losses).tolist()
    columns["worst_loss"] = nearest_floats(trace.worst_losses).tolist()
    columns["mistakes"] = trace.mistakes.tolist()

    records = []
    for step in range(1, n_entries):  # Entry 0 is the start, which is no update.
        records.append({name: column[step] for name, column in columns.items()})
    return records
