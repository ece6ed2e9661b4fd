"""What the plain loops have in common: their arguments, and the order of each epoch's rows.

A *plain loop* is an algorithm as the book has it, without the shortcuts of ``fast``. Each is called
as ``loop(X, y, weights, rule, rows, state)``:

- ``weights`` are changed in place.
- ``rule`` is a tuple of the algorithm's constants, and of any other arrays that the loop changes.
- ``rows`` are the numbers of the rows to visit, in order.
- ``state`` is a ``LoopState``.

It returns a ``PassResult``. It returns early at an overflow, or after the updates that ``state``
allows.

The shuffle is Fisher–Yates on Marsaglia's 32-bit xorshift generator, as in scikit-learn.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.rows import Number, Rows, Vector

#: Where a run stands before a call: ``(visits, loss, max_updates)``. These are the rows visited in
#: all epochs, the loss of this epoch so far, and the updates after which the loop must return.
LoopState = tuple[int, Number, int]
#: The ``max_updates`` that lets a loop visit all its rows.
NO_UPDATE_LIMIT = -1

#: What a call did: ``(visited, mistakes, updates, loss, overflowed)``. The first three count this
#: call alone, and the loss is that of the whole epoch so far.
PassResult = tuple[int, int, int, Number, bool]

#: A loop that still needs only ``rows`` and ``state``.
Loop = Callable[[Vector, LoopState], PassResult]


class Weights(NamedTuple):
    """The weights, and what it takes to average them.

    The mean of the weights over T visits is ``w − lag/T``, where ``lag`` sums every update times
    the number of visits before it. So averaging costs nothing on rows that are right.

    Where all classes learn jointly, each array has a last axis for the class.
    """

    w: np.ndarray
    b: np.ndarray  # b[0] is the intercept, and b[1] is its lag
    lag: np.ndarray  # empty where no average is wanted

    @classmethod
    def unstack(cls, stacked: np.ndarray, averages: bool, zero: Number = 0.0) -> "Weights":
        """Start from a copy of ``stacked``, which holds ``w`` and then the intercept."""
        w = stacked[:-1].copy()
        b = np.full((2, *stacked.shape[1:]), zero, stacked.dtype)
        b[0] = stacked[-1]
        lag = np.full(w.shape if averages else 0, zero, stacked.dtype)
        return cls(w, b, lag)

    def stacked(self) -> np.ndarray:
        """Return ``w`` and then the intercept, in one new array."""
        return np.concatenate((self.w, self.b[:1]))

    def mean(self, visits: int) -> "Weights":
        """Return the mean of the weights over that many visits."""
        w = self.w - self.lag / visits
        b = self.b[:1] - self.b[1:] / visits
        return Weights(w, b, np.empty(0))


@dataclass(eq=False)
class SharedRows:
    """The rows of one fit, which all its learners share."""

    X: Rows
    labels: Vector
    #: The most passes over the rows that all the learners will make together.
    max_passes: int
    #: How many rows one call of a loop may visit. Python sees Ctrl-C only between calls.
    rows_a_call: int
    #: The copy of ``fast.quantized``. The first learner that wants it makes it, under the lock.
    quantized: np.ndarray | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class Learner:
    """A plain loop with its arguments. It learns one class against the rest, or all jointly."""

    loop: Callable[..., PassResult]
    data: SharedRows
    y: Vector
    weights: Weights
    #: Each loop has its own type of rule.
    rule: Any
    positive_class: int = 1
    #: Zero in the loop's kind of number, from which each epoch's loss starts.
    zero: Number = 0.0

    @property
    def arguments(self) -> tuple:
        """The loop's arguments before ``rows`` and ``state``."""
        return self.data.X, self.y, self.weights, self.rule

    def visit(self, rows: Vector, state: LoopState) -> PassResult:
        """Call the plain loop, which may stop before the last row."""
        return self.loop(*self.arguments, rows, state)

    def confirm_clean(self) -> bool:
        """Whether an epoch without mistakes really means that every row is right."""
        return True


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
