"""Weka's ARFF, and KEEL's: a header of typed attributes, then dense or sparse rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, filterfalse, islice

import numpy as np

from rosenblatt.common.arrays import csr
from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Caution, Location, Note, counted, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key, number
from rosenblatt.io.column import Column
from rosenblatt.io.source import Source
from rosenblatt.io.table import SparseBlock, Table, distinct_names, repeated_names

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i:@attribute)\s+({QUOTED}|[^\s{{]+)\s*(\S.*)")
_ROLES = re.compile(r"(?i:@(input|output)s?)\s+(.*)")
_CELL = re.compile(rf"""\s*+((?:\d++\s++)?(?:{QUOTED})\s*+|[^,\t]*+)([,\t]|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
#: Java's letters for the parts of a date, and those of ``strptime``.
_DATE_PARTS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I"},
    **{"h": "%I", "a": "%p", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f"},
    **{"Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"},
}

Line = tuple[int, str]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # as a table declares it
    zero: str = ""  # what a sparse row means by leaving it out
    is_numeric: bool = False
    date_format: str | None = None  # for ``strptime``


def unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def split_cells(text: str) -> list[str]:
    cells = []
    for found in _CELL.finditer(text):
        cells.append(found[1])
        if not found[2]:
            break
    return cells


def read_header(lines: Iterator[Line], source: str) -> tuple[list[Attribute], list[int]]:
    """The attributes, and the places of those to use: KEEL's inputs and then its output, or all."""
    attributes: list[Attribute] = []
    roles: dict[str, list[int]] = {}
    for at, text in lines:
        where = Location(source, at)
        if text.lower() == "@data" and attributes:
            outputs = roles.get("output", [] if "input" not in roles else [len(attributes) - 1])
            inputs = sorted(set(roles.get("input", range(len(attributes)))) - set(outputs))
            return attributes, inputs + outputs
        if found := _ROLES.fullmatch(text):
            roles[found[1].lower()] = _places(found[2], attributes, where)
            if len(roles.get("output", ())) > 1:
                raise InputError(where, ": there are several outputs, and a model predicts one.")
        elif found := _ATTRIBUTE.fullmatch(text):
            attributes.append(_attribute(unquoted(found[1]), found[2], where))
        elif not text.lower().startswith("@relation"):
            raise InputError(where, f": expected '@attribute NAME TYPE', not {quoted(text)}.")
        if len(attributes) > MAX_COLUMNS:
            raise InputError(f"{source} has more attributes than the limit of {MAX_COLUMNS:,}.")
    raise InputError(f"{source} has no '@data' line after its attributes.")


def _places(text: str, attributes: list[Attribute], where: Location) -> list[int]:
    places = {attribute.name.casefold(): place for place, attribute in enumerate(attributes)}
    names = [name for name in map(unquoted, split_cells(text)) if name]
    if strays := [name for name in names if name.casefold() not in places]:
        raise InputError(where, f": {quoted(strays[0])} is no attribute of the header.")
    return [places[name.casefold()] for name in names]


def _attribute(name: str, kind: str, where: Location) -> Attribute:
    if kind.startswith("{") and kind.endswith("}"):
        levels = list(map(unquoted, split_cells(kind[1:-1])))
        return Attribute(name, "category", levels[0], levels == ["0", "1"])
    if re.match("(?i)numeric|real|integer", kind):
        return Attribute(name, "number", "0", True)
    if re.match("(?i)string", kind):
        return Attribute(name, "words")
    if re.match("(?i)date", kind):
        return Attribute(name, "date", date_format=_date_format(unquoted(kind[4:]), where) or None)
    known = "Those that are: numeric, string, date and {a, list}."
    raise InputError(where, f": the type {quoted(kind)} is not read. {known}")


def _date_format(pattern: str, where: Location) -> str:
    pieces = []
    for found in re.finditer(r"'([^']*)'|(([A-Za-z])\3*)|.", pattern):
        if found[2] and (found[2] not in _DATE_PARTS or _DATE_PARTS[found[2]] in pieces):
            raise InputError(where, f": {quoted(found[2])} in the date's format is not read.")
        literal = found[0] if found[1] is None else found[1] or "'"
        pieces.append(_DATE_PARTS[found[2]] if found[2] else literal.replace("%", "%%"))
    return "".join(pieces)


_BEFORE_COMMENT = re.compile(rf"""(?:{QUOTED}|[^%])*+""")
_WEIGHT = re.compile(r"[,\t ] *\{ *([0-9.eE+-]{1,30}) *\}$")
_CELLS_A_BATCH = 500_000


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    numbered = chain.from_iterable(source.filled_lines(options))
    lines = ((at, text) for at, line in numbered if (text := _without_comment(line)))
    attributes, places = read_header(lines, source.name)
    names = distinct_names(header := [attribute.name for attribute in attributes])
    declared, repeated = {names[k]: attributes[k].kind for k in places}, repeated_names(header)
    in_block: list[int] | None = None
    while batch := list(islice(lines, max(200, _CELLS_A_BATCH // len(names)))):
        if in_block is None:
            label, is_sparse = (
                _label_key(options, [names[k] for k in places]),
                batch[0][1][0] == "{",
            )
            numeric = [k for k in places if is_sparse and attributes[k].is_numeric]
            in_block = [k for k in numeric if label not in (name_key(names[k]), str(k + 1))]
            places = list(filterfalse(set(in_block).__contains__, places))
        texts = (_without_weight(text, source.name, note) for _, text in batch)
        starts = [Location(source.name, at) for at, _ in batch]
        rows = [_row(text, len(names), where) for text, where in zip(texts, starts, strict=True)]
        columns = {names[k]: _column(rows, k, attributes[k], starts) for k in places}
        block = _block(rows, in_block, names, batch, source.name) if in_block else None
        facts = {"block": block, "declared": declared, "repeated": repeated, "decimal": "."}
        yield Table(source.name, columns, np.array([at for at, _ in batch]), **facts)  # type: ignore[arg-type]


def _label_key(options: ReadOptions, names: list[str]) -> str:
    if isinstance(options.label, int):
        return str(options.label % len(names) + 1)
    return name_key(options.label or (options.expected and options.expected.label) or names[-1])


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _without_weight(text: str, source: str, note: Note) -> str:
    if not (text.endswith("}") and (weight := _WEIGHT.search(text))):
        return text
    if number(weight[1], ".") != 1:
        note(Caution(Location(source), " gives its rows weights, which are not used."))
    return text[: weight.start()].rstrip(", \t")


def _column(
    rows: list[dict[int, str]], place: int, own: Attribute, starts: list[Location]
) -> Column:
    cells = [row.get(place, own.zero) for row in rows]
    cells = ["" if cell in ("?", "<null>") else cell for cell in cells]  # Weka's gap, and KEEL's
    for row, cell in enumerate(cells if own.date_format else ()):
        try:
            cells[row] = cell and str(datetime.strptime(cell, own.date_format or ""))
        except ValueError:
            fault = (
                f": {quoted(cell)} is not a date in the format that {quoted(own.name)} declares."
            )
            raise InputError(starts[row], fault) from None
    return Column.of_text(cells)


def _row(text: str, width: int, where: Location) -> dict[int, str]:
    """A row's cells by the place of their attribute."""
    if not (text.startswith("{") and text.endswith("}")):
        cells = split_cells(text)
        cells = cells[:-1] if len(cells) == width + 1 and not cells[-1] else cells  # a last comma
        if len(cells) != width:
            raise InputError(
                where,
                f": {counted(len(cells), 'cell')}, where the header has "
                f"{counted(width, 'attribute')}.",
            )
        return dict(enumerate(map(unquoted, cells)))
    row: dict[int, str] = {}
    for pair in filter(None, map(str.strip, split_cells(text[1:-1]))):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", pair)
        if not found or int(found[1]) >= width or int(found[1]) in row:
            raise InputError(
                where, f": {quoted(pair)} is not a new index below {width}, then a value."
            )
        row[int(found[1])] = unquoted(found[2])
    return row


def _block(
    rows: list[dict[int, str]],
    places: list[int],
    names: list[str],
    lines: list[Line],
    source: str,
) -> SparseBlock:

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
    return SparseBlock(csr(parts, (len(rows), len(places))), [names[p] for p in places])
