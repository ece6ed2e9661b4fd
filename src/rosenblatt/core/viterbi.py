"""The best tags of a sentence, by dynamic programming (Viterbi, 1967).

A *path* gives each token a state. Its score sums ``scores[t, state]`` for every token, and the
weight of every step from one state to the next. The best path to a state extends a best path to
the token before::

    best[t, j] = scores[t, j] + max_i (best[t − 1, i] + steps[i, j])

With n states, ``steps[n]`` leads from the sentence's start and ``steps[n + 1]`` to its end.
A step that may not be taken weighs −∞.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import LANES, compiled, compiled_as, helper, lanes, unsigned
from rosenblatt.core.rows import Vector, round_up

_TOKENS_BETWEEN_SHIFTS = 64


class Lattice(NamedTuple):
    """Viterbi's tables, with room for the longest sentence.

    Their rows are padded to a multiple of ``LANES``, since whole vectors are written to them.
    """

    scores: np.ndarray  # scores[token, state]
    best: np.ndarray  # best[token, state], less some constant for each token
    path: Vector  # the state of each token


def lattice_for(n_states: int, starts: Vector) -> Lattice:
    """Make a lattice for the sentences that begin at the tokens ``starts``."""
    longest = longest_stretch(starts)
    shape = (longest, round_up(n_states, LANES))
    return Lattice(
        scores=np.zeros(shape, np.float32),
        best=np.zeros(shape, np.float32),
        path=np.zeros(longest, np.int32),
    )


@compiled
def longest_stretch(starts: Vector) -> int:
    """Return the greatest distance from one start to the next. NumPy takes long over a few."""
    longest = 0
    for k in range(1, len(starts)):
        if starts[k] - starts[k - 1] > longest:
            longest = starts[k] - starts[k - 1]
    return longest


@helper
def find_best_path(lattice: Lattice, steps: np.ndarray, length: int) -> None:
    """Fill ``lattice.best`` and ``lattice.path`` from ``lattice.scores``.

    Of paths that tie, it takes the one with the lowest states, compared from the end.
    """
    scores, best, path = lattice
    n = steps.shape[1]
    for j in range(n):
        best[0, j] = steps[n, j] + scores[0, j]
    for t in range(1, length):
        best_step(best[t - 1], steps, scores[t], best[t])
        _shift_towards_zero(best[t], n, t)

    # Walk back from the end, each time to the state that led to the next token's.
    path[length - 1] = _best_state(best[length - 1], steps[n + 1], n)
    for t in range(length - 2, -1, -1):
        path[t] = _best_state(best[t], steps[:, path[t + 1]], n)


@helper
def add_best_endings(lattice: Lattice, steps: np.ndarray, length: int) -> None:
    """Make ``best[t, i]`` the score of the best whole path that gives token t the state i.

    Call it after ``find_best_path``. It overwrites ``scores[t, i]`` with the best score from that
    token and state to the end.
    """
    scores, best, _ = lattice
    n = steps.shape[1]
    for t in range(length - 1, -1, -1):
        for i in range(n):
            if t == length - 1:
                ending = steps[n + 1, i]
            else:
                ending = np.float32(-np.inf)
                for j in range(n):
                    ending = max(ending, steps[i, j] + scores[t + 1, j])
            best[t, i] += ending
            scores[t, i] += ending
        _shift_towards_zero(scores[t], n, t)


@helper
def _best_state(scores: Vector, steps: Vector, n: int) -> int:
    """Return the first of the ``n`` states with the highest ``scores[i] + steps[i]``."""
    state = 0
    highest = np.float32(-np.inf)
    for i in range(n):
        score = scores[unsigned(i)] + steps[unsigned(i)]
        if score > highest:
            state = i
            highest = score
    return state


@helper
def _shift_towards_zero(scores: Vector, n: int, t: int) -> None:
    """Now and then subtract the highest score, or a long sentence would lose its last digits."""
    if t % _TOKENS_BETWEEN_SHIFTS == 0:
        highest = scores[0]
        for j in range(n):
            highest = max(highest, scores[j])
        for j in range(n):
            scores[j] -= highest


# The functions below work on all the states at once. Each has a plain body for Python, and one in
# vector lanes for compiled code, since the compiler's own vectors gain nothing on rows this short.
# Each state's number is worked out alone, so the two bodies give the same bits.


def _best_step_in_lanes(before: Vector, steps: np.ndarray, scores: Vector, best: Vector) -> None:
    n = steps.shape[1]
    for at in range(0, n, LANES):
        highest = lanes.load(steps, at, n - at) + before[0]
        for i in range(1, n):
            from_i = lanes.load(steps, i * n + at, n - at) + before[unsigned(i)]
            highest = lanes.larger(from_i, highest)
        lanes.store(best, at, highest + lanes.load(scores, at, LANES))


@compiled_as(_best_step_in_lanes)
def best_step(before: Vector, steps: np.ndarray, scores: Vector, best: Vector) -> None:
    """Advance by one token: ``best[j] = max_i (before[i] + steps[i, j]) + scores[j]``."""
    n = steps.shape[1]
    for j in range(n):
        highest = before[0] + steps[0, j]
        for i in range(1, n):
            highest = max(highest, before[i] + steps[i, j])
        best[j] = highest + scores[j]


def _sum_rows_in_lanes(
    table: np.ndarray, rows: Vector, factors: Vector, start: Vector, total: Vector
) -> None:
    n = table.shape[1]
    for at in range(0, n, LANES):
        sums = lanes.load(start, at, n - at)
        for k in range(unsigned(len(rows))):
            sums = sums + lanes.load(table, rows[k] * n + at, n - at) * factors[k]
        lanes.store(total, at, sums)


@compiled_as(_sum_rows_in_lanes)
def sum_rows(
    table: np.ndarray, rows: Vector, factors: Vector, start: Vector, total: Vector
) -> None:
    """Sum some rows of a table: ``total = start + Σ factors[k]·table[rows[k]]``."""
    for j in range(table.shape[1]):
        total[j] = start[j]
        for k in range(len(rows)):
            total[j] += table[rows[k], j] * factors[k]


@compiled_as(lambda table, row: lanes.prefetch(table, row * table.shape[1]))
def fetch_row(table: np.ndarray, row: int) -> None:
    """Start loading a row that will soon be read. In Python this does nothing."""
