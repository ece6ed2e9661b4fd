"""``X`` and ``y`` as the rows a = y·(x, 1): in floats with a bound on their error, and exactly."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import ArrayLike
from scipy import sparse

from rosenblatt.common.arrays import (
    Matrix,
    canonical,
    check_finite,
    check_structure,
    check_unmasked,
)
from rosenblatt.common.rationals import rational
from rosenblatt.errors import InputError
from rosenblatt.features.labels import check_several, check_signs, distinct_labels
from rosenblatt.separability.deadline import Deadline

# Twice the error of one rounding, which leaves room for the rounding of the bounds themselves.
EPSILON = float(np.finfo(np.float64).eps)
# The smallest normal float. An underflow loses less than this.
TINY = float(np.finfo(np.float64).tiny)

# The plane is a dense array, even for sparse data.
_MAX_COLUMNS = 2**27
# Up to here, float64 holds every integer.
_WHOLE_FLOATS = 2**53
_NUMBER_TYPES = (Real, Decimal, np.bool_)
# NumPy's kinds of array that may hold real numbers: booleans, integers, floats and objects.
_NUMBER_KINDS = "biufO"

_Indices = list[int] | np.ndarray


class SignedRows:
    """A view of the data that copies only the rows asked for. Empty sparse columns are left out."""

    def __init__(self, cells: Matrix, signs: np.ndarray, deadline: Deadline) -> None:
        self.signs = signs
        self.deadline = deadline
        self.is_sparse = sparse.issparse(cells)
        self.n_features = cells.shape[1]
        self.X = _as_floats(cells)
        check_finite(self.X)
        if self.is_sparse:
            is_used = np.zeros(self.n_features, bool)
            is_used[cells.indices] = True
            is_used[0] = True  # Even a matrix of zeros keeps a column.
            self.columns = np.flatnonzero(is_used)
            if not is_used.all():
                cells = cells[:, self.columns]
                self.X = _as_floats(cells)
            largest = np.zeros(len(self.columns))
            np.maximum.at(largest, self.X.indices, abs(self.X.data))
            longest_row = int(np.diff(cells.indptr).max())
        else:
            self.columns = np.arange(self.n_features)
            largest = np.maximum(self.X.max(axis=0), -self.X.min(axis=0))
            longest_row = self.n_features

        # The cells in their own type, from which the exact rows are made.
        self.cells = cells
        self.count = len(signs)
        self.width = len(self.columns) + 1
        # The most products that one score sums.
        self.most_terms = longest_row + 1
        # Each column's largest magnitude.
        self.scales = np.append(largest, 1.0)
        # A cell's float is within cell_error·|cell| + cell_floor of the number that it stands for.
        self.cell_error, self.cell_floor = _precision(cells)

    def scores(self, plane: np.ndarray) -> np.ndarray:
        """Each row's a·v, in floats."""
        return self.signs * (self.X @ plane[:-1] + plane[-1])

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """Σ weight·a over all rows, in floats."""
        signed = weights * self.signs
        return np.append(signed @ self.X, signed.sum())

    def take(self, indices: _Indices) -> Matrix:
        """A copy of some rows, in floats."""
        signs = self.signs[indices, None]
        if self.is_sparse:
            ones = sparse.csr_array(abs(signs))
            block = sparse.hstack([self.X[indices], ones], format="csr")
            block.data *= np.repeat(signs, np.diff(block.indptr))
            return block
        return np.hstack([self.X[indices] * signs, signs])

    def score_error(self, plane: np.ndarray, indices: np.ndarray | None = None) -> np.ndarray:
        """How far ``scores`` can be from the exact scores: for each given row, or for any row.

        A sum of m products, in any order, is off by at most about m·ε/2 times Σ|a·v|. The cells
        and the plane are themselves rounded, and each product may underflow.
        """
        plane_sizes = abs(plane)
        cell_sizes = self.scales if indices is None else abs(self.take(indices))
        # Σ|a·v| is doubled and then halved, so that it is infinite wherever a score might overflow.
        doubled = 2 * cell_sizes @ plane_sizes
        relative = (self.most_terms + 4) * EPSILON + self.cell_error
        underflow = self.cell_floor * plane_sizes.sum() + (TINY * (self.scales + 1)).sum()
        return relative * doubled / 2 + underflow

    def count_cells(self, indices: _Indices) -> int:
        """How many numbers these rows store."""
        if self.is_sparse:
            return int((np.diff(self.X.indptr)[indices] + 1).sum())
        return len(indices) * self.width

    def exact(self, index: int) -> dict[int, fmpq]:
        """A row's entries that are not zero, by column."""
        columns, cells = self._nonzero_cells(index)
        sign = int(self.signs[index])
        values = (sign * value for value in self.rationals(cells))
        entries = dict(zip(columns.tolist(), values, strict=True))
        entries[self.width - 1] = fmpq(sign)
        return entries

    def exact_scores(
        self, plane: Sequence[fmpq | fmpz], indices: np.ndarray
    ) -> Iterator[tuple[int, fmpq]]:
        """Yield each row's index and its score under an exact plane. Repeated rows appear once."""
        for index in self.distinct(indices):
            products = (value * plane[column] for column, value in self.exact(index).items())
            yield index, sum(products, fmpq())

    def distinct(self, indices: np.ndarray) -> Iterator[int]:
        """Yield the indices, leaving out the rows that repeat an earlier one."""
        seen = set()
        for index in indices.tolist():
            self.deadline.check()
            columns, cells = self._nonzero_cells(index)
            key = (self.signs[index], columns.tobytes(), cells.tobytes())
            if key not in seen:
                seen.add(key)
                yield index

    def rationals(self, numbers: Iterable[object]) -> Iterator[fmpq]:
        """Yield the numbers as rationals, and check the deadline now and then."""
        for place, number in enumerate(numbers):
            if place % 4096 == 0:
                self.deadline.check()
            yield rational(number)

    def _nonzero_cells(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns where a row's x is not zero, and its cells there."""
        if self.is_sparse:
            span = slice(self.cells.indptr[index], self.cells.indptr[index + 1])
            kept = np.flatnonzero(self.cells.data[span])
            return self.cells.indices[span][kept], self.cells.data[span][kept]
        columns = np.flatnonzero(self.cells[index])
        return columns, self.cells[index, columns]


def _as_floats(cells: Matrix) -> Matrix:
    try:
        return cells.astype(np.float64, copy=False)
    except OverflowError:
        raise InputError("X holds a number beyond 1.8e308. Scale its column down.") from None


def _precision(cells: Matrix) -> tuple[float, float]:
    """The relative and the absolute error of the coarsest type of float among the cells.

    A float32 stands for its own shortest decimal, which is further from it than a float64's is.
    """
    kinds = set(map(type, cells.flat)) if cells.dtype == object else {cells.dtype.type}
    for kind in (np.float16, np.float32):
        if kind in kinds:
            return float(np.finfo(kind).eps), float(np.finfo(kind).smallest_subnormal)
    return EPSILON, TINY


def read_cells(X: Matrix) -> Matrix:
    """Check ``X``, and return it as an array or a CSR matrix whose cells keep their own type."""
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
    if X.shape[1] > _MAX_COLUMNS:
        raise InputError(
            f"X has {X.shape[1]:,} columns, and the limit is {_MAX_COLUMNS:,}. Drop the empty ones."
        )
    if X.dtype.kind not in _NUMBER_KINDS:
        raise InputError(
            f"X must hold real numbers, but its type is {X.dtype}. Encode it as numbers first."
        )
    if X.dtype == object:
        _check_all_numbers(X)
    return canonical(sparse.csr_array(X)) if sparse.issparse(X) else X


def _from_sequence(X: ArrayLike) -> np.ndarray:
    try:
        cells = np.asarray(X)
    except ValueError:
        raise InputError("The rows of X differ in length. Give each the same columns.") from None
    is_list = isinstance(X, list | tuple)
    if is_list and cells.dtype == np.float64 and (abs(cells) >= _WHOLE_FLOATS).any():
        return np.array(X, dtype=object)  # Large integers among floats would be rounded.
    return cells


def _from_frame(frame: Any) -> np.ndarray:
    """Join the columns of any library's data frame, in a type that changes none of their values."""
    columns = []
    for place, name in enumerate(frame.columns):
        column = np.asarray(frame.iloc[:, place] if hasattr(frame, "iloc") else frame[name])
        if column.dtype.kind not in _NUMBER_KINDS:
            raise InputError(
                f"Column {name!r} of X holds {column.dtype}, not numbers. Encode or drop it."
            )
        columns.append(column)
    if len({column.dtype for column in columns}) > 1:
        if all(map(_fits_float64, columns)):
            columns = [column.astype(np.float64, copy=False) for column in columns]
        else:
            columns = [np.fromiter(column, object, len(column)) for column in columns]
    return np.array(columns).T


def _fits_float64(column: np.ndarray) -> bool:
    """Whether the cells stand for the same numbers as float64. A float32's 0.1 does not."""
    if column.dtype.kind in "biu":
        return bool((abs(column.astype(np.float64)) < _WHOLE_FLOATS).all())
    return bool(column.dtype == np.float64)


def _check_all_numbers(cells: np.ndarray) -> None:
    if all(issubclass(kind, _NUMBER_TYPES) for kind in set(map(type, cells.flat))):
        return
    for (row, column), cell in np.ndenumerate(cells):
        if not isinstance(cell, _NUMBER_TYPES):
            raise InputError(
                f"X holds {cell!r:.40} in row {row}, column {column}, which is not a number. "
                "Encode, fill or drop it."
            )


def read_signs(y: ArrayLike, n_rows: int) -> np.ndarray:
    """Check ``y``, and return +1 for the later of its classes in sorted order, and else −1."""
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
    labels = labels.ravel()
    classes = check_signs(check_several(distinct_labels(labels)))
    if len(classes) > 2:
        raise InputError(
            f"y has {len(classes):,} classes, and check_separability needs two. Keep the rows of "
            "two classes, or pass y == label to set one class against the rest."
        )
    return np.where(labels == classes[1:], 1.0, -1.0)
