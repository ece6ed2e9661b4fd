"""Numbers and points as a student types them."""

import math
import re
import unicodedata
from fractions import Fraction

import numpy as np

from rosenblatt.common.messages import counted, quoted, tr
from rosenblatt.errors import InputError
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table, plain_names

FRACTION = r"[+-]?[0-9]{1,40}/0{0,40}[1-9][0-9]{0,39}"
_POINT = re.compile(r"[(\[]([^()\[\]]+)[)\]](?:\^?T)?[\s,:]*([^()\[\]\s,:][^()\[\]]*)")


def normal(text: str) -> str:
    """With the full-width signs of a Chinese keyboard, and a printed minus, as plain ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("、", ",").strip()


def items_of(text: str) -> list[str]:
    """
    >>> items_of("（1，−1/2）"), items_of("3 4")
    (['1', '-1/2'], ['3', '4'])
    """
    inner = re.sub(r"^[(\[](.*)[)\]]$", r"\1", normal(text))
    return re.split(r"\s*,\s*|\s+", re.sub(r"\s*/\s*", "/", inner.strip()))


def number_of(text: str) -> float | Fraction | None:
    """A fraction stays one, for exact runs. None for what is no finite number.

    >>> [number_of(text) for text in ("0.5", "1/3", "1/0", "inf")]
    [0.5, Fraction(1, 3), None, None]
    """
    if re.fullmatch(FRACTION, text := normal(text)):
        return Fraction(text)
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def table_of_points(text: str) -> Table:
    """
    >>> table_of_points("(3,3) +1; (1/2, 1) -1").columns["x1"].cells()
    ['3', '1/2']
    """
    rows: list[list[str]] = []
    for entry in filter(None, map(str.strip, re.split(r"[;\n]", normal(text)))):
        found, place = _POINT.fullmatch(entry), {"row": len(rows) + 1, "entry": quoted(entry)}
        if not found or None in map(number_of, cells := items_of(found[1])):
            fault = "Point {row} of {points}, {entry}, is not numbers in brackets and a label. "
            raise InputError(tr(fault, **place), tr("Write them as in '(3,3) +1; (1,1) -1'."))
        if rows and len(cells) != len(rows[0]) - 1:
            fault = "Point {row} of {points}, {entry}, has {own}, and the first has {count}."
            sizes = {"own": counted(len(cells), "number"), "count": len(rows[0]) - 1}
            raise InputError(tr(fault, **place, **sizes))
        rows.append([*cells, found[2]])
    if not rows:
        raise InputError(
            tr("{points} has no point. "), tr("Write them as in '(3,3) +1; (1,1) -1'.")
        )
    if len({row[-1] for row in rows}) == 1:
        raise InputError(tr("Every point of {points} has the same label. Training needs two."))
    names = [*plain_names(len(rows[0]) - 1), "y"]
    columns = dict(zip(names, map(Column.of_text, zip(*rows, strict=True)), strict=True))
    source = str(tr("the list of points"))
    return Table(source, columns, np.arange(1, len(rows) + 1), "row", decimal=".", from_file=False)
