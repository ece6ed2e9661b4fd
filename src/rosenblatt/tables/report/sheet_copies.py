"""Copied columns as a workbook shows them: numbers as numbers, and dates as dates.

A column that the model reads is read as training settled. Any other gets a type only if all its
cells have it and can be read in just one way, so nothing is guessed. All else stays text.
"""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from rosenblatt.features.columns.base import NarrowFeature
from rosenblatt.features.columns.date import SERIAL_OF_1970
from rosenblatt.io.cells import BLANK_MARKS, DOTTED, SECONDS_A_DAY, number, read_clock, read_date
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table
from rosenblatt.io.workbook import GENERAL, SHEET_DIGITS, FormattedColumn
from rosenblatt.tables.export.inputs import Cells, InputColumn, input_column

#: Excel takes 1900 for a leap year, so its numbers are right only from that March on.
_FIRST_SERIAL = 61
#: Excel shows a whole number from here on as a power of ten, unless it is told otherwise.
_SHOWN_AS_A_POWER = 1e11
#: A number's digits, with the signs before and after them.
_AMOUNT = re.compile(r"[-−(]?([^\d\s.,()−-]*) ?[-−]?([\d.,'’\s]+?) ?([^\d\s.,()]*)\)?")
#: The start of a code or a telephone number, which would lose it as a number.
_CODE_START = re.compile(r"0\d|\+")
#: Scores and ratios such as 1:10 lack the leading zero of a time.
_PLAIN_TIME = re.compile(r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?")


def for_a_sheet(column: Column, feature: NarrowFeature | None, source: Table) -> Column:
    """A whole copied column. ``source`` has any rows of its data, and tells how that is written."""
    known = input_column(feature, 0) if feature else None
    holds = known.cells if known else None
    is_dates = column.is_dates
    column = column.compacted().as_text()
    cells = column.texts()
    typed = None
    if holds in (None, Cells.DATES) or is_dates:
        typed = _dates(cells, known, source.day_first)
    if typed is None and holds in (None, Cells.TIMES):
        typed = _times(cells, is_known=known is not None)
    if typed is None and column.numbers is not None and holds is not Cells.NUMBERS:
        typed = _plain(cells, column.numbers)
    # A source that has types of its own means its text as text.
    if typed is None and (holds is Cells.NUMBERS or not (known or source.has_nulls)):
        mark = source.decimal
        if known and not mark:
            mark = known.decimal or "."
        # Only a comma, or a file with semicolons, casts doubt on a decimal dot.
        if mark is None and source.separator != ";" and not any("," in cell for cell in cells):
            mark = "."
        typed = _numbers(cells, column.numbers, mark, is_known=holds is Cells.NUMBERS)
    if typed is None:
        return column
    numbers, number_format = typed
    return FormattedColumn(column.values, column.codes, numbers, number_format=number_format)


#: A number for each cell, which is not finite for one that stays text, and their format in Excel.
_Typed = tuple[np.ndarray, str]


def _read_all(cells: Sequence[str], read: Callable[[str], float], must: bool) -> np.ndarray | None:
    """Each cell's value. If all ``must`` be legal, it is None from the first infinite one on."""
    values = []
    for cell in cells:
        values.append(math.nan if cell.casefold() in BLANK_MARKS else read(cell))
        if must and math.isinf(values[-1]):
            return None
    return np.array(values, np.float64)


def _only_reading(readings: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """What the readings that fit all cells agree on."""
    fitting = [each for each in readings if each is not None]
    agree = all(np.array_equal(each, fitting[0], equal_nan=True) for each in fitting)
    return fitting[0] if fitting and agree and np.isfinite(fitting[0]).any() else None


# Dates and times


def _dates(cells: list[str], known: InputColumn | None, day_first: bool | None) -> _Typed | None:
    form = known.date_format if known else None

    def as_in_training(cell: str) -> float:
        assert form and form.first_year
        readings = read_date(cell, form.first_year)
        order = form.dotted_day_first if readings.order == DOTTED else form.day_first
        order = order if day_first is None else day_first
        usual = readings.day_first if order else readings.month_first
        turned = readings.month_first if order else readings.day_first
        return usual if math.isfinite(usual) else turned

    def unguessed(is_day_first: bool) -> np.ndarray | None:
        def read(cell: str) -> float:
            readings = read_date(cell)
            # Eight digits may be an id, and two digits of a year leave its century open.
            if readings.short_year >= 0 or number(cell, ".") is not None:
                return math.inf
            return readings.day_first if is_day_first else readings.month_first

        return _read_all(cells, read, must=True)

    if form:
        days = _read_all(cells, as_in_training, must=False)
    else:
        orders = [True, False] if day_first is None else [day_first]
        days = _only_reading([unguessed(order) for order in orders])
    if days is None or not np.isfinite(days).any():
        return None
    serials = days + SERIAL_OF_1970
    serials[~np.isfinite(serials) | (serials < _FIRST_SERIAL)] = np.nan
    has_times = np.nansum(serials % 1) > 0
    return serials, "yyyy-mm-dd hh:mm:ss" if has_times else "yyyy-mm-dd"


def _times(cells: list[str], is_known: bool) -> _Typed | None:
    def read(cell: str) -> float:
        is_plain = _PLAIN_TIME.fullmatch(cell) and cell < "24"
        return read_clock(cell) if is_known or is_plain else math.inf

    seconds = _only_reading([_read_all(cells, read, must=not is_known)])
    return None if seconds is None else (seconds / SECONDS_A_DAY, "hh:mm:ss")


# Numbers


def _numbers(
    cells: list[str], of_source: np.ndarray | None, mark: str | None, is_known: bool
) -> _Typed | None:
    """Text that is numbers. ``of_source`` has those that the source has typed as such."""

    def with_mark(mark: str) -> np.ndarray | None:
        def read(cell: str) -> float:
            value = number(cell, mark)
            is_code = not is_known and (_CODE_START.match(cell) or _is_too_long(cell))
            # An id such as 12E3 is no power of ten.
            if value is None or is_code or (not is_known and re.fullmatch(r"\d+[eE]\d+", cell)):
                return math.inf
            return value

        return _read_all(cells, read, must=not is_known)

    numbers = _only_reading([with_mark(each) for each in mark or ".,"])
    if numbers is None or (not is_known and _differ_by_last_zeros(cells)):
        return None
    if of_source is not None:
        numbers = np.where(np.isnan(of_source), numbers, of_source)
    written = [cell for cell, value in zip(cells, numbers, strict=True) if math.isfinite(value)]
    signs = {_signs_of(cell) for cell in written}
    if len(signs) > 1:
        # One format cannot show which cell had which currency.
        return None
    before, after = signs.pop()
    return _with_signs(numbers, before, after) if before or after else _plain(cells, numbers)


def _plain(cells: list[str], numbers: np.ndarray) -> _Typed:
    """Numbers without a currency. A whole one that a sheet would round stays text."""
    numbers = np.where([_is_too_long(cell) for cell in cells], np.nan, numbers)
    finite = numbers[np.isfinite(numbers)]
    are_long_ids = (finite == finite.round()).all() and (abs(finite) >= _SHOWN_AS_A_POWER).any()
    return numbers, "0" if are_long_ids else GENERAL


def _differ_by_last_zeros(cells: list[str]) -> bool:
    """Whether some cells are codes such as 1.1 and 1.10, which as numbers would be the same."""
    dotted = {cell for cell in cells if "." in cell}
    return len({cell.rstrip("0") for cell in dotted}) < len(dotted)


def _is_too_long(cell: str) -> bool:
    digits = cell.lstrip("-")
    return len(digits) > SHEET_DIGITS and digits.isdecimal()


def _signs_of(cell: str) -> tuple[str, str]:
    """The currency or the per cent sign before a number's digits, and that after them."""
    found = _AMOUNT.fullmatch(cell.lstrip("+"))
    return (found[1], found[3]) if found else ("", "")


def _with_signs(numbers: np.ndarray, before: str, after: str) -> _Typed | None:
    if re.search("[\"=']", before + after):
        # This is how a spreadsheet's user marks digits as text.
        return None
    shown = numbers[np.isfinite(numbers)] * (100 if after == "%" else 1)
    digits = "#,##0" if np.allclose(shown, shown.round(), rtol=0, atol=1e-9) else "#,##0.00"
    if after == "%":
        return numbers, f"{digits}%"
    return numbers, f'"{before}"{digits}' if before else f'{digits} "{after}"'
