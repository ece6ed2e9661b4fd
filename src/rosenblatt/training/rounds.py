"""The epochs of one class in scikit-learn's order, each by the quickest loop that suits the data."""

from functools import partial

import numpy as np

from rosenblatt.core.margins import KeptMargins, keep_margins, margin_gram
from rosenblatt.core.primal import Line, Rule, primal_pass
from rosenblatt.core.repeat import Epochs, repeat_pass
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.chance import RepeatedShuffle
from rosenblatt.training.history import History, Loop
from rosenblatt.training.penalty import PenalisedLoop
from rosenblatt.training.problem import Problem
from rosenblatt.training.sketching import CompactRows, SketchedLoop

_EPOCHS_ONE_BY_ONE = 32  # most fits end sooner, and so never compile the loop over epochs
_FEWEST_EPOCHS_A_CALL = 16
_MOST_KEPT_MARGINS = 1024  # their Gram matrix then takes 8 MB


class Rounds:
    def __init__(
        self,
        problem: Problem,
        settings: SklearnSettings,
        learner: tuple[np.ndarray, Line, Rule],
        shuffle: RepeatedShuffle,
        compact: CompactRows | None,
    ) -> None:
        self._problem, self._learner, self._shuffle = problem, learner, shuffle
        self._gram: np.ndarray | None = None
        self._penalised = PenalisedLoop(problem, settings, *learner) if settings.penalty else None
        plain = partial(primal_pass, problem.rows, *learner)
        self._loop: Loop = self._penalised or (SketchedLoop(plain, compact) if compact else plain)
        self._rows_a_call = problem.rows_a_call(work=4 if settings.penalty else 1)

    def run_one(self, history: History, held_out: np.ndarray | None) -> float:
        """Run an epoch. Returns its mean objective."""
        order = self._shuffle.next_order()
        rows = order if held_out is None else order[~held_out[order]]
        history.begin_epoch()
        history.visit(rows, self._rows_a_call, self._loop)
        total = self._penalised.take_objective() if self._penalised else history.loss[-1]
        return total / len(rows)

    def epochs_a_call(self, history: History) -> int:
        """How many epochs ``run_many`` should be asked for, or 0 to go one by one."""
        epochs = self._rows_a_call // self._problem.n_rows
        pays = history.epoch >= _EPOCHS_ONE_BY_ONE and epochs >= _FEWEST_EPOCHS_A_CALL
        return epochs if pays else 0

    def run_many(self, history: History, most: int) -> np.ndarray:
        """Run up to ``most`` epochs over all the rows. Returns their mean objectives."""
        tallies = np.zeros(most, np.int64), np.zeros(most), np.zeros(most)
        epochs = Epochs(self._shuffle.order, self._shuffle.permutation, *tallies)
        penalty = self._penalised.penalty if self._penalised else None
        screen = None if penalty else self._kept_margins(history)
        done, updates, overflowed = repeat_pass(
            self._problem.rows, *self._learner, epochs, screen, penalty
        )
        visits = done * self._problem.n_rows
        history.add_epochs(epochs.mistakes[:done], epochs.loss[:done], visits, updates)
        if overflowed:
            raise history.overflow()
        return epochs.objective[:done] / self._problem.n_rows

    def finish(self) -> None:
        if self._penalised:
            self._penalised.finish()

    def _kept_margins(self, history: History) -> KeptMargins | None:
        X, (signs, line, rule) = self._problem.rows, self._learner
        if not (isinstance(X, np.ndarray) and X.dtype == np.float64):
            return None
        # The Gram matrix costs as much as one epoch a row, and an update one column of an epoch.
        is_long_run = len(X) <= min(history.epoch, _MOST_KEPT_MARGINS)
        if not (is_long_run and history.mistakes[-1] < X.shape[1] + 50):
            return None
        if self._gram is None:
            self._gram = margin_gram(X, signs, rule.intercept_rate)
        return keep_margins(X, signs, line.w, line.b[0], self._gram)
