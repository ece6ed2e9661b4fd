"""What the page is built of. Each part is plain data, which a macro of ``parts.html`` draws.

Wherever a part holds text, that may be a string, which is escaped, or ``Markup``, or another part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from rosenblatt.tables.report.page.words import say


@cache
def templates() -> Environment:
    loader = PackageLoader(__package__, "assets")
    return Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


class Part:
    macro: ClassVar[str]

    def __html__(self) -> str:
        """Jinja calls this wherever a template shows the part."""
        macros = templates().get_template("parts.html").module
        return getattr(macros, self.macro)(self)


#: Among the parts of a section, a card or a fold, a string is a paragraph.
Content = str | Part


@dataclass(frozen=True)
class Section(Part):
    macro = "section"

    #: Its id in the page.
    key: str
    title: str
    parts: Sequence[Content]


@dataclass(frozen=True)
class Fold(Part):
    """Parts that the reader must open to see."""

    macro = "fold"

    title: str
    parts: Sequence[Content]


@dataclass(frozen=True)
class Card(Part):
    macro = "card"

    title: str
    parts: Sequence[Content]
    #: What stands beside the title.
    aside: Content = ""


@dataclass(frozen=True)
class Gallery(Part):
    """Parts side by side, as far as there is room. The size is that of each part."""

    macro = "gallery"

    parts: Sequence[Part]
    size: Literal["small", "half", "whole"] = "half"


@dataclass(frozen=True)
class Figure(Part):
    macro = "figure"

    picture: Part
    caption: str


@dataclass(frozen=True)
class Bullets(Part):
    macro = "bullets"

    items: Sequence[str]


@dataclass(frozen=True)
class Heading:
    """The head of a table's column. The columns share the table's width in proportion."""

    text: str
    width: int
    is_number: bool = False


@dataclass(frozen=True)
class Listing(Part):
    """A table. The first cell of a row names it."""

    macro = "listing"

    headings: Sequence[Heading]
    rows: Sequence[Sequence[Content]]
    #: The index of a row to highlight.
    marked: int | None = None

    @property
    def longest_figure(self) -> int:
        """The most characters beside any bar. Each gets as much room, so that the bars line up."""
        lengths = [0]
        for row in self.rows:
            for cell in row:
                content = cell.content if isinstance(cell, Noted) else cell
                if isinstance(content, Meter | SignedBar):
                    lengths.append(len(content.text))
        return max(lengths)


@dataclass(frozen=True)
class Facts(Part):
    """Terms, each with what there is to say of it."""

    macro = "facts"

    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Noted(Part):
    """A text or a part, with a remark in small print below it."""

    macro = "noted"

    content: Content
    remark: str


@dataclass(frozen=True)
class Meter(Part):
    """A bar that fills a share of its track, beside its figure."""

    macro = "meter"

    share: float
    text: str
    is_muted: bool = False


@dataclass(frozen=True)
class SignedBar(Part):
    """A bar from 0 to ``value`` on a track from ``low`` to ``high``, beside its figure."""

    macro = "signed_bar"

    value: float
    low: float
    high: float
    text: str

    def place(self, value: float) -> float:
        """How far along the track a value lies, in per cent."""
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 2)


@dataclass(frozen=True)
class Verdict:
    """The answer with which the page opens."""

    #: "good", "mixed" or "bad".
    tone: str
    headline: str
    paragraphs: Sequence[str]
    #: The model beside guessing.
    comparison: Figure


def comparison(measure: str, model: Meter, guessing: Meter, caption: str) -> Figure:
    """The model beside guessing, by one measure."""
    headings = [Heading(say("Method"), 1), Heading(measure, 2)]
    rows: list[list[Content]] = [[say("The model"), model], [say("Guessing"), guessing]]
    return Figure(Listing(headings, rows), caption)
