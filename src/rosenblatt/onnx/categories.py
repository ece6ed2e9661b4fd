"""Telling a category's level in the graph, however the cell is spelt."""

import re
import unicodedata

from rosenblatt.io.cells import MISSING, level_key, number_key
from rosenblatt.onnx.graph import Graph
from rosenblatt.preprocessing.features import CategoryFeature

#: Of UTF-8, in all of a column's levels. Much larger patterns outgrow the memory that RE2 allows.
MAX_PATTERN_BYTES = 3_000

_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what str.split takes for one


def knows_every_spelling(feature: CategoryFeature) -> bool:
    return len("".join(feature.levels).encode()) <= MAX_PATTERN_BYTES


def level_numbers(graph: Graph, cells: str, feature: CategoryFeature) -> str:
    """Each cell's level, counted from 1. It is 0 for a level that training had not."""
    find = _by_patterns if knows_every_spelling(feature) else _by_table
    return find(graph, cells, feature.levels)


def _by_patterns(graph: Graph, cells: str, levels: list[str]) -> str:
    """Pattern k matches the levels whose number has bit k, so that a few tell them all apart."""
    patterns, bits = list(map(_pattern, levels)), []
    for bit in (1 << k for k in range(len(levels).bit_length())):
        choices = "|".join(each for number, each in enumerate(patterns, 1) if number & bit)
        found = graph("RegexFullMatch", cells, pattern=f"(?i){_SPACE}*(?:{choices}){_SPACE}*")
        bits.append(graph("Where", found, bit, 0))
    return graph("ReduceSum", graph("Concat", *bits, axis=1), [1])


def _pattern(level: str) -> str:
    texts = dict.fromkeys(text.lower() if text.isascii() else text for text in _spellings(level))
    forms = [r"\s+".join(map(_literal, re.split(" +", text))) for text in texts]
    if digits := number_key(level_key(level)):
        whole, _, fraction = digits.lstrip("-").partition(".")
        sign = "[-−]" if digits[0] == "-" else "[-−+]?" if digits == "0" else r"\+?"
        whole = "0*" if whole == "0" and fraction else f"0*{whole}"
        forms.append(sign + whole + (rf"\.{fraction}0*" if fraction else r"(?:\.0*)?"))
    return "|".join(forms)


def _literal(word: str) -> str:
    """As RE2 reads it, which is not quite as ``re.escape`` writes it."""
    return re.sub(r"[^0-9A-Za-z]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", word)


def _by_table(graph: Graph, cells: str, levels: list[str]) -> str:
    numbers = {
        space + text: number
        for number, level in enumerate(levels, 1)
        for spelling in _spellings(level)
        for text in (spelling, spelling.upper())
        if level_key(text) == level_key(level)
        for space in ("", " ")
    }
    table = {"keys_strings": list(numbers), "values_int64s": list(numbers.values())}
    return graph("LabelEncoder", cells, domain="ai.onnx.ml", default_int64=0, **table)


def _spellings(level: str) -> list[str]:
    key = level_key(level)
    others = [key, unicodedata.normalize("NFD", key)] if key else sorted(MISSING)
    return list(dict.fromkeys([level, *others]))
