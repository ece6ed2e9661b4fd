"""The column type of numbers.

Training settles a column's decimal mark and its unit, so that reading new rows never guesses.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, product
from statistics import median
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Caution, Note, hint, listed, quoted, tr, translated
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError, message_of
from rosenblatt.features.columns.base import (
    MIN_ROWS_FOR_AN_ID,
    BadCellError,
    Bounds,
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Format,
    NarrowFeature,
    Novelties,
    NumberLine,
    RecordSlots,
    Slot,
    StoredAs,
    check_cells,
    filled_cells,
    indicator_conditions,
    sample_cells,
)
from rosenblatt.io.cells import is_number, number, split_unit
from rosenblatt.io.column import Column, number_array, to_numpy, utf8_bytes
from rosenblatt.io.table import Table

#: A number is far out if it lies beyond training's range by this many times the range.
FAR_SPANS = 3
#: So is a positive one that is this many times smaller than training's least.
_FAR_FACTOR = 20
#: That holds only in a range whose ends are within this ratio. A wider one nearly reaches 0.
_MAX_RATIO_OF_ENDS = 50

#: More distinct cells than this are measurements rather than codes.
_MANY_VALUES = 25

# What a column's name says of it. Each pattern is sought in the name's words, in lower case.
_THINGS = "row|user|customer|client|order|patient|record|item|product|member|case|obs"
_ID_NAME = re.compile(
    r"\b(?:id|uid|uuid|guid|pk|identifier|identifiant|identificador)\b"
    rf"|\b(?:{_THINGS})id\b|[编編][号號]|번호|番号"
)
#: Where the values repeat, these may name a quantity, such as a row of seats.
_ROW_NAME = re.compile(
    r"\b(?:rownum|rownames?)\b|序[号號]"
    r"|^(?:index|idx|row|row index|no|nr|s no|sl no|sr no|unnamed 0|level 0|#|№)$"
)
#: "Number" alone says nothing, since it also ends the name of a quantity such as a Mach number.
_SERIAL_NAME = re.compile(
    r"(?:\b(?:key|no|nr|serial|ref)|nummer|[号號#])$|^номер"
    rf"|\b(?:{_THINGS}|account|invoice|ticket|serial|phone|policy) num(?:ber)?$"
)
_QUANTITY_NAME = re.compile(
    r"^[a-z] ?\d*$"
    r"|\b(?:price|cost|amount|total|value|salary|income|revenue|sales|balance|fee|usd|eur|cents?"
    r"|year|month|week|day|hour|minute|second|sec|ms|time|timestamp|timestep|step|tick|epoch"
    r"|date|datetime|ts|yr|unix|created|updated|vintage|season"
    r"|period|cycle|frame|iteration|age|duration|tenure|size|length|width|height|weight|depth|area"
    r"|distance|km|mileage|speed|temp|temperature|pressure|dose|count|quantity|qty|score|rank"
    r"|level|reading|angle|direction|precio|prix|prezzo|preço|año|ano|année|anno|mes|mois|edad"
    r"|tiempo|temps|tag|alter|цена|год|время|возраст)s?\b"
    r"|(?:preis|betrag|jahr|monat|zeit|schritt)\b|[价價额額年月时時秒步龄量度]|価格"
)
_POSTAL_NAME = re.compile(
    r"\b(?:zip|zip ?code|postal|post ?code|postalcode|plz|postleitzahl|cep|fips|pin ?code)\b"
    r"(?: \d)?(?: code)?$|邮编|邮政编码|郵便番号|郵遞區號|우편번호"
)
_CODE_NAME = re.compile(r"\b(?:code|cod|código|codigo|codice|sku|код)\b|[代编編][码碼]|コード")
_CLASS_NAME = re.compile(r"\b(?:class|category|type|kind|intent|topic|genre)$|[类類][别別型]$")

#: So few values are too few to show a scale, and lose nothing as categories.
_FEW_CODES = 10
#: Ids are sought in about so many rows.
_ROWS_JUDGED = 50_000
#: An id that starts near 0 rises by no more than this a line.
_MAX_ID_STEP = 10
#: A swept or sorted quantity starts within so many of its steps from 0.
_STEPS_FROM_ZERO = 1000
#: Whole numbers within one of these ranges are years, Unix seconds or Unix milliseconds.
_TIME_RANGES = ((1500, 2200), (9e8, 2.2e9), (9e11, 2.2e12))

#: What people and programs write for a gap: nines, perhaps with a code behind them, repeated sevens
#: and eights, the limits of integer types, and huge powers of ten.
_SENTINEL = re.compile(
    r"-9|-?(?:9{2,}[0-9]?(?:\.9+|\.25)?|9[78]|7{2,}|8{2,}|6{3,}|1(?:\.0)?e\+\d+)"
    r"|-?(?:3276[78]|65535|214748364[78]|4294967295)"
)
_NEGATIVE_NINES = re.compile(r"-9{2,}(?:\.9+)?")
#: At either end of its range, a column may have up to so many sentinels.
_MAX_SENTINELS = 3
#: With fewer other values than this, there is no range to be far from.
_MIN_OTHER_VALUES = 5
#: A sentinel lies this many times the range away. Nearer by, 999 may well be a price.
_SENTINEL_SPANS = 10
#: A column with gaps has another way to write them, and a wrong guess would mix a value with them.
_SENTINEL_SPANS_BESIDE_GAPS = 100
_ROWS_FOR_SENTINELS = 10_000

#: So many rows usually show the decimal mark, which spares a search of the others.
_ROWS_TRIED = 200
_MARKS_JUDGED = 2000
#: A decimal mark has won once it leads the other by more votes than this.
_CLEAR_LEAD = 20
#: Fewer whole numbers than this may be limits or codes among decimals.
_MIN_HUNDREDS = 5
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "dot", ",": "comma"}
#: Three digits behind one mark ``M``, which may be decimals or may be thousands.
_AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[M]\d{3}(?:[^\d.,'eE ]| \D|$)"
#: No price in these currencies has a decimal comma and three decimals.
_MONEY_IN_THOUSANDS = r"^[-(]?(?:US)?[$£¥￥] ?[1-9]\d{0,2},\d{3}\)?$"

#: A float holds every integer below this.
_EXACT_INTEGERS = 2**53
#: The relative error that a few operations on floats may leave.
_ROUNDING = 2.0**-50
_ROUNDING_OF_A_MEAN = 1e-9
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,20})?")
_REMEDY = "Correct it, or leave it empty."


class NumberFormat(NamedTuple):
    """How a column writes its numbers."""

    #: None where training showed no mark.
    decimal: str | None = None
    unit: str | None = None
    #: The numbers that stand for a gap.
    sentinels: list[float] | None = None


@dataclass(frozen=True)
class NumberFeature(NarrowFeature):
    """``(x − center) / scale``, and if ``flagged`` a second feature: whether x is missing."""

    column: str
    #: What stands for a missing cell. With None, such a cell is refused.
    fill: float | None = None
    center: float = 0.0
    scale: float = 1.0
    flagged: bool = False
    #: The training file's decimal mark, for cells that could have either.
    decimal: str | None = None
    #: The unit that a cell may end in.
    unit: str | None = None
    #: The least and the greatest number in training.
    low: float | None = None
    high: float | None = None
    #: Whether a number beyond ``low`` or ``high`` counts as that.
    levels_off: bool = False
    #: The numbers that training wrote in place of a gap, such as -999.
    sentinels: list[float] | None = None

    kind: ClassVar[str] = "number"
    stored: ClassVar[StoredAs] = StoredAs(
        "number_feature",
        (
            "column",
            "fill",
            "center",
            "scale",
            "flagged",
            "decimal",
            "unit",
            "low",
            "high",
            "levels_off",
            "sentinels",
        ),
    )
    needs_spelt_ticks: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not (self.scale > 0 and self.decimal in (None, ".", ",")):
            raise InputError("a column's scale or decimal mark is out of range")

    @property
    def n_features(self) -> int:
        return 2 if self.flagged else 1

    @property
    def n_slots(self) -> int:
        return 2 if self.flagged else 1

    @property
    def groups(self) -> list[range]:
        return [range(0, 1), range(1, 2)] if self.flagged else [range(0, 1)]

    # From cells to features.

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        """Each row's number, or NaN if it is missing."""
        form = NumberFormat(self.decimal, self.unit)
        numbers = read_numbers(table, self.column, form, novelties)
        if self.sentinels:
            return np.where(np.isin(numbers, self.sentinels), np.nan, numbers)
        return numbers

    def widened(self, table: Table) -> Self:
        """The range takes in the new numbers, but for far ones, which would swamp the weights."""
        if not self.levels_off:
            return self
        numbers = self.read(table, Novelties())
        numbers = numbers[~(np.isnan(numbers) | self._is_far(numbers))]
        low = float(numbers.min(initial=self._limits[0]))
        high = float(numbers.max(initial=self._limits[1]))
        return replace(self, low=low, high=high)

    @property
    def _limits(self) -> tuple[float, float]:
        """Training's range, or all numbers if that is not known."""
        if self.low is None or self.high is None:
            return -math.inf, math.inf
        return self.low, self.high

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        return self._scaled_slots(table, self.read(table, novelties), novelties)

    def _scaled_slots(
        self, table: Table, numbers: np.ndarray, novelties: Novelties
    ) -> Iterator[Slot]:
        self._count_far(numbers, novelties)
        if self.levels_off:
            numbers = np.clip(numbers, *self._limits)
        is_missing = np.isnan(numbers)
        if is_missing.any():
            numbers = self._filled(table, numbers, is_missing, novelties)
        with np.errstate(over="ignore"):
            scaled = (numbers - self.center) / self.scale
        if np.isinf(scaled).any():
            row = int(np.argmax(np.isinf(scaled)))
            raise InputError(table.place(row, self.column), f": scaling {numbers[row]} overflows.")
        yield 0, scaled
        if self.flagged:
            yield 1, is_missing

    def _count_far(self, numbers: np.ndarray, novelties: Novelties) -> None:
        n_far = int(np.count_nonzero(self._is_far(numbers)))
        if n_far:
            assert self.low is not None and self.high is not None
            known = f"training saw {self.spelt(self.low)} to {self.spelt(self.high)}"
            novelties[f"{quoted(self.column)} lies far outside its range: {known}"] += n_far

    def _is_far(self, numbers: np.ndarray | float) -> np.ndarray | bool:
        """Whether numbers seem to be in another unit, such as per cent in place of a share."""
        low = self.low
        high = self.high
        if low is None or high is None:
            return False
        reach = FAR_SPANS * ((high - low) or abs(high) or 1)
        is_tiny = (numbers > 0) & (numbers < low / _FAR_FACTOR) & (high < low * _MAX_RATIO_OF_ENDS)
        return (numbers < low - reach) | (numbers > high + reach) | is_tiny

    def _filled(
        self, table: Table, numbers: np.ndarray, is_missing: np.ndarray, novelties: Novelties
    ) -> np.ndarray:
        if self.fill is None:
            raise InputError(
                table.place(int(np.argmax(is_missing)), self.column),
                ": the cell is missing, and only a model from 'rosenblatt train' or "
                "TableClassifier can fill it in.",
            )
        if not self.flagged:
            remark = f"{quoted(self.column)} is missing, and filled with the training mean"
            novelties[remark] += int(is_missing.sum())
        return np.where(is_missing, self.fill, numbers)

    def record_slots(self, cell: object) -> RecordSlots | None:
        if isinstance(cell, float) or (type(cell) is int and abs(cell) < _EXACT_INTEGERS):
            return self._scaled_record_slots(float(cell))
        if type(cell) is str and self.decimal != "," and _PLAIN_NUMBER.fullmatch(cell):
            return self._scaled_record_slots(float(cell))
        if cell is None:
            return self._scaled_record_slots(math.nan)
        return None

    def _scaled_record_slots(self, number: float) -> RecordSlots | None:
        is_missing = math.isnan(number) or number in (self.sentinels or ())
        if is_missing:
            if not self.flagged or self.fill is None:
                return None
            number = self.fill
        elif self._is_far(number) or math.isinf(number):
            return None
        elif self.levels_off:
            low, high = self._limits
            number = min(max(number, low), high)
        scaled = (number - self.center) / self.scale
        if not math.isfinite(scaled):
            return None
        if self.flagged:
            return (0, scaled), (1, float(is_missing))
        return ((0, scaled),)

    # From features to words.

    @property
    def number_line(self) -> NumberLine:
        return self

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1

    @property
    def level_ends(self) -> np.ndarray | None:
        return (np.array(self._limits) - self.center) / self.scale if self.levels_off else None

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        numbers = scaled * self.scale + self.center
        # Rounding must not show 0 as 5e-15. Adding 0.0 turns -0.0 into 0.0.
        is_nonzero = np.abs(numbers) > _ROUNDING * abs(self.center)
        return numbers * is_nonzero + 0.0

    def rounded_cuts(self, cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
        values = np.unique(values)
        above = values.searchsorted(cuts, "right").clip(max=len(values) - 1)
        with np.errstate(all="ignore"):
            half_gaps = (values[above] - cuts) * self.scale
            steps = 10 ** np.floor(np.log10(half_gaps * 0.999))
            numbers = np.round(self.unscaled(cuts) / steps) * steps
            rounded = (numbers - self.center) / self.scale
        is_between = (values[above - 1] < rounded) & (rounded < values[above])
        return np.where(is_between, rounded, cuts)

    def spelt(self, number: float) -> str:
        return self._spelt_between(number, *self._limits, digits=6)

    def _spelt_between(self, number: float, low: float, high: float, digits: int) -> str:
        """A number with its whole part and at least ``digits``, and as many as keep it in range."""
        least, greatest = self._limits
        # Where the numbers differ only in their later digits, those must be shown.
        reach = (greatest - least) / 10 ** (digits - 2)
        slack = self._rounding_error(number)
        low = max(min(low, number), number - reach) - slack
        high = min(max(high, number), number + reach) + slack
        return _shortest_between(number, low, high, digits)

    def _bound_name(self, number: float) -> str:
        """A rule's bound, with all the digits that it takes to select the rule's rows."""
        slack = self._rounding_error(number)
        return _shortest_between(number, number - slack, number + slack, digits=1)

    def _rounding_error(self, number: float) -> float:
        """How far scaling a number and unscaling it again may have moved it."""
        return _ROUNDING * max(abs(number), abs(self.center))

    def name(self, place: int) -> str:
        return translated("{} is missing").format(self.column) if place else self.column

    def _denial(self, place: int) -> str:
        """The opposite of ``name``, for a feature that is 0 or 1."""
        return translated("{} is not missing").format(self.column)

    def cell_reader(self, table: Table) -> CellReader:
        numbers = self.read(table, Novelties()).tolist()
        values = [None if math.isnan(number) else number for number in numbers]
        return lambda row, place: (self.column, values[row])

    def bin_names(self, cuts: np.ndarray, centres: np.ndarray) -> list[str]:
        means = self.unscaled(centres[:-1])
        edges = self.unscaled(cuts)
        # A name stays well inside its bin, since an edge lies where no row does.
        lows = [self._limits[0], *(edges / 2 + means[1:] / 2)]
        highs = [*(edges / 2 + means[:-1] / 2), self._limits[1]]
        names = []
        for mean, low, high in zip(means.tolist(), lows, highs, strict=True):
            is_zero = low <= 0 <= high and abs(mean) < _ROUNDING_OF_A_MEAN * abs(self.center)
            centre = 0.0 if is_zero else min(max(mean, low), high)
            rounded = self._spelt_between(centre, low, high, digits=3)
            names.append(self._bin_name(float(rounded)))
        return [*names, "missing"]

    def _bin_name(self, centre: float) -> str:
        return _in_full(centre)

    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        indicators = {place: bounds[place] for place in bounds if place != 0}
        words = indicator_conditions(indicators, self.groups, self.name, self._denial)
        flag = bounds.get(1) if self.flagged else None
        must_be_missing = flag is not None and flag.low is not None
        if 0 not in bounds or must_be_missing:  # The bounds on a missing number say nothing.
            return words
        interval = self._interval(bounds[0])
        if self.flagged and flag is None and self._admits_fill(bounds[0]):
            interval = translated("({} or missing)").format(interval)
        return [interval, *words]

    def _interval(self, bounds: Bounds) -> str:
        def shown(scaled: float | None) -> str:
            return self._bound_name(float(self.unscaled(np.asarray(scaled))))

        if bounds.high is None:
            return f"{self.column} > {shown(bounds.low)}"
        if bounds.low is None:
            return f"{self.column} ≤ {shown(bounds.high)}"
        return f"{shown(bounds.low)} < {self.column} ≤ {shown(bounds.high)}"

    def _admits_fill(self, bounds: Bounds) -> bool:
        """Whether the number that stands for a missing cell lies within the bounds."""
        filled = ((self.fill or 0) - self.center) / self.scale
        is_above_low = bounds.low is None or filled > bounds.low
        return is_above_low and (bounds.high is None or filled <= bounds.high)


@dataclass(frozen=True)
class Moments:
    """The mean, the standard deviation and the range of some numbers.

    No large number is ever squared, so even 1e300 does not overflow.
    """

    #: How many numbers there are, or the sum of their weights.
    count: float = 0
    mean: float = 0.0
    deviation: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, numbers: np.ndarray, weights: np.ndarray | None = None) -> "Moments":
        count = len(numbers) if weights is None else float(weights.sum())
        if not count:
            return cls()
        low = float(numbers.min())
        high = float(numbers.max())
        if low == high:
            return cls(count, low, 0.0, low, high)
        # Dividing by a power of two brings the numbers below 1, and changes no digit.
        _, power = math.frexp(max(-low, high))
        small = np.ldexp(numbers, -power)
        mean = np.average(small, weights=weights)
        variance = np.average((small - mean) ** 2, weights=weights)
        deviation = math.ldexp(math.sqrt(variance), power)
        return cls(count, math.ldexp(mean, power), deviation, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        if not self.count:
            return other
        if not other.count:
            return self
        count = self.count + other.count
        own_share = self.count / count
        other_share = other.count / count
        # The whole gap between the means might overflow.
        half_gap = other.mean / 2 - self.mean / 2
        deviation = math.hypot(
            self.deviation * math.sqrt(own_share),
            other.deviation * math.sqrt(other_share),
            half_gap * (2 * math.sqrt(own_share * other_share)),
        )
        mean = self.mean + half_gap * other_share + half_gap * other_share
        return Moments(count, mean, deviation, min(self.low, other.low), max(self.high, other.high))


class NumberStats:
    """The moments of a column. ``reader`` is its feature, as yet without any statistics."""

    def __init__(self, reader: NumberFeature, is_scaled: bool) -> None:
        self._reader = reader
        self._is_scaled = is_scaled
        self._has_gaps = False
        self._moments = Moments()

    def add(self, table: Table) -> None:
        numbers = self._reader.read(table, Novelties())
        is_missing = np.isnan(numbers)
        if is_missing.any():
            self._has_gaps = True
            numbers = numbers[~is_missing]
        # A row that is unlearnt by a negative weight is still a row of the data.
        weights = None if table.weights is None else np.abs(table.weights[~is_missing])
        self._moments += Moments.of(numbers, weights)

    def absorb(self, later: Self) -> None:
        self._has_gaps |= later._has_gaps
        self._moments += later._moments

    def feature(self, n_classes: int) -> NumberFeature:
        return self._fitted(self._reader)

    def _fitted(self, reader: NumberFeature) -> NumberFeature:
        moments = self._moments
        deviation = moments.deviation or 1.0
        return replace(
            reader,
            fill=moments.mean,
            center=moments.mean if self._is_scaled else 0.0,
            scale=deviation if self._is_scaled else 1.0,
            flagged=self._has_gaps,
            low=moments.low if moments.count else None,
            high=moments.high if moments.count else None,
            levels_off=reader.levels_off and moments.count > 0,
        )


class NumberType(ColumnType[NumberFeature]):
    """Numbers as people write them, with either decimal mark and perhaps with a unit."""

    kind = NumberFeature.kind
    title = "Numbers"
    rank = 20
    is_numeric = True
    feature_classes = (NumberFeature,)

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        if _holds_codes(sample):
            if _values_repeat(sample.column):
                codes = f"{quoted(sample.name)} has codes such as {quoted(min(sample.distinct))}"
                remedy = hint("({numeric}).", numeric=[sample.name])
                note(f"{codes}, so it is read as categories " + remedy)
            return None
        if _holds_numbers(sample):
            return self.kind
        units = mixed_units(sample)
        if units:
            mixed = f"{quoted(sample.name)} has numbers in several units, {listed(units)}"
            note(Caution(f"{mixed}, so it is not read as numbers. Convert them to one."))
        return None

    def counts_rows(self, table: Table, name: str) -> bool:
        return _counts_rows(table, name)

    def stats(self, setup: ColumnSetup) -> NumberStats:
        form = NumberFormat(*setup.form)
        reader = NumberFeature(
            setup.column,
            decimal=form.decimal,
            unit=form.unit,
            levels_off=setup.levels_off,
            sentinels=form.sentinels,
        )
        return NumberStats(reader, setup.is_scaled)

    def settle(self, table: Table, names: list[str], note: Note) -> dict[str, NumberFormat]:
        marks = settle_marks(table, names)

        def settle_column(name: str) -> tuple[NumberFormat, list[str]]:
            return _settle_column(table, name, marks[name])

        formats = {}
        settled = in_order(settle_column, names, threads_for(len(table)))
        for name, (form, remarks) in zip(names, settled, strict=True):
            formats[name] = form
            for remark in remarks:
                note(remark)
        return formats

    def with_sentinels(self, table: Table, name: str, form: Format, note: Note) -> NumberFormat:
        own_form = NumberFormat(*form)
        sentinels = _sentinels(read_numbers(table, name, own_form, Novelties()))
        if not sentinels:
            return own_form
        spelt = " and ".join(map(_in_full, sentinels))
        text = f"{quoted(name)} has {spelt} far from its other numbers, which is read as a gap "
        note(text + hint("({numeric}).", numeric=[name]))
        return own_form._replace(sentinels=sentinels)

    def review(
        self, table: Table, formats: Mapping[str, Format], novelties: Novelties, note: Note
    ) -> None:
        if not table.decimal:
            marks = {name: NumberFormat(*form).decimal for name, form in formats.items()}
            _note_marks(table, marks, note)
        if table.skips_bad_cells:
            for name, form in formats.items():
                read_numbers(table, name, NumberFormat(*form), novelties)

    def compacted(self, table: Table, name: str, form: Format) -> pa.Array | None:
        """Where the numbers seldom repeat, their floats take less room than their text."""
        column = table.columns[name]
        if not column.is_text or 2 * len(column.values) <= len(table):
            return None
        return number_array(read_numbers(table, name, NumberFormat(*form), Novelties()))


# Recognising numbers.


def _holds_numbers(sample: ColumnSample) -> bool:
    if not sample.words or not sample.column.is_text:
        return True  # Any word that the sample missed is a bad cell.
    if len(sample.distinct) > 1 and _shared_unit(sample.cells):
        all_cells = filled_cells(sample.column.distinct().compacted().texts())
        if _shared_unit(all_cells):
            return True
    has_few_words = sample.is_mostly_numbers and len(set(sample.words)) <= 3
    if has_few_words and len(sample.distinct) > _MANY_VALUES:
        return True
    return sample.is_nearly_all(sample.n_numbers)


def mixed_units(sample: ColumnSample) -> list[str]:
    """The units of a column of measurements, if it has several, such as kg and lb."""
    found = {split_unit(cell)[1] for cell in set(sample.words)}
    units = sorted(unit for unit in found if unit is not None)
    if None in found or len(sample.distinct) <= _MANY_VALUES:
        return []
    return units if 2 <= len(units) <= 5 else []


def _shared_unit(cells: list[str]) -> str | None:
    """The one unit that most of these cells have, if the others are bare numbers."""
    if not "".join(cells).strip("0123456789.,+-"):  # This spares a wide table much parsing.
        return None
    words = [cell for cell in cells if not is_number(cell)]
    if 2 * len(words) <= len(cells):
        return None
    _, unit = split_unit(words[0])
    if unit and all(split_unit(cell)[1] == unit for cell in words):
        return unit
    return None


def _settle_column(table: Table, name: str, mark: str | None) -> tuple[NumberFormat, list[str]]:
    """A column's format, and the remarks on it. This runs on a thread, so it notes none itself."""
    cells = sample_cells(table.columns[name])
    form = NumberFormat(mark, _shared_unit(cells))
    try:
        strict_numbers(table, name, form)
    except BadCellError as error:
        remedy = hint(" If the column holds categories, pass {categorical}.", categorical=[name])
        if table.from_file and not table.named and error.line == table.lines[0]:
            remedy += hint(" If that line is a header, pass {header=True}.")
        raise InputError(message_of(error), remedy) from None

    remarks = []
    if form.unit:
        unit = quoted(form.unit)
        remarks.append(f"{quoted(name)} is read as numbers, without their unit {unit}.")
    return form, remarks


# Telling codes and ids from quantities.


def _in_words(name: str) -> str:
    """A column's name as words in lower case.

    >>> _in_words("CustomerID"), _in_words("order_no.")
    ('customer id', 'order no')
    """
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|[#№]", parted.lower()))


def meaning_of_name(name: str) -> str | None:
    """Whether a name says that its whole numbers are a "code" or a "quantity", if it does."""
    words = _in_words(name)
    if any(each.search(words) for each in (_ID_NAME, _POSTAL_NAME, _CODE_NAME, _CLASS_NAME)):
        return "code"
    is_made_up = re.fullmatch(r"[a-z] ?\d*", words)
    return "quantity" if _QUANTITY_NAME.search(words) and not is_made_up else None


def _holds_codes(sample: ColumnSample) -> bool:
    """Whether the cells are digits that stand for no quantity, as postal codes are."""
    if not all(cell.isdecimal() and len(cell) < 19 for cell in sample.distinct):
        return False
    name = _in_words(sample.name)
    if _POSTAL_NAME.search(name):
        return True
    if _ID_NAME.search(name) and len(sample.distinct) > 2 and _values_repeat(sample.column):
        return True
    # Two digits with a zero in front are usually a month, a day or an hour.
    if not any(cell[0] == "0" and len(cell) > 2 for cell in sample.distinct):
        return False
    if _CODE_NAME.search(name) or _ID_NAME.search(name) or _ROW_NAME.search(name):
        return True
    is_made_up = re.fullmatch(r"x\d+", name)
    if _QUANTITY_NAME.search(name) and not is_made_up:
        return False
    if 2 * len(sample.distinct) > len(sample.cells):
        return False
    is_never_padded = all(len(cell) >= 5 and cell[:2] != "00" for cell in sample.distinct)
    if is_never_padded or len(sample.distinct) <= _FEW_CODES:
        return True
    return _are_scattered(np.array([int(cell) for cell in sample.cells]))


def _values_repeat(column: Column) -> bool:
    """Whether a column of digits has over two filled rows for each of its values."""
    column = column.distinct()
    is_filled = np.array([cell.isdecimal() for cell in column.texts()])
    counts = column.counts()[is_filled]
    return bool(counts.sum() > 2 * np.count_nonzero(counts))


def _are_scattered(numbers: np.ndarray) -> bool:
    """Whether the middle half leaves out most of its range, which repeated measurements fill."""
    quarter = len(numbers) // 4
    middle = np.unique(np.sort(numbers)[quarter:-quarter])
    step = np.gcd.reduce(np.diff(middle)) or 1
    return bool(np.ptp(middle) / step > 3 * len(middle))


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column's name, or else its whole numbers, show it to be an id."""
    rows = slice(None, None, 1 + len(table) // _ROWS_JUDGED)
    column = table.columns[name]
    numbers = column.cached(_parsed, ".", None).take(column.codes[rows])
    is_filled = np.isfinite(numbers)
    numbers = numbers[is_filled]
    if len(numbers) < max(3, len(is_filled) / 2):
        return False
    if numbers.min() < 0 or (numbers != np.floor(numbers)).any():
        return False

    # pandas and R write their row numbers under an empty name, which is read as x1.
    is_nameless = not table.named or (name == "x1" and "x2" not in table.columns)
    words = "" if is_nameless else _in_words(name)
    has_id_name = bool(_ID_NAME.search(words) or _ROW_NAME.search(words))
    if len(numbers) < MIN_ROWS_FOR_AN_ID:
        return has_id_name and bool((np.diff(numbers) == 1).all())
    if has_id_name:
        # An index starts anew in each of the tables that were joined.
        n_distinct = len(np.unique(column.take(rows).distinct().codes))
        return n_distinct >= max(MIN_ROWS_FOR_AN_ID, 0.3 * len(numbers))
    if _QUANTITY_NAME.search(words) or np.ptp(numbers) < len(numbers) / 2:
        return False
    if len(np.unique(numbers)) < 0.9 * len(numbers):
        return False
    if _SERIAL_NAME.search(words):
        return True
    # The comma may be a decimal mark, which is not settled yet.
    if name in table.declared or any("," in cell for cell in sample_cells(column)):
        return False
    if is_nameless and table.from_file and name == table.names[0]:
        is_index = table.named and np.ptp(numbers) <= _MAX_ID_STEP * np.ptp(table.lines)
        if is_index or _are_sorted_as_text(column.cells(rows)):
            return True
    return _run_with_lines(numbers, table.lines[rows][is_filled])


def _are_sorted_as_text(cells: list[str]) -> bool:
    """Whether nearly every cell follows the last in a dictionary's order, as a file's keys do."""
    n_rising = sum(1 for before, after in pairwise(cells) if before < after)
    return n_rising >= 0.9 * len(cells)


def _run_with_lines(numbers: np.ndarray, lines: np.ndarray) -> bool:
    """Whether numbers rise or fall with their lines, and are no times and no swept quantity.

    Shuffled numbers cannot give the file's order away, so they do no harm as a feature.
    """
    steps = np.diff(numbers)
    if max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9 or numbers.max() >= 2**63:
        return False
    mean_step = np.ptp(numbers) / max(np.ptp(lines), len(steps))
    common_step = np.gcd.reduce(steps.astype(np.int64))
    # A clock is read at odd moments, or at round intervals.
    if mean_step >= 2 and (common_step == 1 or common_step % 5 == 0) and _may_be_times(numbers):
        return False
    if numbers.min() > _STEPS_FROM_ZERO * mean_step:
        return True
    return bool(common_step == 1 and mean_step <= _MAX_ID_STEP)


def _may_be_times(numbers: np.ndarray) -> bool:
    return any(low <= numbers.min() and numbers.max() <= high for low, high in _TIME_RANGES)


# Finding the numbers that stand for a gap.


def _sentinels(numbers: np.ndarray) -> list[float]:
    """The values at the ends of a column that are no measurements.

    >>> _sentinels(np.array([-999, *range(18, 80), 9998, 9999, 9999, 9998]))
    [-999.0, 9998.0, 9999.0]
    """
    is_missing = np.isnan(numbers)
    least_spans = _SENTINEL_SPANS_BESIDE_GAPS if is_missing.any() else _SENTINEL_SPANS
    numbers = numbers[~is_missing]
    if len(numbers) < MIN_ROWS_FOR_AN_ID:
        return []
    if len(numbers) > _ROWS_FOR_SENTINELS:
        # The extremes are all kept, since a sample would miss a rare sentinel.
        is_kept = (numbers == numbers.min()) | (numbers == numbers.max())
        is_kept[:: 1 + len(numbers) // _ROWS_FOR_SENTINELS] = True
        numbers = numbers[is_kept]
    values = np.unique(numbers)

    # One sentinel hides another, so the widest choice is tried first.
    for n_low, n_high in product(range(_MAX_SENTINELS, -1, -1), repeat=2):
        stop = len(values) - n_high
        if stop - n_low < _MIN_OTHER_VALUES:
            continue
        low = float(values[n_low])
        high = float(values[stop - 1])
        ends = [*reversed(range(n_low)), *range(stop, len(values))]
        if all(_is_sentinel(float(values[end]), low, high, least_spans) for end in ends):
            return sorted(float(values[end]) for end in ends)
    return []


def _is_sentinel(value: float, low: float, high: float, least_spans: int) -> bool:
    """Whether a value stands for a gap, when the column's measurements go from low to high."""
    spans = max(low - value, value - high) / (high - low)
    if _NEGATIVE_NINES.fullmatch(_in_full(value)):
        return low >= 0 or spans > FAR_SPANS
    return spans > least_spans and bool(_SENTINEL.fullmatch(_in_full(value)))


# Writing numbers.


def _in_full(number: float) -> str:
    """The shortest spelling that gives a float back."""
    return repr(float(number)).removesuffix(".0")


def _shortest_between(number: float, low: float, high: float, digits: int) -> str:
    """A number rounded to at least so many ``digits``, and to as few as keep it from low to high.

    >>> _shortest_between(2017.04, 2017, 2018, 3), _shortest_between(0.1234, 0.1231, 1, 2)
    ('2017', '0.1234')
    """
    if 1 <= abs(number) < _EXACT_INTEGERS:
        digits = max(digits, len(str(int(abs(number)))))
    for count in range(digits, 17):
        rounded = float(f"{number:.{count}g}")
        if low <= rounded <= high:
            return _in_full(rounded)
    return _in_full(number)


# Settling the decimal mark.


def settle_marks(table: Table, names: Sequence[str]) -> dict[str, str | None]:
    """Each column's decimal mark: as told, as its cells show, or as the other columns' do."""
    if table.decimal:
        return dict.fromkeys(names, table.decimal)
    marks = {name: _shown_mark(table.columns[name]) for name in names}
    if _only_mark(marks) is None:
        for name in marks:
            if marks[name] is None:
                marks[name] = _assumed_mark(table, name)
    usual = _only_mark(marks)
    return {name: mark or _borrowed_mark(table, name, usual) for name, mark in marks.items()}


def settle_beside(table: Table, name: str) -> NumberFormat:
    """The format of one column, which follows the others only if its own cells are in doubt."""
    column = table.columns[name]
    names = [name]
    if column.cached(_is_ambiguous, ".,").any() and not _shown_mark(column):
        names += [other for other in table.names if _shown_mark(table.columns[other])]
    return NumberFormat(settle_marks(table, names)[name], _shared_unit(sample_cells(column)))


def _borrowed_mark(table: Table, name: str, usual: str | None) -> str | None:
    """The other columns' mark, unless it sets off thousands here, as in 1.900 beside 900."""
    if usual is None:
        return None
    sets_off_thousands = _sets_off_thousands(table.columns[name], usual)
    if sets_off_thousands is None:
        _check_unambiguous(table, name, usual)
    return _OTHER_MARK[usual] if sets_off_thousands else usual


def _sets_off_thousands(column: Column, mark: str) -> bool | None:
    """Whether hundreds without the mark show that it sets off thousands. None is for doubt."""
    if not column.cached(_is_ambiguous, mark)[column.codes].any():
        return False
    whole, marked = _whole_and_marked(_spread_cells(column), mark)
    # Zeros and sentinels stand beside decimals too.
    whole = [each for each in whole if each and not _SENTINEL.fullmatch(str(each))]
    if not whole or not marked or max(whole) >= 1000:
        return False
    leading = [each for each, _ in marked]
    if median(whole) <= 10 * median(leading):
        return False
    # As decimals, the marked numbers would all lie far below a spread of whole ones.
    if len(set(whole)) >= _MIN_HUNDREDS and median(whole) > 10 * max(leading):
        return True
    # Thousands are often round, but only one decimal in ten ends in 0.
    if 2 * sum(last_three.endswith("0") for _, last_three in marked) > len(marked):
        return None
    # Beside decimals, whole numbers go on where those end, or are one limit such as a timeout.
    is_continued = max(leading) < min(whole) <= 2 * max(leading)
    is_limit = len(whole) > len(set(whole)) == 1 and len(set(marked)) > _MANY_VALUES
    return False if is_continued or is_limit else None


def _only_mark(marks: dict[str, str | None]) -> str | None:
    """The mark of all the columns that have one, if they agree."""
    found = set(marks.values()) - {None}
    return found.pop() if len(found) == 1 else None


def _shown_mark(column: Column) -> str | None:
    """The mark that wins the vote of the cells that can be read in only one way."""
    if not column.is_text:
        return None
    votes = {".": 0, ",": 0}
    step = len(column.codes) // _ROWS_TRIED
    if step > 1:
        votes = _votes(column.take(slice(None, None, step)).compacted())
    if not _is_clear(votes):
        votes = _votes(column)
    if not any(votes.values()):
        return None
    return "." if votes["."] >= votes[","] else ","


def _votes(column: Column) -> dict[str, int]:
    """For each mark, how many of some cells are a number with that mark alone."""
    is_telling = _matching(column, "[.,]", ".,") & ~column.cached(_is_ambiguous, ".,")
    places = np.flatnonzero(is_telling & (column.counts() > 0))
    votes = {".": 0, ",": 0}
    for cell in column.texts(places[:: 1 + len(places) // _MARKS_JUDGED]):
        digits, _ = split_unit(cell)
        fitting = [mark for mark in votes if number(digits, mark) is not None]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
        if _is_clear(votes):
            break
    return votes


def _is_clear(votes: dict[str, int]) -> bool:
    return abs(votes["."] - votes[","]) > _CLEAR_LEAD


def _assumed_mark(table: Table, name: str) -> str | None:
    """Where nothing shows the mark, 2.400 has a decimal dot unless there is reason for doubt."""
    column = table.columns[name]
    if _matching(column, _MONEY_IN_THOUSANDS, ",")[column.codes].any():
        return "."
    _check_unambiguous(table, name, ",")
    if not column.cached(_is_ambiguous, ".")[column.codes].any():
        return None
    if table.separator == ";" or _dots_may_be_thousands(column):
        _check_unambiguous(table, name, ".")
    return "."


def _dots_may_be_thousands(column: Column) -> bool:
    """Whether cells such as 2.400 stand beside a currency, or beside whole numbers such as 950."""
    cells = _spread_cells(column)
    if any(re.search("[€₺₽]|EUR|R\\$", cell) for cell in cells):
        return True
    whole, marked = _whole_and_marked(cells, ".")
    if not any(whole) or not marked:
        return False
    if any(last_three.endswith("0") for _, last_three in marked):
        return True
    return median(whole) > 10 * median(leading for leading, _ in marked)


def _spread_cells(column: Column) -> list[str]:
    return column.cells(slice(None, None, 1 + len(column.codes) // _MARKS_JUDGED))


def _whole_and_marked(cells: list[str], mark: str) -> tuple[list[int], list[tuple[int, str]]]:
    """The plain whole numbers, and both parts of those that have three digits behind ``mark``."""
    whole = []
    marked = []
    for cell in cells:
        found = re.search(rf"(\d+)(?:[{mark}](\d{{3}}))?", cell)
        if not found:
            continue
        leading = int(found[1][:9])
        if found[2]:
            marked.append((leading, found[2]))
        else:
            whole.append(leading)
    return whole, marked


def _check_unambiguous(table: Table, name: str, mark: str) -> None:
    column = table.columns[name]
    is_ambiguous = column.cached(_is_ambiguous, mark)[column.codes]
    if is_ambiguous.any():
        row = int(np.argmax(is_ambiguous))
        cell = quoted(column.cell(row))
        raise InputError(
            table.place(row, name),
            f": the {_MARK_NAMES[mark]} in {cell} may be a decimal mark or may set ",
            hint("off thousands. Settle it with {decimal=','} or {decimal='.'}"),
        )


def _is_ambiguous(column: Column, marks: str) -> np.ndarray:
    """Whether each value has one of ``marks`` where it may set off decimals or thousands."""
    return _matching(column, _AMBIGUOUS.replace("M", marks), marks)


def _matching(column: Column, pattern: str, marks: str) -> np.ndarray:
    """Whether each value matches. The pattern needs one of ``marks``, which is quicker to seek."""
    if not column.is_text or not any(ord(mark) in utf8_bytes(column.values) for mark in marks):
        return np.zeros(len(column.values), bool)
    return to_numpy(pc.match_substring_regex(column.values, pattern)) & _is_written(column)


def _note_marks(table: Table, marks: dict[str, str | None], note: Note) -> None:
    """Say where a comma is the decimal mark, and where a column departs from the others."""
    with_comma = [name for name in marks if marks[name] == ","]
    if not with_comma:
        return
    if "." in marks.values():
        for name, mark in marks.items():
            column = table.columns[name]
            if mark and not _shown_mark(column) and _sets_off_thousands(column, _OTHER_MARK[mark]):
                text = f"The {_MARK_NAMES[_OTHER_MARK[mark]]} sets off thousands in {quoted(name)} "
                note(text + hint("({decimal})."))
                with_comma = [other for other in with_comma if other != name]
    if with_comma:
        showing_it = [name for name in with_comma if _shows_a_comma(table.columns[name])]
        names = listed(showing_it or with_comma, 4)
        note(f"The comma is read as the decimal mark in {names} " + hint("({decimal})."))


def _shows_a_comma(column: Column) -> bool:
    return any("," in cell for cell in sample_cells(column))


# Reading numbers.


def read_numbers(table: Table, name: str, form: NumberFormat, novelties: Novelties) -> np.ndarray:
    """A column as floats, with NaN for missing cells. Each depends on its cell and ``form`` alone.

    A cell that is a number only with the other decimal mark is that number.
    """
    column = table.columns[name]
    mark = table.decimal or form.decimal
    if mark is None:
        _check_unambiguous(table, name, ",")
        mark = "."
    values = column.cached(_parsed, mark, form.unit).take(column.codes)
    if not table.decimal and np.isinf(values).any():
        others = column.cached(_parsed, _OTHER_MARK[mark], form.unit).take(column.codes)
        if (np.isinf(values) & np.isfinite(others)).any():
            _count_ambiguous(column, name, mark, novelties)
        values = np.where(np.isinf(values), others, values)
    return _checked(table, name, values, novelties, _REMEDY)


def check_all_numbers(table: Table, names: Sequence[str], remedy: str) -> None:
    """Refuse any cell of these columns that is missing, has a unit, or is no number."""
    for name, mark in settle_marks(table, names).items():
        is_missing = np.isnan(strict_numbers(table, name, NumberFormat(mark), remedy))
        if is_missing.any():
            place = table.place(int(np.argmax(is_missing)), name)
            raise InputError(place, tr(": the cell is missing. "), remedy)


def strict_numbers(
    table: Table, name: str, form: NumberFormat, remedy: str = _REMEDY
) -> np.ndarray:
    """As ``read_numbers``, for training rows, whose cells must all have the same mark."""
    column = table.columns[name]
    values = column.cached(_parsed, form.decimal or ".", form.unit).take(column.codes)
    return _checked(table, name, values, Novelties(), remedy)


def _count_ambiguous(column: Column, name: str, mark: str, novelties: Novelties) -> None:
    n_rows = int(column.cached(_is_ambiguous, ".,")[column.codes].sum())
    if n_rows:
        doubt = f"{quoted(name)} is read with a decimal {_MARK_NAMES[mark]}, as in training, "
        novelties[doubt + hint("though other rows have the other mark ({decimal})")] += n_rows


def _checked(
    table: Table, name: str, values: np.ndarray, novelties: Novelties, remedy: str
) -> np.ndarray:
    def fault(cell: str) -> str:
        digits, _ = split_unit(cell)
        if any(number(digits, mark) in (np.inf, -np.inf) for mark in ".,"):
            return tr("is infinite, or too large. ") + remedy
        return tr("is not a number. ") + remedy

    return check_cells(table, name, values, "number", fault, novelties)


def _parsed(column: Column, mark: str, unit: str | None) -> np.ndarray:
    """``column.values`` as floats, which are infinite for a cell that is no finite number."""
    values = column.values
    if column.is_dates:
        return np.where(to_numpy(values.is_null()), np.nan, np.inf)
    if not column.is_text:
        return to_numpy(values).astype(np.float64, copy=False)
    if mark == "." and column.numbers is None:
        with suppress(pa.ArrowInvalid):
            floats = _cast_by_arrow(values)
            if floats is not None:
                return floats

    # Arrow casts the plain cells, and `number` reads the rest.
    floats = np.empty(len(values))
    is_plain = pc.match_substring_regex(values, rf"^-?\d{{1,30}}(?:[{mark}]\d{{1,30}})?$")
    plain = pc.replace_substring(values.filter(is_plain), ",", ".").cast(pa.float64())
    floats[to_numpy(is_plain)] = to_numpy(plain)
    others = np.flatnonzero(~to_numpy(is_plain) & _is_written(column))
    numbers = (number(_without_unit(cell, unit), mark) for cell in column.texts(others))
    floats[others] = [np.inf if each is None else each for each in numbers]
    if column.numbers is None:
        return floats
    return np.where(_is_written(column), floats, column.numbers)


def _cast_by_arrow(values: pa.Array) -> np.ndarray | None:
    """Cells that are all empty or numbers. None if one is NaN, which Arrow spells in more ways."""
    is_filled = pc.binary_length(values).cast(pa.bool_())
    filled = values.filter(is_filled) if is_filled.false_count else values
    numbers = to_numpy(filled.cast(pa.float64()))
    if np.isnan(numbers).any():
        return None
    if filled is values:
        return numbers
    floats = np.full(len(values), np.nan)
    floats[to_numpy(is_filled)] = numbers
    return floats


def _without_unit(cell: str, unit: str | None) -> str:
    if not unit:
        return cell
    digits, own_unit = split_unit(cell)
    return digits if own_unit == unit else cell


def _is_written(column: Column) -> np.ndarray:
    """Whether each value is text, rather than a number that the source has typed as one."""
    if column.numbers is None:
        return np.full(len(column.values), column.is_text)
    return np.isnan(column.numbers)
