"""The estimator for real data."""

from dataclasses import dataclass, replace
from typing import Any, Self

from rosenblatt.arrays import canonical
from rosenblatt.estimators.base import BasePerceptron, unchanged_on_failure
from rosenblatt.estimators.inputs import blaming_bad_cells
from rosenblatt.progress import Progress
from rosenblatt.settings import AveragedSettings
from rosenblatt.training.solvers.averaged import solve
from rosenblatt.training.train import train


@dataclass(kw_only=True, repr=False, eq=False)
class AveragedPerceptron(BasePerceptron):
    """A perceptron with a margin, trained for all classes jointly, that keeps its mean weights.

    Where the true class does not lead the best other class by more than ``margin`` times the mean
    squared row norm, the row is added to the one and subtracted from the other. Averaging makes it
    steady on data that no plane separates, so running out of epochs is normal and gives no warning.

    Parameters
    ----------
    max_iter : int
        The most epochs that ``fit`` runs.
    margin : float
        The lead to insist on, in mean squared row norms.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    fit_intercept : bool
        Whether ``b`` moves.
    class_weight : dict, "balanced" or None
        Scales each class's steps.
    random_state : int, RandomState or None
        Seeds the shuffle.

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
    """

    _settings_type = AveragedSettings

    max_iter: int = 20
    margin: float = 4.0
    shuffle: bool = True
    fit_intercept: bool = True
    class_weight: Any = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from zero. ``sample_weight`` scales each row's step."""
        with unchanged_on_failure(self):
            settings, dataset = self._settings(), self._dataset(X, y, sample_weight)
            with blaming_bad_cells(dataset.X):
                return self._publish(train(dataset, settings), dataset.classes)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Run one epoch over these rows, and go on averaging.

        The first call needs ``classes``, every label to come, and fixes the mean squared row norm.
        """
        with unchanged_on_failure(self):
            settings = replace(self._settings(), max_iter=1)
            earlier = self._model().fit if hasattr(self, "classes_") else None
            dataset = self._batch(X, y, classes, sample_weight)
            dataset = replace(dataset, X=canonical(dataset.X))
            with blaming_bad_cells(dataset.X):
                fit = solve(dataset, settings, Progress(), earlier)
            return self._publish(fit, dataset.classes)
