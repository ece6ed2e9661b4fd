"""The plainest witness: one point that has both labels."""

from fractions import Fraction

import numpy as np

from rosenblatt.separability.result import Witness
from rosenblatt.separability.rows import SignedRows

_PAIRS_TRIED = 100


def find_contradiction(rows: SignedRows) -> Witness | None:
    """Equal rows have equal random projections, so only rows that share one are compared."""
    sizes = np.where(rows.scales[:-1] > 1e-300, rows.scales[:-1], 1)
    mix = np.random.default_rng(0).uniform(1, 2, len(sizes)) / sizes
    # BLAS may round equal rows differently, according to their place.
    keys = rows.X @ mix if rows.is_sparse else np.einsum("ij,j->i", rows.X, mix)
    positive = rows.signs > 0
    shared = np.intersect1d(np.unique(keys[positive]), np.unique(keys[~positive]), True)
    if not len(shared):
        return None
    suspects = shared.take(shared.searchsorted(keys), mode="clip") == keys
    for first in np.flatnonzero(suspects)[:_PAIRS_TRIED].tolist():
        second = int(np.argmax((keys == keys[first]) & (positive != positive[first])))
        if rows.exact(first) == {column: -value for column, value in rows.exact(second).items()}:
            return Witness(sorted([first, second]), [Fraction(1, 2)] * 2)
    return None
