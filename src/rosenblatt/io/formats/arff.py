"""Read Weka's ARFF and KEEL's variant: a header of typed attributes, then dense or sparse rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice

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

#: Text in single or double quotes, in which a backslash escapes.
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%])*+""")
#: A line of the header, with an attribute's name and its type.
_ATTRIBUTE = re.compile(rf"(?i:@attribute)\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
#: A line of KEEL's header, which names the inputs or the output.
_ROLES = re.compile(r"(?i:@(input|output)s?)\s+(.*)")
#: A cell, which in a sparse row starts with its index; and the separator after it.
_CELL = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+|[^,\t]*+)([,\t]|$)""")
#: A sample weight at the end of a row, such as the "{0.5}" of "a,yes,{0.5}".
_WEIGHT = re.compile(r"""(?<=[,\t }])\{([^{}'"]*+)\}$""")
#: A missing cell of a sparse row. The group is its index.
_SPARSE_GAP = re.compile(r"[{,\t]\s*+([0-9]{1,9})\s++(?:\?|<null>)\s*+(?=[,}])")
#: A piece of Java's date format: text in quotes, a run of one letter, or any other character.
_DATE_PIECE = re.compile(r"'(?P<quoted>[^']*)'|(?P<letters>(?P<letter>[A-Za-z])(?P=letter)*)|.")
#: Java's letters for the parts of a date, each with the directive of ``strptime``.
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "EEEE": "%A",
    "EEE": "%a",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "a": "%p",
    "mm": "%M",
    "m": "%M",
    "ss": "%S",
    "s": "%S",
    "SSS": "%f",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
#: A missing cell, as Weka and as KEEL write it.
_MISSING = ("?", "<null>")
_CELLS_A_BATCH = 500_000
_MIN_ROWS_A_BATCH = 200
#: If more attributes of a sparse file have gaps, columns for them all would take too much memory.
_MAX_COLUMNS_WITH_GAPS = 500

#: A line's number, and its text without any comment.
_Line = tuple[int, str]
#: A row's cells, by the place of their attribute in the header.
_Row = dict[int, str]


@dataclass(frozen=True)
class Attribute:
    """A column as the header declares it."""

    name: str
    #: Its type, in the words of ``Table.declared``.
    kind: str
    #: The value that it has in a sparse row that leaves it out.
    zero: str = ""
    #: Whether it can be part of a sparse matrix: it holds numbers, or the levels 0 and 1.
    is_numeric: bool = False
    #: The format for ``strptime``, if it is a date that declares one.
    date_format: str | None = None


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks. If its first row is sparse, its numeric features stay sparse."""
    lines = _lines(source, options)
    attributes, places = _read_header(lines, source.name)
    header = [attribute.name for attribute in attributes]
    names = distinct_names(header)
    repeated = repeated_names(header)
    declared = {names[place]: attributes[place].kind for place in places}

    first_row = list(islice(lines, 1))
    lines = chain(first_row, lines)
    sparse_places = []
    if first_row and first_row[0][1].startswith("{"):
        # A sparse matrix cannot mark a gap, so an attribute that has one is a column of its own.
        if options.expected:
            own_columns = _places_of_columns(names, options.expected.header)
        else:
            own_columns = _places_with_gaps(lines)
            lines = _lines(source, options)
            _read_header(lines, source.name)
        numeric = _numeric_features(attributes, names, places, options)
        sparse_places = [place for place in numeric if place not in own_columns]
    is_sparse = set(sparse_places)
    dense_places = [place for place in places if place not in is_sparse]

    batch_size = max(_MIN_ROWS_A_BATCH, _CELLS_A_BATCH // len(names))
    batch = list(islice(lines, batch_size))
    while batch:
        locations = [Location(source.name, line) for line, _ in batch]
        rows = []
        weights = []
        for (_, text), where in zip(batch, locations, strict=True):
            cells, weight = _split_weight(text, where)
            rows.append(_row(cells, len(names), where))
            weights.append(weight)
        columns = {}
        for place in dense_places:
            columns[names[place]] = _column(rows, place, attributes[place], locations)
        block = None
        if sparse_places:
            block = _sparse_block(rows, sparse_places, names, locations, note)
        yield Table(
            source.name,
            columns,
            lines=np.array([line for line, _ in batch]),
            block=block,
            declared=declared,
            repeated=repeated,
            decimal=".",
            weights=None if set(weights) == {1} else np.array(weights),
        )
        batch = list(islice(lines, batch_size))


def _lines(source: Source, options: ReadOptions) -> Iterator[_Line]:
    """The lines that hold more than a comment."""
    for block in source.filled_lines(options):
        for line, text in block:
            before_comment = _BEFORE_COMMENT.match(text) if "%" in text else None
            if before_comment:
                text = before_comment[0]
            text = text.strip()
            if text:
                yield line, text


def _places_of_columns(names: list[str], columns: list[str]) -> set[int]:
    """The places of the attributes that were ``columns`` in training."""
    keys = set(map(name_key, columns))
    return {place for place, name in enumerate(names) if name_key(name) in keys}


def _places_with_gaps(lines: Iterator[_Line]) -> set[int]:
    """The places of the attributes that are missing in a sparse row, unless they are too many."""
    places: set[int] = set()
    for _, text in lines:
        if any(mark in text for mark in _MISSING):
            places.update(map(int, _SPARSE_GAP.findall(text)))
    return places if len(places) <= _MAX_COLUMNS_WITH_GAPS else set()


def _numeric_features(
    attributes: list[Attribute], names: list[str], places: list[int], options: ReadOptions
) -> list[int]:
    """Those of ``places`` whose attribute is numeric, except for the label."""
    label = _label_key(options, [names[place] for place in places])
    features = []
    for place in places:
        is_label = label in (name_key(names[place]), str(place + 1))
        if attributes[place].is_numeric and not is_label:
            features.append(place)
    return features


def _label_key(options: ReadOptions, names: list[str]) -> str:
    """The ``name_key`` of the label's column, or its number from 1."""
    if isinstance(options.label, int):
        return str(options.label % len(names) + 1)
    if options.label:
        return name_key(options.label)
    if options.expected and options.expected.label:
        return name_key(options.expected.label)
    return name_key(names[-1])


# The header


def _read_header(lines: Iterator[_Line], source: str) -> tuple[list[Attribute], list[int]]:
    """Take the lines up to ``@data``. Give the attributes, and the places of those to use."""
    attributes: list[Attribute] = []
    roles: dict[str, list[int]] = {}
    for line, text in lines:
        where = Location(source, line)
        if text.lower() == "@data" and attributes:
            return attributes, _used_places(roles, len(attributes))
        if found := _ROLES.fullmatch(text):
            role = found[1].lower()
            roles[role] = _places_of_names(found[2], attributes, where)
            if len(roles.get("output", ())) > 1:
                raise InputError(where, ": there are several outputs, and a model predicts one.")
        elif found := _ATTRIBUTE.fullmatch(text):
            attributes.append(_attribute(_unquoted(found[1]), found[2], where))
        elif not text.lower().startswith("@relation"):
            raise InputError(where, f": expected '@attribute NAME TYPE', not {quoted(text)}.")
        if len(attributes) > MAX_COLUMNS:
            raise InputError(f"{source} has more attributes than the limit of {MAX_COLUMNS:,}.")
    raise InputError(f"{source} has no '@data' line after its attributes.")


def _used_places(roles: dict[str, list[int]], n_attributes: int) -> list[int]:
    """KEEL's inputs and then its output; or every attribute, if the header gives no roles."""
    if "output" in roles:
        outputs = roles["output"]
    elif "input" in roles:
        outputs = [n_attributes - 1]
    else:
        outputs = []
    inputs = set(roles.get("input", range(n_attributes))) - set(outputs)
    return sorted(inputs) + outputs


def _places_of_names(text: str, attributes: list[Attribute], where: Location) -> list[int]:
    """The places of the attributes that a line of roles lists."""
    place_of = {attribute.name.casefold(): place for place, attribute in enumerate(attributes)}
    places = []
    for name in map(_unquoted, _split_cells(text)):
        if not name:
            continue
        if name.casefold() not in place_of:
            raise InputError(where, f": {quoted(name)} is no attribute of the header.")
        places.append(place_of[name.casefold()])
    return places


def _attribute(name: str, kind: str, where: Location) -> Attribute:
    """The attribute whose type is written as ``kind``."""
    if kind.startswith("{") and kind.endswith("}"):
        levels = [_unquoted(level) for level in _split_cells(kind[1:-1])]
        return Attribute(name, "category", zero=levels[0], is_numeric=levels == ["0", "1"])
    if re.match("(?i)numeric|real|integer", kind):
        return Attribute(name, "number", zero="0", is_numeric=True)
    if re.match("(?i)string", kind):
        return Attribute(name, "words")
    if re.match("(?i)date", kind):
        java_format = _unquoted(kind[len("date") :])
        return Attribute(name, "date", date_format=_strptime_format(java_format, where) or None)
    known = "Those that are: numeric, string, date and {a, list}."
    raise InputError(where, f": the type {quoted(kind)} is not read. {known}")


def _strptime_format(java_format: str, where: Location) -> str:
    """Translate Java's format of a date, such as ``dd/MM/yy``, into Python's."""
    pieces = []
    for found in _DATE_PIECE.finditer(java_format):
        letters = found["letters"]
        if letters:
            # ``strptime`` takes no directive twice.
            if letters not in _DATE_PARTS or _DATE_PARTS[letters] in pieces:
                raise InputError(where, f": {quoted(letters)} in the date's format is not read.")
            pieces.append(_DATE_PARTS[letters])
        elif found[0] == "''":
            pieces.append("'")
        else:
            literal = found["quoted"] or found[0]
            pieces.append(literal.replace("%", "%%"))
    return "".join(pieces)


# The rows


def _split_weight(text: str, where: Location) -> tuple[str, float]:
    """A row without its sample weight, and that weight. It is 1 if the row states none."""
    found = _WEIGHT.search(text) if text.endswith("}") else None
    if not found:
        return text, 1.0
    weight = number(found[1].strip(), ".")
    if weight is None or not 0 <= weight < math.inf:
        fault = f": a row's weight must be a finite number of 0 or more, not {quoted(found[1])}."
        raise InputError(where, fault)
    cells = text[: found.start()].rstrip().removesuffix(",")
    return cells.rstrip(), weight


def _row(text: str, width: int, where: Location) -> _Row:
    if text.startswith("{") and text.endswith("}"):
        return _sparse_row(text[1:-1], width, where)
    cells = _split_cells(text)
    ends_in_comma = len(cells) == width + 1 and not cells[-1]
    if ends_in_comma:
        cells.pop()
    if len(cells) != width:
        found = counted(len(cells), "cell")
        raise InputError(where, f": {found}, where the header has {counted(width, 'attribute')}.")
    return dict(enumerate(map(_unquoted, cells)))


def _sparse_row(text: str, width: int, where: Location) -> _Row:
    """Parse pairs of an index and a value, such as ``0 1.5, 3 yes``."""
    row: _Row = {}
    for pair in map(str.strip, _split_cells(text)):
        if not pair:
            continue
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", pair)
        if not found or int(found[1]) >= width or int(found[1]) in row:
            fault = f": {quoted(pair)} is not a new index below {width}, then a value."
            raise InputError(where, fault)
        row[int(found[1])] = _unquoted(found[2])
    return row


def _split_cells(text: str) -> list[str]:
    """Split at the commas and tabs outside quotes. The cells keep their quotes."""
    cells = []
    for found in _CELL.finditer(text):
        cells.append(found[1])
        if not found[2]:  # no separator follows
            break
    return cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _column(
    rows: list[_Row], place: int, attribute: Attribute, locations: list[Location]
) -> Column:
    """One attribute's cells as text. Dates in a declared format are rewritten in ISO's."""
    cells = [row.get(place, attribute.zero) for row in rows]
    cells = ["" if cell in _MISSING else cell for cell in cells]
    if not attribute.date_format:
        return Column.of_text(cells)
    for row, cell in enumerate(cells):
        if not cell:
            continue
        try:
            cells[row] = str(datetime.strptime(cell, attribute.date_format))
        except ValueError:
            name = quoted(attribute.name)
            fault = f": {quoted(cell)} is not a date in the format that {name} declares."
            raise InputError(locations[row], fault) from None
    return Column.of_text(cells)


def _sparse_block(
    rows: list[_Row], places: list[int], names: list[str], locations: list[Location], note: Note
) -> SparseBlock:
    """The attributes at ``places`` as a sparse matrix."""
    column_of = {place: column for column, place in enumerate(places)}
    values = []
    indices = []
    indptr = [0]
    has_gaps = False
    for row, where in zip(rows, locations, strict=True):
        for place in sorted(row.keys() & column_of.keys()):
            if row[place] in _MISSING:
                has_gaps = True
                continue
            value = number(row[place], ".")
            if value is None or not math.isfinite(value):
                raise InputError(
                    Location(where.source, where.line, names[place]),
                    f": a sparse row needs a finite number, not {quoted(row[place])}.",
                )
            values.append(value)
            indices.append(column_of[place])
        indptr.append(len(values))
    if has_gaps:
        remark = " has gaps in attributes that are kept sparse. They are read as 0."
        note(Caution(Location(locations[0].source), remark))
    parts = (np.array(values, np.float64), np.array(indices, np.int32), np.array(indptr, np.int32))
    matrix = csr(parts, (len(rows), len(places)))
    return SparseBlock(matrix, [names[place] for place in places])
