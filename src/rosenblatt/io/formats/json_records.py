"""JSON Lines, or one JSON list, of flat records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rosenblatt.common.messages import Location, Note, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.frames import SHAPE, Records, absent_keys, keys_of, records_table
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

_CELLS_A_BATCH = 500_000


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    # Twice over the records, since every chunk must have the keys that any record has.
    is_list = re.match(rb"[^{\[]*\[", source.head()) and not options.skip
    listed = _list(source, options) if is_list else None
    unit = "record" if is_list else "line"
    keys = keys_of(listed or _lines(source, options), source.name, unit) if listed != [[]] else []
    keys += absent_keys(keys, options)
    size = 1 + _CELLS_A_BATCH // max(1, len(keys))
    for block in listed or _lines(source, options):
        for start in range(0, len(block), size):
            table = records_table(block[start : start + size], keys, source.name, unit)
            if len(table) == 1 and len(table.unreadable) > len(keys) / 2:
                nested = f"{source.name} is JSON with lists or records in a record."
                raise InputError(f"{nested} {SHAPE}")
            yield table


def _lines(source: Source, options: ReadOptions) -> Iterator[Records]:
    for block in source.filled_lines(options):
        yield [(number, _parsed(line, source.name, number)) for number, line in block]


def _list(source: Source, options: ReadOptions) -> list[Records]:
    text = "".join(source.blocks(options.encoding, limits_lines=False))
    if not isinstance(records := _parsed(text, source.name, 1), list):
        raise InputError(f"{source.name} is JSON, but no list of records. {SHAPE}")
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
        raise InputError(Location(source, line + error.lineno - 1), fault, f" {SHAPE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(Location(source, line), f": the JSON cannot be read: {error}.") from None
