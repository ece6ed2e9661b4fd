"""Rows of cells, from a text file or a sheet, as chunks of a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.formats.layout import Row, find_layout, is_blank, is_total
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import Location, Message, Note, counted, hint, joined, quoted
from rosenblatt.options import ReadOptions

#: Some rows, and the line on which each starts.
Records = tuple[list[Row], list[int]]

_MIN_TO_JUDGE = 30


@dataclass(frozen=True)
class Split:
    """Some rows that are columns already."""

    columns: list[Column]
    lines: np.ndarray


class Grid:
    def __init__(self, source: str, unit: str, options: ReadOptions, note: Note) -> None:
        self.source, self.unit, self.options, self.note = source, unit, options, note
        self.width = 0  # until the first rows have shown it

    def tables(self, batches: Iterator[Records | Split], guesses: list[str]) -> Iterator[Table]:
        tables = self._tables(batches, guesses)
        last = next(tables, None)
        for table in tables:
            assert last is not None
            yield last
            last = table
        if last is not None:
            yield self._without_total(last)

    def _without_total(self, table: Table) -> Table:
        row = [column.cell(-1) for column in table.columns.values()]
        if len(table) < 2 or not is_total(row):
            return table
        column = next(c for c, cell in zip(table.columns.values(), row, strict=True) if cell)
        if column.counts()[column.codes[-1]] > 1:  # a value like any other
            return table
        self.note(f"{table.place(-1)} holds totals ({quoted(column.cell(-1))}), and is left out.")
        return table.take(slice(-1))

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
            self.note(Message(Location(self.source), " is read with ", joined(guesses), "."))
        header = rows[layout.titles] if layout.named else None
        first_line = lines[layout.titles]
        self.width, last_line = len(layout.names), 0
        blank_lines = [np.array([at for at, size in blanks if max(1, size) >= self.width], int)]
        for batch in chain([(rows[layout.start :], lines[layout.start :])], batches):
            if not isinstance(batch, Split):
                batch = _split(*self._even(*batch, first_line), self.width)
            columns = dict(zip(layout.names, batch.columns, strict=True))
            table = Table(self.source, columns, batch.lines, self.unit, layout.named)
            blank = _rows_that_are(table, [""] * self.width)
            blank_lines.append(table.lines[blank])
            table = self._without(table, blank, header)
            if len(table):
                last_line = table.lines[-1]
                yield table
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
                    "Quote any cell that holds the separator"
                    if len(row) > width
                    else f"Complete or remove the row, which starts {quoted(row[0], 30)}"
                )
                if line < first_line + 3:
                    advice += hint("; if the table starts further down, pass {skip}")
                raise InputError(
                    Location(self.source, line, unit=self.unit),
                    f": {counted(len(row), 'cell')}, where {self.unit} {first_line} has ",
                    f"{width:,}. " + advice + ".",
                )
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


def _split(rows: list[Row], lines: list[int], width: int) -> Split:
    cells = list(chain.from_iterable(rows))
    return Split([Column.of_text(cells[j::width]) for j in range(width)], np.array(lines, np.int64))


def _rows_that_are(table: Table, cells: Row) -> np.ndarray:
    rows = np.arange(len(table))
    for column, cell in zip(table.columns.values(), cells, strict=False):
        rows = rows[column.take(rows).holds(cell.strip())]
        if not len(rows):
            break
    return rows
