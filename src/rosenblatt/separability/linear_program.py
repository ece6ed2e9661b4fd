"""A candidate from HiGHS: maximise t with a·v ≥ t and |v| ≤ 1, on a growing subset of rows.

Separability, unlike the margin, does not change when columns are moved and stretched. So this
search works on columns of one size, and sees what rounding hid from the others.
"""

from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix
from rosenblatt.separability.active_set import Candidate
from rosenblatt.separability.deadline import Deadline
from rosenblatt.separability.rows import SignedRows

MAX_PROGRAM_CELLS = 10_000_000
_BATCH = 200
_BRIEF_CELLS = 50_000
_BRIEF_SECONDS = 0.5
_TIME_LIMIT_REACHED = 1  # a status of linprog


def search_by_highs(rows: SignedRows, deadline: Deadline) -> Candidate:
    """Some separating plane, seldom the widest, or the rows of a witness."""
    batch = min(rows.count, max(_BATCH, 2 * rows.width))
    subset = np.linspace(0, rows.count - 1, batch).astype(np.intp)
    while True:
        deadline.check()
        if rows.count_cells(subset) > MAX_PROGRAM_CELLS:
            return Candidate()
        block, centres, sizes = _standardised(rows, subset)
        solution = _solve_in_time(block, deadline)
        if not solution.success:
            return Candidate()
        plane = solution.x[:-1] / sizes
        plane[-1] -= plane @ centres
        scores = rows.scores(plane)
        if not (solution.x[-1] > 0 and scores[subset].min() > 0):
            weights = -solution.ineqlin.marginals  # the dual solution
            return Candidate(None, subset[weights > 0].tolist(), weights[weights > 0])
        wrong = np.flatnonzero(scores <= 0)
        if not len(wrong):
            return Candidate(plane)
        subset = np.union1d(subset, wrong[scores[wrong].argsort()[:batch]])


def _standardised(rows: SignedRows, subset: np.ndarray) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """The subset with columns inside ±1, and the centre and size that each had."""
    block, centres = rows.take(subset), np.zeros(rows.width)
    if not rows.is_sparse:
        centres[:-1] = np.quantile(rows.X[subset], 0.5, axis=0, method="lower")
        block -= rows.signs[subset, None] * centres
    block = sparse.csr_array(block)
    sizes = abs(block).max(axis=0).toarray().ravel()
    sizes[sizes == 0] = 1
    block.data = np.nan_to_num(block.data / sizes[block.indices])
    return block, centres, sizes


def _solve_in_time(block: Matrix, deadline: Deadline) -> Any:
    if block.nnz + block.shape[1] <= _BRIEF_CELLS:
        solution = _solve(block, min(_BRIEF_SECONDS, deadline.remaining))
        if solution.status != _TIME_LIMIT_REACHED:
            return solution
    return deadline.run_apart(_solve, block, np.inf)


def _solve(block: Matrix, seconds: float) -> Any:
    from scipy.optimize import linprog  # slow to import, and most data never get here

    count, width = block.shape
    bounds = np.tile([-1.0, 1.0], (width + 1, 1))
    bounds[-1] = -np.inf, np.inf
    return linprog(
        np.append(np.zeros(width), -1),
        A_ub=sparse.hstack([-block, np.ones((count, 1))]),
        b_ub=np.zeros(count),
        bounds=bounds,
        method="highs",
        options={"time_limit": seconds},
    )
