"""Spreadsheets: xlsx, and the xls and ods that the same library reads. Cells keep their types."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rosenblatt.common.limits import MAX_SHEET_CELLS
from rosenblatt.common.messages import Note, hint, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.formats.grid import Grid, Records, TypedCell
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

_STATED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_CELL = rb'<(?:\w+:)?c (?:[^<>]* )?r="([A-Z]{1,3})(\d{1,7})"'
_FILLED_CELL = re.compile(_CELL + rb"[^<>]*(?<!/)>\s*<(?!/)")
# A formula whose result is empty text has the type "str".
_BARE_FORMULA = re.compile(
    _CELL + rb'(?![^<>]*t="str")[^<>]*(?<!/)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*'
    rb"(?:<(?:\w+:)?v\s*(?:/>|></[^<>]*>)\s*)?</"
)


def check_size(archive: ZipFile, source: Source) -> None:
    """A sheet is loaded whole, with a place for every cell up to the farthest that is filled."""
    source.check_expansion(sum(part.file_size for part in archive.infolist()), source.size)
    if archive.namelist().count("word/document.xml") + archive.namelist().count(
        "ppt/presentation.xml"
    ):
        raise InputError(
            f"{source.name} is a Word or PowerPoint document, which is not read as data."
        )
    for name in archive.namelist():
        with archive.open(name) as part:
            stated = _STATED_CORNER.search(part.read(4096)) if "worksheets/" in name else None
        # The stated range also covers empty cells that only have a style.
        if stated and _cells_up_to(stated[1], int(stated[2])) > MAX_SHEET_CELLS:
            letters, row = b"A", 1
            for cell in _FILLED_CELL.finditer(archive.read(name)):
                letters, row = (
                    max(letters, cell[1], key=lambda s: (len(s), s)),
                    max(row, int(cell[2])),
                )
            if _cells_up_to(letters, row) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{source.name} has a sheet that reaches to cell {letters.decode()}{row}, and "
                    f"the limit is {MAX_SHEET_CELLS:,} cells. Save the table as CSV."
                )


def _cells_up_to(letters: bytes, row: int) -> int:
    return row * sum((code - 64) * 26**k for k, code in enumerate(reversed(letters)))


def check_formulas(archive: ZipFile, source: Source, sheet: str) -> None:
    """Programs write formulas without their values, which would be read as gaps."""
    content = archive.read(part) if (part := _part_of(archive, sheet)) else b""
    if re.search(rb"[<:]f[ >/]", content) and (cell := _BARE_FORMULA.search(content)):
        raise InputError(
            f"{source.name}: the formula in cell {(cell[1] + cell[2]).decode()} has no stored "
            "value. Open the workbook in a spreadsheet program and save it, which stores them."
        )


def _part_of(archive: ZipFile, sheet: str) -> str | None:
    """The file in the archive that holds a sheet. None for an ods or an xlsb."""
    names = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(names) <= set(archive.namelist()):
        return None
    book, links = (ElementTree.fromstring(archive.read(name)) for name in names)
    own = [each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet]
    ids = [value for each in own for key, value in each.items() if key.endswith("}id")]
    targets = [link.get("Target", "") for link in links if link.get("Id") in ids]
    parts = [target[1:] if target[:1] == "/" else f"xl/{target}" for target in targets]
    return next((part for part in parts if part in archive.namelist()), None)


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
