"""One class's epochs in scikit-learn's order, each by the quickest loop that suits the data."""

import numpy as np

from rosenblatt.core.fast.many_epochs import Epochs, repeat_pass
from rosenblatt.core.primal import UpdateRule, Weights
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.history import History, Loop
from rosenblatt.training.keeping import KeptLoop, is_worth_keeping
from rosenblatt.training.penalty import PenalisedLoop
from rosenblatt.training.shuffling import RepeatedShuffle

_EPOCHS_ONE_BY_ONE = 32  # most fits end sooner, and so never compile the loop over epochs
_MIN_EPOCHS_A_CALL = 16


class Rounds:
    def __init__(
        self,
        dataset: Dataset,
        settings: SklearnSettings,
        learner: tuple[np.ndarray, Weights, UpdateRule],
        shuffle: RepeatedShuffle,
        unpenalised: Loop,
    ) -> None:
        self._problem, self._learner, self._shuffle = dataset, learner, shuffle
        self._penalised = PenalisedLoop(dataset, settings, *learner) if settings.penalty else None
        self._loop = self._penalised or unpenalised
        self._kept: KeptLoop | None = None
        self._rows_a_call = (
            self._penalised.rows_a_call if self._penalised else dataset.rows_a_call()
        )

    def run_one(self, history: History, held_out: np.ndarray | None) -> float:
        """Run an epoch. Returns its mean objective."""
        order = self._shuffle.next_order()
        rows = order if held_out is None else order[~held_out[order]]
        history.begin_epoch()
        history.visit(rows, self._rows_a_call, self._loop)
        total = self._penalised.take_objective() if self._penalised else history.loss[-1]
        return total / len(rows)

    def can_run_many(self, history: History) -> bool:
        is_small = self._rows_a_call >= _MIN_EPOCHS_A_CALL * self._problem.n_rows
        return is_small and history.epoch >= _EPOCHS_ONE_BY_ONE

    def run_many(self, history: History, most: int) -> np.ndarray:
        """Run up to ``most`` epochs over all the rows. Returns their mean objectives."""
        X, n_rows = self._problem.rows, self._problem.n_rows
        if not self._penalised and is_worth_keeping(X, history):
            self._kept = self._kept or KeptLoop(X, *self._learner)
            epochs = self._epochs(min(most, self._kept.epochs_a_call))
            done, updates, overflowed = self._kept(epochs)
        else:
            epochs = self._epochs(min(most, self._rows_a_call // n_rows))
            penalty = self._penalised.penalty if self._penalised else None
            done, updates, overflowed = repeat_pass(X, *self._learner, epochs, penalty)
        history.add_epochs(epochs.mistakes[:done], epochs.loss[:done], done * n_rows, updates)
        if overflowed:
            raise history.overflow()
        return epochs.objective[:done] / n_rows

    def finish(self) -> None:
        if self._penalised:
            self._penalised.finish()

    def _epochs(self, count: int) -> Epochs:
        tallies = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
        return Epochs(self._shuffle.order, self._shuffle.permutation, *tallies)
