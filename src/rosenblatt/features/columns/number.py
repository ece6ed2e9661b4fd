"""A column as numbers. Training settles its decimal mark and its unit; reading never guesses."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import hint, quoted, tr
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties, Slot, check_cells
from rosenblatt.io.cells import (
    number,
    split_unit,
)
from rosenblatt.io.column import Column, to_numpy, utf8_bytes
from rosenblatt.io.table import Table

_MARKS_JUDGED, _CLEAR_LEAD = 2000, 20
_ROWS_TRIED = 200  # which mostly show the mark, so that the others need no search
_OTHER_MARK = {".": ",", ",": "."}
_NAMES = {".": "dot", ",": "comma"}
#: Three digits behind one mark, which may be decimals or may be thousands.
_EITHER = r"^[^\d.,]*[1-9]\d{0,2}[M]\d{3}(?:[^\d.,'eE ]| \D|$)"
REMEDY = "Correct it, or leave it empty."


class NumberFormat(NamedTuple):
    decimal: str | None = None  # None where training showed no mark
    unit: str | None = None


def read_numbers(table: Table, name: str, form: NumberFormat, novelties: Novelties) -> np.ndarray:
    """A column as floats, with NaN for missing cells. Each depends on its cell and ``form`` alone.

    A cell that is a number only with the other decimal mark is that number.
    """
    column, mark = table.columns[name], table.decimal or form.decimal
    if mark is None:
        _check_unambiguous(table, name, ",")
    values = column.cached(_parsed, mark or ".", form.unit).take(column.codes)
    if not table.decimal and np.isinf(values).any():
        others = column.cached(_parsed, _OTHER_MARK[mark or "."], form.unit).take(column.codes)
        has_other_mark = (np.isinf(values) & np.isfinite(others)).any()
        values = np.where(np.isinf(values), others, values)
        if has_other_mark and (
            rows := int(column.cached(_has_two_readings, ".,")[column.codes].sum())
        ):
            doubt = f"{quoted(name)} is read with a decimal {_NAMES[mark or '.']}, as in training, "
            novelties[doubt + hint("though other rows have the other mark ({decimal})")] += rows
    return checked_numbers(table, name, values, novelties)


def strict_numbers(table: Table, name: str, form: NumberFormat, remedy: str = REMEDY) -> np.ndarray:
    """For the training rows, whose cells must all have the one mark."""
    column = table.columns[name]
    values = column.cached(_parsed, form.decimal or ".", form.unit).take(column.codes)
    return checked_numbers(table, name, values, Novelties(), remedy)


def checked_numbers(
    table: Table, name: str, values: np.ndarray, novelties: Novelties, remedy: str = REMEDY
) -> np.ndarray:
    def fault(cell: str) -> str:
        is_huge = any(number(split_unit(cell)[0], mark) in (np.inf, -np.inf) for mark in ".,")
        return (tr("is infinite, or too large. ") if is_huge else tr("is not a number. ")) + remedy

    return check_cells(table, name, values, "number", fault, novelties)


def _parsed(column: Column, mark: str, unit: str | None) -> np.ndarray:
    """``column.values`` as floats: infinite for a cell that is no finite number."""
    values = column.values
    if column.is_dates:
        return np.where(to_numpy(values.is_null()), np.nan, np.inf)
    if not column.is_text:
        return to_numpy(values).astype(np.float64, copy=False)
    if mark == "." and column.numbers is None:
        with suppress(pa.ArrowInvalid):
            if (floats := _cast(values)) is not None:
                return floats
    # Arrow casts the plain cells, and `number` reads the rest.
    is_plain = pc.match_substring_regex(values, rf"^-?\d{{1,30}}(?:[{mark}]\d{{1,30}})?$")
    plain = pc.replace_substring(values.filter(is_plain), ",", ".").cast(pa.float64())
    floats, others = (
        np.empty(len(values)),
        np.flatnonzero(~to_numpy(is_plain) & _is_written(column)),
    )
    numbers = (number(_without(unit, cell), mark) for cell in column.texts(others))
    floats[to_numpy(is_plain)] = to_numpy(plain)
    floats[others] = [np.inf if each is None else each for each in numbers]
    return (
        floats if column.numbers is None else np.where(_is_written(column), floats, column.numbers)
    )


def _cast(values: pa.Array) -> np.ndarray | None:
    """Cells that are empty, or numbers to Arrow. None for a NaN, which it spells in more ways."""
    is_filled = pc.binary_length(values).cast(pa.bool_())
    filled = values.filter(is_filled) if is_filled.false_count else values
    if np.isnan(numbers := to_numpy(filled.cast(pa.float64()))).any():
        return None
    if filled is values:
        return numbers
    floats = np.full(len(values), np.nan)
    floats[to_numpy(is_filled)] = numbers
    return floats


def _without(unit: str | None, cell: str) -> str:
    digits, own = split_unit(cell) if unit else (cell, None)
    return digits if own == unit else cell


def _is_written(column: Column) -> np.ndarray:
    """Whether each value is text, and no number that the source has typed."""
    if column.numbers is None:
        return np.full(len(column.values), column.is_text)
    return np.isnan(column.numbers)


def _matching(column: Column, pattern: str, marks: str) -> np.ndarray:
    """``pattern`` needs one of ``marks``."""
    if not (column.is_text and any(ord(mark) in utf8_bytes(column.values) for mark in marks)):
        return np.zeros(len(column.values), bool)
    return to_numpy(pc.match_substring_regex(column.values, pattern)) & _is_written(column)


def _has_two_readings(column: Column, marks: str) -> np.ndarray:
    return _matching(column, _EITHER.replace("M", marks), marks)


def _check_unambiguous(table: Table, name: str, mark: str) -> None:
    column = table.columns[name]
    if (rows := column.cached(_has_two_readings, mark)[column.codes]).any():
        row = int(np.argmax(rows))
        raise InputError(
            table.place(row, name),
            f": the {_NAMES[mark]} in {quoted(column.cell(row))} may be a decimal mark or may set ",
            hint("off thousands. Settle it with {decimal=','} or {decimal='.'}"),
        )


def settle_marks(table: Table, names: Sequence[str]) -> dict[str, str | None]:
    """Each column's decimal mark: as told, as its cells show, or as the other numbers' do."""
    if table.decimal:
        return dict.fromkeys(names, table.decimal)
    marks = {name: _shown_mark(table.columns[name]) for name in names}
    shown = set(marks.values()) - {None}
    for name in [name for name, mark in marks.items() if mark is None]:
        column = table.columns[name]
        if len(shown) == 1:
            (marks[name],) = shown
            continue
        _check_unambiguous(table, name, ",")
        if column.cached(_has_two_readings, ".")[column.codes].any():
            if table.separator == ";" or _dots_may_be_thousands(column):
                _check_unambiguous(table, name, ".")
            marks[name] = "."
    usual = next(iter(found)) if len(found := set(marks.values()) - {None}) == 1 else None
    return {name: mark or usual for name, mark in marks.items()}


def _shown_mark(column: Column) -> str | None:
    """The mark that most of those cells need which can have only one."""
    if not column.is_text:
        return None
    step = len(column.codes) // _ROWS_TRIED
    votes = _votes(column.take(slice(None, None, step)).compacted()) if step > 1 else {}
    if not _is_clear(votes):
        votes = _votes(column)
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _is_clear(votes: dict[str, int]) -> bool:
    return bool(votes) and abs(votes["."] - votes[","]) > _CLEAR_LEAD


def _votes(column: Column) -> dict[str, int]:
    telling = _matching(column, "[.,]", ".,") & ~column.cached(_has_two_readings, ".,")
    places, votes = np.flatnonzero(telling & (column.counts() > 0)), {".": 0, ",": 0}
    for cell in column.texts(places[:: 1 + len(places) // _MARKS_JUDGED]):
        digits = split_unit(cell)[0]
        if len(fits := [mark for mark in votes if number(digits, mark) is not None]) == 1:
            votes[fits[0]] += 1
        if _is_clear(votes):
            break
    return votes


def _dots_may_be_thousands(column: Column) -> bool:
    """For cells such as 2.400, beside a currency or beside whole numbers such as 950."""
    cells = column.cells(slice(None, None, 1 + len(column.codes) // _MARKS_JUDGED))
    found = [each for cell in cells if (each := re.search(r"(\d+)(\.\d{3})?", cell))]
    whole, dotted = ([int(f[1][:9]) for f in found if bool(f[2]) == has_dot] for has_dot in (0, 1))
    has_idle_zero = any(f[2] and f[2].endswith("0") for f in found)
    if any(re.search("[€₺₽]|EUR|R\\$", cell) for cell in cells):
        return True
    return bool(any(whole) and dotted and (has_idle_zero or median(whole) > 10 * median(dotted)))


FAR_SPANS, _FAR_FACTOR = 3, 20


@dataclass(frozen=True)
class NumberFeature:
    """``(x − center) / scale``, and if ``flagged`` a second feature: whether x is missing."""

    column: str
    fill: float | None = None  # stands for a missing cell; None refuses one
    center: float = 0.0
    scale: float = 1.0
    flagged: bool = False
    decimal: str | None = None  # the training file's mark, for cells that could have either
    unit: str | None = None  # that a cell may end in
    low: float | None = None  # the least in training
    high: float | None = None

    def __post_init__(self) -> None:
        if not (self.scale > 0 and self.decimal in (None, ".", ",")):
            raise InputError("a column's scale or decimal mark is out of range")

    @property
    def n_features(self) -> int:
        return 1 + self.flagged

    @property
    def n_slots(self) -> int:
        return 1 + self.flagged

    def name(self, place: int) -> str:
        return f"{self.column} is missing" if place else self.column

    @property
    def groups(self) -> list[range]:
        """The features that say one thing: a number alone, or the levels of a category."""
        return [range(place, place + 1) for place in range(1 + self.flagged)]

    def denial(self, place: int) -> str:
        """The opposite of ``name``, for a feature that is 0 or 1."""
        return f"{self.column} is not missing"

    def unscaled(self, scaled: Any) -> Any:
        numbers = scaled * self.scale + self.center
        return numbers * (np.abs(numbers) > 1e-9 * abs(self.center)) + 0.0  # 0 is not to be 5e-15

    def values(self, table: Table) -> list[Any]:
        """Each row's cell, for an explanation. A missing one is None."""
        numbers = self.read(table, Novelties()).tolist()
        return [None if number != number else number for number in numbers]

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        return self._scaled(table, self.read(table, novelties), novelties)

    def read(self, table: Table, novelties: Novelties) -> np.ndarray:
        return read_numbers(table, self.column, NumberFormat(self.decimal, self.unit), novelties)

    def is_far(self, numbers: Any, low: float, high: float) -> Any:
        """As where the unit is another: per cent for a share, or thousands for ones."""
        reach = FAR_SPANS * ((high - low) or abs(high) or 1)
        is_tiny = (numbers > 0) & (numbers < low / _FAR_FACTOR) & (high < low * _FAR_FACTOR**2)
        return (numbers < low - reach) | (numbers > high + reach) | is_tiny

    def spelt(self, number: float) -> str:
        return f"{number:.6g}"

    def _scaled(self, table: Table, numbers: np.ndarray, novelties: Novelties) -> Iterator[Slot]:
        missing, low, high = np.isnan(numbers), self.low, self.high
        if low is not None and high is not None and (far := self.is_far(numbers, low, high)).any():
            known = f"training saw {self.spelt(low)} to {self.spelt(high)}"
            novelties[f"{quoted(self.column)} lies far outside its range: {known}"] += int(
                far.sum()
            )
        if missing.any():
            if self.fill is None:
                raise InputError(
                    table.place(int(np.argmax(missing)), self.column),
                    ": the cell is missing, and only a model from 'rosenblatt train' or "
                    "TableClassifier can fill it in.",
                )
            numbers = np.where(missing, self.fill, numbers)
            if not self.flagged:
                filled = f"{quoted(self.column)} is missing, and filled with the training mean"
                novelties[filled] += int(missing.sum())
        with np.errstate(over="ignore"):
            scaled = (numbers - self.center) / self.scale
        if np.isinf(scaled).any():
            row = int(np.argmax(np.isinf(scaled)))
            raise InputError(table.place(row, self.column), f": scaling {numbers[row]} overflows.")
        yield 0, scaled
        if self.flagged:
            yield 1, missing
