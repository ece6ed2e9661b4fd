"""Dot products of many rows with a block of rows, each the same to the bit as ``rows.dot``.

The block is stored by column, as a *tile*, so that vector instructions work on many products side
by side while each is still summed left to right. Zeros are skipped, which changes no bit.
"""

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.rows import Csr, Rows, Vector, entries, entry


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
