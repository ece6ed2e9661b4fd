"""Reports: results that show themselves as aligned text, as HTML and as plain data."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape
from typing import Any, NamedTuple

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


class Bar(str):
    """A size drawn in characters, which a page may draw otherwise."""


class TextTable(NamedTuple):
    rows: Sequence[Sequence[str]]
    align: str = "<<"  # as for `aligned`
    has_header: bool = False

    def html(self) -> str:
        sides = ["left" if side == "<" else "right" for side in self.align.ljust(len(self.rows[0]))]
        cell = '<{0} style="text-align:{1}">{2}</{0}>'.format
        tags = ["th" if self.has_header else "td"] + ["td"] * len(self.rows)
        rows = (
            "".join(map(partial(cell, tag), sides, map(_html, row)))
            for tag, row in zip(tags, self.rows, strict=False)
        )
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


Block = str | TextTable


class Report(ABC):
    notes: list[str]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON."""

    @abstractmethod
    def _blocks(self) -> Iterator[Block]: ...

    def __repr__(self) -> str:
        return "\n".join(map(plain, lines_of(self)))

    def _repr_html_(self) -> str:
        parts = html_of(self._blocks())
        # The classes keep a notebook from reading a user's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_of(blocks: Iterable[Block]) -> Iterator[str]:
    for block in filter(None, blocks):
        yield f"<p>{_html(block)}</p>" if isinstance(block, str) else block.html()


def lines_of(report: Report) -> Iterator[str]:
    for block in report._blocks():
        yield from [block] if isinstance(block, str) else aligned(block.rows, block.align)


def _html(text: str) -> str:
    if isinstance(text, Bar):
        return f'<span class="bar">{escape(text)}</span>'
    return escape(plain(text))
