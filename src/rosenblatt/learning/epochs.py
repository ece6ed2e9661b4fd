"""The epoch driver, which every solver uses: the rows' order, the counts, and when to stop."""

import functools
import hashlib
import sys
from array import array
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.progress import Progress
from rosenblatt.core.fast.many_epochs import Epochs, EpochsResult
from rosenblatt.core.fast.selector import select_loops
from rosenblatt.core.jit import CompileError
from rosenblatt.core.learner import PassResult
from rosenblatt.core.shuffle import RowOrder, reorder
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.training_run import Outcome


class History:
    def __init__(self, progress: Progress, zero: Any) -> None:
        self.progress = progress
        self.epoch = self.visits = self.updates = 0
        self.is_clean = False  # whether the latest epoch has met no mistake
        self.mistakes = array("q")
        self.loss = array("d")
        # One running sum an epoch, so that the loss does not depend on where calls begin and end.
        self._zero = self.running_loss = zero

    def begin_epoch(self) -> None:
        self.mistakes.append(0)
        self.loss.append(0.0)
        self.epoch, self.running_loss = self.epoch + 1, self._zero

    def count(self, result: PassResult) -> int:
        """Add a call's result to this epoch. Returns the rows that it visited."""
        visited, mistakes, updates, self.running_loss, overflowed = result
        try:
            self.loss[-1] = float(self.running_loss)
        except OverflowError:  # an exact loss can outgrow floats
            overflowed = True
        if overflowed:
            raise ScoreOverflowError(tr("in epoch {epoch}", epoch=self.epoch))
        self.visits += visited
        self.updates += updates
        self.mistakes[-1] += mistakes
        self.is_clean = self.mistakes[-1] == 0
        self.progress.advance(visited)
        return visited

    def add_epochs(self, mistakes: np.ndarray, loss: np.ndarray, visits: int, updates: int) -> None:
        """Add the epochs of one call. The last may still go on."""
        self.mistakes.frombytes(mistakes.tobytes())
        self.loss.frombytes(loss.tobytes())
        self.epoch = len(self.mistakes)
        self.count((visits, 0, updates, self.loss[-1], False))

    def check_finite(self, *arrays: np.ndarray) -> None:
        """Catch an overflow in the last update, which no later score has shown."""
        if not all(map(_is_finite, arrays)):
            raise ScoreOverflowError(tr("in epoch {epoch}", epoch=self.epoch))


def check_overflow(where: str, *arrays: Any) -> None:
    if not all(map(_is_finite, arrays)):
        raise ScoreOverflowError(where)


def _is_finite(values: Any) -> bool:
    return bool(values.dtype.hasobject or np.count_nonzero(np.isfinite(values)) == values.size)


_MAX_STATE_ENTRIES_A_CALL = 1 << 17


class StopRule:
    """Asked before the first epoch, and after each call of one or more. This one never stops."""

    max_epochs = sys.maxsize  # that the next call may run
    state_size = 0  # how many numbers it needs of each epoch in such a call

    def reason(self, run: "Run") -> str | None:
        """Why the run should stop after its latest epoch."""
        return None

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        """Judge a call's epochs but the last. Returns after how many it had to stop, or 0."""
        return 0


class Convergence(StopRule):
    """Stop after an epoch without mistakes; and, given ``seen`` to fill, at a repeated state."""

    def __init__(self, seen: Any = None, key: Callable[[bytes], Hashable] = bytes) -> None:
        self._seen, self._key = seen, key

    def forget(self) -> None:
        """The states so far had another future than they would have now."""
        if self._seen:
            self._seen.clear()

    def reason(self, run: "Run") -> str | None:
        if self._seen is None:
            return self.judge(run.history.is_clean)
        state = run.learner.state()
        self.state_size = size = len(state)
        # No more than have run, since the epochs after a cycle are wasted.
        self.max_epochs = min(run.history.epoch, _MAX_STATE_ENTRIES_A_CALL // size)
        return self.judge(run.history.is_clean, state)

    def judge(self, is_clean: bool, state: Any = None) -> str | None:
        if is_clean:
            return "converged"
        return "cycle" if self._seen is not None and self._was_seen(state) else None

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        repeats = map(self._was_seen, states if self.state_size else ())
        return next((count for count, repeat in enumerate(repeats, 1) if repeat), 0)

    def _was_seen(self, state: np.ndarray) -> bool:
        """By 128 bits, so that a long run's memory is small and a false match is out of reach."""
        data = repr(state.tolist()).encode() if state.dtype.hasobject else state.data
        count = len(self._seen)
        self._seen[self._key(hashlib.blake2b(data, digest_size=16).digest())] = None
        return len(self._seen) == count


def can_cycle(settings: Any) -> bool:
    """In a fixed order the same state has the same future. An average or a vote still moves."""
    is_fixed = getattr(settings, "order", "shuffle") not in ("shuffle", "random_mistake")
    return is_fixed and getattr(settings, "keep", "last") in ("last", "pocket")


SEED_LIMIT = 2**31 - 1


def generator(random_state: Any) -> Any:
    """The generator that ``random_state`` stands for in scikit-learn: NumPy's own for None."""
    if random_state is None:
        return np.random
    return random_state if hasattr(random_state, "randint") else np.random.RandomState(random_state)


def draw_seed(random: Any) -> int:
    return int(random.randint(1, SEED_LIMIT))


def cached_if_seeded(draw: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of ``random_state``: seeding a generator takes longer than a small fit."""
    cached = functools.lru_cache(maxsize=256)(draw)
    return lambda seed, *more: (cached if isinstance(seed, int | np.integer) else draw)(seed, *more)


def row_order(n_rows: int, seed: int | None, restarts: bool = False) -> RowOrder:
    """A new shuffle for each epoch; or without a seed, the order of the file."""
    rows = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    state = 0 if seed is None else max(seed, 1)  # zero would stay zero
    return RowOrder(rows, np.array([state], np.int64), restarts, rows[:0], seed is not None)


def repeated_order(n_rows: int, seed: int | None) -> RowOrder:
    """scikit-learn's: each epoch shuffles the last one's order again, from the same seed."""
    order = row_order(n_rows, seed)
    rows = order.rows.copy() if order.is_shuffled else order.rows
    reorder(order)
    return RowOrder(rows, order.seed, False, order.rows, order.is_shuffled)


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
            for values, before in saved:  # only a fixed order overshoots, so this is all to undo
                values[:] = before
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
