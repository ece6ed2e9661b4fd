"""A plane for each class, and the scores ``w·x + b``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rosenblatt.arrays import Matrix, canonical, dense, is_sparse, squared_norms
from rosenblatt.models.base import Model, check_overflow, require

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
            if is_sparse(X):  # SciPy takes a row at a time, in order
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
            from rosenblatt.rationals import nearest_floats, rationals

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
            product = X @ self.coef.T
            if is_sparse(product):  # sparse rows, after `sparsify`
                product = product.toarray()
            return check_overflow(product + self.intercept)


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
