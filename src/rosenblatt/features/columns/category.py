"""The column type of categories, which takes any column that no other type recognises."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from rosenblatt.common.messages import Caution, Note, quoted, translated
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
    least_rows_shown,
    least_rows_stored,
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
#: Rare values with fewer rows than this between them are too few to learn a level from.
_MIN_ROWS_POOLED = 10
#: New rows may have rare values so many times as often as training's, without a note.
_USUAL_EXCESS = 3
#: Words that differ from a mark for a gap only by their case: sodium, and two given names.
_WORDS_LIKE_GAPS = ("Na", "Nan", "Nat")
#: Rows whose weights add up to this much stand for too many cases to tell of one person.
_MANY_BY_WEIGHT = 10


@dataclass(frozen=True)
class CategoryFeature(NarrowFeature):
    """One feature a level. Missing is a level like any other.

    A value that training had too seldom is not stored, since it may tell of one person. So it is
    read just as an unseen value is. If there were enough such rows, they share one last feature,
    the *pool*. Otherwise they are read as the commonest level.
    """

    column: str
    #: Each level as training first spelt it. The pool is not among them.
    levels: list[str]
    #: Folded spellings that are levels of their own: "0420" beside "420", or a declared "none".
    literal: list[str] | None = None
    #: The training rows of each level.
    counts: list[int] | None = None
    #: Levels that match only as they are spelt, such as a declared "a" beside "A".
    exact: list[str] | None = None
    #: The place of any value that is no level. With None, such a value is all zeros.
    fallback: int | None = None
    #: The training rows whose value is no level.
    rare_rows: int = 0
    #: The total weight of the training rows at each place, if they had weights.
    weights: list[float] | None = None
    #: Training's other spellings of the levels, where more than the case differs. SQL lists them.
    spellings: list[str] | None = None

    kind: ClassVar[str] = "category"
    stored: ClassVar[StoredAs] = StoredAs(
        "category_feature",
        (
            "column",
            "levels",
            "literal",
            "counts",
            "exact",
            "fallback",
            "rare_rows",
            "weights",
            "spellings",
        ),
    )
    flagged = False

    def __post_init__(self) -> None:
        if self.counts is not None and len(self.counts) != len(self.levels):
            raise InputError("the levels and their counts do not fit together")
        if self.fallback is not None and not 0 <= self.fallback <= len(self.levels):
            raise InputError("the levels and their fallback do not fit together")
        if self.weights is not None and len(self.weights) != self.n_levels:
            raise InputError("the levels and their weights do not fit together")

    @property
    def has_pool(self) -> bool:
        return self.fallback == len(self.levels)

    @property
    def n_levels(self) -> int:
        """How many places the levels and the pool have."""
        return len(self.levels) + self.has_pool

    @property
    def n_features(self) -> int:
        return self.n_levels

    @property
    def n_slots(self) -> int:
        return 1

    @property
    def groups(self) -> list[range]:
        return [range(self.n_features)]

    # From cells to features.

    def slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        column = table.columns[self.column].distinct()
        places = column.cached(self._places_of).take(column.codes)
        n_unseen = int(np.count_nonzero(places < 0))
        if n_unseen > self._usual_unseen_share * len(table):
            novelties[self._remark_on_unseen()] += n_unseen
        if self.fallback is not None:
            places[places < 0] = self.fallback
        yield np.maximum(places, 0), places >= 0

    @property
    def _usual_unseen_share(self) -> float:
        """The share of rows with no level that calls for no note, since training had such too."""
        if not self.rare_rows:
            return 0.0
        share = self.rare_rows / (sum(self.counts or ()) + self.rare_rows)
        return min(_USUAL_EXCESS * share, (1 + share) / 2)

    def _remark_on_unseen(self) -> str:
        remark = f"{quoted(self.column)} has a value that training had not"
        if self.fallback is None:
            return remark
        if self.rare_rows:
            remark += ", or had too seldom to keep"
        if self.has_pool:
            return f"{remark}. It is read as training's rare values were"
        level = self.levels[self.fallback]
        if self.fallback in self.rare_places:
            return f"{remark}. It is read as the commonest value"
        return f"{remark}. It is read as the commonest, {quoted(level) if level else 'a gap'}"

    def record_slots(self, cell: object) -> RecordSlots | None:
        if not isinstance(cell, _SIMPLE_VALUES):
            return None
        place = self.place(spell(cell))
        return None if place < 0 else ((place, 1.0),)

    def key(self, cell: str) -> str:
        """What all the spellings of one level share."""
        if cell.strip() in self._exact:
            # No other key starts with a space.
            return " " + cell.strip()
        spelling = folded(cell)
        return spelling if spelling in self._literal else level_key(cell)

    def place(self, cell: str) -> int:
        """The place of a cell's level, or -1 if training had no such level."""
        place = self._spelt_places.get(cell)
        if place is not None:
            return place
        return self._places.get(self.key(cell), -1)

    def _places_of(self, column: Column) -> np.ndarray:
        return np.array([self.place(cell) for cell in column.texts()], np.int32)

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.exact or ())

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
        return [*self.levels, "rare values"] if self.has_pool else self.levels

    @property
    def known_cells(self) -> Sequence[str]:
        return [level for place, level in enumerate(self.levels) if place not in self.rare_places]

    @cached_property
    def level_counts(self) -> Sequence[int]:
        if self.counts and self.has_pool:
            return [*self.counts, self.rare_rows]
        return self.counts or ()

    @property
    def level_weights(self) -> Sequence[float]:
        """How much of the training data each place stands for, if that is known."""
        return self.weights or self.level_counts

    @cached_property
    def rare_places(self) -> frozenset[int]:
        """The levels that have too few rows for a report to name them."""
        counts = self.counts or []
        least = least_rows_shown(sum(counts) + self.rare_rows)
        return frozenset(place for place, count in enumerate(counts) if count < least)

    def is_pool(self, place: int) -> bool:
        return place == len(self.levels)

    def name(self, place: int) -> str:
        if self.is_pool(place):
            return translated("{} is rare").format(self.column)
        level = self.levels[place]
        return (
            f"{self.column} = {level}" if level else translated("{} is missing").format(self.column)
        )

    def _denial(self, place: int) -> str:
        if self.is_pool(place):
            return translated("{} is not rare").format(self.column)
        level = self.levels[place]
        return (
            f"{self.column} ≠ {level}"
            if level
            else translated("{} is not missing").format(self.column)
        )

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column, self.key)

    def bin_names(self, cuts: np.ndarray, centres: np.ndarray) -> list[str]:
        level_names = self.level_names
        names = [level_names[int(level) - 1] or "missing" for level in cuts]
        return [*names, "others"]

    def conditions(self, bounds: Mapping[int, Bounds]) -> list[str]:
        return indicator_conditions(bounds, self.groups, self.name, self._denial)


class CategoryStats:
    """How many rows have each spelling, and what they weigh, in the order in which they came."""

    def __init__(self, setup: ColumnSetup) -> None:
        self._setup = setup
        self.counts = Counter[str]()
        self._weights = defaultdict[str, float](float)
        # These two include the rows whose spellings have been forgotten.
        self._n_rows = 0
        self._total_weight = 0.0
        self._is_weighted = False
        # Whether the source has gaps of its own, which it tells from any text.
        self._is_typed = setup.is_declared

    def add(self, table: Table) -> None:
        column = table.columns[self._setup.column].distinct()
        counts = column.counts()
        weights = counts
        if table.weights is not None:
            weights = np.bincount(column.codes, table.weights, len(counts))
            self._is_weighted = True
        held = np.flatnonzero(counts)
        cells = column.texts(held)
        for cell, count, weight in zip(
            cells, counts[held].tolist(), weights[held].tolist(), strict=True
        ):
            self.counts[cell] += count
            self._weights[cell] += weight
        self._n_rows += len(table)
        self._total_weight += float(weights.sum())
        self._is_typed |= table.has_nulls
        self._forget_rare_spellings()

    def absorb(self, later: Self) -> None:
        self.counts.update(later.counts)
        for cell, weight in later._weights.items():
            self._weights[cell] += weight
        self._n_rows += later._n_rows
        self._total_weight += later._total_weight
        self._is_weighted |= later._is_weighted
        self._is_typed |= later._is_typed
        self._forget_rare_spellings()

    def _forget_rare_spellings(self) -> None:
        max_levels = self._setup.max_levels
        if self._setup.is_bounded and len(self.counts) > 2 * max_levels:
            for cell in self.counts.keys() - commonest(self.counts, max_levels):
                del self.counts[cell]
                del self._weights[cell]

    def feature(self, n_classes: int) -> CategoryFeature:
        feature = self._with_common_levels()
        n_levels = len(feature.levels)
        counts = [0] * n_levels
        weights = [0.0] * n_levels
        spellings = set()
        for cell, count in self.counts.items():
            place = feature.place(cell)
            if place >= 0:
                counts[place] += count
                weights[place] += self._weights[cell]
                if cell.lower() != feature.levels[place].lower():
                    spellings.add(cell)

        rare_rows = self._n_rows - sum(counts)
        rare_weight = max(0.0, self._total_weight - sum(weights))
        if rare_rows >= _MIN_ROWS_POOLED or not n_levels:
            fallback = n_levels
            weights.append(rare_weight)
        else:
            fallback = int(np.argmax(weights))
            weights[fallback] += rare_weight
        return replace(
            feature,
            counts=counts,
            fallback=fallback,
            rare_rows=rare_rows,
            weights=weights if self._is_weighted else None,
            spellings=sorted(spellings) or None,
        )

    def _sorted(self, levels: list[str]) -> list[str]:
        """The levels in the order of their places. They come sorted by their keys."""
        return levels

    def _with_common_levels(self) -> CategoryFeature:
        """A feature that knows the levels with enough rows, and no spelling of any other."""
        name = self._setup.column
        exact = _exact_spellings(self.counts, self._setup.is_declared)
        others = self.counts.keys() - exact
        literal = _literal_spellings(set(map(folded, others)), self._is_typed)
        key_of = CategoryFeature(name, [], literal, exact=exact).key
        counts = Counter[str]()
        weights = defaultdict[str, float](float)
        first_spellings: dict[str, str] = {}
        for cell, count in self.counts.items():
            key = key_of(cell)
            counts[key] += count
            weights[key] += self._weights[cell]
            first_spellings.setdefault(key, cell)

        least = least_rows_stored(self._n_rows)
        common = Counter({key: count for key, count in counts.items() if count >= least})
        if 2 * common.total() < self._n_rows:
            # A table of counts has only a row for each level and class, and those are no people.
            for key, count in counts.items():
                if count > 1 and weights[key] >= _MANY_BY_WEIGHT:
                    common[key] = count
        keys = commonest(common, self._setup.max_levels)
        levels = self._sorted([first_spellings[key] for key in keys])
        kept_literal = sorted(set(literal).intersection(keys))
        kept_exact = sorted(set(exact).intersection(levels))
        return CategoryFeature(name, levels, kept_literal or None, exact=kept_exact or None)


class CategoryType(ColumnType[CategoryFeature]):
    """Words or codes that repeat. It also tells the columns that never or always do."""

    kind = CategoryFeature.kind
    title = "Categories"
    rank = 100  # The last, since it takes any column.
    feature_classes: ClassVar[tuple[type[CategoryFeature], ...]] = (CategoryFeature,)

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


def _exact_spellings(cells: Iterable[str], is_declared: bool) -> list[str]:
    """Of a column's spellings, those that their case or a final dot tells from another level."""
    if not is_declared:
        return [cell for cell in cells if cell in _WORDS_LIKE_GAPS]
    by_key: dict[str, list[str]] = {}
    for cell in cells:
        key = level_key(cell)
        if not key or number_key(key):
            # `_literal_spellings` tells these apart.
            key = folded(cell)
        by_key.setdefault(key, []).append(cell)
    exact = []
    for alike in by_key.values():
        if len(alike) > 1:
            exact += alike
    return exact


def _literal_spellings(spellings: Iterable[str], is_typed: bool) -> list[str]:
    """Of a column's folded spellings, those that would be merged though they differ in meaning."""
    by_key: dict[str, list[str]] = {}
    for spelling in spellings:
        by_key.setdefault(level_key(spelling), []).append(spelling)

    literal = []
    marks_for_a_gap = by_key.pop("", [])
    if is_typed:
        # Where the source has gaps of its own, every word is an answer.
        literal += [mark for mark in marks_for_a_gap if mark not in ("", "?")]
    elif len(marks_for_a_gap) > 1:
        # Beside another mark for a gap, "none" is an answer. So is "NA" among codes like "EU".
        are_codes = bool(by_key) and all(len(key) == 2 and key.isalpha() for key in by_key)
        answers = ("none", "na") if are_codes else ("none",)
        literal += [mark for mark in marks_for_a_gap if mark in answers]
    for key, alike in by_key.items():
        if len(alike) > 1 and number_key(key):
            # Two spellings of one number are two codes.
            literal += alike
    return sorted(literal)
