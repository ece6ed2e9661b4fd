"""A pandas or Polars frame, an array or a sparse matrix, as a table."""

from typing import Any

import numpy as np

from rosenblatt.arrays import canonical, check_finite, check_structure, csr, is_sparse
from rosenblatt.errors import InputError
from rosenblatt.io.cells import spell
from rosenblatt.io.table import Block, Column, Table, distinct_names, plain_names


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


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
    named = is_frame(X) and any(isinstance(name, str) for name in X.columns)
    names = distinct_names(list(map(str, X.columns))) if named else plain_names(X.shape[1])
    series = {name: series_at(X, place) for place, name in enumerate(names)}
    declared = {
        name: "category"
        for name, cells in series.items()
        if str(cells.dtype).lower().startswith(("categor", "enum"))
    }
    columns = {name: column_of(cells) for name, cells in series.items()}
    return Table(source, columns, rows, "row", named, declared=declared, from_file=False)


def series_at(X: Any, place: int) -> Any:
    return getattr(X, "iloc", X)[:, place]


def column_of(cells: Any) -> Column:
    array = np.asarray(cells)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if array.dtype.kind in "iuf":
        return Column.of_numbers(array)
    if array.dtype.kind == "m":
        return Column.of_numbers(array / np.timedelta64(1, "s"))
    if array.dtype.kind in "MS":
        array = array.astype(str)
    return Column.of_text(list(map(spell, array.tolist())))
