"""A model of few rules, printed whole, so that a row's score can be added up by hand."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rosenblatt.common.report import Block, TextTable
from rosenblatt.features.columns.base import NarrowFeature, Novelties, NumberLine
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.explain import linear_weights

#: Points have this many digits where they are largest, and the same decimals everywhere.
_DIGITS = 4
_LINE_LENGTH = 72
#: No training cell is this, since control characters alone make no level.
_UNKNOWN_CELL = "\0unknown\0"


class Entry(NamedTuple):
    """What one value of a column, or one rule, adds to each score."""

    name: str
    points: np.ndarray


class Scale(NamedTuple):
    """The points for one thing that a column tells, such as its number or its month."""

    title: str
    entries: list[Entry]


class Scorecard:
    """A row's scores are ``start``, plus its entry on each scale, plus each rule that it meets."""

    def __init__(self, model: FittedModel) -> None:
        self._model = model
        self._encoder = model.encoder()
        coef, intercept = linear_weights(model)
        self._weights = model.facing_positive(coef).T
        self.start = model.facing_positive(intercept)
        self.scales: list[Scale] = []
        for part, first in zip(self._encoder.narrow, self._encoder.starts, strict=False):
            if part.number_line:
                self.scales += self._number_scales(part, first)
            else:
                self.scales.append(self._category_scale(part, first))
        self.rules = list(self._rules())

    def _category_scale(self, part: NarrowFeature, first: int) -> Scale:
        cells = part.known_cells
        entries = [Entry(cell or "missing", self._of_cell(part, first, cell)) for cell in cells]
        entries.append(Entry("any other", self._of_cell(part, first, _UNKNOWN_CELL)))
        return Scale(part.column, entries)

    def _number_scales(self, part: NarrowFeature, first: int) -> list[Scale]:
        """A number has one scale, and a date has more: for its month, its weekday and so on."""
        scales = []
        for group in part.groups:
            line = part.number_line_at(group.start)
            if line:
                scales.append(self._curve(part.name(group.start), line, first + group.start))
            elif len(group) > 1:
                entries = [Entry(part.name(place), self._weights[first + place]) for place in group]
                scales.append(Scale("", [entry for entry in entries if entry.points.any()]))
        # A gap takes the place of all the column's scales.
        scales[0].entries.append(Entry("missing", self._of_cell(part, first, "")))
        return [scale for scale in scales if scale.entries]

    def _curve(self, name: str, line: NumberLine, place: int) -> Scale:
        ends = line.level_ends
        splines = self._model.units.curves if self._model.units else []
        knots = [spline.knots for spline in splines if spline.place == place]
        values = np.unique(np.concatenate([[0.0, 1.0] if ends is None else ends, *knots]))
        if ends is None:
            # Beyond the knots the curve is straight, so one more point a side gives its slope.
            values = np.array([values[0] - np.ptp(values), *values, values[-1] + np.ptp(values)])
            name += " (it goes on straight)"
        names = map(line.spelt, line.unscaled(values).tolist())
        points = (self._of_feature(place, value) for value in values)
        return Scale(name, list(map(Entry, names, points)))

    def _of_cell(self, part: NarrowFeature, first: int, cell: str) -> np.ndarray:
        table = Table("", {part.column: Column.of_text([cell])}, np.zeros(1, int))
        points = np.zeros_like(self.start)
        for place, values in part.slots(table, Novelties()):
            points = points + self._of_feature(first + int(np.ravel(place)[0]), float(values[0]))
        return points

    def _of_feature(self, place: int, value: float) -> np.ndarray:
        """What one of the encoder's features adds, with its splines."""
        points = self._weights[place] * value
        units = self._model.units
        if not units:
            return points
        for spline, start in zip(units.curves, units.starts, strict=False):
            if spline.place == place:
                (below,), (share,) = spline.hats(np.array([value]))
                knot = self._encoder.n_features + start + below
                points = (
                    points + (1 - share) * self._weights[knot] + share * self._weights[knot + 1]
                )
        return points

    def _rules(self) -> Iterator[Entry]:
        units = self._model.units
        if not units or not units.forest:
            return
        forest = units.forest
        weights = self._weights[self._encoder.n_features :][units.rule_places]
        for node, own in zip(forest.rules, weights, strict=True):
            yield Entry(forest.rule_text(node, self._encoder), own * forest.heights[node])


def scorecard_blocks(model: FittedModel) -> Iterator[Block]:
    card = Scorecard(model)
    entries = [*card.rules, *(entry for scale in card.scales for entry in scale.entries)]
    largest = max((float(np.abs(entry.points).max()) for entry in entries), default=0.0)
    decimals = max(0, _DIGITS - 1 - math.floor(math.log10(largest or 1)))

    def spelt(points: np.ndarray) -> str:
        return " / ".join(f"{each:+z.{decimals}f}" for each in points.tolist())

    yield ""
    extent = "the model, apart from its terms" if model.encoder().wide else "the whole model"
    yield f"This is {extent}. A row starts with {spelt(card.start)} points."
    yield "Each column adds the points of its value. Between two numbers, go in a straight line."
    yield "Beyond the first and the last, the points stay as they are."
    rows = []
    for scale in card.scales:
        lines = _wrapped([f"{entry.name}: {spelt(entry.points)}" for entry in scale.entries])
        rows += [[scale.title, lines[0]], *(["", line] for line in lines[1:])]
    if rows:
        yield ""
        yield TextTable(rows)
    if model.encoder().wide:
        yield "Free text and sparse rows add a weight for each term. The JSON's coef has them all."
    if card.rules:
        yield ""
        yield "Each rule that holds adds its points:"
        yield TextTable([[spelt(rule.points), rule.name] for rule in card.rules], "><")
    yield ""
    yield _meaning_of_the_sum(model)


def _wrapped(texts: list[str]) -> list[str]:
    """The texts on as few lines as hold them. None is cut."""
    lines = [texts[0]]
    for text in texts[1:]:
        if len(lines[-1]) + len(text) < _LINE_LENGTH:
            lines[-1] += f";  {text}"
        else:
            lines.append(text)
    return lines


def _meaning_of_the_sum(model: FittedModel) -> str:
    if model.quantity:
        floor = ", or 0 if it is negative" if model.quantity.stops_at_zero else ""
        return f"The prediction is the sum{floor}."
    if len(model.labels) > 2:
        return f"The points are for {' / '.join(model.labels)}. The highest sum is predicted."
    label = model.labels[model.positive_class]
    if model.has_probabilities:
        return f"The probability of {label} is 1 / (1 + exp(-sum))."
    return f"A sum above 0 predicts {label}."
