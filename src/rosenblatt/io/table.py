"""A table of cells as they were read, and the schema by which a model finds its columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rosenblatt.common.arrays import (
    Matrix,
    stacked,
)
from rosenblatt.common.messages import Location, Message, Note, counted, hint, listed, quoted, tr
from rosenblatt.common.options import Columns, items
from rosenblatt.common.threads import in_order, threads_for
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column, RowIndex


@dataclass(frozen=True)
class SparseBlock:
    """Columns of numbers that came as a sparse matrix, and stay one."""

    #: The numbers, as CSR.
    matrix: Matrix
    names: list[str] | None = None
    #: Whether column j is a LIBSVM file's index j. Such a file may count from 0 or from 1.
    by_index: bool = False


@dataclass(frozen=True)
class Table:
    """Named columns of cells that are not yet parsed, and where each row came from."""

    #: The file's name, for messages.
    source: str
    columns: dict[str, Column]
    #: Where each row starts in the source.
    lines: np.ndarray
    #: What ``lines`` counts: "line", "row" or "record".
    unit: str = "line"
    #: False if the source has no header, so that the names x1, x2, … are made up.
    named: bool = True
    #: Further columns, if the source is sparse.
    block: SparseBlock | None = None
    #: The column types that the source states. "words" is either text or a category.
    declared: dict[str, str] = field(default_factory=dict)
    #: For each ordered category, its levels from the lowest. They are not listed if they are
    #: numbers or intervals whose order the source has not kept.
    orders: dict[str, list[str]] = field(default_factory=dict)
    #: The columns that cannot be read, such as lists, each with a description of what it holds.
    unreadable: dict[str, str] = field(default_factory=dict)
    #: The names that the header has more than once.
    repeated: frozenset[str] = frozenset()
    #: What separates the cells, if the source is a text file.
    separator: str | None = None
    #: Whether a column has the same type in every chunk of the source.
    keeps_types: bool = False
    #: Whether the source has a null for a missing cell, so that a text such as "NA" is no gap.
    has_nulls: bool = False
    #: The decimal mark, if the user or the format has said it.
    decimal: str | None = None
    #: Whether a date has its day before its month, if the user has said so.
    day_first: bool | None = None
    #: Whether a cell that cannot be parsed counts as missing, and not as an error.
    skips_bad_cells: bool = False
    from_file: bool = True
    #: The file of each row, if the table was joined from several.
    files: Column | None = None
    #: How many rows each row stands for. None stands for one each.
    weights: np.ndarray | None = None
    #: Whether the user has named the columns to learn from, so that none is left out as an id.
    features_are_named: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @classmethod
    def join(cls, chunks: Sequence["Table"], consume: bool = False) -> "Table":
        """Put chunks with the same columns one below the other.

        With ``consume``, each column is removed from the chunks as it is joined, so that memory
        never holds the whole table twice.
        """
        first = chunks[0]
        if len(chunks) == 1:
            return first

        def parts_of(name: str) -> list[Column]:
            if consume:
                return [chunk.columns.pop(name) for chunk in chunks]
            return [chunk.columns[name] for chunk in chunks]

        names = first.names
        n_rows = sum(map(len, chunks))
        joined = in_order(Column.join, map(parts_of, names), threads_for(n_rows))
        columns = dict(zip(names, joined, strict=True))
        lines = np.concatenate([chunk.lines for chunk in chunks])
        unreadable: dict[str, str] = {}
        for chunk in chunks:
            unreadable.update(chunk.unreadable)
        table = replace(first, columns=columns, lines=lines, unreadable=unreadable)

        if any(chunk.files or chunk.source != first.source for chunk in chunks):
            files = Column.join([chunk._file_of_each_row() for chunk in chunks])
            table = replace(table, files=files)
        if any(chunk.weights is not None for chunk in chunks):
            weights = np.concatenate([chunk.weights_or_ones() for chunk in chunks])
            table = replace(table, weights=weights)
        if first.block is not None:
            matrix = stacked([chunk.block.matrix for chunk in chunks if chunk.block])
            table = replace(table, block=replace(first.block, matrix=matrix))
        return table

    def take(self, rows: RowIndex) -> "Table":
        """Some of the rows."""
        # Columns may share one array of codes. Each array is indexed once, so they still share it.
        taken_codes = {}
        columns = {}
        for name, column in self.columns.items():
            key = id(column.codes)
            if key not in taken_codes:
                taken_codes[key] = column.codes[rows]
            columns[name] = replace(column, codes=taken_codes[key])
        block = replace(self.block, matrix=self.block.matrix[rows]) if self.block else None
        files = self.files.take(rows) if self.files else None
        weights = None if self.weights is None else self.weights[rows]
        lines = self.lines[rows]
        return replace(
            self, columns=columns, lines=lines, block=block, files=files, weights=weights
        )

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def with_weight(self) -> "Table":
        """The rows whose weight is not 0."""
        return self if self.weights is None else self.take(np.flatnonzero(self.weights))

    def only(self, names: Sequence[str]) -> "Table":
        """Some of the columns."""
        return replace(self, columns={name: self.columns[name] for name in names})

    def named_as(self, source: str) -> "Table":
        """The table under another name, such as a pattern. Each row still knows its own file."""
        return replace(self, source=source, files=self._file_of_each_row())

    def place(self, row: int, name: str | None = None) -> Location:
        """Where a row, or its cell in the column ``name``, stands in the source."""
        source = self.files.cell(row) if self.files else self.source
        return Location(source, int(self.lines[row]), name, self.unit)

    def _file_of_each_row(self) -> Column:
        if self.files:
            return self.files
        return Column.of_text([self.source]).take(np.zeros(len(self), np.uint8))

    def find(self, wanted: str | int) -> str:
        """The name of the column that a user means.

        Text is a name in any case, or else a number that counts from 1. An int counts from 0.
        """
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
        """The names of the columns that a user lists. A column's own name may have a comma."""
        if isinstance(wanted, str) and wanted in self.columns:
            return [wanted]
        return [self.find(item) for item in items(wanted)]

    def check_readable(self, names: Iterable[str]) -> None:
        """Refuse to use a column that cannot be read."""
        for name in names:
            if name in self.unreadable:
                raise InputError(
                    Location(self.source, column=name),
                    f": it holds {self.unreadable[name]}, which cannot be read. ",
                    hint("Leave it out, as with {drop}.", drop=[name]),
                )

    def describe(self) -> str:
        """A sentence that lists the columns, for an error."""
        names = listed(self.names)
        if self.block:
            return f"Its features are sparse and go together; it also has {names}."
        if len(self.columns) == 1:
            return f"Its one column is {names}."
        return tr("Its {count} columns are {names}.", count=len(self.columns), names=names)


@dataclass(frozen=True)
class Schema:
    """The columns of a training table, by which a model finds them in another table."""

    #: Every column of the training table, used or not.
    header: list[str]
    #: The columns that became features, in that order.
    used: list[str]
    label: str | None = None
    #: False if the training table had no header.
    named: bool = True
    #: What separated the cells, if the training file was text.
    separator: str | None = None
    #: The column of the rows' weights, which new data need not have.
    weight: str | None = None

    def match(self, table: Table, note: Note) -> Table:
        """``table`` with the used columns, and any label and weights, under training's names."""
        by_name = self._match_by_name(table) if table.named else {}
        lacking = [name for name in self.used if name not in by_name]
        if table.named and not lacking:
            found = by_name
            self._check_unrepeated(table, found)
        elif table.named and self.named:
            raise _lacking_columns_error(table, lacking, has_known_names=bool(by_name))
        else:
            found = self._match_by_position(table)
            if table.named != self.named and self.used:
                without = "the training data" if table.named else Location(table.source)
                note(Message("Columns are matched by position, as ", without, " has no header."))

        columns = {}
        for name in [*self.used, self.label, self.weight]:
            if name and name in found:
                columns[name] = table.columns[found[name]]
        table.check_readable(found[name] for name in self.used)
        return replace(table, columns=columns)

    def layouts(self) -> list[list[str]]:
        """The lists of columns that a file without a header may have, in order of preference."""
        used = set(self.used)
        without_label = [name for name in self.header if name != self.label]
        used_and_label = [name for name in self.header if name in used or name == self.label]
        without_weight = [name for name in self.header if name != self.weight]
        without_either = [name for name in without_label if name != self.weight]
        return [
            self.header,
            without_weight,
            without_label,
            self.used,
            used_and_label,
            without_either,
        ]

    def strangers(self, table: Table) -> list[str]:
        """The columns of ``table`` that the training table did not have."""
        known = set(self._match_by_name(table).values())
        return [name for name in table.columns if name not in known]

    def _match_by_name(self, table: Table) -> dict[str, str]:
        """Training's names, each with the table's spelling of it."""
        found = {name: name for name in self.header if name in table.columns}
        unmatched: dict[str, list[str]] = {}
        for name in table.columns:
            if name not in found:
                unmatched.setdefault(name_key(name), []).append(name)
        # Another spelling of a name is taken only if the table has just one such.
        for name in self.header:
            if name not in found and len(unmatched.get(name_key(name), ())) == 1:
                found[name] = unmatched.pop(name_key(name))[0]
        return found

    def _match_by_position(self, table: Table) -> dict[str, str]:
        """Training's names, each with the table's name for the column in its place."""
        self._check_which_is_lacking(table)
        for names in self.layouts():
            if len(names) == len(table.columns):
                return dict(zip(names, table.names, strict=True))
        without_label = [name for name in self.header if name != self.label]
        with_label = f", or {len(self.header):,} with the label" if self.label else ""
        raise InputError(
            f"{table.source} has {counted(len(table.columns), 'column')}, but the model expects "
            f"{len(without_label):,}{with_label}."
        )

    def _check_which_is_lacking(self, table: Table) -> None:
        """Refuse a table that lacks either the weights or the label, if it matters which."""
        if not (self.weight and self.label and len(table.columns) == len(self.header) - 1):
            return
        first, last = sorted([self.header.index(self.weight), self.header.index(self.label)])
        if set(self.header[first:last]) & set(self.used):
            raise InputError(
                f"{table.source} has one column fewer than the training data, and no names to "
                "tell whether that is the weights or the label. Give it both, or neither."
            )

    def _check_unrepeated(self, table: Table, found: dict[str, str]) -> None:
        """Refuse two columns of one name, unless training had both, so that their order tells."""
        if not table.repeated:
            return
        for name in [*self.used, self.label]:
            if name and found.get(name) in table.repeated and f"{name} (2)" not in self.header:
                raise InputError(
                    f"{table.source} has several columns named {quoted(found[name])}, and the "
                    "model needs one. Rename or remove the others."
                )


def _lacking_columns_error(table: Table, lacking: list[str], has_known_names: bool) -> InputError:
    noun = "columns" if len(lacking) > 1 else "column"
    remedy = ""
    if table.from_file and not has_known_names:
        remedy = hint(" If it has no header, pass {header=False}.")
    fault = f"{table.source} lacks the {noun} {listed(lacking)}, which the model needs."
    return InputError(f"{fault} {table.describe()}", remedy)


def plain_names(width: int) -> list[str]:
    """The names x1, x2, … for columns that have no header."""
    return [f"x{number}" for number in range(1, width + 1)]


def repeated_names(cells: Sequence[str]) -> frozenset[str]:
    """The names that a header has more than once."""
    counts = Counter(cell.strip() for cell in cells)
    return frozenset(name for name, count in counts.items() if count > 1)


def distinct_names(cells: Sequence[str]) -> list[str]:
    """A header's cells as names: an empty third is ``x3``, and a second ``age`` is ``age (2)``."""
    names = []
    taken = set()
    repeats: dict[str, int] = defaultdict(int)
    for number, cell in enumerate(cells, 1):
        stem = cell.strip() or f"x{number}"
        name = stem
        while name in taken:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names.append(name)
        taken.add(name)
    return names


#: How pandas and Dask start the name of a column that holds an index without a name.
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


def is_unnamed_index(name: str) -> bool:
    return name.startswith(_UNNAMED_INDEX)
