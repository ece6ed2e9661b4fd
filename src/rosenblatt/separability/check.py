"""The public function."""

from typing import Any

import numpy as np

from rosenblatt.common.messages import tr
from rosenblatt.common.settings import check_ranges
from rosenblatt.separability.deadline import Deadline, GaveUp, OutOfTime
from rosenblatt.separability.inputs import read_cells, read_signs
from rosenblatt.separability.proofs import root, rounded, squared_radius
from rosenblatt.separability.result import Separability
from rosenblatt.separability.rows import SignedRows
from rosenblatt.separability.search import Search


def check_separability(X: Any, y: Any, *, time_limit: float = 60.0) -> Separability:
    """Prove that a plane separates two classes, or that none does.

    Yes comes with the widest plane and Novikoff's bound on the perceptron's updates. No comes
    with a witness: at most ``n_features + 2`` rows whose classes' convex hulls meet. Both hold in
    rational arithmetic, where a float stands for its shortest decimal: 0.1 is 1/10.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
        Floats, integers, ``Fraction``s or ``Decimal``s.
    y : array of shape (n_rows,)
        Labels of two classes. The later in sorted order is +1.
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
    # Overflow only spoils a candidate: the proofs take no infinity or NaN on trust.
    with np.errstate(all="ignore"):
        cells = read_cells(X)
        rows = SignedRows(cells, read_signs(y, cells.shape[0]), deadline)
        radius_squared = squared_radius(rows)
        search, obstacle = Search(rows), ""
        timed_out = False
        try:
            search.run()
        except OutOfTime:
            obstacle = tr(
                "the time limit of {seconds} s was reached", seconds=f"{float(time_limit):.3g}"
            )
            timed_out = True
        except GaveUp as error:
            obstacle = str(error)

    radius = root(radius_squared, up=True)
    if search.witness:
        return Separability(separable=False, radius=radius, witness=search.witness)
    if not search.best:
        reason = str(tr("Neither answer was proved: {why}.", why=obstacle))
        return Separability(separable=None, radius=radius, reason=reason, timed_out=timed_out)
    coef = np.zeros(rows.n_features)
    coef[rows.columns] = search.best.plane[:-1]
    return Separability(
        separable=True,
        coef=coef,
        intercept=float(search.best.plane[-1]),
        margin=root(search.best.squared_margin, up=False),
        radius=radius,
        mistake_bound=rounded(radius_squared / search.best.squared_margin, up=True),
        reason=str(tr("A wider plane may exist: {why}.", why=obstacle)) if obstacle else None,
        timed_out=timed_out,
    )
