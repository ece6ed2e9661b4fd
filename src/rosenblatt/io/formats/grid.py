"""Turn the rows of a text file or a sheet into a table, without its titles, gaps and totals."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.common.messages import Caution, Location, Note, counted, hint, joined, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import BLANK_MARKS, folded, is_date, is_number, number, spell
from rosenblatt.io.column import Column, number_array, to_numpy, utf8_bytes
from rosenblatt.io.formats.layout import GridLayout, Row, find_layout, first_filled, is_blank
from rosenblatt.io.table import Table, repeated_names

# These words go into patterns for both ``re`` and Arrow.
_TOTAL_WORDS = (
    r"(?:grand[ -]?|sub[ -]?|sous-)?tota(?:l|le|ls|les|al|ux)|sum|summa|suma|soma|razem|toplam"
    r"|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt|(?:gesamt)?ergebnis|celkem|итого?|всего"
)
_CJK_TOTAL_WORDS = "[合总總総小共][计計]|汇总|匯總|集計|[합소총]계"
_AVERAGE_WORDS = "average|mean|平均值?"
#: A cell that says no more than that its row holds totals.
_TOTAL = (
    rf"(?i)^(?:(?:{_TOTAL_WORDS})(?: \(.*\)| for .*| general| général)?|{_CJK_TOTAL_WORDS})[:：]?$"
)
_AVERAGE = re.compile(f"(?i)(?:{_AVERAGE_WORDS})[:：]?")
#: A cell that may name a row of totals, such as "North Total", if the row's numbers bear it out.
_MAY_BE_TOTAL = (
    rf"(?i)(?:^|[ *(_-])(?:{_TOTAL_WORDS})(?:$|[ *:：()_-])|{_CJK_TOTAL_WORDS}|[合总小][ 　]+计"
    rf"|^(?:{_AVERAGE_WORDS})[:：]?$"
)
#: Unlike "Total" or "Total Care", these are the names of no brand.
_PLAIN_SUBTOTAL = re.compile(rf"(?i)(?:sub|grand)[ -]?total|\S total$|{_CJK_TOTAL_WORDS}")
_MAX_FOOTER_ROWS = 10
#: A cell that is the sum of fewer numbers than these may be so by chance.
_MIN_SUMMED = 3
#: A cell that is the sum of this many numbers, and is larger than each, is not so by chance.
_MIN_SUMMED_FOR_PROOF = 10
#: By this share a total may differ from the sum of numbers that were rounded for display.
_SUM_TOLERANCE = 1e-3
_MEAN_TOLERANCE = 1e-2
# The word of a total is sought in the first few columns, and only in short cells.
_COLUMNS_SEARCHED = 5
_MAX_WORD_BYTES = 80
#: No more of a row's numbers than these are compared with the sums above them.
_COLUMNS_SUMMED = 30
#: Of the rows above a possible total, about this many cells are kept.
_CELLS_KEPT = 1_000_000
#: Once this many rows in turn had the word but not the sums, the table is searched no further.
_MAX_FALSE_TOTALS = 200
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

    def tables(self, batches: _Batches, guesses: list[str], is_ordinary: bool) -> Iterator[Table]:
        """The chunks of the table. ``guesses`` tell the user what the reader has guessed so far.

        They go unsaid if they are ordinary, and the layout is so too.
        """
        chunks = self._chunks_with_footer(batches, guesses, is_ordinary)
        totals = _Totals(self.options.levels)
        if self.options.skip != 0:
            chunks = filter(len, map(totals.remove_from, chunks))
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
        if totals.places:
            self._note_left_out(totals.remark())
        last_total = totals.places[-1].line if totals.places else None
        held = _without_footer(held, self.options.levels, last_total, self._note_left_out)
        self._check_no_lone_cells(held)
        yield held

    def _note_left_out(self, text: str) -> None:
        """A caller who gets fewer predictions than the file has rows must be warned."""
        self.note(text if self.options.levels is None else Caution(text))

    def _check_no_lone_cells(self, chunk: Table) -> None:
        if self._lone_cells:
            line, error = self._lone_cells[0]
            if line <= chunk.lines[-1]:
                raise error

    def _chunks_with_footer(
        self, batches: _Batches, guesses: list[str], is_ordinary: bool
    ) -> Iterator[Table]:
        """Find the layout from the first rows, and make a chunk of each batch."""
        top, blanks_at_top = _first_rows(batches)
        layout = find_layout(top.rows, top.lines, self.source, self.options)
        if not (is_ordinary and layout.is_ordinary):
            self._note_guesses(guesses + layout.guesses, layout)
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

    def _note_guesses(self, guesses: list[str], layout: GridLayout) -> None:
        if not guesses:
            return
        file = Location(self.source)
        remark = tr("{file} is read with {how}.", file=file, how=joined(guesses))
        skips_rows_below_header = layout.start > layout.titles + 1
        if skips_rows_below_header:
            self._note_left_out(remark)
        else:
            self.note(remark)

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


# Totals amid the table


class _Totals:
    """Finds the rows that have a word such as "Total" and the sums of the rows above them.

    No number is parsed until a row has such a word, so other tables cost next to nothing.
    """

    def __init__(self, levels: frozenset[str] | None) -> None:
        self._levels = levels or frozenset()
        #: Where the totals stand that were found so far.
        self.places: list[Location] = []
        self._first_word = ""
        #: For each word that was met, whether every row with it held totals.
        self._is_always_total: dict[str, bool] = {}
        #: The rows since the last total, in pieces. The earliest of very many are forgotten.
        self._group: list[Table] = []
        self._has_forgotten = False
        #: The earlier totals that no later one has summed yet.
        self._subtotals: list[Row] = []
        self._n_false = 0
        #: How many rows of the group follow its last row that had the word but not the sums.
        self._n_after_false = 0

    def remove_from(self, chunk: Table) -> Table:
        """The next chunk of the table without its totals."""
        if self._n_false >= _MAX_FALSE_TOTALS:
            return chunk
        found = []
        start = 0
        for place, word in _possible_totals(chunk):
            # A model's level is data, whatever the other rows hold.
            if folded(word) in self._levels:
                continue
            self._add_to_group(chunk.take(slice(start, place)))
            start = place
            row = [column.cell(place) for column in chunk.columns.values()]
            is_total = self._closes_group(row, word)
            self._is_always_total[word] = is_total and self._is_always_total.get(word, True)
            if is_total:
                found.append(place)
                self.places.append(chunk.place(place))
                self._first_word = self._first_word or word
                self._group = []
                self._has_forgotten = False
                self._n_false = 0
                start = place + 1
            else:
                self._n_false += 1
                self._n_after_false = -1  # That row itself is still to be added.
                if self._n_false >= _MAX_FALSE_TOTALS:
                    break
        self._add_to_group(chunk.take(slice(start, None)))
        return chunk.take(np.delete(np.arange(len(chunk)), found)) if found else chunk

    def remark(self) -> str:
        """A sentence on the totals that were left out."""
        first, *later = self.places
        start = f"{first} holds totals ({quoted(self._first_word, 30)})"
        if not later:
            return f"{start}, and is left out."
        lines = ", ".join(str(place.line) for place in later[:5])
        if len(later) > 5:
            lines += f" and {len(later) - 5:,} more"
        others = f"does {first.unit}" if len(later) == 1 else f"do {first.unit}s"
        return f"{start}, as {others} {lines}. They are left out " + hint("({skip=0} keeps them).")

    def _add_to_group(self, rows: Table) -> None:
        if not len(rows):
            return
        self._n_after_false += len(rows)
        if self._group and _share_values(self._group[-1], rows):
            rows = _rejoined(self._group.pop(), rows)
        self._group.append(rows)
        while sum(map(len, self._group[1:])) * len(rows.columns) > _CELLS_KEPT:
            del self._group[0]
            self._has_forgotten = True

    def _closes_group(self, row: Row, word: str) -> bool:
        """Whether ``row`` sums up the rows since the last total, alone or with earlier totals."""
        if _AVERAGE.fullmatch(word):
            follows_total = bool(self._subtotals) and not self._group
            return follows_total
        places = [place for place, cell in enumerate(row) if is_number(cell)][:_COLUMNS_SUMMED]
        if not places:
            return False
        is_marked = self._is_marked(row, word)
        for mark in ".,":
            if any(number(row[place], mark) is None for place in places):
                continue
            stated = _numbers_of_rows([row], places, mark)[0]
            terms = self._group_numbers(places, mark)
            # A total that was missed must not spoil the sums of all the later ones.
            latest = terms[max(0, len(terms) - self._n_after_false) :]
            is_proven = _has_long_sum(stated, latest) or self._exceeds_kept_rows(stated, terms)
            if is_proven or _are_sums(stated, terms, is_marked):
                self._subtotals.append(row)
                return True
            subtotals = _numbers_of_rows(self._subtotals, places, mark)
            first = _first_summed(stated - terms.sum(axis=0), subtotals)
            if _are_sums(stated, np.vstack([subtotals[first:], terms]), is_marked):
                self._subtotals[first:] = [row]
                return True
        return False

    def _is_marked(self, row: Row, word: str) -> bool:
        """Whether a row looks like no data, whatever its numbers.

        Its word is no thing's name, or has only named totals so far. Or else the row lacks words
        that the one above has.
        """
        if _PLAIN_SUBTOTAL.search(word) or self._is_always_total.get(word):
            return True
        if not self._group:
            return False
        columns = self._group[-1].columns.values()
        above = [column.cell(-1) for column in columns]
        pairs = zip(row, above, strict=True)
        return any(other and not cell and not is_number(other) for cell, other in pairs)

    def _group_numbers(self, places: list[int], mark: str) -> np.ndarray:
        """The numbers of the rows since the last total, in the columns at ``places``."""
        pieces = [np.zeros((0, len(places)))]
        for rows in self._group:
            columns = list(rows.columns.values())
            pieces.append(np.column_stack([_numbers(columns[place], mark) for place in places]))
        return np.vstack(pieces)

    def _exceeds_kept_rows(self, stated: np.ndarray, terms: np.ndarray) -> bool:
        """Whether the group is too long to sum, but a cell is above the sum of all that is kept."""
        if not self._has_forgotten:
            return False
        sums = np.abs(terms).sum(axis=0)
        is_long_sum = sums > _MIN_SUMMED_FOR_PROOF * np.abs(terms).max(axis=0)
        return bool((is_long_sum & (stated > sums)).any())


def _share_values(above: Table, below: Table) -> bool:
    """Whether two tables were taken from one chunk."""
    name = above.names[0]
    return above.columns[name].values is below.columns[name].values


def _rejoined(above: Table, below: Table) -> Table:
    """Two pieces of one chunk as one, which still shares the chunk's values and what is cached."""
    columns = {}
    for name, column in above.columns.items():
        codes = np.concatenate([column.codes, below.columns[name].codes])
        columns[name] = replace(column, codes=codes)
    return replace(above, columns=columns, lines=np.concatenate([above.lines, below.lines]))


def _possible_totals(table: Table) -> Iterator[tuple[int, str]]:
    """The rows that have a word for a total, each as its number and its first such cell."""
    columns = list(table.columns.values())[:_COLUMNS_SEARCHED]
    has_word = np.array([_names_total(column) for column in columns])
    for place in np.flatnonzero(has_word.any(axis=0)).tolist():
        column = columns[int(has_word[:, place].argmax())]
        yield place, column.cell(place)


def _names_total(column: Column) -> np.ndarray:
    """Whether each row's cell may name a total."""
    is_match = np.zeros(len(column.values), bool)
    has_letters = column.is_text and utf8_bytes(column.values).max(initial=0) >= ord("A")
    if has_letters:
        sizes = to_numpy(pc.binary_length(column.values))
        short = np.flatnonzero(sizes <= _MAX_WORD_BYTES)
        cells = column.values.take(number_array(short))
        is_match[short] = to_numpy(pc.match_substring_regex(cells, _MAY_BE_TOTAL))
    return is_match[column.codes]


def _are_sums(stated: np.ndarray, terms: np.ndarray, is_marked: bool) -> bool:
    """Whether a row's numbers are the sums of the columns of ``terms``, and not by chance.

    Some may be means or ratios instead. A row that ``is_marked`` as no data needs less proof.
    """
    if not len(terms):
        return False
    if _has_long_sum(stated, terms):
        return True
    is_sum = np.isclose(stated, terms.sum(axis=0), rtol=_SUM_TOLERANCE)
    is_mean = np.isclose(stated, terms.mean(axis=0), rtol=_MEAN_TOLERANCE)
    # That zeros add up to zero says nothing.
    is_judged = ~is_sum | (stated != 0)
    n_fitting = np.count_nonzero((is_sum | is_mean) & is_judged)
    if 2 * n_fitting <= np.count_nonzero(is_judged):
        return False
    if is_marked and is_sum.all():
        return True

    # Small whole numbers often add up by chance, so they must do so in more ways.
    is_telling = _is_telling_sum(stated, terms)
    is_small_whole = (np.abs(stated) < 100) & (stated == stated.round())
    if (is_telling & ~is_small_whole).any():
        return True
    has_enough_terms = np.count_nonzero(terms[:, is_telling]) >= _MIN_SUMMED
    return bool(is_sum.all() and has_enough_terms)


def _has_long_sum(stated: np.ndarray, terms: np.ndarray) -> bool:
    """Whether one of a row's numbers is the sum of so many that the others need not fit."""
    is_long = np.count_nonzero(terms, axis=0) >= _MIN_SUMMED_FOR_PROOF
    return bool((is_long & _is_telling_sum(stated, terms)).any())


def _is_telling_sum(stated: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Whether each number is the sum of its column of ``terms``, and is larger than each term."""
    is_sum = np.isclose(stated, terms.sum(axis=0), rtol=_SUM_TOLERANCE)
    return is_sum & (np.abs(stated) > np.abs(terms).max(axis=0, initial=0))


def _first_summed(rest: np.ndarray, subtotals: np.ndarray) -> int:
    """From which of the subtotals on their sums fit the most numbers of ``rest``."""
    if not len(subtotals):
        return 0
    sums_to_end = np.cumsum(subtotals[::-1], axis=0)[::-1]
    n_fitting = np.isclose(rest, sums_to_end, rtol=_SUM_TOLERANCE).sum(axis=1)
    return int(n_fitting.argmax())


def _numbers(column: Column, mark: str) -> np.ndarray:
    """Each row's number under a decimal mark. A cell that is none counts as 0."""
    return column.cached(_numbers_of_values, mark)[column.codes]


def _numbers_of_values(column: Column, mark: str) -> np.ndarray:
    if not column.is_text and not column.is_dates:
        return _summable(to_numpy(column.values))
    if column.is_text and mark == ".":
        # Arrow is much quicker, but it reads only plain numbers.
        with suppress(pa.ArrowInvalid):
            return _summable(to_numpy(column.values.cast(pa.float64())))
    return _numbers_of_cells(column.texts(), mark)


def _numbers_of_rows(rows: list[Row], places: list[int], mark: str) -> np.ndarray:
    cells = [row[place] for row in rows for place in places]
    return _numbers_of_cells(cells, mark).reshape(len(rows), len(places))


def _numbers_of_cells(cells: list[str], mark: str) -> np.ndarray:
    return _summable(np.array([number(cell, mark) for cell in cells], np.float64))


def _summable(numbers: np.ndarray) -> np.ndarray:
    """The numbers with 0 for each that is missing, or so large that a sum could overflow."""
    return np.where(np.abs(numbers) < 1e200, numbers, 0.0)


# The footer


def _without_footer(
    table: Table, levels: frozenset[str] | None, last_total: int | None, note: Note
) -> Table:
    """The last chunk without its footer, which is rows of totals and then footnotes.

    A row that may be data never counts as part of the footer. ``levels`` are those of a model's
    categories, or None in training. ``last_total`` is the line of the last total that is left out
    already.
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

    has_totals = end < footnotes_start or (last_total or 0) > table.lines[end - 1]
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
    if re.match(_TOTAL, word) or _AVERAGE.fullmatch(word):
        # If other rows have the word too, it is a value like any other.
        is_unique = columns[row.index(word)].holds(word).sum() == 1
        if not (is_unique and any(map(is_number, row))):
            return False
        return bool(_AVERAGE.fullmatch(word)) or not _is_like_data(table, place, row)

    filled = [(column, cell) for column, cell in zip(columns[1:], row[1:], strict=True) if cell]
    if not by_sums or len(filled) < 2:
        return False
    if is_number(row[0]) or columns[0].holds(row[0]).sum() > 1:
        return False
    for column, cell in filled:
        if not is_number(cell) or not _is_sum(cell, column.cells(slice(place))):
            return False
    return True


def _is_like_data(table: Table, place: int, row: Row) -> bool:
    """Whether a row has all its cells, and no number of it is far above those of the other rows."""
    if any(cell in BLANK_MARKS for cell in row):
        return False
    for column, cell in zip(table.columns.values(), row, strict=True):
        if not is_number(cell):
            continue
        mark = "," if number(cell, ".") is None else "."
        sizes = np.abs(_numbers(column, mark))
        above = sizes[:place]
        # A sum is beyond the largest of its terms, and a row of data is seldom near their sum.
        if sizes[place] > max(above.max(), above.sum() / 2):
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
