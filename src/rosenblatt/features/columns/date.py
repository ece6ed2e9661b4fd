"""The column type of dates.

Training settles the order of day and month, and the century, so that reading never guesses.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import (
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Format,
    Novelties,
    RecordSlots,
    Slot,
    StoredAs,
    check_cells,
    text_reader,
)
from rosenblatt.features.columns.number import FAR_SPANS, NumberFeature, NumberStats
from rosenblatt.io.cells import (
    DOTTED,
    FIXED,
    MONTHS,
    POSIX_FIRST_YEAR,
    SLASHED,
    WEEKDAYS,
    Readings,
    is_date,
    read_date,
    spell,
)
from rosenblatt.io.column import Column, integers, to_numpy
from rosenblatt.io.table import Table

_DATE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:date|datum|fecha|day|dob|birthday|birthdate|born)(?:$|[\W_])|_(?:at|on)$)"
    r"|[a-z]Date|日期"
)

#: Where the cells look like 20240301, these words in a name settle the doubt, one way or the other.
_TIME_NAME = re.compile(r"(?i:^date|time|(?:^|[\W_])(?:dt|ts)(?:$|[\W_]))|时间|日付")
_NUMBER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|no|nr|number|code|key|ref|sku|serial|invoice|account|amount|price)\W*$)"
    r"|[a-z](?:Id|ID|No|Number|Code)$|[号码额]$"
)
#: The start of a date without separators, in a year that a table is likely to hold.
_COMPACT = re.compile(r"(?:1[89]|2[01])\d{6}|99991231")
#: What databases write where there is no date.
NO_DATES = frozenset({"0", "0.0", "00000000", "99999999", "0000-00-00", "0000-00-00 00:00:00"})

#: A spreadsheet's serial number for a day from 1927 to 2119.
_SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")
_SERIAL_OF_1970 = 25_569
#: The order of such a cell, beside ``FIXED``, ``SLASHED`` and ``DOTTED``.
_SERIAL_ORDER = -1

#: How far into the future a year of two digits may reach: usually, and at most.
_USUAL_YEARS_AHEAD = 10
_MAX_YEARS_AHEAD = 40

#: New rows usually have later dates than training had, so ten years are never far out.
_FAR_DAYS = 3653
_SECONDS_A_DAY = 86_400
_CALENDAR_NAMES = [f"in {month}" for month in MONTHS] + [f"on a {day}" for day in WEEKDAYS]

_Integers = TypeVar("_Integers", int, np.ndarray)


class DateFormat(NamedTuple):
    """How a column writes its dates."""

    #: The order of 01/02/2024. None where training showed no order.
    day_first: bool | None = None
    #: The order of 01.02.2024.
    dotted_day_first: bool = True
    #: The first of the hundred years that two digits stand for. None if training had no such year.
    first_year: int | None = None


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """The date as a number of days since 1970, then its month and its weekday, one-hot."""

    #: These are as in ``DateFormat``.
    day_first: bool | None = None
    dotted_day_first: bool = True
    first_year: int = POSIX_FIRST_YEAR

    kind: ClassVar[str] = "date"
    stored: ClassVar[StoredAs] = StoredAs(
        "date_feature",
        (*NumberFeature.stored.fields, "day_first", "dotted_day_first", "first_year"),
    )
    needs_spelt_ticks: ClassVar[bool] = True
    drift_is_expected: ClassVar[bool] = True

    @property
    def _january(self) -> int:
        """The place of the first month, which follows the number's own features."""
        return super().n_features

    @property
    def n_features(self) -> int:
        return self._january + len(_CALENDAR_NAMES)

    @property
    def n_slots(self) -> int:
        return super().n_slots + 2

    @property
    def groups(self) -> list[range]:
        months = range(self._january, self._january + len(MONTHS))
        weekdays = range(months.stop, self.n_features)
        return [*super().groups, months, weekdays]

    # From cells to features.

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        form = DateFormat(self.day_first, self.dotted_day_first, self.first_year)
        return read_dates(table, self.column, form, novelties)

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        days = self.read(table, novelties)
        yield from self._scaled_slots(table, days, novelties)
        is_known = ~np.isnan(days)
        whole_days = np.floor(np.nan_to_num(days)).astype(np.int64)
        months = whole_days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        yield self._month_place(months), is_known
        yield self._weekday_place(whole_days), is_known

    def record_slots(self, cell: object) -> RecordSlots | None:
        if not isinstance(cell, str | date):
            return None
        days, _, order, _ = read_date(spell(cell).strip(), self.first_year)
        if order != FIXED or not math.isfinite(days):
            return None
        slots = self._scaled_record_slots(days)
        if slots is None:
            return None
        whole_days = math.floor(days)
        months = int(np.datetime64(whole_days, "D").astype("datetime64[M]").astype(np.int64))
        return (*slots, (self._month_place(months), 1.0), (self._weekday_place(whole_days), 1.0))

    def _month_place(self, months_since_1970: _Integers) -> _Integers:
        return self._january + months_since_1970 % 12

    def _weekday_place(self, days_since_1970: _Integers) -> _Integers:
        monday = self._january + len(MONTHS)
        return monday + (days_since_1970 + 3) % 7  # 1970 began on a Thursday.

    def _is_far(self, numbers: np.ndarray | float) -> np.ndarray | bool:
        if self.low is None or self.high is None:
            return False
        reach = max(FAR_SPANS * (self.high - self.low), _FAR_DAYS)
        return (numbers < self.low - reach) | (numbers > self.high + reach)

    # From features to words.

    def spelt(self, number: float) -> str:
        days = int(np.clip(number // 1, -1e9, 1e9))
        return str(np.datetime64(days, "D"))

    def name(self, place: int) -> str:
        if place < self._january:
            return super().name(place)
        return f"{self.column} {_CALENDAR_NAMES[place - self._january]}"

    def _denial(self, place: int) -> str:
        if place < self._january:
            return super()._denial(place)
        return f"{self.column} not {_CALENDAR_NAMES[place - self._january]}"

    def _bin_name(self, centre: float) -> str:
        return self.spelt(centre)

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)


class DateStats(NumberStats):
    """The moments of a column's days."""

    def __init__(self, column: str, form: DateFormat, is_scaled: bool) -> None:
        self._dates = DateFeature(
            column,
            day_first=form.day_first,
            dotted_day_first=form.dotted_day_first,
            first_year=form.first_year or POSIX_FIRST_YEAR,
        )
        self._has_short_years = bool(form.first_year)
        super().__init__(self._dates, is_scaled)

    def feature(self, n_classes: int) -> NumberFeature:
        if not self._has_short_years:
            # Two digits in new data then mean the year that is nearest to training's.
            mean_year = 1970 + int(self._moments.mean // 365.25)
            return self._fitted(replace(self._dates, first_year=mean_year - 50))
        return self._fitted(self._dates)


class DateType(ColumnType[NumberFeature]):
    """Dates in the usual spellings, perhaps with a time, and a spreadsheet's numbers for them."""

    kind = DateFeature.kind
    title = "Dates"
    rank = 10  # Before numbers, since a spreadsheet's dates are numbers too.
    is_numeric = True
    feature_classes = (DateFeature,)

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        if not _looks_compact(sample):
            return self.kind if _holds_dates(sample) else None
        if not _holds_compact_dates(sample):
            return None
        example = next(filter(_COMPACT.match, sample.cells))
        reading = f"{quoted(sample.name)} is read as dates, with the year first as in {example}. "
        note(reading + hint("If they are numbers, pass {numeric}.", numeric=[sample.name]))
        return self.kind

    def stats(self, setup: ColumnSetup) -> DateStats:
        return DateStats(setup.column, DateFormat(*setup.form), setup.is_scaled)

    def settle(self, table: Table, names: list[str], note: Note) -> dict[str, DateFormat]:
        return {name: settle_dates(table, name, note) for name in names}

    def review(
        self, table: Table, formats: Mapping[str, Format], novelties: Novelties, note: Note
    ) -> None:
        for name, form in formats.items():
            read_dates(table, name, DateFormat(*form), novelties)

    def times(self, table: Table, name: str, note: Note) -> np.ndarray:
        return read_dates(table, name, settle_dates(table, name, note), Novelties())


class _RowReadings(NamedTuple):
    """The fields of ``io.cells.Readings``, each with one entry a row."""

    day_first: np.ndarray
    month_first: np.ndarray
    order: np.ndarray
    short_year: np.ndarray


# Recognising dates.


def _holds_dates(sample: ColumnSample) -> bool:
    if sample.column.is_dates:
        return True
    if _DATE_NAME.search(sample.name) and all(map(_is_serial, sample.cells)):
        return True
    if not sample.words or not sample.column.is_text:
        return False
    n_serials = sum(map(_is_serial, sample.cells))
    if sample.is_mostly_numbers and not n_serials:
        return False
    n_dates = sum(map(is_date, sample.cells))
    return n_dates > 0 and sample.is_nearly_all(n_dates + n_serials)


def _looks_compact(sample: ColumnSample) -> bool:
    """Whether most cells start as 20240301 does, which amounts and ids may do too."""
    if not any(map(_COMPACT.match, sample.cells)):
        return False
    cells = sample.distinct - NO_DATES
    return 2 * sum(1 for cell in cells if _COMPACT.match(cell)) > len(cells)


def _holds_compact_dates(sample: ColumnSample) -> bool:
    """Of other numbers only one in thirty is a day of the calendar, and a count soon leaves it."""
    cells = sample.distinct - NO_DATES
    n_others = sum(1 for cell in cells if not is_date(cell))
    if _DATE_NAME.search(sample.name) or _TIME_NAME.search(sample.name):
        return n_others <= max(1, len(cells) // 10) and n_others < len(cells)
    if _NUMBER_NAME.search(sample.name):
        return False
    return len(cells) > 1 and n_others <= len(cells) // 50


def _is_serial(cell: str) -> bool:
    """Whether a cell may be a spreadsheet's number for a day."""
    return bool(_SERIAL.fullmatch(cell))


# Settling the order and the century.


def settle_dates(table: Table, name: str, note: Note) -> DateFormat:
    """How a training column writes its dates: as told, or as its cells show."""
    readings = _readings(table, name, POSIX_FIRST_YEAR)
    if table.day_first is None:
        slashed = _shown_order(readings, SLASHED)
        dotted = _shown_order(readings, DOTTED) is not False
        if slashed is not None or not dotted:
            _note_order(name, bool(slashed), note)
    else:
        slashed = table.day_first
        dotted = table.day_first
    first_year = _settle_century(name, readings, note)

    # One writer made all the training cells, so here one that fits only the other order is bad.
    is_day_first = np.where(readings.order == DOTTED, dotted, slashed is not False)
    days = np.where(is_day_first, readings.day_first, readings.month_first)
    check_cells(table, name, days, "date", _fault, Novelties())
    return DateFormat(slashed, dotted, first_year)


def _shown_order(readings: _RowReadings, order: int) -> bool | None:
    """Whether more cells of this ``order`` need the day first than the month. None for a tie."""
    is_own = readings.order == order
    for_day = int(np.isinf(readings.month_first[is_own]).sum())
    for_month = int(np.isinf(readings.day_first[is_own]).sum())
    if for_day == for_month:
        return None
    return for_day > for_month


def _note_order(name: str, day_first: bool, note: Note) -> None:
    first = "day" if day_first else "month"
    option = hint("({day_first}).", day_first=day_first)
    note(f"The dates of {quoted(name)} start with the {first} " + option)


def _settle_century(name: str, readings: _RowReadings, note: Note) -> int | None:
    """The first year that two digits stand for, if any cell has only two."""
    written = readings.short_year[readings.short_year >= 0]
    short_years = set(np.unique(written).astype(int).tolist())
    if not short_years:
        return None
    first_year = _last_year(short_years, date.today().year) - 99
    years = [first_year + (year - first_year) % 100 for year in short_years]
    note(
        f"The two-digit years of {quoted(name)} are read as {min(years)} to {max(years)}. "
        "If that is wrong, write them in full."
    )
    return first_year


def _last_year(short_years: set[int], now: int) -> int:
    """The last year that two digits stand for. It lies in the widest gap that reaches past now.

    >>> _last_year({58, 75, 1}, now=2025)  # births
    2035
    >>> _last_year({23, 24}, now=2025)  # orders
    2035
    >>> _last_year({98, 99, *range(46)}, now=2025)  # the ends of loans
    2045
    """
    # Years that follow this one without a break lie in the future too.
    n_ahead = 0
    while n_ahead < _MAX_YEARS_AHEAD and (now + n_ahead + 1) % 100 in short_years:
        n_ahead += 1
    limit = now + max(n_ahead, _USUAL_YEARS_AHEAD)

    years = [year for year in range(now - 99, limit + 101) if year % 100 in short_years]
    gaps = []
    for before, after in pairwise(years):
        if before <= limit and after > now:
            gaps.append((after - before, before, after))
    width, before, after = max(gaps)
    if width <= 2:
        return now
    return min(after - 1, max(before, now + _USUAL_YEARS_AHEAD))


# Reading dates.


def read_dates(table: Table, name: str, form: DateFormat, novelties: Novelties) -> np.ndarray:
    """A column as days since 1970, or NaN where missing. Each depends on its cell and ``form``.

    A cell that is a date only the other way round is that date, unless the order has been told.
    """
    readings = _readings(table, name, form.first_year or POSIX_FIRST_YEAR)
    if table.day_first is not None:
        form = form._replace(day_first=table.day_first, dotted_day_first=table.day_first)
    if form.day_first is None:
        _check_unambiguous(table, name, readings)
    is_dotted = readings.order == DOTTED
    is_day_first = np.where(is_dotted, form.dotted_day_first, bool(form.day_first))
    days = np.where(is_day_first, readings.day_first, readings.month_first)

    if table.day_first is None:
        turned_days = np.where(is_day_first, readings.month_first, readings.day_first)
        is_turned = np.isinf(days) & np.isfinite(turned_days)
        days[is_turned] = turned_days[is_turned]
        had_an_order = is_dotted | (form.day_first is not None)
        n_turned = int((is_turned & had_an_order).sum())
        if n_turned:
            turned = f"{quoted(name)} has its day and month the other way round than training had. "
            remedy = hint("If all rows do, pass {day_first=True} or {day_first=False}")
            novelties[turned + remedy] += n_turned

    n_serials = int((readings.order == _SERIAL_ORDER).sum())
    if n_serials:
        remark = f"{quoted(name)} has a number, which is read as a spreadsheet's date"
        novelties[remark] += n_serials
    return check_cells(table, name, days, "date", _fault, novelties)


def _fault(cell: str) -> str:
    return "is not a date like the rest of its column. Correct it, or leave it empty."


def _check_unambiguous(table: Table, name: str, readings: _RowReadings) -> None:
    """Refuse a cell such as 01/02/2024, which is two different dates."""
    fits_both = np.isfinite(readings.day_first) & np.isfinite(readings.month_first)
    differs = readings.day_first != readings.month_first
    is_ambiguous = fits_both & differs & (readings.order == SLASHED)
    if is_ambiguous.any():
        row = int(np.argmax(is_ambiguous))
        cell = quoted(table.columns[name].cell(row))
        raise InputError(
            table.place(row, name),
            f": {cell} may start with the day or with the month, and no date of training tells. ",
            hint("Pass {day_first=True} or {day_first=False}."),
        )


def _readings(table: Table, name: str, first_year: int) -> _RowReadings:
    column = table.columns[name]
    if not column.is_dates:
        column = column.distinct()
    try:
        by_value = column.cached(_parsed, first_year)
    except pa.ArrowInvalid as error:  # A time zone may be unknown to this machine.
        raise InputError(f"{table.source}, column {quoted(name)}: {error}.") from None
    return _RowReadings(*by_value.take(column.codes, axis=1))


def _parsed(column: Column, first_year: int) -> np.ndarray:
    """The readings of ``column.values``, with one row for each field."""
    if not column.is_dates:
        readings = [_read_cell(cell, first_year) for cell in column.texts()]
        return np.array(readings, np.float64).reshape(-1, 4).T.copy()
    # Timestamps are read as the local clock shows them, as text is.
    ticks = integers(pc.local_timestamp(column.values))
    whole_days, microseconds = np.divmod(ticks, _SECONDS_A_DAY * 10**6)
    days = whole_days + microseconds / 10**6 / _SECONDS_A_DAY
    days = np.where(to_numpy(column.values.is_null()), np.nan, days)
    return np.array([days, days, np.full(len(days), FIXED), np.full(len(days), -1)])


def _read_cell(cell: str, first_year: int) -> tuple[float, float, int, int]:
    if cell in NO_DATES:
        return Readings(math.nan, math.nan)
    if not _is_serial(cell):
        return read_date(cell, first_year)
    days = float(cell.replace(",", ".")) - _SERIAL_OF_1970
    return days, days, _SERIAL_ORDER, -1
