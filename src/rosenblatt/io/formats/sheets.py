"""Read a spreadsheet: xlsx, and xls and ods by the same library. Cells keep their types."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rosenblatt.common.limits import MAX_SHEET_CELLS
from rosenblatt.common.messages import Note, hint, listed, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.formats.grid import Grid, RowBatch, TypedCell
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

_CELLS_A_BATCH = 500_000
#: What the libraries raise for a damaged workbook.
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, SyntaxError)

# Members of the zip archive that an xlsx file is.
_WORKBOOK_PART = "xl/workbook.xml"
_LINKS_PART = "xl/_rels/workbook.xml.rels"

# Patterns for a sheet's XML. Each has two groups: the letters of a column, and the number of a row.
#: The last cell of the range that the sheet says it has.
_STATED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_CELL = rb'<(?:\w+:)?c (?:[^<>]* )?r="([A-Z]{1,3})(\d{1,7})"'
_FILLED_CELL = re.compile(_CELL + rb"[^<>]*(?<!/)>\s*<(?!/)")
#: A formula without a value. One whose value is empty text has the type "str", and does not match.
_BARE_FORMULA = re.compile(
    _CELL + rb'(?![^<>]*t="str")[^<>]*(?<!/)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*'
    rb"(?:<(?:\w+:)?v\s*(?:/>|></[^<>]*>)\s*)?</"
)


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read one sheet of the workbook in chunks."""
    source.check_whole()
    try:
        archive = ZipFile(source.stream) if zipfile.is_zipfile(source.stream) else None
        if archive:
            _check_archive(archive, source)
        source.stream.seek(0)
        book = CalamineWorkbook.from_filelike(source.stream)
        if options.sheet is None:
            sheet = _default_sheet(book, source.name)
        else:
            sheet = _wanted_sheet(book, source.name, options.sheet)
        if archive:
            _check_formulas(archive, source.name, sheet.name)
    except _DAMAGE as error:
        fault = "no workbook, or a damaged or too large one"
        raise InputError(f"{source.name} is {fault}: {error}.") from None

    guesses: list[str] = []
    if options.sheet is None and len(book.sheet_names) > 1:
        guesses.append(f"the sheet {quoted(sheet.name)} " + hint("({sheet})"))
    grid = Grid(source.name, None, options, note)
    return grid.tables(_batches(sheet, options.skip or 0), guesses, is_ordinary=not guesses)


def _default_sheet(book: CalamineWorkbook, source: str) -> CalamineSheet:
    """The first visible sheet with several rows and columns, or else the first visible one."""
    visible = []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            visible.append(about.name)
    if not visible:
        others = listed(book.sheet_names) or "none at all"
        lack = f"{source} has no visible sheet, only {others}. "
        raise InputError(lack, hint("Name one with {sheet}."))
    for name in visible:
        sheet = _load_sheet(book, name)
        if sheet.width > 1 and sheet.height > 1:
            return sheet
    return _load_sheet(book, visible[0])


def _wanted_sheet(book: CalamineWorkbook, source: str, wanted: str | int) -> CalamineSheet:
    """The sheet that a user means. Text is a name or a number from 1, and an int counts from 0."""
    names = book.sheet_names
    if not isinstance(wanted, str):
        wanted = str(wanted + 1)
    for number, name in enumerate(names, 1):
        is_its_number = wanted == str(number) and wanted not in names
        if is_its_number or wanted.casefold() == name.casefold():
            return _load_sheet(book, name)
    raise InputError(f"{source} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        # The library does not read the merged cells of an ods file.
        return book.get_sheet_by_name(name, load_merged_cells=False)


# Rows


class _MergedCell(NamedTuple):
    """A cell that is merged with those below it."""

    place: int
    last_row: int
    value: object


def _batches(sheet: CalamineSheet, skip: int) -> Iterator[RowBatch]:
    if not sheet.height:
        return
    rows = islice(_unmerged_rows(sheet), skip, None)
    batch_size = 1 + _CELLS_A_BATCH // sheet.width
    first_row = 1 + skip
    while batch := list(islice(rows, batch_size)):
        cells = []
        for row in batch:
            cells.append([cell if isinstance(cell, str) else TypedCell(cell) for cell in row])
        yield RowBatch(cells, list(range(first_row, first_row + len(batch))))
        first_row += len(batch)


def _unmerged_rows(sheet: CalamineSheet) -> Iterator[list[object]]:
    """The rows. A cell that is merged down a column is repeated in each row that it covers."""
    # The library gives rows from the top of the sheet, but cells from the first column in use.
    first_column = sheet.start[1] if sheet.start else 0
    merges_by_top: dict[int, list[tuple[int, int]]] = {}
    try:
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        merges = []
    for (top, left), (bottom, _) in merges:
        place = left - first_column
        if 0 <= place < sheet.width:
            merges_by_top.setdefault(top, []).append((place, bottom))

    from_above: list[_MergedCell] = []
    for number, cells in enumerate(sheet.iter_rows()):
        row: list[object] = list(cells)
        from_above = [merged for merged in from_above if merged.last_row >= number]
        for merged in from_above:
            row[merged.place] = merged.value
        for place, bottom in merges_by_top.get(number, ()):
            from_above.append(_MergedCell(place, bottom, row[place]))
        yield row


# Checks on the XML, for what the library does not check


def _check_archive(archive: ZipFile, source: Source) -> None:
    """Refuse a document that is no workbook, and a workbook that is too large to load."""
    unpacked_size = sum(part.file_size for part in archive.infolist())
    source.check_expansion(unpacked_size, source.size)
    parts = archive.namelist()
    if "word/document.xml" in parts or "ppt/presentation.xml" in parts:
        raise InputError(
            f"{source.name} is a Word or PowerPoint document, which is not read as data."
        )
    for part in parts:
        # Opening a member checks its header, so those that are no sheets are opened too.
        with archive.open(part) as stream:
            stated = _STATED_CORNER.search(stream.read(4096)) if "worksheets/" in part else None
        # The stated range also covers empty cells that only have a style, so it may be too large.
        if stated and _cells_up_to(stated[1], int(stated[2])) > MAX_SHEET_CELLS:
            _check_filled_range(archive.read(part), source.name)


def _check_filled_range(sheet_xml: bytes, source: str) -> None:
    """A sheet is loaded whole, with a place for every cell up to the farthest that is filled."""
    last_letters = b"A"
    last_row = 1
    for cell in _FILLED_CELL.finditer(sheet_xml):
        letters = cell[1]
        # Column Z comes before column AA.
        if (len(letters), letters) > (len(last_letters), last_letters):
            last_letters = letters
        last_row = max(last_row, int(cell[2]))
    if _cells_up_to(last_letters, last_row) > MAX_SHEET_CELLS:
        raise InputError(
            f"{source} has a sheet that reaches to cell {last_letters.decode()}{last_row}, and "
            f"the limit is {MAX_SHEET_CELLS:,} cells. Save the table as CSV."
        )


def _cells_up_to(letters: bytes, row: int) -> int:
    """How many cells the range from A1 to this cell has."""
    n_columns = 0
    for letter in letters:
        n_columns = 26 * n_columns + letter - ord("A") + 1
    return row * n_columns


def _check_formulas(archive: ZipFile, source: str, sheet: str) -> None:
    """Refuse a formula that a program wrote without its value, which would be read as missing."""
    part = _part_of_sheet(archive, sheet)
    if part is None:
        return
    sheet_xml = archive.read(part)
    has_formulas = re.search(rb"[<:]f[ >/]", sheet_xml)
    bare = _BARE_FORMULA.search(sheet_xml) if has_formulas else None
    if bare:
        cell = (bare[1] + bare[2]).decode()
        raise InputError(
            f"{source}: the formula in cell {cell} has no stored value. "
            "Open the workbook in a spreadsheet program and save it, which stores them."
        )


def _part_of_sheet(archive: ZipFile, sheet: str) -> str | None:
    """The member of the archive that holds a sheet. It is None for an ods or an xlsb file."""
    parts = archive.namelist()
    if _WORKBOOK_PART not in parts or _LINKS_PART not in parts:
        return None
    book = ElementTree.fromstring(archive.read(_WORKBOOK_PART))
    links = ElementTree.fromstring(archive.read(_LINKS_PART))

    link_ids = []
    for element in book.iterfind(".//{*}sheet"):
        if element.get("name") == sheet:
            link_ids += [value for key, value in element.items() if key.endswith("}id")]
    for link in links:
        target = link.get("Target", "")
        part = target[1:] if target.startswith("/") else f"xl/{target}"
        if link.get("Id") in link_ids and part in parts:
            return part
    return None
