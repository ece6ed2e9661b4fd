"""Turning what callers pass as ``X``, ``y`` and ``sample_weight`` into checked arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from rosenblatt.common.arrays import (
    Matrix,
    check_finite,
    check_structure,
    check_unmasked,
    is_sound_csr,
)
from rosenblatt.errors import InputError, ScoreOverflowError

_FLOATS = (np.float64, np.float32)
_CSR_TYPES = (sparse.csr_array, sparse.csr_matrix)


def check_rows(estimator: BaseEstimator, X: Matrix, *, reset: bool) -> Matrix:
    """``X`` as floats, dense or CSR.

    With ``reset``, the estimator learns the number and the names of the columns. Without it, they
    must match those that it has learnt. The cells may still be NaN or infinite: see
    ``check_finite`` and ``blaming_bad_cells``.
    """
    if _needs_no_validation(estimator, X, reset):
        estimator.n_features_in_ = X.shape[1]
        return X
    check_unmasked(X)
    if sparse.issparse(X):
        check_structure(X)
    return validate_data(
        estimator, X, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False, reset=reset
    )


def label_vector(y: ArrayLike | None) -> np.ndarray:
    """``y`` as an array of one dimension."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c":
        return y
    check_unmasked(y, "y")
    return column_or_1d(y, warn=True)


def check_weights(weights: ArrayLike | None, n_rows: int) -> np.ndarray | None:
    """``sample_weight`` as a finite float for each row. A single number stands for all the rows."""
    if weights is None:
        return None
    check_unmasked(weights, "sample_weight")
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    floats = check_array(weights, ensure_2d=False, dtype=np.float64, ensure_all_finite=False)
    if floats.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {floats.shape}, but X has {n_rows} rows.")
    is_finite = np.isfinite(floats)
    if not is_finite.all():
        row = np.argmin(is_finite)
        raise InputError(f"sample_weight contains NaN or infinity in row {row}.")
    if not floats.any():
        raise InputError("sample_weight is zero in every row. At least one must be non-zero.")
    return floats


@contextmanager
def blaming_bad_cells(X: Matrix) -> Iterator[None]:
    """If a score overflows, look for a NaN or an infinity in ``X``, and report that instead.

    Use it around work that multiplies every cell by a weight. A bad cell is then sure to spoil a
    score, which saves a pass over ``X`` beforehand.
    """
    try:
        yield
    except ScoreOverflowError as overflow:
        failure = overflow
    else:
        return
    # Outside the handler, an error about a cell does not show the overflow as its context.
    check_finite(X)
    raise failure


def _needs_no_validation(estimator: BaseEstimator, X: Matrix, reset: bool) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    is_array_or_csr = type(X) is np.ndarray or (type(X) in _CSR_TYPES and is_sound_csr(X))
    return (
        is_array_or_csr
        and len(X.shape) == 2
        and 0 not in X.shape
        and X.dtype in _FLOATS
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
    )
