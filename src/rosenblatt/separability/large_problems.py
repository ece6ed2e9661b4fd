"""Candidates for problems that are too large for the active-set method.

The weights that minimise ½‖Σ weight·a‖² − Σ weight, none negative, give v = Σ weight·a.
Conjugate gradients move the positive weights, and projected gradient steps change which are.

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

_GAP = 1e-7
# Below this share of the largest cell, a margin is out of this method's reach, or there is none.
_THINNEST = 1e-6


def search_by_gradient(rows: SignedRows, to_separate: Deadline, to_widen: Deadline) -> Candidate:
    """The widest plane met. The first deadline holds until some plane separates the rows."""
    weights, plane = np.zeros(rows.count), np.zeros(rows.width)
    shortfalls = np.ones(rows.count)  # 1 − a·v, the direction of steepest descent
    direction, last_size = np.zeros(rows.count), np.inf
    best, best_margin = Candidate(), 0.0
    while (to_widen if best_margin else to_separate).remaining:
        downhill = np.where((weights > 0) | (shortfalls > 0), shortfalls, 0)
        size = float(downhill @ downhill)
        if not size:
            break
        direction = downhill + size / last_size * direction
        direction[(weights == 0) & (direction < 0)] = 0
        if not direction @ shortfalls > 0:
            direction = downhill
        last_size = size
        push = rows.combine(direction)
        step = (direction @ shortfalls) / (push @ push)
        if not 0 < step < np.inf:
            break
        moved = weights + step * direction
        if moved.min() < 0:  # go along the chord to the nearest weights that are not negative
            chord = np.maximum(moved, 0) - weights
            push = rows.combine(chord)
            step = (chord @ shortfalls) / (push @ push)
            if step < 1:
                chord, push = chord * step, push * step
            moved, step = weights + chord, 1.0
        weights, plane = np.maximum(moved, 0), plane + step * push
        shortfalls = 1 - rows.scores(plane)
        norm = np.linalg.norm(plane)
        margin, cap = (1 - shortfalls.max()) / norm, norm / weights.sum()
        if margin > best_margin:
            best, best_margin = Candidate(plane), margin
        if cap <= best_margin * (1 + _GAP) or not cap > _THINNEST * rows.scales.max():
            break
    support = np.flatnonzero(weights)
    return Candidate(best.plane, support.tolist(), weights[support]) if best_margin else best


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
