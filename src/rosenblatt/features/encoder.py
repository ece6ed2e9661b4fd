"""A table's columns as one matrix of features, and the statistics from which that is fitted."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import accumulate

import numpy as np

from rosenblatt.common.arrays import Matrix, csr, dense, is_sparse, unchecked_csr
from rosenblatt.common.limits import MAX_LEVELS
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError
from rosenblatt.features.columns import (
    TYPE_OF_KIND,
    ColumnTypes,
    block_stats,
    plain_block,
    plain_number,
)
from rosenblatt.features.columns.base import (
    CellReader,
    ColumnSetup,
    Feature,
    NarrowFeature,
    Novelties,
    Slot,
    Stats,
    WideFeature,
)
from rosenblatt.io.table import Schema, Table, plain_names

#: The features of so many rows stay in the processor's cache while they are written.
_ROWS_AT_ONCE = 32_768
#: With more features than this for each slot, CSR takes less memory than an array.
_DENSE_FEATURES_A_SLOT = 2
#: More records than this are quicker as a table, and are enough to show drift.
MAX_RECORDS = 50


@dataclass(frozen=True)
class Encoder:
    """The fitted features of all the used columns. Those of one column are called a *part*.

    The parts in ``narrow`` come first, then those in ``wide``, each in the order of the columns.
    A sparse block is the last of all.
    """

    schema: Schema
    narrow: list[NarrowFeature]
    wide: list[WideFeature]

    def __post_init__(self) -> None:
        columns = set(self.kinds)
        if columns != set(self.schema.used) or not columns <= set(self.schema.header):
            raise InputError("the columns and their features do not fit together")

    @classmethod
    def identity(cls, names: list[str] | None, n_features: int, sparse: bool) -> "Encoder":
        """For an estimator that was fitted on numbers as they are. A label may follow them."""
        if sparse:
            return cls(Schema(["label"], [], "label"), [], [plain_block(n_features, names)])
        used = names or plain_names(n_features)
        label = "label" if "label" not in used else f"x{n_features + 1}"
        schema = Schema([*used, label], used, label, named=names is not None)
        return cls(schema, [plain_number(name) for name in used], [])

    @cached_property
    def parts(self) -> list[Feature]:
        return [*self.narrow, *self.wide]

    @cached_property
    def starts(self) -> list[int]:
        """The place of each part's first feature, and then the number of features."""
        return [0, *accumulate(part.n_features for part in self.parts)]

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each named column, in the order of the parts."""
        kinds = {}
        for part in self.parts:
            for column in part.columns:
                kinds[column] = part.kind
        return kinds

    @property
    def n_features(self) -> int:
        return self.starts[-1]

    @property
    def n_narrow(self) -> int:
        """How many features the narrow parts have."""
        return self.starts[len(self.narrow)]

    @cached_property
    def n_slots(self) -> int:
        """How many of the narrow features one row fills."""
        return sum(part.n_slots for part in self.narrow)

    @property
    def is_dense(self) -> bool:
        """Whether the features come as an array."""
        return not self.wide and self.n_narrow <= _DENSE_FEATURES_A_SLOT * self.n_slots

    @property
    def takes_block(self) -> bool:
        """Whether it reads a table's sparse block, which is the one part without a column."""
        return any(not part.columns for part in self.wide)

    @cached_property
    def groups(self) -> list[range]:
        """The places of each number, of each flag for a gap, and of each category's levels."""
        groups = []
        for index in range(len(self.narrow)):
            groups += self.groups_of(index)
        return groups

    @property
    def repeating_places(self) -> list[int]:
        """The start of each one-hot that only repeats a number, as the hours do the time of day."""
        places = []
        for part, start in zip(self.narrow, self.starts, strict=False):
            places += [start + place for place in part.repeating_places]
        return places

    def groups_of(self, index: int) -> list[range]:
        """The groups of one narrow part, by their places among all the features."""
        start = self.starts[index]
        return [range(start + own.start, start + own.stop) for own in self.narrow[index].groups]

    def locate(self, place: int) -> tuple[int, int]:
        """The index of a feature's part, and the feature's place within that part."""
        index = bisect_right(self.starts, place) - 1
        return index, place - self.starts[index]

    def feature_name(self, place: int) -> str:
        index, own_place = self.locate(place)
        return self.parts[index].name(own_place)

    def is_number(self, place: int) -> bool:
        """Whether a narrow feature lies on a number line, and is not just 0 or 1."""
        index, own_place = self.locate(place)
        return self.narrow[index].number_line_at(own_place) is not None

    def column_starts(self, places: np.ndarray) -> np.ndarray:
        """For each feature, the first of its column. In a sparse block, each is a column."""
        starts = np.array(self.starts, places.dtype)
        firsts = starts[starts.searchsorted(places, "right") - 1]
        if self.takes_block:
            return np.where(firsts == starts[-2], places, firsts)
        return firsts

    def cell_reader(self, table: Table) -> CellReader:
        """What gives, for a row and a feature, the column's name and the row's value in it."""

        @cache
        def reader_of(index: int) -> CellReader:
            return self.parts[index].cell_reader(table)

        def read_cell(row: int, place: int) -> tuple[str, object]:
            index, own_place = self.locate(place)
            return reader_of(index)(row, own_place)

        return read_cell

    def widened(self, table: Table) -> "Encoder":
        """The encoder for a model that goes on to learn from ``table``, with its wider ranges."""
        return replace(self, narrow=[part.widened(table) for part in self.narrow])

    def transform(self, table: Table, novelties: Novelties | None = None) -> Matrix:
        """The features of a table that ``schema`` has matched: an array, or else CSR."""
        if novelties is None:
            novelties = Novelties()
        if self.is_dense:
            X = np.zeros((len(table), self.n_narrow))
            self._fill(table, X, None, novelties)
            return X

        from scipy import sparse

        index_type = np.int32 if len(table) * self.n_slots < 2**31 else np.int64
        values = np.zeros((len(table), self.n_slots))
        places = np.empty(values.shape, index_type)
        self._fill(table, values, places, novelties)
        blocks = []
        if self.n_narrow:
            ends = np.arange(len(table) + 1, dtype=index_type) * self.n_slots
            blocks.append(csr((values.ravel(), places.ravel(), ends), (len(table), self.n_narrow)))
        blocks += [part.matrix(table, novelties) for part in self.wide]
        return blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, "csr")

    def _fill(
        self, table: Table, values: np.ndarray, places: np.ndarray | None, novelties: Novelties
    ) -> None:
        """Write the narrow features: by slot if there are ``places``, and else by place."""
        if not len(table):
            return
        fill_from = partial(self._fill_from, table, values, places)
        # The first rows go alone, since they leave each column parsed for the other threads.
        novelties.update(fill_from(0))
        for found in in_order(fill_from, range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE)):
            novelties.update(found)

    def _fill_from(
        self, table: Table, values: np.ndarray, places: np.ndarray | None, first_row: int
    ) -> Novelties:
        rows = slice(first_row, first_row + _ROWS_AT_ONCE)
        if len(table) > _ROWS_AT_ONCE:
            table = replace(table, block=None).take(rows)
        novelties = Novelties()
        for slot, (place, slot_values) in enumerate(self._slots(table, novelties)):
            if places is not None:
                places[rows, slot] = place
                values[rows, slot] = slot_values
            elif isinstance(place, int):
                values[rows, place] = slot_values
            else:
                values[first_row + np.arange(len(table)), place] = slot_values
        return novelties

    def _slots(self, table: Table, novelties: Novelties) -> Iterator[Slot]:
        for part, start in zip(self.narrow, self.starts, strict=False):
            for place, values in part.slots(table, novelties):
                yield start + place, values


def record_features(encoder: Encoder, records: Sequence[object]) -> Matrix | None:
    """The features of a few dicts, to the bit as ``transform`` gives them, but without a table.

    It is None if anything may call for a note or an error. The records must then go the usual way.
    """
    if encoder.wide or len(records) > MAX_RECORDS:
        return None
    places = []
    values = []
    for record in records:
        if not isinstance(record, Mapping):
            return None
        for part, start in zip(encoder.narrow, encoder.starts, strict=False):
            if part.column not in record:
                return None
            slots = part.record_slots(record[part.column])
            if slots is None:
                return None
            for place, value in slots:
                places.append(start + place)
                values.append(value)

    shape = (len(records), encoder.n_features)
    if encoder.is_dense:
        X = np.zeros(shape)
        rows = np.arange(len(places)) // encoder.n_slots
        X[rows, places] = values
        return X
    ends = np.arange(0, len(places) + 1, encoder.n_slots, dtype=np.int32)
    return unchecked_csr(np.array(values), np.array(places, np.int32), ends, shape)


def group_values(X: Matrix, groups: Sequence[range]) -> Iterator[np.ndarray]:
    """For each of ``Encoder.groups``, the rows' numbers, or their levels from 1 (0 for none)."""
    by_column = X.tocsc() if is_sparse(X) else X
    for group in groups:
        features = by_column[:, group.start : group.stop]
        if len(group) == 1:
            yield dense(features)[:, 0]
        else:
            yield features @ np.arange(1.0, len(group) + 1)


class ColumnStats:
    """The ``Stats`` of every used column. They take rows a chunk at a time, and can be merged.

    A ``bounded`` one stays small however many rows it sees: it hashes a large vocabulary.
    """

    def __init__(self, types: ColumnTypes, bounded: bool = False) -> None:
        self._types = types
        self._narrow: dict[str, Stats[NarrowFeature]] = {}
        self._wide: dict[str, Stats[WideFeature]] = {}
        self._block: Stats[WideFeature] | None = None
        declared = set(types.declared)
        for name in types.used:
            setup = ColumnSetup(
                column=name,
                form=types.formats.get(name, ()),
                is_scaled=types.scaled[name],
                is_declared=name in declared,
                is_bounded=bounded,
                max_levels=MAX_LEVELS,
                levels_off=types.levels_off,
            )
            column_type = TYPE_OF_KIND[types.kinds[name]]
            if column_type.is_wide:
                self._wide[name] = column_type.stats(setup)
            else:
                self._narrow[name] = column_type.stats(setup)

    def add(self, table: Table) -> None:
        """Learn from one more chunk of rows."""
        numeric = []
        others = []
        for name, stats in (self._narrow | self._wide).items():
            if TYPE_OF_KIND[self._types.kinds[name]].is_numeric:
                numeric.append(stats)
            else:
                others.append(stats)
        # Only numbers are worked out by Arrow and NumPy alone, and so gain by a thread each.
        list(in_order(lambda stats: stats.add(table), numeric, threads_for(len(table))))
        for stats in others:
            stats.add(table)
        if table.block:
            if self._block is None:
                self._block = block_stats(self._types.scales_block)
            self._block.add(table)

    def absorb(self, later: "ColumnStats") -> None:
        """Add the rows that ``later`` has seen, and leave it as it was."""
        for name, narrow in self._narrow.items():
            narrow.absorb(later._narrow[name])
        for name, wide in self._wide.items():
            wide.absorb(later._wide[name])
        if self._block is None:
            self._block = deepcopy(later._block)
        elif later._block is not None:
            self._block.absorb(later._block)

    def encoder(self, schema: Schema, classes: int = 2) -> Encoder:
        """The fitted encoder. With many ``classes``, hashed text gets fewer features."""
        narrow = [stats.feature(classes) for stats in self._narrow.values()]
        wide = [stats.feature(classes) for stats in self._wide.values()]
        if self._block is not None:
            wide.append(self._block.feature(classes))
        return Encoder(schema, narrow, wide)
