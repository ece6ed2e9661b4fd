"""Read Parquet, whose columns keep their types."""

from collections.abc import Iterator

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
#: How pandas starts the name of a column that holds an index without a name.
_UNNAMED_INDEX = "__index_level_"


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks."""
    source.check_whole()
    try:
        file = ParquetFile(source.stream, pre_buffer=False, buffer_size=1 << 16)
        yield from _tables(file, source.name)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{source.name} is no Parquet file, or a damaged one: {error}") from None


def _tables(file: ParquetFile, source: str) -> Iterator[Table]:
    schema = file.schema_arrow
    categories, index = _pandas_roles(schema)
    places = _used_places(schema.names, index, source)
    fields = [schema.field(place) for place in places]
    header = [field.name for field in fields]
    names = distinct_names(header)
    repeated = repeated_names(header)
    declared = {}
    for name, field in zip(names, fields, strict=True):
        if pa.types.is_dictionary(field.type) or field.name in categories:
            declared[name] = "category"

    first_row = 1
    for batch in file.iter_batches(1 + _CELLS_A_BATCH // len(places), use_threads=False):
        columns = {}
        unreadable = {}
        for name, place in zip(names, places, strict=True):
            cells = batch.column(place)
            column = _column(cells)
            if column is None:
                unreadable[name] = str(cells.type)
                column = Column.blank(len(batch))
            columns[name] = column
        yield Table(
            source,
            columns,
            lines=np.arange(first_row, first_row + len(batch)),
            unit="row",
            declared=declared,
            unreadable=unreadable,
            repeated=repeated,
            keeps_types=True,
        )
        first_row += len(batch)


def _used_places(names: list[str], index: list[str], source: str) -> list[int]:
    """The places in the file of the table's columns, in the table's order."""
    places = [place for place, name in enumerate(names) if not name.startswith(_UNNAMED_INDEX)]
    if not 0 < len(places) <= MAX_COLUMNS:
        raise InputError(f"{source} has {len(places):,} columns; the limit is {MAX_COLUMNS:,}.")
    # pandas stores a named index last, where it would pass for the label. So it is put first.
    return sorted(places, key=lambda place: names[place] not in index)


def _pandas_roles(schema: pa.Schema) -> tuple[set[str], list[str]]:
    """The columns that pandas has noted as categories, and those that it has noted as the index.

    Parquet itself marks a category only if it is text.
    """
    try:
        metadata = schema.pandas_metadata
        columns = metadata["columns"]
        categories = {
            column["field_name"] for column in columns if column["pandas_type"] == "categorical"
        }
        return categories, list(metadata["index_columns"])
    except (ValueError, LookupError, TypeError):
        # The file is not from pandas, or its metadata is damaged.
        return set(), []


def _column(cells: pa.Array) -> Column | None:
    """The cells as a column, or None if they are lists, records or bytes that are no text."""
    if pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type):
        # Some programs store text as bytes.
        try:
            return Column.of(cells.cast(TEXT))
        except pa.ArrowInvalid:
            return None
    return Column.of(cells) if is_readable(cells.type) else None
