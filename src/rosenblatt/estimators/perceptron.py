"""scikit-learn's ``Perceptron``, on a faster engine."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from rosenblatt.common.arrays import check_finite, dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SklearnSettings
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.base import unchanged_on_failure
from rosenblatt.estimators.inputs import blaming_bad_cells
from rosenblatt.estimators.online import OnlinePerceptron, restored_on_failure
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers.sklearn import epoch_in_place, solve
from rosenblatt.models.linear_model import SklearnModel
from rosenblatt.models.training_run import Fit


@dataclass(kw_only=True, repr=False, eq=False)
class Perceptron(OnlinePerceptron):
    """A stand-in for ``sklearn.linear_model.Perceptron`` with the same weights, to the bit.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"} or None
        Shrinks the weights at every row visited.
    alpha : float
        The penalty's strength.
    l1_ratio : float
        The elastic net's share of L1.
    fit_intercept : bool
        Whether ``b`` moves. On sparse input it moves at 0.01 of the rate, as in scikit-learn.
    max_iter : int
        The most epochs that ``fit`` runs.
    tol : float or None
        An epoch counts as progress if it betters the best mean loss by this much. None never stops.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    verbose : int
        Above 0, prints a line an epoch.
    eta0 : float
        The learning rate.
    n_jobs : int or None
        Threads for the one-vs-rest classes; -1 is all processors. The weights do not depend on it.
    random_state : int, RandomState or None
        Seeds the shuffle and the validation split.
    early_stopping : bool
        Judge progress by accuracy on rows set aside, not by the loss.
    validation_fraction : float
        The share of rows set aside.
    n_iter_no_change : int
        Stop after this many epochs in a row without progress.
    class_weight : dict, "balanced" or None
        Scales each class's steps.
    warm_start : bool
        Whether ``fit`` starts from the last fit's weights.

    Attributes
    ----------
    coef_, intercept_
        ``w`` and ``b``: one row for two classes, else one a class.
    t_
        One more than the rows visited.
    classes_, n_features_in_, feature_names_in_
        The sorted labels, and the number and the names of the columns.
    n_iter_, n_updates_, stop_reason_, converged_, history_
        The epochs and the updates made, why it stopped, and each epoch's mistakes and loss.

    Examples
    --------
    The loss stops falling while a row is still wrong, and the model says so:

    >>> model = Perceptron().fit([[3], [4]], [0, 1])
    >>> model.converged_, model.stop_reason_
    (False, 'no_improvement')
    """

    _settings_type, _linear_type = SklearnSettings, SklearnModel

    penalty: str | None = None
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 0.001
    shuffle: bool = True
    verbose: int = 0
    eta0: float = 1.0
    n_jobs: int | None = None
    random_state: Any = 0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: Any = None
    warm_start: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Train from zero, from the given weights, or with ``warm_start`` from the last ones."""
        with unchanged_on_failure(self):
            settings, dataset = self._settings(), self._dataset(X, y, sample_weight)
            if self.warm_start and hasattr(self, "coef_"):
                coef_init = self.coef_ if coef_init is None else coef_init
                intercept_init = self.intercept_ if intercept_init is None else intercept_init
            coef, intercept = _start(dataset, coef_init, intercept_init)
            start = coef, intercept.astype(dataset.X.dtype)
            self._publish(_train(dataset, settings, start), dataset.classes)
        if self.tol is not None and self.n_iter_ == self.max_iter:
            warnings.warn(
                f"Maximum number of iterations reached: all {self.max_iter} epochs ran "
                f"(stop_reason_ is {self.stop_reason_!r}). A larger max_iter may fit better.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Run one epoch over these rows. The first call needs ``classes``: every label to come."""
        with unchanged_on_failure(self):
            if self.early_stopping and not hasattr(self, "classes_"):
                raise SettingError("early_stopping", "should be False with partial_fit.")
            settings, batch = self._settings(), self._batch(X, y, classes, sample_weight)
            start, t = None, getattr(self, "t_", 1.0)
            # A penalty works on all the weights.
            if not (settings.penalty or settings.early_stopping) and self._learns_in_place(batch):
                own: Any = self._fit.model
                start = own.coef, _shaped("intercept_init", own.intercept, (own.n_scores,))
                batch = _in_precision(batch, own.coef.dtype)
                with restored_on_failure(batch.X.indices, own.coef.T), blaming_bad_cells(batch.X):
                    return self._publish_batch(epoch_in_place(batch, settings, start, t), batch)
            if hasattr(self, "coef_"):
                weights: Any = self._model().fit.model
                start = _start(batch, weights.coef, weights.intercept)
                batch = _in_precision(batch, start[0].dtype)
            fit = _train(batch, replace(settings, max_iter=1), start, t)
            return self._publish_batch(fit, batch)

    def sparsify(self) -> Self:
        """Store ``coef_`` as a CSR matrix, which is smaller where an L1 penalty left many zeros."""
        as_array = get_config().get("sparse_interface") == "sparray"
        self.coef_ = (sparse.csr_array if as_array else sparse.csr_matrix)(self._coef())
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        self.coef_ = dense(self._coef())
        return self

    def _coef(self) -> Any:
        if not hasattr(self, "coef_"):
            raise NotFittedError("This Perceptron is not fitted yet. Call fit first.")
        return self.coef_

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        super()._publish(fit, classes)
        self.t_ = fit.state.get("t", 1.0)
        return self


def _train(dataset: Dataset, settings: SklearnSettings, start: Any, t: float = 1.0) -> Fit:
    if settings.early_stopping:  # training never meets the rows set aside
        check_finite(dataset.X)
    with blaming_bad_cells(dataset.X):
        return solve(dataset, settings, Progress(), start, t)


def _in_precision(batch: Dataset, dtype: Any) -> Dataset:
    """The first batch sets the precision of all that follow."""
    return batch if batch.X.dtype == dtype else replace(batch, X=batch.X.astype(dtype))


def _start(dataset: Dataset, coef: Any, intercept: Any) -> tuple[np.ndarray, np.ndarray]:
    scores = len(dataset.positive_classes)
    return (
        _shaped("coef_init", coef, (scores, dataset.n_features)),
        _shaped("intercept_init", intercept, (scores,)),
    )


def _shaped(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    if given is None:
        return np.zeros(shape)
    array = np.asarray(dense(given))
    array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    if array.shape != shape and (shape[0] > 1 or array.size != shape[-1]):
        raise InputError(f"{name} has shape {array.shape}, but this data needs {shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity.")
    return array.reshape(shape)
