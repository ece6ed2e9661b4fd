"""Parse one cell as people write it: a missing value, a category, a number, a date or a time."""

import math
import re
import unicodedata
from datetime import date
from decimal import Decimal
from typing import NamedTuple

#: A missing cell, in lower case. Those with "#" are what spreadsheets write for a failed formula.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: Among numbers or dates these are missing too. Among words they may mean something.
BLANK_MARKS = MISSING | {"-", "--", "–", "—", ".", "missing"}

#: No longer cell is parsed as a formatted number or a date, which bounds the patterns' time.
_MAX_CHARACTERS = 64

#: A number as a program writes it, such as -1.5e3.
PLAIN_NUMBER = re.compile(
    r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
)
_CURRENCY = r"(?:(?:US|R|A|C|HK)?\$|[€£¥₹₩₽₺元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY)"
#: A number as a spreadsheet shows it, such as $1,200.50, 45% or (3), which is negative.
_FORMATTED_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:{_CURRENCY} ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][+-]?\d{1,4})?"
    rf"(?P<late_sign>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))"
)
#: A number and then its unit, such as 72.5kg.
_WITH_UNIT = re.compile(r"([-+−]?[\d.,' ]{0,30}\d) ?((?:[^\W\d_]|°)[\w/°.]{0,11}(?: [a-z.]{1,6})?)")
_TO_ASCII_SIGNS = str.maketrans("−–’", "--'")
#: Digits with G between their groups and M as the decimal mark. The groups have three digits,
#: but in India they have two before the last three.
_GROUPED = r"(?:\d*|[1-9]\d{0,2}(?:[G' ]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:M\d*)?"
#: Digits that are grouped properly, for each decimal mark.
_DIGITS = {
    ".": re.compile(_GROUPED.replace("G", ",").replace("M", r"\.")),
    ",": re.compile(_GROUPED.replace("G", r"\.").replace("M", ",")),
}

MONTHS = (
    "January February March April May June July August September October November December"
).split()
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
#: By default, a year of two digits is one of the hundred years from this one.
POSIX_FIRST_YEAR = 1969
SECONDS_A_DAY = 86_400

# How a date shows the order of its day and its month.
FIXED = 0  # The order is certain, as in 2024-03-01 or 1 March 2024.
SLASHED = 1  # Either may come first, as in 01/03/2024 or 01-03-2024.
DOTTED = 2  # Either may come first, as in 01.03.2024.

#: Each month's number, by its full name and by its first three or four letters.
_MONTH_NUMBERS = {
    name[:letters].lower(): month
    for month, name in enumerate(MONTHS, 1)
    for letters in (3, 4, len(name))
}
#: An optional time zone, in lower case: an offset, or one of the usual names.
ZONE = (
    r"(?: ?(?:(?:utc|gmt)?[+-]\d\d?:?(?:\d\d)?"
    r"|z|utc|gmt|[cemp][ds]t|[cew]es?t|[bijk]st|ae[ds]t|hkt|sgt|msk))?"
)
#: What stands between a date and its time.
BEFORE_TIME = "(?:[t_日]|,? (?:at )?)"
_SECOND = r"(?P<second>\d\d(?:[.,]\d+)?)"
#: A time of day, such as 15:11, 3:11:00 pm, 3 p.m. or 下午3时11分.
_CLOCK = (
    r"(?:(?P<early_half>[上下])午 ?)?(?P<hour>\d\d?)"
    rf"(?:[:时時](?P<minute>\d\d)(?:[:分]{_SECOND}秒?|分)?|(?= ?[ap]\.?m))"
    rf"(?: ?(?P<half>[ap])\.?m\.?)?{ZONE}"
)
_CLOCK_PATTERN = re.compile(_CLOCK)
_COMPACT_DATE = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
#: What follows such a date: a time such as t0930, or the ".0" of a float.
_COMPACT_TIME = rf"[t_ ]?(?P<hour>\d\d)(?:(?P<minute>\d\d){_SECOND}?)?(?:\.0+)?{ZONE}|\.0+"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NTH = "(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
#: The ways to write a date, in lower case. The groups "first" and "next" are the day and the
#: month in either order.
_DATE_FORMS = (
    # 2024-03-01
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",
    # 1.3.2024, or 01.03.24
    r"(?P<first>\d\d?)\. ?(?P<next>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
    # 1/3/2024
    rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}",
    # friday, 1st march 2024
    rf"{_WEEKDAY}(?P<day>\d\d?){_NTH}[- /](?P<month>[a-z]{{3,9}})[.,]?[- /]{_YEAR}",
    # friday, march 1st, 2024
    rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?){_NTH},? {_YEAR}",
    # 20240301
    _COMPACT_DATE,
)
_DATE_PATTERNS = [
    *(re.compile(f"{form}(?:{BEFORE_TIME}{_CLOCK})?") for form in _DATE_FORMS),
    re.compile(f"{_COMPACT_DATE}(?:{_COMPACT_TIME})"),
]
_PERIOD_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_NUMBER = "1[0-2]|0?[1-9]"
_QUARTER = "q(?P<quarter>[1-4])"
#: The ways to write a month, a quarter or a week, in lower case.
_PERIOD_PATTERNS = [
    # 2024-03, or 202403
    re.compile(rf"{_PERIOD_YEAR}(?:[-/m]|年 ?|(?=\d\d))(?P<month>{_MONTH_NUMBER})月?"),
    # 2024q1, or 2024-w09
    re.compile(rf"{_PERIOD_YEAR}[- ]?(?:{_QUARTER}|w(?P<week>[0-5]?\d))"),
    # q1 2024, march 2024, or 3/2024
    re.compile(rf"(?:{_QUARTER}|(?P<month>[a-z]{{3,9}}|{_MONTH_NUMBER}))[-/ ]{_PERIOD_YEAR}"),
]
_ORDINAL_OF_1970 = date(1970, 1, 1).toordinal()


# Text


def spell(value: object) -> str:
    """A cell as text. A whole float has no ".0", and None, NaN and pandas' NA are empty."""
    if isinstance(value, str):
        return value
    text = str(value)
    if text in ("nan", "None", "<NA>", "NaT"):
        return ""
    return text.removesuffix(".0")


def folded(text: str) -> str:
    """Text without its differences of case, spacing, width and composed accents."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """The key by which column names match: ``Body Mass`` and ``body_mass`` have the same."""
    return re.sub(r"[ _-]", "", folded(name))


def level_key(cell: str) -> str:
    """The key by which the spellings of a category match. It is empty for a missing cell."""
    key = folded(cell)
    if key in MISSING:
        return ""
    as_number = number_key(key)
    if as_number is not None:
        return as_number
    # Full stops at the end are ignored, unless the cell has nothing else.
    return key.rstrip(".") or key


def number_key(cell: str) -> str | None:
    """One spelling for all of ``1``, ``+1``, ``01`` and ``1.0``, or None if it is no number."""
    cell = cell.replace("−", "-")
    if not PLAIN_NUMBER.fullmatch(cell):
        return None
    digits = f"{Decimal(cell):f}"
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


# Numbers


def number(cell: str, mark: str) -> float | None:
    """A cell's value with ``mark`` as the decimal mark: NaN if missing, None if it is no number."""
    # ``float`` is quickest, but it accepts 1_000, and always takes a dot as the decimal mark.
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell)
        except ValueError:
            pass
    if cell.casefold() in BLANK_MARKS:
        return math.nan
    if len(cell) > _MAX_CHARACTERS:
        return None
    return _formatted_number(cell, mark)


def _formatted_number(cell: str, mark: str) -> float | None:
    """The value of a number that may have groups of digits, a currency, a percent or brackets."""
    cell = unicodedata.normalize("NFKC", cell).translate(_TO_ASCII_SIGNS)
    # Spreadsheets keep a number as text by writing '12 or ="12".
    cell = cell.lstrip("'=")
    if cell[:1] == cell[-1:] == '"':
        cell = cell[1:-1]

    parts = _FORMATTED_NUMBER.fullmatch(cell)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    signs = [sign for sign in parts.group("open", "sign", "inner_sign", "late_sign") if sign]
    if len(signs) > 1:
        return None

    minus = "-" if signs and signs[0] != "+" else ""
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    power = int(parts["power"][1:]) if parts["power"] else 0
    if parts["percent"]:
        power -= 2
    return float(f"{minus}{digits}e{power}")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark, and not missing."""
    value = number(cell, ".")
    if value is None:
        value = number(cell, ",")
    return value is not None and not math.isnan(value)


def split_unit(cell: str) -> tuple[str, str | None]:
    """A cell's number and its unit, in the singular; or the cell and None if it has no unit.

    >>> split_unit("72.5kg"), split_unit("36 Months"), split_unit("$5")
    (('72.5', 'kg'), ('36', 'month'), ('$5', None))
    """
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell[: _MAX_CHARACTERS + 1]))
    if not found or is_number(cell) or not is_number(found[1]):
        return cell, None
    unit = found[2].casefold().rstrip(".")
    singular = re.sub(r"(?<=ch)es$|(?<=\w\w)s$", "", unit)
    return found[1], singular


# Dates


class Readings(NamedTuple):
    """A cell as days since 1970, once with the day first and once with the month first.

    A reading is NaN if the cell is missing, and infinite if it is no date.
    """

    day_first: float
    month_first: float
    #: FIXED, SLASHED or DOTTED.
    order: int = FIXED
    #: The year as written if it has only two digits, and otherwise -1.
    short_year: int = -1


def read_date(cell: str, first_year: int = POSIX_FIRST_YEAR) -> Readings:
    """Parse a date. A year of two digits is one of the hundred years from ``first_year``."""
    cell = folded(cell[:_MAX_CHARACTERS])
    if cell in BLANK_MARKS:
        return Readings(math.nan, math.nan)
    parts = _date_parts(cell)
    if parts is None:
        return Readings(math.inf, math.inf)

    year = int(parts["year"])
    short_year = -1
    if len(parts["year"]) == 2:
        short_year = year
        year = first_year + (short_year - first_year) % 100

    if "first" not in parts:
        days = _days_since_1970(year, parts["month"], parts["day"], parts)
        return Readings(days, days, FIXED, short_year)
    day_first = _days_since_1970(year, parts["next"], parts["first"], parts)
    month_first = _days_since_1970(year, parts["first"], parts["next"], parts)
    order = SLASHED if "mark" in parts else DOTTED
    return Readings(day_first, month_first, order, short_year)


def is_date(cell: str) -> bool:
    """Whether a cell is a date with either its day or its month first."""
    readings = read_date(cell)
    return math.isfinite(readings.day_first) or math.isfinite(readings.month_first)


def _date_parts(cell: str) -> dict[str, str] | None:
    """The named groups of the first pattern that matches."""
    for pattern in _DATE_PATTERNS:
        found = pattern.fullmatch(cell)
        if found:
            return found.groupdict()
    return None


def _days_since_1970(year: int, month: str, day: str, parts: dict[str, str]) -> float:
    """The days with the time in ``parts`` added, or infinity if there is no such moment."""
    try:
        month_number = _MONTH_NUMBERS.get(month) or int(month)
        whole_days = date(year, month_number, int(day)).toordinal() - _ORDINAL_OF_1970
        return whole_days + _seconds_of_day(parts) / SECONDS_A_DAY
    except ValueError:
        return math.inf


def period_start(cell: str) -> float:
    """The days since 1970 at which a month, a quarter or a week starts, or else infinity.

    >>> period_start("1970-02"), period_start("1970Q2"), period_start("1970-13")
    (31.0, 90.0, inf)
    """
    cell = folded(cell[:_MAX_CHARACTERS])
    found = next(filter(None, (pattern.fullmatch(cell) for pattern in _PERIOD_PATTERNS)), None)
    if found is None:
        return math.inf
    parts = found.groupdict()
    month = parts.get("month") or 3 * int(parts["quarter"] or 1) - 2
    first_day = read_date(f"1/{month}/{parts['year']}").day_first
    return first_day + 7 * (int(parts.get("week") or 1) - 1)


def read_clock(cell: str) -> float:
    """A time of day in seconds. It is NaN if the cell is missing, and infinite if it is no time.

    >>> read_clock("03:11"), read_clock("3:11 PM"), read_clock("45:30")
    (11460.0, 54660.0, inf)
    """
    cell = folded(cell[:_MAX_CHARACTERS])
    if cell in BLANK_MARKS:
        return math.nan
    found = _CLOCK_PATTERN.fullmatch(cell)
    if not found:
        return math.inf
    try:
        return _seconds_of_day(found.groupdict()) % SECONDS_A_DAY
    except ValueError:
        return math.inf


def _seconds_of_day(parts: dict[str, str]) -> float:
    """The time as written. A zone is ignored, so that hours and weekdays stay local."""
    hour = float(parts["hour"] or 0)
    minute = float(parts["minute"] or 0)
    second = float((parts["second"] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or second >= 61:
        raise ValueError
    half = parts.get("half") or parts.get("early_half")
    if half in ("a", "上"):
        hour = hour % 12
    elif half in ("p", "下"):
        hour = hour % 12 + 12
    return hour * 3600 + minute * 60 + second
