"""Checking ``X`` and ``y`` without changing what any number stands for."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical, check_structure, check_unmasked
from rosenblatt.errors import InputError
from rosenblatt.features.labels import check_several, distinct_labels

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
