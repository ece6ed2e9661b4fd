"""The statistics of all the columns of the training rows, from which the encoder is made."""

from copy import deepcopy

from rosenblatt.common.limits import MAX_LEVELS
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.features.column_types import ColumnTypes
from rosenblatt.features.columns import TYPE_OF_KIND, block_stats
from rosenblatt.features.columns.base import ColumnSetup, NarrowFeature, Stats, WideFeature
from rosenblatt.features.encoder import Encoder
from rosenblatt.io.table import Schema, Table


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
