"""A table of cells as they were read, before anything is known of what they mean."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rosenblatt.common.arrays import stacked
from rosenblatt.common.messages import Location, hint, listed, quoted, tr
from rosenblatt.common.options import Columns, items
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column


@dataclass(frozen=True)
class Block:
    """Columns of numbers that came as a sparse matrix, and stay one."""

    matrix: Any  # CSR
    names: list[str] | None = None
    by_index: bool = False  # column j is a LIBSVM file's index j, and the file may count from 1


@dataclass(frozen=True)
class Table:
    source: str  # the file's name, for messages
    columns: dict[str, Column]
    lines: np.ndarray  # where each row starts in the source
    unit: str = "line"  # what ``lines`` counts
    named: bool = True  # False where the names x1, x2, … are ours
    block: Block | None = None
    declared: dict[str, str] = field(
        default_factory=dict
    )  # kinds that the source states, or "words"
    unreadable: dict[str, str] = field(default_factory=dict)  # what each of these columns holds
    repeated: frozenset[str] = frozenset()  # names that the header has more than once
    separator: str | None = None  # of a text file's cells
    keeps_types: bool = False  # whether a column has one type in every chunk
    decimal: str | None = None  # where the user or the format has said
    day_first: bool | None = None  # likewise
    skips_bad_cells: bool = False  # whether they count as missing
    from_file: bool = True
    files: Column | None = None  # each row's, where the table was joined from several

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @classmethod
    def join(cls, chunks: Sequence["Table"], empties: bool = False) -> "Table":
        """Chunks with the same columns as one table. It ``empties`` them, to hold no cell twice."""
        first = chunks[0]
        if len(chunks) == 1:
            return first
        names, get = first.names, dict.pop if empties else dict.__getitem__
        parts = ([get(chunk.columns, name) for chunk in chunks] for name in names)
        joined = in_order(Column.join, parts, threads_for(sum(map(len, chunks))))
        columns = dict(zip(names, joined, strict=True))
        table = replace(first, columns=columns, lines=np.concatenate([c.lines for c in chunks]))
        table = replace(table, unreadable={k: v for c in chunks for k, v in c.unreadable.items()})
        if any(chunk.files or chunk.source != first.source for chunk in chunks):
            table = replace(table, files=Column.join([chunk._files() for chunk in chunks]))
        if first.block is None:
            return table
        matrix = stacked([chunk.block.matrix for chunk in chunks if chunk.block])
        return replace(table, block=replace(first.block, matrix=matrix))

    def take(self, rows: Any) -> "Table":
        codes = {id(column.codes): column.codes for column in self.columns.values()}
        codes = {key: each[rows] for key, each in codes.items()}  # which columns may share
        columns = {name: replace(c, codes=codes[id(c.codes)]) for name, c in self.columns.items()}
        block = self.block and replace(self.block, matrix=self.block.matrix[rows])
        files = self.files and self.files.take(rows)
        return replace(self, columns=columns, lines=self.lines[rows], block=block, files=files)

    def only(self, names: Sequence[str]) -> "Table":
        return replace(self, columns={name: self.columns[name] for name in names})

    def named_as(self, source: str) -> "Table":
        """Under another name, such as a pattern's. Each row still knows its own file."""
        return replace(self, source=source, files=self._files())

    def place(self, row: int, name: str | None = None) -> Location:
        source = self.files.cell(row) if self.files else self.source
        return Location(source, int(self.lines[row]), name, self.unit)

    def _files(self) -> Column:
        return self.files or Column.of_text([self.source]).take(np.zeros(len(self), np.uint8))

    def find(self, wanted: str | int) -> str:
        """A column's name, from the name in any case, from a number from 1, or an int from 0."""
        if isinstance(wanted, str) and wanted in self.columns:
            return wanted
        names = self.names
        if isinstance(wanted, str):
            alike = [name for name in names if name_key(name) == name_key(wanted)]
            if len(alike) == 1:
                return alike[0]
            if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
                return names[int(wanted) - 1]
        elif isinstance(wanted, int | np.integer) and -len(names) <= wanted < len(names):
            return names[wanted]
        raise InputError(
            tr("{source} has no column {name}. ", source=self.source, name=quoted(str(wanted))),
            self.describe(),
        )

    def find_all(self, wanted: Columns) -> list[str]:
        if isinstance(wanted, str) and wanted in self.columns:
            return [wanted]
        return list(map(self.find, items(wanted)))

    def check_readable(self, names: Iterable[str]) -> None:
        for name in filter(self.unreadable.__contains__, names):
            raise InputError(
                Location(self.source, column=name),
                f": it holds {self.unreadable[name]}, not single values. ",
                hint("Leave it out, as with {drop}.", drop=[name]),
            )

    def describe(self) -> str:
        if self.block:
            return f"Its features are sparse and go together; it also has {listed(self.names)}."
        if len(self.columns) == 1:
            return f"Its one column is {listed(self.names)}."
        return tr(
            "Its {count} columns are {names}.", count=len(self.columns), names=listed(self.names)
        )


def plain_names(width: int) -> list[str]:
    return [f"x{number}" for number in range(1, width + 1)]


def repeated_names(cells: Sequence[str]) -> frozenset[str]:
    return frozenset(name for name, uses in Counter(map(str.strip, cells)).items() if uses > 1)


def distinct_names(cells: Sequence[str]) -> list[str]:
    """A header's cells as names: an empty one is ``x3``, and a second ``age`` is ``age (2)``."""
    names: dict[str, None] = {}
    uses: dict[str, int] = defaultdict(int)
    for number, cell in enumerate(cells, 1):
        name = stem = cell.strip() or f"x{number}"
        while name in names:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[name] = None
    return list(names)
