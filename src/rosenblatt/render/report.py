"""A result that shows itself as text, in a notebook, and as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from rosenblatt.render.text import aligned, plain


class TextTable(NamedTuple):
    rows: Sequence[Sequence[str]]
    align: str = "<<"  # as for `aligned`

    def html(self) -> str:
        sides = ["left" if side == "<" else "right" for side in self.align.ljust(len(self.rows[0]))]
        cell = '<td style="text-align:{}">{}</td>'.format
        rows = ("".join(map(cell, sides, map(_html, row))) for row in self.rows)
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
        blocks = filter(None, self._blocks())
        parts = (
            f"<p>{_html(each)}</p>" if isinstance(each, str) else each.html() for each in blocks
        )
        # The classes keep a notebook from reading a user's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def lines_of(report: Report) -> Iterator[str]:
    for block in report._blocks():
        yield from [block] if isinstance(block, str) else aligned(*block)


def _html(text: str) -> str:
    return escape(plain(text))
