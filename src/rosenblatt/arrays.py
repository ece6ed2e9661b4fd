"""Checks on the arrays that reach compiled code, which checks no bounds of its own."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.errors import InputError

Matrix = Any  # a two-dimensional NumPy array, or a SciPy CSR matrix


def check_structure(X: Any) -> None:
    """Refuse a sparse matrix whose indices point outside it. SciPy would crash converting one."""
    try:
        if X.format == "coo":
            sparse.coo_array((X.data, X.coords), shape=X.shape)
        elif hasattr(X, "check_format"):
            # The check rebinds the arrays, so it gets a shallow copy.
            copy.copy(X).check_format(full_check=True)
            if X.indptr[-1] <= 0 and X.indptr.any():  # SciPy skips a matrix that ends empty
                raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise InputError(
            f"The sparse matrix of shape {X.shape} is malformed: {error}. Build it again."
        ) from None


def check_finite(X: Matrix) -> None:
    """Refuse NaN and infinity, naming the first."""
    values = X.data[: X.nnz] if sparse.issparse(X) else X
    if values.size > 4096:
        with np.errstate(all="ignore"):
            if np.isfinite(values.sum()):  # one pass, and no array of flags
                return
    finite = np.isfinite(values)
    if finite.all():
        return
    first = int(np.argmin(finite))
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    what = "NaN" if np.isnan(values.flat[first]) else "infinity"
    raise InputError(
        f"X contains {what} in row {row}, column {column}. Fill or drop it; "
        "TableClassifier fills missing cells by itself."
    )


def canonical(X: Matrix) -> Matrix:
    """The same matrix with each row's columns in order and once, as a dense row has them."""
    if sparse.issparse(X) and not copy.copy(X).has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def squared_norms(X: Matrix) -> np.ndarray:
    """Each row's squared length, in float64 and in no promised order of summation."""
    if sparse.issparse(X):
        squares = np.square(X.data, dtype=np.float64)
        return sparse.csr_array((squares, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
