"""Reports: results that show themselves as aligned text, as HTML and as plain data."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

#: Control characters, the characters that reorder a line, and bytes that were never decoded.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
#: Unicode's categories for the characters that take no room: combining marks and formatting.
_ZERO_WIDTH = ("Mn", "Me", "Cf")


class TextTable(NamedTuple):
    """A table in a report. ``align`` is as for ``aligned``."""

    rows: Sequence[Sequence[str]]
    align: str = "<<"
    has_header: bool = False

    def html(self) -> str:
        signs = self.align.ljust(len(self.rows[0]), ">")
        sides = ["left" if sign == "<" else "right" for sign in signs]
        lines = []
        for index, row in enumerate(self.rows):
            tag = "th" if index == 0 and self.has_header else "td"
            cells = [
                f'<{tag} style="text-align:{side}">{_html(cell)}</{tag}>'
                for side, cell in zip(sides, row, strict=False)
            ]
            lines.append("<tr>" + "".join(cells) + "</tr>")
        return "<table>" + "".join(lines) + "</table>"


#: A piece of a report: a line of text, or a table.
Block = str | TextTable


class Report(ABC):
    """A result whose blocks a terminal prints as text, and a notebook shows as HTML."""

    notes: list[str]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON."""

    @abstractmethod
    def _blocks(self) -> Iterator[Block]:
        """Yield the report's lines and tables, in order."""

    def __repr__(self) -> str:
        return "\n".join(map(plain, lines_of(self)))

    def _repr_html_(self) -> str:
        content = "".join(html_of(self._blocks()))
        # The classes keep a notebook from reading a user's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def lines_of(report: Report) -> Iterator[str]:
    """Yield a report as lines of text."""
    for block in report._blocks():
        if isinstance(block, str):
            yield block
        else:
            yield from aligned(block.rows, block.align)


def html_of(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield each block as HTML. Empty lines are left out."""
    for block in blocks:
        if not isinstance(block, str):
            yield block.html()
        elif block:
            yield f"<p>{_html(block)}</p>"


def _html(text: str) -> str:
    return escape(plain(text))


def aligned(rows: Sequence[Sequence[str]], align: str = "") -> list[str]:
    """Lay rows of cells out as lines. ``align`` has ``<`` or ``>`` for each column, or else ``>``.

    >>> aligned([["class", "rows"], ["a", "7"]], "<")
    ['class  rows', 'a         7']
    """
    rows = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    sides = align.ljust(len(widths), ">")
    return ["  ".join(map(_padded, row, widths, sides)).rstrip() for row in rows]


def _padded(cell: str, width: int, side: str) -> str:
    spaces = " " * (width - _width(cell))
    return cell + spaces if side == "<" else spaces + cell


def _width(text: str) -> int:
    """Count the terminal's columns that a text fills. A Chinese character fills two."""
    if text.isascii():
        return len(text)
    n_wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    n_unseen = sum(unicodedata.category(character) in _ZERO_WIDTH for character in text)
    return len(text) + n_wide - n_unseen


def plain(text: str) -> str:
    r"""Spell out control characters, so that a terminal shows the text and does not obey it.

    >>> print(plain("a\x1b[31m\nb"))
    a\x1b[31m\nb
    """
    return _UNSAFE.sub(lambda found: repr(found[0])[1:-1], text)


def without_controls(text: str) -> str:
    """Do as ``plain`` does, but keep tabs and line breaks."""
    # The split puts the tabs and the line breaks at the odd places.
    pieces = re.split("(\r?\n|\t)", text)
    pieces[::2] = map(plain, pieces[::2])
    return "".join(pieces)


def percent(share: float) -> str:
    """Write a share to one decimal, but never as 100.0% for a model that still errs."""
    if share < 1:
        share = min(share, 0.999)
    return f"{share:.1%}"


def signed(weight: float) -> str:
    """Write a weight with its sign, to three digits or as a whole number.

    >>> signed(0.12345), signed(-1234.5)
    ('+0.123', '-1234')
    """
    return f"{weight:+.0f}" if 1000 <= abs(weight) < 1e9 else f"{weight:+.3g}"
