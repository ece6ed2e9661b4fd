"""``check_separability``, which tries the solvers, quickest first, until an answer is proved."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import tr
from rosenblatt.common.rationals import rational
from rosenblatt.common.settings import check_ranges
from rosenblatt.separability.active_set import (
    WidestPlane,
    basis_cells,
    search_in_floats,
    search_in_rationals,
)
from rosenblatt.separability.deadline import Deadline, GaveUp, OutOfTime
from rosenblatt.separability.gradient import search_by_gradient
from rosenblatt.separability.linear_program import search_by_highs
from rosenblatt.separability.proofs import (
    Proposal,
    ProvedPlane,
    is_widest,
    length,
    prove_plane,
    prove_witness,
    rounded,
    rounded_root,
    squared_radius,
)
from rosenblatt.separability.result import Separability, Witness
from rosenblatt.separability.rows import SignedRows, read_cells, read_signs

# A plane counts as the widest if no other has a margin larger by this share.
_WIDEST_WITHIN = 1e-5
_SQUARED_ALLOWANCE = rational(1 + _WIDEST_WITHIN) ** 2
# With a basis up to the first size, the active-set method goes first. Past the second, it is not
# tried in floats.
_SMALL_BASIS_CELLS = 2**20
_MAX_BASIS_CELLS = 2**24
# A weight below this share of the largest is probably rounding noise.
_NEGLIGIBLE_WEIGHT = 1e-11
# The look for a point that is in both classes compares at most this many pairs of rows.
_PAIRS_TRIED = 100


def check_separability(X: Matrix, y: ArrayLike, *, time_limit: float = 60.0) -> Separability:
    """Prove that a plane separates two classes, or that none does.

    Yes comes with the widest plane and Novikoff's bound on the perceptron's updates. No comes
    with a witness: at most ``n_features + 2`` rows whose classes' convex hulls meet. Both hold in
    rational arithmetic, where a float stands for its shortest decimal: 0.1 is 1/10.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
        Floats, integers, ``Fraction``s or ``Decimal``s.
    y : array of shape (n_rows,)
        Labels of two classes. The later in sorted order is +1. Signs as text, such as "+1" and
        "-1", sort the wrong way round, and are refused.
    time_limit : float, default=60.0
        Seconds. With no proof by then, ``separable`` is ``None`` and ``reason`` says so.

    Examples
    --------
    >>> answer = check_separability([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> answer.separable, round(answer.margin, 6), round(answer.mistake_bound)
    (True, 0.471405, 117)
    >>> xor = check_separability([[1, 1], [0, 0], [1, 0], [0, 1]], [0, 0, 1, 1])
    >>> xor.separable, xor.witness
    (False, Witness(rows=[0, 1, 2, 3], weights=[1/4, 1/4, 1/4, 1/4]))
    """
    check_ranges({"time_limit": time_limit})
    deadline = Deadline(float(time_limit))
    obstacle = ""
    timed_out = False
    # An overflow only spoils a proposal, since the proofs take no infinity or NaN on trust.
    with np.errstate(all="ignore"):
        cells = read_cells(X)
        signs = read_signs(y, cells.shape[0])
        rows = SignedRows(cells, signs, deadline)
        radius_squared = squared_radius(rows)
        search = ProofSearch(rows)
        try:
            search.run()
        except OutOfTime:
            seconds = f"{float(time_limit):.3g}"
            obstacle = tr("the time limit of {seconds} s was reached", seconds=seconds)
            timed_out = True
        except GaveUp as error:
            obstacle = str(error)
    return _answer(search, radius_squared, obstacle, timed_out)


def _answer(
    search: "ProofSearch", radius_squared: fmpq, obstacle: str, timed_out: bool
) -> Separability:
    """Report what was proved, with each figure rounded so that Novikoff's bound stays true."""
    radius = rounded_root(radius_squared, up=True)
    if search.witness:
        return Separability(separable=False, radius=radius, witness=search.witness)
    if not search.best:
        reason = str(tr("Neither answer was proved: {why}.", why=obstacle))
        return Separability(separable=None, radius=radius, reason=reason, timed_out=timed_out)
    coef = np.zeros(search.rows.n_features)
    coef[search.rows.columns] = search.best.plane[:-1]
    return Separability(
        separable=True,
        coef=coef,
        intercept=float(search.best.plane[-1]),
        margin=rounded_root(search.best.squared_margin, up=False),
        radius=radius,
        mistake_bound=rounded(radius_squared / search.best.squared_margin, up=True),
        reason=str(tr("A wider plane may exist: {why}.", why=obstacle)) if obstacle else None,
        timed_out=timed_out,
    )


class ProofSearch:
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
        for proposal in self._proposals():
            if self._settles(proposal):
                return
            if proposal.indices:
                start = _heaviest_first(proposal)
        self._finish_exactly(start)

    def _proposals(self) -> Iterator[Proposal]:
        """Run the solvers in floats, in the order that suits the size of the data."""
        rows = self.rows
        deadline = rows.deadline
        # A tenth of the time is kept for proving the last proposal.
        nearly_all = deadline.share(0.9)
        is_small = basis_cells(rows) <= _SMALL_BASIS_CELLS
        basis_fits = basis_cells(rows) <= _MAX_BASIS_CELLS
        if is_small:
            yield search_in_floats(rows, nearly_all)
        elif basis_fits:
            yield search_by_gradient(rows, deadline.share(0.2), deadline.share(0.2))
        else:
            yield search_by_gradient(rows, deadline.share(0.5), nearly_all)
        if not self.best:
            with suppress(OutOfTime):
                yield search_by_highs(rows, deadline.share(0.5 if basis_fits else 0.9))
        if basis_fits and not is_small:
            yield search_in_floats(rows, nearly_all)
        nearly_all.check()

    def _settles(self, proposal: Proposal) -> bool:
        """Try to prove a proposal, and say whether that ends the search."""
        self.rows.deadline.check()
        if proposal.plane is not None:
            self._try_plane(proposal.plane / length(proposal.plane))
            return self.best is not None and is_widest(
                self.rows, self.best, proposal.indices, proposal.weights, _WIDEST_WITHIN
            )
        if proposal.indices and not self.best:
            self._try_witness(proposal)
        return self.witness is not None

    def _try_plane(self, plane: np.ndarray) -> None:
        """Keep the plane if it is proved to separate the rows, and is the widest so far."""
        proved = prove_plane(self.rows, plane + 0.0)  # The sum turns −0 into 0.
        if proved and (not self.best or proved.squared_margin > self.best.squared_margin):
            self.best = proved

    def _try_witness(self, proposal: Proposal) -> None:
        # A weight that should be 0 comes out as noise, and its row only slows the proof. So the
        # heavy rows are first tried alone.
        noise = _NEGLIGIBLE_WEIGHT * proposal.weights.max()
        n_heavy = int(np.count_nonzero(proposal.weights > noise))
        indices = _heaviest_first(proposal)
        self.witness = prove_witness(self.rows, indices[: max(n_heavy, 1)])
        if not self.witness and n_heavy < len(indices):
            self.witness = prove_witness(self.rows, indices)

    def _finish_exactly(self, start: list[int]) -> None:
        """Go on in rationals from the ``start`` rows, since floats have settled nothing."""
        self.rows.deadline.check()
        exact = search_in_rationals(self.rows, start)
        if not isinstance(exact, WidestPlane):
            self.witness = prove_witness(self.rows, exact)
            if not self.witness:
                raise GaveUp("the rows that were found failed the exact check")
            return
        # The answer is a plane in floats, so the exact one must be rounded and proved again.
        for plane in exact.roundings():
            self.rows.deadline.check()
            self._try_plane(plane)
            if self.best and self.best.squared_margin * _SQUARED_ALLOWANCE >= exact.squared_margin:
                return
        harm = "narrows its margin" if self.best else "puts a row on its wrong side"
        raise GaveUp(
            "the gap between the classes is so thin that rounding the widest plane to floats "
            + harm
        )


def find_contradiction(rows: SignedRows) -> Witness | None:
    """Look for the simplest witness: a point that is in both classes.

    Equal points have equal random projections, so only rows that share one are compared.
    """
    sizes = np.where(rows.scales[:-1] > 1e-300, rows.scales[:-1], 1)
    direction = np.random.default_rng(0).uniform(1, 2, len(sizes)) / sizes
    # Dense rows avoid BLAS, which may round equal rows differently according to their place.
    keys = rows.X @ direction if rows.is_sparse else np.einsum("ij,j->i", rows.X, direction)
    is_positive = rows.signs > 0
    positive_keys = np.unique(keys[is_positive])
    negative_keys = np.unique(keys[~is_positive])
    shared = np.intersect1d(positive_keys, negative_keys, assume_unique=True)
    if not len(shared):
        return None

    is_shared = shared.take(shared.searchsorted(keys), mode="clip") == keys
    for first in np.flatnonzero(is_shared)[:_PAIRS_TRIED].tolist():
        is_rival = (keys == keys[first]) & (is_positive != is_positive[first])
        second = int(np.argmax(is_rival))
        negated = {column: -value for column, value in rows.exact(second).items()}
        if rows.exact(first) == negated:
            return Witness(sorted([first, second]), [Fraction(1, 2), Fraction(1, 2)])
    return None


def _heaviest_first(proposal: Proposal) -> list[int]:
    order = np.argsort(-proposal.weights, kind="stable")
    return [proposal.indices[place] for place in order]
