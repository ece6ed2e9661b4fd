"""Make a table of data that is in memory already: a frame, an array, a sparse matrix or records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import (
    Matrix,
    canonical,
    check_finite,
    check_structure,
    csr,
    is_sparse,
)
from rosenblatt.common.limits import MAX_COLUMNS, MAX_EXPANSION, MAX_SHEET_CELLS
from rosenblatt.common.messages import Location
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import SparseBlock, Table, distinct_names, plain_names, repeated_names

#: How pandas, Polars and Arrow start the names of their types for categories.
_CATEGORY_TYPES = ("categor", "enum", "dictionary")
#: How they start the names of their types for lists and records.
_NESTED_TYPES = ("list", "large_list", "fixed_size_list", "struct", "array", "map")

RECORD_ADVICE = 'Give a flat record a row, as in {"age": 40, "label": "yes"}.'
#: Records, each with its line in the file or its number in the list.
NumberedRecords = list[tuple[int, Any]]


# Frames, arrays and sparse matrices


def is_frame(X: object) -> bool:
    """Whether ``X`` is a frame of pandas or Polars, or an Arrow table."""
    return isinstance(X, pa.Table) or (hasattr(X, "columns") and hasattr(X, "dtypes"))


def table_of(X: Any, source: str) -> Table:
    """A table of a frame, a sparse matrix or a two-dimensional array. Its rows count from 0."""
    if len(getattr(X, "shape", ())) != 2:
        raise InputError(f"{source} must be a path or a data frame, not a {type(X).__name__}.")
    if 0 in X.shape:
        raise InputError(f"{source} is empty: its shape is {X.shape}.")
    if is_sparse(X):
        return _sparse_table(X, source)

    n_rows, n_columns = X.shape
    header = _header_of(X)
    names = distinct_names(header) if header else plain_names(n_columns)
    columns = {}
    declared = {}
    unreadable = {}
    for place, name in enumerate(names):
        series = series_at(X, place)
        kind = str(series.dtype if hasattr(series, "dtype") else series.type).lower()
        if kind.startswith(_CATEGORY_TYPES):
            declared[name] = "category"
        if kind.startswith(_NESTED_TYPES):
            unreadable[name] = kind
            columns[name] = Column.blank(n_rows)
        else:
            columns[name] = column_of(series)
    return Table(
        source,
        columns,
        lines=np.arange(n_rows),
        unit="row",
        named=bool(header),
        declared=declared,
        unreadable=unreadable,
        repeated=repeated_names(header),
        from_file=False,
    )


def _sparse_table(X: Matrix, source: str) -> Table:
    check_structure(X)
    matrix = canonical(csr(X, dtype=np.float64))
    check_finite(matrix)
    rows = np.arange(X.shape[0])
    return Table(source, {}, rows, "row", named=False, block=SparseBlock(matrix), from_file=False)


def _header_of(X: Any) -> list[str]:
    """The names of the columns. An array has none, nor has a frame whose names are all numbers."""
    if not is_frame(X):
        return []
    names = X.column_names if isinstance(X, pa.Table) else list(X.columns)
    if not any(isinstance(name, str) for name in names):
        return []
    return [str(name) for name in names]


def series_at(X: Any, place: int) -> Any:
    """One column of a frame or an array, in the type of its own library."""
    if isinstance(X, pa.Table):
        return X.column(place)
    if hasattr(X, "iloc"):
        return X.iloc[:, place]
    return X[:, place]


def column_of(cells: Any) -> Column:
    """A column of a pandas or Polars series, or of a NumPy or Arrow array."""
    if isinstance(cells, pa.ChunkedArray):
        return Column.of(cells.combine_chunks())
    # NumPy's letter for the kind of the type. The types of Polars and pandas' own types have none.
    kind = cells.dtype.kind if isinstance(cells.dtype, np.dtype) else None
    if kind == "c":
        raise InputError("Complex data not supported.")
    if kind in ("i", "u", "f"):
        return Column.of_numbers(np.asarray(cells))

    # Arrow converts those other types, durations ("m") and dates ("M"), but not Polars' objects.
    if kind in (None, "m", "M") and str(cells.dtype) != "Object":
        try:
            array = cells.to_arrow() if hasattr(cells, "to_arrow") else pa.array(cells)
            if isinstance(array, pa.ChunkedArray):
                array = array.combine_chunks()
            if not isinstance(array.type, pa.BaseExtensionType):
                return Column.of(array)
        except (pa.ArrowException, TypeError):
            pass  # Arrow lacks this type, so the cells are read as Python's values.

    array = np.asarray(cells)
    if array.dtype.kind in ("M", "S"):  # dates or bytes
        array = array.astype(str)
    return Column.of_cells(array.tolist())


# Records


def is_records(X: object) -> bool:
    """Whether ``X`` is a list of dictionaries, one for each row."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def table_of_records(X: Sequence[object], options: ReadOptions) -> Table:
    """A table of a list of dictionaries."""
    source = "the list"
    records = list(enumerate(X))
    keys = keys_of([records], source, "row")
    keys += absent_keys(keys, options)
    table = records_table(records, keys, source, "row")
    if not table.columns:
        raise InputError(f"The records are empty. {RECORD_ADVICE}")
    return replace(table, from_file=False)


def keys_of(blocks: Iterable[NumberedRecords], source: str, unit: str) -> list[str]:
    """Every key that any record has.

    The keys of the fullest record come last and in its order, so that its label stays last.
    """
    keys: dict[str, object] = {}
    fullest: Mapping[str, object] = {}
    n_filled = 0
    for n_rows, (number, record) in enumerate(chain.from_iterable(blocks), 1):
        if not isinstance(record, Mapping):
            where = Location(source, number, unit=unit)
            raise InputError(where, f": this is no record. {RECORD_ADVICE}")
        keys.update(record)
        n_filled += len(record)
        if len(record) > len(fullest):
            fullest = record
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{source} has more keys than the limit of {MAX_COLUMNS:,}.")
        if n_rows * len(keys) > max(MAX_SHEET_CELLS, MAX_EXPANSION * n_filled):
            raise InputError(
                f"{source} has so many different keys that its table has over {MAX_EXPANSION} "
                "times the cells that it fills, which is the limit. Save sparse rows as LIBSVM."
            )
    return [key for key in keys if key not in fullest] + list(fullest)


def absent_keys(keys: list[str], options: ReadOptions) -> list[str]:
    """A model's columns that no record has, and that are to be read as missing cells.

    There are none if the records lack most of the columns, or if the model's have no real names.
    """
    if not options.expected:
        return []
    used = options.expected.used
    known = {name_key(str(key)) for key in keys}
    absent = [name for name in used if name_key(name) not in known]
    if 2 * len(absent) > len(used) or used == plain_names(len(used)):
        return []
    return absent


def records_table(records: NumberedRecords, keys: list[str], source: str, unit: str) -> Table:
    """A table with a column for each of ``keys``."""
    names = distinct_names([str(key) for key in keys])
    columns = {}
    unreadable = {}
    for name, key in zip(names, keys, strict=True):
        cells = [record.get(key) for _, record in records]
        kinds = set(map(type, cells))
        if list in kinds or dict in kinds:
            columns[name] = Column.blank(len(cells))
            unreadable[name] = "lists or records"
        else:
            columns[name] = Column.of_cells(cells)
    lines = np.array([number for number, _ in records])
    return Table(source, columns, lines, unit, unreadable=unreadable)
