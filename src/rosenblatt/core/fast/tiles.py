"""Dot products of many rows with a block of rows, each the same to the bit as ``rows.dot``.

The block is stored by column, as a *tile*, so that vector instructions work on many products side
by side while each is still summed left to right. Zeros are skipped, which changes no bit.
"""

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.rows import Csr, Rows, Vector, entries, entry


@compiled
def fill_tile(X: Rows, rows: Vector, tile: Vector) -> None:
    """Copy ``rows`` into the columns of a tile of zeros."""
    for place in range(unsigned(len(rows))):
        i = unsigned(rows[place])
        for k in entries(X, i):
            j, x = entry(X, i, k)
            tile[j, place] = x


@compiled
def append_row(X: Rows, i: int, kept: Csr, count: int) -> None:
    """Store row ``i`` without its zeros after the ``count`` rows of ``kept``, which has room."""
    end = kept.indptr[count]
    for k in entries(X, unsigned(i)):
        j, x = entry(X, unsigned(i), k)
        if x != 0:
            kept.indices[end], kept.data[end] = j, x
            end += 1
    kept.indptr[count + 1] = end


@compiled
def tile_dots(kept: Csr, first: int, tile: Vector, dots: Vector) -> None:
    """``dots[r, c]`` is row ``first + r`` of ``kept`` times column ``c`` of the tile."""
    x, columns, places = kept.data, kept.indices, range(unsigned(tile.shape[1]))
    for r in range(len(dots)):
        start, stop = kept.indptr[first + r], kept.indptr[first + r + 1]
        rest = stop - (stop - start) % 4
        out = dots[r]
        for c in places:
            out[c] = 0
        for k in range(start, rest, 4):  # four at a time spares three loads and stores of `out`
            x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
            z0, z1 = tile[columns[k]], tile[columns[k + 1]]
            z2, z3 = tile[columns[k + 2]], tile[columns[k + 3]]
            for c in places:
                out[c] = out[c] + x0 * z0[c] + x1 * z1[c] + x2 * z2[c] + x3 * z3[c]
        for k in range(rest, stop):
            x0, z0 = x[k], tile[columns[k]]
            for c in places:
                out[c] += x0 * z0[c]
