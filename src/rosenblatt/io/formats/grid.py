"""Turn the rows of a text file or a sheet into a table, without its titles, gaps and footer."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from rosenblatt.common.messages import Location, Note, counted, hint, joined, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import folded, is_date, is_number, number, spell
from rosenblatt.io.column import Column
from rosenblatt.io.formats.layout import Row, find_layout, first_filled, is_blank
from rosenblatt.io.table import Table, repeated_names

#: The word that starts a row of totals, as a pattern that both ``re`` and Arrow read.
TOTAL = (
    r"(?i)^(?:(?:(?:grand |sub-?)?total(?:e|s|es)?|sum|summe|(?:ins)?gesamt|totaal|итого)"
    r"(?: \(.*\)| for .*| general| général)?|合计|总计|小计|合計)[:：]?$"
)
_AVERAGE = re.compile("(?i)(?:average|mean|平均)[:：]?")
_MAX_FOOTER_ROWS = 10
#: A cell that is the sum of fewer numbers than these may be so by chance.
_MIN_SUMMED = 3
#: The layout is judged from at least this many rows, if the source has them.
_MIN_ROWS_JUDGED = 30


@dataclass(frozen=True)
class RowBatch:
    """Some rows of cells, and the line on which each starts."""

    rows: list[Row]
    lines: list[int]


@dataclass(frozen=True)
class ColumnBatch:
    """Some rows that are split into columns already, and the line on which each starts."""

    columns: list[Column]
    lines: np.ndarray


_Batches = Iterator[RowBatch | ColumnBatch]


class TypedCell(str):
    """A sheet's number or date. The layout is judged by its text, and its column gets its value."""

    value: object

    def __new__(cls, value: object) -> Self:
        cell = super().__new__(cls, spell(value))
        cell.value = value
        return cell


class Grid:
    """Makes chunks of a table from batches of rows. ``separator`` is None for a sheet."""

    def __init__(
        self, source: str, separator: str | None, options: ReadOptions, note: Note
    ) -> None:
        self.source = source
        self.separator = separator
        self.options = options
        self.note = note
        self.unit = "row" if separator is None else "line"
        #: The number of columns. It is 0 until the first rows have shown it.
        self.width = 0
        #: Short rows with one filled cell, each as its line and its error. The error is raised
        #: only if the row turns out not to be a footnote.
        self._lone_cells: list[tuple[int, InputError]] = []

    def tables(self, batches: _Batches, guesses: list[str]) -> Iterator[Table]:
        """The chunks of the table. ``guesses`` tell the user what the reader has guessed so far."""
        chunks = self._chunks_with_footer(batches, guesses)
        # A chunk is held back until enough rows follow it, since it may hold part of the footer.
        held = next(chunks, None)
        if held is None:
            return
        for chunk in chunks:
            if len(chunk) > _MAX_FOOTER_ROWS:
                self._check_no_lone_cells(held)
                yield held
                held = chunk
            else:
                held = Table.join([held, chunk])
        held = _without_footer(held, self.options.levels, self.note)
        self._check_no_lone_cells(held)
        yield held

    def _check_no_lone_cells(self, chunk: Table) -> None:
        if self._lone_cells:
            line, error = self._lone_cells[0]
            if line <= chunk.lines[-1]:
                raise error

    def _chunks_with_footer(self, batches: _Batches, guesses: list[str]) -> Iterator[Table]:
        """Find the layout from the first rows, and make a chunk of each batch."""
        top, blanks_at_top = _first_rows(batches)
        layout = find_layout(top.rows, top.lines, self.source, self.options)
        self._note_guesses(guesses + layout.guesses)
        self.width = len(layout.names)
        header = top.rows[layout.titles] if layout.named else []
        repeated = repeated_names(header)
        first_line = top.lines[layout.titles]
        last_line = 0

        # A blank row is worth a note only if it has a cell for every column.
        full_blanks = [line for line, n_cells in blanks_at_top if max(1, n_cells) >= self.width]
        blank_lines = [np.array(full_blanks, int)]
        first_batch = RowBatch(top.rows[layout.start :], top.lines[layout.start :])
        for batch in chain([first_batch], batches):
            if isinstance(batch, RowBatch):
                batch = self._columns_of(self._with_even_rows(batch, first_line))
            table = Table(
                self.source,
                dict(zip(layout.names, batch.columns, strict=True)),
                batch.lines,
                unit=self.unit,
                named=layout.named,
                separator=self.separator,
                repeated=repeated,
            )
            left_out = _rows_equal_to(table, [""] * self.width)
            blank_lines.append(table.lines[left_out])
            if header and not layout.has_row_names:
                left_out = np.concatenate([left_out, self._repeats_of_header(table, header)])
            if len(left_out):
                table = table.take(np.delete(np.arange(len(table)), left_out))
            if len(table):
                last_line = table.lines[-1]
                yield table.only(layout.names[1:]) if layout.has_row_names else table
        self._note_blanks(np.concatenate(blank_lines), first_line, last_line)

    def _with_even_rows(self, batch: RowBatch, first_line: int) -> RowBatch:
        """Give each row the table's width. A blank row that is too short is left out."""
        width = self.width
        if set(map(len, batch.rows)) <= {width}:
            return batch
        rows = []
        lines = []
        for row, line in zip(batch.rows, batch.lines, strict=True):
            # A row without cells is an empty line, which is a whole row in a table of one column.
            if max(1, len(row)) >= width and is_blank(row[width:]):
                rows.append(row[:width] or [""])
                lines.append(line)
            elif not is_blank(row):
                self._accept_as_lone_cell(row, line, first_line)
                rows.append([row[0]] + [""] * (width - 1))
                lines.append(line)
        return RowBatch(rows, lines)

    def _accept_as_lone_cell(self, row: Row, line: int, first_line: int) -> None:
        """Remember a row of the wrong width that may be a footnote. Any other is an error."""
        error = self._width_error(row, line, first_line)
        may_be_footnote = is_blank(row[1:]) and len(self._lone_cells) <= _MAX_FOOTER_ROWS
        if may_be_footnote:
            self._lone_cells.append((line, error))
            return
        if self._lone_cells:
            # The earlier lone cells were no footnotes either, and the first fault is reported.
            _, error = self._lone_cells[0]
        raise error

    def _width_error(self, row: Row, line: int, first_line: int) -> InputError:
        fault = tr(
            f": {{own}}, where {self.unit} {{first}} has {{width}}. ",
            own=counted(len(row), "cell"),
            first=str(first_line),
            width=self.width,
        )
        if len(row) > self.width:
            advice = tr("Quote any cell that holds the separator")
        else:
            advice = tr("Complete or remove the row, which starts {cell}", cell=quoted(row[0], 30))
        if line < first_line + 3:
            advice += hint("; if the table starts further down, pass {skip}")
        return InputError(Location(self.source, line, unit=self.unit), fault, advice + tr("."))

    def _columns_of(self, batch: RowBatch) -> ColumnBatch:
        """Turn rows that all have the table's width into columns."""
        width = self.width
        cells = list(chain.from_iterable(batch.rows))
        if self.separator is None:
            # A sheet's cells keep their types, and an empty one is missing.
            values = [cell.value if isinstance(cell, TypedCell) else cell or None for cell in cells]
            columns = [Column.of_cells(values[place::width]) for place in range(width)]
        else:
            columns = [Column.of_text(cells[place::width]) for place in range(width)]
        return ColumnBatch(columns, np.array(batch.lines, np.int64))

    def _repeats_of_header(self, table: Table, header: Row) -> np.ndarray:
        """The rows that repeat the header, as where files were joined. The first gets a note."""
        if self.width == 1:
            return np.array([], int)
        rows = _rows_equal_to(table, header)
        if len(rows):
            self.note(f"{table.place(rows[0])} repeats the header, and is left out.")
        return rows

    def _note_guesses(self, guesses: list[str]) -> None:
        if guesses:
            file = Location(self.source)
            self.note(tr("{file} is read with {how}.", file=file, how=joined(guesses)))

    def _note_blanks(self, lines: np.ndarray, first_line: int, last_line: int) -> None:
        """Mention blank rows amid the data, which may have been meant as rows of missing values."""
        inner = lines[(lines > first_line) & (lines < last_line)]
        if len(inner):
            self.note(
                f"Left out {counted(len(inner), 'row')} whose cells are all empty, first at "
                f"{self.source}, {self.unit} {inner.min()}."
            )


def _first_rows(batches: _Batches) -> tuple[RowBatch, list[tuple[int, int]]]:
    """Take enough batches to judge the layout.

    This gives their filled rows, and the line and the number of cells of each blank row.
    """
    rows = []
    lines = []
    blanks = []
    for batch in batches:
        # No reader can split columns before the width is known.
        assert isinstance(batch, RowBatch)
        for row, line in zip(batch.rows, batch.lines, strict=True):
            if is_blank(row):
                blanks.append((line, len(row)))
            else:
                rows.append(row)
                lines.append(line)
        if len(rows) >= _MIN_ROWS_JUDGED:
            break
    return RowBatch(rows, lines), blanks


def _rows_equal_to(table: Table, cells: Row) -> np.ndarray:
    """The numbers of the rows that have these cells."""
    rows = np.arange(len(table))
    for column, cell in zip(table.columns.values(), cells, strict=False):
        rows = rows[column.take(rows).holds(cell.strip())]
        if not len(rows):
            break
    return rows


# The footer


def _without_footer(table: Table, levels: frozenset[str] | None, note: Note) -> Table:
    """The last chunk without its footer, which is rows of totals and then footnotes.

    A row that may be data never counts as part of the footer. ``levels`` are those of a model's
    categories, or None in training.
    """
    # The first row is always data. The row above the footer is looked at too.
    earliest = max(1, len(table) - _MAX_FOOTER_ROWS)
    rows = _rows_from(table, earliest - 1)
    for place, row in rows.items():
        if levels and folded(first_filled(row)) in levels:
            earliest = place + 1

    footnotes_start = len(table)
    while footnotes_start > earliest and _is_footnote(rows[footnotes_start - 1]):
        footnotes_start -= 1
    end = footnotes_start
    while end > earliest and _is_total(table, end - 1, rows[end - 1], by_sums=levels is None):
        end -= 1

    has_totals = end < footnotes_start
    cell_above = rows[end - 1][0]
    if not (has_totals or is_number(cell_above) or is_date(cell_above)):
        # Words directly below words may be data.
        return table
    for place in range(end, len(table)):
        what = "holds totals" if place < footnotes_start else "is a footnote"
        start = quoted(first_filled(rows[place]), 30)
        note(f"{table.place(place)} {what} ({start}), and is left out.")
    return table.take(slice(end))


def _rows_from(table: Table, start: int) -> dict[int, Row]:
    """The rows from ``start`` to the end as text, by their number."""
    columns = [column.cells(slice(start, None)) for column in table.columns.values()]
    rows = zip(*columns, strict=True)
    return {place: list(row) for place, row in enumerate(rows, start)}


def _is_footnote(row: Row) -> bool:
    """Whether a row has some words in its first cell, and nothing in the others."""
    first, *others = row
    if not others or any(others):
        return False
    has_words = " " in first or ":" in first or not first.isascii()
    return has_words and not is_number(first) and not is_date(first)


def _is_total(table: Table, place: int, row: Row, by_sums: bool) -> bool:
    """Whether a row holds totals, by its first word or, with ``by_sums``, by its numbers.

    The numbers tell it whatever the language of the word, and also if there is no word.
    """
    columns = list(table.columns.values())
    word = first_filled(row)
    if re.match(TOTAL, word) or _AVERAGE.fullmatch(word):
        # If other rows have the word too, it is a value like any other.
        is_unique = columns[row.index(word)].holds(word).sum() == 1
        return bool(is_unique and any(map(is_number, row)))

    filled = [(column, cell) for column, cell in zip(columns[1:], row[1:], strict=True) if cell]
    if not by_sums or len(filled) < 2:
        return False
    if is_number(row[0]) or columns[0].holds(row[0]).sum() > 1:
        return False
    for column, cell in filled:
        if not is_number(cell) or not _is_sum(cell, column.cells(slice(place))):
            return False
    return True


def _is_sum(cell: str, above: list[str]) -> bool:
    """Whether a cell is the sum of the positive numbers above it, under either decimal mark."""
    for mark in ".,":
        total = number(cell, mark) or 0
        values = [number(other, mark) or 0 for other in above]
        terms = [value for value in values if value > 0]
        if len(terms) >= _MIN_SUMMED and math.isclose(sum(terms), total):
            return True
    return False
