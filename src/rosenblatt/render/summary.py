"""What ``rosenblatt inspect`` has to say of a model."""

from dataclasses import fields
from typing import Any

from rosenblatt.limits import MAX_COLUMNS
from rosenblatt.messages import counted
from rosenblatt.models.file import FORMAT_VERSION
from rosenblatt.models.fitted import FittedModel
from rosenblatt.models.weights import weights_of
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import NumberFeature
from rosenblatt.render.explain import signed, strongest_features
from rosenblatt.render.text import aligned, shortened
from rosenblatt.render.training import run_line, some, stop_line
from rosenblatt.settings import ALGORITHMS

_BAR_CELLS = 16


def _encoder(saved: FittedModel) -> Encoder:
    return saved.encoder(sparse=saved.fit.model.n_features > MAX_COLUMNS)


def inspection_record(saved: FittedModel, top: int) -> dict[str, Any]:
    encoder, outcome = _encoder(saved), saved.fit.outcome
    record = {
        "format_version": FORMAT_VERSION,
        "algorithm": saved.algorithm,
        "classes": saved.labels,
        "columns": encoder.schema.used,
        "features": encoder.n_features,
        "epochs": outcome.epochs,
        "updates": outcome.updates,
        "stop_reason": outcome.stop_reason,
        "top_features": {},
    }
    if weights := weights_of(saved.fit.model):
        record["top_features"] = strongest_features(weights[0], saved.labels, encoder, top)
        record["coef"], record["intercept"] = weights
    return record


def inspection_lines(saved: FittedModel, top: int) -> list[str]:
    encoder = _encoder(saved)
    columns = [shortened(name, 30) for name in encoder.schema.used]
    rows = [
        ["Training", run_line(saved)],
        ["Settings", _changed_settings(saved) or "the defaults"],
        ["Stopped", stop_line(saved)],
        ["Classes", some([shortened(label, 30) for label in saved.labels])],
        ["Columns", some(columns + ["sparse numbers"] * encoder.takes_block)],
        ["Features", f"{encoder.n_features:,}"],
    ]
    lines = aligned(rows, "<<")
    weights = weights_of(saved.fit.model)
    if weights is None:
        return [*lines, "", "A model with a kernel or a vote has no weight for each feature."]
    strongest = strongest_features(weights[0], saved.labels, encoder, top)
    largest = max((abs(f["weight"]) for each in strongest.values() for f in each), default=1)
    for label, features in strongest.items():
        table = [
            [
                f"  {shortened(feature['feature'], 56)}",
                signed(feature["weight"]),
                "+-"[feature["weight"] < 0] * round(_BAR_CELLS * abs(feature["weight"]) / largest),
            ]
            for feature in features
        ]
        lines += ["", f"For {shortened(label)}:", *(aligned(table, "<><") or ["  (none)"])]
    scaled = sum(isinstance(part, NumberFeature) and part.scale != 1 for part in encoder.narrow)
    if scaled:
        lines += ["", f"The weights of {counted(scaled, 'number')} are per standard deviation."]
    return lines


def _changed_settings(saved: FittedModel) -> str:
    defaults = {field.name: field.default for field in fields(ALGORITHMS[saved.algorithm].settings)}
    return ", ".join(
        f"{name}={shortened(str(value), 30)}"
        for name, value in saved.settings.items()
        if str(value) != str(defaults[name])
    )
