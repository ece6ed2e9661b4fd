"""Keeping a score monotone in some columns, by projecting the weights after every update.

A column's effect is its own weight times its value, plus its splines. So the effect never falls
if that weight is not negative, and each spline's weights rise from knot to knot.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, interpreted, unsigned
from rosenblatt.core.learner import NO_UPDATE_LIMIT, LoopState, PassResult, Weights
from rosenblatt.core.rows import Rows, Vector


class Directions(NamedTuple):
    """What the weights of a model with one score must keep to."""

    #: Each row has a weight's place, and the sign that it may have. With 0 it must stay 0.
    signs: np.ndarray
    #: Each row has a spline's start and stop, and 1 if its weights rise or -1 if they fall.
    splines: np.ndarray


class DirectedRule(NamedTuple):
    """A plain loop's own rule, with the directions."""

    plain: tuple
    directions: Directions


@cache
def with_directions(plain: Callable[..., PassResult]) -> Callable[..., PassResult]:
    """Compile a loop that gives the ``plain`` one a row at a time, and projects after each."""
    inlined = helper(interpreted(plain))

    def loop(
        X: Rows, y: Vector, weights: Weights, rule: DirectedRule, rows: Vector, state: LoopState
    ) -> PassResult:
        visits, loss, _ = state
        mistakes = 0
        updates = 0
        for position in range(len(rows)):
            row_state = (visits + position, loss, NO_UPDATE_LIMIT)
            result = inlined(X, y, weights, rule.plain, (rows[position],), row_state)
            _, new_mistakes, new_updates, loss, overflowed = result
            if overflowed:
                return position, mistakes, updates, loss, True
            if new_updates:
                project(weights, rule.directions, visits + position)
            mistakes += new_mistakes
            updates += new_updates
        return len(rows), mistakes, updates, loss, False

    return compiled(loop, f"{plain.__name__}_with_directions")


@helper
def project(weights: Weights, directions: Directions, visits: int) -> None:
    """Move the weights to the nearest that keep the directions."""
    w = weights.w
    for index in range(len(directions.signs)):
        place = unsigned(directions.signs[index, 0])
        if w[place] * directions.signs[index, 1] <= 0:
            _assign(weights, place, 0.0, visits)

    # This pools adjacent violators: a weight that is out of order is averaged with those before it.
    for index in range(len(directions.splines)):
        start = directions.splines[index, 0]
        sign = directions.splines[index, 2]
        for last in range(start + 1, directions.splines[index, 1]):
            first = last
            total = w[last]
            while first > start and sign * w[first - 1] > sign * total / (last + 1 - first):
                first -= 1
                total += w[first]
            for knot in range(first, last + 1):
                _assign(weights, unsigned(knot), total / (last + 1 - first), visits)


@helper
def _assign(weights: Weights, place: int, value: float, visits: int) -> None:
    """Set a weight. The change counts in the average as an update does."""
    weights.lag[place] += visits * (value - weights.w[place])
    weights.w[place] = value
