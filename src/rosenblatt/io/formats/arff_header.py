"""The header of an ARFF file, or of KEEL's variant: its attributes, and which is the label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import Location, quoted
from rosenblatt.errors import InputError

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
