"""Rows of cells, from a text file or a sheet, as chunks of a table without its footer."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from rosenblatt.common.messages import Location, Note, counted, hint, joined, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import folded, is_date, is_number, number, spell
from rosenblatt.io.column import Column
from rosenblatt.io.formats.layout import Row, find_layout, is_blank
from rosenblatt.io.table import Table, repeated_names

MAX_FOOTER_ROWS = 10
#: As both ``re`` and Arrow read it.
TOTAL = (
    r"(?i)^(?:(?:(?:grand |sub-?)?total(?:e|s|es)?|sum|summe|(?:ins)?gesamt|totaal|итого)"
    r"(?: \(.*\)| for .*| general| général)?|合计|总计|小计|合計)[:：]?$"
)
_AVERAGE = re.compile("(?i)(?:average|mean|平均)[:：]?")
_MIN_SUMMED = 3


def without_footer(table: Table, levels: frozenset[str] | None, note: Note) -> Table:
    """``table`` is the last chunk. A row that may be data never counts as its footer."""
    end = len(table)
    start = max(1, end - MAX_FOOTER_ROWS)
    columns = [column.cells(slice(start - 1, end)) for column in table.columns.values()]
    rows = dict(enumerate(map(list, zip(*columns, strict=True)), start - 1))
    known = [n for n, row in rows.items() if folded(next(filter(None, row))) in (levels or ())]
    start = max([start, *(n + 1 for n in known)])
    while end > start and _is_remark(rows[end - 1]):
        end -= 1
    remarks = end
    while end > start and _is_total(table, end - 1, rows[end - 1], by_sums=levels is None):
        end -= 1
    above = rows[end - 1][0]
    if end == remarks and not (is_number(above) or is_date(above)):
        return table  # words below words, with no totals between
    for row in range(end, len(table)):
        what = "holds totals" if row < remarks else "is a footnote"
        first = quoted(next(filter(None, rows[row])), 30)
        note(f"{table.place(row)} {what} ({first}), and is left out.")
    return table.take(slice(end))


def _is_remark(row: list[str]) -> bool:
    """Some words, in the first cell alone."""
    has_words = " " in row[0] or ":" in row[0] or not row[0].isascii()
    return len(row) > 1 and has_words and not (any(row[1:]) or is_number(row[0]) or is_date(row[0]))


def _is_total(table: Table, place: int, row: list[str], by_sums: bool) -> bool:
    """By its first word; or, with a word of any language or none, by what its numbers add up."""
    first = next(k for k, cell in enumerate(row) if cell)
    columns = list(table.columns.values())
    if re.match(TOTAL, row[first]) or _AVERAGE.fullmatch(row[first]):
        is_only_one = columns[first].holds(row[first]).sum() == 1  # or it is a value like any other
        return bool(is_only_one and any(map(is_number, row)))
    sums = [(column, cell) for column, cell in zip(columns[1:], row[1:], strict=True) if cell]
    if not by_sums or len(sums) < 2 or is_number(row[0]) or columns[0].holds(row[0]).sum() > 1:
        return False
    return all(is_number(cell) and _is_sum(own.cells(slice(place)), cell) for own, cell in sums)


def _is_sum(above: list[str], cell: str) -> bool:
    for mark in ".,":
        total, *terms = (number(each, mark) or 0 for each in [cell, *above])
        terms = [term for term in terms if term > 0]
        if len(terms) >= _MIN_SUMMED and math.isclose(sum(terms), total):
            return True
    return False


#: Some rows, and the line on which each starts.
Records = tuple[list[Row], list[int]]

_MIN_TO_JUDGE = 30


@dataclass(frozen=True)
class Split:
    """Some rows that are columns already."""

    columns: list[Column]
    lines: np.ndarray


class TypedCell(str):
    """A sheet's number or date: text to find the table by, and the value for its column."""

    value: Any

    def __new__(cls, value: Any) -> Self:
        cell = super().__new__(cls, spell(value))
        cell.value = value
        return cell


class Grid:
    """``separator`` is None for a sheet."""

    def __init__(
        self, source: str, separator: str | None, options: ReadOptions, note: Note
    ) -> None:
        self.source, self.separator, self.options, self.note = source, separator, options, note
        self.unit = "row" if separator is None else "line"
        self.width = 0  # until the first rows have shown it
        self._lone_cells: list[tuple[int, InputError]] = []  # faults, unless they are footnotes

    def tables(self, batches: Iterator[Records | Split], guesses: list[str]) -> Iterator[Table]:
        tables = self._tables(batches, guesses)
        last = next(tables, None)
        for table in tables:
            assert last is not None
            if len(table) > MAX_FOOTER_ROWS:
                yield self._checked(last)
            last = table if len(table) > MAX_FOOTER_ROWS else Table.join([last, table])
        if last is not None:
            yield self._checked(without_footer(last, self.options.levels, self.note))

    def _checked(self, table: Table) -> Table:
        if self._lone_cells and self._lone_cells[0][0] <= table.lines[-1]:
            raise self._lone_cells[0][1]
        return table

    def _tables(self, batches: Iterator[Records | Split], guesses: list[str]) -> Iterator[Table]:
        rows: list[Row] = []
        lines: list[int] = []
        blanks: list[tuple[int, int]] = []  # the line, and its number of cells
        for batch in batches:
            assert not isinstance(batch, Split)
            for row, line in zip(*batch, strict=True):
                if is_blank(row):
                    blanks.append((line, len(row)))
                else:
                    rows.append(row)
                    lines.append(line)
            if len(rows) >= _MIN_TO_JUDGE:
                break
        layout = find_layout(rows, lines, self.source, self.options)
        if guesses := guesses + layout.guesses:
            self.note(
                tr("{file} is read with {how}.", file=Location(self.source), how=joined(guesses))
            )
        header = rows[layout.titles] if layout.named else None
        first_line = lines[layout.titles]
        self.width, last_line = len(layout.names), 0
        blank_lines = [np.array([at for at, size in blanks if max(1, size) >= self.width], int)]
        facts: Any = {"separator": self.separator, "repeated": repeated_names(header or [])}
        if layout.has_row_names:
            header = None
        for batch in chain([(rows[layout.start :], lines[layout.start :])], batches):
            if not isinstance(batch, Split):
                batch = _split(*self._even(*batch, first_line), self.width, self.separator is None)
            columns = dict(zip(layout.names, batch.columns, strict=True))
            table = Table(self.source, columns, batch.lines, self.unit, layout.named, **facts)
            blank = _rows_that_are(table, [""] * self.width)
            blank_lines.append(table.lines[blank])
            table = self._without(table, blank, header)
            if len(table):
                last_line = table.lines[-1]
                yield table.only(layout.names[1:]) if layout.has_row_names else table
        self._note_blanks(np.concatenate(blank_lines), first_line, last_line)

    def _even(self, rows: list[Row], lines: list[int], first_line: int) -> Records:
        """The rows, each of the table's width, less the blank ones that are not."""
        width = self.width
        if set(map(len, rows)) <= {width}:
            return rows, lines
        kept: Records = ([], [])
        for row, line in zip(rows, lines, strict=True):
            if max(1, len(row)) >= width and is_blank(row[width:]):
                kept[0].append(row[:width] or [""])
                kept[1].append(line)
            elif not is_blank(row):
                advice = (
                    tr("Quote any cell that holds the separator")
                    if len(row) > width
                    else tr(
                        "Complete or remove the row, which starts {cell}", cell=quoted(row[0], 30)
                    )
                )
                if line < first_line + 3:
                    advice += hint("; if the table starts further down, pass {skip}")
                fault = InputError(
                    Location(self.source, line, unit=self.unit),
                    tr(
                        f": {{own}}, where {self.unit} {{first}} has {{width}}. ",
                        own=counted(len(row), "cell"),
                        first=str(first_line),
                        width=width,
                    ),
                    advice + tr("."),
                )
                if not is_blank(row[1:]) or len(self._lone_cells) > MAX_FOOTER_ROWS:
                    raise self._lone_cells[0][1] if self._lone_cells else fault
                self._lone_cells.append((line, fault))
                kept[0].append([row[0]] + [""] * (width - 1))
                kept[1].append(line)
        return kept

    def _without(self, table: Table, blank: np.ndarray, header: Row | None) -> Table:
        """Less its blank rows, and those that repeat the header, as where files were joined."""
        if header and self.width > 1 and len(again := _rows_that_are(table, header)):
            self.note(f"{table.place(again[0])} repeats the header, and is left out.")
            blank = np.concatenate([blank, again])
        return table.take(np.delete(np.arange(len(table)), blank)) if len(blank) else table

    def _note_blanks(self, lines: np.ndarray, first_line: int, last_line: int) -> None:
        """Empty cells amid the data may have been meant as a row whose values are all missing."""
        inner = lines[(lines > first_line) & (lines < last_line)]
        if len(inner):
            self.note(
                f"Left out {counted(len(inner), 'row')} whose cells are all empty, first at "
                f"{self.source}, {self.unit} {inner.min()}."
            )


def _split(rows: list[Row], lines: list[int], width: int, is_typed: bool) -> Split:
    cells: list[Any] = list(chain.from_iterable(rows))
    if is_typed:
        cells = [getattr(cell, "value", cell or None) for cell in cells]
    column_of = Column.of_cells if is_typed else Column.of_text
    return Split([column_of(cells[j::width]) for j in range(width)], np.array(lines, np.int64))


def _rows_that_are(table: Table, cells: Row) -> np.ndarray:
    rows = np.arange(len(table))
    for column, cell in zip(table.columns.values(), cells, strict=False):
        rows = rows[column.take(rows).holds(cell.strip())]
        if not len(rows):
            break
    return rows
