"""What a model goes by, as tables: its columns, its rules and its weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted, shortened
from rosenblatt.common.report import Bar, Block, TextTable, signed
from rosenblatt.evaluation.explain import Explainer
from rosenblatt.evaluation.weights import readable_weights, strongest, strongest_rules
from rosenblatt.features.columns.category import CategoryFeature, NumberFeature
from rosenblatt.models.fitted_model import ColumnBins, FittedModel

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
