"""Rows of cells, from a text file or a sheet, as chunks of a table."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from rosenblatt.data.cells import counted
from rosenblatt.data.files.layout import Layout, Row, find_layout, is_blank
from rosenblatt.data.files.options import ReadOptions
from rosenblatt.data.table import Column, Note, Table
from rosenblatt.errors import InputError

#: Some rows, and the line on which each starts.
Records = tuple[list[Row], list[int]]

_FEWEST_TO_JUDGE = 30


class Grid:
    def __init__(self, source: str, unit: str, options: ReadOptions, note: Note) -> None:
        self.source, self.unit, self.options, self.note = source, unit, options, note

    def tables(self, batches: Iterator[Records], guesses: list[str]) -> Iterator[Table]:
        rows: list[Row] = []
        lines: list[int] = []
        for batch in batches:
            kept = [place for place, row in enumerate(batch[0]) if not is_blank(row)]
            rows += [batch[0][place] for place in kept]
            lines += [batch[1][place] for place in kept]
            if len(rows) >= _FEWEST_TO_JUDGE:
                break
        layout = find_layout(rows, lines, self.source, self.options)
        if guesses := guesses + layout.guesses:
            self.note(f"{self.source} is read with {', '.join(guesses)}.")
        header = rows[layout.start - 1] if layout.named else None
        first_line = lines[min(layout.start - layout.named, len(lines) - 1)]
        first = (rows[layout.start :], lines[layout.start :])
        for rows, lines in chain([first], batches):
            table = self._table(*self._even(rows, lines, layout, first_line), layout, header)
            if len(table):
                yield table

    def _even(self, rows: list[Row], lines: list[int], layout: Layout, first_line: int) -> Records:
        """The rows, each of the table's width, less the blank ones that are not."""
        width = len(layout.names)
        if set(map(len, rows)) <= {width}:
            return rows, lines
        kept: Records = ([], [])
        for row, line in zip(rows, lines, strict=True):
            if len(row) >= width and is_blank(row[width:]):
                kept[0].append(row[:width])
                kept[1].append(line)
            elif not is_blank(row):
                advice = (
                    "Quote any cell that holds the separator"
                    if len(row) > width
                    else "Complete the row"
                )
                if line < first_line + 3:
                    advice += "; if the table starts further down, pass --skip N"
                raise InputError(
                    f"{self.source}, {self.unit} {line}: {counted(len(row), 'cell')}, where "
                    f"{self.unit} {first_line} has {width:,}. {advice}."
                )
        return kept

    def _table(
        self, rows: list[Row], lines: list[int], layout: Layout, header: Row | None
    ) -> Table:
        cells, width = list(chain.from_iterable(rows)), len(layout.names)
        columns = {name: Column.of_text(cells[j::width]) for j, name in enumerate(layout.names)}
        table = Table(self.source, columns, np.array(lines, np.int64), self.unit, layout.named)
        blank = _rows_that_are(table, [""] * width)
        if header and width > 1 and len(again := _rows_that_are(table, header)):
            self.note(f"{table.place(again[0])} repeats the header, and is left out.")
            blank = np.concatenate([blank, again])
        return table.take(np.delete(np.arange(len(table)), blank)) if len(blank) else table


def _rows_that_are(table: Table, cells: Row) -> np.ndarray:
    rows = np.arange(len(table))
    for column, cell in zip(table.columns.values(), cells, strict=False):
        rows = rows[(column.values == cell.strip())[column.codes[rows]]]
        if not len(rows):
            break
    return rows
