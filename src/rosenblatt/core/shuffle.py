"""The order of each epoch's rows.

The shuffle is Fisher–Yates on Marsaglia's 32-bit xorshift generator, as in scikit-learn.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Vector

_ROWS_A_CALL = 1 << 21


class RowOrder(NamedTuple):
    """The rows in their latest order, and how the next one comes about."""

    rows: Vector
    seed: Vector  # one entry: the generator's state
    restarts: bool  # whether each shuffle starts from the order of the file
    permutation: Vector  # applied in place of a new shuffle; empty for none
    is_shuffled: bool


@helper
def reorder(order: RowOrder) -> None:
    """Move on to the next epoch's order. Called from Python, it sees Ctrl-C along the way."""
    rows, seed, restarts, permutation, is_shuffled = order
    for start in range(0, len(rows) if is_shuffled else 0, _ROWS_A_CALL):
        if len(permutation):
            permute_again(rows[start : start + _ROWS_A_CALL], permutation)
        else:
            shuffle(rows, seed, restarts and start == 0, start)


@compiled
def shuffle(order: Vector, seed: Vector, restarts: bool, start: int) -> None:
    """Draw the positions from ``start`` of a permutation, as many as one call takes."""
    for row in range(unsigned(len(order) if restarts else 0)):
        order[row] = row
    bits = np.uint32(seed[0])
    for position in range(start, min(start + _ROWS_A_CALL, len(order) - 1)):
        bits = np.uint32(bits ^ (bits << np.uint32(13)))
        bits = np.uint32(bits ^ (bits >> np.uint32(17)))
        bits = np.uint32(bits ^ (bits << np.uint32(5)))
        draw = np.uint32(bits & np.uint32(0x7FFFFFFF)) % np.uint32(len(order) - position)
        here, there = unsigned(position), unsigned(position) + unsigned(draw)
        order[here], order[there] = order[there], order[here]
    seed[0] = bits


@compiled
def permute_again(order: Vector, permutation: Vector) -> None:
    """Turn a power of ``permutation``, or a slice of one, into the next power.

    Shuffling again from the same seed comes to this, without the draws or the swaps.
    """
    for position in range(unsigned(len(order))):
        order[position] = permutation[unsigned(order[position])]
