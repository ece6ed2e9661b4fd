"""The loss of mistakes that a shortcut has proved without their plain scores.

The loss needs those scores all the same, and in each sum an addition waits for the last. So the
terms ``w·x`` wait in a buffer, and ``LANES`` sums are taken side by side. That changes no bit.
"""

from typing import Any

import numpy as np

from rosenblatt.core.jit import LANES, helper, lanes, round_like, unsigned
from rosenblatt.core.rows import Vector, aligned_zeros, round_up

# The buffer is square tiles, with a row for each mistake and a column for each term. In the first
# tile the roles are swapped, and the rows hold these.
_INTERCEPT, _SIGN, _EPOCH, _DOT = range(4)


def loss_buffer(n_features: int) -> Vector:
    return aligned_zeros((1 + round_up(n_features, LANES) // LANES, LANES, LANES))


@helper
def put_terms(buffer: Vector, count: int, j: int, terms: Any) -> None:
    """Store the terms from column ``j``, of the mistake after ``count`` others that wait."""
    lanes.store(buffer, (LANES + j + count) * LANES, terms)


@helper
def defer_loss(
    buffer: Vector, count: int, w: Vector, b: float, y: float, loss: Vector, epoch: int
) -> int:
    """Take in the mistake whose terms have been put. Returns how many now wait."""
    k = unsigned(count)
    buffer[0, _INTERCEPT, k], buffer[0, _SIGN, k], buffer[0, _EPOCH, k] = b, y, epoch
    if count + 1 < LANES:
        return count + 1
    flush_losses(buffer, LANES, w, loss)
    return 0


@helper
def flush_losses(buffer: Vector, count: int, w: Vector, loss: Vector) -> None:
    """Add the losses of the first ``count`` mistakes to their epochs. ``w`` gives size and type."""
    dots = lanes.zeros(np.float64)
    for j in range(0, len(w), 2):  # a term past the last is 0
        at = (LANES + (j & -LANES)) * LANES + (j & (LANES - 1))
        dots = dots + lanes.tile_column(buffer, at, 0) + lanes.tile_column(buffer, at, 1)
    lanes.store(buffer, _DOT * LANES, dots)
    for k in range(unsigned(count)):
        score = round_like(w, buffer[0, _DOT, k]) + buffer[0, _INTERCEPT, k]
        loss[unsigned(buffer[0, _EPOCH, k])] -= buffer[0, _SIGN, k] * score
