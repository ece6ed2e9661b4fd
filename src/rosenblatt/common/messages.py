"""The words that a user reads: their translation, and the options and places that they name.

The source is in English, and that text is the key into a catalogue such as ``zh.toml``.
An option stays data until it is shown: Python spells it ``header=False``, and the command line
spells it as a flag.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Self

LANGUAGES = ("en", "zh")

#: A template's field: ``{name}``, or ``{name=literal}``.
_FIELD = re.compile(r"\{(\w+)(?:=(.*?))?\}")

#: The language of the running command.
language = ContextVar("language", default="en")

#: A function that passes a remark to the user, about something guessed, filled in or left out.
Note = Callable[[str], None]


def no_note(text: str) -> None:
    """Drop a remark. It is for side work, whose remarks a user would take to be the result's."""


def speak(lang: str) -> str:
    """Use this language for the rest of the command, and return it."""
    language.set(lang)
    return lang


@contextmanager
def speaking(lang: str) -> Iterator[None]:
    """Use this language within a ``with`` block."""
    token = language.set(lang)
    try:
        yield
    finally:
        language.reset(token)


@cache
def catalogue(lang: str) -> dict[str, str]:
    """Read a language's translations, keyed by their English."""
    import tomllib
    from importlib.resources import files

    path = files(__package__) / f"{lang}.toml"
    return tomllib.loads(path.read_text("utf-8"))


def translated(text: str, context: str = "") -> str:
    """Translate our own words, never a user's. What the catalogue lacks stays in English.

    Where one English text has two meanings, the line ``"text [context]"`` holds the second.

    >>> with speaking("zh"):
    ...     translated("Start") == translated("Start", context="first")
    False
    """
    lang = language.get()
    if lang == "en":
        return text
    lines = catalogue(lang)
    usual = lines.get(text, text)
    return lines.get(f"{text} [{context}]", usual) if context else usual


@dataclass(frozen=True)
class Option:
    """An option that a message names, alone or with a value."""

    name: str
    value: object = None

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.name}="
        return f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class Location:
    """A place in the user's data."""

    source: str
    line: int | None = None
    column: str | None = None
    #: What ``line`` counts, such as "line" or "row".
    unit: str = "line"

    def __str__(self) -> str:
        text = self.source
        if self.line is not None:
            text += translated(f", {self.unit} {{}}").format(self.line)
        if self.column is not None:
            text += translated(", column {}").format(quoted(self.column))
        return text


class Message(str):
    """A string that remembers the options and places in it.

    Join messages with ``+``, which keeps those parts. An f-string would lose them.
    """

    parts: tuple[str | Option | Location, ...]

    def __new__(cls, *parts: str | Option | Location) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        flat_parts: list[str | Option | Location] = []
        for part in parts:
            if isinstance(part, Message):
                flat_parts.extend(part.parts)
            else:
                flat_parts.append(part)
        message.parts = tuple(flat_parts)
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def spelt(self, spell: Callable[[Option], str]) -> str:
        """Return the text, with each option written by ``spell``."""
        texts = [spell(part) if isinstance(part, Option) else str(part) for part in self.parts]
        return "".join(texts)


class Caution(Message):
    """A note that signals danger. In Python it is also a warning."""


def tr(template: str, /, **values: object) -> Message:
    """Translate a template of our own and fill its fields. A field with no value names an option.

    >>> tr("{name} has {rows} rows. Try {scale=True}.", name="{a}", rows=1200)
    '{a} has 1,200 rows. Try scale=True.'
    """
    text = translated(template)
    parts: list[str | Option | Location] = []
    position = 0
    for field in _FIELD.finditer(text):
        name, literal = field.groups()
        parts.append(text[position : field.start()])
        if literal:
            parts.append(Option(name, ast.literal_eval(literal)))
        elif name in values:
            parts.append(_as_part(values[name]))
        else:
            parts.append(Option(name))
        position = field.end()
    parts.append(text[position:])
    return Message(*parts)


def _as_part(value: object) -> str | Option | Location:
    if isinstance(value, str | Option | Location):
        return value
    return f"{value:,}" if isinstance(value, int) else str(value)


def hint(template: str, **values: object) -> Message:
    """Do as ``tr`` does, for a template of our own in which every field names an option.

    >>> hint("Pass {header=False}, {label} or {drop}.", drop=["id"])
    "Pass header=False, label= or drop=['id']."
    """
    options = {name: Option(name, value) for name, value in values.items()}
    return tr(template, **options)


def joined(texts: Sequence[str]) -> Message:
    """Join texts with commas. Unlike ``str.join``, this keeps their options and places."""
    parts: list[str] = []
    for text in texts:
        if parts:
            parts.append(translated(", "))
        parts.append(text)
    return Message(*parts)


def shortened(text: str, most: int = 48) -> str:
    """Cut a text to at most so many characters, and mark the cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str, most: int = 60) -> str:
    """Quote a user's text for a message: short, on one line, with control characters spelt out."""
    return repr(shortened(text, most))


def listed(names: Sequence[str], most: int = 12) -> str:
    """Quote the first few names, and count the others."""
    text = ", ".join(map(quoted, names[:most]))
    if len(names) > most:
        text += tr(" and {count} more", count=len(names) - most)
    return text


def counted(number: int, noun: str) -> str:
    """Write a number with its noun. The catalogue holds a noun as in ``"1 epoch"``.

    >>> counted(1, "epoch"), counted(1518, "update")
    ('1 epoch', '1,518 updates')
    """
    word = translated(f"1 {noun}").removeprefix("1 ")
    is_english = word == noun
    if is_english and number != 1:
        word += "s"
    return f"{number:,} {word}"
