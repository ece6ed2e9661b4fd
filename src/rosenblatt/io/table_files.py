"""Writing a table a chunk at a time, with cells that no spreadsheet or terminal will obey."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.common.report import without_controls
from rosenblatt.errors import InputError
from rosenblatt.io.cells import PLAIN_NUMBER
from rosenblatt.io.column import TEXT, Column, number_array, text_array, to_numpy, utf8_bytes
from rosenblatt.io.outputs import replacing
from rosenblatt.io.source import compressor_for

#: Cells that no guard changes, as Arrow reads it.
HARMLESS = r"^(?:[0-9A-Za-z][0-9A-Za-z _.:/@+-]*|-[0-9]{1,40}(?:\.[0-9]{1,40})?)$"
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_DECIMAL_COMMA = re.compile(r"[+-]\d+,\d+")
_NEEDS_QUOTES = re.compile(r'[",\r\n;\t]')  # some spreadsheets also split at ; and at tabs


def is_formula(cell: str) -> bool:
    """
    >>> [is_formula(cell) for cell in ["=A1", "@sum", "-1+2", "-1", "+", "<=50K"]]
    [True, True, True, False, False, False]
    """
    if not _FORMULA.match(cell) or cell in ("+", "-"):
        return False
    return not (PLAIN_NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell))


class CellGuard:
    """Turns text into a CSV cell, and remembers the first of each kind that it had to change."""

    def __init__(self, *, formulas: bool, controls: bool) -> None:
        self._formulas, self._controls = formulas, controls
        self.first_formula: str | None = None
        self.first_control: str | None = None

    def __call__(self, text: str) -> str:
        cell = text
        if self._controls and not cell.isprintable():
            cell = without_controls(cell)
            if cell != text:
                self.first_control = self.first_control or text
        if self._formulas and is_formula(cell):
            self.first_formula = self.first_formula or text
            cell = f"'{cell}"
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    def note_changes(self, note: Note) -> None:
        if self.first_formula:
            note(
                f"Cells such as {quoted(self.first_formula)} got a leading apostrophe, so that a "
                + hint("spreadsheet does not run them as formulas. {raw=True} turns that off.")
            )
        if self.first_control:
            note(
                f"The control characters in cells such as {quoted(self.first_control)} are spelt "
                + hint("out. {output} and {raw=True} keep them.")
            )


#: By name. An array is floats that we have worked out, to be written with all their digits.
Chunk = dict[str, Column | np.ndarray]
Write = Callable[[Chunk], None]

_FORMATS = ".csv, .tsv, .xlsx, .parquet, .json or .jsonl"
_NOT_WRITTEN = (
    ".xls .xlsm .xlsb .ods .feather .arrow .ipc .orc .avro .arff .libsvm .html .htm .xml .md .pdf "
    ".zip .zst .7z .tar .tgz .npy .npz .pkl .pickle .h5 .hdf5 .db .sqlite .sav .dta .rds .yaml .yml"
).split()
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS, _SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15


def format_of(path: Path) -> tuple[str, Any]:
    """The name's ending, less any compression's; and what opens that compression."""
    name, opener = path.name.lower(), compressor_for(path)
    ending = Path(Path(name).stem if opener else name).suffix
    if ending in _NOT_WRITTEN or (opener and ending in (".xlsx", ".parquet", ".pq")):
        raise InputError(
            f"Cannot write {path} in the format that its name says. End it in {_FORMATS}."
        )
    return ending, opener


@contextmanager
def table_file(path: Path, guard: CellGuard, sheet: str = "predictions") -> Iterator[Write]:
    """A name that says no format gets CSV. ``guard`` is for the formats that have only text."""
    ending, opener = format_of(path)
    with replacing(path) as stream, ExitStack() as stack:
        stream = stack.enter_context(opener(stream, "wb")) if opener else stream

        def write(text: str) -> None:
            stream.write(text.encode(errors="backslashreplace"))

        if ending == ".xlsx":
            yield stack.enter_context(_workbook(stream, path, sheet))
        elif ending in (".parquet", ".pq"):
            yield stack.enter_context(_parquet(stream, path))
        elif ending in (".json", ".jsonl", ".ndjson"):
            yield stack.enter_context(_records(write, is_list=ending == ".json"))
        else:
            yield delimited(write, guard, "\t" if ending in (".tsv", ".tab") else ",")


def delimited(write: Callable[[str], object], guard: CellGuard, sep: str = ",") -> Write:
    chunks = count()

    def cells(column: Column | np.ndarray) -> pa.Array:
        if isinstance(column, np.ndarray):
            return _spelt(column)
        column = (
            column.compacted() if len(column.values) > len(column.codes) else column
        ).as_text()
        is_special = ~to_numpy(pc.match_substring_regex(column.values, HARMLESS))
        is_special &= column.counts() > 0  # the guard speaks only of what is written
        guarded = list(map(guard, column.texts(np.flatnonzero(is_special))))
        return _replaced(column.values, is_special, guarded).take(number_array(column.codes))

    def write_chunk(chunk: Chunk) -> None:
        if not next(chunks):
            write(sep.join(map(guard, chunk)) + "\n")
        between, end, nothing = text_array([sep, "\n", ""])
        rows = pc.binary_join_element_wise(*map(cells, chunk.values()), between)
        write(str(utf8_bytes(pc.binary_join_element_wise(rows, nothing, end)).data, "utf-8"))

    return write_chunk


def _spelt(floats: np.ndarray) -> pa.Array:
    """As ``repr`` spells them. Arrow has the same digits, but other exponents and no ".0"."""
    sizes = np.abs(floats)
    is_other = ~((sizes >= 1e-4) & (sizes < 1e9) & (sizes != np.floor(sizes)))
    others = list(map(repr, floats[is_other].tolist()))
    return _replaced(number_array(floats.astype(np.float64)).cast(TEXT), is_other, others)


def _replaced(cells: pa.Array, is_replaced: np.ndarray, others: list[str]) -> pa.Array:
    mask = number_array(is_replaced.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(cells, mask, text_array(others)) if others else cells


def _arrow(column: Column | np.ndarray) -> pa.Array:
    if isinstance(column, np.ndarray):
        return number_array(column)
    return column.values.take(number_array(column.codes))


def _rows(chunk: Chunk) -> Iterator[tuple[Any, ...]]:
    """Numbers as numbers, or None where they are not finite; all else as text."""

    def values(column: Column | np.ndarray) -> list[Any]:
        if isinstance(column, Column) and (column.is_text or column.is_dates):
            return column.cells()
        return [
            x if x is not None and math.isfinite(x) else None for x in _arrow(column).to_pylist()
        ]

    return zip(*map(values, chunk.values()), strict=True)


@contextmanager
def _records(write: Callable[[str], None], is_list: bool) -> Iterator[Write]:
    chunks, (start, between, end) = (
        count(),
        ("[\n", ",\n", "\n]\n") if is_list else ("", "\n", "\n"),
    )

    def write_chunk(chunk: Chunk) -> None:
        records = (dict(zip(chunk, row, strict=True)) for row in _rows(chunk))
        write((between if next(chunks) else start) + between.join(map(json.dumps, records)))

    yield write_chunk
    write(end)


@contextmanager
def _parquet(stream: BinaryIO, path: Path) -> Iterator[Write]:
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as stack:
        writers: list[ParquetWriter] = []

        def write_chunk(chunk: Chunk) -> None:
            table = pa.Table.from_arrays(list(map(_arrow, chunk.values())), list(chunk))
            if not writers:
                writers.append(stack.enter_context(ParquetWriter(stream, table.schema)))
            try:
                writers[0].write_table(table.cast(writers[0].schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(
                    f"Cannot write {path}: a column changes its type ({error})."
                ) from None

        yield write_chunk


@contextmanager
def _workbook(stream: BinaryIO, path: Path, name: str) -> Iterator[Write]:
    import xlsxwriter

    book = xlsxwriter.Workbook(stream, {"in_memory": True})  # or it leaves files behind on Ctrl-C
    sheet, lines, plain = book.add_worksheet(name), count(), book.add_format()

    def write_cell(row: int, place: int, value: Any) -> None:
        if isinstance(value, int) and len(str(abs(value))) > _SHEET_DIGITS:
            value = str(value)  # a sheet's numbers would round an id
        if not isinstance(value, str):
            sheet.write(row, place, value)
        elif len(value) > _SHEET_CHARACTERS:
            raise _too_much(path, f"{_SHEET_CHARACTERS:,} characters in a cell")
        elif value.startswith("<r>"):  # which the library would take for its own markup
            sheet.write_rich_string(row, place, value[0], plain, value[1:])
        elif value:
            sheet.write_string(row, place, value)

    def write_chunk(chunk: Chunk) -> None:
        for values in [tuple(chunk)] * (sheet.dim_rowmax is None) + list(_rows(chunk)):
            if (row := next(lines)) >= _SHEET_ROWS or len(values) > _SHEET_COLUMNS:
                raise _too_much(path, f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")
            for place, value in enumerate(values):
                write_cell(row, place, value)

    yield write_chunk
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _too_much(path: Path, limit: str) -> InputError:
    return InputError(f"Cannot write {path}: a sheet holds {limit}. Write CSV or Parquet.")
