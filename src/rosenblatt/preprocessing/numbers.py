"""A column as numbers, and its decimal mark."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.errors import InputError
from rosenblatt.io.arrow import to_numpy
from rosenblatt.io.cells import BLANK_MARKS
from rosenblatt.io.numbers import number
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import hint, quoted

_MARKS_JUDGED = 2000
_REMEDY = "Correct it, or leave it empty."


class NotANumberError(InputError):
    """A word in a column of numbers."""


def _parsed(column: Column, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """``column.values`` as floats, and which of them are no numbers."""
    values, is_word = column.values, np.zeros(len(column.values), bool)
    if not column.is_text:
        return to_numpy(values).astype(np.float64), is_word
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            if not np.isnan(floats := to_numpy(values.cast(pa.float64()))).any():
                return floats, is_word
    # Arrow casts the plain cells, and `number` reads the rest.
    is_plain = pc.match_substring_regex(values, rf"^-?\d{{1,30}}(?:[{mark}]\d{{1,30}})?$")
    plain = pc.replace_substring(values.filter(is_plain), ",", ".").cast(pa.float64())
    floats, others = np.empty(len(values)), np.flatnonzero(~to_numpy(is_plain))
    numbers = [number(cell, mark) for cell in column.texts(others)]
    floats[to_numpy(is_plain)], floats[others] = to_numpy(plain), np.array(numbers, np.float64)
    is_word[others] = [each is None for each in numbers]
    return floats, is_word


def _evidence(column: Column) -> tuple[str | None, str | None]:
    """The decimal mark that most of a column's cells need, and a cell that could have either."""
    votes, either = {".": 0, ",": 0}, None
    if column.is_text:
        marked = np.flatnonzero(to_numpy(pc.match_substring_regex(column.values, "[.,]")))
        for cell in column.texts(marked[:: 1 + len(marked) // _MARKS_JUDGED]):
            fits = [mark for mark in votes if number(cell, mark) is not None]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits and cell.casefold() not in BLANK_MARKS:
                either = cell if either is None or ("," in cell and "," not in either) else either
            if abs(votes["."] - votes[","]) > 20:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, either


def decimal_mark(table: Table, name: str, usual: str | None = None) -> str | None:
    """A column's decimal mark: as told, as its cells or its neighbours show, or else ``usual``."""
    if table.decimal:
        return table.decimal
    column = table.columns[name]
    mark, either = column.cached(_evidence)
    if mark or either is None:
        return mark
    others = {other.cached(_evidence)[0] for other in table.columns.values()} - {None}
    if len(others) == 1:
        return others.pop()
    if usual or "," not in either:
        return usual or "."
    raise InputError(
        table.place(int(np.argmax(column.holds(either))), name),
        f": the comma in {quoted(either)} may be a decimal mark or may set off thousands. ",
        hint("Settle it with {decimal=','} or {decimal='.'}"),
    )


def numbers_in(
    table: Table, name: str, usual_mark: str | None = None, remedy: str = _REMEDY
) -> np.ndarray:
    """A column as floats, with NaN for missing cells. Any other cell is an error."""
    column = table.columns[name]
    values, is_word = column.cached(_parsed, decimal_mark(table, name, usual_mark) or ".")
    is_bad = is_word | np.isinf(values)
    if is_bad.any() and is_bad[column.codes].any():
        row = int(np.argmax(is_bad[column.codes]))
        place, cell = table.place(row, name), quoted(column.cell(row))
        if is_word[column.codes[row]]:
            raise NotANumberError(place, f": {cell} is not a number. ", remedy)
        raise InputError(place, f": {cell} is infinite, or too large. ", remedy)
    return values[column.codes]
