"""Handle dense and sparse matrices alike, and check them before they reach compiled code.

Compiled code checks no bounds of its own. SciPy is imported only where a matrix is sparse,
because the import takes longer than a small prediction.
"""

import copy
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from rosenblatt.errors import InputError

#: A two-dimensional NumPy array, or a SciPy CSR matrix.
Matrix = Any

#: A matrix has few entries if it has at least this many columns for each of them.
_COLUMNS_AN_ENTRY = 16
#: Above this many values, it is quicker to test their sum than to test each one.
_MIN_VALUES_TO_SUM = 4096


def is_sparse(X: object) -> bool:
    """Whether ``X`` is a SciPy sparse matrix. It cannot be one unless SciPy is imported already."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def csr(*parts: object, **options: object) -> Matrix:
    """Call SciPy's ``csr_array``, which is imported on first use."""
    from scipy import sparse

    return sparse.csr_array(*parts, **options)


def unchecked_csr(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]
) -> Matrix:
    """CSR of arrays that are known to fit. SciPy's checks take longer than scoring a row."""
    matrix = copy.copy(_empty_csr(shape))
    matrix.data = data
    matrix.indices = indices
    matrix.indptr = indptr
    return matrix


@lru_cache(maxsize=8)
def _empty_csr(shape: tuple[int, int]) -> Matrix:
    return csr(shape)


def dense(X: Matrix) -> np.ndarray:
    """``X`` as a NumPy array."""
    return X.toarray() if is_sparse(X) else X


def stacked(blocks: Sequence[Matrix]) -> Matrix:
    """Put the blocks one below the other. Sparse blocks may have different widths."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(is_sparse, blocks)):
        return np.concatenate(blocks)
    from scipy import sparse

    width = max(block.shape[1] for block in blocks)
    widened = []
    for block in map(csr, blocks):
        parts = (block.data, block.indices, block.indptr)
        widened.append(csr(parts, (block.shape[0], width)))
    return sparse.vstack(widened, "csr")


def row_span(X: Matrix, start: int, stop: int) -> Matrix:
    """``X[start:stop]`` as a view. SciPy's own slicing would copy the entries one at a time."""
    if not (is_sparse(X) and X.format == "csr"):
        return X[start:stop]
    indptr = X.indptr[start : stop + 1]
    entries = slice(indptr[0], indptr[-1])
    span = csr((len(indptr) - 1, X.shape[1]), dtype=X.dtype)
    span.data = X.data[entries]
    span.indices = X.indices[entries]
    span.indptr = indptr - indptr[0]
    return span


def squared_norms(X: Matrix) -> np.ndarray:
    """Each row's squared length, in float64. The order of summation is not promised."""
    if is_sparse(X):
        squares = np.square(X.data, dtype=np.float64)
        return csr((squares, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)


def has_few_entries(X: Matrix) -> bool:
    """Whether it is quicker to pick out the weights of X's entries than to pass over them all."""
    if not (is_sparse(X) and X.format == "csr"):
        return False
    n_entries = len(X.data)
    return bool(n_entries == X.indptr[-1] and _COLUMNS_AN_ENTRY * n_entries <= X.shape[1])


def canonical(X: Matrix) -> Matrix:
    """The same matrix with each row's columns in order and only once, as a dense row has them."""
    if is_sparse(X) and not _is_canonical(X):
        X = X.copy()
        X.sum_duplicates()
    return X


def _is_canonical(X: Matrix) -> bool:
    if X.shape[0] == 1 and X.format == "csr" and (X.indices[:-1] < X.indices[1:]).all():
        return True
    # SciPy stores its answer in the matrix. A shallow copy keeps the caller's matrix unchanged.
    return bool(copy.copy(X).has_canonical_format)


def is_sound_csr(X: Matrix) -> bool:
    """A quick test that the usual CSR matrix passes. ``check_structure`` judges the others."""
    if X.format != "csr" or len(X.shape) != 2:
        return False
    n_rows, width = X.shape
    indices = X.indices
    indptr = X.indptr
    if not (indices.dtype == indptr.dtype == np.int32 and width < 2**31):
        return False
    if indptr.shape != (n_rows + 1,) or indptr[0] != 0:
        return False
    if not indices.shape == X.data.shape == (indptr[-1],):
        return False
    if n_rows != 1 and not (indptr[:-1] <= indptr[1:]).all():
        return False
    # Viewed as unsigned, a negative index is very large, so one comparison checks both bounds.
    return bool(indices.view(np.uint32).max(initial=0) < width)


def check_structure(X: Matrix) -> None:
    """Refuse a sparse matrix whose indices point outside it. SciPy would crash converting one."""
    try:
        if X.format == "coo":
            # The constructor checks the coordinates.
            type(X)((X.data, X.coords), shape=X.shape)
        elif hasattr(X, "check_format"):
            # The check replaces the matrix's arrays, so it gets a shallow copy.
            copy.copy(X).check_format(full_check=True)
            # SciPy skips this check where the last row ends at 0.
            if X.indptr[-1] <= 0 and X.indptr.any():
                raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise InputError(
            f"The sparse matrix of shape {X.shape} is malformed: {error}. Build it again."
        ) from None


def check_unmasked(values: object, name: str = "X") -> None:
    """Refuse masked cells. NumPy would drop the mask silently, and use the values under it."""
    if hasattr(values, "fill_value") and np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells. Fill them, or drop their rows.")


def check_finite(X: Matrix, first_row: int = 0) -> None:
    """Refuse NaN and infinity, and name the first. The message counts rows from ``first_row``."""
    values = X.data[: X.nnz] if is_sparse(X) else X
    if values.size > _MIN_VALUES_TO_SUM:
        # A finite sum proves that all are finite, in one pass and without an array of flags.
        with np.errstate(all="ignore"):
            if np.isfinite(values.sum()):
                return
    finite = np.isfinite(values)
    if finite.all():
        return
    first = int(np.argmin(finite))
    if is_sparse(X):
        row = int(np.searchsorted(X.indptr, first, side="right")) - 1
        column = X.indices[first]
    else:
        row, column = divmod(first, X.shape[1])
    what = "NaN" if np.isnan(values.flat[first]) else "infinity"
    raise InputError(
        f"X contains {what} in row {first_row + row}, column {column}. Fill or drop it; "
        "TableClassifier fills missing cells by itself."
    )
