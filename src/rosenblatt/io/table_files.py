"""Write a table a chunk at a time, with cells that no spreadsheet or terminal will execute."""

import csv
import io
import json
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.common.report import without_controls
from rosenblatt.errors import InputError
from rosenblatt.io.cells import PLAIN_NUMBER
from rosenblatt.io.column import TEXT, Column, number_array, text_array, to_numpy, utf8_bytes
from rosenblatt.io.outputs import BYTES_JUDGED, replacing
from rosenblatt.io.source import compressor_for

if TYPE_CHECKING:
    from rosenblatt.io.workbook import SheetCells

#: Some rows, as columns by name. An array holds computed floats, which keep all their digits.
Chunk = dict[str, Column | np.ndarray]
#: A function that writes the next chunk.
Write = Callable[[Chunk], None]
#: A cell in a format that has types. None stands for a number that is missing.
_Value = str | int | float | None

_PARQUET_ENDINGS = (".parquet", ".pq")
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_TSV_ENDINGS = (".tsv", ".tab")
_FORMATS = ".csv, .tsv, .xlsx, .parquet, .json or .jsonl"
#: Endings that name another format. Such a file is refused, and not filled with CSV.
_NOT_WRITTEN = (
    ".xls .xlsm .xlsb .ods .feather .arrow .ipc .orc .avro .arff .libsvm .html .htm .xml .md .pdf "
    ".zip .zst .7z .tar .tgz .npy .npz .pkl .pickle .h5 .hdf5 .db .sqlite .sav .dta .rds .yaml .yml"
).split()

PREDICTIONS_SHEET = "predictions"

#: A pattern for Arrow, of cells that no ``CellGuard`` changes.
_HARMLESS = r"^(?:[0-9A-Za-z][0-9A-Za-z _.:/@+-]*|-[0-9]{1,40}(?:\.[0-9]{1,40})?)$"
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_DECIMAL_COMMA = re.compile(r"[+-]\d+,\d+")
#: Semicolons and tabs are quoted too, since some spreadsheets split at them.
_NEEDS_QUOTES = re.compile(r'[",\r\n;\t]')


class CellGuard:
    """Turns text into a safe CSV cell, and remembers the first of each kind that it changed.

    With ``formulas``, a formula gets a leading apostrophe. With ``controls``, control characters
    are spelt out.
    """

    def __init__(self, *, formulas: bool, controls: bool) -> None:
        self._guards_formulas = formulas
        self._guards_controls = controls
        self.first_formula: str | None = None
        self.first_control: str | None = None

    def __call__(self, text: str) -> str:
        cell = text
        if self._guards_controls and not cell.isprintable():
            cell = without_controls(cell)
            if cell != text:
                self.first_control = self.first_control or text
        if self._guards_formulas and is_formula(cell):
            self.first_formula = self.first_formula or text
            cell = f"'{cell}"
        if _NEEDS_QUOTES.search(cell):
            return '"' + cell.replace('"', '""') + '"'
        return cell

    def note_changes(self, note: Note) -> None:
        """Tell the user which kinds of cells were changed, and how to keep them as they are."""
        if self.first_formula:
            note(
                f"Cells such as {quoted(self.first_formula)} got a leading apostrophe, so that a "
                + hint("spreadsheet does not run them as formulas. {raw=True} turns that off.")
            )
        if self.first_control:
            note(
                f"The control characters in cells such as {quoted(self.first_control)} are spelt "
                "out. " + hint("{output} and {raw=True} keep them.")
            )


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run the cell as a formula.

    >>> [is_formula(cell) for cell in ["=A1", "@sum", "-1+2", "-1", "+", "<=50K"]]
    [True, True, True, False, False, False]
    """
    if not _FORMULA_START.match(cell) or cell in ("+", "-"):
        return False
    return not (PLAIN_NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell))


@contextmanager
def table_file(path: Path, guard: CellGuard, sheet: str = PREDICTIONS_SHEET) -> Iterator[Write]:
    """Open a file in the format that its name says, or as CSV, and give the function that writes.

    ``guard`` is used for CSV and TSV. The other formats mark text as text.
    """
    ending = _format_ending(path)
    open_compressed = compressor_for(path)
    with replacing(path) as stream, ExitStack() as stack:
        if open_compressed:
            stream = stack.enter_context(open_compressed(stream, "wb"))

        def write_text(text: str) -> None:
            stream.write(text.encode(errors="backslashreplace"))

        if ending == ".xlsx":
            yield stack.enter_context(_workbook(stream, path, sheet))
        elif ending in _PARQUET_ENDINGS:
            yield stack.enter_context(_parquet(stream, path))
        elif ending in _JSON_ENDINGS:
            yield stack.enter_context(_json(write_text, is_list=ending == ".json"))
        elif ending in _TSV_ENDINGS:
            yield delimited(write_text, guard, "\t")
        else:
            yield delimited(write_text, guard)


def _format_ending(path: Path) -> str:
    """The name's ending before any compression's. A format that is not written is an error."""
    name = Path(path.name.lower())
    is_compressed = compressor_for(path) is not None
    ending = Path(name.stem).suffix if is_compressed else name.suffix
    if ending in _NOT_WRITTEN or (is_compressed and ending in (".xlsx", *_PARQUET_ENDINGS)):
        raise InputError(
            f"Cannot write {path} in the format that its name says. End it in {_FORMATS}."
        )
    return ending


# Knowing a table again


def written_names(path: Path, sheet: str = PREDICTIONS_SHEET) -> list[str]:
    """The names of a file's columns. It has none unless it is as ``table_file`` would write it."""
    ending = _format_ending(path)
    try:
        if ending == ".xlsx":
            return _names_in_workbook(path, sheet)
        if ending in _PARQUET_ENDINGS:
            return _names_in_parquet(path)
        open_compressed = compressor_for(path)
        with path.open("rb") as stored, ExitStack() as stack:
            stream = stack.enter_context(open_compressed(stored)) if open_compressed else stored
            head = stream.read(BYTES_JUDGED).decode("utf-8-sig", "replace")
        if ending in _JSON_ENDINGS:
            return _names_in_json(head)
        sep = "\t" if ending in _TSV_ENDINGS else ","
        return next(csv.reader(io.StringIO(head, newline=""), delimiter=sep), [])
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, lzma.LZMAError, zlib.error):
        return []


def _names_in_workbook(path: Path, sheet: str) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError), CalamineWorkbook.from_path(path) as book:
        # Any other sheet is somebody's own work.
        if book.sheet_names == [sheet]:
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=1)
            return [str(name) for row in rows for name in row]
    return []


def _names_in_parquet(path: Path) -> list[str]:
    from pyarrow.parquet import read_schema

    with path.open("rb") as stream:
        return read_schema(stream).names


def _names_in_json(head: str) -> list[str]:
    first_record, _ = json.JSONDecoder().raw_decode(head.lstrip("[\n"))
    return list(first_record) if isinstance(first_record, dict) else []


# CSV and TSV


def delimited(write: Callable[[str], object], guard: CellGuard, sep: str = ",") -> Write:
    """A function that passes chunks to ``write`` as delimited text, the first with a header."""
    header_is_written = False

    def write_chunk(chunk: Chunk) -> None:
        nonlocal header_is_written
        if not header_is_written:
            write(sep.join(map(guard, chunk)) + "\n")
            header_is_written = True
        columns = [_csv_cells(column, guard) for column in chunk.values()]
        separator, newline, nothing, quoted_nothing = text_array([sep, "\n", "", '""'])
        if len(columns) == 1:
            # A lone empty cell would make a blank line, which readers skip.
            columns = [pc.if_else(pc.equal(columns[0], nothing), quoted_nothing, columns[0])]
        # Arrow takes the last argument as what goes between the others.
        rows = pc.binary_join_element_wise(*columns, separator)
        # Joining each row to an empty string ends it with a newline.
        lines = pc.binary_join_element_wise(rows, nothing, newline)
        write(str(utf8_bytes(lines).data, "utf-8"))

    return write_chunk


def _csv_cells(column: Column | np.ndarray, guard: CellGuard) -> pa.Array:
    """Each row's cell as safe text. Only the values that may need it go through the guard."""
    if isinstance(column, np.ndarray):
        return _spell_floats(column)
    if len(column.values) > len(column.codes):
        column = column.compacted()
    column = column.as_text()
    needs_guard = ~to_numpy(pc.match_substring_regex(column.values, _HARMLESS))
    # The guard reports what it changes, so it must not see a value that no row holds.
    needs_guard &= column.counts() > 0
    guarded = [guard(text) for text in column.texts(np.flatnonzero(needs_guard))]
    values = _replace_where(column.values, needs_guard, guarded)
    return values.take(number_array(column.codes))


def _spell_floats(floats: np.ndarray) -> pa.Array:
    """The floats as ``repr`` spells them.

    Arrow is quicker and has the same digits, but it writes exponents differently and omits ".0".
    So it spells only the floats that need neither.
    """
    sizes = np.abs(floats)
    arrow_agrees = (sizes >= 1e-4) & (sizes < 1e9) & (sizes != np.floor(sizes))
    needs_repr = ~arrow_agrees
    by_arrow = number_array(floats.astype(np.float64)).cast(TEXT)
    by_repr = list(map(repr, floats[needs_repr].tolist()))
    return _replace_where(by_arrow, needs_repr, by_repr)


def _replace_where(cells: pa.Array, is_replaced: np.ndarray, replacements: list[str]) -> pa.Array:
    if not replacements:
        return cells
    mask = number_array(is_replaced.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(cells, mask, text_array(replacements))


# Formats that have types


def _arrow_array(column: Column | np.ndarray) -> pa.Array:
    if isinstance(column, np.ndarray):
        return number_array(column)
    return column.values.take(number_array(column.codes))


def _typed_rows(chunk: Chunk) -> Iterator[tuple[_Value, ...]]:
    columns = [_typed_cells(column) for column in chunk.values()]
    return zip(*columns, strict=True)


def _typed_cells(column: Column | np.ndarray) -> Sequence[_Value]:
    """Numbers as numbers, and all else as text."""
    if isinstance(column, Column) and (column.is_text or column.is_dates):
        return column.cells()
    numbers = _arrow_array(column).to_pylist()
    return [_typed_number(value) for value in numbers]


def _typed_number(value: float | None) -> _Value:
    """Neither JSON nor a sheet has an infinity, so that is spelt as in CSV."""
    if value is None or math.isfinite(value):
        return value
    return None if math.isnan(value) else repr(value)


@contextmanager
def _json(write: Callable[[str], None], is_list: bool) -> Iterator[Write]:
    """Write a record for each row, as one JSON list or as JSON Lines."""
    start = "[\n" if is_list else ""
    between = ",\n" if is_list else "\n"
    end = "\n]\n" if is_list else "\n"
    before_chunk = start

    def write_chunk(chunk: Chunk) -> None:
        nonlocal before_chunk
        records = (dict(zip(chunk, row, strict=True)) for row in _typed_rows(chunk))
        write(before_chunk + between.join(map(json.dumps, records)))
        before_chunk = between

    yield write_chunk
    write(end)


@contextmanager
def _parquet(stream: BinaryIO, path: Path) -> Iterator[Write]:
    """Write Parquet. The first chunk settles the types of the columns."""
    from pyarrow.parquet import ParquetWriter

    writer: ParquetWriter | None = None
    with ExitStack() as stack:

        def write_chunk(chunk: Chunk) -> None:
            nonlocal writer
            arrays = [_arrow_array(column) for column in chunk.values()]
            table = pa.Table.from_arrays(arrays, list(chunk))
            if writer is None:
                writer = stack.enter_context(ParquetWriter(stream, table.schema))
            for name, array, kind in zip(chunk, arrays, writer.schema.types, strict=True):
                if not _keeps_its_values(array, kind):
                    raise InputError(
                        f"Cannot write {path}: the column {quoted(name)} changes its type, from "
                        f"{kind} to {array.type}. Write CSV."
                    )
            writer.write_table(table.cast(writer.schema))

        yield write_chunk


def _keeps_its_values(array: pa.Array, kind: pa.DataType) -> bool:
    """Whether a cast can be undone. Arrow would make 7 of "007" without a word."""
    if array.type == kind:
        return True
    try:
        return array.cast(kind).cast(array.type).equals(array)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False


@contextmanager
def _workbook(stream: BinaryIO, path: Path, sheet_name: str) -> Iterator[Write]:
    """Write an xlsx file with one sheet. Predictions are a list, which a reader may filter."""
    from rosenblatt.io.workbook import Workbook

    book = Workbook(stream, path, sheet_name)

    def write_chunk(chunk: Chunk) -> None:
        book.add_rows(list(chunk), [_sheet_cells(column) for column in chunk.values()])

    yield write_chunk
    book.close(as_list=sheet_name == PREDICTIONS_SHEET)


def _sheet_cells(column: Column | np.ndarray) -> "SheetCells":
    from rosenblatt.io.workbook import FormattedColumn, SheetCells

    if isinstance(column, FormattedColumn):
        return column.sheet_cells()
    return SheetCells(_typed_cells(column))


def is_workbook(path: Path | None) -> bool:
    return path is not None and _format_ending(path) == ".xlsx"
