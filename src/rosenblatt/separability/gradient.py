"""Proposing the widest plane by gradients, for data too large for the active-set method.

Each a is a row (x, 1) times its label ±1. The weights that minimise ½‖Σ weight·a‖² − Σ weight, with
none negative, give the widest plane v = Σ weight·a. Conjugate gradients move the weights that are
positive, and projected gradient steps change which those are.
"""

import numpy as np

from rosenblatt.separability.deadline import Deadline
from rosenblatt.separability.proofs import Proposal
from rosenblatt.separability.rows import SignedRows

# The search ends when no plane can be wider than the best by more than this share.
_GAP = 1e-7
# Below this share of the largest cell, a margin is out of this method's reach, or there is none.
_THINNEST = 1e-6


def search_by_gradient(rows: SignedRows, to_separate: Deadline, to_widen: Deadline) -> Proposal:
    """Propose the widest plane that is found before the deadline.

    The deadline is ``to_separate`` until some plane separates the rows, and then ``to_widen``.
    """
    weights = np.zeros(rows.count)
    plane = np.zeros(rows.width)
    # Each row's 1 − a·v. This is also the direction of steepest descent for the weights.
    shortfalls = np.ones(rows.count)
    direction = np.zeros(rows.count)
    last_squared_slope = np.inf
    best_plane = None
    best_margin = 0.0
    deadline = to_separate
    while deadline.remaining:
        # A weight that is 0 may only rise.
        downhill = np.where((weights > 0) | (shortfalls > 0), shortfalls, 0)
        squared_slope = float(downhill @ downhill)
        if not squared_slope:
            break
        # Take the conjugate direction of Fletcher and Reeves, unless it does not lead down.
        direction = downhill + squared_slope / last_squared_slope * direction
        direction[(weights == 0) & (direction < 0)] = 0
        if not direction @ shortfalls > 0:
            direction = downhill
        last_squared_slope = squared_slope

        move = _descend(rows, weights, direction, shortfalls)
        if move is None:
            break
        weights, plane_change = move
        plane = plane + plane_change
        shortfalls = 1 - rows.scores(plane)

        norm = np.linalg.norm(plane)
        margin = (1 - shortfalls.max()) / norm
        if margin > best_margin:
            best_plane = plane
            best_margin = margin
            deadline = to_widen
        # No margin exceeds the length of a weighted mean of rows: see `proofs.is_widest`.
        cap = norm / weights.sum()
        if cap <= best_margin * (1 + _GAP) or not cap > _THINNEST * rows.scales.max():
            break

    if best_plane is None:
        return Proposal()
    support = np.flatnonzero(weights)
    return Proposal(best_plane, support.tolist(), weights[support])


def _descend(
    rows: SignedRows, weights: np.ndarray, direction: np.ndarray, shortfalls: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Take the best step along ``direction``, if any. Return the new weights and v's change."""
    push = rows.combine(direction)
    step = (direction @ shortfalls) / (push @ push)
    if not 0 < step < np.inf:
        return None
    moved = weights + step * direction
    if not moved.min() < 0:
        return moved, step * push

    # Go instead along the chord to the nearest weights that are not negative, at most to its end.
    chord = np.maximum(moved, 0) - weights
    push = rows.combine(chord)
    step = (chord @ shortfalls) / (push @ push)
    if step < 1:
        chord = chord * step
        push = push * step
    return np.maximum(weights + chord, 0), push
