"""Data that is in memory already, as a table: frames, arrays, sparse matrices and records."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import canonical, check_finite, check_structure, csr, is_sparse
from rosenblatt.common.limits import MAX_COLUMNS, MAX_EXPANSION, MAX_SHEET_CELLS
from rosenblatt.common.messages import Location
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import SparseBlock, Table, distinct_names, plain_names, repeated_names

#: How pandas, Polars and Arrow start the names of these types.
_CATEGORIES = ("categor", "enum", "dictionary")
_NESTED = ("list", "large_list", "fixed_size_list", "struct", "array", "map")


def is_frame(X: Any) -> bool:
    return isinstance(X, pa.Table) or (hasattr(X, "columns") and hasattr(X, "dtypes"))


def table_of(X: Any, source: str) -> Table:
    """``X`` is a frame, a sparse matrix or a two-dimensional array. Rows count from 0."""
    if len(getattr(X, "shape", ())) != 2:
        raise InputError(f"{source} must be a path or a data frame, not a {type(X).__name__}.")
    if 0 in X.shape:
        raise InputError(f"{source} is empty: its shape is {X.shape}.")
    rows = np.arange(X.shape[0])
    if is_sparse(X):
        check_structure(X)
        matrix = canonical(csr(X, dtype=np.float64))
        check_finite(matrix)
        return Table(
            source, {}, rows, "row", named=False, block=SparseBlock(matrix), from_file=False
        )
    header = X.column_names if isinstance(X, pa.Table) else list(X.columns) if is_frame(X) else []
    header = list(map(str, header)) if any(isinstance(name, str) for name in header) else []
    names = distinct_names(header) if header else plain_names(X.shape[1])
    series = {name: series_at(X, place) for place, name in enumerate(names)}
    kinds = {
        name: str(s.dtype if hasattr(s, "dtype") else s.type).lower() for name, s in series.items()
    }
    declared = {name: "category" for name in names if kinds[name].startswith(_CATEGORIES)}
    unreadable = {name: kind for name, kind in kinds.items() if kind.startswith(_NESTED)}
    blank = Column.blank(len(rows))
    columns = {name: blank if name in unreadable else column_of(s) for name, s in series.items()}
    repeated = repeated_names(header)
    facts: Any = {"declared": declared, "unreadable": unreadable, "repeated": repeated}
    return Table(source, columns, rows, "row", bool(header), from_file=False, **facts)


def series_at(X: Any, place: int) -> Any:
    return X.column(place) if isinstance(X, pa.Table) else getattr(X, "iloc", X)[:, place]


def column_of(cells: Any) -> Column:
    """A pandas or Polars series, or an array."""
    if isinstance(cells, pa.ChunkedArray):
        return Column.of(cells.combine_chunks())
    kind = getattr(cells.dtype, "kind", "") if isinstance(cells.dtype, np.dtype) else ""
    if kind == "c":
        raise InputError("Complex data not supported.")
    if kind and kind in "iuf":
        return Column.of_numbers(np.asarray(cells))
    if kind in ("", "m", "M") and str(cells.dtype) != "Object":
        with suppress(pa.ArrowException, TypeError):  # a type that Arrow lacks has Python's cells
            array = cells.to_arrow() if hasattr(cells, "to_arrow") else pa.array(cells)
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            if not isinstance(array.type, pa.BaseExtensionType):
                return Column.of(array)
    array = np.asarray(cells)
    return Column.of_cells((array.astype(str) if array.dtype.kind in "MS" else array).tolist())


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
