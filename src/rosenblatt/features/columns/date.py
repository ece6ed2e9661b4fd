"""A column as dates. Training settles their order and their century; reading never guesses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties, Slot, cell_texts, check_cells
from rosenblatt.features.columns.number import FAR_SPANS, NumberFeature
from rosenblatt.io.cells import (
    DOTTED,
    FIXED,
    MONTHS,
    POSIX_FIRST_YEAR,
    SLASHED,
    WEEKDAYS,
    read_date,
)
from rosenblatt.io.column import Column, integers, to_numpy
from rosenblatt.io.table import Table

_SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")  # from 1927 to 2119
_SERIAL_OF_1970 = 25_569
_SERIAL_ORDER = -1
_USUAL_YEARS_AHEAD, _MAX_YEARS_AHEAD = 10, 40


class DateFormat(NamedTuple):
    day_first: bool | None = None  # of 01/02/2024; None where training showed no order
    dotted_day_first: bool = True  # of 01.02.2024
    first_year: int | None = None  # of the hundred that two digits stand for, where it had those


def is_serial(cell: str) -> bool:
    """Whether a cell may be a spreadsheet's number for a day."""
    return bool(_SERIAL.fullmatch(cell))


def read_dates(table: Table, name: str, form: DateFormat, novelties: Novelties) -> np.ndarray:
    """A column as days since 1970, or NaN where missing. Each depends on its cell and ``form``.

    A cell that is a date only the other way round is that date, unless the order has been told.
    """
    told = table.day_first
    by_day, by_month, order, _ = _readings(table, name, form.first_year)
    slashed, dotted = (form.day_first, form.dotted_day_first) if told is None else (told, told)
    is_in_doubt = np.isfinite(by_day) & np.isfinite(by_month) & (by_day != by_month)
    if slashed is None:
        _check_unambiguous(table, name, is_in_doubt & (order == SLASHED))
    is_day_first = np.where(order == DOTTED, dotted, bool(slashed))
    values, others = np.where(is_day_first, [by_day, by_month], [by_month, by_day])
    if told is None and (is_turned := np.isinf(values) & np.isfinite(others)).any():
        values = np.where(is_turned, others, values)
        if rows := int((is_turned & ((order == DOTTED) | (slashed is not None))).sum()):
            turned = f"{quoted(name)} has its day and month the other way round than training had. "
            remedy = hint("If all rows do, pass {day_first=True} or {day_first=False}")
            novelties[turned + remedy] += rows
    if rows := int((order == _SERIAL_ORDER).sum()):
        novelties[f"{quoted(name)} has a number, which is read as a spreadsheet's date"] += rows
    return check_cells(table, name, values, "date", _fault, novelties)


def _fault(cell: str) -> str:
    return "is not a date like the rest of its column. Correct it, or leave it empty."


def _readings(table: Table, name: str, first_year: int | None = None) -> np.ndarray:
    """The fields of each row's ``Readings``, as four rows."""
    column = table.columns[name] if table.columns[name].is_dates else table.columns[name].distinct()
    try:
        return column.cached(_parsed, first_year or POSIX_FIRST_YEAR).take(column.codes, axis=1)
    except pa.ArrowInvalid as error:  # such as a zone that this machine does not know
        raise InputError(f"{table.source}, column {quoted(name)}: {error}.") from None


def _parsed(column: Column, first_year: int) -> np.ndarray:
    if column.is_dates:  # as the local clock shows it, which is how text is read
        days, ticks = np.divmod(integers(pc.local_timestamp(column.values)), 86_400 * 10**6)
        days = np.where(to_numpy(column.values.is_null()), np.nan, days + ticks / 10**6 / 86_400)
        return np.array([days, days, np.full(len(days), FIXED), np.full(len(days), -1)])
    readings = [_serial(cell) or read_date(cell, first_year) for cell in column.texts()]
    return np.array(readings, np.float64).reshape(-1, 4).T.copy()


def _serial(cell: str) -> tuple[float, ...]:
    if not is_serial(cell):
        return ()
    days = float(cell.replace(",", ".")) - _SERIAL_OF_1970
    return days, days, _SERIAL_ORDER, -1


def _check_unambiguous(table: Table, name: str, is_in_doubt: np.ndarray) -> None:
    if is_in_doubt.any():
        column, row = table.columns[name], int(np.argmax(is_in_doubt))
        raise InputError(
            table.place(row, name),
            f": {quoted(column.cell(row))} may start with the day or with the month, and no date "
            "of training tells. " + hint("Pass {day_first=True} or {day_first=False}."),
        )


def settle_dates(table: Table, name: str, note: Note) -> DateFormat:
    """How a training column writes its dates: as told, or as its cells show."""
    (by_day, by_month, order, years), told = _readings(table, name), table.day_first

    def shown(kind: int) -> bool | None:
        lead = np.isinf(by_month) * 1 - np.isinf(by_day)
        votes = int(lead[order == kind].sum())
        return told if told is not None else votes > 0 if votes else None

    form = DateFormat(shown(SLASHED), shown(DOTTED) is not False)
    day_first = form.day_first if form.day_first is not None or form.dotted_day_first else False
    if told is None and day_first is not None:
        option = hint("({day_first}).", day_first=day_first)
        note(
            f"The dates of {quoted(name)} start with the {'day' if day_first else 'month'} "
            + option
        )
    if short_years := set(np.unique(years[years >= 0]).astype(int).tolist()):
        first = _last_year(short_years, date.today().year) - 99
        full = [first + (year - first) % 100 for year in short_years]
        form, low, high = form._replace(first_year=first), min(full), max(full)
        note(
            f"The two-digit years of {quoted(name)} are read as {low} to {high}. If that is wrong, "
            "write them in full."
        )
    # Cells that fit only the other order are faults here, where one writer made them all.
    is_day_first = np.where(order == DOTTED, form.dotted_day_first, form.day_first is not False)
    values: np.ndarray = np.choose(is_day_first, [by_month, by_day])
    check_cells(table, name, values, "date", _fault, Novelties())
    return form


def _last_year(short_years: set[int], now: int) -> int:
    """The last year that two digits stand for: it lies in the widest gap that reaches past now.

    >>> births, orders, loans = {58, 75, 1}, {23, 24}, {98, 99, *range(46)}
    >>> [_last_year(years, now=2025) for years in (births, orders, loans)]
    [2035, 2035, 2045]
    """
    ahead = range(now + 1, now + 1 + _MAX_YEARS_AHEAD)
    running_on = sum(1 for _ in takewhile(lambda year: year % 100 in short_years, ahead))
    limit = now + max(running_on, _USUAL_YEARS_AHEAD)
    years = [year for year in range(now - 99, limit + 101) if year % 100 in short_years]
    gaps = [(b - a, a, b) for a, b in pairwise(years) if a <= limit and b > now]
    width, last, following = max(gaps)
    return min(following - 1, max(last, now + _USUAL_YEARS_AHEAD)) if width > 2 else now


_FAR_DAYS = 3653  # new rows usually have later dates than training had


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """The date as a number of days, then its month and its weekday, one-hot."""

    day_first: bool | None = None  # of 01/02/2024, where training showed it
    dotted_day_first: bool = True  # of 01.02.2024
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that two digits stand for

    @property
    def n_features(self) -> int:
        return super().n_features + len(MONTHS) + len(WEEKDAYS)

    @property
    def n_slots(self) -> int:
        return super().n_slots + 2

    def name(self, place: int) -> str:
        if place < super().n_features:
            return super().name(place)
        calendar = [f"in {name}" for name in MONTHS] + [f"on a {name}" for name in WEEKDAYS]
        return f"{self.column} {calendar[place - super().n_features]}"

    @property
    def groups(self) -> list[range]:
        months = range(super().n_features, super().n_features + len(MONTHS))
        return [*super().groups, months, range(months.stop, self.n_features)]

    def denial(self, place: int) -> str:
        if place < super().n_features:
            return super().denial(place)
        return f"{self.column} not{self.name(place).removeprefix(self.column)}"

    values = cell_texts

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        form = DateFormat(self.day_first, self.dotted_day_first, self.first_year)
        return read_dates(table, self.column, form, novelties)

    def is_far(self, numbers: Any, low: float, high: float) -> Any:
        reach = max(FAR_SPANS * (high - low), _FAR_DAYS)
        return (numbers < low - reach) | (numbers > high + reach)

    def spelt(self, number: float) -> str:
        return str(np.datetime64(int(np.clip(number // 1, -1e9, 1e9)), "D"))

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        days = self.read(table, novelties)
        yield from self._scaled(table, days, novelties)
        known, whole = ~np.isnan(days), np.floor(np.nan_to_num(days)).astype(np.int64)
        yield from ((place, known) for place in self.calendar_places(whole))

    def calendar_places(self, days: Any) -> tuple[Any, Any]:
        """The features of the month and of the weekday. 1970 began on a Thursday."""
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return super().n_features + months % 12, super().n_features + 12 + (days + 3) % 7
