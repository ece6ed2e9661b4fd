"""The scores in a query: a term for each column, and one for each rule or tree."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from sqlglot import exp

from rosenblatt.tables.export.description import Curve, ModelDescription, Trees
from rosenblatt.tables.export.inputs import NumberInput
from rosenblatt.tables.export.sql_columns import SqlColumn, SqlLevel, SqlNumber
from rosenblatt.tables.export.sql_expressions import (
    Expression,
    binary,
    case,
    chain,
    commented,
    is_null,
    literal,
    lookup,
    minus,
    named,
    or_else,
    over,
)
from rosenblatt.tables.export.sql_steps import Steps

#: Up to so many rules are written one by one, for a person to read. More are written as trees.
MAX_RULES_LISTED = 500
#: The characters that any double fits in.
_WIDTH = 24
#: So many digits survive the scaling of a number and its unscaling.
_DIGITS_KEPT = 14

#: Takes the index of a score, and gives what something adds to that score.
Term = Callable[[int], Expression]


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
    if model.trees:
        rules = _Rules(steps, model.trees, columns)
        terms += rules.listed() if lists_rules(model) else rules.as_trees()

    names = []
    for score in range(model.n_scores):
        words = "score"
        if model.decision and model.n_scores > 1:
            words = f"score {model.decision.labels[score]}"
        names.append(steps.add(words, steps.sum([term(score) for term in terms])))
    return names


def _intercept(steps: Steps, model: ModelDescription, score: int) -> Expression:
    return commented(steps.double(model.intercept[score]), "the intercept")


# Columns


def _column_terms(
    steps: Steps, model: ModelDescription, columns: Sequence[SqlColumn]
) -> Iterator[Term]:
    curves_at: dict[int, list[Curve]] = {}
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
        self, steps: Steps, number: SqlNumber, weights: np.ndarray, curves: Sequence[Curve]
    ) -> None:
        self._double = steps.double
        self._name = number.name
        self._input = number.input
        self._weights = weights
        self._curves = curves
        knots = [_unscaled(self._input, knot) for curve in curves for knot in curve.knots]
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


def _unscaled(number: NumberInput, scaled: float) -> float:
    """A number in its own unit that scales to this, with few digits if there is such a one."""
    nearly = float(scaled * number.scale + number.center)
    for candidate in (0.0, float(f"{nearly:.{_DIGITS_KEPT}g}")):
        if number.scaled(np.asarray(candidate)) == scaled:
            return candidate
    return nearly


def _greatest_at_most(number: NumberInput, threshold: float) -> float:
    """The greatest number that scales to at most ``threshold``.

    Unscaling alone would be a few bits off, and put a number on the bound on its wrong side.
    """
    middle = threshold * number.scale + number.center
    reach = 16 * float(np.spacing(max(abs(middle), abs(number.center), number.scale)))
    low = middle - reach
    high = middle + reach
    while low < middle < high:
        if (middle - number.center) / number.scale <= threshold:
            low = middle
        else:
            high = middle
        middle = low / 2 + high / 2
    return low


# Rules


class _Rules:
    """The rules' terms. The splits of the trees compare numbers in their own units."""

    def __init__(self, steps: Steps, trees: Trees, columns: Sequence[SqlColumn]) -> None:
        self._steps = steps
        self._trees = trees
        self._forest = trees.forest
        self._bounds: dict[tuple[int, float], float] = {}
        self._value_at: dict[int, SqlNumber | SqlLevel] = {}
        for column in columns:
            for value in column.values:
                self._value_at |= dict.fromkeys(value.input.places, value)

    def listed(self) -> Iterator[Term]:
        return (partial(self._rule_term, index) for index in range(len(self._forest.rules)))

    def _rule_term(self, index: int, score: int) -> Expression:
        node = int(self._forest.rules[index])
        weight = self._steps.double(self._trees.rule_weights[index, score])
        term = case([(chain(exp.And, self._conditions(node)), weight)], 0)
        words = f"rule {index + 1}: {self._trees.rule_text(node)}"
        return commented(self._steps.on_one_line(term), words)

    def _conditions(self, node: int) -> list[Expression]:
        """What a row must meet to reach a node. Of two like bounds, the deeper is the tighter."""
        forest = self._forest
        conditions: dict[tuple[int, bool], Expression] = {}
        while forest.parents[node] >= 0:
            parent = int(forest.parents[node])
            goes_right = bool(node != forest.left[parent])
            place = int(forest.places[parent])
            conditions.setdefault((place, goes_right), self._test(parent, goes_right))
            node = parent
        return [conditions[key] for key in sorted(conditions)]

    def as_trees(self) -> Iterator[Term]:
        """A row goes down each tree once, however many scores there are."""
        for number, root in enumerate(self._forest.roots.tolist(), 1):
            tree, _ = self._tree(root)
            # Within the sum, the trees would take DuckDB many times as long to plan.
            name = self._steps.add(f"tree {number}", self._steps.on_one_line(tree))
            yield partial(self._of_leaf, name)

    def _leaf(self, node: int) -> Expression:
        """Several weights are text of fixed width, since not every engine has arrays."""
        weights = self._trees.node_weights[node].tolist()
        if len(weights) == 1:
            return self._steps.double(weights[0])
        return literal("".join(f"{weight:0{_WIDTH}.16e}" for weight in weights))

    def _of_leaf(self, name: str, score: int) -> Expression:
        """One score's weight in the leaf that the column ``name`` holds."""
        if self._trees.node_weights.shape[1] == 1:
            return named(name)
        start = literal(score * _WIDTH + 1)
        digits = exp.Substring(this=named(name), start=start, length=literal(_WIDTH))
        return exp.Cast(this=digits, to=exp.DataType.build("DOUBLE"))

    def _tree(self, node: int) -> tuple[Expression, int]:
        """A node as a CASE, and how many CASEs lie within each other there.

        The deeper side of a split continues the CASE, since SQLite's parser holds few levels.
        """
        left = int(self._forest.left[node])
        if left == node:
            return self._leaf(node), 0
        nested, nested_depth = self._tree(left)
        rest, rest_depth = self._tree(left + 1)
        goes_right = nested_depth > rest_depth
        if goes_right:
            nested, rest = rest, nested
        branch = exp.If(this=self._test(node, goes_right), true=nested)
        depth = max(nested_depth, rest_depth, min(nested_depth, rest_depth) + 1)
        if not isinstance(rest, exp.Case):
            return exp.Case(ifs=[branch], default=rest), depth
        rest.set("ifs", [branch, *rest.args["ifs"]])
        return rest, depth

    def _test(self, node: int, goes_right: bool) -> Expression:
        """Whether a row goes to that side of a split. It is never NULL."""
        place = int(self._forest.places[node])
        value = self._value_at[place]
        column = named(value.name)
        if isinstance(value, SqlLevel):
            code = value.codes[place - value.input.places.start]
            return binary(exp.EQ if goes_right else exp.NEQ, column, code)

        number = value.input
        if place == number.gap_place:
            return is_null(column) if goes_right else exp.Not(this=is_null(column))
        if number.gap_place is not None and number.fill is not None:
            column = or_else(column, self._steps.double(number.fill))
        threshold = float(self._forest.thresholds[node])
        if (place, threshold) not in self._bounds:
            self._bounds[place, threshold] = _greatest_at_most(number, threshold)
        bound = self._steps.double(self._bounds[place, threshold])
        return binary(exp.GT if goes_right else exp.LTE, column, bound)
