"""A table of cells as they were read, and the schema by which a model finds its columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rosenblatt.common.arrays import stacked
from rosenblatt.common.messages import Location, Message, Note, counted, hint, listed, quoted, tr
from rosenblatt.common.options import Columns, items
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column


@dataclass(frozen=True)
class SparseBlock:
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
    block: SparseBlock | None = None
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


@dataclass(frozen=True)
class Schema:
    header: list[str]  # every column of the training table, used or not
    used: list[str]  # those that became features, in that order
    label: str | None = None
    named: bool = True
    separator: str | None = None  # of the training file's cells, where it was text

    def match(self, table: Table, note: Note) -> Table:
        """``table`` with the used columns, and the label if it is there, under training's names."""
        by_name = self._by_name(table) if table.named else {}
        lacking = [name for name in self.used if name not in by_name]
        if table.named and (self.named or not lacking):
            if lacking:
                is_nameless = table.from_file and not by_name
                raise InputError(
                    f"{table.source} lacks the column{'s' * (len(lacking) > 1)} "
                    f"{listed(lacking)}, which the model needs. {table.describe()}",
                    hint(" If it has no header, pass {header=False}.") if is_nameless else "",
                )
            found = by_name
            self._check_unrepeated(table, found)
        else:
            found = dict(zip(self._by_position(table), table.names, strict=True))
            if table.named != self.named and self.used:
                without = "the training data" if table.named else Location(table.source)
                note(Message("Columns are matched by position, as ", without, " has no header."))
        wanted = [*self.used, self.label]
        columns = {name: table.columns[found[name]] for name in wanted if name and name in found}
        table.check_readable(found[name] for name in self.used)
        return replace(table, columns=columns)

    def layouts(self) -> list[list[str]]:
        """The columns that a file without a header may have."""
        used = set(self.used)
        return [
            self.header,
            [name for name in self.header if name != self.label],
            self.used,
            [name for name in self.header if name in used or name == self.label],
        ]

    def strangers(self, table: Table) -> list[str]:
        """The columns of ``table`` that training had not."""
        known = set(self._by_name(table).values())
        return [name for name in table.columns if name not in known]

    def _check_unrepeated(self, table: Table, found: dict[str, str]) -> None:
        """Two columns of one name are told apart by their order only if training had both too."""
        for name in filter(None, [*self.used, self.label]) if table.repeated else ():
            if found.get(name) in table.repeated and f"{name} (2)" not in self.header:
                raise InputError(
                    f"{table.source} has several columns named {quoted(found[name])}, and the "
                    "model needs one. Rename or remove the others."
                )

    def _by_name(self, table: Table) -> dict[str, str]:
        """Training's names, each with the table's spelling of it."""
        found = {name: name for name in self.header if name in table.columns}
        spare: dict[str, list[str]] = {}
        for name in table.columns:
            if name not in found:
                spare.setdefault(name_key(name), []).append(name)
        for name in self.header:
            if name not in found and len(spare.get(name_key(name), ())) == 1:
                found[name] = spare.pop(name_key(name))[0]
        return found

    def _by_position(self, table: Table) -> list[str]:
        layouts = self.layouts()
        for names in layouts:
            if len(names) == len(table.columns):
                return names
        with_label = f", or {len(self.header):,} with the label" if self.label else ""
        raise InputError(
            f"{table.source} has {counted(len(table.columns), 'column')}, but the model expects "
            f"{len(layouts[1]):,}{with_label}."
        )
