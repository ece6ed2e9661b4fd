"""scikit-learn's stop rule: give up after some epochs that improve on the best by under ``tol``."""

import math
from collections.abc import Iterable

import numpy as np

from rosenblatt.common.settings import SklearnSettings
from rosenblatt.core.learner import Learner
from rosenblatt.core.penalised import OBJECTIVE
from rosenblatt.errors import InputError
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.epochs import Run
from rosenblatt.training.stop_rules import StopRule


class EarlyStopping(StopRule):
    """It goes by the mean ``objective``, loss and penalties; or by the validation ``accuracy``."""

    def __init__(
        self, settings: SklearnSettings, n_rows: int, validation: "Validation | None"
    ) -> None:
        self._tol = None if settings.tol is None else float(settings.tol)
        self._validation, self._max_idle_epochs = validation, settings.n_iter_no_change
        self._n_rows = n_rows - (len(validation.labels) if validation else 0)
        self._best = self.objective = self.accuracy = math.inf
        self.state_size = int(bool(settings.penalty))  # the objective is then more than the loss
        if settings.tol is not None:
            self.max_epochs = settings.n_iter_no_change

    def reason(self, run: Run) -> str | None:
        if not run.history.epoch:
            return None
        total = run.history.running_loss
        if self.state_size:
            totals = run.learner.rule.totals
            total, totals[OBJECTIVE] = totals.item(OBJECTIVE), 0.0
        self.objective = total / self._n_rows
        if self._validation:
            self.accuracy = self._validation.accuracy(run.learner)
        self._judge([-self.accuracy if self._validation else self.objective])
        return None if self.max_epochs else "no_improvement"

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        self._judge((states[:, 0] if self.state_size else loss) / self._n_rows)
        return 0  # no call is long enough to pass the stop

    def _judge(self, costs: Iterable[float]) -> None:
        if self._tol is not None:
            for cost in costs:
                is_idle = cost > self._best - self._tol
                self.max_epochs = self.max_epochs - 1 if is_idle else self._max_idle_epochs
                self._best = min(self._best, cost)


class Validation:
    """The rows that ``early_stopping`` sets aside."""

    def __init__(self, dataset: Dataset, settings: SklearnSettings) -> None:
        from sklearn.model_selection import StratifiedShuffleSplit

        splitter = StratifiedShuffleSplit(
            test_size=settings.validation_fraction, random_state=settings.random_state
        )
        try:
            _, chosen = next(splitter.split(dataset.labels, dataset.labels))
        except ValueError as error:
            raise InputError(f"early_stopping cannot set validation rows aside: {error}") from None
        weights = dataset.sample_weight
        if weights is not None and not (weights[chosen] > 0).any():
            raise InputError(
                "The sample weights of the validation rows are all zero. Try another random_state."
            )
        self.held_out = held_out = np.bincount(chosen, minlength=dataset.n_rows) > 0
        self._X, self.labels = dataset.X[held_out], dataset.labels[held_out]
        self._weights = None if weights is None else weights[held_out].astype(dataset.X.dtype)

    def accuracy(self, learner: Learner) -> float:
        # Like scikit-learn, this leaves out the scale that an L2 penalty has yet to apply.
        with np.errstate(all="ignore"):
            scores = (self._X @ learner.weights.w[:, None] + learner.weights.b[:1])[:, 0]
        is_right = (scores > 0) == (self.labels == learner.positive_class)
        return float(np.average(is_right, weights=self._weights))
