"""Numbers, vectors and tables of numbers, as a student writes them and as a notebook shows them."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

from rosenblatt.errors import MissingExtraError

if TYPE_CHECKING:
    import numpy as np
    import pandas

#: A fraction is written as a decimal if this many digits hold it exactly.
_MAX_EXACT_DIGITS = 12
# Of a larger table, a notebook shows only the first and the last rows and columns.
_MAX_ROWS = 30
_MAX_COLUMNS = 16

#: Whether the user typed fractions, and so is to read 1/2 and not 0.5. It lasts for one command.
in_fractions = ContextVar("in_fractions", default=False)

#: A number of a run: a Fraction if the run is exact, and else a float.
Number = float | Fraction
#: A table, as each column's name and cells.
Columns = dict[str, list[Any]]

_Item = TypeVar("_Item")


def number(value: Number) -> str:
    """Write a float to six digits. A Fraction is exact where that is short, else marked ``~``.

    >>> [number(x) for x in (7.899999999999907, -0.0, Fraction(-1007, 100), Fraction(1, 3))]
    ['7.9', '0', '-10.07', '1/3']
    >>> number(Fraction(2, 3) ** 40)
    '~9.04377e-08'
    """
    if not isinstance(value, Fraction):
        return f"{value + 0.0:.6g}"  # Adding 0.0 turns -0.0 into 0.0.
    context = Context(prec=_MAX_EXACT_DIGITS)
    decimal = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    is_exact_decimal = not context.flags[Inexact]
    is_short = max(abs(value.numerator), value.denominator) < 10**6
    if is_short and (in_fractions.get() or not is_exact_decimal):
        return str(value)
    if is_exact_decimal:
        return f"{float(decimal):.{_MAX_EXACT_DIGITS}g}"
    return f"~{float(decimal):.6g}"


def told_apart(exact: Fraction, rounded: float) -> tuple[str, str]:
    """Write an exact number and what floats made of it, with enough digits to tell them apart.

    >>> told_apart(Fraction(1), 1.0000000000000142), told_apart(Fraction(0), 2**-40)
    (('1', '1.0000000000000142'), ('0', '9.09495e-13'))
    """
    if number(float(exact)) == number(rounded):
        return number(exact), repr(rounded)
    return number(exact), number(rounded)


def vector(
    values: "Sequence[Number] | np.ndarray",
    most: int | None = None,
    spell: Callable[[Number], str] = number,
) -> str:
    """Write the first ``most`` entries of a vector, in brackets.

    >>> vector([1.0, 2.5, 3.0], most=2)
    '(1, 2.5, …)'
    """
    entries = [spell(value) for value in values[:most]]
    if len(entries) < len(values):
        entries.append("…")
    return "(" + ", ".join(entries) + ")"


def linear_sum(factors: Iterable[Number], names: Sequence[str], constant: Number) -> str:
    """Write a sum of named terms, without the terms that are 0 and the factors that are 1.

    >>> linear_sum([1, 0, -2.5], ["a", "b", "c"], -3)
    'a - 2.5·c - 3'
    """
    # Each term is whether it is negative, and its text without the sign.
    terms: list[tuple[bool, str]] = []
    for factor, name in zip(factors, names, strict=True):
        if factor != 0:
            size = _unsigned(factor)
            terms.append((factor < 0, name if size == "1" else f"{size}·{name}"))
    if constant != 0 or not terms:
        terms.append((constant < 0, _unsigned(constant)))

    is_negative, term = terms[0]
    text = f"-{term}" if is_negative else term
    for is_negative, term in terms[1:]:
        text += f" - {term}" if is_negative else f" + {term}"
    return text


def _unsigned(value: Number) -> str:
    return number(-value if value < 0 else value)


def finite(value: float | None) -> float | None:
    """Turn infinity into None, since JSON has no infinity."""
    return None if value == math.inf else value


def numbered(name: str, rows: "np.ndarray | None", first: int = 1) -> Columns:
    """Name the columns of a matrix ``w1``, ``w2`` and so on. None has no columns."""
    if rows is None:
        return {}
    return {f"{name}{index}": cells for index, cells in enumerate(rows.T.tolist(), first)}


def frame_of(columns: Columns) -> "pandas.DataFrame":
    """Make a pandas frame, or say how to install pandas."""
    try:
        import pandas
    except ImportError:
        raise MissingExtraError(
            "A frame needs pandas. Install it with: pip install pandas"
        ) from None
    return pandas.DataFrame(columns)


def html_table(columns: Columns, caption: str) -> str:
    """Write a table for a notebook, without the middle of a large one.

    >>> html_table({"b": [0.5]}, "1 < 2")
    '<p>1 &lt; 2</p><table><tr><th>b</th></tr><tr><td>0.5</td></tr></table>'
    """
    shown: list[list[Number | str | None]] = []
    for name in _without_middle(list(columns), _MAX_COLUMNS):
        if name in columns:
            shown.append([name, *_without_middle(columns[name], _MAX_ROWS)])
        else:  # This column stands for those that are left out.
            shown.append(["…"] * len(shown[0]))

    header, *rows = zip(*shown, strict=True)
    body = "".join(_html_row("td", row) for row in rows)
    return f"<p>{escape(caption)}</p><table>{_html_row('th', header)}{body}</table>"


def _without_middle(items: Sequence[_Item], most: int) -> Sequence[_Item | str]:
    if len(items) <= most:
        return items
    half = most // 2
    return [*items[:half], "…", *items[-half:]]


def _html_row(tag: str, values: Iterable[Number | str | None]) -> str:
    cells = "".join(f"<{tag}>{escape(_cell_text(value))}</{tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def _cell_text(value: Number | str | None) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str | int) else number(value)
