"""Spreadsheets: xlsx, and the xls and ods that the same library reads."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from rosenblatt.errors import InputError
from rosenblatt.io.cells import spell
from rosenblatt.io.formats.grid import Grid, Records
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table
from rosenblatt.limits import MAX_SHEET_CELLS
from rosenblatt.messages import Note, hint, listed, quoted
from rosenblatt.options import ReadOptions

_CELLS_A_BATCH = 500_000
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_sheet(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(source.stream):
            _check_size(source)
        source.stream.seek(0)
        book = CalamineWorkbook.from_filelike(source.stream)
        sheet = _chosen(book, source.name, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        fault = "no workbook, or a damaged or too large one"
        raise InputError(f"{source.name} is {fault}: {error}.") from None
    chose = options.sheet is None and len(book.sheet_names) > 1
    guesses: list[str] = [f"the sheet {quoted(sheet.name)} " + hint("({sheet})")] * chose
    return Grid(source.name, "row", options, note).tables(_batches(sheet, options), guesses)


def _check_size(source: Source) -> None:
    """A sheet is loaded whole, with a place for every cell of its range, filled or not."""
    with zipfile.ZipFile(source.stream) as archive:
        source.check_expansion(sum(part.file_size for part in archive.infolist()), source.size)
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = _LAST_CELL.search(part.read(4096)) if "worksheets/" in name else None
            if corner:
                columns = sum((c - 64) * 26**k for k, c in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{source.name} has a sheet that reaches to cell "
                        f"{(corner[1] + corner[2]).decode()}, and the limit is "
                        f"{MAX_SHEET_CELLS:,} cells. Save the table as CSV."
                    )


def _chosen(book: Any, source: str, wanted: str | int | None) -> Any:
    """The sheet by name, number from 1 or int from 0; or else the first that holds a table."""
    names = book.sheet_names
    if wanted is None:
        sheets = map(book.get_sheet_by_name, names)
        tables = (sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1)
        return next(tables, None) or book.get_sheet_by_index(0)
    wanted = wanted if isinstance(wanted, str) else str(wanted + 1)
    for number, name in enumerate(names, 1):
        if wanted.casefold() == name.casefold() or (wanted == str(number) and wanted not in names):
            return book.get_sheet_by_name(name)
    raise InputError(f"{source} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")


def _batches(sheet: Any, options: ReadOptions) -> Iterator[Records]:
    if not sheet.height:
        return
    # Rows come from the top of the sheet, and cells from the first column in use.
    rows, line = islice(sheet.iter_rows(), options.skip, None), 1 + (options.skip or 0)
    while batch := list(islice(rows, 1 + _CELLS_A_BATCH // sheet.width)):
        yield [list(map(_text, row)) for row in batch], list(range(line, line + len(batch)))
        line += len(batch)


def _text(cell: Any) -> str:
    text = spell(cell)
    # Beside text with decimal commas, the number 1.234 would be taken for 1234.
    return text + "0" if isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text
