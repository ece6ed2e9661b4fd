"""JSON Lines, or one JSON list, of flat records. A key that a record lacks is a missing cell."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.column import Column
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table, distinct_names, plain_names
from rosenblatt.limits import MAX_COLUMNS, MAX_EXPANSION, MAX_SHEET_CELLS
from rosenblatt.messages import Location, Note, quoted
from rosenblatt.options import ReadOptions

_CELLS_A_BATCH = 500_000
_SHAPE = 'Give a flat record a row, as in {"age": 40, "label": "yes"}.'

Records = list[tuple[int, Any]]  # each with its line, or its number in the list


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    # Twice over the records, since every chunk must have the keys that any record has.
    is_list = re.match(rb"[^{\[]*\[", source.head()) and not options.skip
    listed = _list(source, options) if is_list else None
    unit = "record" if is_list else "line"
    keys = _keys(listed or _lines(source, options), source.name, unit) if listed != [[]] else []
    keys += _absent(keys, options)
    size = 1 + _CELLS_A_BATCH // max(1, len(keys))
    for block in listed or _lines(source, options):
        for start in range(0, len(block), size):
            yield _table(block[start : start + size], keys, source.name, unit)


def _lines(source: Source, options: ReadOptions) -> Iterator[Records]:
    for block in source.filled_lines(options):
        yield [(number, _parsed(line, source.name, number)) for number, line in block]


def _list(source: Source, options: ReadOptions) -> list[Records]:
    text = "".join(source.blocks(options.encoding, limits_lines=False))
    if not isinstance(records := _parsed(text, source.name, 1), list):
        raise InputError(f"{source.name} is JSON, but no list of records. {_SHAPE}")
    return [list(enumerate(records, 1))]


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(key for key in record if keys.count(key) > 1)
        raise ValueError(f"a record has the key {quoted(twice)} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_record)


def _parsed(text: str, source: str, line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        fault = f": this is not JSON Lines or a JSON list ({error.msg}, at column {error.colno})."
        raise InputError(Location(source, line + error.lineno - 1), fault, f" {_SHAPE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(Location(source, line), f": the JSON cannot be read: {error}.") from None


def _keys(blocks: Iterable[Records], source: str, unit: str) -> list[str]:
    """Those of the fullest record come last and in its order, so that its label stays last."""
    keys: dict[str, Any] = {}
    fullest: dict[str, Any] = {}
    rows = filled = 0
    for number, record in chain.from_iterable(blocks):
        if not isinstance(record, dict):
            raise InputError(Location(source, number, unit=unit), f": this is no record. {_SHAPE}")
        keys.update(record)
        fullest, rows, filled = max(fullest, record, key=len), rows + 1, filled + len(record)
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{source} has more keys than the limit of {MAX_COLUMNS:,}.")
        if rows * len(keys) > max(MAX_SHEET_CELLS, MAX_EXPANSION * filled):
            raise InputError(
                f"{source} has so many different keys that its table has over {MAX_EXPANSION} "
                "times the cells that it fills, which is the limit. Save sparse rows as LIBSVM."
            )
    return [key for key in keys if key not in fullest] + list(fullest)


def _absent(keys: list[str], options: ReadOptions) -> list[str]:
    """A model's columns that no record has, in a file that has most of them."""
    used, known = options.expected.used if options.expected else [], set(map(name_key, keys))
    absent = [name for name in used if name_key(name) not in known]
    return absent if 2 * len(absent) <= len(used) and used != plain_names(len(used)) else []


def _table(records: Records, keys: list[str], source: str, unit: str) -> Table:
    columns, unreadable = {}, {}
    for name, key in zip(distinct_names(keys), keys, strict=True):
        cells = [record.get(key) for _, record in records]
        if {list, dict} & set(map(type, cells)):
            columns[name], unreadable[name] = Column.blank(len(cells)), "lists or records"
        else:
            columns[name] = Column.of_cells(cells)
    if len(records) == 1 and len(unreadable) > len(keys) / 2:
        raise InputError(f"{source} is JSON with lists or records in a record. {_SHAPE}")
    lines = np.array([number for number, _ in records])
    return Table(source, columns, lines, unit, unreadable=unreadable)
