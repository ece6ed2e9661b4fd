"""Each kind of cells in an ONNX graph: from a raw column to the model's numbers and levels.

ONNX has no operator that parses text, and its regular expressions (RE2's) only say whether a cell
matches. So a value is read in binary, with one pattern for each of its bits.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache, partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import listed
from rosenblatt.features.columns.date import (
    NO_DATES,
    SECONDS_AN_HOUR,
    SECONDS_OF_ROUNDING,
    SERIAL,
    SERIAL_OF_1970,
    DateFormat,
)
from rosenblatt.io.cells import (
    BEFORE_TIME,
    BLANK_MARKS,
    MISSING,
    MONTHS,
    POSIX_FIRST_YEAR,
    SECONDS_A_DAY,
    ZONE,
    folded,
    number_key,
)
from rosenblatt.tables.export.inputs import Categories, Cells, InputColumn, NumberInput, Reading
from rosenblatt.tables.export.onnx_graph import DOUBLE, INTEGER, STRING, Graph, Tensor

#: The most bytes in one pattern of levels. A much larger one outgrows the memory that RE2 allows.
_MAX_PATTERN_BYTES = 30_000
#: Levels with more characters than this in all are not matched in ``_ORNAMENTS``.
MAX_ORNAMENTED_CHARACTERS = 1_000
#: Raised, circled and mathematical letters and digits, which make a pattern ten times as large.
_ORNAMENTS = "[\u1d2c-\u1dbf\u2460-\u24ff\u3251-\u32bf\U0001d400-\U0001d7ff\U0001f100-\U0001f1ad]"

#: No later character has another form.
_LAST_FOLDED = 0x2FA1D
#: Where forms overlap without a break, as in "sssss", so many letters at a time are matched in all.
_MAX_TANGLED_LETTERS = 10

#: The level of a cell that cannot be read. Its row gets no label.
_UNREADABLE = -1
#: What stands for a cell's level while it is still sought.
_UNMATCHED = -2

# This matches what ``str.split`` takes for a space.
_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"
_MATCHES_NOTHING = "$a"
#: How far a full-width character lies from its ASCII form.
_TO_FULL_WIDTH = 0xFEE0

# These are the forms of io/cells.py. Each <field> stands for the spellings in ``_FIELDS``.
_YEAR = "<century><year>"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_COMPACT = "<long><year><mm><dd>"
_UNAMBIGUOUS = [
    "<long><year>[-/.年] ?<month>[-/.月] ?<day>日?",
    f"{_WEEKDAY}<day>(?:st|nd|rd|th)?[- /]<name>[.,]?[- /]{_YEAR}",
    rf"{_WEEKDAY}<name>\.? <day>(?:st|nd|rd|th)?,? {_YEAR}",
    _COMPACT,
]
# In these the month may come first. <day> is then simply the first number, and <month> the second.
_SLASHED = [f"<day>/<month>/{_YEAR}", f"<day>-<month>-{_YEAR}"]
_DOTTED = [r"<day>\. ?<month>\. ?<long><year>", r"<dd>\.<mm>\.<year>"]
_HOUR = "(?:[上下]午 ?)?<hour>"
_HALF = r"(?: ?[ap]\.?m\.?)"
_SECOND = r"<second>(?:[.,]\d+)?"
_CLOCKS = [
    f"{_HOUR}{_HALF}",
    f"{_HOUR}[:时時]<minute>分?{_HALF}?",
    f"{_HOUR}[:时時]<minute>[:分]{_SECOND}秒?{_HALF}?",
]
_COMPACT_TIMES = ["<hh>", "<hh><minute>", f"<hh><minute>{_SECOND}"]


#: Takes a part of a date, or "", and gives a template for the cells that have that part.
Forms = Callable[[str], str]


class _Field(NamedTuple):
    """One way to write a part of a date."""

    #: The part that it gives.
    part: str
    #: The pattern of each value. A field that is left out has the value 0.
    values: dict[int, str]
    #: A short pattern that matches all of those, and more.
    loose: str


def _padded(values: range) -> dict[int, str]:
    return {n: f"{n:02}" for n in values}


def _padded_or_not(values: range) -> dict[int, str]:
    return {n: f"0?{n}" if n < 10 else str(n) for n in values}


# A century's value is one more than its digits, since 0 means that the year has only two digits.
_CENTURIES = {n + 1: f"{n:02}" for n in range(100)}
_MONTH_NAMES = {n: f"{name[:3]}|{name[:4]}|{name}".lower() for n, name in enumerate(MONTHS, 1)}
_FIELDS = {
    "century": _Field("century", {0: ""} | _CENTURIES, r"(?:\d\d)?"),
    "long": _Field("century", _CENTURIES, r"\d\d"),  # a century that may not be left out
    "year": _Field("year", _padded(range(100)), r"\d\d"),
    "month": _Field("month", _padded_or_not(range(1, 32)), r"\d\d?"),
    "mm": _Field("month", _padded(range(1, 32)), r"\d\d"),
    "name": _Field("month", _MONTH_NAMES, "[a-z]+"),
    "day": _Field("day", _padded_or_not(range(1, 32)), r"\d\d?"),
    "dd": _Field("day", _padded(range(1, 32)), r"\d\d"),
    "hour": _Field("hour", _padded_or_not(range(25)), r"\d\d?"),
    "hh": _Field("hour", _padded(range(25)), r"\d\d"),
    "minute": _Field("minute", _padded(range(60)), r"\d\d"),
    "second": _Field("second", _padded(range(61)), r"\d\d"),
}

#: A float of days tells no more decimals apart than these, of a second and of a day.
_DECIMALS_OF_A_SECOND = 9
_DECIMALS_OF_A_DAY = 11
_MARCH_OF_YEAR_0 = -719_468  # in days since 1970
_MONTH_LENGTHS_FROM_MARCH = (31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31)
_DAYS_OF_400_YEARS = 146_097


#: What has been read from a column. Each tensor has the shape (rows, 1). A number is unscaled, and
#: NaN where it is missing. A level counts from 1, and is 0 for none.
ColumnReadings = Mapping[Reading, Tensor]


def read_column(graph: Graph, column: InputColumn) -> ColumnReadings:
    """Declare a column's input, and add the nodes that read its cells."""
    if column.cells is Cells.NUMBERS:
        return {Reading.NUMBER: graph.input(column.name, DOUBLE, 1)}
    cells = graph.input(column.name, STRING, 1)
    if column.categories:
        readings = {Reading.CATEGORY: _read_level(graph, cells, column.categories)}
        if column.order:
            readings[Reading.RANK] = _read_rank(graph, cells, column.order)
        return readings
    if column.date_format:
        return _read_date(graph, cells, column.date_format, has_time=len(column.numbers) > 1)
    return _read_clock(graph, cells)


def column_notes(columns: Sequence[InputColumn]) -> list[str]:
    """What the user must know of how these columns are read."""
    names = []
    for column in columns:
        if column.categories and not _has_ornaments(column.categories):
            names.append(column.name)
    if not names:
        return []
    return [f"In {listed(names)}, a new spelling with ornaments such as ① gives no label."]


# Numbers


def scale_numbers(graph: Graph, X: Tensor, columns: Sequence[NumberInput]) -> Tensor:
    """Fill and scale a matrix of numbers. A column is followed by any feature for its gaps."""
    if all(column.fill is None for column in columns):  # a bare estimator takes X as it is
        return X
    fills = np.array([column.fill for column in columns], np.float64)
    centers = np.array([column.center for column in columns], np.float64)
    scales = np.array([column.scale for column in columns], np.float64)
    is_missing = _is_missing(graph, X, columns)
    if any(column.is_clipped for column in columns):
        X = _within_range(graph, X, columns)
    X = graph("Where", is_missing, fills, X)
    X = graph.each_row("Sub", X, centers)
    X = graph.each_row("Div", X, scales)
    if all(column.gap_place is None for column in columns):
        return X

    numbers_and_flags = graph("Concat", X, graph("Cast", is_missing, to=DOUBLE), axis=1)
    order = []
    for k, column in enumerate(columns):
        order.append(k)
        if column.gap_place is not None:
            order.append(len(columns) + k)
    return graph("Gather", numbers_and_flags, order, axis=1)


def _is_missing(graph: Graph, X: Tensor, columns: Sequence[NumberInput]) -> Tensor:
    """Whether each number is NaN, or one of its column's sentinels."""
    is_missing = graph("IsNaN", X)
    for sentinels in zip_longest(*(column.sentinels for column in columns), fillvalue=np.nan):
        is_sentinel = graph.each_row("Equal", X, np.array(sentinels, np.float64))
        is_missing = graph("Or", is_missing, is_sentinel)
    return is_missing


def _within_range(graph: Graph, X: Tensor, columns: Sequence[NumberInput]) -> Tensor:
    """Clip the columns that level off. An infinity stays, since ``predict`` refuses it."""
    lows = [column.low for column in columns]
    highs = [column.high for column in columns]
    clipped = graph.each_row("Max", X, np.array(lows, np.float64))
    clipped = graph.each_row("Min", clipped, np.array(highs, np.float64))
    return graph("Where", graph("IsInf", X), X, clipped)


# Categories


def _read_rank(graph: Graph, cells: Tensor, order: Categories) -> Tensor:
    ranks = np.array([np.nan, *range(len(order.names)), np.nan])
    return graph("Gather", ranks, _read_level(graph, cells, order))


def _read_level(graph: Graph, cells: Tensor, categories: Categories) -> Tensor:
    """Look a cell up among the stored spellings, and match it by patterns if it is none of them."""
    # A file often has a space after each comma.
    spaced = [" " + name for name in categories.names]
    spellings = dict.fromkeys(["", *categories.spellings, *spaced])
    level = graph(
        "LabelEncoder",
        cells,
        domain="ai.onnx.ml",
        default_int64=_UNMATCHED,
        keys_strings=list(spellings),
        values_int64s=[categories.level(spelling) for spelling in spellings],
    )
    for patterns in _level_patterns(categories):
        if patterns:
            is_sought = graph("Equal", level, _UNMATCHED)
            level = graph.amended(
                level, is_sought, cells, partial(_matching_level, graph, patterns)
            )
    return graph("Where", graph("Equal", level, _UNMATCHED), categories.unseen, level)


def _has_ornaments(categories: Categories) -> bool:
    return sum(map(len, categories.names)) <= MAX_ORNAMENTED_CHARACTERS


def _level_patterns(categories: Categories) -> list[dict[str, int]]:
    """Patterns with their levels, in the order in which ``Categories.key`` tries them."""
    spell = _Speller(_has_ornaments(categories))
    exact = {_escaped(text): categories.level(text) for text in categories.exact}
    levels = {categories.key(name): categories.level(name) for name in categories.names}
    literal = {}
    for key in categories.literal:
        literal[spell.text(key)] = levels.get(key, categories.unseen)
    others = {}
    for name in categories.names:
        if name not in categories.exact:
            key = categories.key(name)
            others[spell.level(name, key)] = levels[key]
    doubtful = {} if _has_ornaments(categories) else {f"(?s:.*{_ORNAMENTS}.*)": _UNREADABLE}
    return [exact, literal, others, doubtful]


def _matching_level(graph: Graph, patterns: dict[str, int], cells: Tensor) -> Tensor:
    """The level of the pattern that each cell matches, or ``_UNMATCHED``."""
    found = []
    for batch in _batches(list(patterns)):
        bits = _bits_up_to(len(batch))
        terms = []
        for bit in bits:
            choices = "|".join(pattern for number, pattern in enumerate(batch, 1) if number & bit)
            has_bit = graph("RegexFullMatch", cells, pattern=f"{_SPACE}*(?:{choices}){_SPACE}*")
            terms.append(graph("Where", has_bit, bit, 0))
        levels = np.full(2 * bits[-1], _UNMATCHED, np.int64)
        levels[1 : len(batch) + 1] = [patterns[pattern] for pattern in batch]
        found.append(graph("Gather", levels, _sum_columns(graph, terms)))
    return graph("Max", *found)


def _batches(patterns: list[str]) -> Iterator[list[str]]:
    """As many patterns at a time as RE2 can hold."""
    batch: list[str] = []
    n_bytes = 0
    for pattern in patterns:
        size = len(pattern.encode())
        if batch and n_bytes + size > _MAX_PATTERN_BYTES:
            yield batch
            batch = []
            n_bytes = 0
        batch.append(pattern)
        n_bytes += size
    yield batch


def _bits_up_to(largest: int) -> list[int]:
    """The powers of two that it takes to write the numbers up to ``largest``."""
    return [1 << k for k in range(largest.bit_length())]


def _sum_columns(graph: Graph, columns: list[Tensor]) -> Tensor:
    return graph("ReduceSum", graph("Concat", *columns, axis=1), [1])


class _Speller:
    """Writes patterns that undo ``folded``: they match whatever folds to a given text."""

    def __init__(self, has_ornaments: bool) -> None:
        self._forms = _unfolded_forms(has_ornaments)
        self._longest = max(map(len, self._forms))

    def level(self, level: str, key: str) -> str:
        """Matches the cells whose ``level_key`` is the key of this level."""
        if not key:
            return "|".join(self.text(mark) for mark in sorted(MISSING))
        as_number = number_key(key)
        if as_number == key:
            # Training's own spelling may have an odd exponent, as in 12e3.
            return self._number(key) + "|" + self.text(folded(level))
        if as_number is not None or key.endswith("."):
            return self.text(key)
        # A key has lost the cell's final dots. Without one, "NA." would be a missing cell.
        dots = _one_of(".", *self._forms["."], *self._forms[".."], *self._forms["..."])
        return self.text(key) + dots + ("+" if key in MISSING else "*")

    def _number(self, key: str) -> str:
        """Matches a number with any leading and trailing zeros, or as a power of ten."""
        zeros = self.text("0") + "*"
        whole, _, fraction = key.lstrip("-").partition(".")
        digits = (whole + fraction).strip("0") or "0"
        exponent = Decimal(key).adjusted()
        plain = zeros + self._decimal(whole.lstrip("0") if fraction else whole, fraction)
        power = self._sign(exponent) + zeros + self.text(str(abs(exponent)))
        scientific = self._decimal(digits[0], digits[1:]) + self.text("e") + power
        return f"{self._sign(Decimal(key))}(?:{plain}|{scientific})"

    def _decimal(self, whole: str, fraction: str) -> str:
        decimals = f"{self.text('.')}{self.text(fraction)}{self.text('0')}*"
        return self.text(whole) + (decimals if fraction else f"(?:{decimals})?")

    def _sign(self, number: Decimal | int) -> str:
        minus = f"{self.text('-')}|{self.text('−')}"
        if number < 0:
            return f"(?:{minus})"
        return f"{self.text('+')}?" if number else f"(?:{self.text('+')}|{minus})?"

    def text(self, text: str) -> str:
        """Matches the text in any case and width, with ß or ligatures, and composed or not."""
        letters = unicodedata.normalize("NFD", text)
        # Vietnamese keyboards write the dot below after the accent above, against Unicode's order.
        as_typed = re.sub("\u0323([\u0302\u0306])", "\\1\u0323", letters)
        orders = {letters, as_typed}
        if letters and unicodedata.combining(letters[0]):
            # A lone accent folds to a space and a mark, and a key has lost its first space.
            orders.add(" " + letters)
        return _any_of([self._letters(order) for order in sorted(orders)])

    def _letters(self, text: str) -> str:
        if not text:
            return ""
        if text == " ":
            return f"{_SPACE}+"
        if len(text) == 1:
            return _one_of(text, *self._forms.get(text, ()))
        # A spelling either breaks at the cut, or has one character that reaches across it.
        cuts = sorted(range(1, len(text)), key=lambda cut: abs(2 * cut - len(text)))
        cut = next((cut for cut in cuts if not self._spans(text, cut)), cuts[0])
        choices = [self._letters(text[:cut]) + self._letters(text[cut:])]
        if len(text) <= _MAX_TANGLED_LETTERS:
            for start, stop in self._spans(text, cut):
                across = _one_of(*self._forms[text[start:stop]])
                choices.append(self._letters(text[:start]) + across + self._letters(text[stop:]))
        return _any_of(choices)

    def _spans(self, text: str, cut: int) -> list[tuple[int, int]]:
        """The stretches across a cut that a single character folds to."""
        spans = []
        for start in range(max(0, cut - self._longest), cut):
            for stop in range(cut + 1, min(len(text), start + self._longest) + 1):
                if text[start:stop] in self._forms:
                    spans.append((start, stop))
        return spans


@cache
def _unfolded_forms(has_ornaments: bool) -> dict[str, list[str]]:
    """For folded and decomposed text, all the other characters that fold to it."""
    forms: dict[str, list[str]] = {}
    for character in map(chr, range(_LAST_FOLDED + 1)):
        text = unicodedata.normalize("NFD", unicodedata.normalize("NFKC", character).casefold())
        if text != character and (has_ornaments or not re.match(_ORNAMENTS, character)):
            forms.setdefault(text, []).append(character)
    return forms


def _any_of(patterns: list[str]) -> str:
    return patterns[0] if len(patterns) == 1 else f"(?:{'|'.join(patterns)})"


def _one_of(*characters: str) -> str:
    return f"[{_escaped(''.join(characters))}]"


def _escaped(text: str) -> str:
    """Escape ASCII's signs for RE2, which does not read all that ``re.escape`` writes."""
    return re.sub(r"[\x00-/:-@\[-`{-\x7f]", lambda sign: rf"\x{ord(sign[0]):02x}", text)


# Dates


def _read_date(graph: Graph, cells: Tensor, form: DateFormat, has_time: bool) -> ColumnReadings:
    whole_days, is_written = _written_day(graph, cells, form)
    seconds = _seconds(graph, cells, _dates_with_times(_UNAMBIGUOUS + _SLASHED + _DOTTED))
    share_of_day = graph.each_row("Div", seconds, float(SECONDS_A_DAY))
    days = graph("Add", graph("Cast", whole_days, to=DOUBLE), share_of_day)
    is_serial = graph("RegexFullMatch", cells, pattern=f"{_SPACE}*{SERIAL.pattern}{_SPACE}*")
    days = graph.amended(days, is_serial, cells, partial(_serial_days, graph))

    is_date = graph("Or", is_written, is_serial)
    no_level = _level_without_value(graph, cells, BLANK_MARKS | NO_DATES)
    # The hour 24 belongs to the next day.
    midnight = graph("Floor", days)
    day = graph("Cast", midnight, to=INTEGER)
    weekday = graph("Mod", graph("Add", day, 3), 7)  # 1970 began on a Thursday
    indices = {Reading.MONTH: _month_of(graph, day), Reading.WEEKDAY: weekday}
    readings = {Reading.DAYS: graph("Where", is_date, days, np.nan)}
    if has_time:
        time = _time_of_day(graph, graph("Sub", days, midnight))
        indices[Reading.HOUR] = _hour_of(graph, time)
        readings[Reading.SECONDS] = graph("Where", is_date, time, np.nan)
    for reading, index in indices.items():
        readings[reading] = graph("Where", is_date, graph("Add", index, 1), no_level)
    return readings


def _read_clock(graph: Graph, cells: Tensor) -> ColumnReadings:
    def forms(part: str) -> str:
        return _either(_CLOCKS, part) + ZONE

    is_time = _matches(graph, cells, forms(""))
    seconds = graph("Floor", _seconds(graph, cells, forms))
    seconds = graph("Mod", seconds, float(SECONDS_A_DAY), fmod=1)
    no_level = _level_without_value(graph, cells, BLANK_MARKS)
    hour = graph("Where", is_time, graph("Add", _hour_of(graph, seconds), 1), no_level)
    return {Reading.SECONDS: graph("Where", is_time, seconds, np.nan), Reading.HOUR: hour}


def _level_without_value(graph: Graph, cells: Tensor, blanks: frozenset[str]) -> Tensor:
    """For cells that hold no date or time: no level if they are blank, and else unreadable."""
    is_blank = _full_match(graph, cells, "|".join(map(re.escape, sorted(blanks))))
    return graph("Where", is_blank, 0, _UNREADABLE)


def _written_day(graph: Graph, cells: Tensor, form: DateFormat) -> tuple[Tensor, Tensor]:
    """The whole days since 1970, and whether the cell is a date."""
    all_forms = _dates_with_times(_UNAMBIGUOUS + _SLASHED + _DOTTED)
    century = _part(graph, cells, all_forms, "century")
    short_year = _part(graph, cells, all_forms, "year")
    first = _part(graph, cells, all_forms, "day")
    second = _part(graph, cells, all_forms, "month")
    year = _full_year(graph, century, short_year, form.first_year or POSIX_FIRST_YEAR)
    day_first = _calendar_day(graph, year, month=second, day=first)
    month_first = _calendar_day(graph, year, month=first, day=second)

    is_unambiguous = _matches(graph, cells, _dates_with_times(_UNAMBIGUOUS)(""))
    is_slashed = _matches(graph, cells, _dates_with_times(_SLASHED)(""))
    is_dotted = _matches(graph, cells, _dates_with_times(_DOTTED)(""))
    has_either_order = graph("Or", is_slashed, is_dotted)

    # The column's own order is taken if it gives a real day, and otherwise the other order.
    day_first_fits = graph("And", day_first.exists, graph("Or", is_unambiguous, has_either_order))
    month_first_fits = graph("And", month_first.exists, has_either_order)
    prefers_day_first = is_unambiguous
    if form.day_first:
        prefers_day_first = graph("Or", prefers_day_first, is_slashed)
    if form.dotted_day_first:
        prefers_day_first = graph("Or", prefers_day_first, is_dotted)
    tries_day_first = graph("Or", prefers_day_first, graph("Not", month_first_fits))
    is_day_first = graph("And", day_first_fits, tries_day_first)
    is_date = graph("Or", day_first_fits, month_first_fits)
    if form.day_first is None:  # training showed no order, so `predict` refuses a cell in doubt
        both_fit = graph("And", day_first_fits, month_first_fits)
        orders_differ = graph("Not", graph("Equal", first, second))
        is_in_doubt = graph("And", is_slashed, graph("And", both_fit, orders_differ))
        is_date = graph("And", is_date, graph("Not", is_in_doubt))
    return graph("Where", is_day_first, day_first.days, month_first.days), is_date


def _serial_days(graph: Graph, cells: Tensor) -> Tensor:
    """A spreadsheet's number for a moment, as days since 1970."""
    whole = _digits(graph, "", 5, cells)
    serial = _with_decimals(graph, whole, r"\d{5}[.,]", _DECIMALS_OF_A_DAY, cells)
    return graph.each_row("Sub", serial, float(SERIAL_OF_1970))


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


def _month_of(graph: Graph, day: Tensor) -> Tensor:
    """The month of a day since 1970, counted from 0. The calendar repeats every 400 years."""
    day_of_era = graph("Mod", graph("Sub", day, _MARCH_OF_YEAR_0), _DAYS_OF_400_YEARS)
    # Months of the mean length give the right one, or a neighbour. This is never a later one.
    estimate = graph("Div", graph("Mul", graph("Sub", day_of_era, 15), 4800), _DAYS_OF_400_YEARS)
    next_start = graph("Sub", _month_start(graph, graph("Add", estimate, 1)), _MARCH_OF_YEAR_0)
    is_next = graph("Cast", graph("GreaterOrEqual", day_of_era, next_start), to=INTEGER)
    months_since_march = graph("Add", estimate, is_next)
    return graph("Mod", graph("Add", months_since_march, 2), 12)


def _time_of_day(graph: Graph, share_of_day: Tensor) -> Tensor:
    """The whole seconds since midnight, rounded as features/columns/date.py rounds them."""
    seconds = graph.each_row("Mul", share_of_day, float(SECONDS_A_DAY))
    seconds = graph("Floor", graph.each_row("Add", seconds, SECONDS_OF_ROUNDING))
    return graph("Min", seconds, SECONDS_A_DAY - 1.0)


def _hour_of(graph: Graph, seconds: Tensor) -> Tensor:
    return graph("Div", graph("Cast", seconds, to=INTEGER), SECONDS_AN_HOUR)


def _seconds(graph: Graph, cells: Tensor, forms: Forms) -> Tensor:
    """The time as written, in seconds."""
    hour = _part(graph, cells, forms, "hour")
    morning_hour = graph("Mod", hour, 12)
    later_hour = graph("Add", morning_hour, 12)
    for half, hour_in_half in [
        ("上午", morning_hour),
        ("下午", later_hour),
        (r"[\d分秒] ?a\.?m", morning_hour),
        (r"[\d分秒] ?p\.?m", later_hour),
    ]:
        hour = graph("Where", _full_match(graph, cells, f".*{half}.*"), hour_in_half, hour)
    minutes = graph("Add", graph("Mul", hour, 60), _part(graph, cells, forms, "minute"))

    whole_second = _part(graph, cells, forms, "second")
    before = r".*(?:[:分]\d\d|\d{6})[.,]"
    has_decimals = _full_match(graph, cells, before + r"\d.*")

    def read_decimals(chosen: Tensor) -> Tensor:
        whole = _part(graph, chosen, forms, "second")
        return _with_decimals(graph, whole, before, _DECIMALS_OF_A_SECOND, chosen)

    second = graph("Cast", whole_second, to=DOUBLE)
    second = graph.amended(second, has_decimals, cells, read_decimals)
    return graph("Add", graph("Cast", graph("Mul", minutes, 60), to=DOUBLE), second)


def _with_decimals(graph: Graph, whole: Tensor, before: str, count: int, cells: Tensor) -> Tensor:
    """A whole number and the decimals that follow ``before``, rounded once as ``float`` does."""
    digits = graph("Add", graph("Mul", whole, 10**count), _digits(graph, before, count, cells))
    return graph.each_row("Div", graph("Cast", digits, to=DOUBLE), 10.0**count)


def _digits(graph: Graph, before: str, count: int, cells: Tensor) -> Tensor:
    """So many digits after the pattern ``before``, as a whole number. Absent ones count as 0."""
    terms = []
    for place in range(count):
        for bit in _bits_up_to(9):
            digits = "|".join(str(digit) for digit in range(10) if digit & bit)
            has_bit = _full_match(graph, cells, rf"{before}\d{{{place}}}(?:{digits}).*")
            terms.append(graph("Where", has_bit, bit * 10 ** (count - 1 - place), 0))
    return _sum_columns(graph, terms)


def _dates_with_times(dates: list[str]) -> Forms:
    """These forms of a date, each with or without a time."""

    def forms(part: str) -> str:
        # The time may be left out, unless the part that is asked for lies in it.
        is_in_time = part in ("hour", "minute", "second")
        of_date = "" if is_in_time else part
        of_time = part if is_in_time else ""
        time = f"(?:{BEFORE_TIME}{_either(_CLOCKS, of_time)}{ZONE})"
        compact_time = rf"[t_ ]?{_either(_COMPACT_TIMES, of_time)}(?:\.0+)?{ZONE}"
        if not is_in_time:
            time += "?"
            compact_time += r"|\.0+"
        template = _either(dates, of_date) + time
        return f"{template}|{_COMPACT}(?:{compact_time})" if _COMPACT in dates else template

    return forms


def _either(templates: list[str], part: str) -> str:
    """Matches any of the templates that give this part. With no part, it matches them all."""
    chosen = []
    for template in templates:
        parts = [_FIELDS[name].part for name in re.findall(r"<(\w+)>", template)]
        if not part or part in parts:
            chosen.append(template)
    return f"(?:{'|'.join(chosen)})"


def _part(graph: Graph, cells: Tensor, forms: Forms, part: str) -> Tensor:
    """The value of a part, such as the hour. It means nothing in a cell that is no date."""
    terms = []
    for bit in _bits_up_to(max(_FIELDS[part].values)):
        has_bit = _matches(graph, cells, forms(part), part, bit)
        terms.append(graph("Where", has_bit, bit, 0))
    return _sum_columns(graph, terms)


def _matches(graph: Graph, cells: Tensor, template: str, part: str = "", bit: int = 0) -> Tensor:
    """Whether a cell fits a template, or, if a part is named, has that bit in the part's value."""

    def field_pattern(placeholder: re.Match[str]) -> str:
        field = _FIELDS[placeholder[1]]
        if part and field.part != part:
            return field.loose
        patterns = [pattern for value, pattern in field.values.items() if not part or value & bit]
        return f"(?:{'|'.join(patterns) or _MATCHES_NOTHING})"

    return _full_match(graph, cells, re.sub(r"<(\w+)>", field_pattern, template))


def _full_match(graph: Graph, cells: Tensor, pattern: str) -> Tensor:
    """Whether a cell matches in any case and width, and with any kind and number of spaces."""
    tokens = re.findall(r"\\.|\[[^\]]*\]|\(\?:|\{\d+\}|.", pattern)
    widened = "".join(map(_in_any_width, tokens))
    return graph("RegexFullMatch", cells, pattern=f"(?is){_SPACE}*(?:{widened}){_SPACE}*")


@cache
def _in_any_width(token: str) -> str:
    """One token of a pattern, made to match full-width characters and runs of spaces too."""
    if token in ("(?:", *"()|?*+.$") or token.startswith("{"):
        return token
    narrow = [chr(code) for code in range(0x21, 0x7F) if re.fullmatch(token, chr(code))]
    wide = [chr(ord(character) + _TO_FULL_WIDTH) for character in narrow]
    others = [character for character in token if not character.isascii()]
    choices = [_one_of(*narrow, *wide, *others)] if narrow or others else []
    if re.fullmatch(token, " "):
        return f"(?:{'|'.join([*choices, _SPACE + '+'])})"
    return choices[0]
