"""Dates as people write them, as days since 1970."""

import math
import re
from datetime import date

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
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_WEEKDAY}(?P<day>\d\d?){_NTH}[- /](?P<month>[a-z]{{3,9}})[.,]?[- /]{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?){_NTH},? {_YEAR}",
    )
]
_EPOCH = date(1970, 1, 1).toordinal()


def days(cell: str, day_first: bool) -> float | None:
    """A cell as days since 1970: NaN if it is missing, None if it is no date."""
    cell = folded(cell[:64])
    if cell in BLANK_MARKS:
        return math.nan
    found = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    if not found:
        return None
    parts = found.groupdict()
    if "first" in parts:
        parts["day"], parts["month"] = found.group("first", "next")[:: 1 if day_first else -1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX reads it
    try:
        month = _MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
        return date(year, month, int(parts["day"])).toordinal() - _EPOCH + _time(parts)
    except ValueError:
        return None


def _time(parts: dict[str, str]) -> float:
    """The clock as written, as a share of a day. A zone is ignored, so weekdays stay local."""
    hour, minute, second = (float(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    if hour > 24 or minute > 59 or second >= 61:
        raise ValueError
    return (hour * 3600 + minute * 60 + second) / 86400


def is_date(cell: str) -> bool:
    values = (days(cell, day_first) for day_first in (True, False))
    return any(value is not None and not math.isnan(value) for value in values)


def has_two_orders(cell: str) -> bool:
    """Whether it is written as 01/02/2024 is."""
    return bool(_FORMS[2].match(cell))
