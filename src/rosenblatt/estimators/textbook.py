"""What the textbook's three estimators share: exact results, the trace, and the warning."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rosenblatt.common.arrays import Matrix, check_finite
from rosenblatt.estimators.base import BasePerceptron, reordered, unchanged_on_failure
from rosenblatt.learning.solvers import train
from rosenblatt.models.base import Model
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import STOP_REASONS, Fit, Outcome
from rosenblatt.models.voted_model import VotedModel

#: From this size on, a float cannot hold every whole number.
_FLOAT_INTEGER_LIMIT = 2**53


class TextbookPerceptron(BasePerceptron):
    """The base class of the primal form, the dual form and the delta rule."""

    exact: bool

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train until an epoch meets no mistake, a cycle is found, or ``max_iter`` is used up."""
        with unchanged_on_failure(self):
            settings = self._settings()
            dataset = self._dataset(X, y)
            self._publish(train(dataset, settings), dataset.classes)
        warn_unless_converged(self._fit.outcome)
        return self

    def _rows(self, X: ArrayLike, *, reset: bool) -> Matrix:
        """The checked rows. For exact arithmetic they are Fractions, if floats would round them."""
        floats = super()._rows(X, reset=reset)
        check_finite(floats)
        # A fit follows the setting, and a prediction follows the model that was fitted.
        is_exact = self.exact if reset else _is_exact(self._model().fit.model)
        if not is_exact or sparse.issparse(X):
            return floats
        from rosenblatt.common.rationals import check_cells, fractions

        if reset:
            check_cells(floats.shape)
        given = np.asarray(X)
        may_hold_fractions = given.dtype == object
        has_long_integers = (
            given.dtype.kind in "iu" and np.abs(floats).max() >= _FLOAT_INTEGER_LIMIT
        )
        return fractions(given) if may_hold_fractions or has_long_integers else floats

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        """Also set the exact weights and the trace, where the fit has them."""
        super()._publish(fit, classes)
        exact = getattr(fit.model, "exact", None)
        if exact is not None:
            exact = reordered(exact, self._order)  # Each row has the weights, and then b.
            self.exact_intercept_ = exact[:, -1]
            if isinstance(fit.model, LinearModel):
                self.exact_coef_ = exact[:, :-1]
        if fit.trace is not None:
            self.trace_ = fit.trace
        return self


def _is_exact(model: Model) -> bool:
    """Whether a model has its weights as Fractions."""
    if isinstance(model, VotedModel):
        return model.voters[0].exact is not None
    return getattr(model, "exact", None) is not None


def warn_unless_converged(outcome: Outcome) -> None:
    """Warn at the line that called ``fit``, if training stopped with mistakes left."""
    if outcome.stop_reason != "converged":
        warnings.warn(
            f"Training stopped unconverged in epoch {outcome.epochs:,} ({outcome.stop_reason}): "
            f"{STOP_REASONS[outcome.stop_reason]}. check_separability(X, y) tells whether any "
            "plane separates the classes.",
            ConvergenceWarning,
            stacklevel=3,
        )
