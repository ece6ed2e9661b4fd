"""What may be said of a token in any language, and the templates that join such views.

A model stores its templates, so those may change. What a view gives for a word may not.
"""

import re
import unicodedata
from collections.abc import Callable

from rosenblatt.tagging.segments import VIEWS

_REPEATS = re.compile(r"(.)\1+")
_LONGEST_SHAPE = 6


class _Classes(dict[int, str]):
    """For ``str.translate``: each character's class. A letter without case has its script's."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(character := chr(code))
        kind = {"Lu": "A", "Lt": "A", "Ll": "a", "Nd": "0", "So": "☺"}.get(category, character)
        if category[0] == "M":
            kind = "^"
        elif category in ("Lo", "Lm", "Nl", "No"):
            kind = _script(code)
        self[code] = kind
        return kind


def _script(code: int) -> str:
    if 0x3400 <= code <= 0x9FFF or 0xF900 <= code <= 0xFAFF or code >= 0x20000:
        return "一" if unicodedata.numeric(chr(code), None) is not None else "字"
    return "あ" if 0x3040 <= code < 0x30A0 else "ア" if 0x30A0 <= code < 0x3100 else "x"


_CLASSES = _Classes()


def _shapes(words: list[str]) -> list[str]:
    """
    >>> _shapes(["McCoy", "3.14", "北京"])
    ['AaAa', '0.0', '字']
    """
    long = [word.translate(_CLASSES) for word in words]
    short = {shape: _REPEATS.sub(lambda run: run[1], shape)[:_LONGEST_SHAPE] for shape in set(long)}
    return list(map(short.__getitem__, long))


def views_of(words: list[str], names: list[str]) -> list[list[str]]:
    """For each of the views ``names``, the value of every word."""
    lower = list(map(str.lower, words))
    made: dict[str, Callable[[int], list[str]]] = {
        "word": lambda _: words,
        "lower": lambda _: lower,
        "shape": lambda _: _shapes(words),
        "prefix": lambda n: [word[:n] for word in lower],
        "suffix": lambda n: [word[-n:] for word in lower],
    }
    return [
        made[name.rstrip("0123456789")](int(name[-1]) if name[-1].isdigit() else 0)
        for name in names
    ]


def is_of_word(view: str) -> bool:
    """The other views are a corpus's further columns, and the lexicon."""
    return not view.startswith(("column", "lexicon", *VIEWS))


def column_of(view: str) -> int:
    return 1 + VIEWS.index(view) if view in VIEWS else int(view.removeprefix("column"))


def parts_of(template: str) -> list[tuple[str, int]]:
    """
    >>> parts_of("suffix3-1 lower+0")
    [('suffix3', -1), ('lower', 0)]
    """
    return [(part[:-2], int(part[-2:])) for part in template.split()]


def _at(view: str, *groups: str) -> list[str]:
    return [" ".join(f"{view}{int(offset):+}" for offset in group.split()) for group in groups]


def templates_for(task: str, n_columns: int, has_lexicon: bool) -> list[str]:
    """Chosen on the dev files, and on held-out training sentences, of benchmarks/tagging.py."""
    if task == "segmenter":
        templates = ["", *_at("lower", "-1", "0", "1", "-2 -1", "-1 0", "0 1", "1 2", "-1 1")]
        templates += ["starting+0", "ending+0", "starting+0 ending+0 covering+0"]
        templates += ["lower+0 starting+0", "lower+0 ending+0"]
        templates += _at("shape", "0", "-1 0 1")
    else:
        templates = ["", "word+0", *_at("lower", "-2", "-1", "0", "1", "2", "-1 0", "0 1", "-1 1")]
        templates += [
            "lower+0 shape+1",
            "shape-1 lower+0",
            "lower+0 suffix2+1",
            "suffix2-1 lower+0",
        ]
        templates += [f"prefix{n}+0" for n in (1, 2, 3, 4)] + [
            f"suffix{n}+0" for n in (1, 2, 3, 4, 5)
        ]
        templates += _at("shape", "-1", "0", "1", "-1 0", "0 1") + _at("suffix3", "-1", "1")
    for column in (f"column{k}" for k in range(1, n_columns)):
        templates += _at(
            column,
            "-2",
            "-1",
            "0",
            "1",
            "2",
            "-2 -1",
            "-1 0",
            "0 1",
            "1 2",
            "-2 -1 0",
            "-1 0 1",
            "0 1 2",
        )
        templates += [f"lower+0 {column}+1", f"{column}-1 lower+0"]
    return templates + _at("lexicon", "-1", "0", "1") * has_lexicon


def in_words(view: str, offset: int, value: str | None, unit: str) -> str:
    """``value`` is quoted already, and None for a place beyond the sentence.

    >>> in_words("suffix3", 1, "'ing'", "word"), in_words("lower", -1, None, "word")
    ("the next word ends in 'ing'", 'there is no previous word')
    """
    which = {-2: "second previous ", -1: "previous ", 0: "", 1: "next ", 2: "second next "}[
        offset
    ] + unit
    verbs = {"word": "is spelt", "lower": "is", "shape": "has the shape"}
    verbs |= dict(
        zip(
            VIEWS, (f"{v} a known word of length" for v in ("starts", "ends", "is in")), strict=True
        )
    )
    verbs |= {"prefix": "starts with", "suffix": "ends in", "lexicon": "is in the lexicon as"}
    verb = verbs.get(view.rstrip("0123456789"), f"has feature {view[6:]} =")
    if view in VIEWS and value is not None:
        verb, value = (
            (verb.replace(" a ", " no ").removesuffix(" of length"), "")
            if value == "'0'"
            else (verb, value.strip("'"))
        )
    return f"there is no {which}" if value is None else f"the {which} {verb} {value}".rstrip()
