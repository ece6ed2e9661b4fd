"""Arithmetic on a row of one number a state. Compiled, it takes many states at once.

Each state's number is worked out alone, so the bits are the same either way. Rows this short gain
nothing from the compiler's own vectors. A row that is written has spare room, as ``padded`` says.
"""

from rosenblatt.core.jit import LANES, compiled_as, lanes, unsigned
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
