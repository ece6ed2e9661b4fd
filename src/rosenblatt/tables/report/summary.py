"""What ``inspect`` has to say of a model: its columns, its rules and its weights."""

from collections.abc import Iterator
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.common.messages import Note, counted, shortened
from rosenblatt.common.progress import Reporter
from rosenblatt.common.report import Bar, Block, Report, TextTable, signed
from rosenblatt.common.settings import ALGORITHMS, check_ranges
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.io.outputs import check_picture
from rosenblatt.models.fitted_model import ColumnBins, FittedModel
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.tables.explain import (
    Explainer,
    readable_weights,
    strongest,
    strongest_features,
    strongest_rules,
)
from rosenblatt.tables.report.evaluation import threshold_row

_BAR_CELLS = 16
_MIN_SHARE_NAMED = 0.01  # a bin with fewer rows is no column's highest or lowest


def reason_blocks(model: FittedModel, top: int) -> Iterator[Block]:
    if model.fit.model.linear_weights() is None:
        yield from ("", "A model with a kernel or a vote has no weight for each feature.")
        return
    yield from _importances(model, top)
    yield from _rules(model, top)
    yield from _weights(model, top)


def bin_names(part: Any, bins: ColumnBins) -> list[str]:
    if isinstance(part, CategoryFeature):
        return [part.levels[int(level) - 1] or "missing" for level in bins.cuts] + ["others"]
    centres = part.unscaled(bins.centres[:-1]).tolist()
    return [
        part.spelt(float(f"{x:.3g}") if type(part) is NumberFeature else x) for x in centres
    ] + ["missing"]


def _importances(model: FittedModel, top: int) -> Iterator[Block]:
    description = model.description
    if not description or len(description.importances) < 2:
        return
    parts = {part.column: part for part in model.encoder().narrow}
    binned = {bins.column: bins for bins in description.bins if bins.effects.shape[1] == 1}
    sizes, label = description.importances, shortened(model.labels[model.positive_class], 16)
    rows = [["column", "importance", "", *[f"most for {label}", "least"] * bool(binned)]]
    for name in list(sizes)[:top]:
        extremes = ["", ""] * bool(binned)
        if (bins := binned.get(name)) and sizes[name]:
            common = np.flatnonzero(bins.shares >= _MIN_SHARE_NAMED)
            order = common[model.facing_positive(bins.effects)[common, 0].argsort()]
            extremes = [shortened(bin_names(parts[name], bins)[k], 22) for k in order[[-1, 0]]]
        bar = _bar("#", sizes[name], max(sizes.values()), _BAR_CELLS // 2)
        rows.append([shortened(name, 30), f"{sizes[name]:.2f}", bar, *extremes])
    yield from (
        "",
        "Columns, by how far they move a row's score on average:",
        TextTable(rows, "<><<<", True),
    )


def _rules(model: FittedModel, top: int) -> Iterator[Block]:
    if rules := strongest_rules(model, top):
        rows = [
            [
                f"{r['rows']:,}",
                f"{r['share']:.0%}",
                shortened(r["class"], 16),
                shortened(r["rule"], 240),
            ]
            for r in rules
        ]
        assert model.units and model.units.forest
        total = model.units.forest.counts[0]
        yield from (
            "",
            f"The strongest rules, with the rows that they cover out of {total:,}:",
        )
        yield TextTable([["rows", "share", "are", "where"], *rows], ">><<", True)


def _weights(model: FittedModel, top: int) -> Iterator[Block]:
    (coef, intercept), encoder = readable_weights(model), model.encoder()
    lists = [strongest(coef, place, top) for place in range(len(model.labels))]
    largest = max((abs(weight) for own in lists for _, weight in own), default=1)
    for label, own in zip(model.labels, lists, strict=True):
        rows = []
        for place, weight in own:
            part, within = encoder.locate(place)
            count = [counted(part.counts[within], "row")] if getattr(part, "counts", None) else [""]
            bar = _bar("+-"[weight < 0], abs(weight), largest, _BAR_CELLS)
            rows.append([f"  {shortened(part.name(within), 56)}", signed(weight), bar, *count])
        if rows or not model.units:
            yield from (
                "",
                f"For {shortened(label)}:",
                TextTable(rows, "<><>") if rows else "  (none)",
            )
    yield ""
    yield f"The intercept is {_for_each_score(model, intercept)}."
    if model.has_probabilities and model.description:
        base = _for_each_score(model, Explainer(model, encoder).base)
        yield f"The base value, to which a row's contributions are added, is {base}."
    if model.description and any(len(group) > 1 for group in encoder.groups):
        yield "A category's weights are centred, so that 0 is its average row."
    scaled = sum(isinstance(part, NumberFeature) and part.scale != 1 for part in encoder.narrow)
    if scaled and not model.units:
        yield f"The weights of {counted(scaled, 'number')} are per standard deviation."


def _for_each_score(model: FittedModel, values: np.ndarray) -> str:
    labels = model.labels if len(values) > 1 else [model.labels[model.positive_class]]
    pairs = zip(labels, model.facing_positive(values).tolist(), strict=True)
    return ", ".join(f"{signed(value)} for {shortened(label, 30)}" for label, value in pairs)


def _bar(sign: str, size: float, largest: float, cells: int) -> str:
    return Bar(sign * round(cells * size / (largest or 1)))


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
        from rosenblatt.tables.report.column_plots import save_columns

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
