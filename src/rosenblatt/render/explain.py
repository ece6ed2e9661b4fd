"""Why a linear model predicts what it does: its strongest features, and each row's."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.preprocessing.encoder import Encoder


def _toward(coef: np.ndarray, label: int) -> np.ndarray:
    """The weights in favour of a class."""
    return coef[label] if len(coef) > 1 else coef[0] * (1 if label else -1)


def strongest_features(
    coef: np.ndarray, classes: list[str], encoder: Encoder, count: int
) -> dict[str, list[dict[str, Any]]]:
    """For each class, the largest weights. Of two classes, each lists those in its favour."""
    strongest = {}
    for place, label in enumerate(classes):
        weights = _toward(coef, place)
        sizes = weights if len(coef) == 1 else np.abs(weights)
        places = np.flatnonzero(sizes > 0)
        strongest[label] = [
            {"feature": encoder.feature_name(j), "weight": float(weights[j])}
            for j in places[np.argsort(-sizes[places], kind="stable")[:count]].tolist()
        ]
    return strongest


def explanations(
    coef: np.ndarray, X: Any, predicted: np.ndarray, encoder: Encoder, count: int
) -> Iterator[str]:
    """Each row's largest terms of ``w·x``, signed so that + speaks for the class predicted."""
    X, name = sparse.csr_array(X), cache(encoder.feature_name)
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    if len(coef) > 1:
        terms = X.data * coef[predicted[rows], X.indices]
    else:
        terms = X.data * coef[0, X.indices] * (2 * predicted[rows] - 1)
    order = np.lexsort((-np.abs(terms), rows))
    terms, places = terms[order], X.indices[order]
    for start, stop in zip(X.indptr[:-1].tolist(), X.indptr[1:].tolist(), strict=True):
        span = slice(start, min(stop, start + count))
        pairs = zip(places[span].tolist(), terms[span].tolist(), strict=True)
        parts = [f"{name(j)} ({signed(term)})" for j, term in pairs if term]
        yield "; ".join(parts) or "the intercept alone"


def signed(weight: float) -> str:
    """
    >>> signed(0.12345), signed(-1234.5)
    ('+0.123', '-1234')
    """
    return f"{weight:+.0f}" if 1000 <= abs(weight) < 1e9 else f"{weight:+.3g}"
