"""A cell that is no number or no date, in a column of those: an error, or if so asked a gap."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.common.messages import hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.io.cells import level_key
from rosenblatt.io.table import Table

#: What a table had that training had not, and in how many rows.
Novelties = Counter[str]


class BadCellError(InputError):
    """A word in a column of numbers or of dates."""


def check_cells(
    table: Table,
    name: str,
    by_row: np.ndarray,
    kind: str,
    fault: Callable[[str], str],
    novelties: Novelties,
) -> np.ndarray:
    """``by_row`` has each row's value, which is infinite for a bad cell. It comes back mended."""
    if (is_bad := np.isinf(by_row)).any():
        if not table.skips_bad_cells:
            cell = table.columns[name].cell(row := int(np.argmax(is_bad)))
            remedy = hint(" {bad_cells='missing'} reads such cells as gaps.")
            raise BadCellError(table.place(row, name), f": {quoted(cell)} ", fault(cell), remedy)
        by_row[is_bad] = np.nan
        novelties[f"{quoted(name)} is no {kind}, and is read as missing"] += int(is_bad.sum())
    return by_row


Slot = tuple[Any, np.ndarray]  # the place is one int, or an int a row


def cell_texts(feature: Any, table: Table) -> list[Any]:
    key = getattr(feature, "key", level_key)
    return [cell if key(cell) else None for cell in table.columns[feature.column].cells()]
