"""Which of a model's many rules are worth showing to a person."""

from typing import NamedTuple, TypedDict

import numpy as np

from rosenblatt.features.units import Forest
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.explain import linear_weights, unnamed_features

#: The strongest rules are sought among so many.
_RULES_JUDGED = 2_000
#: A further condition makes no new rule if it keeps over this share of the rows.
_SIMILAR_ROWS = 0.75

#: A rule in words, the class that it speaks for, and the share of its rows that have that class.
#: For a quantity those two are None, and the weight may be negative.
RuleSummary = TypedDict(
    "RuleSummary",
    {"rule": str, "class": str | None, "weight": float, "rows": int, "share": float | None},
)


def strongest_rules(model: FittedModel, count: int) -> list[RuleSummary]:
    """The rules with the most weight and reach. A model of few rules gives all of them.

    Different trees find much the same rules, so one that repeats a stronger rule is left out.
    """
    units = model.units
    if not (model.table and units and units.forest):
        return []
    forest = units.forest
    encoder = model.encoder()
    places = np.arange(encoder.n_features, model.table.n_features)[units.rule_places]
    coef, _ = linear_weights(model)
    is_whole = model.table.steering.max_rules is not None
    sides, weights = _sides_and_weights(model, forest, coef[:, places], is_whole)
    weights[unnamed_features(model)[places]] = 0
    sizes = np.abs(weights) if model.quantity or is_whole else weights
    strengths = sizes * np.sqrt(forest.counts[forest.rules])
    if not (model.quantity or is_whole):
        # Among thousands of rules, some have much weight though their rows are like any others.
        strengths *= _excess_shares(forest)[forest.rules]
    rules: list[RuleSummary] = []
    groups: list[_Group] = []
    for rule in np.argsort(-strengths, kind="stable")[:_RULES_JUDGED]:
        if (len(rules) == count and not is_whole) or sizes[rule] <= 0:
            break
        node = forest.rules[rule]
        path = forest.paths[[node]].indices
        columns = encoder.column_starts(forest.places[forest.parents[path]])
        n_rows = int(forest.counts[node])
        is_usual_class = sides[rule] == forest.classes[node]
        n_hits = forest.hits[node] if is_usual_class else n_rows - forest.hits[node]
        group = _Group(set(columns.tolist()), int(sides[rule]), n_rows, int(n_hits))
        if not is_whole and any(group.repeats(stronger) for stronger in groups):
            continue
        groups.append(group)
        summary: RuleSummary = {
            "rule": forest.rule_text(node, encoder),
            "class": None if model.quantity else model.labels[sides[rule]],
            "weight": float(weights[rule]),
            "rows": n_rows,
            "share": None if model.quantity else float(n_hits / n_rows),
        }
        rules.append(summary)
    return rules


class _Group(NamedTuple):
    """The rows that a rule picks out, as far as a model remembers them."""

    columns: set[int]
    side: int
    n_rows: int
    n_hits: int

    def repeats(self, other: "_Group") -> bool:
        if self.side != other.side:
            return False
        if self.columns == other.columns:
            return True
        if (self.n_rows, self.n_hits) == (other.n_rows, other.n_hits):
            # Twin columns, such as minutes and their charge, pick out the same rows.
            return True
        is_nested = self.columns < other.columns or other.columns < self.columns
        fewer, more = sorted([self.n_rows, other.n_rows])
        return is_nested and fewer > _SIMILAR_ROWS * more


def _excess_shares(forest: Forest) -> np.ndarray:
    """How much more common each node's class is among its rows than among all rows."""
    shares = forest.hits / np.maximum(forest.counts, 1)
    # A node's class is over-represented in it, so a class's lowest share is near its usual one.
    usual_shares = np.ones(forest.classes.max() + 1)
    np.minimum.at(usual_shares, forest.classes, shares)
    return shares - usual_shares[forest.classes]


def _sides_and_weights(
    model: FittedModel, forest: Forest, coef: np.ndarray, goes_by_sign: bool
) -> tuple[np.ndarray, np.ndarray]:
    """What each rule speaks for, and what it adds where it holds: to that, or to a quantity.

    A rule speaks for its most over-represented class, unless it goes by its weight's sign.
    """
    weights = coef * forest.heights[forest.rules]
    sides = forest.classes[forest.rules]
    if len(coef) > 1:
        return sides, weights[sides, np.arange(len(sides))]
    if model.quantity or goes_by_sign:
        sides = (weights[0] > 0).astype(int)
    return sides, weights[0] if model.quantity else weights[0] * (2 * sides - 1)
