"""Weka's ARFF: a header of typed attributes, then dense or sparse rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from rosenblatt.arrays import csr
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.numbers import number
from rosenblatt.io.source import Source
from rosenblatt.io.table import Block, Column, Table, distinct_names
from rosenblatt.limits import MAX_COLUMNS
from rosenblatt.messages import Location, Note, counted, quoted
from rosenblatt.options import ReadOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i:@attribute)\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%])*+""")
_CELL = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+|[^,\t]*+)([,\t]|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_CELLS_A_BATCH = 500_000

Line = tuple[int, str]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str | None  # None leaves it to the cells
    zero: str  # what a sparse row means by leaving it out
    is_numeric: bool


def read_arff(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    numbered = islice(
        enumerate(chain.from_iterable(source.lines(options.encoding)), 1), options.skip, None
    )
    lines = ((at, text) for at, line in numbered if (text := _without_comment(line)))
    attributes = _header(lines, source.name)
    names = distinct_names([attribute.name for attribute in attributes])
    declared = {name: a.kind for name, a in zip(names, attributes, strict=True) if a.kind}
    in_block: list[int] | None = None
    while batch := list(islice(lines, max(200, _CELLS_A_BATCH // len(names)))):
        if in_block is None:
            label = _label_key(options, names)
            is_sparse = batch[0][1].startswith("{")
            in_block = [
                place
                for place, attribute in enumerate(attributes)
                if is_sparse
                and attribute.is_numeric
                and label not in (name_key(names[place]), str(place + 1))
            ]
        rows = [_row(text, len(names), Location(source.name, at)) for at, text in batch]
        columns = {
            names[place]: Column.of_text([row.get(place, attributes[place].zero) for row in rows])
            for place in sorted(set(range(len(names))) - set(in_block))
        }
        block = _block(rows, in_block, names, batch, source.name) if in_block else None
        starts = np.array([at for at, _ in batch])
        yield Table(source.name, columns, starts, block=block, declared=declared)


def _label_key(options: ReadOptions, names: list[str]) -> str:
    if isinstance(options.label, int):
        return str(options.label % len(names) + 1)
    return name_key(options.label or (options.expected and options.expected.label) or names[-1])


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _cells(text: str) -> list[str]:
    cells = []
    for found in _CELL.finditer(text):
        cells.append(found[1])
        if not found[2]:
            break
    return cells


def _header(lines: Iterator[Line], source: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for at, text in lines:
        if text.lower() == "@data" and attributes:
            return attributes
        if text.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.fullmatch(text)
        if not found:
            raise InputError(
                Location(source, at), f": expected '@attribute NAME TYPE', not {quoted(text)}."
            )
        name, kind = _unquoted(found[1]), found[2]
        if kind.startswith("{") and kind.endswith("}"):
            levels = list(map(_unquoted, _cells(kind[1:-1])))
            attributes.append(_Attribute(name, "category", levels[0], levels == ["0", "1"]))
        elif re.match("(?i)numeric|real|integer", kind):
            attributes.append(_Attribute(name, "number", "0", True))
        elif re.match("(?i)string|date", kind):
            attributes.append(_Attribute(name, None, "", False))
        else:
            raise InputError(
                Location(source, at),
                f": the type {quoted(kind)} is not read. Those that are: "
                "numeric, string, date and {a, list}.",
            )
        if len(attributes) > MAX_COLUMNS:
            raise InputError(f"{source} has more attributes than the limit of {MAX_COLUMNS:,}.")
    raise InputError(f"{source} has no '@data' line after its attributes.")


def _row(text: str, width: int, where: Location) -> dict[int, str]:
    """A row's cells by the place of their attribute."""
    if not (text.startswith("{") and text.endswith("}")):
        cells = _cells(text)
        if len(cells) != width:
            raise InputError(
                where,
                f": {counted(len(cells), 'cell')}, where the header has "
                f"{counted(width, 'attribute')}.",
            )
        return dict(enumerate(map(_unquoted, cells)))
    row: dict[int, str] = {}
    for pair in filter(None, map(str.strip, _cells(text[1:-1]))):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", pair)
        if not found or int(found[1]) >= width or int(found[1]) in row:
            raise InputError(
                where, f": {quoted(pair)} is not a new index below {width}, then a value."
            )
        row[int(found[1])] = _unquoted(found[2])
    return row


def _block(
    rows: list[dict[int, str]],
    places: list[int],
    names: list[str],
    lines: list[Line],
    source: str,
) -> Block:

    column_of = {place: column for column, place in enumerate(places)}
    values, columns, ends = [], [], [0]
    for row, (at, _) in zip(rows, lines, strict=True):
        for place in sorted(row.keys() & column_of.keys()):
            value = number(row[place], ".")
            if value is None or not math.isfinite(value):
                raise InputError(
                    Location(source, at, names[place]),
                    f": a sparse row needs a finite number, not {quoted(row[place])}.",
                )
            values.append(value)
            columns.append(column_of[place])
        ends.append(len(values))
    parts = (np.array(values, np.float64), np.array(columns, np.int32), np.array(ends, np.int32))
    return Block(csr(parts, (len(rows), len(places))), [names[p] for p in places])
