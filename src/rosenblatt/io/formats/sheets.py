"""Spreadsheets: xlsx, and the xls and ods that the same library reads. Cells keep their types."""

import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rosenblatt.common.messages import Note, hint, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.formats.grid import Grid, Records, TypedCell
from rosenblatt.io.formats.xlsx_checks import check_formulas, check_size
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

_CELLS_A_BATCH = 500_000
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, SyntaxError)


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    source.check_whole()
    try:
        archive = zipfile.ZipFile(source.stream) if zipfile.is_zipfile(source.stream) else None
        if archive:
            check_size(archive, source)
        source.stream.seek(0)
        book = CalamineWorkbook.from_filelike(source.stream)
        sheet = _chosen(book, source.name, options.sheet)
        if archive:
            check_formulas(archive, source, sheet.name)
    except _DAMAGE as error:
        fault = "no workbook, or a damaged or too large one"
        raise InputError(f"{source.name} is {fault}: {error}.") from None
    chose = options.sheet is None and len(book.sheet_names) > 1
    guesses: list[str] = [f"the sheet {quoted(sheet.name)} " + hint("({sheet})")] * chose
    return Grid(source.name, None, options, note).tables(_batches(sheet, options), guesses)


def _chosen(book: Any, source: str, wanted: str | int | None) -> Any:
    """The sheet by name, number from 1 or int from 0; or else the first visible table."""
    names = book.sheet_names
    if wanted is None:
        usual = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
        shown = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
        sheets = map(book.get_sheet_by_name, shown)
        tables = (sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1)
        if not shown:
            lack = f"{source} has no visible sheet, only {listed(names) or 'none at all'}. "
            raise InputError(lack, hint("Name one with {sheet}."))
        return next(tables, None) or book.get_sheet_by_name(shown[0])
    wanted = wanted if isinstance(wanted, str) else str(wanted + 1)
    for number, name in enumerate(names, 1):
        if wanted.casefold() == name.casefold() or (wanted == str(number) and wanted not in names):
            return book.get_sheet_by_name(name)
    raise InputError(f"{source} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")


def _batches(sheet: Any, options: ReadOptions) -> Iterator[Records]:
    if not sheet.height:
        return
    rows, line = islice(_unmerged(sheet), options.skip, None), 1 + (options.skip or 0)
    while batch := list(islice(rows, 1 + _CELLS_A_BATCH // sheet.width)):
        cells = [[c if isinstance(c, str) else TypedCell(c) for c in row] for row in batch]
        yield cells, list(range(line, line + len(batch)))
        line += len(batch)


def _unmerged(sheet: Any) -> Iterator[list[Any]]:
    """The rows, with a cell that is merged down a column in each of them."""
    # Rows come from the top of the sheet, and cells from the first column in use.
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if 0 <= left - sheet.start[1] < sheet.width:
            starts.setdefault(top, []).append((left - sheet.start[1], bottom))
    merged: list[tuple[int, int, Any]] = []
    for number, row in enumerate(sheet.iter_rows()):
        merged = [each for each in merged if each[1] >= number]
        for place, _, value in merged:
            row[place] = value
        merged += [(place, bottom, row[place]) for place, bottom in starts.get(number, ())]
        yield row
