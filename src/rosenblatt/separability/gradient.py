"""The widest plane of data with many rows and many columns, from matrix products alone.

The weights that minimise ½‖Σ weight·a‖² − Σ weight, none negative, give v = Σ weight·a.
Conjugate gradients move the positive weights, and projected gradient steps change which are.
"""

import numpy as np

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
