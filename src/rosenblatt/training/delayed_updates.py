"""The dual's fast path for a Gram matrix that outgrows the cache.

The plain loop moves every row's sum at each update, and reads all the data to do it. Here updates
wait in a list, and reach a block of rows only when it is visited, while it sits in the processor's
cache. Each sum still gets the same terms in the same order, so no bit of the result changes.
"""

import numpy as np

from rosenblatt.core.fast.alignment import aligned_zeros
from rosenblatt.core.fast.tiles import append_row, fill_tile, tile_dots
from rosenblatt.core.products import add_rows
from rosenblatt.core.rows import Csr
from rosenblatt.training.gram import Gram, check_overflow

BLOCK = 96  # rows
_UPDATES_AT_ONCE = 256
_BYTES_AN_ENTRY = 12


class Backlog:
    """Updates that have not reached all of ``sums`` yet, in about ``megabytes`` at most."""

    def __init__(self, gram: Gram, sums: np.ndarray, megabytes: float) -> None:
        self._gram, self._sums = gram, sums
        self._form, width = gram.form, gram.form.dataset.n_features
        room = int(max(width, min(gram.size * width, megabytes * 2**20 / _BYTES_AN_ENTRY)))
        self._vectors = Csr(np.empty(room), np.empty(room, np.uint32), np.zeros(gram.size + 1, int))
        self._steps, self._norms = np.empty(gram.size), np.empty((gram.size, 1))
        self._count = 0
        self._received = np.zeros(gram.size, int)  # how many of the updates each sum has had
        self._block = np.empty(0, int)
        self._tile = aligned_zeros((width, BLOCK))
        self._dots = aligned_zeros((_UPDATES_AT_ONCE, BLOCK))
        self._block_sums, self._block_norms = np.zeros(BLOCK), np.zeros(BLOCK)

    def open(self, rows: np.ndarray) -> None:
        """Bring the sums of at most ``BLOCK`` rows up to date, and keep them so."""
        if np.ptp(self._received[rows]):  # a shuffle has mixed the blocks
            self.settle()
        self._load(rows)
        self._catch_up()

    def add(self, row: int, step: float) -> None:
        """An update, which adds ``step·K(row, x)`` to the sum of every ``x``."""
        vectors = self._vectors
        room = len(vectors.data) - vectors.indptr[self._count]
        if room < len(self._tile) or self._count == len(self._steps):
            self.settle()
        append_row(self._form.rows, row, vectors, self._count)
        self._steps[self._count], self._norms[self._count] = step, self._gram.norms[row]
        self._count += 1
        self._catch_up()

    def settle(self) -> None:
        """Bring all the sums up to date, which empties the list."""
        block, behind = self._block, np.flatnonzero(self._received < self._count)
        behind = behind[np.argsort(self._received[behind], kind="stable")]
        for alike in np.split(behind, np.flatnonzero(np.diff(self._received[behind])) + 1):
            for start in range(0, len(alike), BLOCK):
                self._load(alike[start : start + BLOCK])
                self._catch_up()
        self._received[:] = self._count = 0
        self._load(block)

    def _load(self, rows: np.ndarray) -> None:
        self._block, self._tile_is_filled = rows.astype(int), False

    def _catch_up(self) -> None:
        rows, sums, kernel = self._block, self._block_sums, self._gram.kernel
        received = self._received[rows[0]]
        if received == self._count:
            return
        if not self._tile_is_filled:
            self._tile.fill(0)
            fill_tile(self._form.rows, rows, self._tile)
            self._block_norms[: len(rows)], self._tile_is_filled = self._gram.norms[rows], True
        sums[: len(rows)] = self._sums[rows]
        for start in range(received, self._count, _UPDATES_AT_ONCE):
            part = slice(start, min(start + _UPDATES_AT_ONCE, self._count))
            dots = self._dots[: part.stop - start]
            tile_dots(self._vectors, start, self._tile, dots)
            values = kernel.of_dots(dots, self._norms[part], self._block_norms)
            add_rows(values, 0, len(values), self._steps[part], sums)
            self._form.progress.advance(0)
        self._sums[rows], self._received[rows] = check_overflow(sums[: len(rows)]), self._count
