"""The column type of categories, which takes any column that no other type recognises."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from rosenblatt.common.messages import Caution, Note, quoted
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import (
    CONSTANT,
    ID,
    MIN_ROWS_FOR_AN_ID,
    Bounds,
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    NarrowFeature,
    Novelties,
    RecordSlots,
    Slot,
    StoredAs,
    indicator_conditions,
    spelling_keys,
    text_reader,
)
from rosenblatt.features.columns.number import mixed_units
from rosenblatt.io.cells import folded, level_key, number_key, spell
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

#: A column is an id if it has more levels than this for each filled row.
_ID_LEVELS_A_ROW = 0.95
#: The values that a record and a table surely spell alike.
_SIMPLE_VALUES = (str, int, float, bool, type(None))


@dataclass(frozen=True)
class CategoryFeature(NarrowFeature):
    """One feature a level. Missing is a level like any other, and an unseen one is all zeros."""

    column: str
    #: Each level as training first spelt it.
    levels: list[str]
    #: Folded spellings that are levels of their own: "0420" beside "420", or a declared "none".
    literal: list[str] | None = None
    #: The training rows of each level.
    counts: list[int] | None = None

    kind: ClassVar[str] = "category"
    stored: ClassVar[StoredAs] = StoredAs(
        "category_feature", ("column", "levels", "literal", "counts")
    )
    flagged = False

    def __post_init__(self) -> None:
        if self.counts is not None and len(self.counts) != len(self.levels):
            raise InputError("the levels and their counts do not fit together")

    @property
    def n_features(self) -> int:
        return len(self.levels)

    @property
    def n_slots(self) -> int:
        return 1

    @property
    def groups(self) -> list[range]:
        return [range(len(self.levels))]

    # From cells to features.

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        column = table.columns[self.column].distinct()
        places = column.cached(self._places_of).take(column.codes)
        n_unseen = int(np.count_nonzero(places < 0))
        if n_unseen:
            novelties[f"{quoted(self.column)} has a value that training had not"] += n_unseen
        yield np.maximum(places, 0), places >= 0

    def record_slots(self, cell: object) -> RecordSlots | None:
        if not isinstance(cell, _SIMPLE_VALUES):
            return None
        place = self._place(spell(cell))
        return None if place < 0 else ((place, 1.0),)

    def key(self, cell: str) -> str:
        """What all the spellings of one level share."""
        spelling = folded(cell)
        return spelling if spelling in self._literal else level_key(cell)

    def _place(self, cell: str) -> int:
        """The place of a cell's level, or -1 if training had no such level."""
        place = self._spelt_places.get(cell)
        if place is not None:
            return place
        return self._places.get(self.key(cell), -1)

    def _places_of(self, column: Column) -> np.ndarray:
        return np.array([self._place(cell) for cell in column.texts()], np.int32)

    @cached_property
    def _literal(self) -> frozenset[str]:
        return frozenset(self.literal or ())

    @cached_property
    def _places(self) -> dict[str, int]:
        """Each level's place, by its key."""
        return {self.key(level): place for place, level in enumerate(self.levels)}

    @cached_property
    def _spelt_places(self) -> dict[str, int]:
        """Each level's place by its spelling, which spares most cells the making of a key."""
        return {level: self._places[self.key(level)] for level in self.levels}

    # From features to words.

    @property
    def level_names(self) -> Sequence[str]:
        return self.levels

    @property
    def level_counts(self) -> Sequence[int]:
        return self.counts or ()

    def name(self, place: int) -> str:
        level = self.levels[place]
        return f"{self.column} = {level}" if level else f"{self.column} is missing"

    def _denial(self, place: int) -> str:
        level = self.levels[place]
        return f"{self.column} ≠ {level}" if level else f"{self.column} is not missing"

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column, self.key)

    def bin_names(self, cuts: np.ndarray, centres: np.ndarray) -> list[str]:
        names = [self.levels[int(level) - 1] or "missing" for level in cuts]
        return [*names, "others"]

    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        return indicator_conditions(bounds, self.groups, self.name, self._denial)


class CategoryStats:
    """How many rows have each level, and how each was first spelt."""

    def __init__(self, setup: ColumnSetup) -> None:
        self._setup = setup
        self.counts = Counter[str]()
        self._spellings: dict[str, str] = {}

    def add(self, table: Table) -> None:
        column = table.columns[self._setup.column].distinct()
        keys = column.cached(spelling_keys)
        counts = column.counts().tolist()
        for (key, folded_cell), cell, count in zip(keys, column.texts(), counts, strict=True):
            if not count:
                continue
            if not key or number_key(key):
                # Gaps and numbers are counted by spelling, since `_literal_spellings` may keep
                # some of them apart.
                key = folded_cell
            self.counts[key] += count
            self._spellings.setdefault(key, cell)
        self._forget_rare_levels()

    def absorb(self, later: Self) -> None:
        self.counts.update(later.counts)
        self._spellings = later._spellings | self._spellings
        self._forget_rare_levels()

    def _forget_rare_levels(self) -> None:
        max_levels = self._setup.max_levels
        if self._setup.is_bounded and len(self.counts) > 2 * max_levels:
            for key in self.counts.keys() - commonest(self.counts, max_levels):
                del self.counts[key]
                del self._spellings[key]

    def feature(self, n_classes: int) -> CategoryFeature:
        name = self._setup.column
        literal = _literal_spellings(self._spellings, self._setup.is_declared)
        key_of = CategoryFeature(name, [], literal).key
        merged_counts = Counter[str]()
        first_spellings: dict[str, str] = {}
        for counted_key, spelling in self._spellings.items():
            key = key_of(spelling)
            merged_counts[key] += self.counts[counted_key]
            first_spellings.setdefault(key, spelling)
        keys = commonest(merged_counts, self._setup.max_levels)
        levels = [first_spellings[key] for key in keys]
        counts = [merged_counts[key] for key in keys]
        return CategoryFeature(name, levels, literal or None, counts)


class CategoryType(ColumnType[CategoryFeature]):
    """Words or codes that repeat. It also tells the columns that never or always do."""

    kind = CategoryFeature.kind
    title = "Categories"
    rank = 100  # The last, since it takes any column.
    feature_classes = (CategoryFeature,)

    def recognise(self, sample: ColumnSample, note: Note) -> str:
        n_levels, n_filled = _count_levels(sample.column)
        if n_levels == 1:
            return CONSTANT
        if n_filled >= MIN_ROWS_FOR_AN_ID and n_levels > _ID_LEVELS_A_ROW * n_filled:
            return ID
        if sample.words and sample.is_mostly_numbers and not mixed_units(sample):
            word = quoted(min(sample.words))
            mixed = f"{quoted(sample.name)} mixes numbers with words such as {word}"
            note(Caution(f"{mixed}, so it is read as categories."))
        return self.kind

    def stats(self, setup: ColumnSetup) -> CategoryStats:
        return CategoryStats(setup)


def commonest(counts: Counter[str], most: int) -> list[str]:
    """At most so many keys, in alphabetical order, so that the order of the rows does not show."""
    keys = sorted(counts)
    if len(keys) <= most:
        return keys
    by_count = sorted(keys, key=counts.__getitem__)
    return sorted(by_count[-most:])


def _count_levels(column: Column) -> tuple[int, int]:
    """How many levels a column has, and how many of its rows are filled."""
    column = column.distinct()
    levels = set()
    n_filled = 0
    for (key, _), count in zip(column.cached(spelling_keys), column.counts().tolist(), strict=True):
        if count:
            levels.add(key)
        if key:
            n_filled += count
    return len(levels), n_filled


def _literal_spellings(spellings: Iterable[str], is_declared: bool) -> list[str]:
    """Of a column's folded spellings, those that would be merged though they differ in meaning."""
    by_key: dict[str, list[str]] = {}
    for spelling in spellings:
        by_key.setdefault(level_key(spelling), []).append(spelling)

    literal = []
    marks_for_a_gap = by_key.pop("", [])
    if is_declared:
        # Where the source declares the levels, every word is an answer.
        literal += [mark for mark in marks_for_a_gap if mark not in ("", "?")]
    elif "none" in marks_for_a_gap and len(marks_for_a_gap) > 1:
        # Beside another mark for a gap, "none" is an answer.
        literal.append("none")
    for alike in by_key.values():
        if len(alike) > 1:
            # Two spellings of one number are two codes.
            literal += alike
    return sorted(literal)
