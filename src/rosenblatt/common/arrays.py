"""Checks on the arrays that reach compiled code, which checks no bounds of its own."""

import copy
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.errors import InputError

Matrix = Any  # a two-dimensional NumPy array, or a SciPy CSR matrix

_COLUMNS_AN_ENTRY = 16


def is_sparse(X: Any) -> bool:
    """Without importing SciPy, which takes longer than a small prediction."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def csr(*parts: Any, **options: Any) -> Any:
    """SciPy's ``csr_array``, imported on first use."""
    from scipy import sparse

    return sparse.csr_array(*parts, **options)


def stacked(blocks: Sequence[Matrix]) -> Matrix:
    """One below the other. Sparse blocks may be of different widths."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(is_sparse, blocks)):
        return np.concatenate(blocks)
    from scipy import sparse

    width = max(block.shape[1] for block in blocks)
    padded = [csr((m.data, m.indices, m.indptr), (m.shape[0], width)) for m in map(csr, blocks)]
    return sparse.vstack(padded, "csr")


def row_span(X: Matrix, start: int, stop: int) -> Matrix:
    """``X[start:stop]`` as a view. SciPy would copy the entries, one at a time."""
    if not (is_sparse(X) and X.format == "csr"):
        return X[start:stop]
    ends = X.indptr[start : stop + 1]
    some, entries = csr((len(ends) - 1, X.shape[1]), dtype=X.dtype), slice(ends[0], ends[-1])
    some.data, some.indices, some.indptr = X.data[entries], X.indices[entries], ends - ends[0]
    return some


def has_few_entries(X: Matrix) -> bool:
    """Whether picking out the weights that its entries name is quicker than a pass over all."""
    if not (is_sparse(X) and X.format == "csr"):
        return False
    return bool(len(X.data) == X.indptr[-1] and _COLUMNS_AN_ENTRY * len(X.data) <= X.shape[1])


def is_sound_csr(X: Any) -> bool:
    """A quick test that the usual CSR matrix passes. ``check_structure`` judges the others."""
    if X.format != "csr" or len(X.shape) != 2:
        return False
    (n_rows, width), indices, indptr = X.shape, X.indices, X.indptr
    return bool(
        indices.dtype == indptr.dtype == np.int32
        and width < 2**31
        and indptr.shape == (n_rows + 1,)
        and indptr[0] == 0
        and indices.shape == X.data.shape == (indptr[-1],)
        and (n_rows == 1 or (indptr[:-1] <= indptr[1:]).all())
        and indices.view(np.uint32).max(initial=0) < width  # a negative index is then large
    )


def check_structure(X: Any) -> None:
    """Refuse a sparse matrix whose indices point outside it. SciPy would crash converting one."""
    try:
        if X.format == "coo":
            type(X)((X.data, X.coords), shape=X.shape)
        elif hasattr(X, "check_format"):
            # The check rebinds the arrays, so it gets a shallow copy.
            copy.copy(X).check_format(full_check=True)
            if X.indptr[-1] <= 0 and X.indptr.any():  # SciPy skips a matrix that ends empty
                raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise InputError(
            f"The sparse matrix of shape {X.shape} is malformed: {error}. Build it again."
        ) from None


def check_unmasked(values: Any, name: str = "X") -> None:
    """NumPy drops a mask without a word, and with it the fact that those cells are missing."""
    if hasattr(values, "fill_value") and np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells. Fill them, or drop their rows.")


def check_finite(X: Matrix, first_row: int = 0) -> None:
    """Refuse NaN and infinity, naming the first."""
    values = X.data[: X.nnz] if is_sparse(X) else X
    if values.size > 4096:
        with np.errstate(all="ignore"):
            if np.isfinite(values.sum()):  # one pass, and no array of flags
                return
    finite = np.isfinite(values)
    if finite.all():
        return
    first = int(np.argmin(finite))
    if is_sparse(X):
        row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    what = "NaN" if np.isnan(values.flat[first]) else "infinity"
    raise InputError(
        f"X contains {what} in row {first_row + row}, column {column}. Fill or drop it; "
        "TableClassifier fills missing cells by itself."
    )


def canonical(X: Matrix) -> Matrix:
    """The same matrix with each row's columns in order and once, as a dense row has them."""
    if is_sparse(X) and not _is_canonical(X):
        X = X.copy()
        X.sum_duplicates()
    return X


def _is_canonical(X: Matrix) -> bool:
    if X.shape[0] == 1 and X.format == "csr" and (X.indices[:-1] < X.indices[1:]).all():
        return True
    return bool(copy.copy(X).has_canonical_format)  # SciPy would store its answer in X


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if is_sparse(X) else X


def squared_norms(X: Matrix) -> np.ndarray:
    """Each row's squared length, in float64 and in no promised order of summation."""
    if is_sparse(X):
        squares = np.square(X.data, dtype=np.float64)
        return csr((squares, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
