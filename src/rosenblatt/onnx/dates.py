"""Reading a date in the graph. A pattern only says yes or no, so each says one bit of a field."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.features.columns.category import DateFeature
from rosenblatt.io.cells import BLANK_MARKS, MONTHS
from rosenblatt.onnx.graph import DOUBLE, Graph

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
