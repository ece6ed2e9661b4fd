"""Text for a terminal: users' words made harmless, and tables in aligned columns."""

import re
import unicodedata
from collections.abc import Sequence

# Control characters, the ones that reorder a line, and bytes that never decoded.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    r"""One line of text that a terminal shows and does not obey.

    >>> print(plain("a\x1b[31m\nb"))
    a\x1b[31m\nb
    """
    return _UNSAFE.sub(lambda found: repr(found[0])[1:-1], text)


def without_controls(text: str) -> str:
    """As ``plain``, but with its tabs and line breaks."""
    pieces = re.split("(\r?\n|\t)", text)
    return "".join(piece if place % 2 else plain(piece) for place, piece in enumerate(pieces))


def percent(share: float) -> str:
    """To one decimal, but never 100.0% for a model that still errs."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def signed(weight: float) -> str:
    """
    >>> signed(0.12345), signed(-1234.5)
    ('+0.123', '-1234')
    """
    return f"{weight:+.0f}" if 1000 <= abs(weight) < 1e9 else f"{weight:+.3g}"


def aligned(rows: Sequence[Sequence[str]], align: str = "") -> list[str]:
    """Rows of cells as lines. ``align`` has ``<`` or ``>`` for each column; the rest are ``>``.

    >>> aligned([["class", "rows"], ["a", "7"]], "<")
    ['class  rows', 'a         7']
    """
    rows = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    sides = align.ljust(len(widths), ">")

    def padded(cell: str, width: int, side: str) -> str:
        spaces = " " * (width - _width(cell))
        return cell + spaces if side == "<" else spaces + cell

    return ["  ".join(map(padded, row, widths, sides)).rstrip() for row in rows]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.category(c) in ("Mn", "Me", "Cf") for c in text)
