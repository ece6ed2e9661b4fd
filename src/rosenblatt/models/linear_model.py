"""A plane for each class: its scores ``w·x + b``, and their probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.arrays import (
    Matrix,
    canonical,
    dense,
    has_few_entries,
    is_sparse,
    squared_norms,
)
from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError
from rosenblatt.models.base import Model, check_overflow, require


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """``scores`` has one column for two classes.

    >>> np.exp(log_probabilities(np.log([[3.0]]))).round(2).tolist()
    [[0.25, 0.75]]
    """
    if scores.shape[1] == 1:
        return -np.logaddexp(0, scores * [1, -1])
    behind = scores - scores.max(axis=1, keepdims=True)
    return behind - np.log(np.cumsum(np.exp(behind), axis=1)[:, -1:])  # in order, in any layout


def probabilities(scores: np.ndarray) -> np.ndarray:
    return np.exp(log_probabilities(scores))


def log_odds(logs: np.ndarray) -> np.ndarray:
    """From the logarithms of probabilities, each class's score against all the others."""
    return logs - np.log(np.maximum(-np.expm1(logs), np.finfo(float).tiny))


def no_probabilities(job: str) -> InputError:
    remedy = hint(
        "Train with no {algorithm}, or with {algorithm='averaged'} {activation='logistic'}."
    )
    return InputError(job, " needs probabilities, and this model has none. ", remedy)


_CELLS_AT_ONCE = 1 << 20
_CELLS_IN_CACHE = 1 << 15
_FEW_WEIGHTS = 10_000


@dataclass(frozen=True)
class LinearModel(Model):
    """Scores come from BLAS; close calls are worked again by the rule that training used."""

    coef: np.ndarray  # (scores, features)
    intercept: np.ndarray
    #: "step", "strict_step" (a score of 0 is negative), "logistic", or a callable.
    activation: Any = "step"
    exact: np.ndarray | None = None  # Fractions: each row is w, then b

    def __post_init__(self) -> None:
        require(self.coef.ndim == 2 and self.intercept.shape == self.coef.shape[:1], "the weights")
        exact_shape = (self.n_scores, self.n_features + 1)
        require(self.exact is None or self.exact.shape == exact_shape, "the exact weights")

    @property
    def n_features(self) -> int:
        return self.coef.shape[1]

    @property
    def n_scores(self) -> int:
        return self.coef.shape[0]

    @property
    def weighs_every_cell(self) -> bool:
        # A product may skip a weight of 0. Looking for one pays only where the weights are few.
        is_small = isinstance(self.coef, np.ndarray) and self.coef.size <= _FEW_WEIGHTS
        return is_small and bool(self.coef.all())

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return dense(self.coef), self.intercept

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        if callable(self.activation):
            return np.array([self.activation(score) >= 0.5 for score in scores.tolist()], bool)
        return scores > 0 if self.activation == "strict_step" else scores >= 0

    def scores(self, X: Matrix) -> np.ndarray:
        return self._scores(X, _lead)

    def plain_scores(self, X: Matrix) -> np.ndarray:
        """Each summed left to right. Those of BLAS vary in their last bits with the other rows."""
        if self.exact is not None:  # which decides close calls in fractions
            return self.scores(X)
        X, rows = canonical(X), max(1, _CELLS_IN_CACHE // self.n_features)
        with np.errstate(all="ignore"):
            if self._picks_weights(X):
                scores = _picked_dots(X, self.coef[:, X.indices]) + self.intercept
            elif is_sparse(X):  # SciPy takes a row at a time, in order
                scores = dense(X @ self.coef.T) + self.intercept
            else:
                plain = replace(self, coef=dense(self.coef))
                scores = np.vstack(
                    [plain._rework(X[at : at + rows]) for at in range(0, len(X), rows)]
                )
        return check_overflow(scores)

    def separate_scores(self, X: Matrix) -> np.ndarray:
        """Scores of which each has the right sign, whatever their order."""
        return self._scores(X, lambda scores: np.abs(scores).min(axis=1))

    def _scores(self, X: Matrix, safety: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        if X.dtype == object:  # Fractions, which only an exact model is given
            return self._rework(X)
        if self.exact is None and self.coef.dtype == np.float64 and self._picks_weights(X):
            return self.plain_scores(X)
        X = canonical(X)
        with np.errstate(all="ignore"):
            scores = X @ self.coef.T + self.intercept
            close = np.flatnonzero(~(safety(scores) > self._rounding(X)))
            row_size = X.nnz // X.shape[0] if is_sparse(X) else self.n_features
            at_once = max(1, _CELLS_AT_ONCE // (row_size + 1))
            for start in range(0, len(close), at_once):
                rows = close[start : start + at_once]
                scores[rows] = self._rework(X[rows])
        return check_overflow(scores)

    def _picks_weights(self, X: Matrix) -> bool:
        """SciPy's product would first copy all the weights, however few the entries."""
        return (
            isinstance(self.coef, np.ndarray)
            and self.coef.dtype in (np.float64, np.float32)
            and has_few_entries(X)
            and X.shape[1] == self.n_features
        )

    def _rounding(self, X: Matrix) -> np.ndarray | float:
        """For each row, more than rounding can have moved its scores."""
        if callable(self.activation):  # its threshold could be anywhere
            return np.inf
        # Two sums of the same d + 1 terms differ by at most about (d + 1)·eps·Σ|terms|, and
        # Σ|w·x| ≤ ‖w‖·‖x‖. Reading a float as its decimal moves a term by one more eps of its
        # type. The factor 4 leaves room for a gap between two scores and for these norms' own
        # rounding; `tiny` makes up for what squares and products lose to underflow.
        limits, terms = np.finfo(np.float64), self.n_features + 2
        eps = limits.eps if self.exact is None else np.finfo(X.dtype).eps
        lost = terms * limits.tiny
        longest = np.sqrt(squared_norms(self.coef).max() + lost)
        size = np.sqrt(squared_norms(X) + lost) * longest + np.abs(self.intercept).max()
        return 4 * terms * eps * size + lost

    def _rework(self, X: Matrix) -> np.ndarray:
        if self.exact is not None:
            from rosenblatt.common.rationals import nearest_floats, rationals

            planes = rationals(self.exact)
            return nearest_floats(rationals(X) @ planes[:, :-1].T + planes[:, -1])
        return np.column_stack([plain_dots(X, w) for w in self.coef]) + self.intercept


@dataclass(frozen=True)
class SklearnModel(LinearModel):
    """Predicts as scikit-learn does: from BLAS alone, with a score of 0 as the negative class."""

    coef: Matrix  # sparse after `sparsify`

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        return scores > 0

    def scores(self, X: Matrix) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self._picks_weights(X):
                product = _picked_dots(X, self.coef[:, X.indices])
            else:
                product = dense(X @ self.coef.T)  # it is sparse for sparse rows, after `sparsify`
            return check_overflow(product + self.intercept)


@dataclass(frozen=True)
class RunningMean(Model):
    """The planes ``w − lag/visits``. Every visit moves all of them, so they are found as needed."""

    w: np.ndarray  # (features, scores)
    lag: np.ndarray
    visits: int
    intercept: np.ndarray
    activation: str

    @property
    def n_features(self) -> int:
        return self.w.shape[0]

    @property
    def n_scores(self) -> int:
        return self.w.shape[1]

    @cached_property
    def linear(self) -> LinearModel:
        coef = np.ascontiguousarray(self.coef_at(slice(None)))
        return LinearModel(coef, self.intercept, self.activation)

    def coef_at(self, columns: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (self.w[columns] - self.lag[columns] / self.visits).T

    def scores(self, X: Matrix) -> np.ndarray:
        if not has_few_entries(X):
            return self.linear.scores(X)
        X = canonical(X)
        with np.errstate(all="ignore"):
            return check_overflow(_picked_dots(X, self.coef_at(X.indices)) + self.intercept)


def _picked_dots(X: Matrix, weights: np.ndarray) -> np.ndarray:
    """SciPy's ``X @ coef.T`` to the bit, from ``coef[:, X.indices]``: ``add.at`` adds in order."""
    shape = X.shape[0], len(weights)
    terms = weights.T * X.data[:, None]
    if shape[0] == 1 and len(terms):  # the same sums, sooner. Adding 0 turns −0 into 0
        return terms.cumsum(axis=0)[-1:] + 0
    places = np.arange(shape[0] * shape[1]).reshape(shape).repeat(X.indptr[1:] - X.indptr[:-1], 0)
    dots = np.zeros(shape, terms.dtype)
    np.add.at(dots.reshape(-1), places.ravel(), terms.ravel())
    return dots


def _lead(scores: np.ndarray) -> np.ndarray:
    """How far each row is from getting another class."""
    if scores.shape[1] == 1:
        return np.abs(scores[:, 0])
    best_two = np.partition(scores, -2, axis=1)[:, -2:]
    return best_two[:, 1] - best_two[:, 0]


def plain_dots(X: Matrix, w: np.ndarray) -> np.ndarray:
    """Each row's ``w·x``, summed left to right in float64: both NumPy calls add in order."""
    if is_sparse(X):
        row_of = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        return np.bincount(row_of, X.data * w[X.indices], minlength=X.shape[0])
    return np.cumsum(X * w, axis=1)[:, -1]
