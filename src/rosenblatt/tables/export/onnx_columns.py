"""Each column type in an ONNX graph: from its raw cells to numbers and levels.

``COLUMN_EXPORTS``, at the end, has one entry for each type that can be exported.

ONNX has no operator that parses text, and its regular expressions (RE2's) only say whether a cell
matches. So a value is read in binary, with one pattern for each of its bits.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Caution, listed, quoted
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.io.cells import BLANK_MARKS, MISSING, MONTHS, folded, number_key
from rosenblatt.tables.export.onnx_graph import DOUBLE, STRING, Graph, Tensor

#: The most bytes of UTF-8 that a column's levels may have together, to be matched by patterns.
#: Much larger patterns outgrow the memory that RE2 allows.
MAX_PATTERN_BYTES = 3_000

# This matches what ``str.split`` takes for a space.
_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"
_MATCHES_NOTHING = "$a"

# These are the forms of io/dates.py. Each <field> stands for the spellings in ``_FIELDS``.
_YEAR = "<century><year>"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_UNAMBIGUOUS = [
    "<long><year>[-/.年] ?<month>[-/.月] ?<day>日?",
    f"{_WEEKDAY}<day>(?:st|nd|rd|th)?[- /]<name>[.,]?[- /]{_YEAR}",
    rf"{_WEEKDAY}<name>\.? <day>(?:st|nd|rd|th)?,? {_YEAR}",
]
# In these the month may come first. <day> is then simply the first number, and <month> the second.
_SLASHED = [f"<day>/<month>/{_YEAR}", f"<day>-<month>-{_YEAR}"]
_DOTTED = [rf"<day>\. ?<month>\. ?{_YEAR}"]
_TIME = r"(?:t|,? )<hour>:<minute><second><half>(?: ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?))?"

_ONE_OR_TWO_DIGITS = [f"0?{n}" if n < 10 else str(n) for n in range(32)]
# A century's value is one more than its digits, since 0 means that the year has only two digits.
_CENTURIES = {n + 1: f"{n:02}" for n in range(100)}
_SECONDS = {n: rf":{n:02}(?:\.\d+)?" for n in range(61)}
#: For each field, the pattern of each of its values. A field that is left out has the value 0.
_FIELDS: dict[str, dict[int, str]] = {
    "century": {0: ""} | _CENTURIES,
    "long": _CENTURIES,  # a century that may not be left out
    "year": {n: f"{n:02}" for n in range(100)},
    "month": {n: _ONE_OR_TWO_DIGITS[n] for n in range(1, 32)},
    "name": {n: f"{name[:3]}|{name[:4]}|{name}" for n, name in enumerate(MONTHS, 1)},
    "day": {n: _ONE_OR_TWO_DIGITS[n] for n in range(1, 32)},
    "hour": {n: _ONE_OR_TWO_DIGITS[n] for n in range(24)},
    "minute": {n: f"{n:02}" for n in range(60)},
    "second": _SECONDS | {0: _SECONDS[0] + "|"},
    "half": {0: "", 1: " ?am", 2: " ?pm"},
}
# These fields are other ways to write one of the rest.
_SAME_AS = {"long": "century", "name": "month"}

_MARCH_OF_YEAR_0 = -719_468  # in days since 1970
_MONTH_LENGTHS_FROM_MARCH = (31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31)
_SECONDS_A_DAY = 86_400.0


class ColumnValues(NamedTuple):
    """What a column's cells have been read as. Each tensor has the shape (rows, 1)."""

    #: The unscaled number, which is NaN where it is missing. Only a ``NumberFeature`` has one.
    number: Tensor | None
    #: For each of the column's one-hot groups, the level, counted from 1. It is 0 for none.
    levels: Sequence[Tensor] = ()


class ColumnExport(NamedTuple):
    """How the columns of one type are exported."""

    #: The type of the column's input: ``DOUBLE`` or ``STRING``.
    input_type: int
    #: Takes the graph, the column's input and its feature, and adds the nodes that read the cells.
    read: Callable[..., ColumnValues]
    #: Takes the features of all such columns, and says what the user must know of them.
    notes: Callable[..., list[str]]


# Numbers


def _read_number(graph: Graph, cells: Tensor, feature: NumberFeature) -> ColumnValues:
    return ColumnValues(cells)


def _number_notes(features: list[NumberFeature]) -> list[str]:
    return []


def scale_numbers(graph: Graph, X: Tensor, columns: Sequence[NumberFeature]) -> Tensor:
    """Fill and scale a matrix of numbers. A flagged column is followed by its missing flag."""
    if all(column.fill is None for column in columns):  # a bare estimator takes X as it is
        return X
    fills = np.array([column.fill for column in columns], np.float64)
    centers = np.array([column.center for column in columns], np.float64)
    scales = np.array([column.scale for column in columns], np.float64)
    is_missing = graph("IsNaN", X)
    X = graph("Where", is_missing, fills, X)
    X = graph.each_row("Sub", X, centers)
    X = graph.each_row("Div", X, scales)
    if not any(column.flagged for column in columns):
        return X

    numbers_and_flags = graph("Concat", X, graph("Cast", is_missing, to=DOUBLE), axis=1)
    order = []
    for k, column in enumerate(columns):
        order.append(k)
        if column.flagged:
            order.append(len(columns) + k)
    return graph("Gather", numbers_and_flags, order, axis=1)


# Categories


def _read_category(graph: Graph, cells: Tensor, feature: CategoryFeature) -> ColumnValues:
    """A cell whose level training did not see has the level 0."""
    if _fits_in_patterns(feature):
        level = _level_by_patterns(graph, cells, feature)
    else:
        level = _level_by_table(graph, cells, feature)
    return ColumnValues(None, [level])


def _category_notes(features: list[CategoryFeature]) -> list[str]:
    notes: list[str] = []
    for feature in features:
        if not _fits_in_patterns(feature):
            column = quoted(feature.column)
            fault = f"The levels of {column} are too many to match in every spelling: "
            remedy = ". Give them as training spelt them, or in lower or upper case."
            notes.append(Caution(fault, listed(feature.levels, 5), remedy))
    return notes


def _fits_in_patterns(feature: CategoryFeature) -> bool:
    return pattern_bytes(feature.levels) <= MAX_PATTERN_BYTES


def pattern_bytes(levels: list[str]) -> int:
    """The size of these levels, as ``MAX_PATTERN_BYTES`` counts it."""
    total = 0
    for level in levels:
        total += sum(len(text.encode()) for text in _spellings(level))
    return total


def _spellings(level: str) -> set[str]:
    """A level as folded, and as merely lower-cased. For most levels the two are the same."""
    return {folded(level), " ".join(level.lower().split())}


def _level_by_patterns(graph: Graph, cells: Tensor, feature: CategoryFeature) -> Tensor:
    """Match every spelling that training would take for a level."""
    literal_keys = set(feature.literal or ())
    literal_patterns = {}
    other_patterns = {}
    for number, level in enumerate(feature.levels, 1):
        key = feature.key(level)
        if key in literal_keys:
            literal_patterns[number] = _text_pattern(key)
        if key not in literal_keys or key == number_key(key):
            other_patterns[number] = _level_pattern(level, key)

    literal = _matching_number(graph, cells, literal_patterns)
    other = _matching_number(graph, cells, other_patterns)
    if literal and other:
        # A literal spelling comes first: "0420" is that level, and not also the number 420.
        return graph("Where", graph("Greater", literal, 0), literal, other)
    return literal or other


def _matching_number(graph: Graph, cells: Tensor, patterns: dict[int, str]) -> Tensor:
    """The number of the pattern that each cell matches, or 0. Without patterns, it returns ""."""
    terms = []
    for bit in _bits_up_to(max(patterns, default=0)):
        choices = "|".join(pattern for number, pattern in patterns.items() if number & bit)
        if choices:
            has_bit = graph("RegexFullMatch", cells, pattern=f"(?i){_SPACE}*(?:{choices}){_SPACE}*")
            terms.append(graph("Where", has_bit, bit, 0))
    return _sum_columns(graph, terms) if terms else ""


def _bits_up_to(largest: int) -> list[int]:
    """The powers of two that it takes to write the numbers up to ``largest``."""
    return [1 << k for k in range(largest.bit_length())]


def _sum_columns(graph: Graph, columns: list[Tensor]) -> Tensor:
    return graph("ReduceSum", graph("Concat", *columns, axis=1), [1])


def _level_pattern(level: str, key: str) -> str:
    """Matches the cells that belong to a level."""
    pattern = _key_pattern(key)
    if len(_spellings(level)) == 1 and not number_key(level):
        return pattern
    # Training's own spelling may have characters that ``_text_pattern`` does not know.
    as_trained = f"{_SPACE}+".join(_escaped(word) for word in level.split())
    return f"{pattern}|{as_trained}"


def _key_pattern(key: str) -> str:
    """Matches the cells that have this ``level_key``."""
    if not key:
        return "|".join(_text_pattern(mark) for mark in sorted(MISSING))
    if number_key(key) == key:
        return _number_pattern(key)
    # A key has lost the cell's final dots, unless it is dots alone.
    if key.endswith("."):
        final_dots = ""
    elif key in MISSING:
        final_dots = "[.．]+"  # without a dot, "NA." would be a missing cell
    else:
        final_dots = "[.．]*"
    return _text_pattern(key) + final_dots


def _number_pattern(key: str) -> str:
    """Matches a number with any leading and trailing zeros, and with or without a plus sign."""
    if key.startswith("-"):
        sign = "[-−]"
    elif key == "0":
        sign = "[-−+]?"
    else:
        sign = r"\+?"
    whole, _, fraction = key.lstrip("-").partition(".")
    if not fraction:
        return rf"{sign}0*{_text_pattern(whole)}(?:\.0*)?"
    digits = "" if whole == "0" else _text_pattern(whole)
    return rf"{sign}0*{digits}\.{_text_pattern(fraction)}0*"


def _text_pattern(text: str) -> str:
    """Matches what folds to ``text``: in any case and width, and with ß or a ligature."""
    patterns = []
    for piece in re.findall("ss|ff[il]?|f[il]|.", text, re.DOTALL):
        forms = ["".join(_character_pattern(character) for character in piece)]
        if len(piece) > 1:
            forms += [_escaped(ligature) for ligature in _other_forms().get(piece, ())]
        patterns.append(_any_of(forms))
    return "".join(patterns)


def _character_pattern(character: str) -> str:
    if character == " ":
        return f"{_SPACE}+"
    decomposed = unicodedata.normalize("NFD", character)
    forms = [character, decomposed, *_other_forms().get(character, ())]
    return _any_of([_escaped(form) for form in dict.fromkeys(forms)])


def _any_of(patterns: list[str]) -> str:
    return patterns[0] if len(patterns) == 1 else f"(?:{'|'.join(patterns)})"


@cache
def _other_forms() -> dict[str, list[str]]:
    """For folded text, the characters of everyday use that fold to it other than by their case."""
    full_and_half_width = [chr(code) for code in range(0xFF01, 0xFFA0)]
    forms: dict[str, list[str]] = {}
    for character in [*"ßﬀﬁﬂﬃﬄµªº²³¹", *full_and_half_width]:
        if not character.isupper():
            forms.setdefault(folded(character), []).append(character)
    return forms


def _escaped(text: str) -> str:
    """Escape text for RE2, which does not read all that ``re.escape`` writes."""
    return re.sub(r"[^0-9A-Za-z]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", text)


def _level_by_table(graph: Graph, cells: Tensor, feature: CategoryFeature) -> Tensor:
    """Look each cell up in a table of its level's usual spellings."""
    numbers = {}
    for number, level in enumerate(feature.levels, 1):
        for spelling in _usual_spellings(feature, level):
            numbers[spelling] = number
            numbers[" " + spelling] = number
    return graph(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        default_int64=0,
        keys_strings=list(numbers),
        values_int64s=list(numbers.values()),
    )


def _usual_spellings(feature: CategoryFeature, level: str) -> list[str]:
    key = feature.key(level)
    others = [key, unicodedata.normalize("NFD", key), f"{level}."] if key else sorted(MISSING)
    spellings = []
    for text in [level, *others]:
        spellings += [text, text.upper()]
    return [text for text in spellings if feature.key(text) == key]


# Dates


def _read_date(graph: Graph, cells: Tensor, feature: DateFeature) -> ColumnValues:
    """The number is the days since 1970, and the levels are the month and the weekday.

    The number is infinite for a cell that is no date. A fraction of a second is dropped.
    """
    century = _field(graph, cells, "century")
    short_year = _field(graph, cells, "year")
    first = _field(graph, cells, "day")
    second = _field(graph, cells, "month")
    year = _full_year(graph, century, short_year, feature.first_year)
    day_first = _calendar_day(graph, year, month=second, day=first)
    month_first = _calendar_day(graph, year, month=first, day=second)

    is_unambiguous = _matches(graph, cells, _UNAMBIGUOUS)
    is_slashed = _matches(graph, cells, _SLASHED)
    is_dotted = _matches(graph, cells, _DOTTED)

    # The column's own order is taken if it gives a real day, and otherwise the other order.
    day_first_fits = day_first.exists
    month_first_fits = graph("And", month_first.exists, graph("Not", is_unambiguous))
    prefers_day_first = is_unambiguous
    if feature.day_first:
        prefers_day_first = graph("Or", prefers_day_first, is_slashed)
    if feature.dotted_day_first:
        prefers_day_first = graph("Or", prefers_day_first, is_dotted)
    tries_day_first = graph("Or", prefers_day_first, graph("Not", month_first_fits))
    is_day_first = graph("And", day_first_fits, tries_day_first)
    is_date = graph("Or", day_first_fits, month_first_fits)
    if feature.day_first is None:  # training showed no order, so `predict` refuses a cell in doubt
        both_fit = graph("And", day_first_fits, month_first_fits)
        orders_differ = graph("Not", graph("Equal", first, second))
        is_in_doubt = graph("And", is_slashed, graph("And", both_fit, orders_differ))
        is_date = graph("And", is_date, graph("Not", is_in_doubt))

    whole_days = graph("Where", is_day_first, day_first.days, month_first.days)
    days = graph("Add", graph("Cast", whole_days, to=DOUBLE), _share_of_day(graph, cells))
    is_blank = _full_match(graph, cells, "|".join(map(re.escape, sorted(BLANK_MARKS))))
    days = graph("Where", is_date, days, graph("Where", is_blank, np.nan, np.inf))

    since_monday = graph("Mod", graph("Add", whole_days, 3), 7)  # 1970 began on a Thursday
    weekday = graph("Add", since_monday, 1)
    month = graph("Where", is_day_first, second, first)
    return ColumnValues(days, [graph("Where", is_date, level, 0) for level in (month, weekday)])


def _date_notes(features: list[DateFeature]) -> list[str]:
    columns = listed([feature.column for feature in features])
    return [f"In {columns}, a serial number or a cell that is no date gives no label."]


def _full_year(graph: Graph, century: Tensor, short_year: Tensor, first_year: int) -> Tensor:
    """A year without a century lies in the hundred years from ``first_year``."""
    years_after_first = graph("Mod", graph("Sub", short_year, first_year), 100)
    without_century = graph("Add", years_after_first, first_year)
    start_of_century = graph("Mul", graph("Sub", century, 1), 100)
    with_century = graph("Add", start_of_century, short_year)
    return graph("Where", graph("Equal", century, 0), without_century, with_century)


class _CalendarDay(NamedTuple):
    """One reading of a date's numbers."""

    days: Tensor  # since 1970
    exists: Tensor  # whether the calendar has such a day


def _calendar_day(graph: Graph, year: Tensor, month: Tensor, day: Tensor) -> _CalendarDay:
    months = graph("Add", graph("Mul", year, 12), month)
    month_start = _month_start(graph, graph("Sub", months, 3))  # March is month 3
    next_month_start = _month_start(graph, graph("Sub", months, 2))
    days = graph("Add", month_start, graph("Sub", day, 1))
    is_month = graph("And", graph("Greater", month, 0), graph("Less", month, 13))
    is_month = graph("And", is_month, graph("Greater", year, 0))
    exists = graph("And", is_month, graph("Less", days, next_month_start))
    return _CalendarDay(days, exists)


def _month_start(graph: Graph, months: Tensor) -> Tensor:
    """The days since 1970 at which a month starts, given the months since March of the year 0.

    Counting from March puts a leap day at its year's end.
    """
    starts_in_year_0 = np.cumsum([_MARCH_OF_YEAR_0, *_MONTH_LENGTHS_FROM_MARCH])
    years = graph("Div", months, 12)
    days_of_years = graph("Mul", years, 365)
    start_in_year_0 = graph("Gather", starts_in_year_0, graph("Mod", months, 12))
    days = graph("Add", days_of_years, start_in_year_0)
    # Every fourth year has a leap day, except every hundredth, except every four-hundredth.
    days = graph("Add", days, graph("Div", years, 4))
    days = graph("Sub", days, graph("Div", years, 100))
    return graph("Add", days, graph("Div", years, 400))


def _share_of_day(graph: Graph, cells: Tensor) -> Tensor:
    """The time of day, from 0 to 1."""
    hour = _field(graph, cells, "hour")
    half = _field(graph, cells, "half")
    hour_in_half = graph("Mod", hour, 12)
    start_of_half = graph("Mul", graph("Sub", half, 1), 12)
    by_twelve_hour_clock = graph("Add", hour_in_half, start_of_half)
    hours = graph("Where", graph("Equal", half, 0), hour, by_twelve_hour_clock)
    minutes = graph("Add", graph("Mul", hours, 60), _field(graph, cells, "minute"))
    seconds = graph("Add", graph("Mul", minutes, 60), _field(graph, cells, "second"))
    return graph.each_row("Div", graph("Cast", seconds, to=DOUBLE), _SECONDS_A_DAY)


def _field(graph: Graph, cells: Tensor, name: str) -> Tensor:
    """The value of one of ``_FIELDS``. It is 0 in a cell that is no date."""
    forms = _UNAMBIGUOUS + _SLASHED + _DOTTED
    terms = []
    for bit in _bits_up_to(max(_FIELDS[name])):
        has_bit = _matches(graph, cells, forms, name, bit)
        terms.append(graph("Where", has_bit, bit, 0))
    return _sum_columns(graph, terms)


def _matches(graph: Graph, cells: Tensor, forms: list[str], name: str = "", bit: int = 0) -> Tensor:
    """Whether a cell has one of these forms, and, if a field is named, that bit in its value."""

    def field_pattern(placeholder: re.Match[str]) -> str:
        field = placeholder[1]
        patterns = _FIELDS[field]
        if _SAME_AS.get(field, field) == name:
            patterns = {value: pattern for value, pattern in patterns.items() if value & bit}
        return f"(?:{'|'.join(patterns.values()) or _MATCHES_NOTHING})"

    # The time may be left out, unless the field that is asked for lies in it.
    time = _TIME if f"<{name}>" in _TIME else f"(?:{_TIME})?"
    template = f"(?:{'|'.join(forms)}){time}"
    return _full_match(graph, cells, re.sub(r"<(\w+)>", field_pattern, template))


def _full_match(graph: Graph, cells: Tensor, pattern: str) -> Tensor:
    return graph("RegexFullMatch", cells, pattern=rf"(?i)\s*(?:{pattern})\s*")


#: The case of each column type, by the exact class of its feature. Notes are given in this order.
#: Free text has none and is refused. A sparse block needs none, since it is given as a matrix.
COLUMN_EXPORTS: dict[type, ColumnExport] = {
    NumberFeature: ColumnExport(DOUBLE, _read_number, _number_notes),
    DateFeature: ColumnExport(STRING, _read_date, _date_notes),
    CategoryFeature: ColumnExport(STRING, _read_category, _category_notes),
}
