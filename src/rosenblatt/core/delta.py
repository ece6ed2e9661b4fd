"""The delta rule, with labels ``t`` of 0 and 1 and an activation ``f``.

Each row moves the weights by its error::

    w ← w + η·(t − f(w·x + b))·x        b ← b + η·(t − f(w·x + b))
"""

from collections.abc import Callable

from rosenblatt.core.fast.prefetch import fetch_row, row_ahead
from rosenblatt.core.jit import compiled, compiled_as, unsigned
from rosenblatt.core.primal import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number, Rows, Vector, add, overflowed, score_of

#: A callable, or for a step function its value at a score of exactly 0.
Activation = Callable[[Number], Number] | int


def _step(at_zero: int, score: Number) -> int:
    return at_zero if score == 0 else int(score > 0)


@compiled_as(_step)
def activate(f: Activation, score: Number) -> Number:
    return f(score) if callable(f) else _step(f, score)


@compiled
def delta_pass(
    X: Rows, t: Vector, line: Weights, eta: Number, f: Activation, rows: Vector, place: LoopState
) -> PassResult:
    """Visit ``rows`` in turn. A mistake is an error other than 0; the loss is ``½ Σ error²``."""
    w, b = line.w, line.b
    _, loss, most_updates = place
    updates = 0
    for position in range(len(rows)):
        fetch_row(X, row_ahead(X, rows, position))
        i = unsigned(rows[position])
        score = score_of(X, i, w, b[0])
        if overflowed(score):
            return position, updates, updates, loss, True
        error = t[i] - activate(f, score)
        if error == 0:
            continue

        add(X, i, eta * error, w)
        b[0] += eta * error
        loss += error * error / 2
        updates += 1
        if updates == most_updates:
            return position + 1, updates, updates, loss, False
    return len(rows), updates, updates, loss, False
