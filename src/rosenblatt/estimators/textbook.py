"""What the textbook's three estimators share: exact results, the trace, and the warning."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.common.arrays import Matrix, check_finite
from rosenblatt.estimators.base import BasePerceptron, reordered, unchanged_on_failure
from rosenblatt.learning.solvers import train
from rosenblatt.models.base import Model
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import STOP_REASONS, Fit, Outcome
from rosenblatt.models.voted_model import VotedModel


class TextbookPerceptron(BasePerceptron):
    exact: bool

    def fit(self, X: Any, y: Any) -> Self:
        """Train until an epoch meets no mistake, a cycle is found, or ``max_iter`` is used up."""
        with unchanged_on_failure(self):
            settings, dataset = self._settings(), self._dataset(X, y)
            self._publish(train(dataset, settings), dataset.classes)
        warn_unless_converged(self._fit.outcome)
        return self

    def _rows(self, X: Any, *, reset: bool) -> Matrix:
        floats = super()._rows(X, reset=reset)
        check_finite(floats)
        if not (self.exact if reset else _is_exact(self._model().fit.model)) or sparse.issparse(X):
            return floats
        from rosenblatt.common.rationals import check_cells, fractions

        if reset:
            check_cells(floats.shape)
        given = np.asarray(X)
        is_long = given.dtype.kind in "iu" and np.abs(floats).max() >= 2**53
        # Floats would round a Fraction or a long integer.
        return fractions(given) if given.dtype == object or is_long else floats

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        super()._publish(fit, classes)
        exact = getattr(fit.model, "exact", None)
        if exact is not None:
            exact = reordered(exact, self._order)
            self.exact_intercept_ = exact[:, -1]
            if isinstance(fit.model, LinearModel):
                self.exact_coef_ = exact[:, :-1]
        if fit.trace is not None:
            self.trace_ = fit.trace
        return self


def _is_exact(model: Model) -> bool:
    holder = model.voters[0] if isinstance(model, VotedModel) else model
    return getattr(holder, "exact", None) is not None


def warn_unless_converged(outcome: Outcome) -> None:
    if outcome.stop_reason != "converged":
        warnings.warn(
            f"Training stopped unconverged in epoch {outcome.epochs:,} ({outcome.stop_reason}): "
            f"{STOP_REASONS[outcome.stop_reason]}. check_separability(X, y) tells whether any "
            "plane separates the classes.",
            ConvergenceWarning,
            stacklevel=3,
        )
