"""The dual form for a Gram matrix that outgrows its cache.

The plain loop moves every row's sum at each update, and reads all the data to do it. Here updates
wait in a list. They reach a *block* of rows only when it is visited, while it sits in the
processor's cache. Each sum still gets the same terms in the same order, so no bit changes.

A block is stored by column, as a *tile*. Vector instructions can then work on many dot products
side by side, while each is still summed left to right. Zeros are skipped, which changes no bit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rosenblatt.core.dual import GramRows, dual_pass
from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.learner import Learner, LoopState, PassResult
from rosenblatt.core.rows import Csr, Rows, Vector, add_rows, aligned_zeros, entries, entry

_BLOCK_ROWS = 96
_UPDATES_AT_ONCE = 256
#: An entry of a waiting row is a float64 and its uint32 column.
_BYTES_PER_ENTRY = 12


class DotKernel(NamedTuple):
    """A kernel that is a function of dot products."""

    #: Computes the kernel from x·z, x·x and z·z.
    of_dots: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    #: Each row's x·x, or zeros if the kernel does not need them.
    norms: Vector
    n_features: int
    #: The memory that the waiting updates may take.
    megabytes: float
    #: Is shown all new sums, and may raise to end the run.
    check: Callable[[Vector], object]


class DelayedUpdates:
    """A ``Loop`` that makes the updates of ``dual_pass``, and lets them reach the sums later."""

    def __init__(self, learner: Learner, kernel: DotKernel) -> None:
        self._X = learner.data.X
        self._y = learner.y
        self._weights = learner.weights
        self._rule = learner.rule
        self._kernel = kernel
        n_rows = len(learner.y)
        n_features = kernel.n_features
        # Every row has an empty Gram row cached, so ``dual_pass`` itself moves no sum.
        self._no_gram = GramRows(np.empty((1, 0)), np.zeros(n_rows, int))

        # The waiting updates: the row of each, its step η·y, and its x·x. One row always fits.
        allowed_entries = kernel.megabytes * 2**20 / _BYTES_PER_ENTRY
        n_entries = int(max(n_features, min(n_rows * n_features, allowed_entries)))
        self._waiting_rows = Csr(
            data=np.empty(n_entries),
            indices=np.empty(n_entries, np.uint32),
            indptr=np.zeros(n_rows + 1, int),
        )
        self._waiting_steps = np.empty(n_rows)
        self._waiting_norms = np.empty((n_rows, 1))
        self._n_waiting = 0
        # How many of the waiting updates each row's sum has had.
        self._received = np.zeros(n_rows, int)

        # The block that is being visited.
        self._block = np.empty(0, int)
        self._left_in_block = 0
        self._tile = aligned_zeros((n_features, _BLOCK_ROWS))
        self._tile_is_filled = False
        self._block_sums = np.zeros(_BLOCK_ROWS)
        self._block_norms = np.zeros(_BLOCK_ROWS)
        self._dots = aligned_zeros((_UPDATES_AT_ONCE, _BLOCK_ROWS))

    def __call__(self, rows: Vector, state: LoopState) -> PassResult:
        """Visit rows up to the next update, or to the end of the block."""
        if self._left_in_block == 0:
            self._begin_block(rows[:_BLOCK_ROWS])
        rows = rows[: self._left_in_block]
        visits, loss, _ = state
        one_update = (visits, loss, 1)
        result = dual_pass(self._no_gram, self._y, self._weights, self._rule, rows, one_update)

        visited, _, updates, _, _ = result
        self._left_in_block -= visited
        if updates:
            self._add(int(rows[visited - 1]))
        return result

    def flush(self) -> None:
        """Bring all the sums up to date, which empties the list."""
        current_block = self._block
        # The rows of a block must all have received the same updates, so group them by that.
        behind = np.flatnonzero(self._received < self._n_waiting)
        behind = behind[np.argsort(self._received[behind], kind="stable")]
        group_starts = np.flatnonzero(np.diff(self._received[behind])) + 1
        for group in np.split(behind, group_starts):
            for start in range(0, len(group), _BLOCK_ROWS):
                self._set_block(group[start : start + _BLOCK_ROWS])
                self._catch_up()
        self._received[:] = 0
        self._n_waiting = 0
        self._set_block(current_block)

    def _begin_block(self, rows: Vector) -> None:
        is_mixed = np.ptp(self._received[rows]) > 0  # as after a shuffle
        if is_mixed:
            self.flush()
        self._set_block(rows)
        self._catch_up()
        self._left_in_block = len(rows)

    def _set_block(self, rows: Vector) -> None:
        self._block = rows.astype(int)
        self._tile_is_filled = False

    def _add(self, row: int) -> None:
        """List an update, which adds ``η·y·K(row, x)`` to the sum of every ``x``."""
        free_entries = len(self._waiting_rows.data) - self._waiting_rows.indptr[self._n_waiting]
        if free_entries < self._kernel.n_features or self._n_waiting == len(self._waiting_steps):
            self.flush()
        append_row(self._X, row, self._waiting_rows, self._n_waiting)
        self._waiting_steps[self._n_waiting] = self._rule.eta * self._y[row]
        self._waiting_norms[self._n_waiting] = self._kernel.norms[row]
        self._n_waiting += 1
        self._catch_up()

    def _catch_up(self) -> None:
        """Give the sums of the block the waiting updates that they have not had."""
        rows = self._block
        received = self._received[rows[0]]
        if received == self._n_waiting:
            return
        if not self._tile_is_filled:
            self._tile.fill(0)
            fill_tile(self._X, rows, self._tile)
            self._block_norms[: len(rows)] = self._kernel.norms[rows]
            self._tile_is_filled = True

        sums = self._block_sums[: len(rows)]  # the last block may be short
        sums[:] = self._rule.sums[rows]
        for start in range(received, self._n_waiting, _UPDATES_AT_ONCE):
            stop = min(start + _UPDATES_AT_ONCE, self._n_waiting)
            dots = self._dots[: stop - start]
            tile_dots(self._waiting_rows, start, self._tile, dots)
            values = self._kernel.of_dots(dots, self._waiting_norms[start:stop], self._block_norms)
            add_rows(values, 0, len(values), self._waiting_steps[start:stop], self._block_sums)
            self._kernel.check(sums)
        self._rule.sums[rows] = sums
        self._received[rows] = self._n_waiting


@compiled
def fill_tile(X: Rows, rows: Vector, tile: np.ndarray) -> None:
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
            stored.indices[end] = j
            stored.data[end] = x
            end += 1
    stored.indptr[count + 1] = end


@compiled
def tile_dots(stored: Csr, first: int, tile: np.ndarray, dots: np.ndarray) -> None:
    """Fill ``dots[r, c]`` with row ``first + r`` of ``stored`` times column ``c`` of the tile."""
    values, features, indptr = stored
    columns = range(unsigned(tile.shape[1]))
    for r in range(len(dots)):
        out = dots[r]
        for c in columns:
            out[c] = 0

        # Taking four entries at a time spares three loads and stores of ``out``.
        start = indptr[first + r]
        stop = indptr[first + r + 1]
        end_of_fours = stop - (stop - start) % 4
        for k in range(start, end_of_fours, 4):
            x0 = values[k]
            x1 = values[k + 1]
            x2 = values[k + 2]
            x3 = values[k + 3]
            z0 = tile[features[k]]
            z1 = tile[features[k + 1]]
            z2 = tile[features[k + 2]]
            z3 = tile[features[k + 3]]
            for c in columns:
                out[c] = out[c] + x0 * z0[c] + x1 * z1[c] + x2 * z2[c] + x3 * z3[c]
        for k in range(end_of_fours, stop):
            x = values[k]
            z = tile[features[k]]
            for c in columns:
                out[c] += x * z[c]
