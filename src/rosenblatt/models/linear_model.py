"""Linear models: their scores ``w·x + b``, and the probabilities that those give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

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
from rosenblatt.models.training_run import Model, check_overflow, require

#: Close calls are scored again in blocks of this many cells, which bounds the memory.
_CELLS_AT_ONCE = 1 << 20
#: A block of this many cells stays in the processor's cache.
_CELLS_IN_CACHE = 1 << 15
#: Up to this many weights, looking for a zero among them costs less than it can save.
_FEW_WEIGHTS = 10_000


@dataclass(frozen=True)
class LinearModel(Model):
    """A plane for each score.

    Scores come from BLAS, which adds the terms in any order. A row whose class could depend on that
    order is a close call, and is scored again with the arithmetic that training used.
    """

    coef: np.ndarray  # of shape (scores, features)
    intercept: np.ndarray
    #: "step", "strict_step" (a score of 0 is negative), "logistic", or a callable.
    activation: str | Callable[[float], float] = "step"
    #: The weights of an exact run, as Fractions. Each row holds w, and then b.
    exact: np.ndarray | None = None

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
        # A matrix product may skip a weight of 0, and so miss a NaN in that column. A large model
        # says no without looking for one, and so does a ``SklearnModel`` with sparse weights.
        is_small = isinstance(self.coef, np.ndarray) and self.coef.size <= _FEW_WEIGHTS
        return is_small and bool(self.coef.all())

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return dense(self.coef), self.intercept

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        if callable(self.activation):
            return np.array([self.activation(score) >= 0.5 for score in scores.tolist()], bool)
        return scores > 0 if self.activation == "strict_step" else scores >= 0

    def scores(self, X: Matrix) -> np.ndarray:
        """Scores that give each row the class that training's arithmetic would give it."""
        return self._checked_scores(X, _lead_of_best_class)

    def sign_safe_scores(self, X: Matrix) -> np.ndarray:
        """Scores that each have the right sign, though rounding may swap two in their ranking."""
        return self._checked_scores(X, _least_distance_from_zero)

    def plain_scores(self, X: Matrix) -> np.ndarray:
        """Scores that are each summed from left to right, and so depend on their own row alone.

        Those from BLAS vary in their last bits with the other rows of ``X``.
        """
        if self.exact is not None:
            # An exact model decides its close calls in fractions instead.
            return self.scores(X)
        X = canonical(X)
        block_size = max(1, _CELLS_IN_CACHE // self.n_features)
        with np.errstate(all="ignore"):
            if self._picks_weights(X):
                scores = _picked_dots(X, self.coef[:, X.indices]) + self.intercept
            elif is_sparse(X):
                # SciPy takes one row at a time, and adds its terms in order.
                scores = dense(X @ self.coef.T) + self.intercept
            else:
                model = replace(self, coef=dense(self.coef))
                blocks = [X[start : start + block_size] for start in range(0, len(X), block_size)]
                scores = np.vstack([model._scores_as_in_training(block) for block in blocks])
        return check_overflow(scores)

    def _checked_scores(
        self, X: Matrix, clearance: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Score by BLAS, and again where a row's ``clearance`` is within the rounding error."""
        if X.dtype == object:
            # The rows are Fractions, which only an exact model is given.
            return self._scores_as_in_training(X)
        if self.exact is None and self.coef.dtype == np.float64 and self._picks_weights(X):
            return self.plain_scores(X)
        X = canonical(X)
        with np.errstate(all="ignore"):
            scores = X @ self.coef.T + self.intercept
            # A NaN fails this comparison, so its row is a close call too.
            is_clear = clearance(scores) > self._rounding_bound(X)
            close_calls = np.flatnonzero(~is_clear)
            row_size = X.nnz // X.shape[0] if is_sparse(X) else self.n_features
            block_size = max(1, _CELLS_AT_ONCE // (row_size + 1))
            for start in range(0, len(close_calls), block_size):
                rows = close_calls[start : start + block_size]
                scores[rows] = self._scores_as_in_training(X[rows])
        return check_overflow(scores)

    def _picks_weights(self, X: Matrix) -> bool:
        """Whether to pick out just the weights that the entries of a sparse ``X`` need.

        SciPy's product would first copy all the weights, however few the entries are.
        """
        return (
            isinstance(self.coef, np.ndarray)
            and self.coef.dtype in (np.float64, np.float32)
            and has_few_entries(X)
            and X.shape[1] == self.n_features
        )

    def _rounding_bound(self, X: Matrix) -> np.ndarray | float:
        """For each row, an upper bound on how far rounding can have moved its scores."""
        if callable(self.activation):
            # Its threshold could be anywhere, so every row is a close call.
            return np.inf
        # Two sums of the same d + 1 terms differ by at most about (d + 1)·eps·Σ|terms|, and
        # Σ|w·x| ≤ ‖w‖·‖x‖. Reading a float as its decimal moves a term by one more eps of its
        # type. The factor 4 leaves room for a gap between two scores and for these norms' own
        # rounding; `tiny` makes up for what squares and products lose to underflow.
        limits = np.finfo(np.float64)
        n_terms = self.n_features + 2
        eps = limits.eps if self.exact is None else np.finfo(X.dtype).eps
        underflow = n_terms * limits.tiny
        largest_weight_norm = np.sqrt(squared_norms(self.coef).max() + underflow)
        row_norms = np.sqrt(squared_norms(X) + underflow)
        size_of_terms = row_norms * largest_weight_norm + np.abs(self.intercept).max()
        return 4 * n_terms * eps * size_of_terms + underflow

    def _scores_as_in_training(self, X: Matrix) -> np.ndarray:
        """Score in fractions for an exact model, and else with sums from left to right."""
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
                # The product is sparse if the rows and the weights both are.
                product = dense(X @ self.coef.T)
            return check_overflow(product + self.intercept)


@dataclass(frozen=True)
class RunningMean(Model):
    """The averaged weights ``w − lag/visits``, between two batches of training.

    ``lag`` is the sum of each update times the number of visits before it.
    Every visit to a row moves all of these means, so only those that are needed are computed.
    """

    w: np.ndarray  # of shape (features, scores)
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
        """The same model, with all of its weights computed."""
        coef = np.ascontiguousarray(self.coef_at(slice(None)))
        return LinearModel(coef, self.intercept, self.activation)

    def coef_at(self, columns: np.ndarray | slice) -> np.ndarray:
        """The mean weights of some features, of shape (scores, those features)."""
        with np.errstate(all="ignore"):
            return (self.w[columns] - self.lag[columns] / self.visits).T

    def scores(self, X: Matrix) -> np.ndarray:
        if not has_few_entries(X):
            return self.linear.scores(X)
        X = canonical(X)
        with np.errstate(all="ignore"):
            return check_overflow(_picked_dots(X, self.coef_at(X.indices)) + self.intercept)


def plain_dots(X: Matrix, w: np.ndarray) -> np.ndarray:
    """Each row's ``w·x``, summed from left to right in float64."""
    # Unlike `sum` and `@`, both `bincount` and `cumsum` add in order.
    if is_sparse(X):
        row_of_entry = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        return np.bincount(row_of_entry, X.data * w[X.indices], minlength=X.shape[0])
    return np.cumsum(X * w, axis=1)[:, -1]


def _picked_dots(X: Matrix, weights: np.ndarray) -> np.ndarray:
    """SciPy's ``X @ coef.T`` to the bit, given only the ``weights`` in ``coef[:, X.indices]``."""
    n_rows = X.shape[0]
    n_scores = len(weights)
    terms = weights.T * X.data[:, None]
    if n_rows == 1 and len(terms):
        # For one row this gives the same sums sooner. Adding 0 turns −0 into 0.
        return terms.cumsum(axis=0)[-1:] + 0
    entries_per_row = X.indptr[1:] - X.indptr[:-1]
    places = np.arange(n_rows * n_scores).reshape(n_rows, n_scores)
    place_of_term = places.repeat(entries_per_row, axis=0)
    dots = np.zeros((n_rows, n_scores), terms.dtype)
    # `add.at` adds in order, as SciPy does.
    np.add.at(dots.reshape(-1), place_of_term.ravel(), terms.ravel())
    return dots


def _lead_of_best_class(scores: np.ndarray) -> np.ndarray:
    """How far each row is from getting another class."""
    if scores.shape[1] == 1:
        return np.abs(scores[:, 0])
    best_two = np.partition(scores, -2, axis=1)[:, -2:]
    return best_two[:, 1] - best_two[:, 0]


def _least_distance_from_zero(scores: np.ndarray) -> np.ndarray:
    """How far each row is from a change of sign in any of its scores."""
    return np.abs(scores).min(axis=1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Each row's probability of each class."""
    return np.exp(log_probabilities(scores))


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """The logarithm of the softmax of ``scores``, or of the sigmoid if they have one column.

    >>> np.exp(log_probabilities(np.log([[3.0]]))).round(2).tolist()
    [[0.25, 0.75]]
    """
    if scores.shape[1] == 1:
        return -np.logaddexp(0, scores * [1, -1])
    shifted = scores - scores.max(axis=1, keepdims=True)
    # Unlike `sum`, `cumsum` adds in the same order however the array lies in memory.
    totals = np.cumsum(np.exp(shifted), axis=1)[:, -1:]
    return shifted - np.log(totals)


def log_odds(logs: np.ndarray) -> np.ndarray:
    """Each class's score against all the others, from the logarithms of the probabilities."""
    of_the_others = np.maximum(-np.expm1(logs), np.finfo(float).tiny)
    return logs - np.log(of_the_others)


def no_probabilities_error(job: str) -> InputError:
    """The error for a ``job`` that needs probabilities from a model that has none."""
    remedy = hint(
        "Train with no {algorithm}, or with {algorithm='averaged'} {activation='logistic'}."
    )
    return InputError(job, " needs probabilities, and this model has none. ", remedy)
