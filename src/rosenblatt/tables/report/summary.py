"""What ``inspect`` has to say of a model: its columns, its rules and its weights."""

from collections.abc import Iterator
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.common.messages import Note, counted, shortened
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Block, Report, TextTable, signed
from rosenblatt.common.settings import ALGORITHMS, check_ranges, has_delta_rule
from rosenblatt.features.columns.base import NarrowFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
from rosenblatt.io.outputs import PICTURE, check_picture, check_replaces
from rosenblatt.models.fitted_model import ColumnBins, FittedModel
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.tables.explain import (
    Explainer,
    nameable_bins,
    readable_weights,
    sides_of,
    strongest_features,
    weights_for_side,
)
from rosenblatt.tables.report.evaluation import threshold_row
from rosenblatt.tables.report.quantities import amount
from rosenblatt.tables.report.scorecard import scorecard_blocks
from rosenblatt.tables.steering import shown_directions
from rosenblatt.tables.strongest_rules import strongest_rules

#: The length of the longest bar, in characters.
_WEIGHT_BAR = 16
_IMPORTANCE_BAR = 8
#: A bin with a smaller share of the rows is never named as a column's highest or lowest.
_MIN_SHARE_NAMED = 0.01
#: The room that "and 123 more" takes at the end of a line.
_ROOM_FOR_THE_REST = 12


class ModelSummary(Report):
    """How a model was trained, and what it goes by. Each list has at most ``top`` entries."""

    def __init__(self, model: FittedModel, top: int) -> None:
        check_ranges({"top": top})
        self.notes = []
        self._model = model
        self._top = top
        self._weights = model.fit.model.linear_weights()

    def to_dict(self) -> dict[str, Any]:
        model = self._model
        record = {
            "format_version": model.format_version,
            "classes": None if model.quantity else model.labels,
            "columns": list(model.encoder().schema.used),
            "features": model.fit.model.n_features,
            **run_record(model),
        }
        if self._weights:
            coef, intercept = self._weights
            record["top_features"] = strongest_features(model, self._top)
            record["coef"] = coef.tolist()
            record["intercept"] = intercept.tolist()
            record["base_value"] = Explainer(model, model.encoder()).base.tolist()
        else:
            record["top_features"] = {}
            record["base_value"] = None
        importances = model.description.importances if model.description else {}
        record["importance"] = [
            {"column": name, "importance": importance} for name, importance in importances.items()
        ]
        record["rules"] = strongest_rules(model, self._top)
        return record

    def plot(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Draw the most important columns' curves, to a .png, .svg or .pdf file.

        Without ``force``, only an empty file or a picture of rosenblatt's is replaced.
        """
        check_picture(Path(path))
        check_replaces(Path(path), PICTURE, force)
        reporter = Reporter()
        self._plot(Path(path), reporter.note)
        reporter.warn(stacklevel=2)

    def _plot(self, path: Path, note: Note) -> None:
        from rosenblatt.tables.report.column_plots import save_columns

        save_columns(path, self._model, self._top, note)

    def _blocks(self) -> Iterator[Block]:
        model = self._model
        encoder = model.encoder()
        columns = [shortened(name, 30) for name in encoder.schema.used]
        if encoder.takes_block:
            columns.append("sparse numbers")
        rows = [
            *model_rows(model),
            ["Training", run_line(model)],
            ["Settings", changed_settings(model) or "the defaults"],
            ["Stopped", stop_line(model)],
            _target_row(model),
            ["Columns", some(columns)],
            ["Features", f"{model.fit.model.n_features:,}"],
            *threshold_row(model.labels, model.positive_class, model.threshold),
        ]
        yield TextTable(rows)
        yield from reason_blocks(model, self._top)


def _target_row(model: FittedModel) -> list[str]:
    if not model.quantity:
        return ["Classes", some([shortened(label, 30) for label in model.labels])]
    floor = ", never below 0" if model.quantity.stops_at_zero else ""
    return ["Predicts", f"{_quantity_name(model)}: a quantity{floor}"]


def _quantity_name(model: FittedModel) -> str:
    return shortened(model.encoder().schema.label or "y", 30)


# How the model was trained. The training report says this too.


def run_record(model: FittedModel) -> dict[str, Any]:
    """The keys that the JSON of ``train`` and of ``inspect`` share."""
    outcome = model.fit.outcome
    activation = model.settings.get("activation", "step")
    has_positive = len(model.labels) == 2 or model.positive is not None
    return {
        "task": model.task,
        "algorithm": model.algorithm,
        "activation": activation if isinstance(activation, str) else None,
        "units": model.units.level if model.units else "linear",
        "epochs": outcome.epochs,
        "updates": outcome.updates,
        "stop_reason": outcome.stop_reason,
        "positive": model.labels[model.positive_class] if has_positive else None,
        "threshold": model.threshold,
        "directions": shown_directions(model),
    }


def model_rows(model: FittedModel) -> list[list[str]]:
    """The rows that name a model's units, and what was chosen for it on validation rows."""
    rows = []
    if model.units:
        rows.append(["Units", _units_line(model.units)])
    elif has_delta_rule(model.fit.model):
        rows.append(["Units", "linear: one weight for each feature"])
    rows += _direction_rows(model)
    choice = model.table.choice if model.table else None
    if choice and (choice.tuned or len(choice.losses) > 1):
        measure = "RMSE" if model.quantity else "log loss"
        spell = amount if model.quantity else "{:.3f}".format
        losses = ", ".join(f"{level} {spell(loss)}" for level, loss in choice.losses.items())
        rows.append(["Chosen", f"by {measure} on {choice.rows:,} validation rows: {losses}"])
    return rows


def _direction_rows(model: FittedModel) -> list[list[str]]:
    directions = shown_directions(model)
    rows = []
    for title, sign, change in (("Increasing", 1, "falls"), ("Decreasing", -1, "rises")):
        names = [shortened(name, 30) for name, own in directions.items() if own == sign]
        if names:
            what = (
                "prediction"
                if model.quantity
                else f"probability of {shortened(model.labels[model.positive_class], 30)}"
            )
            rows.append([title, f"{some(names)}: the {what} never {change}"])
    return rows


def _units_line(units: Units) -> str:
    kinds = []
    if units.curves:
        n_numbers = len({spline.place for spline in units.curves})
        kinds.append(f"curves for {counted(n_numbers, 'number')}")
    if units.forest:
        kinds.append(counted(len(units.forest.rules), "rule"))
    if units.crosses:
        n_lookups = units.n_features - units.rule_places.stop
        kinds.append(f"{n_lookups:,} codes or pairs of values")
    return f"{units.level}: {' and '.join(kinds)}"


def run_line(model: FittedModel) -> str:
    """The algorithm, and how long it ran."""
    parts = [f"{model.algorithm} perceptron"]
    if has_delta_rule(model.fit.model):
        parts.append(f"{model.settings['activation']} at rate {model.settings['eta0']:g}")
    parts.append(counted(model.fit.outcome.epochs, "epoch"))
    parts.append(counted(model.fit.outcome.updates, "update"))
    return ", ".join(parts)


def stop_line(model: FittedModel) -> str:
    """Why training stopped."""
    reason = model.fit.outcome.stop_reason
    line = f"{reason}: {STOP_REASONS[reason]}"
    if reason == "max_iter" and model.algorithm == "averaged":
        line += ", as is normal when averaging"
    return line


def changed_settings(model: FittedModel) -> str:
    defaults = {field.name: field.default for field in fields(ALGORITHMS[model.algorithm].settings)}
    changed = []
    for name, value in model.settings.items():
        if str(value) != str(defaults[name]):
            changed.append(f"{name}={shortened(str(value), 30)}")
    return ", ".join(changed)


def some(names: list[str], room: int = 76) -> str:
    """As many of ``names`` as fit on a line, and the number of the others."""
    ends = np.cumsum([len(name) + len(", ") for name in names[:room]])
    if ends[-1] > room:
        room -= _ROOM_FOR_THE_REST
    count = max(1, int(ends.searchsorted(room, "right")))
    line = ", ".join(names[:count])
    if count < len(names):
        line += f" and {len(names) - count:,} more"
    return line


# What the model goes by.


def reason_blocks(model: FittedModel, top: int) -> Iterator[Block]:
    """The most important columns, the strongest rules and the largest weights."""
    if model.fit.model.linear_weights() is None:
        yield ""
        yield "A model with a kernel or a vote has no weight for each feature."
        return
    yield from _importance_blocks(model, top)
    if model.table and model.table.steering.max_rules is not None:
        yield from scorecard_blocks(model)
        return
    yield from _rule_blocks(model, top)
    yield from _weight_blocks(model, top)


def _importance_blocks(model: FittedModel, top: int) -> Iterator[Block]:
    description = model.description
    if not description or len(description.importances) < 2:
        return
    parts = {part.column: part for part in model.encoder().narrow}
    # Only with a single score does a column have one highest and one lowest bin.
    bins_of = {bins.column: bins for bins in description.bins if bins.effects.shape[1] == 1}
    header = ["column", "importance", ""]
    if bins_of and model.quantity:
        header += ["highest at", "lowest at"]
    elif bins_of:
        header += [f"most for {shortened(model.labels[model.positive_class], 16)}", "least"]
    rows = [header]
    greatest = max(description.importances.values())
    for name, importance in list(description.importances.items())[:top]:
        bar = _bar("#", importance, greatest, _IMPORTANCE_BAR)
        row = [
            shortened(name, 30),
            amount(importance) if model.quantity else f"{importance:.2f}",
            bar,
        ]
        if name in bins_of and importance:
            row += _highest_and_lowest(model, parts[name], bins_of[name])
        elif bins_of:
            row += ["", ""]
        rows.append(row)
    yield ""
    moved = "prediction" if model.quantity else "score"
    yield f"Columns, by how far they move a row's {moved} on average:"
    yield TextTable(rows, "<><<<", has_header=True)


def _highest_and_lowest(model: FittedModel, part: NarrowFeature, bins: ColumnBins) -> list[str]:
    """The names of the bins that speak most and least for the positive class."""
    common = np.flatnonzero(nameable_bins(part, bins) & (bins.shares >= _MIN_SHARE_NAMED))
    if not len(common):
        return ["", ""]
    effects = model.facing_positive(bins.effects)[common, 0]
    order = common[effects.argsort()]
    binned = part.number_line_at(bins.place) or part
    names = binned.bin_names(bins.cuts, bins.centres)
    return [shortened(names[order[-1]], 22), shortened(names[order[0]], 22)]


def _rule_blocks(model: FittedModel, top: int) -> Iterator[Block]:
    rules = strongest_rules(model, top)
    if not rules:
        return
    rows = [["rows", "adds", "where"] if model.quantity else ["rows", "share", "are", "where"]]
    for rule in rules:
        if rule["class"] is None:
            effect = [signed(rule["weight"])]
        else:
            effect = [f"{rule['share']:.0%}", shortened(rule["class"], 16)]
        rows.append([f"{rule['rows']:,}", *effect, shortened(rule["rule"], 240)])
    assert model.units and model.units.forest
    n_rows = model.units.forest.counts[0]
    yield ""
    yield f"The strongest rules, with the rows that they cover out of {n_rows:,}:"
    yield TextTable(rows, ">><<", has_header=True)


def _weight_blocks(model: FittedModel, top: int) -> Iterator[Block]:
    encoder = model.encoder()
    coef, intercept = readable_weights(model)
    sides = sides_of(model)
    if model.quantity:
        sides = [f"{side} {_quantity_name(model)}" for side in sides]
    by_class = [weights_for_side(model, coef, index, top) for index in range(len(sides))]
    greatest = max((abs(weight) for weights in by_class for _, weight in weights), default=1)
    for label, weights in zip(sides, by_class, strict=True):
        rows = [_weight_row(encoder, place, weight, greatest) for place, weight in weights]
        if rows or not model.units:
            yield ""
            yield f"For {shortened(label)}:"
            yield TextTable(rows, "<><>") if rows else "  (none)"

    yield ""
    yield f"The intercept is {_for_each_score(model, intercept)}."
    if has_delta_rule(model.fit.model) and model.description:
        base = _for_each_score(model, Explainer(model, encoder).base)
        yield f"The base value, to which a row's contributions are added, is {base}."
    if model.description and any(len(group) > 1 for group in encoder.groups):
        yield "A category's weights are centred, so that 0 is its average row."
    n_scaled = sum(1 for part in encoder.narrow if part.number_line and part.number_line.is_scaled)
    if n_scaled and not model.units:
        yield f"The weights of {counted(n_scaled, 'number')} are per standard deviation."


def _weight_row(encoder: Encoder, place: int, weight: float, greatest: float) -> list[str]:
    """A feature's name, its weight, a bar, and for a level its training rows."""
    name = shortened(encoder.feature_name(place), 56)
    bar = _bar("-" if weight < 0 else "+", abs(weight), greatest, _WEIGHT_BAR)
    index, own_place = encoder.locate(place)
    counts = encoder.narrow[index].level_counts if place < encoder.n_narrow else ()
    n_rows = counted(counts[own_place], "row") if own_place < len(counts) else ""
    return [f"  {name}", signed(weight), bar, n_rows]


def _for_each_score(model: FittedModel, values: np.ndarray) -> str:
    """One value for each score, each with the class that it speaks for."""
    if model.quantity:
        return amount(float(values[0]))
    labels = model.labels if len(values) > 1 else [model.labels[model.positive_class]]
    pairs = zip(labels, model.facing_positive(values).tolist(), strict=True)
    return ", ".join(f"{signed(value)} for {shortened(label, 30)}" for label, value in pairs)


def _bar(sign: str, size: float, greatest: float, full_length: int) -> str:
    return sign * round(full_length * size / (greatest or 1))
