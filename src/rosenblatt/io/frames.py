"""Make a table of data that is in memory already: a frame, an array, a sparse matrix or records."""

import json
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
from rosenblatt.common.messages import Location, quoted
from rosenblatt.common.options import ReadOptions, items
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import (
    TEXT,
    Column,
    decoded,
    integers,
    is_readable,
    number_array,
    to_numpy,
)
from rosenblatt.io.table import (
    SparseBlock,
    Table,
    distinct_names,
    is_unnamed_index,
    plain_names,
    repeated_names,
)

#: How pandas and Polars start the names of their types for categories.
_CATEGORY_TYPES = ("categor", "enum", "dictionary")
#: How they start the names of their types for lists and records.
_NESTED_TYPES = ("list", "large_list", "fixed_size_list", "struct", "array", "map")
#: NumPy's unit for each of pandas' frequencies, old and new, that has one.
_PERIOD_UNITS = {
    "Y": "Y",
    "A": "Y",
    "M": "M",
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "T": "m",
    "s": "s",
    "S": "s",
    "ms": "ms",
    "L": "ms",
    "us": "us",
    "U": "us",
    "ns": "ns",
    "N": "ns",
}
_WEEK_ENDS = "SUN MON TUE WED THU FRI SAT".split()
#: From this length on, a name may be misspelt in its first letter too.
_MIN_LONG_NAME = 6
#: From this length on, a name may be misspelt in two places.
_MIN_VERY_LONG_NAME = 10

RECORD_ADVICE = 'Give a flat record a row, as in {"age": 40, "label": "yes"}.'
#: Records, each with its line in the file or its number in the list.
NumberedRecords = list[tuple[int, Any]]


# Frames, arrays and sparse matrices


def is_frame(X: object) -> bool:
    """Whether ``X`` is a frame of pandas or Polars, or has rows that Arrow can take."""
    return _is_arrow_like(X) or (hasattr(X, "columns") and hasattr(X, "dtypes"))


def _is_arrow_like(X: object) -> bool:
    """Whether ``X`` is a table, a batch, a reader or a data set of Arrow's, or can pass for one."""
    # Arrow could take these too: a frame of pandas, one of Polars, and the two kinds of column.
    if any(hasattr(X, name) for name in ("iloc", "get_column", "dtype", "type")):
        return False
    return any(hasattr(X, name) for name in ("__arrow_c_stream__", "__arrow_c_array__", "to_table"))


def collected(X: Any) -> Any:
    """Arrow-like rows as an Arrow table, as a stream can be read only once. Else ``X``."""
    if isinstance(X, pa.Table) or not _is_arrow_like(X):
        return X
    try:
        if isinstance(X, pa.RecordBatch):
            return pa.Table.from_batches([X])
        if hasattr(X, "to_table"):
            return X.to_table()
        if hasattr(X, "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(X).read_all()
        return pa.table(X)
    except pa.ArrowException as error:
        raise InputError(f"The {type(X).__name__} cannot be read as a table: {error}") from None


def table_of(X: Any, source: str) -> Table:
    """A table of a frame, a sparse matrix or a two-dimensional array. Its rows count from 0."""
    X = collected(X)
    if len(getattr(X, "shape", ())) != 2:
        raise InputError(f"{source} must be a path or a data frame, not a {type(X).__name__}.")
    if 0 in X.shape:
        raise InputError(f"{source} is empty: its shape is {X.shape}.")
    if is_sparse(X):
        return _sparse_table(X, source)
    if isinstance(X, pa.Table):
        table = ArrowColumns(X.schema, len(X)).table(X, source, 0)
        return replace(table, from_file=False)

    n_rows, n_columns = X.shape
    header = _header_of(X)
    names = distinct_names(header) if header else plain_names(n_columns)
    columns = {}
    declared = {}
    orders = {}
    unreadable = {}
    for place, name in enumerate(names):
        series = _series_at(X, place)
        kind = str(series.dtype).lower()
        if kind.startswith(_CATEGORY_TYPES):
            declared[name] = "category"
        # An Enum of Polars is always ordered.
        if kind.startswith("enum") or getattr(series.dtype, "ordered", False):
            orders[name] = column_of(series.dtype.categories).cells()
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
        orders=orders,
        unreadable=unreadable,
        repeated=repeated_names(header),
        has_nulls=is_frame(X),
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
    names = list(X.columns)
    if not any(isinstance(name, str) for name in names):
        return []
    return [str(name) for name in names]


def series_named(X: Any, name: str) -> Any:
    """The column of a frame that ``table_of`` gives this name, in the type of its own library."""
    if isinstance(X, pa.Table):
        columns = ArrowColumns(X.schema, len(X))
        return columns.cells(X, 0)[name]
    names = distinct_names(_header_of(X)) or plain_names(X.shape[1])
    return _series_at(X, names.index(name))


def _series_at(X: Any, place: int) -> Any:
    """One column of a frame or an array, in the type of its own library."""
    if hasattr(X, "iloc"):
        return X.iloc[:, place]
    return X[:, place]


def column_of(cells: Any) -> Column:
    """A column of a pandas or Polars series, or of a NumPy or Arrow array."""
    if isinstance(cells, pa.ChunkedArray):
        return Column.of(decoded(cells))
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
            column = _arrow_column(decoded(array), {})
            if column is not None:
                return column
        except (pa.ArrowException, TypeError):
            pass  # Arrow lacks this type, so the cells are read as Python's values.

    array = np.asarray(cells)
    if array.dtype.kind in ("M", "S"):  # dates or bytes
        array = array.astype(str)
    return Column.of_cells(array.tolist())


# Arrow's tables, in memory or from Parquet


class ArrowColumns:
    """The columns of an Arrow schema, as the CSV of the same frame would have them.

    pandas stores an index last, where it would pass for the label, or only as a range in its
    metadata. Here an index that has a name comes first.
    """

    def __init__(self, schema: pa.Schema, n_rows: int) -> None:
        self._categories, index, self._ranges = _pandas_roles(schema, n_rows)
        own_names = schema.names
        named_index = [name for name in index if not is_unnamed_index(name)]
        self._places = sorted(range(len(schema)), key=lambda at: own_names[at] not in named_index)
        fields = [schema.field(place) for place in self._places]
        header = [*self._ranges, *(field.name for field in fields)]
        self.names = distinct_names(header)
        self._repeated = repeated_names(header)
        self._fields = dict(zip(self.names[len(self._ranges) :], fields, strict=True))
        self._declared = {}
        for name, field in self._fields.items():
            if pa.types.is_dictionary(field.type) or field.name in self._categories:
                self._declared[name] = "category"

    def cells(self, rows: pa.Table | pa.RecordBatch, first_row: int) -> dict[str, pa.Array]:
        """Each column's cells in some rows, of which the first has the number ``first_row``."""
        arrays = []
        for index in self._ranges.values():
            part = index[first_row : first_row + len(rows)]
            arrays.append(number_array(np.arange(part.start, part.stop, part.step)))
        arrays += [rows.column(place) for place in self._places]
        return dict(zip(self.names, arrays, strict=True))

    def table(self, rows: pa.Table | pa.RecordBatch, source: str, first_row: int) -> Table:
        """A table of some rows, of which the first has the number ``first_row``."""
        columns = {}
        orders = {}
        unreadable = {}
        for name, cells in self.cells(rows, first_row).items():
            metadata = self._fields[name].metadata if name in self._fields else None
            column = _arrow_column(decoded(cells), metadata or {})
            if column is None:
                unreadable[name] = _description(cells.type, metadata or {})
                column = Column.blank(len(rows))
            columns[name] = column
            if pa.types.is_dictionary(cells.type) and cells.type.ordered:
                orders[name] = _levels_of(cells, metadata or {})
            elif self._categories.get(name):
                orders[name] = []
        return Table(
            source,
            columns,
            lines=np.arange(first_row, first_row + len(rows)),
            unit="row",
            declared=self._declared,
            orders=orders,
            unreadable=unreadable,
            repeated=self._repeated,
            keeps_types=True,
            has_nulls=True,
        )


def _levels_of(cells: pa.Array | pa.ChunkedArray, metadata: dict[bytes, bytes]) -> list[str]:
    """The levels of an ordered dictionary."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.unify_dictionaries().chunk(0)
    levels = _arrow_column(decoded(cells.dictionary), metadata)
    return [] if levels is None else levels.cells()


def _pandas_roles(
    schema: pa.Schema, n_rows: int
) -> tuple[dict[str, bool], list[str], dict[str, range]]:
    """What pandas has noted: the categories, the columns of the index, and a named range index.

    Each category comes with whether it is ordered. Parquet itself marks one only if it is text.
    """
    try:
        metadata = schema.pandas_metadata
        columns = metadata["columns"]
        categories = {}
        for column in columns:
            if column["pandas_type"] == "categorical":
                categories[column["field_name"]] = bool(column["metadata"]["ordered"])
        stored = []
        ranges = {}
        for index in metadata["index_columns"]:
            if isinstance(index, str):
                stored.append(index)
                continue
            name = index["name"]
            numbers = range(index["start"], index["stop"], index["step"])
            is_named = isinstance(name, str) and not is_unnamed_index(name)
            # The metadata stays as it was when rows are filtered, and then it no longer fits.
            if is_named and name not in schema.names and len(numbers) == n_rows:
                ranges[name] = numbers
        return categories, stored, ranges
    except (ValueError, LookupError, TypeError, OverflowError):
        # The rows are not from pandas, or the metadata is damaged.
        return {}, [], {}


def _arrow_column(cells: pa.Array, metadata: dict[bytes, bytes]) -> Column | None:
    """The cells as a column, or None if they cannot be read. ``metadata`` is their field's."""
    kind = cells.type
    extension, settings = _pandas_extension(kind, metadata)
    if extension:
        stored = getattr(cells, "storage", cells)
        if extension == "pandas.period" and pa.types.is_int64(stored.type):
            return _periods(stored, str(settings.get("freq")))
        if extension == "pandas.interval" and pa.types.is_struct(stored.type):
            return _intervals(stored, str(settings.get("closed")))
        return None
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        # Some programs store text as bytes.
        try:
            return Column.of(cells.cast(TEXT))
        except pa.ArrowInvalid:
            return None
    if not is_readable(kind) or _has_unknown_zone(kind):
        return None
    return Column.of(cells)


def _description(kind: pa.DataType, metadata: dict[bytes, bytes]) -> str:
    """What a column holds that cannot be read."""
    if _has_unknown_zone(kind):
        return f"times in a zone that is unknown to this machine, {quoted(kind.tz)}"
    _, settings = _pandas_extension(kind, metadata)
    if "freq" in settings:
        return f"periods of the frequency {quoted(str(settings['freq']))}"
    return str(kind)


def _has_unknown_zone(kind: pa.DataType) -> bool:
    if not (pa.types.is_timestamp(kind) and kind.tz):
        return False
    try:
        number_array(np.zeros(1, np.int64)).cast(kind).cast(TEXT)
    except pa.ArrowInvalid:
        return True
    return False


def _pandas_extension(
    kind: pa.DataType, metadata: dict[bytes, bytes]
) -> tuple[str, dict[str, object]]:
    """The name and the settings of a type of pandas' own. For other types both are empty.

    Until pandas has registered its types, Arrow leaves both in the field's metadata.
    """
    if isinstance(kind, pa.ExtensionType):
        name = kind.extension_name
        serialised = kind.__arrow_ext_serialize__()
    else:
        name = metadata.get(b"ARROW:extension:name", b"").decode(errors="replace")
        serialised = metadata.get(b"ARROW:extension:metadata", b"")
    if not name.startswith("pandas."):
        return "", {}
    try:
        return name, dict(json.loads(serialised))
    except (ValueError, TypeError):
        return name, {}


def _periods(ordinals: pa.Array, frequency: str) -> Column | None:
    """pandas' periods, which count from 1970, as it spells them. Business days are not read."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    counts = integers(ordinals)
    if unit == "Q":
        texts = [f"{1970 + count // 4}Q{count % 4 + 1}" for count in counts.tolist()]
    elif unit == "W" and end in _WEEK_ENDS:
        # Week 1 is the one that has the first day of 1970, a Thursday, or else the next.
        first_days = (7 * counts - 10 + _WEEK_ENDS.index(end)).astype("datetime64[D]")
        texts = [f"{day}/{day + 6}" for day in first_days]
    elif unit in _PERIOD_UNITS:
        starts = counts.astype(f"datetime64[{_PERIOD_UNITS[unit]}]")
        minutes = ":00" if _PERIOD_UNITS[unit] == "h" else ""
        texts = [text.replace("T", " ") + minutes for text in starts.astype(str).tolist()]
    else:
        return None
    is_null = to_numpy(ordinals.is_null())
    return Column.of_text(["" if null else text for text, null in zip(texts, is_null, strict=True)])


def _intervals(ends: pa.Array, closed: str) -> Column:
    """pandas' intervals, such as those of ``cut``, as it spells them."""
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    texts = []
    for pair in ends.to_pylist():
        is_missing = pair is None or pair.get("left") is None
        texts.append("" if is_missing else f"{opening}{pair['left']}, {pair.get('right')}{closing}")
    return Column.of_text(texts)


# Records


def is_records(X: object) -> bool:
    """Whether ``X`` is a list of dictionaries, one for each row."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def table_of_records(X: Sequence[object], options: ReadOptions) -> Table:
    """A table of a list of dictionaries."""
    source = "the list"
    records = list(enumerate(X))
    keys = keys_of([records], source, "row")
    check_spelling(records, misspelt_keys(keys, options), source, "row")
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


def misspelt_keys(keys: list[str], options: ReadOptions) -> dict[str, str]:
    """The keys that training had not but that nearly spell a model's column, each with that.

    A key that differs only in case or spacing counts only beside the column's own spelling, since
    otherwise it is matched to the column.
    """
    if not options.expected:
        return {}
    known = {*options.expected.header, *items(options.drop), options.label}
    strangers = [key for key in keys if key not in known]
    if not strangers:
        return {}
    columns = {name_key(name): name for name in options.expected.used}
    header = set(map(name_key, options.expected.header))
    spellings = {name_key(str(key)): key for key in keys}
    spellings |= {name_key(key): key for key in keys if key in known and isinstance(key, str)}
    misspelt = {}
    for key in strangers:
        spelling = name_key(str(key))
        if spelling in header:
            if spelling in columns and spellings[spelling] != key:
                misspelt[key] = spellings[spelling]
            continue
        for column, name in columns.items():
            if _is_slip_for(spelling, column):
                misspelt[key] = spellings.get(column, name)
    return misspelt


def _is_slip_for(spelling: str, name: str) -> bool:
    """Whether a spelling is a likely slip for a name. ``x2`` is none for ``x1``."""
    longest = max(len(spelling), len(name))
    most_slips = 2 if longest >= _MIN_VERY_LONG_NAME else 1
    if longest < 3 or abs(len(spelling) - len(name)) > most_slips:
        return False
    # Short words such as "date" and "rate" are often alike by chance.
    if longest < _MIN_LONG_NAME and spelling[:1] != name[:1]:
        return False
    if not _is_within(spelling, name, most_slips):
        return False
    return list(filter(str.isdigit, spelling)) == list(filter(str.isdigit, name))


def _is_within(one: str, other: str, n_slips: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped make one text the other."""
    if one == other or not n_slips:
        return one == other
    n_shared = 0
    while one[n_shared : n_shared + 1] == other[n_shared : n_shared + 1]:
        n_shared += 1
    one = one[n_shared:]
    other = other[n_shared:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[:2][::-1]:
        rests.append((one[2:], other[2:]))
    return any(_is_within(first, second, n_slips - 1) for first, second in rests)


def check_spelling(
    records: NumberedRecords, misspelt: dict[str, str], source: str, unit: str
) -> None:
    """Refuse a record with a misspelt key in place of a column's, which would pass for a gap."""
    if not misspelt:
        return
    for number, record in records:
        for key, name in misspelt.items():
            if key in record and name not in record:
                raise InputError(
                    Location(source, number, unit=unit),
                    f": the record has {quoted(str(key))}, but not {quoted(name)}, which the model "
                    f"needs. Rename the key, or give {quoted(name)} too, as null if it is missing.",
                )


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
    return Table(source, columns, lines, unit, unreadable=unreadable, has_nulls=True)
