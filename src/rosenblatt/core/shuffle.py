"""Fisher–Yates on Marsaglia's 32-bit xorshift generator, which is also scikit-learn's shuffle."""

import numpy as np

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.rows import Vector


@compiled
def shuffle(order: Vector, state: int, start: int, stop: int) -> int:
    """Draw positions ``start`` to ``stop`` of a permutation, in place. Returns the next state."""
    bits = np.uint32(max(state, 1))  # zero would stay zero
    for position in range(start, min(stop, len(order) - 1)):
        bits = np.uint32(bits ^ (bits << np.uint32(13)))
        bits = np.uint32(bits ^ (bits >> np.uint32(17)))
        bits = np.uint32(bits ^ (bits << np.uint32(5)))
        draw = np.uint32(bits & np.uint32(0x7FFFFFFF)) % np.uint32(len(order) - position)
        here, there = unsigned(position), unsigned(position) + unsigned(draw)
        order[here], order[there] = order[there], order[here]
    return int(bits)


@compiled
def permute_again(order: Vector, permutation: Vector) -> None:
    """Turn a power of ``permutation``, or a slice of one, into the next power.

    Shuffling again from the same seed comes to this, without the draws or the swaps.
    """
    for position in range(unsigned(len(order))):
        order[position] = permutation[unsigned(order[position])]
