"""Turning what callers pass as ``X``, ``y`` and ``sample_weight`` into checked arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from rosenblatt.arrays import Matrix, check_finite, check_structure
from rosenblatt.errors import InputError, ScoreOverflowError

_FLOATS = (np.float64, np.float32)


def check_rows(estimator: Any, X: Any, *, reset: bool) -> Matrix:
    """``X`` as floats, dense or CSR. ``reset`` learns its width and names; else they must match.

    The cells may still be NaN or infinite: see ``check_finite`` and ``blaming_bad_cells``.
    """
    if _is_plain(estimator, X, reset):
        estimator.n_features_in_ = X.shape[1]
    else:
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
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in _FLOATS
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
    )


def label_vector(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    return y


def check_labels(y: Any) -> np.ndarray:
    y = label_vector(y)
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError(f"y contains NaN or infinity in row {np.argmin(np.isfinite(y))}.")
    return y


def classes_of(y: np.ndarray) -> np.ndarray:
    """The distinct labels, sorted."""
    if y.dtype.kind in "biu" and len(y) > 1000:  # quicker than hashing, for the commonest labels
        ends = np.array([y.min(), y.max()], y.dtype)
        if ends[0] != ends[1] and ((y == ends[0]) | (y == ends[1])).all():
            return ends
    try:
        classes = np.array(sorted(set(y.tolist())), object) if y.dtype == object else np.unique(y)
    except TypeError:
        odd = next((row for row, label in enumerate(y) if type(label) is not type(y[0])), 0)
        raise InputError(
            f"The labels cannot be sorted: row 0 has {y[0]!r} and row {odd} has {y[odd]!r}. "
            "Give every row a label, all of one type."
        ) from None
    if classes.dtype.kind in "fO":
        for label in classes.tolist():
            if isinstance(label, float) and not label.is_integer():
                raise InputError(
                    f"Unknown label type: continuous. y holds measurements such as {label}, "
                    "not classes. If they are classes, pass them as text."
                )
    return classes


def label_indices(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place in ``classes``."""
    try:
        places = (y == classes[-1]).view(np.int8) if len(classes) == 2 else classes.searchsorted(y)
        known = classes.take(places, mode="clip") == y
    except TypeError:
        places = known = np.zeros(len(y), bool)
    if not known.all():
        row = int(np.argmin(known))
        raise InputError(
            f"Row {row} has the label {y[row : row + 1].tolist()[0]!r}, which is not among the "
            f"classes {classes.tolist()}."
        )
    return places


def check_weights(weights: Any, n_rows: int) -> Any:
    if weights is None:
        return None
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
