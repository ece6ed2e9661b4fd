"""Write an xlsx file of one sheet, in which text stays text and each column fits its cells."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import xlsxwriter
from rich.cells import cell_len

from rosenblatt.common.messages import quoted
from rosenblatt.errors import InputError
from rosenblatt.io.column import Column

# The limits of an Excel sheet.
SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_SHEET_CHARACTERS = 32_767
SHEET_DIGITS = 15
#: What a sheet holds as an escape: a control character, or text that looks like an escape.
_ESCAPED = r"[\x00-\x08\x0b-\x1f]|_x[0-9A-Fa-f]{4}_"


#: The format of a number that has no other. It shows at most so many characters of a fraction.
GENERAL = "General"
_GENERAL_WIDTH = 11
#: Widths are in characters. A header also needs room for its bold letters and its filter's button.
_MARGIN = 2
_HEADER_MARGIN = 4
_MAX_WIDTH = 60

#: None is an empty cell.
SheetValue = str | int | float | None


class SheetCells(NamedTuple):
    """Some cells of one column."""

    values: Sequence[SheetValue]
    number_format: str = GENERAL


@dataclass(frozen=True)
class FormattedColumn(Column):
    """Text whose ``numbers``, where it has them, stand in its place in a sheet."""

    #: How Excel shows them. A date is a number too.
    number_format: str = GENERAL

    def sheet_cells(self) -> SheetCells:
        assert self.numbers is not None
        numbers = self.numbers[self.codes].tolist()
        values: list[SheetValue] = []
        for text, number in zip(self.cells(), numbers, strict=True):
            values.append(number if math.isfinite(number) else text)
        return SheetCells(values, self.number_format)


class Workbook:
    """A workbook that takes rows a chunk at a time, and is written when it is closed."""

    def __init__(self, stream: BinaryIO, path: Path, sheet_name: str) -> None:
        self._path = path
        # Unless it works in memory, the library leaves temporary files behind on Ctrl-C.
        self._book = xlsxwriter.Workbook(stream, {"in_memory": True})
        self._sheet = self._book.add_worksheet(sheet_name)
        self._plain_style = self._book.add_format()
        self._n_rows = 0
        self._widths: list[int] = []

    def add_rows(self, names: Sequence[str], columns: Sequence[SheetCells]) -> None:
        """Add rows, after a header of the ``names`` if they are the first."""
        first_row = max(self._n_rows, 1)
        n_rows = first_row + len(columns[0].values)
        if n_rows > SHEET_ROWS or len(names) > _SHEET_COLUMNS:
            limit = f"{SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
            raise _sheet_limit_error(self._path, limit)
        if self._n_rows == 0:
            self._widths = [_text_width(name) + _HEADER_MARGIN for name in names]
            for place, name in enumerate(names):
                self._write_text(0, place, name)
        for place, cells in enumerate(columns):
            self._add_cells(first_row, place, cells)
        self._n_rows = n_rows

    def _add_cells(self, first_row: int, place: int, cells: SheetCells) -> None:
        style = None
        if cells.number_format != GENERAL:
            style = self._book.add_format({"num_format": cells.number_format})
        for row, value in enumerate(cells.values, first_row):
            if isinstance(value, int) and len(str(abs(value))) > SHEET_DIGITS:
                # As a number, a long id would be rounded.
                value = str(value)
            if isinstance(value, str):
                self._write_text(row, place, value)
            elif value is not None:
                self._sheet.write_number(row, place, value, style)
        widths = (_width(value, cells.number_format) for value in set(cells.values))
        self._widths[place] = max(self._widths[place], max(widths, default=0) + _MARGIN)

    def _write_text(self, row: int, place: int, text: str) -> None:
        if _length_in_a_sheet(text) > _SHEET_CHARACTERS:
            raise _sheet_limit_error(self._path, f"{_SHEET_CHARACTERS:,} characters in a cell")
        if _is_garbled_in_a_sheet(text):
            raise _sheet_limit_error(self._path, f"no text such as {quoted(text)}")
        if _looks_like_markup(text):
            # The library would take this for its own markup, so it gets it in two pieces.
            self._sheet.write_rich_string(row, place, text[0], self._plain_style, text[1:])
        elif text:
            self._sheet.write_string(row, place, text)

    def close(self, as_list: bool) -> None:
        """Write the file. A list has a header that stays in view, and a filter."""
        for place, width in enumerate(self._widths):
            self._sheet.set_column(place, place, min(width, _MAX_WIDTH))
        if as_list and self._widths:
            self._sheet.set_row(0, None, self._book.add_format({"bold": True}))
            self._sheet.freeze_panes(1, 0)
            self._sheet.autofilter(0, 0, self._n_rows - 1, len(self._widths) - 1)
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # The library has wrapped an OSError, which callers know how to report.
            raise error.args[0] from None


def _width(value: SheetValue, number_format: str) -> int:
    """At least as many characters as Excel shows. In too few, a number would be shown as ###."""
    if value is None or isinstance(value, str):
        return _text_width(value or "")
    if number_format == GENERAL:
        return min(len(repr(value).removesuffix(".0")), _GENERAL_WIDTH + 1)
    if ":" in number_format or "y" in number_format:
        return len(number_format)
    shown = value * 100 if "%" in number_format else value
    return len(f"{shown:,.0f}") + len(re.sub('[#,"]', "", number_format)) - 1


def _text_width(text: str) -> int:
    """A Chinese character is as wide as two letters."""
    start = text[:_MAX_WIDTH]
    return len(start) if start.isascii() else cell_len(start)


def _length_in_a_sheet(text: str) -> int:
    """Excel counts the units of UTF-16, of which an emoji takes two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _looks_like_markup(text: str) -> bool:
    return text.startswith("<r>") and text.endswith("</r>")


def _is_garbled_in_a_sheet(text: str) -> bool:
    """The library escapes text in pieces twice, and misses an escape that overlaps another."""
    if _looks_like_markup(text) and re.search(_ESCAPED, text):
        return True
    return "_x" in text and re.search(f"_x[0-9A-Fa-f]{{4}}(?:{_ESCAPED})", text) is not None


def _sheet_limit_error(path: Path, limit: str) -> InputError:
    return InputError(f"Cannot write {path}: a sheet holds {limit}. Write CSV or Parquet.")
