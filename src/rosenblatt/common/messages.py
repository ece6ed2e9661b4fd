"""The text of errors and notes, in the user's language, with options and places kept as data.

Python shows an option as ``header=False``. The command line spells the same one as a flag.
"""

import ast
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

LANGUAGES = ("en", "zh")

language = ContextVar("language", default="en")


def speak(lang: str) -> str:
    """For the rest of this context, which is one command's."""
    language.set(lang)
    return lang


def translated(text: str) -> str:
    """Our own words, never a user's. What has no translation stays in English."""
    return text if language.get() == "en" else catalogue(language.get()).get(text, text)


@cache
def catalogue(lang: str) -> dict[str, str]:
    import tomllib
    from importlib.resources import files

    return tomllib.loads((files(__package__) / f"{lang}.toml").read_text("utf-8"))


_FIELD = re.compile(r"\{(\w+)(?:=(.*?))?\}")


@dataclass(frozen=True)
class Option:
    name: str
    value: Any = None  # None names the option alone

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


@dataclass(frozen=True)
class Location:
    source: str
    line: int | None = None
    column: str | None = None
    unit: str = "line"  # what ``line`` counts

    def __str__(self) -> str:
        line = "" if self.line is None else translated(f", {self.unit} {{}}").format(self.line)
        column = (
            "" if self.column is None else translated(", column {}").format(quoted(self.column))
        )
        return self.source + line + column


class Message(str):
    """Text made of parts. ``+`` keeps them; an f-string keeps only Python's spelling."""

    parts: tuple[str | Option | Location, ...]

    def __new__(cls, *parts: str | Option | Location) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(each for part in parts for each in getattr(part, "parts", [part]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def spelt(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(p) if isinstance(p, Option) else str(p) for p in self.parts)


class Caution(Message):
    """A note that signals danger. In Python it is also a warning."""


#: Takes a remark for the user: something guessed, filled in or left out.
Note = Callable[[str], None]


def no_note(text: str) -> None:
    """For side work, whose remarks would be taken for the result's."""


def hint(template: str, **values: Any) -> Message:
    """Our own words, never a user's, in which each ``{name}`` or ``{name=value}`` is an option.

    >>> hint("Pass {header=False}, {label} or {drop}.", drop=["id"])
    "Pass header=False, label= or drop=['id']."
    """
    return tr(template, **{name: Option(name, value) for name, value in values.items()})


def tr(template: str, /, **values: Any) -> Message:
    """Our own words in the user's language. A field takes its value, or else names an option.

    >>> tr("{name} has {rows} rows. Try {scale=True}.", name="{a}", rows=1200)
    '{a} has 1,200 rows. Try scale=True.'
    """
    first, *rest = _FIELD.split(translated(template))
    parts: list[Any] = [first]
    for name, literal, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        value = values.get(name, Option(name))
        if literal:
            value = Option(name, ast.literal_eval(literal))
        elif not isinstance(value, str | Option | Location):
            value = f"{value:,}" if isinstance(value, int) else str(value)
        parts += [value, text]
    return Message(*parts)


def joined(texts: Sequence[str]) -> Message:
    """``", ".join``, which keeps the parts."""
    return Message(*[each for text in texts for each in (translated(", "), text)][1:])


def shortened(text: str, most: int = 48) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str, most: int = 60) -> str:
    """Users' text for a message: short, on one line, with control characters spelt out."""
    return repr(shortened(text, most))


def listed(names: Sequence[str], most: int = 12) -> str:
    more = tr(" and {count} more", count=len(names) - most) if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "epoch"), counted(1518, "update")
    ('1 epoch', '1,518 updates')
    """
    is_english = (word := translated(f"1 {noun}")[2:]) == noun
    return f"{number:,} {word}{'s' if is_english and number != 1 else ''}"
