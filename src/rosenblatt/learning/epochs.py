"""The epoch driver, which every solver uses: it orders the rows, keeps the counts, and stops.

A ``Run`` takes one learner's loop through the rows, epoch after epoch. It notes the results in a
``History``, and asks a ``StopRule`` whether to go on.
"""

import functools
import hashlib
import sys
from array import array
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.progress import Progress
from rosenblatt.core.fast.many_epochs import Epochs
from rosenblatt.core.fast.selector import select_loops
from rosenblatt.core.learner import NO_UPDATE_LIMIT, PassResult, RowOrder, reorder
from rosenblatt.core.rows import Number
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.training_run import Outcome

#: Every seed that is drawn is below this, as in scikit-learn.
SEED_LIMIT = 2**31 - 1
#: A call of many epochs records at most this many numbers for the search for cycles.
_MAX_STATE_ENTRIES_PER_CALL = 1 << 17

Drawn = TypeVar("Drawn")


class Callback(Protocol):
    """Something that watches every update of a run, such as a pocket or a trace.

    It may have an attribute ``skipped``: the number of first updates that it need not see.
    """

    def after_update(self, run: "Run", row: int | None) -> None:
        """Look at the learner. ``row`` is None for a batch update, and for the start."""


class Run:
    """One learner's epochs over rows in memory. Rows that ``held_out`` marks are never visited.

    If ``visited_rows`` is given, the ``order`` is one of places in it, so a row may come up often.
    """

    def __init__(
        self,
        learner: Any,
        order: RowOrder,
        stop_rule: "StopRule",
        progress: Progress,
        callbacks: Sequence[Callback] = (),
        held_out: np.ndarray | None = None,
        visited_rows: np.ndarray | None = None,
    ) -> None:
        # A ``Learner``. Some stop rules and callbacks need one of its subclasses.
        self.learner = learner
        self.history = History(progress, learner.zero)
        self._order = order
        self._stop_rule = stop_rule
        self._callbacks = callbacks
        self._held_out = held_out
        self._visited_rows = visited_rows

        # How many updates may pass before any callback has to see one.
        skipped = [getattr(callback, "skipped", 0) for callback in callbacks]
        self._unwatched_updates = min(skipped, default=sys.maxsize)

        self._one_pass, self._many_epochs = select_loops(learner, order.is_shuffled)
        if callbacks or held_out is not None or visited_rows is not None:
            self._many_epochs = None

    @property
    def visits(self) -> int:
        """The rows visited so far, which is the time by which averages and votes are weighted."""
        return self.history.visits

    def scores(self) -> np.ndarray:
        """Return every row's score under the current weights, or raise if one has overflowed."""
        scores = self.learner.scores()
        self.history.check_finite(scores)
        return scores

    def train(self, max_iter: int, after_epoch: Callable[[], None] | None = None) -> Outcome:
        """Run up to ``max_iter`` more epochs, and return the outcome of all so far."""
        history = self.history
        max_iter = int(max_iter)
        self._notify(None)
        stop_reason = functools.partial(self._stop_rule.reason, self)
        reason = run_epochs(self._advance, stop_reason, max_iter, after_epoch)
        if history.is_clean:
            reason = "converged"

        unused_epochs = max_iter - history.epoch
        history.progress.advance(unused_epochs * len(self._order.rows))
        return Outcome(reason, history.updates, np.array(history.mistakes), np.array(history.loss))

    def _advance(self, max_epochs: int) -> int:
        """Run one epoch, or up to ``max_epochs`` if a shortcut can. Returns how many it ran."""
        history = self.history
        epochs_before = history.epoch
        if not self._try_many_epochs(max_epochs):
            history.begin_epoch()
            self._epoch()
        if history.is_clean and not self.learner.confirm_clean():
            # The learner has found mistakes after all. They count towards the same epoch.
            self._epoch()
        return history.epoch - epochs_before

    def _epoch(self) -> None:
        """Visit every row once, in the next order."""
        if self._order.is_shuffled:
            reorder(self._order)
        rows = self._order.rows
        if self._visited_rows is not None:
            rows = self._visited_rows[rows]
        if self._held_out is not None:
            rows = rows[~self._held_out[rows]]
        self._visit(rows)

    def _visit(self, rows: np.ndarray) -> None:
        """Take the loop through ``rows``, in calls short enough for Python to see Ctrl-C."""
        history = self.history
        rows_per_call = self.learner.data.rows_a_call
        is_watched = history.updates + len(rows) > self._unwatched_updates
        max_updates = 1 if is_watched else NO_UPDATE_LIMIT
        position = 0
        while position < len(rows):
            state = (history.visits, history.running_loss, max_updates)
            result = self._one_pass(rows[position : position + rows_per_call], state)
            position += history.count(result)
            _, _, updates, _, _ = result
            if is_watched and updates:
                self._notify(int(rows[position - 1]))

    def _try_many_epochs(self, max_epochs: int) -> bool:
        """Run whole epochs in one call, if a shortcut for that applies. Returns whether one did."""
        history = self.history
        if self._many_epochs is None or history.epoch == 0:
            return False
        loop = self._many_epochs.select(history.epoch, history.mistakes[-1])
        if loop is None:
            return False
        n_epochs = min(max_epochs, loop.max_epochs, self._stop_rule.max_epochs)
        if n_epochs == 0:
            return False

        saved = self._save_arrays()
        epochs = self._blank_epochs(n_epochs)
        n_epochs, visited, updates = loop.run(epochs)
        last = n_epochs - 1
        stop_after = self._stop_rule.review(epochs.loss[:last], epochs.states[:last])
        if stop_after:
            # The call ran past a cycle, so undo it and run only that far. Cycles are sought only
            # in a fixed order, so there is no shuffle to undo.
            for values, saved_values in saved:
                values[:] = saved_values
            epochs = self._blank_epochs(stop_after)
            n_epochs, visited, updates = loop.run(epochs)

        rows = self._order.rows
        visits = (n_epochs - 1) * len(rows) + visited
        history.add_epochs(epochs.mistakes[:n_epochs], epochs.loss[:n_epochs], visits, updates)
        # The last epoch may have been cut short.
        self._visit(rows[visited:])
        return True

    def _save_arrays(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Pair each of the learner's arrays with a copy, if the stop rule may want to go back."""
        if self._stop_rule.state_size == 0:
            return []
        parts = (*self.learner.weights, *self.learner.rule)
        return [(part, part.copy()) for part in parts if isinstance(part, np.ndarray)]

    def _blank_epochs(self, count: int) -> Epochs:
        return Epochs(
            order=self._order,
            visits=self.visits,
            mistakes=np.zeros(count, np.int64),
            loss=np.zeros(count),
            states=np.empty((count, self._stop_rule.state_size)),
        )

    def _notify(self, row: int | None) -> None:
        for callback in self._callbacks:
            callback.after_update(self, row)


def run_epochs(
    advance: Callable[[int], int],
    stop_reason: Callable[[], str | None],
    max_epochs: int,
    after_epoch: Callable[[], None] | None = None,
) -> str:
    """Run epochs until there is a reason to stop, and return that reason.

    ``advance(n)`` must run from 1 to n epochs, and return how many.
    """
    reason = stop_reason()
    epochs_left = max_epochs
    while not reason and epochs_left > 0:
        at_once = 1 if after_epoch else epochs_left
        epochs_left -= advance(at_once)
        reason = stop_reason()
        if after_epoch:
            after_epoch()
    return reason or "max_iter"


# What a run has done


class History:
    """The counts of a run, and the mistakes and loss of each of its epochs."""

    def __init__(self, progress: Progress, zero: Number) -> None:
        self.progress = progress
        self.epoch = 0
        self.visits = 0
        self.updates = 0
        self.is_clean = False  # whether the latest epoch has met no mistake
        self.mistakes = array("q")
        self.loss = array("d")
        # An epoch's loss is one running sum, so it does not depend on where calls begin and end.
        self.running_loss = zero
        self._zero = zero

    def begin_epoch(self) -> None:
        self.epoch += 1
        self.mistakes.append(0)
        self.loss.append(0.0)
        self.running_loss = self._zero

    def count(self, result: PassResult) -> int:
        """Add a call's result to this epoch. Returns how many rows it visited."""
        visited, mistakes, updates, loss, overflowed = result
        self.running_loss = loss
        try:
            self.loss[-1] = float(loss)
        except OverflowError:  # an exact loss can outgrow floats
            overflowed = True
        if overflowed:
            raise self._overflow_error()

        self.visits += visited
        self.updates += updates
        self.mistakes[-1] += mistakes
        self.is_clean = self.mistakes[-1] == 0
        self.progress.advance(visited)
        return visited

    def add_epochs(self, mistakes: np.ndarray, loss: np.ndarray, visits: int, updates: int) -> None:
        """Add the epochs of one call. The last of them may be unfinished."""
        self.mistakes.frombytes(mistakes.tobytes())
        self.loss.frombytes(loss.tobytes())
        self.epoch = len(self.mistakes)
        self.count((visits, 0, updates, self.loss[-1], False))

    def check_finite(self, *arrays: np.ndarray) -> None:
        """Catch an overflow in the last update, which no later score has shown."""
        if not all(map(_is_finite, arrays)):
            raise self._overflow_error()

    def _overflow_error(self) -> ScoreOverflowError:
        return ScoreOverflowError(tr("in epoch {epoch}", epoch=self.epoch))


def check_overflow(where: str, *arrays: np.ndarray | np.floating) -> None:
    """Raise if any value is infinite or NaN. ``where`` is as in "in the kernel"."""
    if not all(map(_is_finite, arrays)):
        raise ScoreOverflowError(where)


def _is_finite(values: np.ndarray | np.floating) -> bool:
    if values.dtype.hasobject:  # rationals are always finite
        return True
    # On small arrays, counting is quicker than ``all``.
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)


# When a run stops


class StopRule:
    """Decides when a run stops. This base class never stops one.

    A rule is asked before the first epoch, and then after each call of one or more epochs.
    """

    #: The most epochs that the next call may run.
    max_epochs = sys.maxsize
    #: How many numbers a call of many epochs must record after each, for ``review``.
    state_size = 0

    def reason(self, run: Run) -> str | None:
        """Say why the run should stop after its latest epoch, or return None to go on."""
        return None

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        """Judge all but the last epoch of a call of many.

        Returns after how many of them the run should have stopped, or 0 if it was right to go on.
        """
        return 0


class Convergence(StopRule):
    """Stop after an epoch without mistakes, or at a cycle: a state that has been seen before.

    Cycles are sought only if ``seen`` is given. Its keys are the digests of the states so far, in
    the form that ``key`` gives them.
    """

    def __init__(self, seen: dict | None = None, key: Callable[[bytes], Hashable] = bytes) -> None:
        self._seen = seen
        self._key = key

    def forget(self) -> None:
        """Forget the states so far. After the rows' order changes, a repeat of one is no cycle."""
        if self._seen:
            self._seen.clear()

    def reason(self, run: Run) -> str | None:
        if self._seen is None:
            return self.judge(run.history.is_clean)
        state = run.learner.state()
        self.state_size = len(state)
        # The epochs after a cycle are wasted, so one call may at most double the run.
        self.max_epochs = min(run.history.epoch, _MAX_STATE_ENTRIES_PER_CALL // len(state))
        return self.judge(run.history.is_clean, state)

    def judge(self, is_clean: bool, state: np.ndarray | None = None) -> str | None:
        """Say why to stop after an epoch that ended in ``state``, or return None to go on."""
        if is_clean:
            return "converged"
        if state is not None and self._is_repeat(state):
            return "cycle"
        return None

    def review(self, loss: np.ndarray, states: np.ndarray) -> int:
        if self.state_size:
            for count, state in enumerate(states, 1):
                if self._is_repeat(state):
                    return count
        return 0

    def _is_repeat(self, state: np.ndarray) -> bool:
        """Note a state, and return whether it had been noted before.

        A digest of 128 bits keeps a long run's memory small, and a false match out of reach.
        """
        if self._seen is None:
            return False
        data = repr(state.tolist()).encode() if state.dtype.hasobject else state.data
        key = self._key(hashlib.blake2b(data, digest_size=16).digest())
        if key in self._seen:
            return True
        self._seen[key] = None
        return False


def can_cycle(settings: object) -> bool:
    """Whether a repeated state would prove that more epochs are of no use.

    That takes a fixed order, in which the same state has the same future. An average or a vote
    goes on changing even then.
    """
    order = getattr(settings, "order", "shuffle")
    keep = getattr(settings, "keep", "last")
    return order not in ("shuffle", "random_mistake") and keep in ("last", "pocket")


# Seeds, and the order of the rows


def generator(random_state: Any) -> Any:
    """Return the generator that ``random_state`` stands for in scikit-learn.

    That is NumPy's global one for None, a new one for a seed, and otherwise the object itself.
    """
    if random_state is None:
        return np.random
    if hasattr(random_state, "randint"):
        return random_state
    return np.random.RandomState(random_state)


def draw_seed(random: np.random.RandomState) -> int:
    """Draw a seed for a shuffle, as scikit-learn does."""
    return int(random.randint(1, SEED_LIMIT))


def cached_if_seeded(draw: Callable[..., Drawn]) -> Callable[..., Drawn]:
    """Cache a function whose first argument is a ``random_state``, wherever that is an integer.

    Seeding a generator takes longer than a small fit does.
    """
    cached = functools.lru_cache(maxsize=256)(draw)

    def call(random_state: object, *arguments: Hashable) -> Drawn:
        if isinstance(random_state, int | np.integer):
            return cached(random_state, *arguments)
        return draw(random_state, *arguments)

    return call


def row_order(n_rows: int, seed: int | None, restarts: bool = False) -> RowOrder:
    """Make an order that is shuffled anew for each epoch. With no seed, it is the file's order."""
    rows = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    # A generator that starts at zero stays there.
    generator_state = 0 if seed is None else max(seed, 1)
    return RowOrder(
        rows=rows,
        seed=np.array([generator_state], np.int64),
        restarts=restarts,
        permutation=rows[:0],
        is_shuffled=seed is not None,
    )


def repeated_order(n_rows: int, seed: int | None) -> RowOrder:
    """Make scikit-learn's order: each epoch shuffles the last one's again, from the same seed.

    Every such shuffle is the same permutation, so it is drawn only once.
    """
    order = row_order(n_rows, seed)
    rows = order.rows.copy() if order.is_shuffled else order.rows
    reorder(order)
    return RowOrder(
        rows=rows,
        seed=order.seed,
        restarts=False,
        permutation=order.rows,
        is_shuffled=order.is_shuffled,
    )
