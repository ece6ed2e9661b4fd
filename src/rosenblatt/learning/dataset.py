"""The rows and labels to learn from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix
from rosenblatt.core.rows import Csr, Rows, square_rows
from rosenblatt.errors import InputError

# About 30 ms of compiled work, after which Python gets to see Ctrl-C.
_ENTRIES_A_CALL = 24_000_000
_ROW_OVERHEAD = 24  # what visiting a row costs, counted in entries


@dataclass(frozen=True)
class Dataset:
    X: Matrix  # floats; a sparse matrix has been checked
    labels: np.ndarray  # indices into classes
    classes: np.ndarray
    sample_weight: np.ndarray | None = None

    def __post_init__(self) -> None:
        if len(self.classes) < 2:
            raise InputError(
                f"There is only one class, {self.classes.tolist()[0]!r}. "
                "Training needs rows of at least two classes."
            )
        if self.X.shape[0] != len(self.labels):
            raise InputError(
                f"X has {self.X.shape[0]} rows and y has {len(self.labels)} labels: "
                "inconsistent numbers of samples."
            )

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @cached_property
    def rows(self) -> Rows:
        """``X`` for the compiled loops: always read-only, or Numba would compile for both."""
        if not sparse.issparse(self.X):
            return _read_only(self.X)
        indices = _read_only(self.X.indices)
        indptr = _read_only(self.X.indptr.astype(indices.dtype, copy=False))
        return Csr(_read_only(self.X.data), indices, indptr)

    @property
    def positive_classes(self) -> range:
        """The class on the positive side of each two-class problem."""
        return range(1, 2) if len(self.classes) == 2 else range(len(self.classes))

    def signs(self, positive_class: int) -> np.ndarray:
        return (self.labels == positive_class).view(np.int8) * 2 - 1

    def rows_a_call(self, work: int = 1, besides: int = 0) -> int:
        """How many rows to give a loop that does ``work`` things an entry, and more a row."""
        a_row = work * (self.X.size // self.n_rows + _ROW_OVERHEAD) + besides
        return max(1, _ENTRIES_A_CALL // a_row)

    def spans(self) -> Iterator[tuple[int, int]]:
        """All the rows, as the start and stop of each call."""
        size = self.rows_a_call()
        for start in range(0, self.n_rows, size):
            yield start, min(start + size, self.n_rows)

    def squared_norms(self) -> np.ndarray:
        """Each row's ``x·x``, the same to the bit on every processor, dense or sparse."""
        norms = np.empty(self.n_rows)
        for start, stop in self.spans():
            square_rows(self.rows, start, stop, norms)
        return norms

    def sum_of_squares(self) -> float:
        """The sum of the squared norms, row after row."""
        norms = self.squared_norms()
        with np.errstate(all="ignore"):
            return float(np.cumsum(norms, out=norms)[-1])

    def take(self, rows: Any) -> "Dataset":
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return Dataset(self.X[rows], self.labels[rows], self.classes, weights)

    def class_counts(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.classes))


def class_weights(class_weight: Any, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each class's weight, from None, ``"balanced"`` or a dict by label."""
    if not class_weight:
        return np.ones(len(classes))
    if class_weight == "balanced":
        return counts.sum() / (len(classes) * np.maximum(counts, 1))
    keys = [_key_for(label, class_weight) for label in classes.tolist()]
    strays = [key for key in class_weight if key not in keys]
    if strays and None in keys:
        raise InputError(f"class_weight names {strays}, but the classes are {classes.tolist()}.")
    return np.array([class_weight.get(key, 1.0) for key in keys], dtype=np.float64)


def _key_for(label: Any, class_weight: Mapping[Any, float]) -> Any:
    """A label's key, which may be spelt as text where the label is a number or the reverse."""
    if label in class_weight:
        return label
    return next((key for key in class_weight if str(key) == str(label)), None)


def _read_only(array: np.ndarray) -> np.ndarray:
    if not (array.flags.c_contiguous and array.flags.aligned):
        array = array.copy(order="C")
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
