"""The rules in a query: one by one, as the trees that they came from, or as lookups."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial

import numpy as np
from sqlglot import exp

from rosenblatt.tables.export.description import ModelDescription, Trees
from rosenblatt.tables.export.sql_columns import SqlLevel, SqlNumber
from rosenblatt.tables.export.sql_expressions import (
    Expression,
    binary,
    case,
    cast,
    chain,
    commented,
    is_null,
    literal,
    lookup,
    named,
    or_else,
    over,
    search,
)
from rosenblatt.tables.export.sql_steps import Steps

#: The characters that any double fits in.
_WIDTH = 24
#: A double holds any whole number of so many digits, and the powers of ten up to this one.
_EXACT_DIGITS = 15

#: Takes the index of a score, and gives what something adds to that score.
Term = Callable[[int], Expression]
#: The value that each feature is made from, by its place.
ValueAt = Mapping[int, SqlNumber | SqlLevel]


def _as_text(weights: Sequence[float]) -> str:
    """Weights in a fixed width each, since not every engine has arrays."""
    return "".join(f"{weight:0{_WIDTH}.16e}" for weight in weights)


def _weight_in(name: str, start: Expression) -> Expression:
    """The weight that starts at a place in the text of the column ``name``."""
    return cast(exp.Substring(this=named(name), start=start, length=literal(_WIDTH)), "DOUBLE")


# Trees


class RuleTerms:
    """The rules' terms. The splits of the trees compare numbers in their own units."""

    def __init__(self, steps: Steps, trees: Trees, value_at: ValueAt) -> None:
        self._steps = steps
        self._trees = trees
        self._forest = trees.forest
        self._bounds: dict[tuple[int, float], float] = {}
        self._value_at = value_at
        self._has_arrays = steps.engine.prefers_arrays and trees.node_weights.shape[1] > 1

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
        # The keys sort by place, and put a lower bound before an upper one.
        conditions: dict[tuple[int, bool], Expression] = {}
        while forest.parents[node] >= 0:
            parent = int(forest.parents[node])
            goes_right = bool(node != forest.left[parent])
            place = int(forest.places[parent])
            conditions.setdefault((place, not goes_right), self._test(parent, goes_right))
            node = parent
        # Beside "is red", "is not blue" goes without saying.
        settled = {each.this.name for each in conditions.values() if isinstance(each, exp.EQ)}
        needed = []
        for _, condition in sorted(conditions.items()):
            if not (isinstance(condition, exp.NEQ) and condition.this.name in settled):
                needed.append(condition)
        return needed

    def as_trees(self) -> Iterator[Term]:
        """A row goes down each tree once, however many scores there are."""
        for number, root in enumerate(self._forest.roots.tolist(), 1):
            tree, _ = self._tree(root)
            if self._has_arrays:
                tree = cast(tree, "ARRAY<DOUBLE>")
            # Within the sum, the trees would take DuckDB many times as long to plan.
            name = self._steps.add(f"tree {number}", self._steps.on_one_line(tree))
            yield partial(self._of_leaf, name)

    def _leaf(self, node: int) -> Expression:
        weights = self._trees.node_weights[node].tolist()
        if self._has_arrays:
            return literal("{" + ",".join(map(repr, weights)) + "}")
        return literal(_as_text(weights)) if weights[1:] else self._steps.double(weights[0])

    def _of_leaf(self, name: str, score: int) -> Expression:
        """One score's weight in the leaf that the column ``name`` holds."""
        if self._trees.node_weights.shape[1] == 1:
            return named(name)
        if self._has_arrays:
            return exp.Bracket(this=named(name), expressions=[literal(score + 1)], offset=1)
        return _weight_in(name, literal(score * _WIDTH + 1))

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
            self._bounds[place, threshold] = number.greatest_at_most(threshold)
        bound = self._steps.double(self._bounds[place, threshold])
        return binary(exp.GT if goes_right else exp.LTE, column, bound)


# Lookups


def lookup_terms(steps: Steps, model: ModelDescription, value_at: ValueAt) -> Iterator[Term]:
    """Each input's value becomes a digit, and a lookup's digits make the key to its weights."""
    known = model.looked_up()
    digits = {}
    for group, values in known.items():
        digits[group] = _add_digit(steps, value_at[group.start], group, values)
    for number, each in enumerate(model.lookups, 1):
        key = digits[each.groups[0]]
        for group in each.groups[1:]:
            # Two digits may be too many for an engine's usual whole numbers.
            shifted = binary(exp.Mul, cast(named(key), "BIGINT"), len(known[group]) + 1)
            key = steps.add(f"lookup {number} key", binary(exp.Add, shifted, named(digits[group])))
        table = dict(zip(each.keys(known).tolist(), each.weights.tolist(), strict=True))
        yield _lookup_term(steps, f"lookup {number}", key, table, model.n_scores)


def _lookup_term(
    steps: Steps, words: str, key: str, table: dict[int, list[float]], n_scores: int
) -> Term:
    """A search finds a page of text, in which a few keys each follow their weights.

    With a branch for every key, an engine would take many times as long to plan the query.
    """

    def page_of(keys: list[int]) -> Expression:
        return literal("".join(f"{_as_text(table[each])}[{each}]" for each in keys))

    page = steps.add(f"{words} page", search(key, list(table), page_of))
    sought = chain(exp.DPipe, [literal("["), cast(named(key), "TEXT"), literal("]")])
    place = steps.add(f"{words} place", exp.StrPosition(this=named(page), substr=sought))

    def term(score: int) -> Expression:
        start = binary(exp.Sub, named(place), (n_scores - score) * _WIDTH)
        return case([(binary(exp.GT, named(place), 0), _weight_in(page, start))], 0)

    return term


def _add_digit(steps: Steps, value: SqlNumber | SqlLevel, group: range, known: np.ndarray) -> str:
    """Add the place of an input's value among those ``known``, from 1, or else 0."""
    name = value.name
    words = f"digit {group.start}"
    if isinstance(value, SqlLevel):
        codes = [value.codes[int(level) - 1] for level in known]
        return steps.add(words, lookup(name, {code: n for n, code in enumerate(codes, 1)}, 0))
    number = value.input
    if number.gap_place is not None and number.fill is not None:
        name = steps.add(f"{words} filled", or_else(named(name), steps.double(number.fill)))
    table = {number.unscaled(scaled): n for n, scaled in enumerate(known.tolist(), 1)}
    return steps.add(words, lookup(name, table, 0, write_key=partial(_exactly, steps)))


def _exactly(steps: Steps, number: float) -> Expression:
    """A number that the engine reads to the bit. A quotient of two exact ones is rounded once."""
    _, digits, power = Decimal(repr(number).removesuffix(".0")).as_tuple()
    n_decimals = -int(power)
    is_short = len(digits) <= _EXACT_DIGITS and 0 < n_decimals <= _EXACT_DIGITS
    if steps.engine.misreads_decimals and is_short:
        return over(round(number * 10**n_decimals), steps.double(10**n_decimals))
    return steps.double(number)
