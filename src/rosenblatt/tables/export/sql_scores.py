"""The scores in a query: a term for each column, and then those of the rules."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sqlglot import exp

from rosenblatt.tables.export.description import ModelDescription, WeightedSpline
from rosenblatt.tables.export.sql_columns import SqlColumn, SqlLevel, SqlNumber
from rosenblatt.tables.export.sql_expressions import (
    Expression,
    binary,
    case,
    commented,
    is_null,
    lookup,
    minus,
    named,
    over,
)
from rosenblatt.tables.export.sql_rules import RuleTerms, Term, lookup_terms
from rosenblatt.tables.export.sql_steps import Steps

#: Up to so many rules are written one by one, for a person to read. More are written as trees.
MAX_RULES_LISTED = 500


def lists_rules(model: ModelDescription) -> bool:
    if model.trees is None:
        return True
    # Where each rule has a tree of its own, trees would save nothing.
    forest = model.trees.forest
    return len(forest.rules) <= max(MAX_RULES_LISTED, len(forest.roots))


def add_scores(steps: Steps, model: ModelDescription, columns: Sequence[SqlColumn]) -> list[str]:
    """Add the steps that score a row, and give the name of each score."""
    terms = list(_column_terms(steps, model, columns))
    terms.append(partial(_intercept, steps, model))
    value_at: dict[int, SqlNumber | SqlLevel] = {}
    for column in columns:
        for value in column.values:
            value_at |= dict.fromkeys(value.input.places, value)
    if model.trees:
        rules = RuleTerms(steps, model.trees, value_at)
        terms += rules.listed() if lists_rules(model) else rules.as_trees()
    terms += lookup_terms(steps, model, value_at)

    names = []
    for score in range(model.n_scores):
        words = "score"
        if model.decision and model.n_scores > 1:
            words = f"score {model.decision.labels[score]}"
        names.append(steps.add(words, steps.sum([term(score) for term in terms])))
    return names


def _intercept(steps: Steps, model: ModelDescription, score: int) -> Expression:
    return commented(steps.double(model.intercept[score]), "the intercept")


def _column_terms(
    steps: Steps, model: ModelDescription, columns: Sequence[SqlColumn]
) -> Iterator[Term]:
    curves_at: dict[int, list[WeightedSpline]] = {}
    for curve in model.curves:
        curves_at.setdefault(curve.place, []).append(curve)

    def column_term(term: Term, words: str, score: int) -> Expression:
        return commented(steps.by_branch(term(score)), words)

    for column in columns:
        for value in column.values:
            term: Term
            if isinstance(value, SqlLevel):
                term = partial(_level_term, steps, value, model.weights)
            else:
                curves = curves_at.get(value.input.place, [])
                term = _NumberTerm(steps, value, model.weights, curves)
            words = column.name
            if value is not column.values[0]:
                words = f"{value.input.reading.value} of {column.name}"
            yield partial(column_term, term, words)


def _level_term(steps: Steps, level: SqlLevel, weights: np.ndarray, score: int) -> Expression:
    own_weights = weights[level.input.places, score].tolist()
    return lookup(level.name, dict(zip(level.codes, own_weights, strict=True)), 0.0, steps.double)


class _NumberTerm:
    """All that a number adds to a score: by its own weight, by its curves, and by being a gap."""

    def __init__(
        self, steps: Steps, number: SqlNumber, weights: np.ndarray, curves: Sequence[WeightedSpline]
    ) -> None:
        self._double = steps.double
        self._name = number.name
        self._input = number.input
        self._weights = weights
        self._curves = curves
        knots = [self._input.unscaled(knot) for curve in curves for knot in curve.knots]
        self._knots = np.unique(knots)

    def __call__(self, score: int) -> Expression:
        number = self._input
        pieces = self._pieces(score) if self._curves else [(np.inf, self._line(score))]
        branches = []
        if number.gap_place is not None:
            of_fill = self._heights(np.array([number.fill]), score)[0]
            of_gap = of_fill + self._weights[number.gap_place, score]
            branches.append((is_null(named(self._name)), self._double(of_gap)))
        for end, line in pieces[:-1]:
            branches.append((binary(exp.LTE, named(self._name), self._double(end)), line))
        _, last_line = pieces[-1]
        return case(branches, last_line)

    def _line(self, score: int) -> Expression:
        """The weight times the scaled number, rounded at each step as in ``predict``."""
        number = self._input
        scaled = named(self._name)
        if number.center != 0:
            scaled = self._beyond(number.center)
        if number.scale != 1:
            scaled = exp.Paren(this=over(scaled, self._double(number.scale)))
        return binary(exp.Mul, self._double(self._weights[number.place, score]), scaled)

    def _pieces(self, score: int) -> list[tuple[float, Expression]]:
        """The straight pieces of the sum of the line and the curves, each with its upper end."""
        number = self._input
        knots = self._knots
        heights = self._heights(knots, score)
        outer_slope = self._weights[number.place, score] / number.scale
        slopes = [*(np.diff(heights) / np.diff(knots)), outer_slope]
        ends = [*knots[1:], np.inf]
        pieces = []
        if number.low < knots[0]:
            pieces.append((knots[0], self._piece(knots[0], heights[0], outer_slope)))
        for knot, end, height, slope in zip(knots, ends, heights, slopes, strict=True):
            if knot < number.high or not pieces:
                pieces.append((end, self._piece(knot, height, slope)))
        return pieces

    def _piece(self, knot: float, height: float, slope: float) -> Expression:
        rise = binary(exp.Mul, self._double(abs(slope)), self._beyond(knot))
        return binary(exp.Sub if slope < 0 else exp.Add, self._double(height), rise)

    def _beyond(self, start: float) -> Expression:
        """The number less ``start``."""
        if start < 0:
            return exp.Paren(this=binary(exp.Add, named(self._name), self._double(-start)))
        return minus(named(self._name), self._double(start))

    def _heights(self, numbers: np.ndarray, score: int) -> np.ndarray:
        scaled = self._input.scaled(numbers)
        heights = scaled * self._weights[self._input.place, score]
        for curve in self._curves:
            heights += np.interp(scaled, curve.knots, curve.weights[:, score])
        return heights
