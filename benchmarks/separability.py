"""check_separability, with its proof, beside scipy.optimize.linprog without one.

    python benchmarks/separability.py

Rows are standard normal, labelled by a random plane; flipping 2% of the labels makes them
inseparable. linprog (HiGHS) gets the whole feasibility dataset, y·(w·x + b) ≥ 1. Times are the
best of several runs on one thread. Exits 1 if a target is missed.
"""

import sys
import time

import numpy as np
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

from rosenblatt.separability import check_separability

ROWS, COLUMNS = 100_000, 50
LEAST_SPEEDUP = 3  # over linprog
MAX_GROWTH = 15  # for ten times the rows
RUNS, PEER_RUNS = 5, 2


def make_data(rows, separable):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, COLUMNS))
    y = np.where(X @ rng.normal(size=COLUMNS) + rng.normal() > 0, 1, -1)
    return X, y if separable else np.where(rng.random(rows) < 0.02, -y, y)


def by_rosenblatt(X, y):
    answer = check_separability(X, y)
    return None if answer.reason else answer.separable


def by_linprog(X, y):
    signed = np.column_stack([X, np.ones(len(X))]) * y[:, None]
    solution = linprog(np.zeros(COLUMNS + 1), -signed, -np.ones(len(X)), bounds=(None, None))
    return {0: True, 2: False}.get(solution.status)


def best_time(solve, rows, separable, runs):
    X, y = make_data(rows, separable)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        verdict = solve(X, y)
        times.append(time.perf_counter() - start)
        if verdict is not separable:
            sys.exit(f"{solve.__name__} answered {verdict} on {rows:,} rows, not {separable}.")
    return min(times)


def main():
    print(
        f"| data | linprog, {ROWS:,} rows | rosenblatt | speed-up | {10 * ROWS:,} rows | growth |"
    )
    print("|---|---|---|---|---|---|")
    met = True
    for separable in (True, False):
        peer = best_time(by_linprog, ROWS, separable, PEER_RUNS)
        small = best_time(by_rosenblatt, ROWS, separable, RUNS)
        large = best_time(by_rosenblatt, 10 * ROWS, separable, RUNS)
        print(
            f"| {'separable' if separable else 'not separable'} | {peer:.1f} s | {small:.2f} s "
            f"| {peer / small:.0f}× | {large:.2f} s | {large / small:.1f}× |",
            flush=True,
        )
        met &= peer / small >= LEAST_SPEEDUP and large / small <= MAX_GROWTH
    targets = f"speed-up ≥ {LEAST_SPEEDUP}× and growth ≤ {MAX_GROWTH}×"
    print(f"\nTargets ({targets}): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
