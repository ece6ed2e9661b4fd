"""Read CSV, TSV and other delimited text.

The dialect is guessed from the first lines. Arrow then splits each block whose lines are regular
rows, which is quick, and Python's ``csv`` module splits the other blocks.
"""

import csv
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rosenblatt.common.limits import MAX_CELL_CHARACTERS, WIDE_TABLE_COLUMNS
from rosenblatt.common.messages import Location, Note, hint, translated
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import TEXT, Column, text_array
from rosenblatt.io.formats.grid import ColumnBatch, Grid, RowBatch
from rosenblatt.io.source import Source, count_lines, split_lines
from rosenblatt.io.table import Schema, Table

_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_USUAL_SEPARATORS = "\t;|,"
_RARE_SEPARATORS = ":~^\x01\x1f，；"
#: The separator of a file with one column. No text has this character.
_ONE_COLUMN = "\0"
#: A first line such as "sep=;", by which Excel is told the separator.
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
#: A sign of unusual quoting: 'a','b', or a quote after a backslash.
_OTHER_QUOTING = re.compile(r"'\W{1,2}'" + r'|\\"')
#: How much text the dialect is guessed from.
_SAMPLE_CHARACTERS = 16_384

#: With fewer lines, Arrow's calls for each column cost more than they save.
_MIN_LINES_FOR_ARROW = 50
#: A wide table is split in longer blocks, each made of at most this many.
_MAX_BLOCKS_JOINED = 20
#: One thread decodes the text, and it cannot keep more threads than these busy.
_MAX_THREADS = 8


def _load_private_csv() -> ModuleType:
    """Load the ``csv`` module's parser anew, since its limit on cells is the whole process's."""
    spec = find_spec(csv.reader.__module__)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARACTERS)
    return module


_csv = _load_private_csv()


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks."""
    blocks = source.blocks(options.encoding)
    lines, first_line = _skip_lines(blocks, options.skip or 0)
    sep = options.sep
    excel_hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    if excel_hint:
        sep = sep or excel_hint[1]
        lines = lines[1:]
        first_line += 1

    first_block = "".join(lines)
    dialect = _guess_dialect(first_block, sep, options.expected)
    guesses = [] if sep else [_describe_separator(dialect.sep)]
    separator = "" if dialect.sep == _ONE_COLUMN else dialect.sep
    grid = Grid(source.name, separator, options, note)
    splitter = _Splitter(grid, dialect, chain([first_block], blocks), first_line)
    is_ordinary = bool(sep) or dialect.sep in (",", "\t")
    return grid.tables(splitter.batches(), guesses, is_ordinary)


def _skip_lines(blocks: Iterator[str], skip: int) -> tuple[list[str], int]:
    """Pass over ``skip`` lines. Give the rest of their block, and the number of its first line."""
    n_skipped = 0
    for block in blocks:
        lines = split_lines(block)
        cut = min(skip - n_skipped, len(lines))
        n_skipped += cut
        if cut < len(lines):
            return lines[cut:], n_skipped + 1
    return [], n_skipped + 1


def _describe_separator(sep: str) -> str:
    name = "one column" if sep == _ONE_COLUMN else _SEPARATOR_NAMES.get(sep, repr(sep))
    return translated(name) + hint(" ({sep})")


# The dialect


class _CsvReader(Protocol):
    """What ``csv.reader`` returns."""

    #: How many lines it has taken so far.
    line_num: int

    def __next__(self) -> list[str]: ...


@dataclass(frozen=True)
class _CsvDialect:
    """How a file separates and quotes its cells."""

    sep: str
    quote: str
    escape: str | None

    def reader(self, lines: Iterable[str]) -> _CsvReader:
        return _csv.reader(
            lines,
            delimiter=self.sep,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=True,
        )


def _guess_dialect(first_block: str, sep: str | None, expected: Schema | None) -> _CsvDialect:
    """Guess the quoting, and the separator unless it is given. ``expected`` is a model's schema."""
    sample = _sample_of(first_block)
    lines = [line.strip(" ") for line in sample.split("\n") if line.strip()]
    candidates = [sep] if sep else _candidate_separators(lines, expected)

    detected = None
    if len(candidates) > 1 or (candidates and _OTHER_QUOTING.search(sample)):
        # CleverCSV is slow to import, so it is asked only where there is a choice.
        from clevercsv import Detector

        detected = Detector().detect("\n".join(lines), delimiters=candidates)

    if not sep:
        sep = candidates[0] if candidates else _ONE_COLUMN
        if detected and detected.delimiter in candidates:
            sep = str(detected.delimiter)
        if expected and _is_one_column(lines, sep, expected):
            sep = _ONE_COLUMN

    # Unusual quoting is believed only if the sample plainly shows it.
    quote = '"'
    escape = None
    if detected:
        has_single_quotes = re.search(f"'{re.escape(sep)} ?'", sample)
        if detected.quotechar == "'" and has_single_quotes and '"' not in sample:
            quote = "'"
        if detected.escapechar == "\\" and '\\"' in sample:
            escape = "\\"
    return _CsvDialect(sep, quote, escape)


def _sample_of(block: str) -> str:
    """The start of a block, with LF as its line end."""
    sample = re.sub(r"\r\n?", "\n", block[:_SAMPLE_CHARACTERS])
    # The last line of a long sample may be cut short, so it is left out.
    if len(sample) > _SAMPLE_CHARACTERS // 2 and "\n" in sample[1:]:
        return sample[: sample.rfind("\n") + 1]
    return sample


def _candidate_separators(lines: list[str], expected: Schema | None) -> list[str]:
    """The characters that may separate the cells of these lines."""
    if not lines:
        return []
    # A separator is in at least half of the lines.
    candidates = []
    for mark in [*_SEPARATOR_NAMES, *_RARE_SEPARATORS]:
        if 2 * sum(mark in line for line in lines) >= len(lines):
            candidates.append(mark)
    # Spaces and rare marks count only if no usual one does, since words and padding have them too.
    usual = [mark for mark in candidates if mark in _USUAL_SEPARATORS]
    if usual:
        candidates = usual
    # If quoted cells run over many lines, the separator may show only in the first line.
    if not candidates and any('"' in line for line in lines):
        candidates = [mark for mark in _USUAL_SEPARATORS if mark in lines[0]]
    if expected and len(candidates) > 1:
        fitting = [mark for mark in candidates if _gives_expected_columns(lines[0], mark, expected)]
        if fitting:
            return fitting
    return candidates


def _gives_expected_columns(first_line: str, sep: str, expected: Schema) -> bool:
    """Whether ``sep`` cuts the first line into the columns that a model expects."""
    cells = next(_csv.reader([first_line[: MAX_CELL_CHARACTERS // 2]], delimiter=sep))
    if set(map(name_key, expected.used)) <= set(map(name_key, cells)):
        return True
    if expected.named:
        return False
    # Without names the number of cells decides, but training's own separator comes first.
    if expected.separator and expected.separator != sep and expected.separator in first_line:
        return False
    return any(len(cells) == len(layout) for layout in expected.layouts())


def _is_one_column(lines: list[str], sep: str, expected: Schema) -> bool:
    """Whether ``sep`` is only punctuation within the single column that a model uses."""
    if len(expected.used) != 1 or not lines:
        return False
    name = name_key(expected.used[0])
    if name_key(lines[0].strip('"')) == name:
        return True
    rows = list(_csv.reader(lines[:100], delimiter=sep, skipinitialspace=True))
    if any(name in map(name_key, row) for row in rows if len(row) > 1):
        return False

    # In training, each line may have been one whole text, or the cells may have had spaces.
    had_whole_lines = expected.separator == ""
    had_spaces_in_cells = sep == " " and expected.separator not in (None, " ")
    if had_whole_lines or had_spaces_in_cells:
        return sep != "\t"

    # Commas and spaces are punctuation, unless they give the columns with or without the label.
    widths = {len(row) for row in rows}
    n_columns = len(expected.header)
    has_expected_width = widths <= {n_columns} or widths <= {n_columns - 1}
    return sep in (",", " ") and not has_expected_width


# Splitting


class _TextBlock(NamedTuple):
    """Some whole lines, and their columns if Arrow could split them."""

    text: str
    columns: list[Column] | None = None


class _Splitter:
    """Splits blocks of lines into rows. Quotes that make no sense as CSV are read as plain text."""

    def __init__(
        self, grid: Grid, dialect: _CsvDialect, texts: Iterator[str], first_line: int
    ) -> None:
        self._grid = grid
        self._dialect = dialect
        self._texts = texts
        #: The blocks that are still to come. What is left of a block may be put back in front.
        self._blocks: Iterator[_TextBlock] = iter([])
        #: The number of the current block's first line.
        self._line = first_line
        self._last_row_width = 0
        self._has_plain_quotes = False

    def batches(self) -> Iterator[RowBatch | ColumnBatch]:
        """A batch for each block. The first ones are rows, until the grid knows its width."""
        # Closing the generator ends its threads.
        with closing(self._split_ahead()) as blocks:
            self._blocks = blocks
            while block := next(self._blocks, None):
                if block.columns:
                    n_rows = len(block.columns[0].codes)
                    yield ColumnBatch(block.columns, self._line + np.arange(n_rows))
                    self._line += n_rows
                    self._last_row_width = self._grid.width
                else:
                    yield self._split_row_by_row(split_lines(block.text))

    def _split_ahead(self) -> Generator[_TextBlock]:
        """Once the width is known, threads split the coming blocks as if each began a row."""
        while not self._grid.width:
            text = next(self._texts, None)
            if text is None:
                return
            yield _TextBlock(text)
        # Every column of a block costs some calls, so a wide table needs longer blocks.
        n_joined = min(1 + self._grid.width // WIDE_TABLE_COLUMNS, _MAX_BLOCKS_JOINED)
        threads = _MAX_THREADS if n_joined == 1 else 1
        yield from in_order(self._try_arrow, _joined_blocks(self._texts, n_joined), threads)

    def _try_arrow(self, text: str) -> _TextBlock:
        if self._dialect.escape or not self._grid.width:
            return _TextBlock(text)
        shape = (count_lines(text), self._grid.width)
        columns = regular_columns(text, shape, self._dialect.sep, self._dialect.quote)
        return _TextBlock(text, columns)

    def _split_row_by_row(self, lines: list[str]) -> RowBatch:
        """Split the rows that start in ``lines``. The last may run on into the next blocks."""
        rows = []
        starts = []
        n_own_lines = len(lines)
        done = 0
        reader = None
        while done < n_own_lines:
            if reader is None:
                reader = self._dialect.reader(self._lines_from(lines, done))
            taken_before = reader.line_num
            try:
                row = next(reader)
                n_taken = reader.line_num - taken_before
                if n_taken > 1 and self._are_whole_rows(lines[done : done + n_taken]):
                    row = self._split_plainly(lines, done, is_invalid=False)
                    n_taken = 1
                    reader = None  # It has read too far, so a new one starts at the next line.
            except _csv.Error:
                row = self._split_plainly(lines, done, is_invalid=True)
                n_taken = 1
                reader = None
            rows.append(row)
            starts.append(self._line + done)
            if row:
                self._last_row_width = len(row)
            done += n_taken

        if done < len(lines):
            # Lines were borrowed from later blocks. Those that are left over go back.
            left_over = self._try_arrow("".join(lines[done:]))
            self._blocks = chain([left_over], self._blocks)
        self._line += done
        return RowBatch(rows, starts)

    def _lines_from(self, lines: list[str], place: int) -> Iterator[str]:
        """The lines from ``place`` on. When they run out, the next block's are added to them."""
        while True:
            if place == len(lines):
                next_block = next(self._blocks, _TextBlock(""))
                lines += split_lines(next_block.text)
            if place == len(lines):
                return
            yield lines[place]
            place += 1

    def _are_whole_rows(self, lines: list[str]) -> bool:
        """Whether lines that quotes would join are each a whole row, and not just by chance."""
        sep = self._dialect.sep
        width = self._last_row_width
        if width <= 1 or any(line.count(sep) != width - 1 for line in lines):
            return False
        return sep == "\t" or self._has_plain_quotes or len(lines) > 8

    def _split_plainly(self, lines: list[str], place: int, is_invalid: bool) -> list[str]:
        """Split one line with its quotes as text. ``is_invalid`` if the csv module refused it."""
        line = lines[place]
        where = Location(self._grid.source, self._line + place)
        row = line.rstrip("\r\n").split(self._dialect.sep)
        if max(map(len, row)) > MAX_CELL_CHARACTERS:
            fault = f": a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters."
            raise InputError(where, fault)
        if is_invalid:
            mended = self._split_without_padding(line)
            if mended is not None:
                return mended

        if self._last_row_width > 1 and len(row) != self._last_row_width:
            fault = ": a quote is not closed where its cell ends"
            if sum(map(len, lines[place:])) > MAX_CELL_CHARACTERS:
                fault += f", or its cell is past the limit of {MAX_CELL_CHARACTERS:,} characters"
            raise InputError(where, f"{fault}. Inside quotes, write a quote twice.")
        if not self._has_plain_quotes:
            remark = f"{where} has quotes that enclose no cell. Such quotes are read as text."
            self._grid.note(remark)
            self._has_plain_quotes = True
        return row

    def _split_without_padding(self, line: str) -> list[str] | None:
        """The cells of a line whose only fault is spaces after a closing quote, or else None."""
        quote = re.escape(self._dialect.quote)
        sep = re.escape(self._dialect.sep)
        unpadded = re.sub(rf"(?<={quote}) +(?={sep}|\s*$)", "", line)
        if unpadded == line:
            return None
        try:
            return next(self._dialect.reader([unpadded]))
        except _csv.Error:
            return None


def _joined_blocks(texts: Iterator[str], count: int) -> Iterator[str]:
    """Join every ``count`` blocks into one."""
    while text := "".join(islice(texts, count)):
        yield text


def regular_columns(
    block: str, shape: tuple[int, int], sep: str, quote: str
) -> list[Column] | None:
    """Split a block with Arrow into columns of text. ``shape`` is its lines and their width.

    This gives None unless each line is one whole row and any quotes enclose a whole cell. Only
    then does Arrow surely give what the csv module would.
    """
    n_lines, width = shape
    if n_lines < _MIN_LINES_FOR_ARROW or sep in (" ", _ONE_COLUMN) or not sep.isascii():
        return None
    if block.startswith("\ufeff"):  # Arrow would drop it as a byte order mark.
        return None
    text = text_array([block])
    if quote in block and not _quotes_enclose_cells(text, sep, quote):
        return None

    content = text.buffers()[2]
    names = [str(place) for place in range(width)]
    reading = arrow_csv.ReadOptions(
        column_names=names, block_size=content.size + 1, use_threads=False
    )
    parsing = arrow_csv.ParseOptions(delimiter=sep, quote_char=quote)
    converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False)
    try:
        table = arrow_csv.read_csv(pa.BufferReader(content), reading, parsing, converting)
    except pa.ArrowInvalid:  # A row has another width.
        return None

    columns = [column.chunk(0) for column in table.columns]
    if len(columns[0]) != n_lines:  # Arrow has passed over blank lines.
        return None
    longest_cell = max(pc.max(pc.binary_length(cells)).as_py() for cells in columns)
    if longest_cell > MAX_CELL_CHARACTERS:
        return None
    return [Column.of(cells) for cells in columns]


def _quotes_enclose_cells(text: pa.Array, sep: str, quote: str) -> bool:
    """Whether every cell of the one block in ``text`` has no quote, or is quoted on one line."""
    cell_ends = rf"\x{ord(sep):02x}\r\n"
    quoted_cell = rf"{quote}(?:[^{quote}\r\n]|{quote}{quote})*{quote}"
    bare_cell = f"[^{quote}{cell_ends}]*"
    cell = f"(?:{quoted_cell}|{bare_cell})"
    return pc.match_substring_regex(text, f"^{cell}(?:[{cell_ends}]{cell})*$")[0].as_py()
