"""The one pass over the text: chunks packed for later, and what must be known of all of them."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.numbers import decimal_mark, is_number, numbers_in
from rosenblatt.io.options import ReadOptions
from rosenblatt.io.read import read_chunks
from rosenblatt.io.schema import Schema
from rosenblatt.io.table import Column, Table
from rosenblatt.limits import MAX_CLASSES
from rosenblatt.messages import Note, listed, quoted
from rosenblatt.pipeline.sample import Sample
from rosenblatt.preprocessing.column_types import ColumnOptions, ColumnTypes
from rosenblatt.preprocessing.labels import NO_LABEL, class_indices, find_classes, label_counts

_MIN_TO_PACK_AS_NUMBERS = 64  # distinct cells; fewer cost little as text


@dataclass(frozen=True)
class Recipe:
    """How to read every part, as the flags and the first chunk have settled it."""

    options: ReadOptions
    schema: Schema  # it uses every column that is offered as a feature
    column_options: ColumnOptions
    is_sparse: bool
    only_classes: list[str] | None
    as_text: frozenset[str]  # columns to pack as they are spelt, even if they look like numbers

    @property
    def label(self) -> str:
        assert self.schema.label is not None
        return self.schema.label

    def label_place(self, source: str) -> str:
        return f"The label column of {source}, {quoted(self.label)},"

    def options_for_parts(self) -> ReadOptions:
        """A later part may lack the header, but has none unless the first has."""
        header = self.options.header if self.schema.named else False
        return replace(self.options, expected=self.schema, header=header)


def chunks_of_part(
    path: str, options: ReadOptions, note: Note, on_progress: Callable[[float], None] | None = None
) -> Iterator[Table]:
    """One of several files. Programs that write parts often leave some empty, which is no fault."""
    try:
        yield from read_chunks(path, options, note, on_progress)
    except InputError as error:
        if not str(error).startswith((f"{path} has no rows", f"{path} is empty")):
            raise
        note(f"{path} has no rows, and is left out.")


class ScanStats:
    """What reading has found so far. Those of several parts add up."""

    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        self.recipe = recipe
        self.sample = Sample(seed)
        self.labels: Counter[str] = Counter()
        self.others: Counter[str] = Counter()  # labels that --classes leaves out
        self.first_places: dict[str, str] = {}  # of each label
        self.marks: dict[str, set[str | None]] = {}  # decimal marks of columns packed as numbers

    def pack(self, chunks: Iterable[Table], note: Note) -> Iterator[bytes]:
        return (self._take_in(self._matched(chunk, note)) for chunk in chunks)

    def absorb(self, later: "ScanStats") -> None:
        self.sample.absorb(later.sample)
        self.labels.update(later.labels)
        self.others.update(later.others)
        self.first_places = later.first_places | self.first_places
        for name, marks in later.marks.items():
            self.marks[name] = self.marks.get(name, set()) | marks

    def misread(self, plan: ColumnTypes) -> frozenset[str]:
        """Columns of which some chunks were packed as numbers, though the plan says otherwise."""
        return frozenset(
            name
            for name in self.marks.keys() & plan.used
            if plan.kinds[name] != "number"
            or not self.marks[name] <= {None, plan.decimals[name] or "."}
        )

    def _matched(self, chunk: Table, note: Note) -> Table:
        if (chunk.block is not None) != self.recipe.is_sparse:
            forms = ["a table", "sparse rows"][:: 1 if self.recipe.is_sparse else -1]
            raise InputError(f"{chunk.source} has {forms[0]}, and the first part has {forms[1]}.")
        try:
            table = self.recipe.schema.match(chunk, note)
        except InputError:
            table = chunk.only([])
        if self.recipe.label not in table.columns:
            raise InputError(
                f"{chunk.source} does not have the columns of the first part, which are "
                f"{listed(self.recipe.schema.header)}. {chunk.describe()}"
            )
        return table

    def _take_in(self, table: Table) -> bytes:
        label = self.recipe.label
        if self.recipe.only_classes is not None:
            kept = class_indices(table.columns[label], self.recipe.only_classes) != NO_LABEL
            self.others.update(label_counts(table.columns[label].take(~kept)))
            table = table.take(np.flatnonzero(kept))
        if len(table):
            self._count_labels(table)
            self.sample.add(table)
        columns = {name: self._packed(table, name) for name in table.columns}
        return pickle.dumps(replace(table, columns=columns), pickle.HIGHEST_PROTOCOL)

    def _count_labels(self, table: Table) -> None:
        column = table.columns[self.recipe.label]
        self.labels.update(label_counts(column))
        if len(self.labels) > 10 * MAX_CLASSES:  # refuse now, before they fill the memory
            find_classes(self.labels, self.recipe.label_place(table.source), lambda note: None)
        for row in sorted(np.unique(column.codes, return_index=True)[1].tolist()):
            self.first_places.setdefault(column.cell(row), table.place(row))

    def _packed(self, table: Table, name: str) -> Column:
        """A column without its caches; as floats if it can be, so that no later pass parses it."""
        column = table.columns[name]
        values = column.values
        if (
            column.is_text
            and name not in self.recipe.as_text
            and len(values) >= _MIN_TO_PACK_AS_NUMBERS
            and any(map(is_number, values[:3].tolist()))
        ):
            with suppress(InputError):  # whether that is a fault is for the plan to say
                numbers = Column.of_numbers(numbers_in(table, name))
                self.marks.setdefault(name, set()).add(decimal_mark(table, name))
                return numbers
        return Column(values, column.codes)


def unpacked(chunk: bytes) -> Table:
    """Only for what ``ScanStats.pack`` gave in this run: no file that a user names comes here."""
    return pickle.loads(chunk)
