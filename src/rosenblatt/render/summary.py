"""What ``inspect`` has to say of a model."""

from collections.abc import Iterator
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.common.messages import Note, counted, shortened
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Block, Report, TextTable
from rosenblatt.common.settings import ALGORITHMS, check_ranges
from rosenblatt.evaluation.explain import Explainer
from rosenblatt.evaluation.weights import strongest_features, strongest_rules
from rosenblatt.io.outputs import check_picture
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.render.evaluation import threshold_row
from rosenblatt.render.reasons import reason_blocks


class ModelSummary(Report):
    def __init__(self, model: FittedModel, top: int) -> None:
        check_ranges({"top": top})
        self._model, self._top, self.notes = model, top, []
        self._weights = model.fit.model.linear_weights()

    def to_dict(self) -> dict[str, Any]:
        model, weights = self._model, (each.tolist() for each in self._weights or ())
        sizes = model.description.importances if model.description else {}
        base = Explainer(model, model.encoder()).base.tolist() if self._weights else None
        return {
            "format_version": model.format_version,
            "classes": model.labels,
            "columns": list(model.encoder().schema.used),
            "features": model.fit.model.n_features,
            **run_record(model),
            "top_features": strongest_features(model, self._top) if self._weights else {},
            **dict(zip(("coef", "intercept"), weights, strict=False)),
            "base_value": base,
            "importance": [{"column": name, "importance": size} for name, size in sizes.items()],
            "rules": strongest_rules(model, self._top),
        }

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw the most important columns' curves, to a .png, .svg or .pdf file."""
        self._plot(Path(path), (reporter := Reporter()).note)
        reporter.warn(stacklevel=2)

    def _plot(self, path: Path, note: Note) -> None:
        check_picture(path)
        from rosenblatt.render.column_plots import save_columns

        save_columns(path, self._model, self._top, note)

    def _blocks(self) -> Iterator[Block]:
        model, encoder = self._model, self._model.encoder()
        columns = [shortened(name, 30) for name in encoder.schema.used]
        rows = [
            *model_rows(model),
            ["Training", run_line(model)],
            ["Settings", _changed_settings(model) or "the defaults"],
            ["Stopped", stop_line(model)],
            ["Classes", some([shortened(label, 30) for label in model.labels])],
            ["Columns", some(columns + ["sparse numbers"] * encoder.takes_block)],
            ["Features", f"{model.fit.model.n_features:,}"],
        ]
        yield TextTable(rows + threshold_row(model.labels, model.positive_class, model.threshold))
        yield from reason_blocks(model, self._top)


def _changed_settings(model: FittedModel) -> str:
    defaults = {field.name: field.default for field in fields(ALGORITHMS[model.algorithm].settings)}
    return ", ".join(
        f"{name}={shortened(str(value), 30)}"
        for name, value in model.settings.items()
        if str(value) != str(defaults[name])
    )


def run_record(model: FittedModel) -> dict[str, Any]:
    outcome = model.fit.outcome
    counts = {"epochs": outcome.epochs, "updates": outcome.updates}
    return {
        "algorithm": model.algorithm,
        "activation": activation
        if isinstance(activation := model.settings.get("activation", "step"), str)
        else None,
        "units": model.units.level if model.units else "linear",
        **counts,
        "stop_reason": outcome.stop_reason,
        "positive": model.labels[model.positive_class] if len(model.labels) == 2 else None,
        "threshold": model.threshold,
    }


def model_rows(model: FittedModel) -> list[list[str]]:
    """Its units, and what was chosen for it on validation rows."""
    units, choice = model.units, model.table.choice if model.table else None
    kind = "linear: one weight for each feature"
    if units:
        numbers = counted(len({curve.place for curve in units.curves}), "number")
        kinds = [f"curves for {numbers}"] * bool(units.curves)
        kinds += [counted(len(units.forest.rules), "rule")] if units.forest else []
        kind = f"{units.level}: {' and '.join(kinds)}"
    rows = [["Units", kind]] if units or model.has_probabilities else []
    if choice and (choice.tuned or len(choice.losses) > 1):
        losses = ", ".join(f"{level} {loss:.3f}" for level, loss in choice.losses.items())
        rows.append(["Chosen", f"by log loss on {choice.rows:,} validation rows: {losses}"])
    return rows


def run_line(model: FittedModel) -> str:
    outcome = model.fit.outcome
    epochs, updates = counted(outcome.epochs, "epoch"), counted(outcome.updates, "update")
    rate = f", logistic at rate {model.settings['eta0']:g}" if model.has_probabilities else ""
    return f"{model.algorithm} perceptron{rate}, {epochs}, {updates}"


def stop_line(model: FittedModel) -> str:
    reason = model.fit.outcome.stop_reason
    is_usual = reason == "max_iter" and model.algorithm == "averaged"
    return f"{reason}: {STOP_REASONS[reason]}" + ", as is normal when averaging" * is_usual


def some(names: list[str], room: int = 76) -> str:
    """As many of ``names`` as fit on a line."""
    lengths = np.cumsum([len(name) + 2 for name in names[:room]])
    count = max(1, int(np.searchsorted(lengths, room - 12 * (lengths[-1] > room), "right")))
    return ", ".join(names[:count]) + f" and {len(names) - count:,} more" * (count < len(names))
