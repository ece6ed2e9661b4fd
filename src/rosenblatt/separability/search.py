"""Trying the solvers, quickest first, until a candidate of theirs is proved."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from rosenblatt.common.rationals import rational
from rosenblatt.separability.active_set import (
    MAX_BASIS_CELLS,
    Candidate,
    basis_cells,
    search_in_floats,
)
from rosenblatt.separability.deadline import GaveUp, OutOfTime
from rosenblatt.separability.in_rationals import Widest, search_in_rationals
from rosenblatt.separability.large_problems import search_by_gradient, search_by_highs
from rosenblatt.separability.proofs import (
    ProvedPlane,
    is_widest,
    length,
    prove_plane,
    prove_witness,
)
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


WIDEST_WITHIN = 1e-5
_ALLOWANCE = rational(1 + WIDEST_WITHIN) ** 2
_SMALL_BASIS_CELLS = 2**20
_NEGLIGIBLE_WEIGHT = 1e-11


class Search:
    """Holds what is proved so far, which still stands when ``run`` gives up."""

    def __init__(self, rows: SignedRows) -> None:
        self.rows = rows
        self.witness: Witness | None = None
        self.best: ProvedPlane | None = None

    def run(self) -> None:
        """Find a witness or the widest plane, or raise ``GaveUp``."""
        self.witness = find_contradiction(self.rows)
        if self.witness:
            return
        start: list[int] = []
        for candidate in self._candidates():
            if self._settles(candidate):
                return
            start = _heaviest_first(candidate) or start
        self._finish_exactly(start)

    def _candidates(self) -> Iterator[Candidate]:
        rows, deadline = self.rows, self.rows.deadline
        nearly_all = deadline.share(0.9)  # the rest is kept to prove the last candidate
        small = basis_cells(rows) <= _SMALL_BASIS_CELLS
        fits = basis_cells(rows) <= MAX_BASIS_CELLS
        if small:
            yield search_in_floats(rows, nearly_all)
        elif fits:
            yield search_by_gradient(rows, deadline.share(0.2), deadline.share(0.2))
        else:
            yield search_by_gradient(rows, deadline.share(0.5), nearly_all)
        if not self.best:
            with suppress(OutOfTime):
                yield search_by_highs(rows, deadline.share(0.5 if fits else 0.9))
        if fits and not small:
            yield search_in_floats(rows, nearly_all)
        nearly_all.check()

    def _settles(self, candidate: Candidate) -> bool:
        self.rows.deadline.check()
        if candidate.plane is not None:
            self._offer(candidate.plane / length(candidate.plane))
            return self.best is not None and is_widest(
                self.rows, self.best, candidate.indices, candidate.weights, WIDEST_WITHIN
            )
        if candidate.indices and not self.best:
            # A weight that should be 0 comes out as noise, and its row only slows the proof.
            heavy = np.count_nonzero(
                candidate.weights > _NEGLIGIBLE_WEIGHT * candidate.weights.max()
            )
            indices = _heaviest_first(candidate)
            self.witness = prove_witness(self.rows, indices[: max(int(heavy), 1)])
            if not self.witness and heavy < len(indices):
                self.witness = prove_witness(self.rows, indices)
        return self.witness is not None

    def _offer(self, plane: np.ndarray) -> None:
        proved = prove_plane(self.rows, plane + 0.0)  # the sum turns −0 into 0
        if proved and (not self.best or proved.squared_margin > self.best.squared_margin):
            self.best = proved

    def _finish_exactly(self, start: list[int]) -> None:
        self.rows.deadline.check()
        exact = search_in_rationals(self.rows, start)
        if not isinstance(exact, Widest):
            self.witness = prove_witness(self.rows, exact)
            if not self.witness:
                raise GaveUp("the rows that were found failed the exact check")
            return
        for plane in exact.roundings():
            self.rows.deadline.check()
            self._offer(plane)
            if self.best and self.best.squared_margin * _ALLOWANCE >= exact.squared_margin:
                return
        raise GaveUp(
            "the gap between the classes is so thin that rounding the widest plane to floats "
            + ("narrows its margin" if self.best else "puts a row on its wrong side")
        )


def _heaviest_first(candidate: Candidate) -> list[int]:
    return [candidate.indices[place] for place in np.argsort(-candidate.weights, kind="stable")]
