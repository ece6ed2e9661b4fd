"""CSV, TSV and the like: the dialect, and lines split by Arrow or by the csv module."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rosenblatt.common.limits import MAX_CELL_CHARACTERS
from rosenblatt.common.messages import Location, Note, hint, translated
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import TEXT, Column, text_array
from rosenblatt.io.formats.grid import Grid, Records, Split
from rosenblatt.io.source import Source, count_lines, split_lines
from rosenblatt.io.table import Schema, Table

_MIN_LINES = 50  # below this, the calls for each column cost more than they save


def regular_columns(
    block: str, shape: tuple[int, int], sep: str, quote: str
) -> list[Column] | None:
    """The columns as text, if each line is one whole row and any quotes enclose a whole cell."""
    if shape[0] < _MIN_LINES or sep in " \0" or not sep.isascii() or block[0] == "\ufeff":
        return None
    whole, ends = text_array([block]), rf"\x{ord(sep):02x}\r\n"
    cell = rf"(?:{quote}(?:[^{quote}\r\n]|{quote}{quote})*{quote}|[^{quote}{ends}]*)"
    if (
        quote in block
        and not pc.match_substring_regex(whole, f"^{cell}(?:[{ends}]{cell})*$")[0].as_py()
    ):
        return None
    content, names = whole.buffers()[2], list(map(str, range(shape[1])))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(
                column_names=names, block_size=content.size + 1, use_threads=False
            ),
            arrow_csv.ParseOptions(delimiter=sep, quote_char=quote),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    if len(table.column(0).chunk(0)) != shape[0]:  # blank lines, which Arrow passes over
        return None
    cells = [column.chunk(0) for column in table.columns]
    if max(pc.max(pc.binary_length(each)).as_py() for each in cells) > MAX_CELL_CHARACTERS:
        return None
    return list(map(Column.of, cells))


_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_RARE_SEPARATORS = ":~^\x01\x1f，；"
_ONE_COLUMN = "\0"  # a separator that no text has
_OTHER_QUOTING = re.compile(r"'\W{1,2}'" + r'|\\"')  # 'a','b' or a quote after a backslash
_SAMPLE_CHARACTERS = 16_384
_COLUMNS_A_BLOCK, _MAX_BLOCKS_JOINED = 500, 20
_MAX_THREADS = 8  # one thread decodes the text, and feeds no more


def _private_csv() -> Any:
    """The parser loaded anew, since its limit on cells is otherwise the whole process's."""
    spec: Any = find_spec(csv.reader.__module__)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARACTERS)
    return module


_csv = _private_csv()


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    blocks, line, skip = source.blocks(options.encoding), 1, options.skip or 0
    first: list[str] = []
    for first in map(split_lines, blocks):
        cut = min(skip + 1 - line, len(first))
        first, line = first[cut:], line + cut
        if first:
            break
    sep = options.sep
    if first and (told := re.fullmatch(r'"?sep=(.)"?\s*', first[0])):  # Excel's own hint
        first, line, sep = first[1:], line + 1, sep or told[1]
    dialect = _dialect("".join(first)[:_SAMPLE_CHARACTERS], sep, options)
    guesses: list[str] = []
    if not sep:
        between = _SEPARATORS.get(dialect["delimiter"], repr(dialect["delimiter"]))
        guesses = [
            translated("one column" if dialect["delimiter"] == _ONE_COLUMN else between)
            + hint(" ({sep})")
        ]
    grid = Grid(source.name, dialect["delimiter"].strip(_ONE_COLUMN), options, note)
    return grid.tables(
        _Splitter(grid, dialect, chain(["".join(first)], blocks), line).batches(), guesses
    )


def _dialect(sample: str, sep: str | None, options: ReadOptions) -> dict[str, Any]:
    sample = re.sub(r"\r\n?", "\n", sample)
    sample = (
        sample[: sample.rfind("\n") + 1]
        if len(sample) > _SAMPLE_CHARACTERS // 2 and "\n" in sample[1:]
        else sample
    )
    lines = [line.strip(" ") for line in sample.split("\n") if line.strip()]
    # A separator is in most lines. Spaces come last, since words and padding have them too.
    offers = (
        [sep]
        if sep
        else [
            mark
            for mark in [*_SEPARATORS, *_RARE_SEPARATORS]
            if 2 * sum(mark in line for line in lines) >= len(lines) > 0
        ]
    )
    offers = [mark for mark in offers if mark in "\t;|,"] or offers
    offers = offers or [mark for mark in "\t;|," if lines and mark in lines[0] and '"' in sample]
    if options.expected and lines and len(offers) > 1:
        offers = [mark for mark in offers if _fits(lines[0], mark, options.expected)] or offers
    found = None
    if len(offers) > 1 or (offers and _OTHER_QUOTING.search(sample)):
        from clevercsv import Detector  # slow to import, so only where there is a choice

        found = Detector().detect("\n".join(lines), delimiters=offers)
    if not sep:
        sep = found.delimiter if found and found.delimiter in offers else [*offers, _ONE_COLUMN][0]
        sep = _ONE_COLUMN if _is_one_column(lines, sep, options) else sep
    is_single = found and found.quotechar == "'" and '"' not in sample
    return {
        "delimiter": sep,
        "quotechar": "'" if is_single and re.search(f"'{re.escape(sep)} ?'", sample) else '"',
        "escapechar": "\\" if found and found.escapechar == "\\" and '\\"' in sample else None,
        "skipinitialspace": True,
        "strict": True,
    }


def _fits(line: str, sep: str, schema: Schema) -> bool:
    """Whether ``sep`` cuts a first line into the columns that a model expects."""
    cells = next(_csv.reader([line[: MAX_CELL_CHARACTERS // 2]], delimiter=sep))
    if set(map(name_key, schema.used)) <= set(map(name_key, cells)):
        return True
    is_usual = sep == schema.separator or (schema.separator or "\0") not in line
    return not schema.named and is_usual and len(cells) in map(len, schema.layouts())


def _is_one_column(lines: list[str], sep: str, options: ReadOptions) -> bool:
    """Whether the separator is only the punctuation of a model's single column."""
    expected = options.expected
    if not (expected and len(expected.used) == 1 and lines):
        return False
    name = name_key(expected.used[0])
    if name_key(lines[0].strip('"')) == name:
        return True
    rows = list(_csv.reader(lines[:100], delimiter=sep, skipinitialspace=True))
    if any(name in map(name_key, row) for row in rows if len(row) > 1):
        return False
    if expected.separator == "" or (sep == " " and expected.separator not in (None, " ")):
        return sep != "\t"  # training's cells had spaces, or its lines were whole texts
    widths = {len(row) for row in rows}
    return (
        sep in ", "
        and not widths <= {len(expected.header)}
        and not widths <= {len(expected.header) - 1}
    )


class _Block(NamedTuple):
    text: str
    columns: list[Column] | None = None  # where each of its lines is a regular row


class _Splitter:
    """Lines into rows. A line whose quotes make no sense as CSV has them as plain text."""

    def __init__(
        self, grid: Grid, dialect: dict[str, Any], blocks: Iterator[str], line: int
    ) -> None:
        self._grid, self._dialect, self._line = grid, dialect, line
        self._texts, self._blocks = blocks, iter(list[_Block]())
        self._width = 0  # of the last row
        self._has_plain_quotes = False

    def batches(self) -> Iterator[Records | Split]:
        with closing(self._split_ahead(self._texts)) as self._blocks:  # which ends its threads
            yield from self._batches()

    def _batches(self) -> Iterator[Records | Split]:
        while block := next(self._blocks, None):
            if block.columns:
                count = len(block.columns[0].codes)
                yield Split(block.columns, self._line + np.arange(count))
                self._line, self._width = self._line + count, self._grid.width
                continue
            lines = split_lines(block.text)
            records = self._row_by_row(lines)
            self._line += len(lines)
            yield records

    def _split_ahead(self, texts: Iterator[str]) -> Generator[_Block]:
        """Once the width is known, threads split the coming blocks as if each began a row."""
        while not self._grid.width and (text := next(texts, None)) is not None:
            yield _Block(text)
        # Every column of a block costs some calls, so a wide table needs longer blocks.
        count = min(1 + self._grid.width // _COLUMNS_A_BLOCK, _MAX_BLOCKS_JOINED)
        joined = iter(lambda: "".join(islice(texts, count)), "")
        yield from in_order(self._split, joined, _MAX_THREADS if count == 1 else 1)

    def _split(self, text: str) -> _Block:
        if self._dialect["escapechar"] or not self._grid.width:
            return _Block(text)
        marks = self._dialect["delimiter"], self._dialect["quotechar"]
        return _Block(text, regular_columns(text, (count_lines(text), self._grid.width), *marks))

    def _row_by_row(self, lines: list[str]) -> Records:
        """``lines`` grows where a quoted cell runs past its end."""
        rows, starts, done, wanted = [], [], 0, len(lines)
        reader = None
        while done < wanted:
            reader = reader or _csv.reader(self._feed(lines, done), **self._dialect)
            before = reader.line_num
            try:
                row, used = next(reader), reader.line_num - before
                if used > 1 and self._are_rows(lines[done : done + used]):
                    row, used, reader = self._plain(lines, done), 1, None
            except _csv.Error as error:
                row, used, reader = self._plain(lines, done, error), 1, None
            rows.append(row)
            starts.append(self._line + done)
            self._width = len(row) or self._width
            done += used
        if done < len(lines):
            self._blocks = chain([self._split("".join(lines[done:]))], self._blocks)
            del lines[done:]
        return rows, starts

    def _feed(self, lines: list[str], place: int) -> Iterator[str]:
        while True:
            if place == len(lines):
                lines += split_lines(next(self._blocks, _Block("")).text)
            if place == len(lines):
                return
            yield lines[place]
            place += 1

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether lines that quotes would join are each a whole row, beyond chance."""
        sep = self._dialect["delimiter"]
        whole = self._width > 1 and all(line.count(sep) == self._width - 1 for line in lines)
        return whole and (sep == "\t" or self._has_plain_quotes or len(lines) > 8)

    def _plain(self, lines: list[str], place: int, error: Exception | None = None) -> list[str]:
        line, where = lines[place], Location(self._grid.source, self._line + place)
        sep, quote = self._dialect["delimiter"], re.escape(self._dialect["quotechar"])
        row = line.rstrip("\r\n").split(sep)
        if max(map(len, row)) > MAX_CELL_CHARACTERS:
            raise InputError(
                where, f": a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters."
            )
        unpadded = re.sub(f"(?<={quote}) +(?={re.escape(sep)}|\\s*$)", "", line)
        if error and unpadded != line:  # spaces after a closing quote
            try:
                return next(_csv.reader([unpadded], **self._dialect))
            except _csv.Error:
                pass
        if self._width > 1 and len(row) != self._width:
            is_long = sum(map(len, lines[place:])) > MAX_CELL_CHARACTERS
            too_long = f", or its cell is past the limit of {MAX_CELL_CHARACTERS:,} characters"
            raise InputError(
                where,
                f": a quote is not closed where its cell ends{too_long * is_long}. "
                "Inside quotes, write a quote twice.",
            )
        if not self._has_plain_quotes:
            self._grid.note(
                f"{where} has quotes that enclose no cell. Such quotes are read as text."
            )
        self._has_plain_quotes = True
        return row
