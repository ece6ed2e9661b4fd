"""``AveragedPerceptron``: the estimator for real data, which no plane need separate."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from rosenblatt.common.arrays import canonical
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, has_probabilities
from rosenblatt.estimators.base import unchanged_on_failure
from rosenblatt.estimators.inputs import blaming_bad_cells
from rosenblatt.estimators.online import OnlinePerceptron, restored_on_failure
from rosenblatt.learning.solvers import train
from rosenblatt.learning.solvers.averaged import epoch_in_place, has_own_intercept, solve
from rosenblatt.models.linear_model import log_probabilities


@dataclass(kw_only=True, repr=False, eq=False)
class AveragedPerceptron(OnlinePerceptron):
    """A perceptron with a margin, trained for all classes jointly, that keeps its mean weights.

    Where the true class does not lead the best other class by more than ``margin`` times the mean
    squared row norm, the row is added to the one and subtracted from the other. Averaging makes it
    steady on data that no plane separates, so running out of epochs is normal and gives no warning.

    With ``activation="logistic"`` it learns by the delta rule, ``w += step·(t − p)·x``, and its
    outputs ``p`` are probabilities.

    Parameters
    ----------
    max_iter : int
        The most epochs that ``fit`` runs.
    margin : float
        The lead to insist on, in mean squared row norms. Only the step activation has one.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    fit_intercept : bool
        Whether ``b`` moves.
    class_weight : dict, "balanced" or None
        Scales each class's steps.
    random_state : int, RandomState or None
        Seeds the shuffle.
    activation : "step" or "logistic"
        Only with the latter is there ``predict_proba``.
    eta0 : float
        The logistic activation's rate: ``step`` is this over the mean squared row norm, in which
        the intercept counts as an input of 1.

    Attributes
    ----------
    coef_, intercept_
        ``w`` and ``b``: one row for two classes, else one a class.
    classes_, n_features_in_, feature_names_in_
        The sorted labels, and the number and the names of the columns.
    n_iter_, n_updates_, stop_reason_, converged_, history_
        The epochs and the updates made, why it stopped, and each epoch's mistakes and loss.

    Examples
    --------
    >>> model = AveragedPerceptron().fit([[-2], [-1], [1], [2]], ["cold", "cold", "hot", "hot"])
    >>> model.predict([[-3], [3]]).tolist()
    ['cold', 'hot']
    >>> model = AveragedPerceptron(activation="logistic").fit([[-1], [1]], ["cold", "hot"])
    >>> model.predict_proba([[2]]).round(1)
    array([[0., 1.]])
    """

    _settings_type = AveragedSettings

    max_iter: int = AveragedSettings.max_iter
    margin: float = AveragedSettings.margin
    shuffle: bool = AveragedSettings.shuffle
    fit_intercept: bool = AveragedSettings.fit_intercept
    class_weight: dict | str | None = AveragedSettings.class_weight
    random_state: int | np.random.RandomState | None = AveragedSettings.random_state
    activation: str = AveragedSettings.activation
    eta0: float = AveragedSettings.eta0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from zero. ``sample_weight`` says how many rows each row stands for."""
        with unchanged_on_failure(self):
            settings = self._settings()
            dataset = self._dataset(X, y, sample_weight)
            with blaming_bad_cells(dataset.X):
                fit = train(dataset, settings)
                return self._publish(fit, dataset.classes)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one epoch over these rows, and go on averaging.

        The first call needs ``classes``, which are all the labels to come. Its rows also fix the
        mean squared row norm for all later calls.
        """
        with unchanged_on_failure(self):
            settings = self._settings()
            is_first = not hasattr(self, "classes_")
            batch = self._batch(X, y, classes, sample_weight)
            rows = canonical(batch.X)
            if rows is not batch.X:
                batch = replace(batch, X=rows)
            with blaming_bad_cells(batch.X):
                if self._learns_in_place(batch) and has_own_intercept(self._fit):
                    state = self._fit.state
                    with restored_on_failure(batch.X.indices, state["w"], state["lag"]):
                        fit = epoch_in_place(batch, settings, state)
                        return self._publish_batch(fit, batch)
                earlier = None if is_first else self._model().fit
                fit = solve(batch, replace(settings, max_iter=1), Progress(), earlier)
                return self._publish_batch(fit, batch)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithms of ``predict_proba``, which stay finite where those round to 0."""
        scores = self.decision_function(X)
        self._borrowed_model().require_probabilities("predict_proba")
        return log_probabilities(scores.reshape(len(scores), -1))

    @available_if(has_probabilities)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probabilities, with a column for each of ``classes_``."""
        return np.exp(self.predict_log_proba(X))
