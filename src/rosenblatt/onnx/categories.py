"""Telling a category's level in the graph, however the cell is spelt."""

import re
import unicodedata
from functools import cache

from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.io.cells import MISSING, folded, number_key
from rosenblatt.onnx.graph import Graph

#: Of UTF-8, in all of a column's levels. Much larger patterns outgrow the memory that RE2 allows.
MAX_PATTERN_BYTES = 3_000

_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what str.split takes for one


def knows_every_spelling(feature: CategoryFeature) -> bool:
    return pattern_bytes(feature.levels) <= MAX_PATTERN_BYTES


def pattern_bytes(levels: list[str]) -> int:
    return sum(len(text.encode()) for level in levels for text in _spellings(level))


def _spellings(level: str) -> set[str]:
    return {folded(level), " ".join(level.lower().split())}


def level_numbers(graph: Graph, cells: str, feature: CategoryFeature) -> str:
    """Each cell's level, counted from 1. It is 0 for a level that training had not."""
    return (_by_patterns if knows_every_spelling(feature) else _by_table)(graph, cells, feature)


def _by_patterns(graph: Graph, cells: str, feature: CategoryFeature) -> str:
    """Pattern k matches the levels whose number has bit k, so that a few tell them all apart."""
    keys, literal = list(map(feature.key, feature.levels)), set(feature.literal or ())
    # A literal spelling comes first: "0420" is that level, and not also the number 420.
    own = _numbered(
        graph, cells, {k: _spelt(key) for k, key in enumerate(keys, 1) if key in literal}
    )
    levels = feature.levels
    patterns = {
        k: _with_own(levels[k - 1], _pattern(key))
        for k, key in enumerate(keys, 1)
        if key not in literal or key == number_key(key)
    }
    others = _numbered(graph, cells, patterns)
    if own and others:
        return graph("Where", graph("Greater", own, 0), own, others)
    return own or others


def _numbered(graph: Graph, cells: str, patterns: dict[int, str]) -> str:
    bits = []
    for bit in (1 << k for k in range(max(patterns, default=0).bit_length())):
        if choices := "|".join(each for number, each in patterns.items() if number & bit):
            found = graph("RegexFullMatch", cells, pattern=f"(?i){_SPACE}*(?:{choices}){_SPACE}*")
            bits.append(graph("Where", found, bit, 0))
    return graph("ReduceSum", graph("Concat", *bits, axis=1), [1]) if bits else ""


def _with_own(level: str, pattern: str) -> str:
    """Also as training spelt it, which may have characters that ``_spelt`` does not know."""
    if len(_spellings(level)) == 1 and not number_key(level):
        return pattern
    return f"{pattern}|" + f"{_SPACE}+".join(map(_literal, level.split()))


def _pattern(key: str) -> str:
    """Matches the cells that have this ``level_key``."""
    if not key:
        return "|".join(map(_spelt, sorted(MISSING)))
    if number_key(key) != key:
        # Without its final dots, "NA." would be a missing cell. A key of dots alone has them all.
        return _spelt(key) + ("" if key.endswith(".") else "[.．]+" if key in MISSING else "[.．]*")
    whole, _, fraction = key.lstrip("-").partition(".")
    sign = "[-−]" if key[0] == "-" else "[-−+]?" if key == "0" else r"\+?"
    whole = "0*" if whole == "0" and fraction else f"0*{_spelt(whole)}"
    return sign + whole + (rf"\.{_spelt(fraction)}0*" if fraction else r"(?:\.0*)?")


def _spelt(text: str) -> str:
    """Matches what folds to ``text``: in any case and width, and with ß or a ligature."""
    pieces = []
    for piece in re.findall("ss|ff[il]?|f[il]|.", text, re.DOTALL):
        forms = ["".join(map(_character, piece))] if len(piece) > 1 else [_character(piece)]
        forms += map(_literal, _other_forms().get(piece, ()) if len(piece) > 1 else ())
        pieces.append(forms[0] if len(forms) == 1 else f"(?:{'|'.join(forms)})")
    return "".join(pieces)


def _character(character: str) -> str:
    if character == " ":
        return f"{_SPACE}+"
    forms = [character, unicodedata.normalize("NFD", character), *_other_forms().get(character, ())]
    forms = list(map(_literal, dict.fromkeys(forms)))
    return forms[0] if len(forms) == 1 else f"(?:{'|'.join(forms)})"


@cache
def _other_forms() -> dict[str, list[str]]:
    """For folded text, the characters of everyday use that fold to it other than by their case."""
    forms: dict[str, list[str]] = {}
    for character in [*"ßﬀﬁﬂﬃﬄµªº²³¹", *map(chr, range(0xFF01, 0xFFA0))]:
        if not character.isupper():
            forms.setdefault(folded(character), []).append(character)
    return forms


def _literal(word: str) -> str:
    """As RE2 reads it, which is not quite as ``re.escape`` writes it."""
    return re.sub(r"[^0-9A-Za-z]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", word)


def _by_table(graph: Graph, cells: str, feature: CategoryFeature) -> str:
    numbers = {
        space + text: number
        for number, level in enumerate(feature.levels, 1)
        for spelling in _usual_spellings(level, feature.key(level))
        for text in (spelling, spelling.upper())
        if feature.key(text) == feature.key(level)
        for space in ("", " ")
    }
    table = {"keys_strings": list(numbers), "values_int64s": list(numbers.values())}
    return graph("LabelEncoder", cells, domain="ai.onnx.ml", default_int64=0, **table)


def _usual_spellings(level: str, key: str) -> list[str]:
    others = [key, unicodedata.normalize("NFD", key), f"{level}."] if key else sorted(MISSING)
    return list(dict.fromkeys([level, *others]))
