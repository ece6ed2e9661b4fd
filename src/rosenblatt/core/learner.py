"""What the plain loops have in common.

Each is ``loop(X, y, weights, rule, rows, state)``. It visits ``rows`` in turn, and changes
``weights`` in place. ``rule`` is a tuple of its constants, and of any other arrays that it changes.
It returns early at an overflow, or after the updates that ``state`` allows.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.rows import Number, Rows, Vector

#: Where a run stands before a call: the visits made, the loss summed so far in this epoch, and
#: the number of updates after which to return early (-1 for never).
LoopState = tuple[int, Number, int]

#: What a call did: rows visited, mistakes, updates, the epoch's loss so far, and an overflow.
PassResult = tuple[int, int, int, Number, bool]

#: A loop with all but its last two arguments bound.
Loop = Callable[[Vector, LoopState], PassResult]


class Weights(NamedTuple):
    """The weights, and what it takes to average them.

    Their mean after each of T visits is ``w − lag/T``, where ``lag`` sums every update times the
    number of visits before it. So averaging costs nothing on rows that are right.
    """

    w: Vector
    b: Vector  # the intercept, then its lag
    lag: Vector  # empty where no average is wanted

    @classmethod
    def unstack(cls, stacked: Vector, averages: bool, zero: Number = 0.0) -> "Weights":
        """A copy of ``w`` and then ``b``, with no lag yet."""
        w, b = stacked[:-1].copy(), np.full((2, *stacked.shape[1:]), zero, stacked.dtype)
        b[0] = stacked[-1]
        return cls(w, b, np.full(w.shape if averages else 0, zero, stacked.dtype))

    def stacked(self) -> Vector:
        return np.concatenate((self.w, self.b[:1]))

    def mean(self, visits: int) -> "Weights":
        return Weights(self.w - self.lag / visits, self.b[:1] - self.b[1:] / visits, np.empty(0))


@dataclass(eq=False)
class SharedRows:
    """The rows of one fit, which its learners share."""

    X: Rows
    labels: Vector
    max_passes: int  # over the rows, by all the learners together
    rows_a_call: int  # after which Python gets to see Ctrl-C
    quantized: Vector = None  # made under the lock, by the first learner that wants it
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(eq=False)
class Learner:
    """A plain loop with its arguments: one class against the rest, or all classes jointly."""

    loop: Callable[..., PassResult]
    data: SharedRows
    y: Vector
    weights: Weights
    rule: Any
    positive_class: int = 1
    zero: Number = 0.0  # of the loop's kind of number

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.data.X, self.y, self.weights, self.rule

    def visit(self, rows: Vector, state: LoopState) -> PassResult:
        """Call the plain loop, which may stop before the last row."""
        return self.loop(*self.arguments, rows, state)

    def confirm_clean(self) -> bool:
        """Whether an epoch without mistakes can be believed."""
        return True
