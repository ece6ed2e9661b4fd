"""Dates as people write them, as days since 1970."""

import math
import re
from datetime import date
from typing import NamedTuple

from rosenblatt.io.cells import BLANK_MARKS, folded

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
