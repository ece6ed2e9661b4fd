"""The views of a token, which suit any language, and the templates that join them.

A view says one thing about a token: "suffix3" is its last three letters. A template names views of
nearby tokens by their offsets: "suffix3-1 lower+0" is the previous word's ending together with
this word in lower case. The empty template gives every token the same feature.

A model stores its templates, so the choice of them may change. What a view gives for a word may
not, or saved models would give other answers.
"""

import re
import unicodedata
from functools import lru_cache
from string import digits
from typing import NamedTuple

from rosenblatt.core.feature_keys import LONGEST_WORD

# A segmenter's views of the columns that `KnownWords` adds, in their order.
KNOWN_WORD_VIEWS = ("starting", "ending", "covering")
# Their values, each at its own index: the length of a known word, or 0 for none.
KNOWN_WORD_LENGTHS = [str(length) for length in range(LONGEST_WORD + 1)]

_REPEATS = re.compile(r"(.)\1+")
_LONGEST_SHAPE = 6
_SHAPES_KEPT = 4096
# In a shape, these stand for capitals, small letters, digits and symbols, by Unicode's categories.
_SIGN_OF_CATEGORY = {"Lu": "A", "Lt": "A", "Ll": "a", "Nd": "0", "So": "☺"}

# The words with which `describe_part` names an offset or a view.
_POSITIONS = {-2: "second previous ", -1: "previous ", 0: "", 1: "next ", 2: "second next "}
_KNOWN_WORD_VERBS = {"starting": "starts", "ending": "ends", "covering": "is in"}
_VERBS = {
    "word": "is spelt",
    "lower": "is",
    "shape": "has the shape",
    "prefix": "starts with",
    "suffix": "ends in",
    "lexicon": "is in the lexicon as",
}


class Templates(NamedTuple):
    """The templates of a model that has columns of its own."""

    templates: list[str]
    # The view that has the tag which a fixed rule gives. The model starts out by following it.
    rule: str


def templates_for(task: str, n_columns: int, has_lexicon: bool) -> list[str]:
    """The templates of a new model.

    They were chosen on the dev files, and on held-out training sentences, of benchmarks/tagging.py.
    """
    templates = segmenter_templates() if task == "segmenter" else _tagger_templates()
    for number in range(1, n_columns):
        templates += _column_templates(f"column{number}")
    if has_lexicon:
        templates += _at_offsets("lexicon", "-1", "0", "1")
    return templates


def segmenter_templates() -> list[str]:
    return [
        "",
        *_at_offsets("lower", "-1", "0", "1", "-2 -1", "-1 0", "0 1", "1 2", "-1 1"),
        "starting+0",
        "ending+0",
        "starting+0 ending+0 covering+0",
        "lower+0 starting+0",
        "lower+0 ending+0",
        *_at_offsets("shape", "0", "-1 0 1"),
        "shape-1 lower+0",
        "lower+0 shape+1",
    ]


def _tagger_templates() -> list[str]:
    return [
        "",
        "word+0",
        *_at_offsets("lower", "-2", "-1", "0", "1", "2", "-1 0", "0 1", "-1 1"),
        "lower+0 shape+1",
        "shape-1 lower+0",
        "lower+0 suffix2+1",
        "suffix2-1 lower+0",
        *(f"prefix{size}+0" for size in (1, 2, 3, 4)),
        *(f"suffix{size}+0" for size in (1, 2, 3, 4, 5)),
        *_at_offsets("shape", "-1", "0", "1", "-1 0", "0 1"),
        *_at_offsets("suffix3", "-1", "1"),
    ]


def _column_templates(column: str) -> list[str]:
    return [
        *_at_offsets(column, "-2", "-1", "0", "1", "2"),
        *_at_offsets(column, "-2 -1", "-1 0", "0 1", "1 2"),
        *_at_offsets(column, "-2 -1 0", "-1 0 1", "0 1 2"),
        f"lower+0 {column}+1",
        f"{column}-1 lower+0",
    ]


def _at_offsets(view: str, *groups: str) -> list[str]:
    """Make a template of one view for each group of offsets.

    >>> _at_offsets("shape", "0", "-1 0")
    ['shape+0', 'shape-1 shape+0']
    """
    templates = []
    for group in groups:
        parts = [f"{view}{int(offset):+}" for offset in group.split()]
        templates.append(" ".join(parts))
    return templates


def parts_of(template: str) -> list[tuple[str, int]]:
    """Split a template into its views and their offsets.

    >>> parts_of("suffix3-1 lower+0")
    [('suffix3', -1), ('lower', 0)]
    """
    return [(part[:-2], int(part[-2:])) for part in template.split()]


def is_of_word(view: str) -> bool:
    """Whether a view looks at the word itself, and not at a further column or the lexicon."""
    return not view.startswith(("column", "lexicon", *KNOWN_WORD_VIEWS))


def column_of(view: str) -> int:
    """The column of a corpus that a view looks at. The lexicon's view has none."""
    if is_of_word(view):
        return 0
    if view in KNOWN_WORD_VIEWS:
        return 1 + KNOWN_WORD_VIEWS.index(view)
    return int(view.removeprefix("column"))


def views_of(words: list[str], views: list[str]) -> list[list[str]]:
    """For each of some views of the word, its value for every word."""
    lower = list(map(str.lower, words))
    return [_view_of(words, lower, view) for view in views]


def _view_of(words: list[str], lower: list[str], view: str) -> list[str]:
    kind = view.rstrip(digits)
    size = int(view[-1]) if view[-1].isdigit() else 0
    match kind:
        case "word":
            return words
        case "lower":
            return lower
        case "shape":
            return shapes_of(words)
        case "prefix":
            return [word[:size] for word in lower]
        case "suffix":
            return [word[-size:] for word in lower]
    raise KeyError(kind)


def shapes_of(words: list[str]) -> list[str]:
    """Replace each character by a sign for its kind, and each run of one sign by that sign.

    >>> shapes_of(["McCoy", "3.14", "北京"])
    ['AaAa', '0.0', '字']
    """
    return [_shortened(word.translate(_SIGNS)) for word in words]


@lru_cache(maxsize=_SHAPES_KEPT)
def _shortened(shape: str) -> str:
    return _REPEATS.sub(lambda run: run[1], shape)[:_LONGEST_SHAPE]


class _SignTable(dict[int, str]):
    """A table for ``str.translate``, which works out a character's sign at its first use."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] == "M":
            sign = "^"
        elif category in ("Lo", "Lm", "Nl", "No"):
            sign = _sign_of_script(code)
        else:
            sign = _SIGN_OF_CATEGORY.get(category, character)
        self[code] = sign
        return sign


_SIGNS = _SignTable()


def _sign_of_script(code: int) -> str:
    """A letter without case has the sign of its script. Chinese numerals have one of their own."""
    is_chinese = 0x3400 <= code <= 0x9FFF or 0xF900 <= code <= 0xFAFF or code >= 0x20000
    if is_chinese:
        is_numeral = unicodedata.numeric(chr(code), None) is not None
        return "一" if is_numeral else "字"
    if 0x3040 <= code < 0x30A0:  # hiragana
        return "あ"
    if 0x30A0 <= code < 0x3100:  # katakana
        return "ア"
    return "x"


def describe_part(view: str, offset: int, value: str | None, unit: str) -> str:
    """Put one part of a feature into words.

    ``value`` is already quoted, or is None for a place beyond the sentence.

    >>> describe_part("suffix3", 1, "'ing'", "word"), describe_part("lower", -1, None, "word")
    ("the next word ends in 'ing'", 'there is no previous word')
    """
    token = _POSITIONS[offset] + unit
    if value is None:
        return f"there is no {token}"
    if view in KNOWN_WORD_VIEWS:
        length = value.strip("'")
        word = "no known word" if length == "0" else f"a known word of length {length}"
        return f"the {token} {_KNOWN_WORD_VERBS[view]} {word}"
    if view.startswith("column"):
        return f"the {token} has feature {column_of(view)} = {value}"
    return f"the {token} {_VERBS[view.rstrip(digits)]} {value}"
