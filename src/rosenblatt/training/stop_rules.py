"""When a run has had enough, short of ``max_iter``. scikit-learn's rule is ``early_stopping``."""

import hashlib
import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from rosenblatt.training.epochs import Run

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
