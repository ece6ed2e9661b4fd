"""What ``inspect`` has to say of a model."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from rosenblatt.evaluation.explain import strongest_features
from rosenblatt.messages import counted, shortened
from rosenblatt.models.fit import STOP_REASONS
from rosenblatt.models.fitted import FittedModel
from rosenblatt.preprocessing.features import NumberFeature
from rosenblatt.render.report import Block, Report, TextTable
from rosenblatt.render.text import signed
from rosenblatt.settings import ALGORITHMS, check_ranges

_BAR_CELLS = 16


class ModelSummary(Report):
    def __init__(self, model: FittedModel, top: int) -> None:
        check_ranges({"top": top})
        self._model, self._weights, self.notes = model, model.fit.model.linear_weights(), []
        self._strongest = strongest_features(model, top) if self._weights else {}

    def to_dict(self) -> dict[str, Any]:
        model, weights = self._model, (each.tolist() for each in self._weights or ())
        return {
            "format_version": model.format_version,
            "classes": model.labels,
            "columns": list(model.encoder().schema.used),
            "features": model.fit.model.n_features,
            **run_record(model),
            "top_features": self._strongest,
            **dict(zip(("coef", "intercept"), weights, strict=False)),
        }

    def _blocks(self) -> Iterator[Block]:
        model, encoder = self._model, self._model.encoder()
        columns = [shortened(name, 30) for name in encoder.schema.used]
        rows = [
            ["Training", run_line(model)],
            ["Settings", _changed_settings(model) or "the defaults"],
            ["Stopped", stop_line(model)],
            ["Classes", some([shortened(label, 30) for label in model.labels])],
            ["Columns", some(columns + ["sparse numbers"] * encoder.takes_block)],
            ["Features", f"{encoder.n_features:,}"],
        ]
        yield TextTable(rows)
        if self._weights is None:
            yield from ("", "A model with a kernel or a vote has no weight for each feature.")
            return
        sizes = [abs(each["weight"]) for features in self._strongest.values() for each in features]
        largest = max(sizes, default=1)
        for label, features in self._strongest.items():
            rows = [_weight_row(**each, largest=largest) for each in features]
            yield from (
                "",
                f"For {shortened(label)}:",
                TextTable(rows, "<><") if rows else "  (none)",
            )
        scaled = sum(isinstance(part, NumberFeature) and part.scale != 1 for part in encoder.narrow)
        if scaled:
            yield from (
                "",
                f"The weights of {counted(scaled, 'number')} are per standard deviation.",
            )


def _weight_row(feature: str, weight: float, largest: float) -> list[str]:
    bar = "+-"[weight < 0] * round(_BAR_CELLS * abs(weight) / largest)
    return [f"  {shortened(feature, 56)}", signed(weight), bar]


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
    return {"algorithm": model.algorithm, **counts, "stop_reason": outcome.stop_reason}


def run_line(model: FittedModel) -> str:
    outcome = model.fit.outcome
    epochs, updates = counted(outcome.epochs, "epoch"), counted(outcome.updates, "update")
    return f"{model.algorithm} perceptron, {epochs}, {updates}"


def stop_line(model: FittedModel) -> str:
    reason = model.fit.outcome.stop_reason
    is_usual = reason == "max_iter" and model.algorithm == "averaged"
    return f"{reason}: {STOP_REASONS[reason]}" + ", as is normal when averaging" * is_usual


def some(names: list[str], room: int = 76) -> str:
    """As many of ``names`` as fit on a line."""
    lengths = np.cumsum([len(name) + 2 for name in names[:room]])
    count = max(1, int(np.searchsorted(lengths, room - 12 * (lengths[-1] > room), "right")))
    return ", ".join(names[:count]) + f" and {len(names) - count:,} more" * (count < len(names))
