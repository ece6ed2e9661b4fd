"""Counting a run's mistakes, updates and loss, epoch by epoch."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.core.primal import LoopState, PassResult
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.models.fit import Outcome
from rosenblatt.progress import Progress

#: A loop from ``core``, with all but its last two arguments bound.
Loop = Callable[[np.ndarray, LoopState], PassResult]


class History:
    """The tallies of one run. ``visits`` may start above 0, to go on from an earlier run."""

    def __init__(self, progress: Progress, visits: int = 0, zero: Any = 0.0) -> None:
        self.progress = progress
        self.visits = visits
        self.updates = 0
        self.mistakes = array("q")
        self.loss = array("d")
        # One running sum an epoch, so that the loss does not depend on where calls begin and end.
        self._zero = self._running_loss = zero

    @property
    def epoch(self) -> int:
        return len(self.mistakes)

    @property
    def is_clean(self) -> bool:
        """Whether this epoch has met no mistake."""
        return self.mistakes[-1] == 0

    def begin_epoch(self) -> None:
        self.mistakes.append(0)
        self.loss.append(0.0)
        self._running_loss = self._zero

    def count(self, tally: PassResult) -> int:
        """Add a tally to this epoch. Returns the rows that it visited."""
        visited, mistakes, updates, self._running_loss, overflowed = tally
        if overflowed:
            raise self.overflow()
        self.visits += visited
        self.updates += updates
        self.mistakes[-1] += mistakes
        try:
            self.loss[-1] = float(self._running_loss)
        except OverflowError:  # an exact loss can outgrow floats
            raise self.overflow() from None
        self.progress.advance(visited)
        return visited

    def add_epochs(self, mistakes: np.ndarray, loss: np.ndarray, visits: int, updates: int) -> None:
        """Add whole epochs, which one call has run."""
        self.mistakes.frombytes(mistakes.tobytes())
        self.loss.frombytes(loss.tobytes())
        self.visits += visits
        self.updates += updates
        self.progress.advance(visits)

    def visit(
        self,
        rows: np.ndarray,
        rows_a_call: int,
        loop: Loop,
        after_update: Callable[[int], None] | None = None,
    ) -> None:
        """Take a loop through ``rows``, a call at a time. ``after_update`` is told each row."""
        position, most_updates = 0, 1 if after_update else -1
        while position < len(rows):
            place = (self.visits, self._running_loss, most_updates)
            tally = loop(rows[position : position + rows_a_call], place)
            position += self.count(tally)
            if after_update and tally[2]:
                after_update(int(rows[position - 1]))

    def overflow(self) -> ScoreOverflowError:
        return ScoreOverflowError(f"in epoch {self.epoch}")

    def check_finite(self, *weights: np.ndarray) -> None:
        """Catch an overflow in the last update, which no later score has shown."""
        if not all(part.dtype == object or np.isfinite(part).all() for part in weights):
            raise self.overflow()

    def outcome(self, reason_unless_clean: str) -> Outcome:
        reason = "converged" if self.is_clean else reason_unless_clean
        return Outcome(reason, self.updates, np.array(self.mistakes), np.array(self.loss))
