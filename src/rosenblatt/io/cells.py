"""What one cell says: whether it is missing, and which other spellings mean the same."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

#: In any case. The ones with "#" are what spreadsheets write for a failed formula.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: Among numbers or dates these are missing too. Among words they may mean something.
BLANK_MARKS = MISSING | {"-", "--", "–", "—", ".", "missing"}

PLAIN_NUMBER = re.compile(
    r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?"
)


def spell(value: Any) -> str:
    """A cell as text. A whole float has no ".0", and None, NaN and pandas' NA are empty."""
    if isinstance(value, str):
        return value
    text = str(value)
    return "" if text in ("nan", "None", "<NA>", "NaT") else text.removesuffix(".0")


def number_key(cell: str) -> str | None:
    """One spelling for all of ``1``, ``+1``, ``01`` and ``1.0``; None for what is no number."""
    cell = cell.replace("−", "-")
    if not PLAIN_NUMBER.fullmatch(cell):
        return None
    digits = f"{Decimal(cell):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def folded(text: str) -> str:
    """Text without its differences of case, spacing, width and composed accents."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(cell: str) -> str:
    """What the spellings of one category share. It is empty for a missing cell."""
    key = folded(cell)
    return "" if key in MISSING else number_key(key) or key.rstrip(".") or key


def name_key(name: str) -> str:
    """What ``Body Mass``, ``body_mass`` and ``BODY-MASS`` share."""
    return re.sub(r"[ _-]", "", folded(name))
