"""A column as dates, and whether they start with the day."""

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.dates import days, has_two_orders
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import hint, quoted


def _parsed(column: Column, day_first: bool) -> tuple[np.ndarray, np.ndarray]:
    cells = column.texts()
    known = {cell: days(cell, day_first) for cell in set(cells)}
    values = [known[cell] for cell in cells]
    return np.array(values, np.float64), np.array([value is None for value in values], bool)


def _has_two_orders(column: Column) -> bool:
    return any(map(has_two_orders, column.texts()))


def date_order(table: Table, name: str, usual: bool | None = None) -> bool | None:
    """Whether 01/02 has its day first: as told, as the column shows, or else ``usual``."""
    column = table.columns[name]
    if table.day_first is not None or not column.cached(_has_two_orders):
        return table.day_first
    (one, bad_one), (other, bad_other) = column.cached(_parsed, True), column.cached(_parsed, False)
    if bad_one.sum() != bad_other.sum():
        return bool(bad_one.sum() < bad_other.sum())
    differs = (np.abs(one - other) > 0)[column.codes]
    if usual is not None or not differs.any():
        return usual
    row = int(np.argmax(differs))
    raise InputError(
        table.place(row, name),
        f": {quoted(column.cell(row))} may start with the day or with the month, and no other "
        "cell of the column tells. " + hint("Pass {day_first=True} or {day_first=False}."),
    )


def dates_in(table: Table, name: str, usual_order: bool | None = None) -> np.ndarray:
    """A column as days since 1970, with NaN for missing cells. Any other cell is an error."""
    column = table.columns[name]
    values, is_bad = column.cached(_parsed, bool(date_order(table, name, usual_order)))
    if is_bad[column.codes].any():
        row = int(np.argmax(is_bad[column.codes]))
        fault = f": {quoted(column.cell(row))} is not a date like the rest of its column."
        raise InputError(table.place(row, name), fault, " Correct it, or leave it empty.")
    return values[column.codes]
