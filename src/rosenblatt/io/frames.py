"""A pandas, Polars or Arrow frame, an array or a sparse matrix, as a table."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import canonical, check_finite, check_structure, csr, is_sparse
from rosenblatt.errors import InputError
from rosenblatt.io.column import Column
from rosenblatt.io.table import Block, Table, distinct_names, plain_names, repeated_names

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
        return Table(source, {}, rows, "row", named=False, block=Block(matrix), from_file=False)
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
