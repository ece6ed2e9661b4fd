"""The loss of mistakes that a shortcut has proved without their plain scores.

The loss needs those scores all the same, and in each sum an addition waits for the last. So the
terms ``w·x`` wait in a *ledger*, and eight sums are taken side by side. That changes no bit.
"""

from rosenblatt.core.jit import helper, round_like, unsigned
from rosenblatt.core.jit.lanes import LANES
from rosenblatt.core.rows import Vector

#: The ledger's rows. Each is a mistake's terms, padded, and then ``LANES`` places for three notes.
LEDGER_ROWS = 8
_INTERCEPT, _SIGN, _EPOCH = range(-LANES, 3 - LANES)


@helper
def enter(ledger: Vector, row: int, b: float, sign: float, epoch: int) -> None:
    """Write the notes of a row whose terms are in place."""
    entry = ledger[unsigned(row)]
    entry[_INTERCEPT], entry[_SIGN], entry[_EPOCH] = b, sign, epoch


@helper
def settle(ledger: Vector, count: int, w: Vector, loss: Vector) -> None:
    """Add the losses of the first ``count`` rows to their epochs. ``w`` gives size and type."""
    a = b = c = d = e = f = g = h = 0.0
    for j in range(unsigned(len(w))):
        a, b, c, d = a + ledger[0, j], b + ledger[1, j], c + ledger[2, j], d + ledger[3, j]
        e, f, g, h = e + ledger[4, j], f + ledger[5, j], g + ledger[6, j], h + ledger[7, j]
    dots = (a, b, c, d, e, f, g, h)
    for k in range(unsigned(count)):
        score = round_like(w, dots[k]) + ledger[k, _INTERCEPT]
        loss[unsigned(ledger[k, _EPOCH])] -= ledger[k, _SIGN] * score
