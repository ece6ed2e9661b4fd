"""A table of cells as they were read, before anything is known of what they mean."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, TypeVar

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key, spell
from rosenblatt.messages import listed, quoted

TEXT = np.dtypes.StringDType()


Result = TypeVar("Result")


@dataclass(frozen=True)
class Column:
    """Row ``i`` holds ``values[codes[i]]``, so that a repeated cell is stored and parsed once."""

    values: np.ndarray  # TEXT without outer spaces, or numbers with NaN for missing; may repeat
    codes: np.ndarray
    _worked: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of_text(cls, cells: Sequence[str]) -> "Column":
        code_of: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_of.__getitem__, cells), np.uint32, len(cells))
        values = np.array(list(map(str.strip, code_of)), TEXT)
        return cls(values, codes.astype(np.min_scalar_type(len(values))))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Column":
        return cls(numbers, np.arange(len(numbers), dtype=np.min_scalar_type(len(numbers))))

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        as_text = any(part.is_text for part in parts)
        values = [part.texts() if as_text else part.values for part in parts]
        starts = np.cumsum([0, *map(len, values)])
        dtype = np.min_scalar_type(starts[-1])
        shifted = zip(parts, starts.astype(dtype), strict=False)
        codes = [part.codes.astype(dtype) + start for part, start in shifted]
        return cls(np.concatenate(values), np.concatenate(codes))

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "T"

    def texts(self) -> np.ndarray:
        """``values`` as text."""
        return self.values if self.is_text else np.array(list(map(spell, self.values)), TEXT)

    def cell(self, row: int) -> str:
        return spell(self.values[self.codes[row]])

    def counts(self) -> np.ndarray:
        """How many rows hold each of ``values``."""
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, rows: Any) -> "Column":
        return Column(self.values, self.codes[rows], self._worked)

    def once(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """``work(self, *arguments)``, a function of ``values``: all choices of rows share it."""
        key = (work, *arguments)
        if key not in self._worked:
            self._worked[key] = work(self, *arguments)
        return self._worked[key]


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
    declared: dict[str, str] = field(default_factory=dict)  # kinds that the source states
    decimal: str | None = None  # where the user has said
    day_first: bool | None = None  # likewise
    from_file: bool = True

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @classmethod
    def join(cls, chunks: Sequence["Table"]) -> "Table":
        """Chunks of one source as one table."""
        first = chunks[0]
        if len(chunks) == 1:
            return first
        columns = {
            name: Column.join([chunk.columns[name] for chunk in chunks]) for name in first.columns
        }
        table = replace(first, columns=columns, lines=np.concatenate([c.lines for c in chunks]))
        if first.block is None:
            return table
        from scipy import sparse

        matrices = [chunk.block.matrix for chunk in chunks if chunk.block]
        width = max(matrix.shape[1] for matrix in matrices)
        padded = [
            sparse.csr_array((m.data, m.indices, m.indptr), (m.shape[0], width)) for m in matrices
        ]
        return replace(table, block=replace(first.block, matrix=sparse.vstack(padded, "csr")))

    def take(self, rows: Any) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        block = self.block and replace(self.block, matrix=self.block.matrix[rows])
        return replace(self, columns=columns, lines=self.lines[rows], block=block)

    def only(self, names: Sequence[str]) -> "Table":
        return replace(self, columns={name: self.columns[name] for name in names})

    def place(self, row: int, name: str | None = None) -> str:
        where = f"{self.source}, {self.unit} {self.lines[row]}"
        return where if name is None else f"{where}, column {quoted(name)}"

    def option(self, option: str, name: str) -> str:
        """How this table's user applies an option to a column."""
        if not self.from_file:
            return f"{option}=[{name!r}]"
        return f"--{option} {name if name.isidentifier() else quoted(name)}"

    def find(self, wanted: str | int) -> str:
        """A column's name, from the name in any case, from a number from 1, or an int from 0."""
        names = self.names
        if isinstance(wanted, str):
            if wanted in self.columns:
                return wanted
            alike = [name for name in names if name_key(name) == name_key(wanted)]
            if len(alike) == 1:
                return alike[0]
            if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
                return names[int(wanted) - 1]
        elif -len(names) <= wanted < len(names):
            return names[wanted]
        raise InputError(f"{self.source} has no column {quoted(str(wanted))}. {self.describe()}")

    def describe(self) -> str:
        if self.block:
            return f"Its features are sparse and go together; it also has {listed(self.names)}."
        if len(self.columns) == 1:
            return f"Its one column is {listed(self.names)}."
        return f"Its {len(self.columns):,} columns are {listed(self.names)}."


def plain_names(width: int) -> list[str]:
    return [f"x{number}" for number in range(1, width + 1)]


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
