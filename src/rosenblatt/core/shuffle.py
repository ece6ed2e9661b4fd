"""The order in which each epoch visits the rows.

The shuffle is Fisher–Yates on Marsaglia's 32-bit xorshift generator, as in scikit-learn.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

#: Python sees Ctrl-C only between calls, so a long shuffle is cut into calls of this many rows.
_ROWS_PER_CALL = 1 << 21


class RowOrder(NamedTuple):
    """The rows in their latest order, and how to make the next order."""

    rows: Vector
    seed: Vector  # its one entry is the generator's state
    restarts: bool  # whether each shuffle starts from the order of the file
    permutation: Vector  # if not empty, it is applied in place of a new shuffle
    is_shuffled: bool


@helper
def reorder(order: RowOrder) -> None:
    """Put ``order.rows`` in the next epoch's order."""
    rows, seed, restarts, permutation, is_shuffled = order
    if not is_shuffled:
        return
    for start in range(0, len(rows), _ROWS_PER_CALL):
        if len(permutation):
            permute_again(rows[start : start + _ROWS_PER_CALL], permutation)
        else:
            shuffle(rows, seed, restarts and start == 0, start)


@compiled
def shuffle(rows: Vector, seed: Vector, restarts: bool, start: int) -> None:
    """Swap each row from ``start`` with itself or a random later one, as far as one call goes."""
    if restarts:
        for row in range(unsigned(len(rows))):
            rows[row] = row

    bits = np.uint32(seed[0])
    stop = min(start + _ROWS_PER_CALL, len(rows) - 1)
    for position in range(start, stop):
        bits = np.uint32(bits ^ (bits << np.uint32(13)))
        bits = np.uint32(bits ^ (bits >> np.uint32(17)))
        bits = np.uint32(bits ^ (bits << np.uint32(5)))
        draw = np.uint32(bits & np.uint32(0x7FFFFFFF))
        distance = draw % np.uint32(len(rows) - position)

        here = unsigned(position)
        there = here + unsigned(distance)
        rows[here], rows[there] = rows[there], rows[here]
    seed[0] = bits


@compiled
def permute_again(rows: Vector, permutation: Vector) -> None:
    """Apply ``permutation`` once more to ``rows``, which are a power of it or a slice of one.

    That gives the same order as shuffling again from the same seed, without the draws and swaps.
    """
    for position in range(unsigned(len(rows))):
        rows[position] = permutation[unsigned(rows[position])]
