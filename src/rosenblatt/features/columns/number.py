"""A column as numbers. Training settles its decimal mark and its unit; reading never guesses."""

import re
from collections.abc import Sequence
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import hint, quoted, tr
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties, check_cells
from rosenblatt.io.cells import number, split_unit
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
