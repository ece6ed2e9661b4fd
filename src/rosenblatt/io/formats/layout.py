"""Guess where a grid of cells has its title rows, its header and its data."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import counted, hint, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.cells import BLANK_MARKS, MISSING, folded, is_date, is_number, name_key, number
from rosenblatt.io.table import distinct_names, plain_names

Row = list[str]

#: A unit in brackets, such as "(kg)".
_BRACKETED = re.compile(r"[(\[（].*[)\]）]")
#: The name of a first column that holds the names of the rows. No header has this character.
_ROW_NAMES = "\0"
#: What survey programs write below a header: Qualtrics' ids, or SurveyMonkey's kinds of answer.
_SURVEY_MARK = re.compile(r"\{\W*ImportId\W.*|QID\d+\S*|(?:Open-Ended )?Response")
_MAX_TITLE_ROWS = 50
#: How many rows below a header may describe its columns.
_MAX_DESCRIBING_ROWS = 3
#: In a first row of words, a longer cell than this is text, and not the name of a column.
_MAX_NAME_CHARACTERS = 100

# A guess looks at no more columns than these, and parses no more cells of each.
_COLUMNS_JUDGED = 200
_ROWS_JUDGED = 100
#: More rows are searched for filled cells, and for words that come again.
_ROWS_SEARCHED = 1000


@dataclass(frozen=True)
class GridLayout:
    """Where a table lies among the rows that are not blank."""

    names: list[str]
    #: Whether the names come from a header.
    named: bool
    #: How many rows stand above the header, or above the data if there is no header.
    titles: int
    #: How many rows stand above the data, with the header and the rows that describe it.
    start: int
    #: What was guessed, in phrases for the user.
    guesses: list[str]
    #: Whether the first column holds the names of the rows, and is to be left out.
    has_row_names: bool
    #: Whether it is a header of words and then the data, which no user needs to be told.
    is_ordinary: bool


class _HeaderEvidence(NamedTuple):
    """How many cells of a row are of each kind, when they are compared with the cells below."""

    #: Words above a column of numbers or dates. They speak strongly for a header.
    words_over_values: int
    #: Numbers or dates. They speak against a header.
    values: int
    #: Words that do not come again in their column. They speak for a header.
    new_words: int
    #: Words that come again in their column. They speak against a header.
    recurring_words: int


def find_layout(rows: list[Row], lines: list[int], source: str, options: ReadOptions) -> GridLayout:
    """Judge the first rows of a source, of which none is blank. ``lines`` are where they start."""
    if not rows:
        after = " after those skipped" if options.skip else ""
        raise NoRowsError(f"{source} has no rows{after}.")
    rows = [_stripped(row) for row in rows[: _MAX_TITLE_ROWS + _ROWS_SEARCHED]]
    titles = _count_title_rows(rows, options) if options.skip is None else 0
    first = rows[titles]
    body = rows[titles + 1 :]
    if len(first) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(first):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Data this wide belongs in a LIBSVM file."
        )

    guesses: list[str] = []
    has_row_names = _has_row_names(first, body, options)
    if has_row_names:
        first = [_ROW_NAMES, *first]
        named = True
        guesses.append("a header, and the rows' names in the first column left out")
    elif options.header is None:
        named = _count_survey_rows(body) > 0 or _is_header(first, body, options)
        guesses.append(hint("a header ({header=False})" if named else "no header ({header=True})"))
    else:
        named = options.header

    if titles:
        skipped = counted(lines[titles] - 1, "line")
        title = quoted(first_filled(rows[0]), 30)
        guesses.append(skipped + hint(" skipped ({skip}), from ") + title)

    start = titles + 1 if named else titles
    if named and options.skip != 0:
        n_describing, what = _describing_rows(body)
        if n_describing:
            where = f"line {lines[start]}"
            if n_describing > 1:
                where = f"lines {lines[start]} to {lines[start + n_describing - 1]}"
            guesses.append(f"the {what} in {where} skipped " + hint("({skip=0} keeps them)"))
            start += n_describing

    is_header_plain = named and not has_row_names and not any(map(is_number, first))
    is_ordinary = is_header_plain and start == 1
    width = _table_width(first, body, options)
    names = distinct_names(first[:width]) if named else plain_names(width)
    return GridLayout(names, named, titles, start, guesses, has_row_names, is_ordinary)


def _table_width(first: Row, body: list[Row], options: ReadOptions) -> int:
    """The number of columns. A separator at the end of every line makes no column."""
    if options.expected:
        expected_widths = [len(layout) for layout in options.expected.layouts()]
        if len(first) in expected_widths:
            return len(first)
    widths = [_filled_width(row[: len(first)]) for row in [first, *body]]
    return max(1, *widths)


def _has_row_names(first: Row, body: list[Row], options: ReadOptions) -> bool:
    """Whether each row starts with a name that has no header, as R's ``write.table`` writes it."""
    if options.header is False or not body:
        return False
    is_one_short = all(len(row) == len(first) + 1 for row in body[:_ROWS_JUDGED])
    # If the last cells are all empty, the rows only end in a separator.
    if not is_one_short or not any(row[-1] for row in body):
        return False
    row_names = [row[0] for row in body]
    are_distinct = len(set(row_names)) == len(row_names)
    if not (are_distinct and all(row_names) and all(first)):
        return False
    if options.header:
        return True
    return _is_header(first, [row[1:] for row in body], options)


# Rows that describe the columns


def _describing_rows(body: list[Row]) -> tuple[int, str]:
    """How many rows below the header describe the columns, and what to call them."""
    n_rows = _count_survey_rows(body)
    if n_rows:
        return n_rows, "survey's questions and ids"
    if _starts_with_units(body):
        return 1, "units"
    # Such rows would blur the evidence on each other, so each is compared with those below all.
    data = body[_MAX_DESCRIBING_ROWS:]
    for row in body[:_MAX_DESCRIBING_ROWS]:
        if not _describes(row, data):
            break
        n_rows += 1
    return n_rows, "descriptions of the columns"


def _count_survey_rows(body: list[Row]) -> int:
    """How many rows there are down to a survey program's row of ids, or 0 if there is none."""
    top = body[: _MAX_DESCRIBING_ROWS + 1]
    marked = [place for place, row in enumerate(top) if _is_survey_row(row)]
    if len(marked) != 1 or marked[0] == _MAX_DESCRIBING_ROWS:
        return 0
    # A row of mostly numbers above the ids is an answer, not a question.
    for row in top[: marked[0]]:
        if 2 * sum(map(_is_value, row)) >= _count_filled(row):
            return 0
    return marked[0] + 1


def _is_survey_row(row: Row) -> bool:
    n_marks = sum(1 for cell in row if _SURVEY_MARK.fullmatch(cell))
    return n_marks > 1 and 2 * n_marks > _count_filled(row)


def _describes(row: Row, data: list[Row]) -> bool:
    """Whether a row has only words, of which at least half could not be data in their columns."""
    cells = [cell for cell in row if cell]
    if any(map(_is_value, cells[:_COLUMNS_JUDGED])):
        return False
    # One word in many cells, such as "unknown", is a mark for a gap.
    has_gap_marks = any(cell.casefold() in BLANK_MARKS for cell in cells)
    if has_gap_marks or 2 * len(set(cells)) <= len(cells):
        return False
    data = [other for other in data[:_ROWS_JUDGED] if len(other) == len(row)]
    if len(data) < 2:
        return False
    evidence = _header_evidence(row, data)
    if evidence.recurring_words:
        return False

    n_questions = 0
    n_new_levels = 0
    for place, cell in enumerate(row[:_COLUMNS_JUDGED]):
        below = [other[place] for other in data if other[place]]
        if not cell or not below:
            continue
        if _is_question(cell) and not any(map(_is_question, below)):
            n_questions += 1
        elif 4 * len(set(below)) <= len(below) and not any(map(_is_value, below)):
            n_new_levels += 1
    n_sure = max(evidence.words_over_values, n_questions)
    n_signs = n_sure + n_new_levels
    return n_sure > 0 and n_signs > 1 and 2 * n_signs >= min(len(cells), _COLUMNS_JUDGED)


def _is_question(cell: str) -> bool:
    return len(cell) > 1 and cell.endswith(("?", "？"))


def _starts_with_units(body: list[Row]) -> bool:
    """Whether the row below the header has only brackets, dashes, and words above numbers."""
    if len(body) < 3:
        return False
    units = body[0]
    if any(map(_is_value, units)) or len(units) != len(body[1]):
        return False
    evidence = _header_evidence(units, body[1:])
    has_missing_value = any(cell and cell.casefold() in MISSING for cell in units)
    if evidence.recurring_words or has_missing_value or not any(map(is_number, body[1])):
        return False
    n_bracketed = sum(1 for cell in units if _BRACKETED.fullmatch(cell))
    n_signs = evidence.words_over_values + n_bracketed + units.count("-")
    return evidence.new_words <= n_bracketed and n_signs > 1


# Titles


def _count_title_rows(rows: list[Row], options: ReadOptions) -> int:
    """How many rows stand above the table. A row that may be data never counts as one."""
    width = _usual_width(rows)
    if width == 1:
        return 0
    # The rows so far that are surely titles. The count stops at the first that is not.
    titles = 0
    for place in range(min(_MAX_TITLE_ROWS, len(rows) - 1)):
        row = rows[place]
        is_lone_text = _is_lone_text(row) and _count_filled(rows[-1]) > 1
        is_comment = row[0].startswith("#")
        is_mostly_filled = len(row) == width and 2 * _count_filled(row) > width
        if len(row) != width and (is_lone_text or is_comment):
            if titles == place:
                titles += 1
        elif is_mostly_filled and not _starts_with_group_names(rows[place:]):
            return _titles_above(place, titles, rows, options)
        elif is_lone_text and width > 2 and titles == place and is_number(rows[-1][0]):
            # This title is padded to the table's width, and stands above a column of numbers.
            titles += 1
    return titles


def _titles_above(place: int, sure_titles: int, rows: list[Row], options: ReadOptions) -> int:
    """How many rows are titles, given that the table's first full row is at ``place``.

    Everything above a header is a title. But a short row above data may be a ragged row of data.
    """
    row = rows[place]
    below = rows[place + 1 :]
    if options.header is False or not _is_header(row, below, options):
        return sure_titles
    may_be_ragged = any(len(above) != len(row) for above in rows[sure_titles:place])
    if may_be_ragged and not _is_surely_header(row, below):
        return sure_titles
    return place


def _usual_width(rows: list[Row]) -> int:
    """The commonest width of the rows with several cells, and the larger one in a tie."""
    counts = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("#"))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _is_lone_text(row: Row) -> bool:
    """Whether only the first cell is filled, and is no number."""
    return bool(row[0]) and _count_filled(row) == 1 and not is_number(row[0])


def _starts_with_group_names(rows: list[Row]) -> bool:
    """Whether the first row has a few words that each span some columns of the header below it."""
    if len(rows) <= 2:
        return False
    groups = rows[0]
    header = rows[1]
    body = rows[2:]
    if _count_filled(groups) >= _count_filled(header) or any(map(is_number, groups + header)):
        return False
    start_alike = bool(header[0]) == bool(body[0][0])
    return start_alike and _header_evidence(header, body).words_over_values > 0


# The header


def _is_header(first: Row, body: list[Row], options: ReadOptions) -> bool:
    """Whether the first row holds the names of the columns."""
    expected = options.expected
    if expected and expected.used:
        known_names = set(map(name_key, expected.header))
        n_known = sum(name_key(cell) in known_names for cell in first)
        if 2 * n_known >= min(len(first), len(expected.used)):
            return True
    if _is_unnamed_frame(first, body):
        return True

    # A header that comes again, as where files were joined, is no evidence against itself.
    evidence = _header_evidence(first, [row for row in body if row != first])
    n_names = evidence.words_over_values + evidence.new_words
    if _counts_up(first, body, has_names=n_names > 0):
        return True
    if n_names and not evidence.recurring_words and _is_scale(first, body):
        return True
    if evidence.words_over_values:
        return n_names >= evidence.values + evidence.recurring_words
    if evidence.values or evidence.recurring_words:
        return False

    # The row has only words that do not come again, and they stand above words.
    if expected and not expected.named:
        return len(first) > 1 and len(body) > 20
    return max(map(len, first)) <= _MAX_NAME_CHARACTERS


def _is_surely_header(first: Row, body: list[Row]) -> bool:
    """Whether a row that passes for a header has no number, or has a word above numbers."""
    return not any(map(is_number, first)) or _header_evidence(first, body).words_over_values > 0


def _header_evidence(first: Row, body: list[Row]) -> _HeaderEvidence:
    """Compare the cells of ``first`` with their columns. Missing cells are passed over."""
    width = _filled_width(first)
    body = [row for row in body if len(row) >= width]
    places = list(range(width))
    if width > _COLUMNS_JUDGED:
        # The last column is often the label, so it is always judged.
        places = [*places[: _COLUMNS_JUDGED - 1], width - 1]

    words_over_values = 0
    values = 0
    new_words = 0
    recurring_words = 0
    for place in places:
        cell = first[place]
        if cell.casefold() in BLANK_MARKS:
            continue
        below = [row[place] for row in body if row[place].casefold() not in BLANK_MARKS]
        judged = below[:_ROWS_JUDGED]
        if _is_value(cell):
            values += 1
        elif 2 * sum(map(_is_value, judged)) > len(judged):
            words_over_values += 1
        elif folded(cell) in map(folded, set(below)):
            recurring_words += 1
        else:
            new_words += 1
    return _HeaderEvidence(words_over_values, values, new_words, recurring_words)


def _is_unnamed_frame(first: Row, body: list[Row]) -> bool:
    """Whether pandas saved this with its index and without names, so that both count from 0."""
    if not body:
        return False
    return first[:2] == ["", "0"] and all(first[1:]) and body[0][:1] == ["0"]


def _counts_up(first: Row, body: list[Row], has_names: bool) -> bool:
    """Whether the row's numbers count up, as 0, 1, 2 or years do, above cells that are unlike them.

    Unless the row also ``has_names``, only 0, 1, 2 and so on in all of its cells will do.
    """
    places = [place for place, cell in enumerate(first) if cell.isdecimal() and len(cell) < 7]
    values = [int(first[place]) for place in places]
    if len(values) < 2 or values != list(range(values[0], values[0] + len(values))):
        return False
    has_other_numbers = len(values) < sum(map(is_number, first))
    rows = [row for row in body[:_ROWS_JUDGED] if len(row) > places[-1]]
    if has_other_numbers or len(rows) <= 4:
        return False

    n_unlike_columns = 0
    for place in places:
        n_unlike = sum(_is_unlike_count(row[place], first[place]) for row in rows)
        if 2 * n_unlike > len(rows):
            n_unlike_columns += 1
    numbers_all_columns = values[0] == 0 and len(values) == len(first) and len(first) > 2
    return n_unlike_columns >= 2 and (has_names or numbers_all_columns)


def _is_unlike_count(cell: str, name: str) -> bool:
    """Whether a cell is no whole number, or a short one below a name as long as a year."""
    return not cell.isdecimal() or (len(cell) < 4 and len(name) >= 4)


def _is_scale(first: Row, body: list[Row]) -> bool:
    """Whether the row's numbers rise or fall, as wavelengths do, and are unlike the cells below."""
    rows = [row for row in body[:_ROWS_JUDGED] if len(row) >= len(first)]
    places = [place for place, cell in enumerate(first[:_COLUMNS_JUDGED]) if is_number(cell)]
    values = [_number_of(first[place]) for place in places]
    rising = sorted(set(values))
    is_ordered = values in (rising, rising[::-1])
    if len(values) < 2 or len(rows) < 2 or not is_ordered:
        return False
    n_unlike = 0
    for place in places:
        if _is_unlike_column(first[place], [row[place] for row in rows]):
            n_unlike += 1
    return n_unlike > 0.75 * len(values)


def _is_unlike_column(cell: str, below: list[str]) -> bool:
    """Whether a number is ten times larger or smaller than all below, or the only whole one."""
    sizes = [abs(_number_of(other)) for other in below if is_number(other)]
    if not sizes:
        return False
    size = abs(_number_of(cell))
    if size > 10 * max(sizes) or 10 * size < min(sizes):
        return True
    return cell.isdecimal() and len(sizes) > 3 and not any(other.isdecimal() for other in below)


# Rows and cells


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def first_filled(row: Row) -> str:
    """The first cell that is not empty, if there is one."""
    return next((cell for cell in row if cell), "")


def _stripped(row: Row) -> Row:
    return [cell.strip() for cell in row]


def _count_filled(row: Row) -> int:
    return sum(map(bool, row))


def _filled_width(row: Row) -> int:
    """The row's length without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def _is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return is_number(cell) or is_date(cell)


def _number_of(cell: str) -> float:
    """The value of a cell that ``is_number``, under whichever decimal mark reads it."""
    value = number(cell, ".")
    if value is None:
        value = number(cell, ",") or 0
    return value
