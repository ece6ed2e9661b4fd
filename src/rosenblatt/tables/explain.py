"""Why a linear model predicts what it does, for one row and as a whole.

A score is the base value plus each column's contribution. With probabilities or for a quantity,
the base value is the score of the average training row, and contributions are measured from that
row's. Otherwise the base value is the intercept.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, stacked
from rosenblatt.common.settings import has_delta_rule
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Feature, NarrowFeature
from rosenblatt.features.crosses import cross_features
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Forest
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import ColumnBins, Description, FittedModel

#: This is added to a one-hot's shares, so that they are never all 0.
_TINY_SHARE = 1e-12


@runtime_checkable
class NamesValues(Protocol):
    """A column's features that are named by values of the training rows: levels or terms."""

    @property
    def rare_places(self) -> frozenset[int]:
        """The places that have too few rows for a report to name them."""


@runtime_checkable
class WeighsLevels(Protocol):
    """A column's features that know how much of the training data each level stands for."""

    @property
    def level_weights(self) -> Sequence[float]: ...


def rare_places(part: Feature) -> frozenset[int]:
    """The places of one column that no report may name, since they may tell of one person."""
    return part.rare_places if isinstance(part, NamesValues) else frozenset()


def unnamed_features(model: FittedModel) -> np.ndarray:
    """Whether each feature is a rare level or term, or a rule that tests one."""
    encoder = model.encoder()
    is_rare = np.zeros(model.fit.model.n_features, bool)
    for part, start in zip(encoder.parts, encoder.starts, strict=False):
        is_rare[start + np.fromiter(rare_places(part), int)] = True
    units = model.units
    if units and units.forest:
        forest = units.forest
        is_below_rare_test = is_rare[forest.places[forest.parents]]
        rare_tests = forest.paths[forest.rules] @ is_below_rare_test.astype(float)
        is_rare[encoder.n_features :][units.rule_places] = rare_tests > 0
    if units:
        # Most of a cross's values have few rows.
        is_rare[encoder.n_features + units.rule_places.stop :] = True
    return is_rare


def linear_weights(model: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the intercept. A model that has none is an error."""
    weights = model.fit.model.linear_weights()
    if weights is None:
        raise InputError("An explanation needs a linear model, and this has a kernel or a vote.")
    return weights


class Explainer:
    """Splits a model's scores into ``base`` and the contributions of the columns.

    What splines and rules add to a score counts for the narrow columns that they are made from.
    """

    def __init__(self, model: FittedModel, encoder: Encoder) -> None:
        self._model = model
        self._encoder = encoder
        self._units = model.units
        self.coef, self.base = linear_weights(model)
        self.n_narrow = encoder.n_narrow

        # For each column of `expand`: its weights, and a feature of the part that it counts for.
        weights = [self.coef.T[: self.n_narrow]]
        places = [np.arange(self.n_narrow)]
        units = model.units
        if units:
            of_units = self.coef.T[encoder.n_features :]
            weights.append(of_units[: units.starts[-1]])
            places += [np.full(len(spline.knots), spline.place) for spline in units.curves]
            if units.forest:
                steps, expected = _path_steps(units.forest, of_units[units.rule_places])
                weights.append(steps)
                places.append(units.forest.places[units.forest.parents])
                self.base = self.base + expected
            # A cross's features come twice, with half of their weights for each of its inputs.
            for side in (0, -1):
                weights.append(of_units[units.rule_places.stop :] / 2)
                places += [
                    np.full(each.n_features, each.groups[side].start) for each in units.crosses
                ]
        self._weights = np.vstack(weights)
        self._part_of = np.searchsorted(encoder.starts, np.concatenate(places), "right") - 1

        # Each narrow part's contribution to each score of the average row, which moves into `base`.
        self._offsets = np.zeros((len(encoder.narrow), len(self.coef)))
        if has_delta_rule(model.fit.model) and model.description:
            means = model.description.means
            mean_terms = self._weights[: len(means)] * means[:, None]
            np.add.at(self._offsets, self._part_of[: len(means)], mean_terms)
            self.base = self.base + self._offsets.sum(axis=0)

    def terms(self, X: Matrix, scores: np.ndarray) -> Matrix:
        """The contributions as CSR, with all of a narrow column's at its first feature.

        A positive one speaks for the positive class if a user has named that, and else for the
        class that is predicted. It raises a quantity.
        """
        model = self._model
        if model.quantity or model.positive is not None:
            classes = np.full(len(scores), model.positive_class)
        else:
            classes = model.decide(scores)
        spans = self._units.spans(len(scores)) if self._units else [slice(None)]
        return stacked([self._terms(X[span], classes[span]) for span in spans])

    def _terms(self, X: Matrix, classes: np.ndarray) -> Matrix:
        if len(self.coef) > 1:
            scores = classes
            signs = np.ones_like(classes)
        else:  # Two classes share one score, which speaks for the second.
            scores = np.zeros_like(classes)
            signs = 2 * classes - 1

        by_part = csr(self.narrow_contributions(self.expand(X), scores))
        first_places = np.array(self._encoder.starts)[by_part.indices]
        narrow_terms = csr((by_part.data, first_places, by_part.indptr), X.shape)

        wide = csr(X[:, self.n_narrow :])
        places = wide.indices + self.n_narrow
        weights = self.coef[np.repeat(scores, np.diff(wide.indptr)), places]
        wide_terms = csr((wide.data * weights, places, wide.indptr), X.shape)

        terms = narrow_terms + wide_terms
        terms.data *= np.repeat(signs, np.diff(terms.indptr))
        return terms

    def expand(self, X: Matrix) -> Matrix:
        """The narrow features, the hats, a 1 for each node on the row's paths, and the crosses."""
        from scipy import sparse

        blocks = [csr(X[:, : self.n_narrow])]
        if self._units:
            blocks.append(self._units.hats(X))
            forest = self._units.forest
            if forest:
                blocks.append(forest.summed(forest.paths, X))
            if self._units.crosses:
                blocks += 2 * [cross_features(self._units.crosses, X)]
        return sparse.hstack(blocks, "csr")

    def narrow_contributions(self, expanded: Matrix, scores: np.ndarray) -> np.ndarray:
        """Each narrow column's contribution to one score of each row, which ``scores`` names."""
        n_rows = len(scores)
        n_parts = len(self._offsets)
        rows = np.repeat(np.arange(n_rows), np.diff(expanded.indptr))
        terms = expanded.data * self._weights[expanded.indices, scores[rows]]
        cells = rows * n_parts + self._part_of[expanded.indices]
        sums = np.bincount(cells, terms, n_rows * n_parts).reshape(n_rows, n_parts)
        return sums - self._offsets.T[scores]


def _path_steps(forest: Forest, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far reaching each node moves the expected score, and what is expected at the roots.

    Each move counts for the column that was tested. This is Saabas's way of reading a tree.
    """
    leaf_totals = (forest.features @ weights) * forest.counts[:, None]
    leaf_totals[forest.splits] = 0
    totals = forest.paths.T @ leaf_totals
    # The paths leave out the roots.
    left = forest.left[forest.roots]
    totals[forest.roots] = totals[left] + totals[left + 1]
    expected = totals / forest.counts[:, None]
    return expected - expected[forest.parents], expected[forest.roots].sum(axis=0)


def largest(terms: Matrix, count: int) -> Iterator[list[tuple[int, float]]]:
    """For each row, the places and the values of its largest terms that are not 0."""
    rows = np.repeat(np.arange(terms.shape[0]), np.diff(terms.indptr))
    order = np.lexsort((-np.abs(terms.data), rows))
    values = terms.data[order]
    places = terms.indices[order]
    for start, stop in zip(terms.indptr[:-1].tolist(), terms.indptr[1:].tolist(), strict=True):
        span = slice(start, min(stop, start + count))
        pairs = zip(places[span].tolist(), values[span].tolist(), strict=True)
        yield [(place, value) for place, value in pairs if value]


def column_reasons(
    terms: Matrix, encoder: Encoder, table: Table, count: int
) -> Iterator[list[dict[str, Any]]]:
    """For each row, the columns whose features' terms add up to most, with the row's cells."""
    first_places = encoder.column_starts(terms.indices)
    by_column = csr((terms.data, first_places, terms.indptr), terms.shape).copy()
    by_column.sum_duplicates()
    read_cell = encoder.cell_reader(table)
    for row, largest_terms in enumerate(largest(by_column, count)):
        reasons = []
        for place, contribution in largest_terms:
            column, value = read_cell(row, place)
            reasons.append({"column": column, "value": value, "contribution": contribution})
        yield reasons


def strongest_weights(coef: np.ndarray, class_index: int, count: int) -> list[tuple[int, float]]:
    """A class's largest weights, with their places. Of two classes, only those in its favour."""
    if len(coef) > 1:
        weights = coef[class_index]
        sizes = np.abs(weights)
    else:
        weights = coef[0] if class_index == 1 else -coef[0]
        sizes = weights
    places = np.flatnonzero(sizes > 0)
    places = places[np.argsort(-sizes[places], kind="stable")[:count]]
    return list(zip(places.tolist(), weights[places].tolist(), strict=True))


def sides_of(model: FittedModel) -> list[str]:
    """What a weight may speak for: one of the classes, or less or more of a quantity."""
    return ["less", "more"] if model.quantity else model.labels


def weights_for_side(
    model: FittedModel, coef: np.ndarray, side: int, count: int
) -> list[tuple[int, float]]:
    """The strongest weights for one of the sides. Those that lower a quantity are negative."""
    weights = strongest_weights(coef, side, count)
    if model.quantity and side == 0:
        return [(place, -weight) for place, weight in weights]
    return weights


def strongest_features(model: FittedModel, count: int) -> dict[str, list[dict[str, str | float]]]:
    """For each class, the names and the weights of its ``strongest_weights``."""
    coef, _ = linear_weights(model)
    coef = np.where(unnamed_features(model), 0, coef)
    layout = model.table or model.encoder()
    features: dict[str, list[dict[str, str | float]]] = {}
    for class_index, label in enumerate(sides_of(model)):
        features[label] = [
            {"feature": layout.feature_name(place), "weight": weight}
            for place, weight in weights_for_side(model, coef, class_index, count)
        ]
    return features


def readable_weights(model: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    """The encoder's weights as ``inspect`` shows them, and the intercept that goes with them."""
    encoder = model.encoder()
    coef, intercept = linear_weights(model)
    coef = coef[:, : encoder.n_features].astype(np.float64)
    if model.description and model.units:
        _replace_by_effects(coef, encoder, model.description)
    elif model.description:
        intercept = _centre_levels(coef, intercept, encoder, model.description)
    coef[:, unnamed_features(model)[: encoder.n_features]] = 0
    # Centring gives a weight even to a month that no training row has, which would be no reason.
    if model.description:
        coef[:, _absent_levels(encoder, model.description)] = 0
    return coef, intercept


def _absent_levels(encoder: Encoder, description: Description) -> list[int]:
    """The places of the months, weekdays and hours that none of the described rows has."""
    places = []
    for index in range(len(encoder.narrow)):
        for group in encoder.groups_of(index)[1:]:
            if len(group) > 1:
                places += [place for place in group if description.means[place] == 0]
    return places


def _centre_levels(
    coef: np.ndarray, intercept: np.ndarray, encoder: Encoder, description: Description
) -> np.ndarray:
    """Shift each one-hot's weights in place, so that its average row has 0. Gives the intercept."""
    for group in encoder.groups:
        if len(group) == 1:
            continue
        places = slice(group.start, group.stop)
        index, _ = encoder.locate(group.start)
        part = encoder.narrow[index]
        totals = part.level_weights if isinstance(part, WeighsLevels) else ()
        shares = np.array(totals) if totals else description.means[places] + _TINY_SHARE
        intercept = intercept + _centre(coef, places, shares)
    return intercept


def _centre(coef: np.ndarray, places: slice, shares: np.ndarray) -> np.ndarray:
    """Subtract from some weights, in place, their mean for each score. Gives those means."""
    mean = np.average(coef[:, places], axis=1, weights=shares)
    coef[:, places] -= mean[:, None]
    return mean


def _replace_by_effects(coef: np.ndarray, encoder: Encoder, description: Description) -> None:
    """Give each level and each flag its mean contribution, in place.

    With units, no narrow feature has a weight that tells its whole effect. A number gets 0.
    """
    for index in range(len(encoder.narrow)):
        for order, group in enumerate(encoder.groups_of(index)):
            places = slice(group.start, group.stop)
            if order and len(group) > 1:
                # A date's months, weekdays and hours have no bins, so they keep their weights.
                _centre(coef, places, description.means[places] + _TINY_SHARE)
            else:
                coef[:, places] = 0
    index_of = {part.column: index for index, part in enumerate(encoder.narrow)}
    for bins in description.bins:
        index = index_of[bins.column]
        part = encoder.narrow[index]
        start = encoder.starts[index]
        if not part.number_line:
            coef[:, start + bins.cuts.astype(int) - 1] = bins.effects[:-1].T
        elif part.flagged:
            coef[:, start + 1] = bins.effects[-1]


def nameable_bins(part: NarrowFeature, bins: ColumnBins) -> np.ndarray:
    """Whether each of a column's bins has rows, and is no level that a report may not name."""
    is_nameable = bins.shares > 0
    is_nameable[: len(bins.cuts)] &= ~np.isin(bins.cuts - 1, list(rare_places(part)))
    return is_nameable
