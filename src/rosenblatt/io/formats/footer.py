"""The totals and the footnotes below a table."""

import math
import re

from rosenblatt.common.messages import Note, quoted
from rosenblatt.io.cells import folded
from rosenblatt.io.dates import is_date
from rosenblatt.io.numbers import is_number, number
from rosenblatt.io.table import Table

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
