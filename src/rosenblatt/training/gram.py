"""Rows of the Gram matrix, computed when first needed and kept while there is room."""

from typing import Any

import numpy as np

from rosenblatt.core.dual import GramRows
from rosenblatt.data.arrays import Matrix, dense, squared_norms
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.models.kernel import Kernel

_BYTES_AN_EXACT_VALUE = 64


class Gram:
    """The Gram matrix of ``X``, never held whole."""

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        if kernel.kind == "precomputed" and X.shape[0] != X.shape[1]:
            raise InputError(
                f"A precomputed kernel must be square, rows × rows; this one is {X.shape}."
            )
        self.X, self.kernel = X, kernel
        self._norms = squared_norms(X) if kernel.kind == "rbf" else None

    def row(self, i: int) -> np.ndarray:
        """Always computed alone, so that its rounding does not depend on the cache's size."""
        if self.kernel.kind == "precomputed":
            return dense(self.X[:, [i]])[:, 0]
        values = self.kernel(self.X[i : i + 1], self.X, self._norms)[0]
        if values.dtype != object and not np.isfinite(values).all():
            if callable(self.kernel.kind):
                raise InputError(f"The kernel returned NaN or infinity for row {i}.")
            raise ScoreOverflowError("in the kernel")
        return values


class GramCache:
    """At most ``megabytes`` of Gram rows, and at least one. The oldest makes way."""

    def __init__(self, gram: Gram, megabytes: float, dtype: Any) -> None:
        n = gram.X.shape[0]
        row_bytes = n * (_BYTES_AN_EXACT_VALUE if dtype is object else 8)
        slots = max(1, min(n, int(megabytes * 2**20 / row_bytes)))
        self._gram = gram
        self._owners = np.full(slots, -1)
        self._next_slot = 0
        self.at_hand = GramRows(np.empty((slots, n), dtype), np.full(n, -1))

    def row(self, i: int) -> np.ndarray:
        values, slot_of = self.at_hand
        if slot_of[i] < 0:
            slot, self._next_slot = self._next_slot, (self._next_slot + 1) % len(values)
            if self._owners[slot] >= 0:
                slot_of[self._owners[slot]] = -1
            values[slot] = self._gram.row(i)
            self._owners[slot], slot_of[i] = i, slot
        return values[slot_of[i]]
