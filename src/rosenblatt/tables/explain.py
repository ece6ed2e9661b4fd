"""Why a linear model predicts what it does, for one row and as a whole.

A score is the base value plus the contributions. With probabilities the base value is the score of
the average training row, and contributions are told from that. Otherwise it is the intercept.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, stacked
from rosenblatt.errors import InputError
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest, conditions
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel


def linear_weights(model: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    if (weights := model.fit.model.linear_weights()) is None:
        raise InputError("An explanation needs a linear model, and this has a kernel or a vote.")
    return weights


class Explainer:
    """The narrow columns are those of numbers, dates and categories. Only they have units."""

    def __init__(self, model: FittedModel, encoder: Encoder) -> None:
        self._model, self._encoder, self._units = model, encoder, model.units
        self.coef, intercept = linear_weights(model)
        self.n_narrow = n_narrow = encoder.n_narrow
        # For each entry of `spread`: its weights, and a feature of the column that it counts for.
        weights, places, self.base = [self.coef.T[:n_narrow]], [np.arange(n_narrow)], intercept
        if units := model.units:
            own = self.coef.T[encoder.n_features :]
            weights.append(own[: units.starts[-1]])
            places += [np.full(len(curve.knots), curve.place) for curve in units.curves]
            if forest := units.forest:
                steps, expected = _path_steps(forest, own[units.starts[-1] :])
                weights, self.base = [*weights, steps], intercept + expected
                places.append(forest.places[forest.parents])
        self._weights = np.vstack(weights)
        self._columns = np.searchsorted(encoder.starts, np.concatenate(places), "right") - 1
        self._offsets = np.zeros((len(encoder.narrow), len(self.coef)))
        if model.has_probabilities and model.description:
            count = len(means := model.description.means)
            np.add.at(self._offsets, self._columns[:count], self._weights[:count] * means[:, None])
            self.base = self.base + self._offsets.sum(axis=0)

    def spread(self, X: Matrix) -> Matrix:
        """The narrow columns' features, their curves' hats, and the nodes on each row's paths."""
        from scipy import sparse

        parts = [csr(X[:, : self.n_narrow])]
        if units := self._units:
            parts.append(units.hats(X))
            parts += [units.forest.summed(units.forest.paths, X)] if units.forest else []
        return sparse.hstack(parts, "csr")

    def of_narrow(self, spread: Matrix, scores: np.ndarray) -> np.ndarray:
        """Each narrow column's contribution to one score of each row, which ``scores`` names."""
        shape = (len(scores), len(self._offsets))
        rows = np.repeat(np.arange(len(scores)), np.diff(spread.indptr))
        terms = spread.data * self._weights[spread.indices, scores[rows]]
        sums = np.bincount(
            rows * shape[1] + self._columns[spread.indices], terms, shape[0] * shape[1]
        )
        return sums.reshape(shape) - self._offsets.T[scores]

    def terms(self, X: Matrix, predicted: np.ndarray) -> Matrix:
        """As CSR, with a narrow column's contribution at its first feature.

        + speaks for the positive class if a user has named it, and else for the class predicted.
        """
        spans = self._units.spans(len(predicted)) if self._units else [slice(None)]
        classes = (
            predicted if self._model.positive is None else predicted * 0 + self._model.positive
        )
        return stacked([self._terms(X[span], classes[span]) for span in spans])

    def _terms(self, X: Matrix, classes: np.ndarray) -> Matrix:
        scores, signs = (
            (classes, 1 + 0 * classes) if len(self.coef) > 1 else (0 * classes, 2 * classes - 1)
        )
        narrow, wide = csr(self.of_narrow(self.spread(X), scores)), csr(X[:, self.n_narrow :])
        firsts, places = (
            np.array(self._encoder.starts)[narrow.indices],
            wide.indices + self.n_narrow,
        )
        products = wide.data * self.coef[np.repeat(scores, np.diff(wide.indptr)), places]
        terms = csr((narrow.data, firsts, narrow.indptr), X.shape) + csr(
            (products, places, wide.indptr), X.shape
        )
        terms.data *= np.repeat(signs, np.diff(terms.indptr))
        return terms


def _path_steps(forest: Forest, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far reaching each node moves the score to be expected, and what is expected at the start.

    The move counts for the column that was tested. This is Saabas's way of reading a tree.
    """
    sums = (forest.features @ weights) * forest.counts[:, None]
    sums[forest.splits] = 0
    sums = forest.paths.T @ sums
    sums[forest.roots] = sums[forest.left[forest.roots]] + sums[forest.left[forest.roots] + 1]
    expected = sums / forest.counts[:, None]
    return expected - expected[forest.parents], expected[forest.roots].sum(axis=0)


def largest(terms: Matrix, count: int) -> Iterator[list[tuple[int, float]]]:
    """For each row, the places and the values of its largest terms that are not 0."""
    rows = np.repeat(np.arange(terms.shape[0]), np.diff(terms.indptr))
    order = np.lexsort((-np.abs(terms.data), rows))
    values, places = terms.data[order], terms.indices[order]
    for start, stop in zip(terms.indptr[:-1].tolist(), terms.indptr[1:].tolist(), strict=True):
        span = slice(start, min(stop, start + count))
        pairs = zip(places[span].tolist(), values[span].tolist(), strict=True)
        yield [(place, value) for place, value in pairs if value]


def column_reasons(
    terms: Matrix, encoder: Encoder, table: Table, count: int
) -> Iterator[list[dict[str, Any]]]:
    """For each row, the columns whose features' terms add up to most, with the row's cells."""
    summed = csr((terms.data, encoder.column_starts(terms.indices), terms.indptr), terms.shape)
    summed = summed.copy()
    summed.sum_duplicates()
    cell = encoder.cell_reader(table)
    for row, reasons in enumerate(largest(summed, count)):
        cells = ((*cell(row, place), term) for place, term in reasons)
        yield [dict(zip(("column", "value", "contribution"), each, strict=True)) for each in cells]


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
