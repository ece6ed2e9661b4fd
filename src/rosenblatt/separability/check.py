"""``check_separability``, and the checks of its ``X`` and ``y``."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical, check_structure, check_unmasked
from rosenblatt.common.messages import tr
from rosenblatt.common.settings import check_ranges
from rosenblatt.errors import InputError
from rosenblatt.features.labels import check_several, distinct_labels
from rosenblatt.separability.deadline import Deadline, GaveUp, OutOfTime
from rosenblatt.separability.proofs import root, rounded, squared_radius
from rosenblatt.separability.result import Separability
from rosenblatt.separability.rows import SignedRows
from rosenblatt.separability.search import Search

MAX_COLUMNS = 2**27  # the plane is a dense array
_WHOLE_FLOATS = 2**53  # up to here, float64 holds every integer
_NUMBERS = (Real, Decimal, np.bool_)


def read_cells(X: Any) -> Matrix:
    """``X`` as an array or CSR matrix whose cells keep their own type."""
    if sparse.issparse(X):
        check_structure(X)
    elif hasattr(X, "columns") and len(X.columns):
        X = _from_frame(X)
    else:
        check_unmasked(X)
        X = _from_sequence(X)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"X must be a table with at least one row and one column, but its shape is {X.shape}. "
            "Write a single feature as [[1], [2], ...]."
        )
    if X.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"X has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Drop the empty ones."
        )
    if X.dtype.kind not in "biufO":
        raise InputError(
            f"X must hold real numbers, but its type is {X.dtype}. Encode it as numbers first."
        )
    if X.dtype == object:
        _check_objects(X)
    return canonical(sparse.csr_array(X)) if sparse.issparse(X) else X


def _from_sequence(X: Any) -> np.ndarray:
    try:
        cells = np.asarray(X)
    except ValueError:
        raise InputError("The rows of X differ in length. Give each the same columns.") from None
    from_lists = isinstance(X, list | tuple)
    if from_lists and cells.dtype == np.float64 and (abs(cells) >= _WHOLE_FLOATS).any():
        return np.array(X, dtype=object)  # large integers among floats would be rounded
    return cells


def _from_frame(frame: Any) -> np.ndarray:
    columns = []
    for place, name in enumerate(frame.columns):
        column = np.asarray(frame.iloc[:, place] if hasattr(frame, "iloc") else frame[name])
        if column.dtype.kind not in "biufO":
            raise InputError(
                f"Column {name!r} of X holds {column.dtype}, not numbers. Encode or drop it."
            )
        columns.append(column)
    if len({column.dtype for column in columns}) > 1 and not all(map(_fits_float64, columns)):
        columns = [np.fromiter(column, object, len(column)) for column in columns]
    elif any(column.dtype != columns[0].dtype for column in columns):
        columns = [column.astype(np.float64, copy=False) for column in columns]
    return np.array(columns).T


def _fits_float64(column: np.ndarray) -> bool:
    """Whether the cells stand for the same numbers as float64. A float32's 0.1 does not."""
    if column.dtype.kind in "biu":
        return bool((abs(column.astype(np.float64)) < _WHOLE_FLOATS).all())
    return bool(column.dtype == np.float64)


def _check_objects(cells: np.ndarray) -> None:
    if all(issubclass(kind, _NUMBERS) for kind in set(map(type, cells.flat))):
        return
    for (row, column), cell in np.ndenumerate(cells):
        if not isinstance(cell, _NUMBERS):
            raise InputError(
                f"X holds {cell!r:.40} in row {row}, column {column}, which is not a number. "
                "Encode, fill or drop it."
            )


def read_signs(y: Any, n_rows: int) -> np.ndarray:
    """+1 for the later of the two classes in sorted order, and −1 for the other."""
    check_unmasked(y, "y")
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InputError("y must hold one label a row, but its entries differ in length.") from None
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"y must hold one label for each of the {n_rows:,} rows of X, "
            f"but its shape is {labels.shape}."
        )
    classes = check_several(distinct_labels(labels := labels.ravel()))
    if len(classes) > 2:
        raise InputError(
            f"y has {len(classes):,} classes, and check_separability needs two. Keep the rows of "
            "two classes, or pass y == label to set one class against the rest."
        )
    return np.where(labels == classes[1:], 1.0, -1.0)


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
