"""Proposing some separating plane, or a witness, by a linear program that HiGHS solves.

Moving and stretching the columns changes the margin, but not whether a plane exists. So this
search brings all columns to one size, and sees what rounding hid from the other solvers.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix
from rosenblatt.separability.deadline import Deadline
from rosenblatt.separability.proofs import Proposal
from rosenblatt.separability.rows import SignedRows

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_MAX_PROGRAM_CELLS = 10_000_000
# The program starts with this many rows, or more if they are wide, and grows by as many at most.
_BATCH_SIZE = 200
# A program of so few cells is first tried in this process, for so many seconds.
_BRIEF_CELLS = 50_000
_BRIEF_SECONDS = 0.5
# The status with which `linprog` reports that its time ran out.
_TIME_LIMIT_REACHED = 1


def search_by_highs(rows: SignedRows, deadline: Deadline) -> Proposal:
    """Propose a separating plane, which is seldom the widest, or the rows of a witness.

    The program is solved for a subset of rows, to which the worst of the others are then added.
    """
    batch_size = min(rows.count, max(_BATCH_SIZE, 2 * rows.width))
    subset = np.linspace(0, rows.count - 1, batch_size).astype(np.intp)
    while True:
        deadline.check()
        if rows.count_cells(subset) > _MAX_PROGRAM_CELLS:
            return Proposal()
        block, centres, sizes = _standardised(rows, subset)
        solution = _solve_in_time(block, deadline)
        if not solution.success:
            return Proposal()

        # Bring the plane back to the columns as they were.
        plane = solution.x[:-1] / sizes
        plane[-1] -= plane @ centres
        scores = rows.scores(plane)
        separates_subset = solution.x[-1] > 0 and scores[subset].min() > 0
        if not separates_subset:
            # The dual solution weighs the rows so that they sum to zero.
            weights = -solution.ineqlin.marginals
            return Proposal(None, subset[weights > 0].tolist(), weights[weights > 0])

        wrong = np.flatnonzero(scores <= 0)
        if not len(wrong):
            return Proposal(plane)
        worst_first = wrong[scores[wrong].argsort()]
        subset = np.union1d(subset, worst_first[:batch_size])


def _standardised(rows: SignedRows, subset: np.ndarray) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Return the subset with its columns within ±1, and the centre and size that each had."""
    block = rows.take(subset)
    centres = np.zeros(rows.width)
    if not rows.is_sparse:
        centres[:-1] = np.quantile(rows.X[subset], 0.5, axis=0, method="lower")
        block -= rows.signs[subset, None] * centres
    block = sparse.csr_array(block)
    sizes = abs(block).max(axis=0).toarray().ravel()
    sizes[sizes == 0] = 1
    block.data = np.nan_to_num(block.data / sizes[block.indices])
    return block, centres, sizes


def _solve_in_time(block: Matrix, deadline: Deadline) -> "OptimizeResult":
    """Solve a small program here, and any other in a child process that can be killed."""
    if block.nnz + block.shape[1] <= _BRIEF_CELLS:
        solution = _solve(block, min(_BRIEF_SECONDS, deadline.remaining))
        if solution.status != _TIME_LIMIT_REACHED:
            return solution
    return deadline.run_in_child(_solve, block, np.inf)


def _solve(block: Matrix, seconds: float) -> "OptimizeResult":
    """Maximise t, with a·v ≥ t on every row and each entry of v within ±1. The answer is (v, t)."""
    from scipy.optimize import linprog  # It is slow to import, and most data never get here.

    count, width = block.shape
    bounds = np.tile([-1.0, 1.0], (width + 1, 1))
    bounds[-1] = [-np.inf, np.inf]
    return linprog(
        np.append(np.zeros(width), -1),
        A_ub=sparse.hstack([-block, np.ones((count, 1))]),
        b_ub=np.zeros(count),
        bounds=bounds,
        method="highs",
        options={"time_limit": seconds},
    )
