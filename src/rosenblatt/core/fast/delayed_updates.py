"""The dual form for a Gram matrix that outgrows its cache.

The block is stored by column, as a *tile*, so that vector instructions work on many products side
by side while each is still summed left to right. Zeros are skipped, which changes no bit.

The plain loop moves every row's sum at each update, and reads all the data to do it. Here updates
wait in a list, and reach a block of rows only when it is visited, while it sits in the processor's
cache. Each sum still gets the same terms in the same order, so no bit of the result changes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rosenblatt.core.dual import GramRows, dual_pass
from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.learner import Learner, LoopState, PassResult
from rosenblatt.core.rows import Csr, Rows, Vector, add_rows, aligned_zeros, entries, entry


@compiled
def fill_tile(X: Rows, rows: Vector, tile: Vector) -> None:
    """Copy ``rows`` into the columns of a tile of zeros."""
    for column in range(unsigned(len(rows))):
        i = unsigned(rows[column])
        for k in entries(X, i):
            j, x = entry(X, i, k)
            tile[j, column] = x


@compiled
def append_row(X: Rows, i: int, stored: Csr, count: int) -> None:
    """Put row ``i`` without its zeros after the ``count`` rows of ``stored``, which has room."""
    end = stored.indptr[count]
    for k in entries(X, unsigned(i)):
        j, x = entry(X, unsigned(i), k)
        if x != 0:
            stored.indices[end], stored.data[end] = j, x
            end += 1
    stored.indptr[count + 1] = end


@compiled
def tile_dots(stored: Csr, first: int, tile: Vector, dots: Vector) -> None:
    """``dots[r, c]`` is row ``first + r`` of ``stored`` times column ``c`` of the tile."""
    x, features, columns = stored.data, stored.indices, range(unsigned(tile.shape[1]))
    for r in range(len(dots)):
        start, stop = stored.indptr[first + r], stored.indptr[first + r + 1]
        rest = stop - (stop - start) % 4
        out = dots[r]
        for c in columns:
            out[c] = 0
        for k in range(start, rest, 4):  # four at a time spares three loads and stores of `out`
            x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
            z0, z1 = tile[features[k]], tile[features[k + 1]]
            z2, z3 = tile[features[k + 2]], tile[features[k + 3]]
            for c in columns:
                out[c] = out[c] + x0 * z0[c] + x1 * z1[c] + x2 * z2[c] + x3 * z3[c]
        for k in range(rest, stop):
            x0, z0 = x[k], tile[features[k]]
            for c in columns:
                out[c] += x0 * z0[c]


_BLOCK = 96  # rows
_UPDATES_AT_ONCE = 256
_BYTES_AN_ENTRY = 12


class DotKernel(NamedTuple):
    """A kernel that is a function of dot products."""

    of_dots: Callable[[Vector, Vector, Vector], Vector]  # of x·z, x·x and z·z
    norms: Vector  # each row's x·x, if it needs them
    n_features: int
    megabytes: float  # that the waiting updates may take
    check: Callable[[Vector], object]  # sees new sums; it may raise, to end the run


class DelayedUpdates:
    """The same updates from the same loop, which reach the sums later."""

    def __init__(self, learner: Learner, kernel: DotKernel) -> None:
        self._X, self._kernel = learner.data.X, kernel
        self._y, self._weights, self._rule = learner.y, learner.weights, learner.rule
        n_rows, d = len(learner.y), kernel.n_features
        size = int(max(d, min(n_rows * d, kernel.megabytes * 2**20 / _BYTES_AN_ENTRY)))
        self._vectors = Csr(np.empty(size), np.empty(size, np.uint32), np.zeros(n_rows + 1, int))
        self._steps, self._norms = np.empty(n_rows), np.empty((n_rows, 1))
        self._count = self._left_in_block = 0
        self._received = np.zeros(n_rows, int)  # how many of the updates each sum has had
        self._block = np.empty(0, int)
        self._tile = aligned_zeros((d, _BLOCK))
        self._dots = aligned_zeros((_UPDATES_AT_ONCE, _BLOCK))
        self._block_sums, self._block_norms = np.zeros(_BLOCK), np.zeros(_BLOCK)
        # Every row has an empty Gram row at hand, so the loop itself moves no sum.
        self._no_gram = GramRows(np.empty((1, 0)), np.zeros(n_rows, int))

    def __call__(self, rows: Vector, state: LoopState) -> PassResult:
        if not self._left_in_block:
            if np.ptp(self._received[rows[:_BLOCK]]):  # a shuffle has mixed the blocks
                self.flush()
            self._load(rows[:_BLOCK])
            self._catch_up()
            self._left_in_block = len(self._block)
        rows, state = rows[: self._left_in_block], (*state[:2], 1)
        result = dual_pass(self._no_gram, self._y, self._weights, self._rule, rows, state)
        visited, _, updates, _, _ = result
        self._left_in_block -= visited
        if updates:
            self._add(int(rows[visited - 1]))
        return result

    def flush(self) -> None:
        """Bring all the sums up to date, which empties the list."""
        block, behind = self._block, np.flatnonzero(self._received < self._count)
        behind = behind[np.argsort(self._received[behind], kind="stable")]
        for alike in np.split(behind, np.flatnonzero(np.diff(self._received[behind])) + 1):
            for start in range(0, len(alike), _BLOCK):
                self._load(alike[start : start + _BLOCK])
                self._catch_up()
        self._received[:] = self._count = 0
        self._load(block)

    def _add(self, row: int) -> None:
        """List an update, which adds ``η·y·K(row, x)`` to the sum of every ``x``."""
        free = len(self._vectors.data) - self._vectors.indptr[self._count]
        if free < len(self._tile) or self._count == len(self._steps):
            self.flush()
        append_row(self._X, row, self._vectors, self._count)
        self._steps[self._count] = self._rule.eta * self._y[row]
        self._norms[self._count] = self._kernel.norms[row]
        self._count += 1
        self._catch_up()

    def _load(self, rows: Vector) -> None:
        self._block, self._tile_is_filled = rows.astype(int), False

    def _catch_up(self) -> None:
        """Bring the sums of the block up to date."""
        rows, sums, kernel = self._block, self._block_sums, self._kernel
        received = self._received[rows[0]]
        if received == self._count:
            return
        if not self._tile_is_filled:
            self._tile.fill(0)
            fill_tile(self._X, rows, self._tile)
            self._block_norms[: len(rows)], self._tile_is_filled = kernel.norms[rows], True
        sums[: len(rows)] = self._rule.sums[rows]
        for start in range(received, self._count, _UPDATES_AT_ONCE):
            part = slice(start, min(start + _UPDATES_AT_ONCE, self._count))
            dots = self._dots[: part.stop - start]
            tile_dots(self._vectors, start, self._tile, dots)
            values = kernel.of_dots(dots, self._norms[part], self._block_norms)
            add_rows(values, 0, len(values), self._steps[part], sums)
            kernel.check(sums[: len(rows)])
        self._rule.sums[rows], self._received[rows] = sums[: len(rows)], self._count
