"""scikit-learn's ``Perceptron``, on a faster engine."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from rosenblatt.common.arrays import Matrix, check_finite, dense
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import SklearnSettings
from rosenblatt.errors import InputError, SettingError
from rosenblatt.estimators.base import unchanged_on_failure
from rosenblatt.estimators.inputs import blaming_bad_cells
from rosenblatt.estimators.online import OnlinePerceptron, restored_on_failure
from rosenblatt.features.labels import classes_of
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.solvers.sklearn import epoch_in_place, solve
from rosenblatt.models.linear_model import LinearModel, SklearnModel
from rosenblatt.models.training_run import Fit

#: The weights that training starts from: ``coef`` and ``intercept``.
StartingWeights = tuple[np.ndarray, np.ndarray]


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

    _settings_type = SklearnSettings
    _linear_type = SklearnModel

    penalty: str | None = SklearnSettings.penalty
    alpha: float = SklearnSettings.alpha
    l1_ratio: float = SklearnSettings.l1_ratio
    fit_intercept: bool = SklearnSettings.fit_intercept
    max_iter: int = SklearnSettings.max_iter
    tol: float | None = SklearnSettings.tol
    shuffle: bool = SklearnSettings.shuffle
    verbose: int = SklearnSettings.verbose
    eta0: float = SklearnSettings.eta0
    n_jobs: int | None = SklearnSettings.n_jobs
    random_state: int | np.random.RandomState | None = SklearnSettings.random_state
    early_stopping: bool = SklearnSettings.early_stopping
    validation_fraction: float = SklearnSettings.validation_fraction
    n_iter_no_change: int = SklearnSettings.n_iter_no_change
    class_weight: dict | str | None = SklearnSettings.class_weight
    warm_start: bool = SklearnSettings.warm_start

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train from zero, from the given weights, or with ``warm_start`` from the last ones."""
        with unchanged_on_failure(self):
            settings = self._settings()
            dataset = self._dataset(X, y, sample_weight)
            if self.warm_start and hasattr(self, "coef_"):
                coef_init = self.coef_ if coef_init is None else coef_init
                intercept_init = self.intercept_ if intercept_init is None else intercept_init
            coef, intercept = _starting_weights(dataset, coef_init, intercept_init)
            start = (coef, intercept.astype(dataset.X.dtype))
            self._publish(_train(dataset, settings, start), dataset.classes)
        if self.tol is not None and self.n_iter_ == self.max_iter:
            warnings.warn(
                f"Maximum number of iterations reached: all {self.max_iter} epochs ran "
                f"(stop_reason_ is {self.stop_reason_!r}). A larger max_iter may fit better.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one epoch over these rows. The first call needs ``classes``: every label to come."""
        with unchanged_on_failure(self):
            if self.early_stopping and not hasattr(self, "classes_"):
                raise SettingError("early_stopping", "should be False with partial_fit.")
            settings = self._settings()
            batch = self._batch(X, y, classes, sample_weight)
            t = getattr(self, "t_", 1.0)
            # A penalty changes every weight, and early stopping scores with them all.
            needs_all_weights = settings.penalty or settings.early_stopping
            if not needs_all_weights and self._learns_in_place(batch):
                return self._learn_in_place(batch, settings, t)
            start = None
            if hasattr(self, "coef_"):
                model = self._model().fit.model
                assert isinstance(model, LinearModel)
                coef, intercept = _starting_weights(batch, model.coef, model.intercept)
                start = (coef, intercept)
                batch = _in_precision(batch, coef.dtype)
            fit = _train(batch, replace(settings, max_iter=1), start, t)
            return self._publish_batch(fit, batch)

    def sparsify(self) -> Self:
        """Store ``coef_`` as a CSR matrix, which is smaller where an L1 penalty left many zeros."""
        if get_config().get("sparse_interface") == "sparray":
            self.coef_ = sparse.csr_array(self._fitted_coef())
        else:
            self.coef_ = sparse.csr_matrix(self._fitted_coef())
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        self.coef_ = dense(self._fitted_coef())
        return self

    def _new_classes(self, y: np.ndarray) -> np.ndarray:
        """Any labels will do, as they do for scikit-learn's."""
        return classes_of(y)

    def _fitted_coef(self) -> Matrix:
        if not hasattr(self, "coef_"):
            raise NotFittedError("This Perceptron is not fitted yet. Call fit first.")
        return self.coef_

    def _learn_in_place(self, batch: Dataset, settings: SklearnSettings, t: float) -> Self:
        """Learn from a few sparse entries, and touch only the weights of their columns."""
        model = self._fit.model
        assert isinstance(model, LinearModel)
        intercept = _checked_weights("intercept_init", model.intercept, (model.n_scores,))
        batch = _in_precision(batch, model.coef.dtype)
        with restored_on_failure(batch.X.indices, model.coef.T), blaming_bad_cells(batch.X):
            fit = epoch_in_place(batch, settings, (model.coef, intercept), t)
            return self._publish_batch(fit, batch)

    def _publish(self, fit: Fit, classes: np.ndarray) -> Self:
        super()._publish(fit, classes)
        self.t_ = fit.state.get("t", 1.0)
        return self


def _train(
    dataset: Dataset, settings: SklearnSettings, start: StartingWeights | None, t: float = 1.0
) -> Fit:
    """Train, and name the cell if one is not finite. ``t`` is the count that ``t_`` has reached."""
    if settings.early_stopping:
        # Training finds a bad cell only in the rows that it visits, and some are set aside.
        check_finite(dataset.X)
    with blaming_bad_cells(dataset.X):
        return solve(dataset, settings, Progress(), start, t)


def _in_precision(batch: Dataset, dtype: np.dtype) -> Dataset:
    """The batch in the precision of the weights, which the first batch has set."""
    if batch.X.dtype == dtype:
        return batch
    return replace(batch, X=batch.X.astype(dtype))


def _starting_weights(
    dataset: Dataset, coef: ArrayLike | None, intercept: ArrayLike | None
) -> StartingWeights:
    """The given weights, checked against the data. Those that are not given are zero."""
    n_scores = len(dataset.positive_classes)
    return (
        _checked_weights("coef_init", coef, (n_scores, dataset.n_features)),
        _checked_weights("intercept_init", intercept, (n_scores,)),
    )


def _checked_weights(name: str, given: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray:
    """Finite floats in this ``shape``. With only one score, any shape of the same size will do."""
    if given is None:
        return np.zeros(shape)
    array = np.asarray(dense(given))
    if array.dtype != np.float32:
        array = array.astype(np.float64, copy=False)
    fits_one_score = shape[0] == 1 and array.size == shape[-1]
    if array.shape != shape and not fits_one_score:
        raise InputError(f"{name} has shape {array.shape}, but this data needs {shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity.")
    return array.reshape(shape)
