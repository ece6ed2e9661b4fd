"""Kernels, and the dual form's model: ``Σ_j α_j·y_j·K(x_j, x) + b`` over the support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.data.arrays import Matrix, dense, squared_norms
from rosenblatt.errors import InputError
from rosenblatt.models.decision import Model, refuse_overflow, require

_VALUES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Kernel:
    """A kernel with its constants settled. The constants are Fractions for exact arithmetic."""

    kind: Any  # "linear", "poly", "rbf", "precomputed" or a callable
    degree: int
    gamma: Any
    coef0: Any

    def __call__(self, A: Matrix, B: Matrix, b_norms: np.ndarray | None = None) -> np.ndarray:
        """``K(a, b)`` for each row of ``A`` with each of ``B``, whose squared norms may be given."""
        if callable(self.kind):
            values = np.asarray(dense(self.kind(A, B)), dtype=np.float64)
            if values.shape != (A.shape[0], B.shape[0]):
                raise InputError(
                    f"The kernel returned shape {values.shape} for {A.shape[0]} and {B.shape[0]} "
                    "rows. It must take two matrices and give a value for each pair of their rows."
                )
            return values
        gamma, coef0 = self.gamma, self.coef0
        if A.dtype == object:
            from rosenblatt.data.rationals import rational

            gamma, coef0 = rational(gamma), rational(coef0)
        else:
            gamma, coef0 = float(gamma), float(coef0)
        with np.errstate(all="ignore"):
            dots = _dots(A, B)
            if self.kind == "poly":
                return _power(gamma * dots + coef0, self.degree)
            if self.kind == "rbf":
                b_norms = squared_norms(B) if b_norms is None else b_norms
                distances = squared_norms(A)[:, None] + b_norms - 2 * dots
                return np.exp(-gamma * np.maximum(distances, 0))
            return dots


def _dots(A: Matrix, B: Matrix) -> np.ndarray:
    if sparse.issparse(B) and A.shape[0] == 1:
        return (B @ dense(A)[0])[None, :]  # spares a transposed copy of B
    return dense(A @ B.T)


def _power(values: np.ndarray, degree: int) -> np.ndarray:
    """By squaring, which is many times faster than ``pow``."""
    if degree < 2:
        return values**degree
    half = _power(values, degree // 2)
    return half * half * values if degree % 2 else half * half


@dataclass(frozen=True)
class Support:
    """The training rows that carry weight."""

    kernel: Kernel
    rows: np.ndarray  # their places among the training rows
    vectors: Matrix  # the rows themselves; none for a precomputed kernel
    n_features: int

    def __post_init__(self) -> None:
        if self.kernel.kind == "precomputed":
            require(((self.rows >= 0) & (self.rows < self.n_features)).all(), "the support rows")
        else:
            require(self.vectors.shape == (len(self.rows), self.n_features), "the support vectors")

    def blocks(self, X: Matrix, exact: bool = False) -> Iterator[tuple[slice, np.ndarray]]:
        """Kernel values between ``X`` and the support vectors, a few rows of ``X`` at a time."""
        convert: Any = lambda rows: rows.astype(np.float64, copy=False)  # noqa: E731
        if exact:
            from rosenblatt.data.rationals import rationals as convert
        vectors = convert(self.vectors)
        at_once = max(1, _VALUES_AT_ONCE // max(1, len(self.rows)))
        for start in range(0, X.shape[0], at_once):
            part = slice(start, start + at_once)
            rows = X[part]
            if self.kernel.kind == "precomputed" or not len(self.rows):
                yield part, convert(dense(rows[:, self.rows]))
            else:
                yield part, self.kernel(convert(rows), vectors)


@dataclass(frozen=True)
class KernelModel(Model):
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
        scores = np.empty((X.shape[0], self.n_scores))
        if self.exact is not None:
            from rosenblatt.data.rationals import nearest_floats, rationals

            weights = rationals(self.exact)
            for part, values in self.support.blocks(X, exact=True):
                scores[part] = nearest_floats(values @ weights[:, :-1].T + weights[:, -1])
            return scores
        with np.errstate(all="ignore"):
            for part, values in self.support.blocks(X):
                scores[part] = values @ self.dual_coef.T + self.intercept
        return refuse_overflow(scores)

    separate_scores = scores
