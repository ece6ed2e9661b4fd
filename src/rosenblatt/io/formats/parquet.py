"""Parquet, through PyArrow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from rosenblatt.errors import InputError
from rosenblatt.io.arrow import TEXT
from rosenblatt.io.source import Source
from rosenblatt.io.table import Column, Table, distinct_names
from rosenblatt.limits import MAX_COLUMNS
from rosenblatt.messages import Note, quoted
from rosenblatt.options import ReadOptions

_CELLS_A_BATCH = 1_000_000


def read_parquet(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    try:
        file = pyarrow.parquet.ParquetFile(source.stream, pre_buffer=False, buffer_size=1 << 16)
        fields = [
            field for field in file.schema_arrow if not field.name.startswith("__index_level_")
        ]
        if not 0 < len(fields) <= MAX_COLUMNS:
            raise InputError(
                f"{source.name} has {len(fields):,} columns; the limit is {MAX_COLUMNS:,}."
            )
        names, row = distinct_names([field.name for field in fields]), 1
        declared = {
            name: "category"
            for name, field in zip(names, fields, strict=True)
            if pyarrow.types.is_dictionary(field.type)
        }
        batches = file.iter_batches(1 + _CELLS_A_BATCH // len(fields), use_threads=False)
        for batch in batches:
            arrays = (
                array
                for array, field in zip(batch.columns, batch.schema, strict=True)
                if not field.name.startswith("__index_level_")
            )
            columns = {n: _column(a, n, source) for n, a in zip(names, arrays, strict=True)}
            lines = np.arange(row, row + len(batch))
            yield Table(source.name, columns, lines, "row", declared=declared)
            row += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{source.name} is no Parquet file, or a damaged one: {error}") from None


def _column(array: Any, name: str, source: Source) -> Column:
    if pyarrow.types.is_integer(array.type) or pyarrow.types.is_floating(array.type):
        return Column.of(array)
    if pyarrow.types.is_nested(array.type):
        raise InputError(
            f"{source.name}: the column {quoted(name)} holds {array.type}, not single values. "
            "Save the file without it."
        )
    return Column.of(array.cast(TEXT))
