"""Why a linear model predicts what it does: its strongest features, and each row's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.arrays import Matrix, csr
from rosenblatt.errors import InputError
from rosenblatt.io.table import Table
from rosenblatt.models.fitted import FittedModel
from rosenblatt.preprocessing.encoder import Encoder


def coefficients(model: FittedModel) -> np.ndarray:
    if (weights := model.fit.model.linear_weights()) is None:
        raise InputError("An explanation needs a linear model, and this has a kernel or a vote.")
    return weights[0]


def strongest_features(model: FittedModel, count: int) -> dict[str, list[dict[str, Any]]]:
    """For each class, the largest weights. Of two classes, each lists those in its favour."""
    strongest, coef, encoder = {}, coefficients(model), model.encoder()
    for place, label in enumerate(model.labels):
        weights = coef[place] if len(coef) > 1 else coef[0] * (1 if place else -1)
        sizes = weights if len(coef) == 1 else np.abs(weights)
        places = np.flatnonzero(sizes > 0)
        strongest[label] = [
            {"feature": encoder.feature_name(j), "weight": float(weights[j])}
            for j in places[np.argsort(-sizes[places], kind="stable")[:count]].tolist()
        ]
    return strongest


def contributions(coef: np.ndarray, X: Matrix, predicted: np.ndarray) -> Matrix:
    """The terms of each row's ``w·x``, as CSR, signed so that + speaks for the class predicted."""
    X = csr(X)
    classes = np.repeat(predicted, np.diff(X.indptr))
    weights = coef[classes, X.indices] if len(coef) > 1 else coef[0, X.indices] * (2 * classes - 1)
    return csr((X.data * weights, X.indices, X.indptr), X.shape)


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
