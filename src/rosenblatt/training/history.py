"""Counting a run's mistakes, updates and loss, epoch by epoch."""

from array import array
from typing import Any

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.progress import Progress
from rosenblatt.core.learner import PassResult
from rosenblatt.errors import ScoreOverflowError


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
