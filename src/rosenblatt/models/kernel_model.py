"""The dual form's model: ``Σ_j α_j·y_j·K(x_j, x) + b``, summed over the support vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from rosenblatt.common.arrays import Matrix, canonical, dense, is_sparse, squared_norms
from rosenblatt.errors import InputError
from rosenblatt.models.linear_model import plain_dots
from rosenblatt.models.training_run import Model, check_overflow, require

# Ctrl-C cannot interrupt a NumPy call, so each call gets about a tenth of a second's work.
_VALUES_AT_ONCE = 1 << 21
_PRODUCTS_AT_ONCE = 1 << 31
_EXACT_PRODUCTS_AT_ONCE = 1 << 16
#: Multiplying one sparse entry takes about as long as multiplying this many dense cells.
_SPARSE_PRODUCT_COST = 16
#: Where γ·x² is above this, rounding x² could move an RBF kernel's value in its eighth digit.
_FAR_FROM_ZERO = 1e8


@dataclass(frozen=True)
class Kernel:
    """A kernel function and its constants, which are Fractions for exact arithmetic."""

    #: "linear", "poly", "rbf", "precomputed", or a callable.
    function: str | Callable[[Matrix, Matrix], Matrix]
    degree: int
    gamma: int | float | Fraction
    coef0: int | float | Fraction

    def __post_init__(self) -> None:
        require(isinstance(self.degree, int) and self.degree >= 0, "the kernel and its degree")

    def of_dots(
        self,
        dots: np.ndarray,
        norms: np.ndarray | float = 0.0,
        other_norms: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """``K(x, z)`` from the products ``x·z``, which are overwritten.

        Only the RBF kernel needs the squared norms ``x·x`` and ``z·z``.
        """
        if self.function == "linear":
            return dots
        if dots.dtype == object:
            # The products are exact, so the kernel is the polynomial one.
            from rosenblatt.common.rationals import powers, rational

            return powers(dots * rational(self.gamma) + rational(self.coef0), self.degree)
        if self.function == "poly":
            dots *= float(self.gamma)
            dots += float(self.coef0)
            return _power(dots, self.degree)
        # RBF is exp(−γ·‖x − z‖²), and ‖x − z‖² = x·x + z·z − 2·x·z, which may round to below 0.
        dots *= -2
        dots += norms + other_norms
        np.maximum(dots, 0, out=dots)
        dots *= -float(self.gamma)
        return np.exp(dots, out=dots)

    def far_columns(self, X: Matrix) -> np.ndarray:
        """The columns in which an RBF kernel must subtract the values, not use dot products.

        With a number such as a Unix time, ``x·x + z·z − 2·x·z`` would be all rounding error.
        """
        if self.function != "rbf" or X.size == 0:
            return np.empty(0, int)
        highest = dense(X.max(axis=0)).astype(np.float64).ravel()
        lowest = dense(X.min(axis=0)).astype(np.float64).ravel()
        with np.errstate(all="ignore"):
            sizes = float(self.gamma) * np.maximum(highest, -lowest) ** 2
        # An overflow is left to the dot products, where it is reported.
        return np.flatnonzero(np.isfinite(sizes) & (sizes > _FAR_FROM_ZERO))

    def call(self, A: Matrix, B: Matrix) -> np.ndarray:
        """Call a user's own kernel on two sets of rows, and check what it returns."""
        assert callable(self.function)
        values = np.asarray(dense(self.function(A, B)), dtype=np.float64)
        if values.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"The kernel returned shape {values.shape} for {A.shape[0]} and {B.shape[0]} "
                "rows. It must take two matrices and give a value for each pair of their rows."
            )
        if not np.isfinite(values).all():
            raise InputError("The kernel returned NaN or infinity. It must give finite values.")
        return values


def near_part(X: Matrix, far_columns: np.ndarray) -> Matrix:
    """The rows with zeros in the far columns. A NaN or an infinity there still spoils its row."""
    if len(far_columns) == 0:
        return X
    X = X.copy()
    if is_sparse(X):
        X.data[np.isin(X.indices, far_columns)] *= 0
    else:
        X[:, far_columns] *= 0
    return X


def far_part(X: Matrix, far_columns: np.ndarray) -> np.ndarray:
    """The values of the far columns, with a row for each column."""
    if len(far_columns) == 0:
        return np.empty((0, X.shape[0]))
    return np.ascontiguousarray(dense(X[:, far_columns]).T, np.float64)


def far_distances(part: np.ndarray, other_part: np.ndarray) -> np.ndarray | float:
    """``‖x − z‖²`` over the far columns, for each row of one ``far_part`` and each of another."""
    distances: np.ndarray | float = 0.0
    for x, z in zip(part, other_part, strict=True):
        distances += np.subtract.outer(x, z) ** 2
    return distances


@dataclass(frozen=True)
class Support:
    """The support vectors, which are the training rows whose ``α`` is not 0, and their kernel."""

    kernel: Kernel
    rows: np.ndarray  # their places among the training rows
    vectors: Matrix  # the rows themselves; a precomputed kernel keeps none
    n_features: int

    def __post_init__(self) -> None:
        if self.kernel.function == "precomputed":
            require(((self.rows >= 0) & (self.rows < self.n_features)).all(), "the support rows")
        else:
            require(self.vectors.shape == (len(self.rows), self.n_features), "the support vectors")

    def values(self, X: Matrix) -> np.ndarray:
        """The kernel's value for each row of ``X`` and each support vector, by matrix products."""
        X = X.astype(np.float64, copy=False)
        if self.kernel.function == "precomputed" or len(self.rows) == 0:
            return dense(X[:, self.rows])
        if callable(self.kernel.function):
            return self.kernel.call(X, self._float_vectors)
        dots = dense(X @ self._transposed_vectors)
        norms = squared_norms(near_part(X, self._far_columns))[:, None]
        return self.kernel.of_dots(dots, norms, self._squared_norms + self._far_distances(X))

    def exact_values(self, X: Matrix) -> np.ndarray:
        """The same values, computed in rationals."""
        from rosenblatt.common.rationals import rationals

        return self.kernel.of_dots(rationals(X) @ rationals(self.vectors).T)

    def plain_values(self, X: Matrix, i: int) -> np.ndarray:
        """The values for row ``i``, with every sum taken from left to right, as in training."""
        if self.kernel.function not in ("poly", "rbf"):
            return self.values(X[i : i + 1])[0]
        row = dense(X[i : i + 1]).astype(np.float64)
        dots = plain_dots(self._float_vectors, row[0]).astype(np.float64)
        norm = plain_dots(near_part(row, self._far_columns), row[0])
        other_norms = self._squared_norms + np.ravel(self._far_distances(row))
        return self.kernel.of_dots(dots, norm, other_norms)

    def rounding(self, X: Matrix, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """An upper bound on how much ``values @ weights.T`` can vary with the order of its sums."""
        # Underflow aside, two sums of t terms differ by less than t·eps·Σ|terms|. The factor 4
        # leaves room for higher-order terms and for the rounding of the bound itself.
        eps = 4 * np.finfo(np.float64).eps
        error_of_dots = eps * (self.n_features + 4)
        error_of_sum = eps * (len(self.rows) + 4)
        kernel = self.kernel
        gamma = float(kernel.gamma)
        weights = np.abs(weights)
        if kernel.function == "poly":
            # By Cauchy–Schwarz, γ·Σ|x·z| + |c| ≤ √(γ‖x‖² + |c|) · √(γ‖z‖² + |c|).
            constant = abs(float(kernel.coef0))
            row_factors = (gamma * squared_norms(X) + constant) ** (kernel.degree / 2)
            vector_factors = (gamma * self._squared_norms + constant) ** (kernel.degree / 2)
            relative_error = np.expm1(kernel.degree * error_of_dots) + error_of_sum
            return np.outer(row_factors, weights @ vector_factors) * relative_error
        if kernel.function == "rbf":
            # An error that is added to the distance becomes a factor of the value.
            norms = squared_norms(near_part(X, self._far_columns))
            norm_sums = norms[:, None] + self._squared_norms.max(initial=0)
            relative_error = np.expm1(2 * gamma * error_of_dots * norm_sums) + error_of_sum
            if len(self._far_columns):
                # Adding their distance rounds too. Beyond an exponent of 750 the value is 0.
                relative_error += 750 * eps
            return (values @ weights.T) * relative_error
        return (np.abs(values) @ weights.T) * error_of_sum

    def _far_distances(self, X: Matrix) -> np.ndarray | float:
        return far_distances(far_part(X, self._far_columns), self._far_vectors)

    @cached_property
    def _far_columns(self) -> np.ndarray:
        return self.kernel.far_columns(self.vectors)

    @cached_property
    def _far_vectors(self) -> np.ndarray:
        return far_part(self.vectors, self._far_columns)

    @cached_property
    def _float_vectors(self) -> Matrix:
        """The vectors for dot products, which leave out any far columns."""
        return near_part(self.vectors.astype(np.float64, copy=False), self._far_columns)

    @cached_property
    def _transposed_vectors(self) -> Matrix:
        transposed = self._float_vectors.T
        return transposed.tocsr() if is_sparse(transposed) else transposed

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        vectors = self._float_vectors
        squares = vectors.multiply(vectors) if is_sparse(vectors) else vectors * vectors
        return plain_dots(squares, np.ones(vectors.shape[1]))


@dataclass(frozen=True)
class KernelModel(Model):
    """A weight for each support vector.

    Scores come from BLAS. Where rounding could change a score's sign, the row is scored again with
    sums from left to right, as in training.
    """

    support: Support
    dual_coef: np.ndarray  # α·y, of shape (scores, support vectors)
    intercept: np.ndarray
    #: The weights of an exact run, as Fractions. Each row holds α·y, and then b.
    exact: np.ndarray | None = None

    def __post_init__(self) -> None:
        n_vectors = len(self.support.rows)
        require(self.dual_coef.shape == (self.n_scores, n_vectors), "the dual weights")
        exact_shape = (self.n_scores, n_vectors + 1)
        require(self.exact is None or self.exact.shape == exact_shape, "the weights")

    @property
    def n_features(self) -> int:
        return self.support.n_features

    @property
    def n_scores(self) -> int:
        return len(self.intercept)

    def scores(self, X: Matrix) -> np.ndarray:
        scores = np.empty((X.shape[0], self.n_scores))
        X = canonical(X)
        is_exact = self.exact is not None
        with np.errstate(all="ignore"):
            for block in row_blocks(X, len(self.support.rows), is_exact):
                if is_exact:
                    scores[block] = self._exact_scores(X[block])
                else:
                    scores[block] = self._float_scores(X[block])
        return check_overflow(scores)

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.support.kernel.function != "linear":
            return None
        return np.asarray(self.dual_coef @ self.support.vectors, np.float64), self.intercept

    def _float_scores(self, X: Matrix) -> np.ndarray:
        values = self.support.values(X)
        sums = values @ self.dual_coef.T
        rounding = self.support.rounding(X, values, self.dual_coef)
        lowest = sums - rounding + self.intercept
        highest = sums + rounding + self.intercept
        is_sure = (np.sign(lowest) == np.sign(highest)).all(axis=1)
        is_finite = np.isfinite(sums).all(axis=1)
        for i in np.flatnonzero(is_finite & ~is_sure).tolist():
            sums[i] = plain_dots(self.dual_coef, self.support.plain_values(X, i))
        return sums + self.intercept

    def _exact_scores(self, X: Matrix) -> np.ndarray:
        from rosenblatt.common.rationals import nearest_floats, rationals

        weights = rationals(self.exact)
        return nearest_floats(self.support.exact_values(X) @ weights[:, :-1].T + weights[:, -1])


def row_blocks(X: Matrix, columns: int, exact: bool) -> Iterator[slice]:
    """Cut ``X`` into blocks whose product with a matrix of ``columns`` is quick and small."""
    if is_sparse(X) and not exact:
        row_size = X.nnz // X.shape[0] + 1
        cost_of_dot = row_size * _SPARSE_PRODUCT_COST
    else:
        row_size = X.shape[1]
        cost_of_dot = row_size
    max_products = _EXACT_PRODUCTS_AT_ONCE if exact else _PRODUCTS_AT_ONCE
    rows_by_memory = _VALUES_AT_ONCE // max(columns, row_size)
    rows_by_time = max_products // (cost_of_dot * columns + 1)
    block_size = max(1, min(rows_by_memory, rows_by_time))
    for start in range(0, X.shape[0], block_size):
        yield slice(start, start + block_size)


def _power(values: np.ndarray, degree: int) -> np.ndarray:
    """``values ** degree`` by repeated squaring, which is many times faster. It may overwrite."""
    if degree == 0:
        return np.ones_like(values)
    # A power of two needs only squaring, so the original values need not be kept.
    result = values if degree.bit_count() == 1 else values.copy()
    for bit in f"{degree:b}"[1:]:
        result *= result
        if bit == "1":
            result *= values
    return result
