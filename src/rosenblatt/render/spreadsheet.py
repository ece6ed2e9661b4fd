"""CSV whose cells neither a spreadsheet nor a terminal will obey."""

import re

from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.common.report import without_controls
from rosenblatt.io.cells import PLAIN_NUMBER

#: Cells that no guard changes, as Arrow reads it.
HARMLESS = r"^(?:[0-9A-Za-z][0-9A-Za-z _.:/@+-]*|-[0-9]{1,40}(?:\.[0-9]{1,40})?)$"
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_DECIMAL_COMMA = re.compile(r"[+-]\d+,\d+")
_NEEDS_QUOTES = re.compile(r'[",\r\n;\t]')  # some spreadsheets also split at ; and at tabs


def is_formula(cell: str) -> bool:
    """
    >>> [is_formula(cell) for cell in ["=A1", "@sum", "-1+2", "-1", "+", "<=50K"]]
    [True, True, True, False, False, False]
    """
    if not _FORMULA.match(cell) or cell in ("+", "-"):
        return False
    return not (PLAIN_NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell))


class CellGuard:
    """Turns text into a CSV cell, and remembers the first of each kind that it had to change."""

    def __init__(self, *, formulas: bool, controls: bool) -> None:
        self._formulas, self._controls = formulas, controls
        self.first_formula: str | None = None
        self.first_control: str | None = None

    def __call__(self, text: str) -> str:
        cell = text
        if self._controls and not cell.isprintable():
            cell = without_controls(cell)
            if cell != text:
                self.first_control = self.first_control or text
        if self._formulas and is_formula(cell):
            self.first_formula = self.first_formula or text
            cell = f"'{cell}"
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    def note_changes(self, note: Note) -> None:
        if self.first_formula:
            note(
                f"Cells such as {quoted(self.first_formula)} got a leading apostrophe, so that a "
                + hint("spreadsheet does not run them as formulas. {raw=True} turns that off.")
            )
        if self.first_control:
            note(
                f"The control characters in cells such as {quoted(self.first_control)} are spelt "
                + hint("out. {output} and {raw=True} keep them.")
            )
