"""The data sets that the command line knows by name, as arrays."""

import numpy as np

from rosenblatt.errors import SettingError
from rosenblatt.io.builtin import BUILT_IN, built_in_table

__all__ = ["load"]


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """``X`` and ``y`` of textbook, and, or, xor, iris, iris2d or iris2d-overlap.

    The irises' labels are names, and the others' are whole numbers.

    >>> X, y = load("textbook")
    >>> X.tolist(), y.tolist()
    ([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]], [1, 1, -1])
    """
    if name not in BUILT_IN:
        known = ", ".join(map(repr, BUILT_IN))
        raise SettingError("name", f"must be one of {known}, not {name!r}.")
    table = built_in_table(name)
    *columns, labels = [column.cells() for column in table.columns.values()]
    X = np.array(columns, float).T.copy()
    if labels[0].isalpha():
        return X, np.array(labels)
    return X, np.array([int(label) for label in labels])
