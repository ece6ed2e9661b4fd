"""Why a linear model predicts what it does: each column's contribution to each row's score.

A score is the base value plus the contributions. With probabilities the base value is the score of
the average training row, and contributions are told from that. Otherwise it is the intercept.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, stacked
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest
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
