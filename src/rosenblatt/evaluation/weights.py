"""What a linear model's weights say as a whole: its strongest features, and its strongest rules."""

from typing import Any

import numpy as np

from rosenblatt.evaluation.explain import linear_weights
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.units import conditions
from rosenblatt.models.fitted_model import FittedModel

_RULES_JUDGED = 2_000


def strongest(coef: np.ndarray, place: int, count: int) -> list[tuple[int, float]]:
    """A class's largest weights, with their places. Of two classes, those in its favour."""
    weights = coef[place] if len(coef) > 1 else coef[0] * (1 if place else -1)
    sizes = weights if len(coef) == 1 else np.abs(weights)
    places = np.flatnonzero(sizes > 0)
    places = places[np.argsort(-sizes[places], kind="stable")[:count]]
    return list(zip(places.tolist(), weights[places].tolist(), strict=True))


def strongest_features(model: FittedModel, count: int) -> dict[str, list[dict[str, Any]]]:
    coef, name = linear_weights(model)[0], (model.table or model.encoder()).feature_name
    return {
        label: [{"feature": name(j), "weight": w} for j, w in strongest(coef, place, count)]
        for place, label in enumerate(model.labels)
    }


def readable_weights(model: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    """The weights with each category's centred on its rows, and the intercept that goes with them.

    With units a number has no one weight, and gets 0. A level then has its mean contribution.
    """
    (coef, intercept), encoder = linear_weights(model), model.encoder()
    coef, description = coef[:, : encoder.n_features].astype(np.float64), model.description
    if not description:
        return coef, intercept
    if not model.units:
        for group in (slice(g.start, g.stop) for g in encoder.groups if len(g) > 1):
            part, shares = encoder.locate(group.start)[0], description.means[group]
            shares = np.array(getattr(part, "counts", None) or shares + 1e-12)
            coef[:, group] -= (mean := np.average(coef[:, group], 1, shares))[:, None]
            intercept = intercept + mean
        return coef, intercept
    coef[:, : encoder.n_narrow] = 0
    starts = {
        part.column: (part, at) for part, at in zip(encoder.narrow, encoder.starts, strict=False)
    }
    for bins in description.bins:
        part, start = starts[bins.column]
        if isinstance(part, CategoryFeature):
            coef[:, start + bins.cuts.astype(int) - 1] = bins.effects[:-1].T
        elif part.flagged:
            coef[:, start + 1] = bins.effects[-1]
    return coef, intercept


def strongest_rules(model: FittedModel, count: int) -> list[dict[str, Any]]:
    """By weight and reach. Trees find much the same rules, so each set of columns comes once.

    Each has the class that it speaks for, and the share of its rows that have that class.
    """
    if not (model.units and (forest := model.units.forest)):
        return []
    nodes, encoder = forest.rules, model.encoder()
    coef, classes = linear_weights(model)[0][:, -len(nodes) :], forest.classes[nodes]
    weights = coef[classes, np.arange(len(nodes))] if len(coef) > 1 else coef[0] * (2 * classes - 1)
    weights, rules = weights * forest.heights[nodes], dict[Any, Any]()
    for k in np.argsort(-weights * np.sqrt(forest.counts[nodes]), kind="stable")[:_RULES_JUDGED]:
        if len(rules) == count or weights[k] <= 0:
            break
        tested = forest.places[forest.parents[forest.paths[[node := nodes[k]]].indices]]
        key = frozenset(encoder.column_starts(tested).tolist()), classes[k]
        rules[key] = rules.get(key) or {
            "rule": " and ".join(conditions(forest, node, encoder)),
            "class": model.labels[classes[k]],
            "weight": float(weights[k]),
            "rows": int(forest.counts[node]),
            "share": float(forest.hits[node] / forest.counts[node]),
        }
    return list(rules.values())
