"""The points of an exercise as raw numbers, from a file or as a student types them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import overload

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note, counted, hint, quoted, tr, translated
from rosenblatt.common.notation import Number
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, infer_column_types
from rosenblatt.features.columns.number import (
    check_all_numbers,
)
from rosenblatt.features.encoder import ColumnStats, Encoder
from rosenblatt.features.labels import class_index, positive_by_sense
from rosenblatt.io.column import Column, utf8_bytes
from rosenblatt.io.read import Data, is_built_in, paths_of
from rosenblatt.io.table import Table, plain_names
from rosenblatt.tables.profile import read_labelled

#: A fraction such as -1/3, whose denominator is not 0.
_FRACTION = re.compile(r"[+-]?[0-9]{1,40}/0{0,40}[1-9][0-9]{0,39}")
#: A typed point: coordinates in brackets, perhaps a T for "transposed", and then a label.
_POINT = re.compile(r"[(\[]([^()\[\]]+)[)\]](?:\^?T)?[\s,:]*([^()\[\]\s,:][^()\[\]]*)")
# The book prints its data as T = {((3,3),1), ((1,1),-1)}. These are that set, and one pair of it.
_BOOK_SET = re.compile(r"^(?:\w+\s*=\s*)?[{(\[](\s*[(\[]\s*[(\[].*)[})\]]$", re.DOTALL)
_BOOK_PAIR = re.compile(r"[(\[]\s*([(\[][^()\[\]]*[)\]](?:\^?T)?)\s*,([^()\[\],]*)[)\]]\s*,?")
#: A Chinese keyboard types 0.5 as 0。5.
_CHINESE_DECIMAL_POINT = re.compile(r"(?<=[0-9])。")


@dataclass(frozen=True)
class Points:
    """Labelled rows of numbers. Of two classes, the second is the positive one."""

    name: str
    #: The rows in float64, as CSR if the file was sparse.
    X: Matrix
    #: Each row's index into ``classes``.
    labels: np.ndarray
    classes: np.ndarray
    columns: Sequence[str]
    #: Each row's number as the user knows it. In a file it counts from 1.
    rows: np.ndarray
    is_scaled: bool
    #: ``X`` with Fractions in it, if some cells were written as fractions.
    exact: np.ndarray | None = None
    #: Of more than two classes, the index of one that the user has named as positive.
    positive: int | None = None
    #: Whether this is a built-in set, whose names are our own words and not a user's.
    is_built_in: bool = False

    def display_name(self, name: str) -> str:
        """Translate the name of a built-in set, or of one of its columns or classes."""
        return translated(name) if self.is_built_in else name

    def column_names(self, most: int | None = None) -> list[str]:
        """Name the first ``most`` columns, saying so if they are scaled."""
        names = [self.display_name(name) for name in self.columns[:most]]
        if self.is_scaled:
            return [tr("scaled {name}", name=name) for name in names]
        return names

    def class_names(self) -> list[str]:
        return [self.display_name(name) for name in self.classes.tolist()]

    @property
    def cells(self) -> Matrix:
        """The rows as they were written, for exact runs and proofs."""
        return self.X if self.exact is None else self.exact

    def against_the_rest(self, index: int) -> "Points":
        """Make two classes: this one is positive, and all others together are negative."""
        classes = np.array([str(tr("the rest")), self.classes[index]], object)
        labels = (self.labels == index).astype(self.labels.dtype)
        return replace(self, classes=classes, labels=labels, positive=None)


def size_sentence(name: str, n_rows: int, columns: str) -> str:
    """Introduce the points. ``columns`` is their count, already in words."""
    rows = counted(n_rows, "row")
    return tr("{name}: {rows}, {columns}. ", name=name, rows=rows, columns=columns)


def signs_sentence(negative: str, positive: str) -> str:
    return tr("Class {plus} is positive, and {minus} negative.", plus=positive, minus=negative)


# Reading a table as points


def read_points(
    data: Data, reading: ReadOptions, reporter: Reporter, scale: bool, positive: object = None
) -> Points:
    """Read data whose cells are all numbers. ``scale`` brings columns to mean 0 and deviation 1."""
    labelled = read_labelled(data, reading, reporter)
    names = labelled.schema.used
    labelled.table.check_readable(names)
    table, fractions = _read_fractions(labelled.table, names)
    remedy = hint("This verb needs numbers; choose columns with {features}.")
    check_all_numbers(table, names, remedy)
    table = replace(table, declared=dict.fromkeys(names, "number") | table.declared)

    column_types = infer_column_types(table, names, ColumnOptions(scale), reporter.note)
    # A column that only numbers the rows is no coordinate.
    used = column_types.used
    stats = ColumnStats(column_types)
    stats.add(table)
    encoder = stats.encoder(replace(labelled.schema, used=used))
    if not encoder.n_features:
        raise InputError(f"{table.source} has no features.")
    X = encoder.transform(table)

    exact = None
    if fractions and not scale and isinstance(X, np.ndarray) and X.shape[1] == len(used):
        exact = X.astype(object)
        for (row, name), value in fractions.items():
            exact[row, used.index(name)] = value

    paths = paths_of(data)
    points = Points(
        name=Path(table.source).name,
        X=X,
        labels=labelled.y,
        classes=labelled.target.classes,
        columns=_FeatureNames(encoder),
        rows=labelled.rows + 1,
        is_scaled=scale,
        exact=exact,
        is_built_in=len(paths) == 1 and is_built_in(paths[0]),
    )
    if positive is not None:
        return _with_positive_class(points, class_index(points.classes, positive))
    if labelled.target.default_positive == 0:
        _note_minority(points, reporter.note)
        return _with_positive_class(points, 0)
    return points


def _read_fractions(
    table: Table, names: list[str]
) -> tuple[Table, dict[tuple[int, str], Fraction]]:
    """Give each cell such as 1/3 its nearest float. Also return those cells, by row and column."""
    columns = dict(table.columns)
    fractions = {}
    for name in names:
        column = columns[name]
        if not column.is_text or ord("/") not in utf8_bytes(column.values):
            continue
        # A column holds each distinct text once, and a row's code is the index of its text.
        texts = column.texts()
        numbers = np.full(len(texts), np.nan) if column.numbers is None else column.numbers.copy()
        by_code = {}
        for code, text in enumerate(texts):
            if _FRACTION.fullmatch(text):
                by_code[code] = Fraction(text)
                numbers[code] = float(by_code[code])
        columns[name] = Column(column.values, column.codes, numbers)
        for row, code in enumerate(column.codes.tolist()):
            if code in by_code:
                fractions[row, name] = by_code[code]
    return replace(table, columns=columns), fractions


def _with_positive_class(points: Points, index: int) -> Points:
    """Of two classes, put the positive one last. Of more, only remember it."""
    if len(points.classes) > 2:
        return replace(points, positive=index)
    if index == 0:
        return replace(points, classes=points.classes[::-1], labels=1 - points.labels)
    return points


def _note_minority(points: Points, note: Note) -> None:
    """Say why the first class is positive, unless its label shows that."""
    first, later = points.classes.tolist()
    if positive_by_sense(str(first), str(later)) is None:
        fact = tr(
            "{label} is the positive class, since it has few rows. ", label=quoted(str(first))
        )
        note(fact + hint("For the other, add {positive}.", positive=later))


class _FeatureNames(Sequence[str]):
    """The features' names, each made only when asked for, since a sparse file may have millions."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def __len__(self) -> int:
        return self._encoder.n_features

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        features = range(len(self))
        if isinstance(index, slice):
            return [self._encoder.feature_name(feature) for feature in features[index]]
        return self._encoder.feature_name(features[index])


# Reading what a student types


def table_of_points(text: str) -> Table:
    """Read typed points as a table with the columns x1, x2, … and y.

    >>> table_of_points("(3,3) +1; (1/2, 1) -1").columns["x1"].cells()
    ['3', '1/2']
    """
    rows = _typed_rows(text)
    labels = {row[-1] for row in rows}
    if len(labels) == 1:
        raise InputError(tr("Every point of {points} has the same label. Training needs two."))
    names = [*plain_names(len(rows[0]) - 1), "y"]
    columns = {}
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        columns[name] = Column.of_text(cells)
    source = str(tr("the list of points"))
    return Table(source, columns, np.arange(1, len(rows) + 1), "row", decimal=".", from_file=False)


def _typed_rows(text: str) -> list[list[str]]:
    """Split typed points into rows of cells: the coordinates, and then the label."""
    example = tr("Write them as in '(3,3) +1; (1,1) -1'.")
    pairs = _BOOK_SET.sub(r"\1", normal(text))
    pieces = re.split(r"[;\n]", _BOOK_PAIR.sub(r"\1 \2;", pairs))
    entries = [piece.strip() for piece in pieces if piece.strip()]
    if not entries:
        raise InputError(tr("{points} has no point. "), example)

    rows: list[list[str]] = []
    for row, entry in enumerate(entries, 1):
        point = _POINT.fullmatch(entry)
        coordinates = items_of(point[1]) if point else []
        if point is None or any(number_of(each) is None for each in coordinates):
            fault = "Point {row} of {points}, {entry}, is not numbers in brackets and a label. "
            raise InputError(tr(fault, row=row, entry=quoted(entry)), example)
        width = len(rows[0]) - 1 if rows else len(coordinates)
        if len(coordinates) != width:
            fault = "Point {row} of {points}, {entry}, has {own}, and the first has {count}."
            own = counted(len(coordinates), "number")
            raise InputError(tr(fault, row=row, entry=quoted(entry), own=own, count=width))
        rows.append([*coordinates, point[2]])
    return rows


def normal(text: str) -> str:
    """Replace the full-width signs of a Chinese keyboard, and a printed minus, by plain ones."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("、", ",")
    return _CHINESE_DECIMAL_POINT.sub(".", plain).strip()


def items_of(text: str) -> list[str]:
    """Split a typed list, which may be in brackets, at its commas or spaces.

    >>> items_of("（1，−1/2）"), items_of("3 4")
    (['1', '-1/2'], ['3', '4'])
    """
    without_brackets = re.sub(r"^[(\[](.*)[)\]]$", r"\1", normal(text)).strip()
    with_tight_fractions = re.sub(r"\s*/\s*", "/", without_brackets)
    return re.split(r"\s*,\s*|\s+", with_tight_fractions)


def number_of(text: str) -> Number | None:
    """Read a finite number, or else return None. A fraction stays one, for exact runs.

    >>> [number_of(text) for text in ("0.5", "1/3", "1/0", "inf")]
    [0.5, Fraction(1, 3), None, None]
    """
    text = normal(text)
    if _FRACTION.fullmatch(text):
        return Fraction(text)
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
