"""Columns of numbers, as a notebook shows them and as a pandas frame."""

from html import escape
from typing import Any

from rosenblatt.errors import MissingExtraError
from rosenblatt.notation import number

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
