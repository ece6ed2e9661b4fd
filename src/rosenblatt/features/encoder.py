"""A table's columns as one matrix of features.

This takes only cells that leave nothing to check or to say. For any other it gives None, and the
records go the usual way. Where it gives features, they are that way's to the bit.
"""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, dense, is_sparse
from rosenblatt.common.threads import in_order
from rosenblatt.errors import InputError
from rosenblatt.features.columns.base import Novelties
from rosenblatt.features.columns.category import CategoryFeature
from rosenblatt.features.columns.date import DateFeature
from rosenblatt.features.columns.number import NumberFeature
from rosenblatt.features.columns.sparse_block import BlockFeature
from rosenblatt.features.columns.text import HashedTextFeature, TextFeature
from rosenblatt.io.cells import FIXED, read_date, spell
from rosenblatt.io.table import Schema, Table, plain_names

_ROWS_AT_ONCE = 32_768
_DENSE_FEATURES_A_SLOT = 2  # beyond this, CSR is the smaller


@dataclass(frozen=True)
class Encoder:
    """The features are those of ``narrow``, then those of ``wide``, each in column order."""

    schema: Schema
    narrow: list[NumberFeature | CategoryFeature]
    wide: list[TextFeature | HashedTextFeature | BlockFeature]

    def __post_init__(self) -> None:
        columns = {part.column for part in self.parts if not isinstance(part, BlockFeature)}
        if columns != set(self.schema.used) or not columns <= set(self.schema.header):
            raise InputError("the columns and their features do not fit together")

    @classmethod
    def identity(cls, names: list[str] | None, n_features: int, sparse: bool) -> "Encoder":
        """For an estimator that was fitted on numbers as they are. A label may follow them."""
        if sparse:
            return cls(Schema(["label"], [], "label"), [], [BlockFeature(n_features, names=names)])
        used = names or plain_names(n_features)
        label = "label" if "label" not in used else f"x{n_features + 1}"
        schema = Schema([*used, label], used, label, named=names is not None)
        return cls(schema, [NumberFeature(name) for name in used], [])

    @cached_property
    def parts(self) -> list[Any]:
        return [*self.narrow, *self.wide]

    @cached_property
    def starts(self) -> list[int]:
        """The place of each part's first feature, and then the number of features."""
        return [0, *accumulate(part.n_features for part in self.parts)]

    @property
    def n_features(self) -> int:
        return self.starts[-1]

    @property
    def n_narrow(self) -> int:
        """How many features the numbers, dates and categories have."""
        return self.starts[len(self.narrow)]

    @cached_property
    def n_slots(self) -> int:
        return sum(part.n_slots for part in self.narrow)

    @property
    def is_dense(self) -> bool:
        """Whether the features come as an array."""
        return not self.wide and self.n_narrow <= _DENSE_FEATURES_A_SLOT * self.n_slots

    @property
    def takes_block(self) -> bool:
        return any(isinstance(part, BlockFeature) for part in self.wide)

    def locate(self, place: int) -> tuple[Any, int]:
        """A feature's part, and its place within that."""
        index = bisect_right(self.starts, place) - 1
        return self.parts[index], place - self.starts[index]

    def feature_name(self, place: int) -> str:
        part, own = self.locate(place)
        return part.name(own)

    def is_number(self, place: int) -> bool:
        part, own = self.locate(place)
        return isinstance(part, NumberFeature) and own == 0

    @cached_property
    def groups(self) -> list[range]:
        """The places of each number, of each flag for a gap, and of each category's levels."""
        parts = zip(self.narrow, self.starts, strict=False)
        return [range(at + g.start, at + g.stop) for part, at in parts for g in part.groups]

    def column_starts(self, places: np.ndarray) -> np.ndarray:
        """For each feature, the first of its column. In a sparse block, each is a column."""
        starts = np.array(self.starts, places.dtype)
        firsts = starts[starts.searchsorted(places, "right") - 1]
        return np.where(firsts == starts[-2], places, firsts) if self.takes_block else firsts

    def cell_reader(self, table: Table) -> Callable[[int, int], tuple[str, Any]]:
        """Gives, for a row and a feature, the column's name and the row's value in it."""
        values = cache(lambda index: self.parts[index].values(table))

        def cell(row: int, place: int) -> tuple[str, Any]:
            index = bisect_right(self.starts, place) - 1
            if isinstance(part := self.parts[index], BlockFeature):
                place -= self.starts[index]
                return part.name(place), float(values(index)[row, place])
            return part.column, values(index)[row]

        return cell

    def transform(self, table: Table, novelties: Novelties | None = None) -> Any:
        """The features of a table that ``schema`` has matched: an array, or CSR if wide."""
        novelties = Counter() if novelties is None else novelties
        n_rows, n_slots = len(table), self.n_slots
        index: Any = np.int32 if n_rows * n_slots < 2**31 else np.int64
        data = np.zeros((n_rows, self.n_narrow if self.is_dense else n_slots))
        places = None if self.is_dense else np.empty(data.shape, index)
        fill, starts = partial(self._fill, table, data, places), range(0, n_rows, _ROWS_AT_ONCE)
        # The first rows go alone, since they leave each column parsed for the others.
        for found in chain(map(fill, starts[:1]), in_order(fill, starts[1:])):
            novelties.update(found)
        if places is None:
            return data

        from scipy import sparse

        ends = np.arange(n_rows + 1, dtype=index) * index(n_slots)
        narrow = sparse.csr_array((data.ravel(), places.ravel(), ends), (n_rows, self.n_narrow))
        blocks = [narrow] * bool(self.n_narrow) + [p.matrix(table, novelties) for p in self.wide]
        return blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, "csr")

    def _fill(
        self, table: Table, data: np.ndarray, places: np.ndarray | None, first: int
    ) -> Novelties:
        """Write the narrow features of so many rows as stay in the processor's cache."""
        span, novelties = slice(first, first + _ROWS_AT_ONCE), Novelties()
        table = replace(table, block=None).take(span) if len(table) > _ROWS_AT_ONCE else table
        slots = (
            (start + place, values)
            for part, start in zip(self.narrow, self.starts, strict=False)
            for place, values in part.slots(table, novelties)
        )
        for slot, (place, values) in enumerate(slots):
            if places is not None:
                places[span, slot], data[span, slot] = place, values
            else:
                data[span if np.isscalar(place) else first + np.arange(len(table)), place] = values
        return novelties


def group_values(X: Any, groups: Sequence[range]) -> Iterator[np.ndarray]:
    """For each of ``Encoder.groups``, the rows' numbers, or their levels from 1 (0 for none)."""
    columns = X.tocsc() if is_sparse(X) else X
    for group in groups:
        own = columns[:, group.start : group.stop]
        yield dense(own)[:, 0] if len(group) == 1 else own @ np.arange(1.0, len(group) + 1)


_MAX_RECORDS = 50  # more are quicker as a table, and may show drift
_EXACT_INTEGERS = 2**53
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,20})?")
_SIMPLE = (str, int, float, bool, type(None))

Slots = Sequence[tuple[int, float]] | None


def record_features(encoder: Encoder, records: Sequence[Any]) -> Matrix | None:
    if encoder.wide or len(records) > _MAX_RECORDS:
        return None
    places, values = [], []
    parts = [
        (_SLOTS[type(p)], p, start)
        for p, start in zip(encoder.narrow, encoder.starts, strict=False)
    ]
    for record in records:
        if not isinstance(record, Mapping):
            return None
        for slots_of, part, start in parts:
            if part.column not in record or not (slots := slots_of(part, record[part.column])):
                return None
            for place, value in slots:
                places.append(start + place)
                values.append(value)
    shape, n_slots = (len(records), encoder.n_features), encoder.n_slots
    if encoder.is_dense:
        X = np.zeros(shape)
        X[np.arange(len(places)) // n_slots, places] = values
        return X
    ends = np.arange(0, len(places) + 1, n_slots, dtype=np.int32)
    return csr((np.array(values), np.array(places, np.int32), ends), shape)


def _number(part: NumberFeature, cell: Any) -> Slots:
    if isinstance(cell, float) or (type(cell) is int and abs(cell) < _EXACT_INTEGERS):
        return _scaled(part, float(cell))
    if type(cell) is str and part.decimal != "," and _PLAIN_NUMBER.fullmatch(cell):
        return _scaled(part, float(cell))
    return _scaled(part, math.nan) if cell is None else None


def _scaled(part: NumberFeature, number: float) -> Slots:
    if is_gap := number != number:
        if not part.flagged or part.fill is None:
            return None
        number = part.fill
    elif (
        part.low is not None and part.high is not None and part.is_far(number, part.low, part.high)
    ):
        return None
    if not math.isfinite(scaled := (number - part.center) / part.scale):
        return None
    return ((0, scaled), (1, float(is_gap))) if part.flagged else ((0, scaled),)


def _date(part: DateFeature, cell: Any) -> Slots:
    if not isinstance(cell, str | date):
        return None
    days, _, order, _ = read_date(spell(cell).strip(), part.first_year)
    if order != FIXED or not math.isfinite(days) or not (slots := _scaled(part, days)):
        return None
    month, weekday = part.calendar_places(np.int64(days // 1))
    return (*slots, (month, 1.0), (weekday, 1.0))


def _category(part: CategoryFeature, cell: Any) -> Slots:
    place = part.place(spell(cell)) if isinstance(cell, _SIMPLE) else -1
    return None if place < 0 else ((place, 1.0),)


_SLOTS: dict[type, Any] = {NumberFeature: _number, DateFeature: _date, CategoryFeature: _category}
