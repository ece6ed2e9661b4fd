"""The points of an exercise as raw numbers, from a file or as a student types them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note, counted, hint, quoted, tr
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.column_stats import ColumnStats
from rosenblatt.features.column_types import ColumnOptions, infer_column_types
from rosenblatt.features.columns.number import NumberFormat, settle_marks, strict_numbers
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import class_index
from rosenblatt.io.column import Column, utf8_bytes
from rosenblatt.io.read import Data
from rosenblatt.io.table import Table, plain_names
from rosenblatt.tables.profile import read_labelled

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


_SIGNS = ("+", "正")  # how a positive class starts that sorts before its opposite


@dataclass(frozen=True)
class Points:
    name: str
    X: Matrix  # float64; CSR from a sparse file
    labels: np.ndarray  # indices into classes
    classes: np.ndarray
    columns: Sequence[str]
    rows: np.ndarray  # each point's number among the rows of the data, from 1
    is_scaled: bool
    exact: np.ndarray | None = None  # ``X`` with Fractions, where some cells were written so
    positive: int | None = None  # of more than two classes, one that the user has named

    @property
    def cells(self) -> Matrix:
        """For exact runs and proofs."""
        return self.X if self.exact is None else self.exact

    def against_the_rest(self, index: int) -> "Points":
        """As two classes, with this one positive."""
        classes = np.array([str(tr("the rest")), self.classes[index]], object)
        labels = (self.labels == index).astype(self.labels.dtype)
        return replace(self, classes=classes, labels=labels, positive=None)


def read_points(
    data: Data, reading: ReadOptions, reporter: Reporter, scale: bool, positive: Any = None
) -> Points:
    """With ``scale``, at mean 0 and deviation 1. All cells must be numbers."""
    rows = read_labelled(data, reading, reporter)
    table, names = rows.table, rows.schema.used
    table.check_readable(names)
    table, fractions = _with_fractions(table, names)
    remedy = hint("This verb needs numbers; choose columns with {features}.")
    for name, mark in settle_marks(table, names).items():
        if (missing := np.isnan(strict_numbers(table, name, NumberFormat(mark), remedy))).any():
            place = table.place(int(np.argmax(missing)), name)
            raise InputError(place, tr(": the cell is missing. "), remedy)
    table = replace(table, declared=dict.fromkeys(names, "number") | table.declared)
    stats = ColumnStats(infer_column_types(table, names, ColumnOptions(scale), reporter.note))
    stats.add(table)
    encoder = stats.encoder(rows.schema)
    if not encoder.n_features:
        raise InputError(f"{table.source} has no features.")
    name, X, columns = Path(table.source).name, encoder.transform(table), _FeatureNames(encoder)
    points = Points(name, X, rows.labels, rows.classes, columns, rows.rows + 1, scale)
    if fractions and not scale and isinstance(X, np.ndarray) and X.shape[1] == len(names):
        exact = X.astype(object)
        for (row, column), value in fractions.items():
            exact[row, column] = value
        points = replace(points, exact=exact)
    return _facing(points, positive, reporter.note)


def _with_fractions(table: Table, names: list[str]) -> tuple[Table, dict[Any, Fraction]]:
    """With a cell such as 1/3 as its nearest float; and those cells by row and column."""
    columns, fractions = dict(table.columns), dict[Any, Fraction]()
    for place, name in enumerate(names):
        if (column := columns[name]).is_text and ord("/") in utf8_bytes(column.values):
            texts = column.texts()
            found = {k: Fraction(t) for k, t in enumerate(texts) if re.fullmatch(FRACTION, t)}
            numbers = (
                np.full(len(texts), np.nan) if column.numbers is None else column.numbers.copy()
            )
            numbers[list(found)] = list(map(float, found.values()))
            columns[name] = Column(column.values, column.codes, numbers)
            codes = enumerate(column.codes.tolist())
            fractions |= {(row, place): found[code] for row, code in codes if code in found}
    return replace(table, columns=columns), fractions


def _facing(points: Points, positive: Any, note: Note) -> Points:
    """Of two classes, with the positive one last."""
    first, *others = classes = points.classes.tolist()
    if positive is None:
        if len(others) == 1 and _sorts_against_its_sign(first, others[0]):
            flipped = tr(
                "{label} sorts last, so it is the class y = +1. ", label=quoted(classes[1])
            )
            note(flipped + hint("For the book's signs, add {positive}.", positive=first))
        return points
    place = class_index(points.classes, positive)
    if len(classes) > 2:
        return replace(points, positive=place)
    return (
        points if place else replace(points, classes=points.classes[::-1], labels=1 - points.labels)
    )


def _sorts_against_its_sign(first: str, last: str) -> bool:
    is_opposite = first.replace("+", "-") == last.replace("−", "-")  # as y=+1 and y=-1 are
    return is_opposite or (first.startswith(_SIGNS) and not last.startswith(_SIGNS))


class _FeatureNames(Sequence[str]):
    """Made when asked for, since a sparse file may have millions."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def __len__(self) -> int:
        return self._encoder.n_features

    def __getitem__(self, index: Any) -> Any:
        places, name = range(len(self))[index], self._encoder.feature_name
        return name(places) if isinstance(places, int) else list(map(name, places))
