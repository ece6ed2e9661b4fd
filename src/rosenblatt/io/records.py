"""Flat records, from JSON or from Python, as a table. A key that one lacks is a missing cell."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_COLUMNS, MAX_EXPANSION, MAX_SHEET_CELLS
from rosenblatt.common.messages import Location
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table, distinct_names, plain_names

SHAPE = 'Give a flat record a row, as in {"age": 40, "label": "yes"}.'

Records = list[tuple[int, Any]]  # each with its line, or its number in the list


def is_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def table_of_records(X: Any, options: ReadOptions) -> Table:
    records, source = list(enumerate(X)), "the list"
    keys = keys_of([records], source, "row")
    table = records_table(records, keys + absent_keys(keys, options), source, "row")
    if not table.columns:
        raise InputError(f"The records are empty. {SHAPE}")
    return replace(table, from_file=False)


def keys_of(blocks: Iterable[Records], source: str, unit: str) -> list[str]:
    """Those of the fullest record come last and in its order, so that its label stays last."""
    keys: dict[str, Any] = {}
    fullest: Mapping[str, Any] = {}
    rows = filled = 0
    for number, record in chain.from_iterable(blocks):
        if not isinstance(record, Mapping):
            raise InputError(Location(source, number, unit=unit), f": this is no record. {SHAPE}")
        keys.update(record)
        fullest, rows, filled = max(fullest, record, key=len), rows + 1, filled + len(record)
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{source} has more keys than the limit of {MAX_COLUMNS:,}.")
        if rows * len(keys) > max(MAX_SHEET_CELLS, MAX_EXPANSION * filled):
            raise InputError(
                f"{source} has so many different keys that its table has over {MAX_EXPANSION} "
                "times the cells that it fills, which is the limit. Save sparse rows as LIBSVM."
            )
    return [key for key in keys if key not in fullest] + list(fullest)


def absent_keys(keys: list[str], options: ReadOptions) -> list[str]:
    """A model's columns that no record has, in a file that has most of them."""
    used, known = (
        options.expected.used if options.expected else [],
        {name_key(str(k)) for k in keys},
    )
    absent = [name for name in used if name_key(name) not in known]
    return absent if 2 * len(absent) <= len(used) and used != plain_names(len(used)) else []


def records_table(records: Records, keys: list[str], source: str, unit: str) -> Table:
    columns, unreadable = {}, {}
    for name, key in zip(distinct_names(list(map(str, keys))), keys, strict=True):
        cells = [record.get(key) for _, record in records]
        if {list, dict} & set(map(type, cells)):
            columns[name], unreadable[name] = Column.blank(len(cells)), "lists or records"
        else:
            columns[name] = Column.of_cells(cells)
    lines = np.array([number for number, _ in records])
    return Table(source, columns, lines, unit, unreadable=unreadable)
