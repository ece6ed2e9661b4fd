"""Labels that come as an array, in which each distinct value is a class."""

from typing import Any

import numpy as np

from rosenblatt.errors import InputError


def distinct_labels(y: np.ndarray, first_row: int = 0) -> np.ndarray:
    """Sorted. A label that is missing, or of another type than the rest, is an error."""
    if y.dtype.kind in "biu" and len(y) > 1000:  # quicker than hashing, for the commonest labels
        ends = np.array([y.min(), y.max()], y.dtype)
        if ends[0] != ends[1] and ((y == ends[0]) | (y == ends[1])).all():
            return ends
    try:
        labels = np.array(sorted(set(y.tolist())), object) if y.dtype == object else np.unique(y)
    except TypeError:
        odd = next((row for row, label in enumerate(y) if type(label) is not type(y[0])), 0)
        raise InputError(
            f"The labels cannot be sorted: row {first_row} has {y[0]!r} and row {first_row + odd} "
            f"has {y[odd]!r}. Give every row a label, all of one type."
        ) from None
    if y.dtype.kind in "fO" and any(map(_is_no_label, labels.tolist())):
        row = next(row for row, label in enumerate(y.tolist()) if _is_no_label(label))
        raise InputError(f"y has no label in row {first_row + row}: None, NaN or infinity.")
    return labels


def _is_no_label(label: Any) -> bool:
    return label is None or (isinstance(label, float) and not np.isfinite(label))


def classes_of(y: np.ndarray) -> np.ndarray:
    classes = distinct_labels(y)
    for label in classes.tolist() if classes.dtype.kind in "fO" else ():
        if isinstance(label, float) and not label.is_integer():
            raise InputError(
                f"Unknown label type: continuous. y holds measurements such as {label}, "
                "not classes. If they are classes, pass them as text."
            )
    return classes


def check_several(classes: np.ndarray) -> np.ndarray:
    if len(classes) < 2:
        raise InputError(
            f"There is only one class, {classes.tolist()[0]!r}. It takes rows of at least two."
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
