"""The column type of dates, and of times of day.

Training settles the order of day and month, and the century, so that reading never guesses.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, time
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Note, hint, quoted, translated
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import (
    Bounds,
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Format,
    Novelties,
    NumberLine,
    RecordSlots,
    Slot,
    StoredAs,
    check_cells,
    sample_cells,
    text_reader,
)
from rosenblatt.features.columns.number import FAR_SPANS, Moments, NumberFeature, NumberStats
from rosenblatt.io.cells import (
    BLANK_MARKS,
    DOTTED,
    FIXED,
    MONTHS,
    POSIX_FIRST_YEAR,
    SECONDS_A_DAY,
    SLASHED,
    Readings,
    is_date,
    period_start,
    read_clock,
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
SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")
SERIAL_OF_1970 = 25_569
#: The order of such a cell, beside ``FIXED``, ``SLASHED`` and ``DOTTED``.
_SERIAL_ORDER = -1

#: How far into the future a year of two digits may reach: usually, and at most.
_USUAL_YEARS_AHEAD = 10
_MAX_YEARS_AHEAD = 40

#: New rows usually have later dates than training had, so ten years are never far out.
_FAR_DAYS = 3653
#: They are spelt out, since each is a key for its translation.
_CALENDAR_NAMES = [
    "in January",
    "in February",
    "in March",
    "in April",
    "in May",
    "in June",
    "in July",
    "in August",
    "in September",
    "in October",
    "in November",
    "in December",
    "on a Monday",
    "on a Tuesday",
    "on a Wednesday",
    "on a Thursday",
    "on a Friday",
    "on a Saturday",
    "on a Sunday",
]

SECONDS_AN_HOUR = 3600
_N_HOURS = 24
#: A float of days may fall short of its time by so many seconds.
SECONDS_OF_ROUNDING = 0.0005

#: If none of the first so many cells is a time, the others are not parsed.
_CELLS_GLANCED_AT = 10
#: Ratios and scores, such as 1:10, look like times. It takes this many to rule those out.
_MIN_SHORT_TIMES = 13
_SHORT_TIME = re.compile(r"(?:0|[1-9]\d?):\d\d")
#: A span such as 09:00-10:00 is no time with a zone.
_SPAN_OF_TIME = re.compile(r"\d\d?:\d\d ?-")

_Integers = TypeVar("_Integers", int, np.ndarray)


class DateFormat(NamedTuple):
    """How a column writes its dates."""

    #: The order of 01/02/2024. None where training showed no order.
    day_first: bool | None = None
    #: The order of 01.02.2024.
    dotted_day_first: bool = True
    #: The first of the hundred years that two digits stand for. None if training had no such year.
    first_year: int | None = None
    #: Whether the cells are times of day alone.
    is_clock: bool = False


@dataclass(frozen=True)
class ClockFeature(NumberFeature):
    """A time of day as whole seconds since midnight, and then its hour, one-hot."""

    kind: ClassVar[str] = "date"
    stored: ClassVar[StoredAs] = StoredAs("clock_feature", NumberFeature.stored.fields)
    needs_spelt_ticks: ClassVar[bool] = True

    @property
    def _midnight(self) -> int:
        """The place of the first hour, which follows the number's own features."""
        return super().n_features

    @property
    def n_features(self) -> int:
        return self._midnight + _N_HOURS

    @property
    def n_slots(self) -> int:
        return super().n_slots + 1

    @property
    def groups(self) -> list[range]:
        return [*super().groups, range(self._midnight, self.n_features)]

    @property
    def repeating_places(self) -> list[int]:
        return [self._midnight]

    # From cells to features.

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        return np.floor(_read_clocks(table, self.column, novelties))

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        seconds = self.read(table, novelties)
        yield from self._scaled_slots(table, seconds, novelties)
        hours = np.nan_to_num(seconds).astype(np.int64) // SECONDS_AN_HOUR
        yield self._midnight + hours, ~np.isnan(seconds)

    def record_slots(self, cell: object) -> RecordSlots | None:
        if not isinstance(cell, str | time):
            return None
        exact_seconds = read_clock(spell(cell).strip())
        if not math.isfinite(exact_seconds):
            return None
        seconds = math.floor(exact_seconds)
        slots = self._scaled_record_slots(seconds)
        if slots is None:
            return None
        return (*slots, (self._midnight + seconds // SECONDS_AN_HOUR, 1.0))

    def _is_far(self, numbers: np.ndarray | float) -> np.ndarray | bool:
        return False  # A time cannot be in another unit.

    # From features to words.

    def rounded_cuts(self, cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
        return _cuts_at_round_times(self, 1, cuts, values)

    def _bound_name(self, number: float) -> str:
        return self.spelt(number)

    def spelt(self, number: float) -> str:
        seconds = int(np.clip(number + SECONDS_OF_ROUNDING, 0, SECONDS_A_DAY - 1))
        return f"{seconds // SECONDS_AN_HOUR:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"

    def name(self, place: int) -> str:
        if place < self._midnight:
            return super().name(place)
        return f"{_hour_of(self.column)} = {place - self._midnight}"

    def _denial(self, place: int) -> str:
        if place < self._midnight:
            return super()._denial(place)
        return f"{_hour_of(self.column)} ≠ {place - self._midnight}"

    def _bin_name(self, centre: float) -> str:
        return self.spelt(centre)[: len("hh:mm")]

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)


@dataclass(frozen=True)
class DateFeature(NumberFeature):
    """The date as a number of days since 1970, then its month and its weekday, one-hot.

    With ``has_time`` the time of day follows, as a second number, and then its hour, one-hot.
    """

    #: These are as in ``DateFormat``.
    day_first: bool | None = None
    dotted_day_first: bool = True
    first_year: int = POSIX_FIRST_YEAR
    #: The range of training's times of day, in seconds. None if they did not differ.
    earliest_time: float | None = None
    latest_time: float | None = None

    kind: ClassVar[str] = "date"
    stored: ClassVar[StoredAs] = StoredAs(
        "date_feature",
        (
            *NumberFeature.stored.fields,
            "day_first",
            "dotted_day_first",
            "first_year",
            "earliest_time",
            "latest_time",
        ),
    )
    needs_spelt_ticks: ClassVar[bool] = True
    drift_is_expected: ClassVar[bool] = True

    @property
    def has_time(self) -> bool:
        return self.earliest_time is not None

    @property
    def _january(self) -> int:
        """The place of the first month, which follows the number's own features."""
        return super().n_features

    @property
    def time_place(self) -> int:
        """The place of the time of day, which follows the weekdays."""
        return self._january + len(_CALENDAR_NAMES)

    @property
    def _midnight(self) -> int:
        """The place of the first hour."""
        return self.time_place + 1

    @cached_property
    def clock(self) -> ClockFeature:
        """How the time of day is scaled and shown. A missing one counts as noon."""
        noon = SECONDS_A_DAY / 2
        deviation = SECONDS_A_DAY / math.sqrt(12)  # This is for times spread evenly over the day.
        return ClockFeature(
            f"time of day of {self.column}",
            fill=noon,
            center=noon,
            scale=deviation,
            low=self.earliest_time,
            high=self.latest_time,
            levels_off=self.levels_off and self.has_time,
        )

    @property
    def n_features(self) -> int:
        return self._midnight + _N_HOURS if self.has_time else self.time_place

    @property
    def n_slots(self) -> int:
        return super().n_slots + (4 if self.has_time else 2)

    @property
    def groups(self) -> list[range]:
        months = range(self._january, self._january + len(MONTHS))
        weekdays = range(months.stop, self.time_place)
        groups = [*super().groups, months, weekdays]
        if self.has_time:
            groups.append(range(self.time_place, self._midnight))
            groups.append(range(self._midnight, self.n_features))
        return groups

    @property
    def repeating_places(self) -> list[int]:
        return [self._midnight] if self.has_time else []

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
        if self.has_time:
            seconds = _time_of_day(np.nan_to_num(days))
            yield self.time_place, np.where(is_known, self._scaled_time(seconds), 0.0)
            yield self._midnight + seconds // SECONDS_AN_HOUR, is_known

    def record_slots(self, cell: object) -> RecordSlots | None:
        if not isinstance(cell, str | date | int):
            return None
        days, _, order, _ = read_date(spell(cell).strip(), self.first_year)
        if order != FIXED or not math.isfinite(days):
            return None
        slots = self._scaled_record_slots(days)
        if slots is None:
            return None
        whole_days = math.floor(days)
        months = int(np.datetime64(whole_days, "D").astype("datetime64[M]").astype(np.int64))
        slots = [*slots, (self._month_place(months), 1.0), (self._weekday_place(whole_days), 1.0)]
        if self.has_time:
            seconds = _time_of_day(np.asarray(days))
            slots.append((self.time_place, float(self._scaled_time(seconds))))
            slots.append((self._midnight + int(seconds) // SECONDS_AN_HOUR, 1.0))
        return slots

    def _scaled_time(self, seconds: np.ndarray) -> np.ndarray:
        clock = self.clock
        if clock.levels_off:
            seconds = np.clip(seconds, clock.low, clock.high)
        return (seconds - clock.center) / clock.scale

    def widened(self, table: Table) -> Self:
        dates = super().widened(table)
        if not self.clock.levels_off:
            return dates
        times = _moments_of_times(self.read(table, Novelties()))
        earliest, latest = self.clock._limits
        earliest = min(earliest, times.low)
        latest = max(latest, times.high)
        return replace(dates, earliest_time=earliest, latest_time=latest)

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

    def number_line_at(self, place: int) -> NumberLine | None:
        if self.has_time and place == self.time_place:
            return self.clock
        return super().number_line_at(place)

    def rounded_cuts(self, cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
        return _cuts_at_round_times(self, SECONDS_A_DAY, cuts, values)

    def spelt(self, number: float) -> str:
        days = int(np.clip(number // 1, -1e9, 1e9))
        return str(np.datetime64(days, "D"))

    def _bound_name(self, number: float) -> str:
        milliseconds = round(number * SECONDS_A_DAY * 1000)
        moment = str(np.datetime64(milliseconds, "ms"))
        day, _, time_of_day = moment.partition("T")
        return f"{day} {time_of_day.removesuffix('.000')}" if self.has_time else day

    def name(self, place: int) -> str:
        if place < self._january:
            return super().name(place)
        if place < self.time_place:
            return f"{self.column} {translated(_CALENDAR_NAMES[place - self._january])}"
        if place == self.time_place:
            return self.clock.column
        return f"{_hour_of(self.column)} = {place - self._midnight}"

    def _denial(self, place: int) -> str:
        if place < self._january:
            return super()._denial(place)
        if place < self.time_place:
            when = translated(_CALENDAR_NAMES[place - self._january])
            return translated("{column} not {when}").format(column=self.column, when=when)
        return f"{_hour_of(self.column)} ≠ {place - self._midnight}"

    def _bin_name(self, centre: float) -> str:
        return self.spelt(centre)

    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        others = {place: bounds[place] for place in bounds if place != self.time_place}
        words = super().conditions(others)
        flag = bounds.get(1) if self.flagged else None
        must_be_missing = flag is not None and flag.low is not None
        if self.time_place not in bounds or must_be_missing:
            return words
        # The clock is cached with its English name.
        title = translated("time of day of {}").format(self.column)
        clock = replace(self.clock, column=title, flagged=self.flagged and flag is None)
        return words + clock.conditions({0: bounds[self.time_place]})

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)


class DateStats(NumberStats):
    """The moments of a column's days, and of their times."""

    def __init__(self, setup: ColumnSetup, form: DateFormat) -> None:
        self._dates = DateFeature(
            setup.column,
            levels_off=setup.levels_off,
            day_first=form.day_first,
            dotted_day_first=form.dotted_day_first,
            first_year=form.first_year or POSIX_FIRST_YEAR,
        )
        self._has_short_years = bool(form.first_year)
        self._times = Moments()
        super().__init__(self._dates, setup.is_scaled)

    def add(self, table: Table) -> None:
        super().add(table)
        self._times += _moments_of_times(self._dates.read(table, Novelties()))

    def absorb(self, later: Self) -> None:
        super().absorb(later)
        self._times += later._times

    def feature(self, n_classes: int) -> NumberFeature:
        dates = self._dates
        if self._times.low < self._times.high:
            dates = replace(dates, earliest_time=self._times.low, latest_time=self._times.high)
        if not self._has_short_years:
            # Two digits in new data then mean the year that is nearest to training's.
            mean_year = 1970 + int(self._moments.mean // 365.25)
            dates = replace(dates, first_year=mean_year - 50)
        return self._fitted(dates)


class DateType(ColumnType[NumberFeature]):
    """Dates and times of day in the usual spellings, and a spreadsheet's numbers for dates."""

    kind = DateFeature.kind
    title = "Dates"
    rank = 10  # Before numbers, since a spreadsheet's dates are numbers too.
    is_numeric = True
    feature_classes = (DateFeature, ClockFeature)

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        if not _looks_compact(sample):
            return self.kind if _holds_dates(sample) or _holds_clock_times(sample) else None
        if not _holds_compact_dates(sample):
            return None
        example = next(filter(_COMPACT.match, sample.cells))
        reading = f"{quoted(sample.name)} is read as dates, with the year first as in {example}. "
        note(reading + hint("If they are numbers, pass {numeric}.", numeric=[sample.name]))
        return self.kind

    def stats(self, setup: ColumnSetup) -> NumberStats:
        form = DateFormat(*setup.form)
        if form.is_clock:
            clock = ClockFeature(setup.column, levels_off=setup.levels_off)
            return NumberStats(clock, setup.is_scaled)
        return DateStats(setup, form)

    def settle(self, table: Table, names: list[str], note: Note) -> dict[str, DateFormat]:
        return {name: settle_dates(table, name, note) for name in names}

    def review(
        self, table: Table, formats: Mapping[str, Format], novelties: Novelties, note: Note
    ) -> None:
        for name, form in formats.items():
            read_dates(table, name, DateFormat(*form), novelties)

    def times(self, table: Table, name: str, note: Note) -> np.ndarray:
        return read_dates(table, name, settle_dates(table, name, note), Novelties())


def _hour_of(column: str) -> str:
    return translated("hour of {}").format(column)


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
    if _is_named_as_dates(sample.name):
        return n_others <= max(1, len(cells) // 10) and n_others < len(cells)
    if _NUMBER_NAME.search(sample.name):
        return False
    return len(cells) > 1 and n_others <= len(cells) // 50


def _is_named_as_dates(name: str) -> bool:
    return bool(_DATE_NAME.search(name) or _TIME_NAME.search(name))


def _holds_clock_times(sample: ColumnSample) -> bool:
    """Whether the cells are times of day. A single one such as 45:30 shows them to be durations."""
    if not sample.words or len(sample.distinct) < 2 or not _starts_with_a_time(sample.cells):
        return False
    if len(sample.distinct) < _MIN_SHORT_TIMES and all(map(_SHORT_TIME.fullmatch, sample.cells)):
        return False
    if any(map(_SPAN_OF_TIME.match, sample.cells)):
        return False
    column = sample.column.distinct()
    is_other = np.isinf(column.cached(_parsed_clocks)) & (column.counts() > 0)
    others = column.texts(np.flatnonzero(is_other))
    if any(":" in cell for cell in others):
        return False
    return sample.is_nearly_all(sum(math.isfinite(read_clock(cell)) for cell in sample.cells))


def _starts_with_a_time(cells: list[str]) -> bool:
    return any(math.isfinite(read_clock(cell)) for cell in cells[:_CELLS_GLANCED_AT])


def _is_serial(cell: str) -> bool:
    """Whether a cell may be a spreadsheet's number for a day."""
    return bool(SERIAL.fullmatch(cell))


# Settling the order and the century.


def settle_dates(table: Table, name: str, note: Note) -> DateFormat:
    """How a training column writes its dates: as told, or as its cells show."""
    cells = sample_cells(table.columns[name])
    if _starts_with_a_time(cells) and not any(map(is_date, cells)):
        return DateFormat(is_clock=True)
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
    A time of day alone is a share of a day.
    """
    if form.is_clock:
        return _read_clocks(table, name, novelties) / SECONDS_A_DAY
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


def period_times(table: Table, name: str) -> np.ndarray | None:
    """Each row's first day, or NaN, if the column holds months, quarters or weeks, as 2024-03."""
    if _NUMBER_NAME.search(name) and not _is_named_as_dates(name):
        return None
    column = table.columns[name].distinct().compacted()
    starts = []
    for cell in column.texts():
        start = math.nan if cell.casefold() in BLANK_MARKS else period_start(cell)
        if math.isinf(start):
            return None
        starts.append(start)
    return np.array(starts)[column.codes]


def _fault(cell: str) -> str:
    return "is not a date like the rest of its column. Correct it, or leave it empty."


def _time_of_day(days: np.ndarray) -> np.ndarray:
    """The whole seconds since midnight."""
    seconds = np.floor((days - np.floor(days)) * SECONDS_A_DAY + SECONDS_OF_ROUNDING)
    return np.minimum(seconds, SECONDS_A_DAY - 1).astype(np.int64)


def _moments_of_times(days: np.ndarray) -> Moments:
    seconds = _time_of_day(days[~np.isnan(days)])
    return Moments.of(seconds.astype(np.float64))


def _cuts_at_round_times(
    line: NumberFeature, seconds_a_unit: int, cuts: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Move each scaled cut to a whole day, hour, minute or second that parts the same values."""
    values = np.unique(values)
    above = values.searchsorted(cuts, "right").clip(max=len(values) - 1)
    seconds = line.unscaled(cuts) * seconds_a_unit
    margin = 2 * SECONDS_OF_ROUNDING / seconds_a_unit / line.scale
    for step in (1, 60, SECONDS_AN_HOUR, SECONDS_A_DAY):
        numbers = np.round(seconds / step) * step / seconds_a_unit
        rounded = (numbers - line.center) / line.scale
        is_between = (values[above - 1] + margin < rounded) & (rounded < values[above] - margin)
        cuts = np.where(is_between, rounded, cuts)
    return cuts


def _read_clocks(table: Table, name: str, novelties: Novelties) -> np.ndarray:
    """A column of times as seconds since midnight, or NaN where missing."""
    column = table.columns[name].distinct()
    seconds = column.cached(_parsed_clocks).take(column.codes)
    return check_cells(table, name, seconds, "time of day", _clock_fault, novelties)


def _parsed_clocks(column: Column) -> np.ndarray:
    return np.array([read_clock(cell) for cell in column.texts()], np.float64)


def _clock_fault(cell: str) -> str:
    return "is not a time of day like the rest of its column. Correct it, or leave it empty."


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
    whole_days, microseconds = np.divmod(ticks, SECONDS_A_DAY * 10**6)
    days = whole_days + microseconds / 10**6 / SECONDS_A_DAY
    days = np.where(to_numpy(column.values.is_null()), np.nan, days)
    return np.array([days, days, np.full(len(days), FIXED), np.full(len(days), -1)])


def _read_cell(cell: str, first_year: int) -> tuple[float, float, int, int]:
    if cell in NO_DATES:
        return Readings(math.nan, math.nan)
    if not _is_serial(cell):
        return read_date(cell, first_year)
    days = float(cell.replace(",", ".")) - SERIAL_OF_1970
    return days, days, _SERIAL_ORDER, -1
