"""What the workbook library does not tell: a sheet's reach, and formulas that have no value."""

import re
from xml.etree import ElementTree
from zipfile import ZipFile

from rosenblatt.common.limits import MAX_SHEET_CELLS
from rosenblatt.errors import InputError
from rosenblatt.io.source import Source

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
