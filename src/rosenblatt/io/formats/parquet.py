"""Parquet, whose columns keep their types."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Note
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.column import TEXT, Column, is_readable
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table, distinct_names, repeated_names

_CELLS_A_BATCH = 1_000_000


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    source.check_whole()
    try:
        yield from _tables(
            ParquetFile(source.stream, pre_buffer=False, buffer_size=1 << 16), source
        )
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{source.name} is no Parquet file, or a damaged one: {error}") from None


def _tables(file: ParquetFile, source: Source) -> Iterator[Table]:
    schema, row = file.schema_arrow, 1
    places = [k for k, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    if not 0 < len(places) <= MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(places):,} columns; the limit is {MAX_COLUMNS:,}."
        )
    categories, index = _pandas_roles(schema)
    # pandas stores a named index last, where it would pass for the label.
    places.sort(key=lambda place: schema.field(place).name not in index)
    fields = [schema.field(place) for place in places]
    header = [field.name for field in fields]
    names = distinct_names(header)
    declared = {
        name: "category"
        for name, field in zip(names, fields, strict=True)
        if pa.types.is_dictionary(field.type) or field.name in categories
    }
    for batch in file.iter_batches(1 + _CELLS_A_BATCH // len(places), use_threads=False):
        columns, unreadable = {}, {}
        for name, place in zip(names, places, strict=True):
            if (column := _column(cells := batch.column(place))) is None:
                unreadable[name] = str(cells.type)
            columns[name] = column or Column.blank(len(batch))
        lines, row = np.arange(row, row + len(batch)), row + len(batch)
        facts = {"declared": declared, "unreadable": unreadable, "repeated": repeated_names(header)}
        yield Table(source.name, columns, lines, "row", keeps_types=True, **facts)  # type: ignore[arg-type]


def _pandas_roles(schema: pa.Schema) -> tuple[set[str], list[str]]:
    """The categories, of which Parquet itself marks only those that are text; and the index."""
    with suppress(ValueError, LookupError, TypeError):
        columns = schema.pandas_metadata["columns"]
        categories = {c["field_name"] for c in columns if c["pandas_type"] == "categorical"}
        return categories, list(schema.pandas_metadata["index_columns"])
    return set(), []


def _column(cells: pa.Array) -> Column | None:
    if pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type):
        try:  # some programs mark no text as text
            return Column.of(cells.cast(TEXT))
        except pa.ArrowInvalid:
            return None
    return Column.of(cells) if is_readable(cells.type) else None
