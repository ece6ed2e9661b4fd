"""Kernels, and the dual form's model: ``Σ_j α_j·y_j·K(x_j, x) + b`` over the support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, canonical, dense, is_sparse, squared_norms
from rosenblatt.errors import InputError
from rosenblatt.models.base import Model, check_overflow, require
from rosenblatt.models.linear_model import plain_dots

# One NumPy call cannot be interrupted, so each gets about a tenth of a second's work.
_VALUES_AT_ONCE = 1 << 21
_PRODUCTS_AT_ONCE = 1 << 31
_EXACT_PRODUCTS_AT_ONCE = 1 << 16
_SPARSE_PRODUCT_COST = 16  # in dense products


@dataclass(frozen=True)
class Kernel:
    """A kernel with its constants settled. The constants are Fractions for exact arithmetic."""

    function: Any  # "linear", "poly", "rbf", "precomputed" or a callable
    degree: int
    gamma: Any
    coef0: Any

    def __post_init__(self) -> None:
        require(isinstance(self.degree, int) and self.degree >= 0, "the kernel and its degree")

    def of_dots(self, dots: np.ndarray, norms: Any = None, other_norms: Any = None) -> np.ndarray:
        """``K(x, z)`` from ``x·z``, which is overwritten. RBF also needs ``x·x`` and ``z·z``."""
        if self.function == "linear":
            return dots
        if dots.dtype == object:
            from rosenblatt.common.rationals import powers, rational

            return powers(dots * rational(self.gamma) + rational(self.coef0), self.degree)
        if self.function == "poly":
            dots *= float(self.gamma)
            dots += float(self.coef0)
            return _power(dots, self.degree)
        dots *= -2
        dots += norms + other_norms
        np.maximum(dots, 0, out=dots)
        dots *= -float(self.gamma)
        return np.exp(dots, out=dots)

    def call(self, A: Matrix, B: Matrix) -> np.ndarray:
        """The values of a kernel that is a callable."""
        values = np.asarray(dense(self.function(A, B)), dtype=np.float64)
        if values.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"The kernel returned shape {values.shape} for {A.shape[0]} and {B.shape[0]} "
                "rows. It must take two matrices and give a value for each pair of their rows."
            )
        if not np.isfinite(values).all():
            raise InputError("The kernel returned NaN or infinity. It must give finite values.")
        return values


def _power(values: np.ndarray, degree: int) -> np.ndarray:
    """By squaring, which is many times faster than ``pow``."""
    if degree == 0:
        return np.ones_like(values)
    result = values if degree.bit_count() == 1 else values.copy()
    for bit in f"{degree:b}"[1:]:
        result *= result
        if bit == "1":
            result *= values
    return result


def row_blocks(X: Matrix, columns: int, exact: bool) -> Iterator[slice]:
    """Cut ``X`` for a product with ``columns`` vectors, so that each part is quick and small."""
    width = cost = X.shape[1]
    if is_sparse(X) and not exact:
        width = X.nnz // X.shape[0] + 1
        cost = width * _SPARSE_PRODUCT_COST
    products = _EXACT_PRODUCTS_AT_ONCE if exact else _PRODUCTS_AT_ONCE
    size = max(1, min(_VALUES_AT_ONCE // max(columns, width), products // (cost * columns + 1)))
    for start in range(0, X.shape[0], size):
        yield slice(start, start + size)


@dataclass(frozen=True)
class Support:
    """The training rows that carry weight."""

    kernel: Kernel
    rows: np.ndarray  # their places among the training rows
    vectors: Matrix  # the rows themselves; none for a precomputed kernel
    n_features: int

    def __post_init__(self) -> None:
        if self.kernel.function == "precomputed":
            require(((self.rows >= 0) & (self.rows < self.n_features)).all(), "the support rows")
        else:
            require(self.vectors.shape == (len(self.rows), self.n_features), "the support vectors")

    def values(self, X: Matrix) -> np.ndarray:
        """``K`` of each row of ``X`` with each support vector, by matrix products."""
        X = X.astype(np.float64, copy=False)
        if self.kernel.function == "precomputed" or not len(self.rows):
            return dense(X[:, self.rows])
        if callable(self.kernel.function):
            return self.kernel.call(X, self._floats)
        dots = dense(X @ self._columns)
        return self.kernel.of_dots(dots, squared_norms(X)[:, None], self._norms)

    def exact_values(self, X: Matrix) -> np.ndarray:
        from rosenblatt.common.rationals import rationals

        return self.kernel.of_dots(rationals(X) @ rationals(self.vectors).T)

    def plain_values(self, X: Matrix, i: int) -> np.ndarray:
        """The values for row ``i``, with every sum taken left to right, as in training."""
        if self.kernel.function not in ("poly", "rbf"):
            return self.values(X[i : i + 1])[0]
        row = dense(X[i : i + 1]).astype(np.float64)
        dots = plain_dots(self._floats, row[0]).astype(np.float64)
        return self.kernel.of_dots(dots, plain_dots(row, row[0]), self._norms)

    def rounding(self, X: Matrix, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """More than two orders of summation can differ by in ``values @ weights.T``."""
        # Underflow aside, two sums of t terms differ by less than t·eps·Σ|terms|. The factor 4
        # leaves room for higher-order terms and for the rounding of the bound itself.
        kernel, eps = self.kernel, 4 * np.finfo(np.float64).eps
        of_dots, of_sum = eps * (self.n_features + 4), eps * (len(self.rows) + 4)
        gamma, weights = float(kernel.gamma), np.abs(weights)
        if kernel.function == "poly":
            # By Cauchy–Schwarz, γ·Σ|x·z| + |c| ≤ √(γ‖x‖² + |c|) · √(γ‖z‖² + |c|).
            ours, theirs = (
                (gamma * norms + abs(float(kernel.coef0))) ** (kernel.degree / 2)
                for norms in (squared_norms(X), self._norms)
            )
            return np.outer(ours, weights @ theirs) * (np.expm1(kernel.degree * of_dots) + of_sum)
        if kernel.function == "rbf":  # an error in the distance is a factor in the value
            reach = squared_norms(X)[:, None] + self._norms.max(initial=0)
            return (values @ weights.T) * (np.expm1(2 * gamma * of_dots * reach) + of_sum)
        return (np.abs(values) @ weights.T) * of_sum

    @cached_property
    def _floats(self) -> Matrix:
        return self.vectors.astype(np.float64, copy=False)

    @cached_property
    def _columns(self) -> Matrix:
        return self._floats.T.tocsr() if is_sparse(self.vectors) else self._floats.T

    @cached_property
    def _norms(self) -> np.ndarray:
        Z = self._floats
        return plain_dots(Z.multiply(Z) if is_sparse(Z) else Z * Z, np.ones(Z.shape[1]))


@dataclass(frozen=True)
class KernelModel(Model):
    """Scores come from BLAS. Where rounding could turn a sign, the row is worked again plainly."""

    support: Support
    dual_coef: np.ndarray  # α·y: (scores, support vectors)
    intercept: np.ndarray
    exact: np.ndarray | None = None  # Fractions: each row is α·y, then b

    def __post_init__(self) -> None:
        shape = (len(self.intercept), len(self.support.rows))
        require(self.dual_coef.shape == shape, "the dual weights")
        require(self.exact is None or self.exact.shape == (shape[0], shape[1] + 1), "the weights")

    @property
    def n_features(self) -> int:
        return self.support.n_features

    @property
    def n_scores(self) -> int:
        return len(self.intercept)

    def scores(self, X: Matrix) -> np.ndarray:
        X, scores = canonical(X), np.empty((X.shape[0], self.n_scores))
        score = self._float_scores if self.exact is None else self._exact_scores
        with np.errstate(all="ignore"):
            for part in row_blocks(X, len(self.support.rows), self.exact is not None):
                scores[part] = score(X[part])
        return check_overflow(scores)

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.support.kernel.function != "linear":
            return None
        return np.asarray(self.dual_coef @ self.support.vectors, np.float64), self.intercept

    def _float_scores(self, X: Matrix) -> np.ndarray:
        values = self.support.values(X)
        sums = values @ self.dual_coef.T
        rounding = self.support.rounding(X, values, self.dual_coef)
        sure = np.sign(sums - rounding + self.intercept) == np.sign(
            sums + rounding + self.intercept
        )
        for i in np.flatnonzero(~sure.all(axis=1) & np.isfinite(sums).all(axis=1)).tolist():
            sums[i] = plain_dots(self.dual_coef, self.support.plain_values(X, i))
        return sums + self.intercept

    def _exact_scores(self, X: Matrix) -> np.ndarray:
        from rosenblatt.common.rationals import nearest_floats, rationals

        weights = rationals(self.exact)
        return nearest_floats(self.support.exact_values(X) @ weights[:, :-1].T + weights[:, -1])
