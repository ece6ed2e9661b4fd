"""What every column type must do, and the helpers that the types share.

A column passes through three objects, which all stand in its type's file:

1. A ``ColumnType`` recognises the column, and settles how its cells are written.
2. Its ``Stats`` learn from the training rows, a chunk at a time.
3. Its ``Feature`` turns cells into numbers and numbers into words. A model file stores it.

A feature is *narrow* if each row fills a few slots, as with a number or a category. It is *wide*
if its rows come as a sparse matrix, as with text. A *place* is the index of one of its numbers.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.io.cells import BLANK_MARKS, folded, is_number, level_key
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

#: The kinds of a column that the model does not use.
ID = "id"
CONSTANT = "constant"

#: With fewer rows than this, cells may all differ by chance.
MIN_ROWS_FOR_AN_ID = 20

#: A term or a level that few rows have may tell of one person. A model stores none with fewer
#: rows than the first number, and a report names none with fewer than the second.
MIN_ROWS_STORED = 3
MIN_ROWS_SHOWN = 5
#: A smaller table keeps everything, since it would have little left to learn from.
MIN_ROWS_FOR_PRIVACY = 100

_CELLS_SAMPLED = 1000

#: For each remark on something that training had not, the number of rows that it applies to.
Novelties = Counter[str]

#: How a column's cells are written, as a tuple of plain values that only its type understands.
Format = Sequence[Any]

#: One slot of all the rows: its place (one for all, or one a row), and each row's value.
Slot = tuple[int | np.ndarray, np.ndarray]

#: The place and the value of each slot of one row.
RecordSlots = Sequence[tuple[int, float]]

#: Takes a row and a place. Gives the column's name and the row's value, or None if it is missing.
CellReader = Callable[[int, int], tuple[str, object]]

FeatureT = TypeVar("FeatureT", covariant=True)


@dataclass(frozen=True)
class ColumnSample:
    """A column that is to be recognised, with some of its filled cells."""

    name: str
    column: Column
    cells: list[str]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def words(self) -> list[str]:
        """The cells that are no numbers."""
        return [cell for cell in self.cells if not is_number(cell)]

    @property
    def n_numbers(self) -> int:
        return len(self.cells) - len(self.words)

    @property
    def is_mostly_numbers(self) -> bool:
        return 2 * self.n_numbers >= len(self.cells)

    def is_nearly_all(self, n_cells: int) -> bool:
        """Whether so many cells leave out only a tenth of the sample, or a single cell."""
        total = len(self.cells)
        return 2 * n_cells >= total and total - n_cells <= max(1, total // 10)


class ColumnSetup(NamedTuple):
    """What is known of a column before its statistics are gathered."""

    column: str
    form: Format
    is_scaled: bool
    #: Whether the source itself stated the column's kind, as an ARFF file does.
    is_declared: bool
    #: Whether the statistics must stay small however many rows they see.
    is_bounded: bool
    #: The most levels that the column may keep.
    max_levels: int
    #: Whether a number beyond training's range is to count as the nearest end of that range.
    levels_off: bool = False


@dataclass(frozen=True)
class StoredAs:
    """A class's record in a model file. A new field needs a default, so that old files open."""

    kind: str
    #: The names in the file, in the order in which they are written.
    fields: tuple[str, ...]
    #: The attribute for each of those names that Python spells otherwise.
    renamed: Mapping[str, str] = field(default_factory=dict)


class Bounds(NamedTuple):
    """What a rule asks of one feature: ``low < value <= high``. None is no bound."""

    low: float | None = None
    high: float | None = None


class ColumnType(Protocol[FeatureT]):
    """A kind of column. The methods that have a body here are optional."""

    kind: ClassVar[str]
    #: The heading of such columns in the training report.
    title: ClassVar[str]
    #: The types are asked to recognise a column from the lowest rank up.
    rank: ClassVar[int]
    #: Whether cells are parsed into numbers, which may be scaled. Declared words never are.
    is_numeric: ClassVar[bool] = False
    is_wide: ClassVar[bool] = False
    feature_classes: ClassVar[tuple[type["Feature"], ...]]

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        """This type's kind, ``ID`` or ``CONSTANT``. None leaves the column to the next type."""

    def counts_rows(self, table: Table, name: str) -> bool:
        """Whether a column of this type only names or counts the rows, so that it is left out."""
        return False

    def stats(self, setup: ColumnSetup) -> "Stats[FeatureT]":
        """Statistics that have seen no row yet."""

    def settle(self, table: Table, names: list[str], note: Note) -> Mapping[str, Format]:
        """Work out how the columns ``names`` write their cells. A bad cell is an error."""
        return {}

    def with_sentinels(self, table: Table, name: str, form: Format, note: Note) -> Format:
        """The format with the values, such as -999, that this column writes in place of a gap."""
        return form

    def review(
        self, table: Table, formats: Mapping[str, Format], novelties: Novelties, note: Note
    ) -> None:
        """Once all types have settled their columns, remark on these, and count their odd cells."""
        return None

    def compacted(self, table: Table, name: str, form: Format) -> pa.Array | None:
        """Each row's value in a form that gives the same features from less memory, if any."""
        return None

    def without_cells(self, column: Column) -> Column:
        """The column with only what its features are made of, if that saves much memory."""
        return column

    def times(self, table: Table, name: str, note: Note) -> np.ndarray | None:
        """Each row's time, or NaN, if such a column orders the rows from early to late."""
        return None


class Stats(Protocol[FeatureT]):
    """What a column's training rows have shown so far. Bounded ones can be pickled."""

    def add(self, table: Table) -> None:
        """Learn from one more chunk of rows."""

    def absorb(self, later: Self) -> None:
        """Add the rows that ``later`` has seen, and leave it as it was."""

    def feature(self, n_classes: int) -> FeatureT:
        """The fitted feature. With many classes it may be narrower, to bound the weights."""


class Feature(Protocol):
    """The features of one column, as a frozen dataclass of plain data."""

    kind: ClassVar[str]
    stored: ClassVar[StoredAs]

    @property
    def columns(self) -> list[str]:
        """The name of the column that it reads. The sparse block has none."""

    @property
    def n_features(self) -> int:
        """How many places it has."""

    def name(self, place: int) -> str:
        """One feature in words, such as ``colour = red``."""

    def cell_reader(self, table: Table) -> CellReader:
        """What gives the values of ``table`` for an explanation."""


@runtime_checkable
class WideFeature(Feature, Protocol):
    """Features that are too many for slots."""

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        """The rows' features as CSR."""


class NarrowFeature(Feature):
    """Features of which each row fills the same number of slots.

    The first of its ``groups`` holds the column's value, which is either a number on its
    ``number_line`` or one of its ``level_names``. Bins, splines and plots follow from that.

    This is a base class, since opening a model file checks the class of every column's feature,
    and a check against a protocol is slow.
    """

    column: str
    #: Whether missing values are filled in, and flagged by the feature at place 1.
    flagged: bool
    #: The place of a value that is no level, if there is one.
    fallback: int | None = None
    #: Whether new rows usually differ from training's, so that this deserves no warning.
    drift_is_expected: ClassVar[bool] = False

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    @abstractmethod
    def n_slots(self) -> int:
        """How many slots a row fills."""

    @property
    @abstractmethod
    def groups(self) -> list[range]:
        """The places that say one thing together: a number alone, or all levels of a one-hot."""

    @property
    def number_line(self) -> "NumberLine | None":
        """How to show the number at place 0. None if the column has levels instead."""
        return None

    def number_line_at(self, place: int) -> "NumberLine | None":
        """How to show the number at a place. None for a feature that is 0 or 1."""
        return self.number_line if place == 0 else None

    @property
    def rising_place(self) -> int | None:
        """The place of the number that rises with the column, if its values have an order."""
        return 0 if self.number_line else None

    @property
    def repeating_places(self) -> list[int]:
        """The start of each one-hot that only cuts one of the column's numbers into stretches."""
        return []

    @property
    def known_cells(self) -> Sequence[str]:
        """A cell for each level that a report may name."""
        return ()

    @property
    def level_names(self) -> Sequence[str]:
        """Each level as training spelt it."""
        return ()

    @property
    def level_counts(self) -> Sequence[int]:
        """The training rows of each level, if they are known."""
        return ()

    def is_pool(self, place: int) -> bool:
        """Whether a level's place stands for all the values that were too rare to keep."""
        return False

    def widened(self, table: Table) -> Self:
        """The feature for a model that goes on to learn from ``table``."""
        return self

    @abstractmethod
    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        """The features of a table, one slot after the other."""

    @abstractmethod
    def record_slots(self, cell: object) -> RecordSlots | None:
        """The features of one Python value, to the bit as ``slots`` gives them, but sooner.

        It is None for a cell that may call for a note or an error, which ``slots`` then gives.
        """

    @abstractmethod
    def bin_names(self, cuts: np.ndarray, centres: np.ndarray) -> list[str]:
        """A name for each bin of the column's ``ColumnBins``."""

    @abstractmethod
    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        """What a rule asks of this column, in words, given the bounds on some of its places."""


class NumberLine(Protocol):
    """How a column's scaled numbers are shown."""

    #: Whether a plot's axis must be labelled by ``spelt``, since plain numbers would mean nothing.
    needs_spelt_ticks: ClassVar[bool]

    @property
    def is_scaled(self) -> bool:
        """Whether a weight counts per standard deviation."""

    @property
    def level_ends(self) -> np.ndarray | None:
        """The least and the greatest that the feature can be. None if it has no bounds."""

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        """Features in the column's own unit."""

    def spelt(self, number: float) -> str:
        """A number in the column's own unit, as a reader would write it."""

    def bin_names(self, cuts: np.ndarray, centres: np.ndarray) -> list[str]:
        """A name for each bin of the number's ``ColumnBins``."""

    def rounded_cuts(self, cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Cuts that part some scaled ``values`` as ``cuts`` do, and that are short to print."""


class BadCellError(InputError):
    """A word in a column of numbers or of dates."""


def sample_cells(column: Column) -> list[str]:
    """Filled cells from all along the column. There are none if it is constant and empty."""
    step = 1 + len(column.codes) // _CELLS_SAMPLED
    cells = filled_cells(column.cells(slice(None, None, step)))
    if step > 1 and len(cells) <= _CELLS_SAMPLED // 10:
        cells = filled_cells(column.cells())
    if cells:
        return cells[:: 1 + len(cells) // _CELLS_SAMPLED]
    # A column with nothing but "-" and empty cells may still tell two things apart.
    keys = {key for key, _ in column.distinct().cached(spelling_keys)}
    return sorted(keys) if len(keys) > 1 else []


def filled_cells(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in BLANK_MARKS]


def spelling_keys(column: Column) -> list[tuple[str, str]]:
    """For each value of a ``distinct`` column its ``level_key``, and its folded spelling."""
    return [(level_key(cell), folded(cell)) for cell in column.texts()]


def check_cells(
    table: Table,
    name: str,
    values: np.ndarray,
    kind: str,
    fault: Callable[[str], str],
    novelties: Novelties,
) -> np.ndarray:
    """Refuse a bad cell, or make it missing if the user has asked for that.

    ``values`` has one number a row, which is infinite for a bad cell. It is mended in place and
    returned. ``fault`` says what is wrong with a cell.
    """
    is_bad = np.isinf(values)
    if not is_bad.any():
        return values
    if not table.skips_bad_cells:
        row = int(np.argmax(is_bad))
        cell = table.columns[name].cell(row)
        remedy = hint(" {bad_cells='missing'} reads such cells as gaps.")
        raise BadCellError(table.place(row, name), f": {quoted(cell)} ", fault(cell), remedy)
    values[is_bad] = np.nan
    novelties[f"{quoted(name)} is no {kind}, and is read as missing"] += int(is_bad.sum())
    return values


def text_reader(table: Table, name: str, key: Callable[[str], str] = level_key) -> CellReader:
    """A reader of cells as they were written. One whose ``key`` is empty is missing."""
    values = [cell if key(cell) else None for cell in table.columns[name].cells()]
    return lambda row, place: (name, values[row])


def indicator_conditions(
    bounds: Mapping[int, Bounds],
    groups: list[range],
    name: Callable[[int], str],
    denial: Callable[[int], str],
) -> list[str]:
    """The conditions on features that are 0 or 1. "≠ red" goes unsaid beside "= blue"."""
    ones = [place for place in bounds if bounds[place].low is not None]
    words = []
    for place in sorted(bounds):
        group = next(group for group in groups if place in group)
        if place in ones:
            words.append(name(place))
        elif not any(other in group for other in ones):
            words.append(denial(place))
    return words


def least_rows_stored(n_rows: int) -> int:
    """How many of ``n_rows`` must have a term or a level for a model to store it."""
    return MIN_ROWS_STORED if n_rows >= MIN_ROWS_FOR_PRIVACY else 1


def least_rows_shown(n_rows: int) -> int:
    """How many of ``n_rows`` must have a term or a level for a report to name it."""
    return MIN_ROWS_SHOWN if n_rows >= MIN_ROWS_FOR_PRIVACY else 1
