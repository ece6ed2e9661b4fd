"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``$12``, ``(3)``, ``45%``."""

import math
import re
import unicodedata

from rosenblatt.io.cells import BLANK_MARKS

_CURRENCY = r"(?:(?:US|R|A|C|HK)?\$|[€£¥₹₩₽₺元円]|USD|EUR|GBP|CHF|CNY|RMB|JPY)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:{_CURRENCY} ?)?(?P<inner_sign>[+-])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][+-]?\d{1,4})?"
    rf"(?P<late_sign>-)? ?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\))"
)
_WITH_UNIT = re.compile(r"([-+−]?[\d.,' ]{0,30}\d) ?((?:[^\W\d_]|°)[\w/°.]{0,11}(?: [a-z.]{1,6})?)")
_SIGNS = str.maketrans("−–’", "--'")
# Thousands come in threes, but in India in twos before the last three.
_GROUPED = r"(?:\d*|[1-9]\d{0,2}(?:[G' ]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:M\d*)?"
_DIGITS = {
    ".": re.compile(_GROUPED.replace("G", ",").replace("M", r"\.")),
    ",": re.compile(_GROUPED.replace("G", r"\.").replace("M", ",")),
}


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


def split_unit(cell: str) -> tuple[str, str | None]:
    """A cell's number and its unit, in one spelling; the cell and None if it has no unit.

    >>> split_unit("72.5kg"), split_unit("36 Months"), split_unit("$5")
    (('72.5', 'kg'), ('36', 'month'), ('$5', None))
    """
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell[:65]))
    if not found or is_number(cell) or not is_number(found[1]):
        return cell, None
    unit = found[2].casefold().rstrip(".")
    return found[1], re.sub(r"(?<=ch)es$|(?<=\w\w)s$", "", unit)
