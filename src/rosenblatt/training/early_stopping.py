"""scikit-learn's stop rule: give up after some epochs that improve on the best by under ``tol``."""

import math
from collections.abc import Iterable

import numpy as np

from rosenblatt.core.primal import Weights
from rosenblatt.errors import InputError
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset


class EarlyStopping:
    def __init__(self, settings: SklearnSettings) -> None:
        self._tol = None if settings.tol is None else float(settings.tol)
        self._allowed = settings.n_iter_no_change
        self._best = math.inf
        self._idle_epochs = 0

    @property
    def epochs_left(self) -> float:
        """How many more epochs will run at the least."""
        return math.inf if self._tol is None else self._allowed - self._idle_epochs

    def judge(self, costs: Iterable[float]) -> None:
        """Take each epoch's objective, or its validation accuracy negated."""
        if self._tol is not None:
            for cost in costs:
                self._idle_epochs = self._idle_epochs + 1 if cost > self._best - self._tol else 0
                self._best = min(self._best, cost)


def validation_rows(dataset: Dataset, settings: SklearnSettings) -> np.ndarray | None:
    """A mask of the rows that ``early_stopping`` sets aside."""
    if not settings.early_stopping:
        return None
    from sklearn.model_selection import StratifiedShuffleSplit

    splitter = StratifiedShuffleSplit(
        test_size=settings.validation_fraction, random_state=settings.random_state
    )
    try:
        _, chosen = next(splitter.split(dataset.labels, dataset.labels))
    except ValueError as error:
        raise InputError(f"early_stopping cannot set validation rows aside: {error}") from None
    if dataset.sample_weight is not None and not (dataset.sample_weight[chosen] > 0).any():
        raise InputError(
            "The sample weights of the validation rows are all zero. Try another random_state."
        )
    held_out = np.zeros(dataset.n_rows, bool)
    held_out[chosen] = True
    return held_out


class Validation:
    """The rows set aside, for one class against the rest."""

    def __init__(self, dataset: Dataset, signs: np.ndarray, held_out: np.ndarray) -> None:
        self._X = dataset.X[held_out]
        self._is_positive = signs[held_out] > 0
        weights = dataset.sample_weight
        self._weights = None if weights is None else weights[held_out].astype(dataset.X.dtype)

    def accuracy(self, line: Weights) -> float:
        # Like scikit-learn, this leaves out the scale that an L2 penalty has yet to apply.
        with np.errstate(all="ignore"):
            scores = (self._X @ line.w[:, None] + line.b[:1])[:, 0]
        return float(np.average((scores > 0) == self._is_positive, weights=self._weights))
