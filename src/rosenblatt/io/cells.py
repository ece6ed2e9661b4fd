"""What one cell says: whether it is missing, a number or a date, as people write them."""

import math
import re
import unicodedata
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

#: In any case. The ones with "#" are what spreadsheets write for a failed formula.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: Among numbers or dates these are missing too. Among words they may mean something.
BLANK_MARKS = MISSING | {"-", "--", "–", "—", ".", "missing"}

PLAIN_NUMBER = re.compile(
    r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
)


def spell(value: Any) -> str:
    """A cell as text. A whole float has no ".0", and None, NaN and pandas' NA are empty."""
    if isinstance(value, str):
        return value
    text = str(value)
    return "" if text in ("nan", "None", "<NA>", "NaT") else text.removesuffix(".0")


def number_key(cell: str) -> str | None:
    """One spelling for all of ``1``, ``+1``, ``01`` and ``1.0``; None for what is no number."""
    cell = cell.replace("−", "-")
    if not PLAIN_NUMBER.fullmatch(cell):
        return None
    digits = f"{Decimal(cell):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def folded(text: str) -> str:
    """Text without its differences of case, spacing, width and composed accents."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(cell: str) -> str:
    """What the spellings of one category share. It is empty for a missing cell."""
    key = folded(cell)
    return "" if key in MISSING else number_key(key) or key.rstrip(".") or key


def name_key(name: str) -> str:
    """What ``Body Mass``, ``body_mass`` and ``BODY-MASS`` share."""
    return re.sub(r"[ _-]", "", folded(name))


_CURRENCY = r"(?:(?:US|R|A|C|HK)?\$|[€£¥₹₩₽₺元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:{_CURRENCY} ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][+-]?\d{1,4})?"
    rf"(?P<late_sign>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))"
)
_WITH_UNIT = re.compile(r"([-+−]?[\d.,' ]{0,30}\d) ?((?:[^\W\d_]|°)[\w/°.]{0,11}(?: [a-z.]{1,6})?)")
_SIGNS = str.maketrans("−–’", "--'")
# Thousands come in threes, but in India in twos before the last three.
_GROUPED = r"(?:\d*|[1-9]\d{0,2}(?:[G' ]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:M\d*)?"
_DIGITS = {
    ".": re.compile(_GROUPED.replace("G", ",").replace("M", r"\.")),
    ",": re.compile(_GROUPED.replace("G", r"\.").replace("M", ",")),
}


def number(cell: str, mark: str) -> float | None:
    """A cell's value with ``mark`` as the decimal mark: NaN if missing, None if it is no number."""
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell)
        except ValueError:
            pass
    if cell.casefold() in BLANK_MARKS:
        return math.nan
    if len(cell) > 64:
        return None
    # Spreadsheets keep a number as text by writing '12 or ="12".
    cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS).lstrip("'=")
    cell = cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell
    parts = _DRESSED.fullmatch(cell)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    signs = [sign for sign in parts.group("open", "sign", "inner_sign", "late_sign") if sign]
    if len(signs) > 1:
        return None
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    power = int((parts["power"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    return float(f"{'' if signs in ([], ['+']) else '-'}{digits}e{power}")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark, and not missing."""
    value = number(cell, ".")
    value = number(cell, ",") if value is None else value
    return value is not None and not math.isnan(value)


def split_unit(cell: str) -> tuple[str, str | None]:
    """A cell's number and its unit, in one spelling; the cell and None if it has no unit.

    >>> split_unit("72.5kg"), split_unit("36 Months"), split_unit("$5")
    (('72.5', 'kg'), ('36', 'month'), ('$5', None))
    """
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell[:65]))
    if not found or is_number(cell) or not is_number(found[1]):
        return cell, None
    unit = found[2].casefold().rstrip(".")
    return found[1], re.sub(r"(?<=ch)es$|(?<=\w\w)s$", "", unit)


MONTHS = (
    "January February March April May June July August September October November December"
).split()
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()

_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(map(str.lower, MONTHS), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>am|pm))?(?: ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minutes>\d\d)?))?)?"
)
_WEEKDAY, _NTH = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?", "(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",
        r"(?P<first>\d\d?)\. ?(?P<next>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_WEEKDAY}(?P<day>\d\d?){_NTH}[- /](?P<month>[a-z]{{3,9}})[.,]?[- /]{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?){_NTH},? {_YEAR}",
    )
]
_EPOCH = date(1970, 1, 1).toordinal()
POSIX_FIRST_YEAR = 1969
FIXED, SLASHED, DOTTED = range(3)


class Readings(NamedTuple):
    """A cell as days since 1970, each way round: NaN if missing, infinite if it is no date."""

    day_first: float
    month_first: float
    order: int = FIXED  # or what separates its day from its month, where either may come first
    short_year: int = -1  # where it has only two digits


def read_date(cell: str, first_year: int = POSIX_FIRST_YEAR) -> Readings:
    """A year of two digits is one of the hundred from ``first_year``."""
    cell = folded(cell[:64])
    if cell in BLANK_MARKS:
        return Readings(math.nan, math.nan)
    found = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    if not found:
        return Readings(math.inf, math.inf)
    parts = found.groupdict()
    year = int(parts["year"])
    short_year = year if len(parts["year"]) == 2 else -1
    year = year if short_year < 0 else first_year + (year - first_year) % 100
    if "first" not in parts:
        value = _days(year, parts["month"], parts["day"], parts)
        return Readings(value, value, FIXED, short_year)
    first, second, order = parts["first"], parts["next"], SLASHED if "mark" in parts else DOTTED
    return Readings(
        _days(year, second, first, parts), _days(year, first, second, parts), order, short_year
    )


def _days(year: int, month: str, day: str, parts: dict[str, str]) -> float:
    try:
        whole = date(year, _MONTH_NUMBERS.get(month) or int(month), int(day)).toordinal() - _EPOCH
        return whole + _time(parts)
    except ValueError:
        return math.inf


def _time(parts: dict[str, str]) -> float:
    """The clock as written, as a share of a day. A zone is ignored, so weekdays stay local."""
    hour, minute, second = (float(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    if hour > 24 or minute > 59 or second >= 61:
        raise ValueError
    return (hour * 3600 + minute * 60 + second) / 86400


def is_date(cell: str) -> bool:
    return any(map(math.isfinite, read_date(cell)[:2]))
