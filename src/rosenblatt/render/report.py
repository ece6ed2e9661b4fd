"""A result that shows itself as text, in a notebook, and as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape
from typing import Any, NamedTuple

from rosenblatt.render.text import aligned, plain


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
