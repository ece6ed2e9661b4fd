"""The rows a = y·(x, 1): in floats, with a bound on their error, and exactly."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from rosenblatt.common.arrays import Matrix, check_finite
from rosenblatt.common.rationals import rational
from rosenblatt.errors import InputError
from rosenblatt.separability.deadline import Deadline

# Twice the error of one rounding, which leaves room for the rounding of the bounds themselves.
EPSILON = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).tiny)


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
            used = np.zeros(self.n_features, bool)
            used[cells.indices] = True
            used[0] = True  # a matrix of zeros keeps a column
            self.columns = np.flatnonzero(used)
            if not used.all():
                cells = cells[:, self.columns]
                self.X = _as_floats(cells)
            largest = np.zeros(len(self.columns))
            np.maximum.at(largest, self.X.indices, abs(self.X.data))
            self.most_terms = int(np.diff(cells.indptr).max()) + 1
        else:
            self.columns = np.arange(self.n_features)
            largest = np.maximum(self.X.max(axis=0), -self.X.min(axis=0))
            self.most_terms = self.n_features + 1
        self.cells = cells
        self.count, self.width = len(signs), len(self.columns) + 1
        self.scales = np.append(largest, 1.0)  # each column's largest magnitude
        # A cell's float is within cell_error·|cell| + cell_floor of the number it stands for.
        self.cell_error, self.cell_floor = _precision(cells)

    def scores(self, plane: np.ndarray) -> np.ndarray:
        return self.signs * (self.X @ plane[:-1] + plane[-1])

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """Σ weight·a over all rows."""
        signed = weights * self.signs
        return np.append(signed @ self.X, signed.sum())

    def take(self, indices: Any) -> Matrix:
        signs = self.signs[indices, None]
        if self.is_sparse:
            block = sparse.hstack([self.X[indices], sparse.csr_array(abs(signs))], format="csr")
            block.data *= np.repeat(signs, np.diff(block.indptr))
            return block
        return np.hstack([self.X[indices] * signs, signs])

    def score_error(self, plane: np.ndarray, indices: np.ndarray | None = None) -> Any:
        """How far ``scores`` can be from the exact scores: for each given row, or for any row.

        A sum of m products, in any order, is off by at most about m·ε/2 times Σ|a·v|. The cells
        and the plane are themselves rounded, and each product may underflow.
        """
        size = abs(plane)
        reach = 2 * (self.scales if indices is None else abs(self.take(indices))) @ size
        relative = (self.most_terms + 4) * EPSILON + self.cell_error
        underflow = self.cell_floor * size.sum() + (TINY * (self.scales + 1)).sum()
        return relative * reach / 2 + underflow  # infinite wherever a score might overflow

    def count_cells(self, indices: Any) -> int:
        if self.is_sparse:
            return int((np.diff(self.X.indptr)[indices] + 1).sum())
        return len(indices) * self.width

    def stored(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns where x is not zero, and its cells there."""
        if self.is_sparse:
            span = slice(*self.cells.indptr[index : index + 2])
            kept = np.flatnonzero(self.cells.data[span])
            return self.cells.indices[span][kept], self.cells.data[span][kept]
        columns = np.flatnonzero(self.cells[index])
        return columns, self.cells[index, columns]

    def exact(self, index: int) -> dict[int, fmpq]:
        """A row's entries that are not zero, by column."""
        columns, cells = self.stored(index)
        sign = int(self.signs[index])
        values = (sign * value for value in self.rationals(cells))
        return {**dict(zip(columns.tolist(), values, strict=True)), self.width - 1: fmpq(sign)}

    def exact_scores(self, plane: Any, indices: np.ndarray) -> Iterator[tuple[int, fmpq]]:
        """Each row's index and score under a rational plane. Repeated rows appear once."""
        for index in self.distinct(indices):
            products = (value * plane[column] for column, value in self.exact(index).items())
            yield index, sum(products, fmpq())

    def distinct(self, indices: np.ndarray) -> Iterator[int]:
        seen = set()
        for index in indices.tolist():
            self.deadline.check()
            columns, cells = self.stored(index)
            key = (self.signs[index], columns.tobytes(), cells.tobytes())
            if key not in seen:
                seen.add(key)
                yield index

    def rationals(self, numbers: Iterable[Any]) -> Iterator[fmpq]:
        for place, number in enumerate(numbers):
            if place % 4096 == 0:
                self.deadline.check()
            yield rational(number)


def _as_floats(cells: Matrix) -> Matrix:
    try:
        return cells.astype(np.float64, copy=False)
    except OverflowError:
        raise InputError("X holds a number beyond 1.8e308. Scale its column down.") from None


def _precision(cells: Matrix) -> tuple[float, float]:
    """A float32 stands for its own shortest decimal, which is further from it than a float64's."""
    kinds = set(map(type, cells.flat)) if cells.dtype == object else {cells.dtype.type}
    for kind in (np.float16, np.float32):
        if kind in kinds:
            return float(np.finfo(kind).eps), float(np.finfo(kind).smallest_subnormal)
    return EPSILON, TINY
