"""The best tags of a sentence, by dynamic programming (Viterbi, 1967).

Each state's number is worked out alone, so the bits are the same either way. Rows this short gain
nothing from the compiler's own vectors. A row that is written has spare room, as ``padded`` says.

A path gives each token a state. Its score sums ``scores[t, state]`` for every token, and the weight
of every step from one state to the next. The best path to a state extends a best path to the one
before::

    best[t, j] = scores[t, j] + max_i (best[t − 1, i] + steps[i, j])

With n states, ``steps[n]`` leads from the sentence's start and ``steps[n + 1]`` to its end.
A step that may not be taken weighs −∞.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import LANES, compiled_as, helper, lanes, unsigned
from rosenblatt.core.rows import Vector


def padded(n_states: int) -> int:
    return -(-n_states // LANES) * LANES


def _sum_in_lanes(
    table: Vector, rows: Vector, factors: Vector, start: Vector, total: Vector
) -> None:
    n = table.shape[1]
    for at in range(0, n, LANES):
        so_far = lanes.load(start, at, n - at)
        for k in range(unsigned(len(rows))):
            so_far = so_far + lanes.load(table, rows[k] * n + at, n - at) * factors[k]
        lanes.store(total, at, so_far)


@compiled_as(_sum_in_lanes if lanes else None)
def sum_rows(table: Vector, rows: Vector, factors: Vector, start: Vector, total: Vector) -> None:
    """``total = start + Σ factors[k]·table[rows[k]]``."""
    for j in range(table.shape[1]):
        total[j] = start[j]
        for k in range(len(rows)):
            total[j] += table[rows[k], j] * factors[k]


@compiled_as((lambda table, row: lanes.prefetch(table, row * table.shape[1])) if lanes else None)
def fetch_row(table: Vector, row: int) -> None:
    """Start loading a row that will soon be read."""


def _step_in_lanes(before: Vector, steps: Vector, scores: Vector, best: Vector) -> None:
    n = steps.shape[1]
    for at in range(0, n, LANES):
        top = lanes.load(steps, at, n - at) + before[0]
        for i in range(1, n):
            top = lanes.larger(lanes.load(steps, i * n + at, n - at) + before[unsigned(i)], top)
        lanes.store(best, at, top + lanes.load(scores, at, LANES))


@compiled_as(_step_in_lanes if lanes else None)
def best_step(before: Vector, steps: Vector, scores: Vector, best: Vector) -> None:
    """``best[j] = max_i (before[i] + steps[i, j]) + scores[j]``."""
    for j in range(steps.shape[1]):
        top = before[0] + steps[0, j]
        for i in range(1, steps.shape[1]):
            top = max(top, before[i] + steps[i, j])
        best[j] = top + scores[j]


_TOKENS_BETWEEN_SHIFTS = 64


class Lattice(NamedTuple):
    """Room for the longest sentence."""

    scores: Vector  # (tokens, states)
    best: Vector  # likewise, less a constant for each token
    path: Vector


def lattice_for(n_states: int, starts: np.ndarray) -> Lattice:
    shape = int(np.diff(starts).max(initial=0)), padded(n_states)
    return Lattice(
        np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape[0], np.int32)
    )


@helper
def find_best_path(lattice: Lattice, steps: Vector, length: int) -> None:
    """Of paths that tie, it takes the one with the lowest states, from the end."""
    scores, best, path = lattice
    n = steps.shape[1]
    for j in range(n):
        best[0, j] = steps[n, j] + scores[0, j]
    for t in range(1, length):
        best_step(best[t - 1], steps, scores[t], best[t])
        _shift(best[t], n, t)
    path[length - 1] = _best_state(best[length - 1], steps[n + 1], n)
    for t in range(length - 2, -1, -1):
        path[t] = _best_state(best[t], steps[:, path[t + 1]], n)


@helper
def add_best_endings(lattice: Lattice, steps: Vector, length: int) -> None:
    """After ``find_best_path``, make ``best`` the score of the best whole path by each state."""
    scores, best, _ = lattice
    n = steps.shape[1]
    for t in range(length - 1, -1, -1):
        for i in range(n):
            rest = steps[n + 1, i] if t == length - 1 else np.float32(-np.inf)
            for j in range(0 if t == length - 1 else n):
                rest = max(rest, steps[i, j] + scores[t + 1, j])
            best[t, i] += rest
            scores[t, i] += rest
        _shift(scores[t], n, t)


@helper
def _best_state(scores: Vector, steps: Vector, n: int) -> int:
    state, top = 0, np.float32(-np.inf)
    for i in range(n):
        score = scores[unsigned(i)] + steps[unsigned(i)]
        if score > top:
            state, top = i, score
    return state


@helper
def _shift(scores: Vector, n: int, t: int) -> None:
    """Now and then take off the largest, or a long sentence would lose its last digits."""
    if t % _TOKENS_BETWEEN_SHIFTS == 0:
        top = scores[0]
        for j in range(n):
            top = max(top, scores[j])
        for j in range(n):
            scores[j] -= top
