"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``$12``, ``(3)``, ``45%``."""

import math
import re
import unicodedata

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.cells import BLANK_MARKS
from rosenblatt.io.table import Column, Table
from rosenblatt.messages import quoted

_CURRENCY = r"(?:(?:US|R|A|C|HK)?\$|[€£¥₹₩₽₺元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:{_CURRENCY} ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][+-]?\d{1,4})?"
    rf"(?P<late_sign>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))"
)
_SIGNS = str.maketrans("−–’", "--'")
# Thousands come in threes, but in India in twos before the last three.
_GROUPED = r"(?:\d*|[1-9]\d{0,2}(?:[G' ]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:M\d*)?"
_DIGITS = {
    ".": re.compile(_GROUPED.replace("G", ",").replace("M", r"\.")),
    ",": re.compile(_GROUPED.replace("G", r"\.").replace("M", ",")),
}
_MARKS_JUDGED = 2000


def number(cell: str, mark: str) -> float | None:
    """A cell's value with ``mark`` as the decimal mark: NaN if missing, None if it is no number."""
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell)
        except ValueError:
            pass
    if cell.casefold() in BLANK_MARKS:
        return math.nan
    if len(cell) > 64:
        return None
    # Spreadsheets keep a number as text by writing '12 or ="12".
    cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS).lstrip("'=")
    cell = cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell
    parts = _DRESSED.fullmatch(cell)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    signs = [sign for sign in parts.group("open", "sign", "inner_sign", "late_sign") if sign]
    if len(signs) > 1:
        return None
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    power = int((parts["power"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    return float(f"{'' if signs in ([], ['+']) else '-'}{digits}e{power}")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark, and not missing."""
    value = number(cell, ".")
    value = number(cell, ",") if value is None else value
    return value is not None and not math.isnan(value)


def parsed(column: Column, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """``column.values`` as floats, and which of them are no numbers."""
    values = column.values
    odd = column.is_text and any(_holds(values, sign).any() for sign in {"_", ".", ","} - {mark})
    if not odd:
        if column.is_text and (gaps := (values == "") | (values == "NA") | (values == "?")).any():
            values = values.copy()
            values[gaps] = "nan"
        try:
            with np.errstate(over="ignore"):
                return values.astype(np.float64), np.zeros(len(values), bool)
        except ValueError:
            pass
    numbers = [number(cell, mark) for cell in values.tolist()]
    return np.array(numbers, np.float64), np.array([n is None for n in numbers], bool)


def _holds(values: np.ndarray, sign: str) -> np.ndarray:
    return np.strings.find(values, sign) >= 0


def _evidence(column: Column) -> tuple[str | None, str | None]:
    """The decimal mark that most of a column's cells need, and a cell that could have either."""
    votes, either = {".": 0, ",": 0}, None
    if column.is_text:
        marked = np.flatnonzero(_holds(column.values, ".") | _holds(column.values, ","))
        for cell in column.values[marked[:: 1 + len(marked) // _MARKS_JUDGED]].tolist():
            fits = [mark for mark in votes if number(cell, mark) is not None]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits and cell.casefold() not in BLANK_MARKS:
                either = cell if either is None or ("," in cell and "," not in either) else either
            if abs(votes["."] - votes[","]) > 20:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, either


def decimal_mark(table: Table, name: str, usual: str | None = None) -> str | None:
    """A column's decimal mark: as told, as its cells or its neighbours show, or else ``usual``."""
    if table.decimal:
        return table.decimal
    column = table.columns[name]
    mark, either = column.once(_evidence)
    if mark or either is None:
        return mark
    others = {other.once(_evidence)[0] for other in table.columns.values()} - {None}
    if len(others) == 1:
        return others.pop()
    if usual or "," not in either:
        return usual or "."
    row = int(np.argmax((column.values == either)[column.codes]))
    remedy = "--decimal , or --decimal ." if table.from_file else "it by converting the column"
    raise InputError(
        f"{table.place(row, name)}: the comma in {quoted(either)} may be a decimal mark or may "
        f"set off thousands. Settle {'it with ' if table.from_file else ''}{remedy}"
    )


def numbers_in(table: Table, name: str, usual_mark: str | None = None) -> np.ndarray:
    """A column as floats, with NaN for missing cells. Any other cell is an error."""
    column = table.columns[name]
    values, is_word = column.once(parsed, decimal_mark(table, name, usual_mark) or ".")
    is_bad = is_word | np.isinf(values)
    if is_bad.any() and is_bad[column.codes].any():
        row = int(np.argmax(is_bad[column.codes]))
        cell = f"{table.place(row, name)}: {quoted(column.cell(row))}"
        if not is_word[column.codes[row]]:
            raise InputError(f"{cell} is infinite, or too large. Correct it, or leave it empty.")
        raise NotANumberError(f"{cell} is not a number. Correct it, or leave it empty.", row)
    return values[column.codes]


class NotANumberError(InputError):
    """A word in a column of numbers."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row
