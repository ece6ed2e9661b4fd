"""Turning what callers pass as ``X``, ``y`` and ``sample_weight`` into checked arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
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
_CSR = (sparse.csr_array, sparse.csr_matrix)


def check_rows(estimator: Any, X: Any, *, reset: bool) -> Matrix:
    """``X`` as floats, dense or CSR. ``reset`` learns its width and names; else they must match.

    The cells may still be NaN or infinite: see ``check_finite`` and ``blaming_bad_cells``.
    """
    if _is_plain(estimator, X, reset):
        estimator.n_features_in_ = X.shape[1]
    else:
        check_unmasked(X)
        if sparse.issparse(X):
            check_structure(X)
        X = validate_data(
            estimator, X, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False, reset=reset
        )
    return X


@contextmanager
def blaming_bad_cells(X: Matrix) -> Iterator[None]:
    """Spares a pass over ``X``, around work that multiplies every cell by a weight.

    A NaN or an infinity then spoils a score, and only then is it looked for.
    """
    try:
        yield
    except ScoreOverflowError as overflow:
        failure = overflow
    else:
        return
    check_finite(X)
    raise failure


def _is_plain(estimator: Any, X: Any, reset: bool) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    return (
        (type(X) is np.ndarray or (type(X) in _CSR and is_sound_csr(X)))
        and len(X.shape) == 2
        and 0 not in X.shape
        and X.dtype in _FLOATS
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
    )


def label_vector(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        check_unmasked(y, "y")
        y = column_or_1d(y, warn=True)
    return y


def check_weights(weights: Any, n_rows: int) -> Any:
    if weights is None:
        return None
    check_unmasked(weights, "sample_weight")
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, ensure_all_finite=False)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not np.isfinite(weights).all():
        row = np.argmin(np.isfinite(weights))
        raise InputError(f"sample_weight contains NaN or infinity in row {row}.")
    if not weights.any():
        raise InputError("sample_weight is zero in every row. At least one must be non-zero.")
    return weights
