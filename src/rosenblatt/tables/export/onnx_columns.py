"""Each column type in an ONNX graph: from the raw cells to their part of the scores.

A score is ``w·x``, summed left to right in float64, then ``+ b``. Weights have a row a feature.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.cells import BLANK_MARKS, MISSING, MONTHS, folded, number_key
from rosenblatt.tables.export.onnx_graph import DOUBLE, STRING, Graph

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


# The forms of io/dates.py, as RE2 can match them. Where either may come first, <day> is the first.
_YEAR, _WEEKDAY = "<century><year>", "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FIXED = [
    "<long><year>[-/.年] ?<month>[-/.月] ?<day>日?",
    f"{_WEEKDAY}<day>(?:st|nd|rd|th)?[- /]<name>[.,]?[- /]{_YEAR}",
    rf"{_WEEKDAY}<name>\.? <day>(?:st|nd|rd|th)?,? {_YEAR}",
]
_SLASHED = [f"<day>/<month>/{_YEAR}", f"<day>-<month>-{_YEAR}"]
_DOTTED = [rf"<day>\. ?<month>\. ?{_YEAR}"]
_TIME = r"(?:t|,? )<hour>:<minute><second><half>(?: ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?))?"
#: For each field, each value's spelling. A field that is absent is 0.
_FIELDS: dict[str, dict[int, str]] = {
    "century": {0: ""} | {n + 1: f"{n:02}" for n in range(100)},
    "long": {n + 1: f"{n:02}" for n in range(100)},
    "year": {n: f"{n:02}" for n in range(100)},
    "month": {n: "0?" * (n < 10) + str(n) for n in range(1, 32)},
    "name": {n: f"{name[:3]}|{name[:4]}|{name}" for n, name in enumerate(MONTHS, 1)},
    "day": {n: "0?" * (n < 10) + str(n) for n in range(1, 32)},
    "hour": {n: "0?" * (n < 10) + str(n) for n in range(24)},
    "minute": {n: f"{n:02}" for n in range(60)},
    "second": {n: rf":{n:02}(?:\.\d+)?" + "|" * (n == 0) for n in range(61)},
    "half": {0: "", 1: " ?am", 2: " ?pm"},
}
_SAME_AS = {"long": "century", "name": "month"}
_MARCH_OF_YEAR_0 = -719_468  # in days since 1970


def date_numbers(graph: Graph, cells: str, feature: DateFeature) -> tuple[str, str, str]:
    """The days since 1970, NaN if missing and infinite if unreadable; the month; and the weekday.

    The last two count from 1, and are 0 for a missing cell. A fraction of a second is dropped.
    """
    matches, field = partial(_matches, graph, cells), partial(_field, graph, cells)
    century, short, first, second = map(field, ("century", "year", "day", "month"))
    in_window = graph(
        "Add", graph("Mod", graph("Sub", short, feature.first_year), 100), feature.first_year
    )
    in_full = graph("Add", graph("Mul", graph("Sub", century, 1), 100), short)
    year = graph("Where", graph("Equal", century, 0), in_window, in_full)
    (by_day, day_fits), (by_month, month_fits) = (
        _day(graph, year, second, first),
        _day(graph, year, first, second),
    )

    is_fixed, is_slashed, is_dotted = map(matches, (_FIXED, _SLASHED, _DOTTED))
    month_fits = graph("And", month_fits, graph("Not", is_fixed))
    wants_day = is_fixed
    for is_form, day_first in (
        (is_slashed, feature.day_first),
        (is_dotted, feature.dotted_day_first),
    ):
        wants_day = graph("Or", wants_day, is_form) if day_first else wants_day
    is_day_first = graph("And", day_fits, graph("Or", wants_day, graph("Not", month_fits)))
    is_date = graph("Or", day_fits, month_fits)
    if feature.day_first is None:  # training showed no order, so `predict` refuses a cell in doubt
        in_doubt = graph(
            "And", graph("And", day_fits, month_fits), graph("Not", graph("Equal", first, second))
        )
        is_date = graph("And", is_date, graph("Not", graph("And", is_slashed, in_doubt)))

    whole = graph("Where", is_day_first, by_day, by_month)
    days = graph("Add", graph("Cast", whole, to=DOUBLE), _time(graph, field))
    is_blank = _full_match(graph, cells, "|".join(map(re.escape, sorted(BLANK_MARKS))))
    days = graph("Where", is_date, days, graph("Where", is_blank, np.nan, np.inf))
    weekday = graph("Add", graph("Mod", graph("Add", whole, 3), 7), 1)  # 1970 began on a Thursday
    month = graph("Where", is_day_first, second, first)
    return days, graph("Where", is_date, month, 0), graph("Where", is_date, weekday, 0)


def _day(graph: Graph, year: str, month: str, day: str) -> tuple[str, str]:
    """The days since 1970, and whether the month has that day."""
    months = graph("Add", graph("Mul", year, 12), month)
    start, stop = (_month_start(graph, graph("Sub", months, back)) for back in (3, 2))
    days = graph("Add", start, graph("Sub", day, 1))
    is_month = graph("And", graph("Greater", month, 0), graph("Less", month, 13))
    return days, graph(
        "And", graph("And", is_month, graph("Greater", year, 0)), graph("Less", days, stop)
    )


def _month_start(graph: Graph, months: str) -> str:
    """Counting from March puts a leap day at its year's end."""
    years = graph("Div", months, 12)
    lengths = np.cumsum([_MARCH_OF_YEAR_0, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31])
    days = graph(
        "Add", graph("Mul", years, 365), graph("Gather", lengths, graph("Mod", months, 12))
    )
    for operator, period in (("Add", 4), ("Sub", 100), ("Add", 400)):
        days = graph(operator, days, graph("Div", years, period))
    return days


def _time(graph: Graph, field: Callable[[str], str]) -> str:
    """As a share of a day."""
    hour, half = field("hour"), field("half")
    of_half = graph("Add", graph("Mod", hour, 12), graph("Mul", graph("Sub", half, 1), 12))
    seconds = graph("Where", graph("Equal", half, 0), hour, of_half)
    for name in ("minute", "second"):
        seconds = graph("Add", graph("Mul", seconds, 60), field(name))
    return graph.each_row("Div", graph("Cast", seconds, to=DOUBLE), 86_400.0)


def _field(graph: Graph, cells: str, name: str) -> str:
    """Its value; 0 in a cell that is no date."""
    forms, bits = _FIXED + _SLASHED + _DOTTED, []
    for bit in (1 << k for k in range(max(_FIELDS[name]).bit_length())):
        bits.append(graph("Where", _matches(graph, cells, forms, name, bit), bit, 0))
    return graph("ReduceSum", graph("Concat", *bits, axis=1), [1])


def _matches(graph: Graph, cells: str, forms: list[str], name: str = "", bit: int = 0) -> str:
    """Whether a cell has one of these forms, with that bit in the field ``name``."""

    def spellings(found: Any) -> str:
        is_asked = _SAME_AS.get(found[1], found[1]) == name
        values = [each for n, each in _FIELDS[found[1]].items() if n & bit or not is_asked]
        return f"(?:{'|'.join(values) or '$a'})"  # the latter matches nothing

    time = _TIME if f"<{name}>" in _TIME else f"(?:{_TIME})?"
    return _full_match(graph, cells, re.sub(r"<(\w+)>", spellings, f"(?:{'|'.join(forms)}){time}"))


def _full_match(graph: Graph, cells: str, pattern: str) -> str:
    return graph("RegexFullMatch", cells, pattern=rf"(?i)\s*(?:{pattern})\s*")


MATRIX = "X"
#: Gives the encoder's features at some places, as a matrix.
Features = Callable[[np.ndarray], str]


def scores_of_matrix(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[str, Features]:
    """One input. Scores come from a matrix product, and close calls are summed again in order."""
    if encoder.takes_block:
        X, scales = graph.input(MATRIX, DOUBLE, encoder.n_features), encoder.parts[0].scales
        X = X if scales is None else graph.each_row("Div", X, scales)
    else:
        X = _number_features(graph, graph.input(MATRIX, DOUBLE, len(encoder.parts)), encoder.parts)
    weights = graph.constant(w)
    scores = graph.each_row("Add", graph("MatMul", X, weights), b)
    is_close = _is_close(graph, scores, _rounding(graph, X, w, b), len(b))
    close = graph("Transpose", graph("NonZero", is_close))
    terms = graph("Mul", graph("Unsqueeze", graph("GatherND", X, close), [2]), weights)
    scores = graph("ScatterND", scores, close, _in_order(graph, terms, b))
    return scores, lambda places: graph("Gather", X, places, axis=1)


def scores_of_columns(
    graph: Graph, encoder: Encoder, w: np.ndarray, b: np.ndarray
) -> tuple[str, Features]:
    """An input a column. A category looks up its level's weights, and is never spread out."""
    numbers: dict[str, NumberFeature] = {}
    levels: dict[str, range] = {}  # each row's level from 1, and the places of the levels
    number_places: list[int] = []
    for part, start in zip(encoder.narrow, encoder.starts, strict=False):
        cells = graph.input(part.column, DOUBLE if type(part) is NumberFeature else STRING, 1)
        groups = [range(start + group.start, start + group.stop) for group in part.groups]
        if isinstance(part, CategoryFeature):
            levels[level_numbers(graph, cells, part)] = groups[0]
            continue
        if isinstance(part, DateFeature):
            cells, *calendar = date_numbers(graph, cells, part)
            levels |= dict(zip(calendar, groups[-2:], strict=True))
        numbers[cells] = part
        number_places += range(start, start + 1 + part.flagged)
    X = (
        [_number_features(graph, graph("Concat", *numbers, axis=1), [*numbers.values()])]
        if numbers
        else []
    )
    products = [graph.each_row("Mul", graph("Unsqueeze", x, [2]), w[number_places]) for x in X]
    looked_up = [
        graph("Gather", np.vstack([np.zeros_like(b), w[group]]), each)
        for each, group in levels.items()
    ]
    starts = np.array(number_places + [group.start for group in levels.values()])
    terms = graph(
        "Gather",
        graph("Concat", *products, *looked_up, axis=1),
        order := np.argsort(starts),
        axis=1,
    )

    def features(places: np.ndarray) -> str:
        slots = order[starts[order].searchsorted(places, "right") - 1]
        values = graph("Concat", *X, *(graph("Cast", each, to=DOUBLE) for each in levels), axis=1)
        values = graph("Gather", values, slots, axis=1)
        is_level = graph("Cast", graph("Equal", values, places - starts[slots] + 1.0), to=DOUBLE)
        return graph("Where", slots < len(number_places), values, is_level)

    return _in_order(graph, terms, b), features


def _number_features(graph: Graph, X: str, columns: Sequence[NumberFeature]) -> str:
    """Filled and scaled, each flagged column followed by whether it is missing."""
    if all(column.fill is None for column in columns):  # a bare estimator takes X as it is
        return X
    missing = graph("IsNaN", X)
    X = graph("Where", missing, np.array([column.fill for column in columns], np.float64), X)
    X = graph.each_row("Sub", X, np.array([column.center for column in columns], np.float64))
    X = graph.each_row("Div", X, np.array([column.scale for column in columns], np.float64))
    if not any(column.flagged for column in columns):
        return X
    both = graph("Concat", X, graph("Cast", missing, to=DOUBLE), axis=1)
    order = [
        k + len(columns) * flag for k, c in enumerate(columns) for flag in range(1 + c.flagged)
    ]
    return graph("Gather", both, order, axis=1)


def _in_order(graph: Graph, terms: str, b: np.ndarray) -> str:
    """The sums of ``terms``, of shape (rows, features, scores). Only a running sum has an order."""
    return graph.each_row("Add", graph("Gather", graph("CumSum", terms, 1), -1, axis=1), b)


def _rounding(graph: Graph, X: str, w: np.ndarray, b: np.ndarray) -> str:
    """For each row, more than the order of a sum can move a score, or the gap between two."""
    limits, terms = np.finfo(np.float64), len(w) + 2
    share = 4 * terms * limits.eps
    size = graph("ReduceSum", graph("Abs", X), [1])
    size = graph.each_row("Mul", size, np.abs(w).max())
    size = graph.each_row("Add", size, np.abs(b).max() + limits.tiny / limits.eps)
    return graph.each_row("Mul", size, share)


def _is_close(graph: Graph, scores: str, rounding: str, n_scores: int) -> str:
    """Whether rounding could have decided a row's class."""
    if n_scores == 1:
        return graph("Squeeze", graph("LessOrEqual", graph("Abs", scores), rounding), [1])
    behind = graph("Sub", graph("ReduceMax", scores, [1]), scores)
    rivals = graph("Cast", graph("LessOrEqual", behind, rounding), to=DOUBLE)
    return graph("Greater", graph("ReduceSum", rivals, [1], keepdims=0), 1.0)
