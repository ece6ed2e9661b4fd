"""Numbers, vectors and tables of numbers, as a student writes them and as a notebook shows them."""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from html import escape
from typing import Any

from rosenblatt.errors import MissingExtraError

_MAX_EXACT_DIGITS = 12

#: Whether the user wrote fractions, and so is to read 1/2 and not 0.5. It lasts for one command.
in_fractions = ContextVar("in_fractions", default=False)


def number(value: Any) -> str:
    """A float to six digits. A Fraction exactly where that is short, and else marked ``~``.

    >>> [number(x) for x in (7.899999999999907, -0.0, Fraction(-1007, 100), Fraction(1, 3))]
    ['7.9', '0', '-10.07', '1/3']
    >>> number(Fraction(2, 3) ** 40)
    '~9.04377e-08'
    """
    if not isinstance(value, Fraction):
        return f"{value + 0.0:.6g}"
    context = Context(prec=_MAX_EXACT_DIGITS)
    decimal = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    is_short = max(abs(value.numerator), value.denominator) < 10**6
    if is_short and (context.flags[Inexact] or in_fractions.get()):
        return str(value)
    if not context.flags[Inexact]:
        return f"{float(decimal):.{_MAX_EXACT_DIGITS}g}"
    return f"~{float(decimal):.6g}"


def told_apart(exact: Fraction, rounded: float) -> tuple[str, str]:
    """An exact number and what floats made of it, with enough digits to show the difference.

    >>> told_apart(Fraction(1), 1.0000000000000142), told_apart(Fraction(0), 2**-40)
    (('1', '1.0000000000000142'), ('0', '9.09495e-13'))
    """
    looks_alike = number(float(exact)) == number(rounded)
    return number(exact), repr(rounded) if looks_alike else number(rounded)


def vector(
    values: Sequence[Any] | Any, most: int | None = None, spell: Callable[[Any], str] = number
) -> str:
    """
    >>> vector([1.0, 2.5, 3.0], most=2)
    '(1, 2.5, …)'
    """
    shown = [spell(value) for value in values[:most]]
    return "(" + ", ".join(shown + ["…"] * (len(shown) < len(values))) + ")"


def linear_sum(factors: Sequence[Any] | Any, names: Sequence[str], constant: Any) -> str:
    """
    >>> linear_sum([1, 0, -2.5], ["a", "b", "c"], -3)
    'a - 2.5·c - 3'
    """
    terms = [
        (factor, name if number(abs(factor)) == "1" else f"{number(abs(factor))}·{name}")
        for factor, name in zip(factors, names, strict=True)
        if factor != 0
    ]
    if constant != 0 or not terms:
        terms.append((constant, number(abs(constant))))
    (first, text), *rest = terms
    return "-" * bool(first < 0) + text + "".join(f" {'-' if f < 0 else '+'} {t}" for f, t in rest)


def finite(value: float | None) -> float | None:
    """For JSON, which has no infinity."""
    return None if value == math.inf else value


Columns = dict[str, list[Any]]

_MAX_ROWS, _MAX_COLUMNS = 30, 16  # of more, the first and the last are shown


def frame_of(columns: Columns) -> Any:
    try:
        import pandas
    except ImportError:
        raise MissingExtraError(
            "A frame needs pandas. Install it with: pip install pandas"
        ) from None
    return pandas.DataFrame(columns)


def html_table(columns: Columns, caption: str) -> str:
    """
    >>> html_table({"b": [0.5]}, "1 < 2")
    '<p>1 &lt; 2</p><table><tr><th>b</th></tr><tr><td>0.5</td></tr></table>'
    """
    n_rows = len(next(iter(columns.values())))
    shown = [
        ["…"] * (1 + min(n_rows, _MAX_ROWS + 1))
        if name is ...
        else [name, *_ends(columns[name], _MAX_ROWS)]
        for name in _ends(list(columns), _MAX_COLUMNS)
    ]
    rows = [
        "".join(f"<{tag}>{_cell(value)}</{tag}>" for value in row)
        for k, row in enumerate(zip(*shown, strict=True))
        for tag in ["td" if k else "th"]
    ]
    return f"<p>{escape(caption)}</p><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def numbered(name: str, rows: Any, first: int = 1) -> Columns:
    """The columns of a matrix, as ``w1``, ``w2`` and so on; none for None."""
    return {} if rows is None else {f"{name}{k}": c for k, c in enumerate(rows.T.tolist(), first)}


def _ends(items: list[Any], most: int) -> list[Any]:
    return items if len(items) <= most else [*items[: most // 2], ..., *items[-most // 2 :]]


def _cell(value: Any) -> str:
    if value is None or value is ...:
        return "" if value is None else "…"
    return escape(str(value) if isinstance(value, str | int) else number(value))
