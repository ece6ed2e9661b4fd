"""A pandas or Polars frame, an array or a sparse matrix, as a table."""

from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.arrays import canonical, check_finite, check_structure
from rosenblatt.errors import InputError
from rosenblatt.io.cells import spell
from rosenblatt.io.table import Block, Column, Table, distinct_names, plain_names


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def table_of(X: Any) -> Table:
    """``X`` is a frame, a sparse matrix or a two-dimensional array. Rows count from 0."""
    rows = np.arange(X.shape[0])
    if sparse.issparse(X):
        check_structure(X)
        matrix = canonical(sparse.csr_array(X, dtype=np.float64))
        check_finite(matrix)
        return Table("X", {}, rows, "row", named=False, block=Block(matrix), from_file=False)
    named = is_frame(X) and any(isinstance(name, str) for name in X.columns)
    names = distinct_names(list(map(str, X.columns))) if named else plain_names(X.shape[1])
    by_place = getattr(X, "iloc", X)
    series = {name: by_place[:, place] for place, name in enumerate(names)}
    declared = {
        name: "category"
        for name, cells in series.items()
        if str(cells.dtype).lower().startswith(("categor", "enum"))
    }
    columns = {name: column_of(cells) for name, cells in series.items()}
    return Table("X", columns, rows, "row", named, declared=declared, from_file=False)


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
    return Column.of_text(["" if cell is None else spell(cell) for cell in array.tolist()])
