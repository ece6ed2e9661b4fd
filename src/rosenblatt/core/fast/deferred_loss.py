"""The loss of mistakes that a shortcut has proved without their plain scores.

The loss needs those scores all the same, and in each sum an addition waits for the last. So the
terms ``w·x`` wait in a buffer, and eight sums are taken side by side. That changes no bit.
"""

from rosenblatt.core.fast.alignment import aligned_zeros, round_up
from rosenblatt.core.jit import LANES, helper, round_like, unsigned
from rosenblatt.core.rows import Vector

# Each row of the buffer is a mistake's terms, padded, and then LANES entries that begin with these.
_INTERCEPT, _SIGN, _EPOCH = range(-LANES, 3 - LANES)
_ROWS = 8


def loss_buffer(n_features: int) -> Vector:
    return aligned_zeros((_ROWS, round_up(n_features, LANES) + LANES))


@helper
def defer_loss(
    buffer: Vector, count: int, w: Vector, b: float, y: float, loss: Vector, epoch: int
) -> int:
    """Take in the terms that have been put in row ``count``. Returns how many rows now wait."""
    row = buffer[unsigned(count)]
    row[_INTERCEPT], row[_SIGN], row[_EPOCH] = b, y, epoch
    if count + 1 < _ROWS:
        return count + 1
    flush_losses(buffer, _ROWS, w, loss)
    return 0


@helper
def flush_losses(buffer: Vector, count: int, w: Vector, loss: Vector) -> None:
    """Add the losses of the first ``count`` rows to their epochs. ``w`` gives size and type."""
    a = b = c = d = e = f = g = h = 0.0
    for j in range(unsigned(len(w))):
        a, b, c, d = a + buffer[0, j], b + buffer[1, j], c + buffer[2, j], d + buffer[3, j]
        e, f, g, h = e + buffer[4, j], f + buffer[5, j], g + buffer[6, j], h + buffer[7, j]
    dots = (a, b, c, d, e, f, g, h)
    for k in range(unsigned(count)):
        score = round_like(w, dots[k]) + buffer[k, _INTERCEPT]
        loss[unsigned(buffer[k, _EPOCH])] -= buffer[k, _SIGN] * score
