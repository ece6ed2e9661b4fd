"""Read Parquet, whose columns keep their types."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Note
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.frames import ArrowColumns
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

_CELLS_A_BATCH = 1_000_000


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks."""
    source.check_whole()
    try:
        # Spark and Hive write times as INT96. As nanoseconds, the year 9999 would wrap around.
        file = ParquetFile(
            source.stream, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
        )
        yield from _tables(file, source.name)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{source.name} is no Parquet file, or a damaged one: {error}") from None


def _tables(file: ParquetFile, source: str) -> Iterator[Table]:
    width = len(file.schema_arrow)
    if not 0 < width <= MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    columns = ArrowColumns(file.schema_arrow, file.metadata.num_rows)
    n_read = 0
    for batch in file.iter_batches(1 + _CELLS_A_BATCH // width, use_threads=False):
        table = columns.table(batch, source, n_read)
        # A file's rows count from 1.
        yield replace(table, lines=table.lines + 1)
        n_read += len(batch)
