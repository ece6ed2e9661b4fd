"""The dual form (Li Hang, algorithm 2.2).

Row ``i`` is a mistake when ``y_i·(Σ_j α_j·y_j·K(x_j, x_i) + b) ≤ 0``. Then::

    α_i ← α_i + η        b ← b + η·y_i

The sum is kept for every row, and an update moves all the sums by one row of the Gram matrix.
"""

from typing import NamedTuple

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.primal import LoopState, PassResult, Weights
from rosenblatt.core.rows import Number, Rows, Vector, add, entries, entry, overflowed


class GramRows(NamedTuple):
    """The rows of the Gram matrix that are at hand."""

    values: Vector  # two-dimensional: one Gram row a slot
    slot_of: Vector  # for each training row its slot, or -1


@compiled
def dual_pass(
    gram: GramRows,
    y: Vector,
    line: Weights,
    sums: Vector,
    eta: Number,
    rows: Vector,
    place: LoopState,
) -> PassResult:
    """Visit ``rows`` in turn, with ``α`` as ``line.w``.

    It returns early, before the row, at a mistake whose Gram row is not at hand.
    """
    alpha, b, lag = line
    visits, loss, most_updates = place
    updates = 0
    for position in range(len(rows)):
        i = unsigned(rows[position])
        score = sums[i] + b[0]
        if overflowed(score):
            return position, updates, updates, loss, True
        if y[i] * score > 0:
            continue
        if gram.slot_of[i] < 0:
            return position, updates, updates, loss, False

        alpha[i] += eta
        b[0] += eta * y[i]
        add(gram.values, unsigned(gram.slot_of[i]), eta * y[i], sums)
        if len(lag):
            lag[i] += (visits + position) * eta
            b[1] += (visits + position) * eta * y[i]
        loss -= y[i] * score
        updates += 1
        if updates == most_updates:
            return position + 1, updates, updates, loss, False
    return len(rows), updates, updates, loss, False


@compiled
def square_rows(X: Rows, start: int, stop: int, norms: Vector) -> None:
    """Add each row's ``x·x`` to ``norms``, left to right."""
    for i in range(unsigned(start), unsigned(stop)):
        for k in entries(X, i):
            x = 1.0 * entry(X, i, k)[1]  # a float64, whatever the row holds
            norms[i] += x * x
