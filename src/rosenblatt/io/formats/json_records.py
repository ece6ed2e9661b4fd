"""Read flat records, as JSON Lines or as one JSON list."""

import json
import re
from collections.abc import Iterable, Iterator

from rosenblatt.common.messages import Location, Note, quoted
from rosenblatt.common.options import ReadOptions
from rosenblatt.errors import InputError
from rosenblatt.io.frames import (
    RECORD_ADVICE,
    NumberedRecords,
    absent_keys,
    check_spelling,
    keys_of,
    misspelt_keys,
    records_table,
)
from rosenblatt.io.source import Source
from rosenblatt.io.table import Table

#: A file whose first bracket is a square one.
_LIST_START = re.compile(rb"[^{\[]*\[")
_CELLS_A_BATCH = 500_000


def read(source: Source, options: ReadOptions, note: Note) -> Iterator[Table]:
    """Read the file in chunks.

    Every chunk must have the keys that any record has, so a first pass collects the keys. A list
    is kept in memory for the second pass, and lines are read again.
    """
    blocks: Iterable[NumberedRecords]
    if _LIST_START.match(source.head()) and not options.skip:
        unit = "record"
        blocks = [_records_of_list(source, options)]
        keys = keys_of(blocks, source.name, unit)
    else:
        unit = "line"
        keys = keys_of(_records_of_lines(source, options), source.name, unit)
        blocks = _records_of_lines(source, options)
    misspelt = misspelt_keys(keys, options)
    keys += absent_keys(keys, options)

    size = 1 + _CELLS_A_BATCH // max(1, len(keys))
    for block in blocks:
        check_spelling(block, misspelt, source.name, unit)
        for start in range(0, len(block), size):
            table = records_table(block[start : start + size], keys, source.name, unit)
            # One record of mostly lists or records is a table in another shape, such as by column.
            if len(table) == 1 and len(table.unreadable) > len(keys) / 2:
                nested = f"{source.name} is JSON with lists or records in a record."
                raise InputError(f"{nested} {RECORD_ADVICE}")
            yield table


def _records_of_lines(source: Source, options: ReadOptions) -> Iterator[NumberedRecords]:
    for block in source.filled_lines(options):
        yield [(number, _parse(line, source.name, number)) for number, line in block]


def _records_of_list(source: Source, options: ReadOptions) -> NumberedRecords:
    text = "".join(source.blocks(options.encoding, limits_lines=False))
    records = _parse(text, source.name, 1)
    if not isinstance(records, list):
        raise InputError(f"{source.name} is JSON, but no list of records. {RECORD_ADVICE}")
    return list(enumerate(records, 1))


def _record(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A JSON object as a dictionary. A repeated key is an error, since a value would be lost."""
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key in record if keys.count(key) > 1)
        raise ValueError(f"a record has the key {quoted(repeated)} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_record)


def _parse(text: str, source: str, line: int) -> object:
    """Parse JSON that starts on ``line`` of the source."""
    try:
        return _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        where = Location(source, line + error.lineno - 1)
        fault = f": this is not JSON Lines or a JSON list ({error.msg}, at column {error.colno})."
        raise InputError(where, fault, f" {RECORD_ADVICE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(Location(source, line), f": the JSON cannot be read: {error}.") from None
