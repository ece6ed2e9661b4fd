"""A column that says how many rows each row stands for."""

from dataclasses import replace

from rosenblatt.common.messages import hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.number import settle_beside, strict_numbers
from rosenblatt.io.table import Table

_REMEDY = "A weight is the number of rows that its row stands for, so it must be 0 or more."


def weighted(table: Table, name: str | None) -> Table:
    """The table with the column ``name`` as its rows' weights, times any that it has already."""
    if name is None:
        return table
    table.check_readable([name])
    weights = strict_numbers(table, name, settle_beside(table, name), _REMEDY)
    is_bad = ~(weights >= 0)
    if is_bad.any():
        row = int(is_bad.argmax())
        cell = table.columns[name].cell(row)
        fault = f"{quoted(cell)} is negative" if weights[row] < 0 else "the weight is missing"
        raise InputError(table.place(row, name), f": {fault}. {_REMEDY}")
    return replace(table, weights=weights * table.weights_or_ones())


def no_weight_error(source: str) -> InputError:
    return InputError(f"Every row of {source} has a weight of 0. ", hint("Is {weight} right?"))
