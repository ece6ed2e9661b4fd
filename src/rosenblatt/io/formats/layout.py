"""Where a grid of cells has its title rows, its header and its data."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import counted, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.cells import BLANK_MARKS, MISSING, folded, is_date, is_number, name_key, number
from rosenblatt.io.table import distinct_names, plain_names

Row = list[str]

_HEADER_GUESSES = ("no header ({header=True})", "a header ({header=False})")
_BRACKETED = re.compile(r"[(\[（].*[)\]）]")
_MAX_TITLE_ROWS = 50
_COLUMNS_JUDGED = 200
_ROWS_JUDGED = 100


@dataclass(frozen=True)
class Layout:
    names: list[str]
    named: bool
    titles: int  # rows above the header, or above the data where there is none
    start: int  # rows before the data, the header included
    guesses: list[str]
    has_row_names: bool  # in a first column, which is to be left out


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def find_layout(rows: list[Row], lines: list[int], source: str, options: ReadOptions) -> Layout:
    """Judge the first rows of a source, of which none is blank."""
    if not rows:
        raise NoRowsError(f"{source} has no rows{' after those skipped' if options.skip else ''}.")
    rows = [[cell.strip() for cell in row] for row in rows[: _MAX_TITLE_ROWS + 10 * _ROWS_JUDGED]]
    titles = 0 if options.skip is not None else _title_rows(rows, options)
    first, body = rows[titles], rows[titles + 1 :]
    if len(first) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(first):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Data this wide belongs in a LIBSVM file."
        )
    if has_row_names := _has_row_names(first, body, options):
        first, options = ["\0", *first], replace(options, header=True)
    # A separator at the end of every line makes no column.
    width = max(1, _filled_width(first), *(_filled_width(row[: len(first)]) for row in body))
    if options.expected and len(first) in map(len, options.expected.layouts()):
        width = len(first)
    named = _is_header(first, body, options) if options.header is None else options.header
    guesses: list[str] = [] if options.header is not None else [hint(_HEADER_GUESSES[named])]
    if has_row_names:
        guesses.append("a header, and the rows' names in the first column left out")
    if titles:
        title = quoted(next(filter(None, rows[0])), 30)
        guesses.append(
            counted(lines[titles] - 1, "line") + hint(" skipped ({skip}), from ") + title
        )
    names = distinct_names(first[:width]) if named else plain_names(width)
    has_units = named and options.skip != 0 and _are_units(body)
    if has_units:
        guesses.append(
            hint(f"the units in line {lines[titles + 1]} skipped ({{skip=0}} keeps them)")
        )
    return Layout(names, named, titles, titles + named + has_units, guesses, has_row_names)


def _are_units(body: list[Row]) -> bool:
    """Whether the first row has nothing but brackets, dashes and words that stand over numbers."""
    if len(body) < 3 or any(map(_is_value, body[0])) or len(body[0]) != len(body[1]):
        return False
    over_numbers, _, new, recurring = _votes(body[0], body[1:])
    brackets = sum(bool(_BRACKETED.fullmatch(cell)) for cell in body[0])
    signs = over_numbers + brackets + body[0].count("-")
    is_data = recurring or any(cell and cell.casefold() in MISSING for cell in body[0])
    return any(map(is_number, body[1])) and not is_data and new <= brackets and signs > 1


def _has_row_names(first: Row, body: list[Row], options: ReadOptions) -> bool:
    """R's ``write.table`` starts each row with its name, and gives that column no header."""
    is_short = bool(body) and all(len(row) == len(first) + 1 for row in body[:_ROWS_JUDGED])
    if options.header is False or not is_short or not any(row[-1] for row in body):
        return False
    names, rest = [row[0] for row in body], [row[1:] for row in body]
    is_distinct = all(names) and len(set(names)) == len(names)
    return is_distinct and all(first) and (options.header or _is_header(first, rest, options))


def _filled_width(row: Row) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _title_rows(rows: list[Row], options: ReadOptions) -> int:
    """How many rows stand above the table. A row that may be data never counts as one."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("#"))
    width = max(widths, key=lambda size: (widths[size], size), default=1)
    if width == 1:
        return 0
    titles = 0
    for place, row in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        is_words = not any(map(is_number, row))
        is_lone = is_words and row[0] and _filled(row) == 1 and _filled(rows[-1]) > 1
        if len(row) != width and (is_lone or row[0].startswith("#")):
            titles = place + 1 if titles == place else titles
        elif len(row) == width and 2 * _filled(row) > width and not _groups_names(rows[place:]):
            is_header = options.header is not False and _is_header(row, rows[place + 1 :], options)
            has_gap = any(len(above) != width for above in rows[titles:place])
            # A short row above a header is a title. Above data, it may be a ragged row.
            return (
                place if is_header and (_is_surely_header(rows[place:]) or not has_gap) else titles
            )
        elif is_lone and width > 2 and titles == place and is_number(rows[-1][0]):
            titles = place + 1
    return titles


def _is_surely_header(rows: list[Row]) -> bool:
    return not any(map(is_number, rows[0])) or _votes(rows[0], rows[1:])[0] > 0


def _groups_names(rows: list[Row]) -> bool:
    """Whether the first row has a few words that span the header below it."""
    fewer = len(rows) > 2 and _filled(rows[0]) < _filled(rows[1])
    no_numbers = fewer and not any(map(is_number, rows[0] + rows[1]))
    return no_numbers and bool(rows[1][0]) == bool(rows[2][0]) and _votes(rows[1], rows[2:])[0] > 0


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _votes(first: Row, body: list[Row]) -> tuple[int, int, int, int]:
    """Cells of ``first``: words over numbers, numbers over numbers, new words, recurring words."""
    over_numbers = numbers = new = recurring = 0
    body = [row for row in body if len(row) >= _filled_width(first)]
    places = range(_filled_width(first))
    for place in sorted({*places[: _COLUMNS_JUDGED - 1], *places[-1:]}):
        cell = first[place]
        if cell.casefold() in BLANK_MARKS:
            continue
        below = [row[place] for row in body if row[place].casefold() not in BLANK_MARKS]
        judged = below[:_ROWS_JUDGED]
        if _is_value(cell):
            numbers += 1
        elif 2 * sum(map(_is_value, judged)) > len(judged):
            over_numbers += 1
        elif folded(cell) in map(folded, set(below)):
            recurring += 1
        else:
            new += 1
    return over_numbers, numbers, new, recurring


def _is_header(first: Row, body: list[Row], options: ReadOptions) -> bool:
    expected = options.expected
    if expected and expected.used:
        names = set(map(name_key, expected.header))
        shared = sum(name_key(cell) in names for cell in first)
        if 2 * shared >= min(len(first), len(expected.used)):
            return True
    if (
        first[:1] == [""]
        and all(first[1:])
        and body
        and body[0][:1] == ["0"]
        and first[1:2] == ["0"]
    ):
        return True  # a frame saved with its index and without names
    # A header that comes again, as where files were joined, is no evidence against itself.
    over_numbers, numbers, new, recurring = _votes(first, [row for row in body if row != first])
    has_names = bool(over_numbers + new)
    if _counts_up(first, body, has_names) or (
        has_names and not recurring and _is_scale(first, body)
    ):
        return True
    if over_numbers or numbers:
        return over_numbers > 0 and over_numbers + new >= numbers + recurring
    if expected and not expected.named:
        return len(first) > 1 and len(body) > 20 and not recurring
    return not recurring and max(map(len, first)) <= 100


def _counts_up(first: Row, body: list[Row], has_names: bool) -> bool:
    """Whether the names are 0, 1, 2 or 2019, 2020, 2021, over cells that are unlike them."""
    places = [place for place, cell in enumerate(first) if cell.isdecimal() and len(cell) < 7]
    values = [int(first[place]) for place in places]
    if len(values) < 2 or values != list(range(values[0], values[0] + len(values))):
        return False
    if len(values) < sum(map(is_number, first)):
        return False
    rows = [row for row in body[:_ROWS_JUDGED] if len(row) > places[-1]]
    unlike = [
        2
        * sum(
            not row[place].isdecimal() or (len(row[place]) < 4 <= len(first[place])) for row in rows
        )
        > len(rows)
        > 4
        for place in places
    ]
    return sum(unlike) >= 2 and (has_names or (values[0] == 0 and len(values) == len(first) > 2))


def _is_scale(first: Row, body: list[Row]) -> bool:
    """Whether the numbers rise or fall, as wavelengths do, and are unlike the cells below them."""
    rows = [row for row in body[:_ROWS_JUDGED] if len(row) >= len(first)]
    places = [place for place, cell in enumerate(first[:_COLUMNS_JUDGED]) if is_number(cell)]
    values, unlike = [_value(first[place]) for place in places], 0
    is_ordered = values in (sorted(set(values)), sorted(set(values), reverse=True))
    if len(values) < 2 or len(rows) < 2 or not is_ordered:
        return False
    for place, value in zip(places, values, strict=True):
        below = [_value(row[place]) for row in rows if is_number(row[place])] or [value]
        is_far = abs(value) > 10 * max(map(abs, below)) or 10 * abs(value) < min(map(abs, below))
        is_whole = first[place].isdecimal() and len(below) > 3
        unlike += is_far or (is_whole and not any(row[place].isdecimal() for row in rows))
    return unlike > 0.75 * len(values)


def _value(cell: str) -> float:
    value = number(cell, ".")
    return (number(cell, ",") or 0) if value is None else value
