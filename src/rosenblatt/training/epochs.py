"""The epoch driver, which every solver uses."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.core.fast.many_epochs import Epochs, EpochsResult
from rosenblatt.core.fast.selector import select_loops
from rosenblatt.core.jit import CompileError
from rosenblatt.core.shuffle import RowOrder, reorder
from rosenblatt.models.fit import Outcome
from rosenblatt.training.history import History
from rosenblatt.training.stop_rules import StopRule


def run_epochs(
    advance: Callable[[int], int],
    stop_reason: Callable[[], str | None],
    max_epochs: int,
    after_epoch: Callable[[], None] | None = None,
) -> str:
    """Returns why it stopped. ``advance(n)`` runs from 1 to n epochs, and says how many."""
    reason = stop_reason()
    while not reason and max_epochs > 0:
        max_epochs -= advance(1 if after_epoch else max_epochs)
        reason = stop_reason()
        if after_epoch:
            after_epoch()
    return reason or "max_iter"


class Callback(Protocol):
    """One with an attribute ``skipped`` need not be shown that many first updates."""

    def after_update(self, run: "Run", row: int | None) -> None:
        """Look at the learner. ``row`` is None for a batch update, and for the start."""


class Run:
    """One learner's epochs over rows in memory, but for those ``held_out``."""

    def __init__(
        self,
        learner: Any,
        order: RowOrder,
        stop_rule: StopRule,
        progress: Progress,
        callbacks: Sequence[Callback] = (),
        held_out: np.ndarray | None = None,
    ) -> None:
        self.learner, self.history = learner, History(progress, learner.zero)
        self._order, self._stop_rule = order, stop_rule
        self._callbacks, self._held_out = callbacks, held_out
        self._skipped = min([getattr(each, "skipped", 0) for each in callbacks] or [sys.maxsize])
        self._one_pass, many_epochs = select_loops(learner, order.is_shuffled)
        self._many_epochs = None if callbacks or held_out is not None else many_epochs

    @property
    def visits(self) -> int:
        """The clock of averages and votes."""
        return self.history.visits

    def scores(self) -> np.ndarray:
        scores = self.learner.scores()
        self.history.check_finite(scores)
        return scores

    def train(self, max_iter: int, after_epoch: Callable[[], None] | None = None) -> Outcome:
        self._notify(None)
        history, stop_reason = self.history, partial(self._stop_rule.reason, self)
        reason = run_epochs(self._advance, stop_reason, int(max_iter), after_epoch)
        history.progress.advance((int(max_iter) - history.epoch) * len(self._order.rows))
        reason = "converged" if history.is_clean else reason
        return Outcome(reason, history.updates, np.array(history.mistakes), np.array(history.loss))

    def _advance(self, max_epochs: int) -> int:
        history, before, pick = self.history, self.history.epoch, self._many_epochs
        choice = pick(before, history.mistakes[-1]) if pick and before else None
        if not (choice and self._run_many(choice[0], min(choice[1], max_epochs))):
            history.begin_epoch()
            self._epoch()
        if history.is_clean and not self.learner.confirm_clean():
            self._epoch()
        return history.epoch - before

    def _epoch(self) -> None:
        if self._order.is_shuffled:
            reorder(self._order)
        rows = self._order.rows
        self._visit(rows if self._held_out is None else rows[~self._held_out[rows]])

    def _visit(self, rows: np.ndarray) -> None:
        """Take the loop through ``rows``, a call at a time."""
        history, position, rows_a_call = self.history, 0, self.learner.data.rows_a_call
        is_watched = history.updates + len(rows) > self._skipped
        while position < len(rows):
            state = (history.visits, history.running_loss, 1 if is_watched else -1)
            try:
                result = self._one_pass(rows[position : position + rows_a_call], state)
            except CompileError:
                self._one_pass, self._many_epochs = self.learner.visit, None
                continue
            position += history.count(result)
            if is_watched and result[2]:
                self._notify(int(rows[position - 1]))

    def _run_many(self, loop: Callable[[Epochs], EpochsResult], max_epochs: int) -> bool:
        """Run whole epochs in one call. Returns whether it could."""
        history, rows, rule = self.history, self._order.rows, self._stop_rule
        if not (count := min(max_epochs, rule.max_epochs)):
            return False
        arrays = (*self.learner.weights, *self.learner.rule) if rule.state_size else ()
        saved = [(array, array.copy()) for array in arrays if isinstance(array, np.ndarray)]
        try:
            count, visited, updates = loop(epochs := self._blank_epochs(count))
        except CompileError:
            self._many_epochs = None
            return False
        if count_wanted := rule.review(epochs.loss[: count - 1], epochs.states[: count - 1]):
            for array, before in saved:  # only a fixed order overshoots, so this is all to undo
                array[:] = before
            count, visited, updates = loop(epochs := self._blank_epochs(count_wanted))
        visits = (count - 1) * len(rows) + visited
        history.add_epochs(epochs.mistakes[:count], epochs.loss[:count], visits, updates)
        self._visit(rows[visited:])
        return True

    def _blank_epochs(self, count: int) -> Epochs:
        states = np.empty((count, self._stop_rule.state_size))
        return Epochs(self._order, self.visits, np.zeros(count, np.int64), np.zeros(count), states)

    def _notify(self, row: int | None) -> None:
        for callback in self._callbacks:
            callback.after_update(self, row)
