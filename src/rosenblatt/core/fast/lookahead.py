"""Any plain loop, given its rows one by one by a function that looks ahead of it."""

import functools
from collections.abc import Callable
from typing import Any

from rosenblatt.core.jit import compiled, helper, interpreted, unsigned
from rosenblatt.core.learner import LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector


@functools.cache
def with_lookahead(plain: Callable[..., PassResult], look: Callable[..., int]) -> Any:
    """``look`` gives the first position from ``at`` whose row the plain loop has to visit."""
    inlined = helper(interpreted(plain))

    def loop(
        X: Rows, y: Vector, weights: Weights, rule: Any, rows: Vector, state: LoopState
    ) -> PassResult:
        visits, loss, max_updates = state
        mistakes = updates = at = 0
        while at < len(rows) and updates != max_updates:
            at = look(X, y, weights, rule, rows, at)
            if at == len(rows):
                break
            row, row_state = (rows[unsigned(at)],), (visits + at, loss, -1)
            _, wrong, moved, loss, overflowed = inlined(X, y, weights, rule, row, row_state)
            if overflowed:
                return at, mistakes, updates, loss, True
            mistakes, updates, at = mistakes + wrong, updates + moved, at + 1
        return at, mistakes, updates, loss, False

    return compiled(loop, f"{plain.__name__}_with_{look.__name__}")
