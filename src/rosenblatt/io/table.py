"""A table of cells as they were read, before anything is known of what they mean."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.arrays import stacked
from rosenblatt.errors import InputError
from rosenblatt.io.arrow import TEXT, number_array, text_array, to_numpy
from rosenblatt.io.cells import name_key, spell
from rosenblatt.messages import Location, listed, quoted
from rosenblatt.options import Columns

Result = TypeVar("Result")


@dataclass(frozen=True)
class Column:
    """Row ``i`` holds ``values[codes[i]]``, so that a repeated cell is stored and parsed once."""

    values: pa.Array  # text without outer spaces or nulls, or numbers; they may repeat
    codes: np.ndarray
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, cells: pa.Array) -> "Column":
        if cells.type != TEXT:
            return cls(cells, np.arange(len(cells), dtype=np.min_scalar_type(len(cells))))
        coded = cells.dictionary_encode(null_encoding="encode")
        values = pc.utf8_trim_whitespace(coded.dictionary)
        values = values.fill_null(text_array([""])[0]) if values.null_count else values
        return cls(values, to_numpy(coded.indices).astype(np.min_scalar_type(len(values))))

    @classmethod
    def of_text(cls, cells: Sequence[str]) -> "Column":
        return cls.of(text_array(cells))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Column":
        return cls.of(number_array(numbers))

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        values = [part.values for part in parts]
        if any(part.is_text for part in parts):
            values = [part.values if part.is_text else text_array(part.texts()) for part in parts]
        elif len({each.type for each in values}) > 1:
            values = [each.cast(pa.float64(), safe=False) for each in values]
        starts = np.cumsum([0, *map(len, values)])
        dtype = np.min_scalar_type(starts[-1])
        shifted = zip(parts, starts.astype(dtype), strict=False)
        codes = [part.codes.astype(dtype) + start for part, start in shifted]
        return cls(pa.concat_arrays(values), np.concatenate(codes))

    @property
    def is_text(self) -> bool:
        return self.values.type == TEXT

    def texts(self, places: np.ndarray | None = None) -> list[str]:
        """``values`` as text: all, or those at ``places``."""
        values = self.values if places is None else self.values.take(number_array(places))
        return values.to_pylist() if self.is_text else list(map(spell, to_numpy(values)))

    def cells(self, rows: Any = slice(None)) -> list[str]:
        return self.texts(self.codes[rows])

    def cell(self, row: int) -> str:
        return self.cells([row])[0]

    def holds(self, cell: str) -> np.ndarray:
        """Whether each row of a text column is ``cell``."""
        return to_numpy(pc.equal(self.values, text_array([cell])[0]))[self.codes]

    def counts(self) -> np.ndarray:
        """How many rows hold each of ``values``."""
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, rows: Any) -> "Column":
        return Column(self.values, self.codes[rows], self._cache)

    def compacted(self) -> "Column":
        """Without the values that no row holds, which ``take`` keeps."""
        used, codes = np.unique(self.codes, return_inverse=True)
        values = self.values.take(number_array(used))
        return Column(values, codes.astype(np.min_scalar_type(len(used))))

    def cached(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """``work(self, *arguments)``, a function of ``values``: all choices of rows share it."""
        key = (work, *arguments)
        if key not in self._cache:
            self._cache[key] = work(self, *arguments)
        return self._cache[key]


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
    files: Column | None = None  # each row's, where the table was joined from several

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @classmethod
    def join(cls, chunks: Sequence["Table"]) -> "Table":
        """Chunks with the same columns as one table."""
        first = chunks[0]
        if len(chunks) == 1:
            return first
        columns = {
            name: Column.join([chunk.columns[name] for chunk in chunks]) for name in first.columns
        }
        table = replace(first, columns=columns, lines=np.concatenate([c.lines for c in chunks]))
        if any(chunk.files or chunk.source != first.source for chunk in chunks):
            table = replace(table, files=Column.join([chunk._files() for chunk in chunks]))
        if first.block is None:
            return table
        matrix = stacked([chunk.block.matrix for chunk in chunks if chunk.block])
        return replace(table, block=replace(first.block, matrix=matrix))

    def take(self, rows: Any) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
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
        names = self.names
        if isinstance(wanted, str):
            if wanted in self.columns:
                return wanted
            alike = [name for name in names if name_key(name) == name_key(wanted)]
            if len(alike) == 1:
                return alike[0]
            if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
                return names[int(wanted) - 1]
        elif isinstance(wanted, int | np.integer) and -len(names) <= wanted < len(names):
            return names[wanted]
        raise InputError(f"{self.source} has no column {quoted(str(wanted))}. {self.describe()}")

    def find_all(self, wanted: Columns) -> list[str]:
        if isinstance(wanted, str) and wanted in self.columns:
            return [wanted]
        return list(map(self.find, items(wanted)))

    def describe(self) -> str:
        if self.block:
            return f"Its features are sparse and go together; it also has {listed(self.names)}."
        if len(self.columns) == 1:
            return f"Its one column is {listed(self.names)}."
        return f"Its {len(self.columns):,} columns are {listed(self.names)}."


def items(given: Any) -> list[Any]:
    """An option's list. In text it has commas, and an item with a comma stands in double quotes."""
    if isinstance(given, str):
        rows = csv.reader(given.splitlines())
        return [item.strip() for row in rows for item in row if item.strip()]
    return [] if given is None else list(given) if np.iterable(given) else [given]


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
