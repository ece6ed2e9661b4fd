"""A block of delimited lines split by NumPy, several times faster than ``csv.reader``.

It takes only blocks in which every separator ends a cell, and gives the same columns.
"""

import numpy as np

from rosenblatt.io.table import TEXT, Column
from rosenblatt.limits import MAX_CELL_CHARACTERS

_MIN_LINES = 500  # below this, the calls for each column cost more than they save
_MAX_WORDS = 4  # of eight bytes; longer cells are seldom repeated, and are cut out one by one
_MASKS = np.array([256**size - 1 for size in range(9)], "<u8")
_ODD = np.uint64(0x9E3779B97F4A7C15)


def simple_columns(lines: list[str], width: int, sep: str, quote: str) -> list[Column] | None:
    """The columns, if each line has ``width`` cells and any quotes enclose a whole cell."""
    if len(lines) < _MIN_LINES or sep == " " or not sep.isascii():
        return None
    content = "".join(lines).encode()
    content += b"\n" * (not content.endswith(b"\n"))
    padded = np.frombuffer(content + bytes(8 * _MAX_WORDS), np.uint8)
    ends = np.flatnonzero((padded[: len(content)] == ord(sep)) | (padded[: len(content)] == 10))
    if len(ends) != width * len(lines) or content.count(b"\n") != len(lines):
        return None
    if (padded[ends[width - 1 :: width]] != 10).any():
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    ends[width - 1 :: width] -= padded[ends[width - 1 :: width] - 1] == 13
    if quotes := content.count(quote.encode()):
        is_quoted = (padded[starts] == ord(quote)) & (padded[ends - 1] == ord(quote))
        is_quoted &= ends - starts > 1
        if 2 * np.count_nonzero(is_quoted) != quotes:
            return None
        starts, ends = starts + is_quoted, ends - is_quoted
    if (ends - starts).max() > MAX_CELL_CHARACTERS:
        return None
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)  # the eight bytes from each byte
    return [_column(content, words, starts[j::width], ends[j::width]) for j in range(width)]


def _column(content: bytes, words: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Column:
    sizes = ends - starts
    offsets = range(0, max(1, sizes.max()), 8)
    if len(offsets) <= _MAX_WORDS:
        parts = [words[starts + at] & _MASKS[np.clip(sizes - at, 0, 8)] for at in offsets]
        keys = parts[0]
        for part in parts[1:]:
            keys = keys * _ODD + part
        firsts, codes = _first_appearances(keys)
        if all((part[firsts][codes] == part).all() for part in parts[1:]):  # no keys collided
            cells = np.column_stack([part[firsts] for part in parts]).view(f"S{8 * len(parts)}")
            values = list(map(str.strip, map(bytes.decode, cells.ravel().tolist())))
            return Column(np.array(values, TEXT), codes)
    spans = map(slice, starts.tolist(), ends.tolist())
    return Column.of_text(list(map(bytes.decode, map(content.__getitem__, spans))))


def _first_appearances(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row in which each distinct key first comes, in order; and each row's place among them."""
    order = np.argsort(keys)
    ordered = keys[order]
    is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    firsts = np.minimum.reduceat(order, np.flatnonzero(is_new))
    places = np.empty(len(firsts), np.min_scalar_type(len(firsts)))
    places[np.argsort(firsts)] = np.arange(len(firsts))
    codes = np.empty(len(keys), places.dtype)
    codes[order] = places[np.cumsum(is_new) - 1]
    return np.sort(firsts), codes
