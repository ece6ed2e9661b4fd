"""The results of ``trace`` and ``sweep`` for JSON: rows from 1, and numbers as floats."""

from collections.abc import Sequence
from typing import Any

from rosenblatt.common.notation import finite
from rosenblatt.common.rationals import nearest_floats
from rosenblatt.models.training_run import Trace
from rosenblatt.teaching.comparison import Comparison
from rosenblatt.teaching.traces import Lesson, Trial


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
