"""Taking a file of JSON apart into records, whether it has one a line or a list of them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rosenblatt.common.messages import Location, hint
from rosenblatt.errors import InputError
from rosenblatt.tagging.boundaries import is_unspaced
from rosenblatt.tagging.chunks import Record

RECORD_REMEDY = (
    'Give a record a line, as in {"tokens": ["Time", "flies"], "tags": ["NOUN", "VERB"]}.'
)
# A record with the number of the line on which it starts.
NumberedRecord = tuple[int, Record]

_RECORDS_AT_ONCE = 2_000
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


def record_batches(blocks: Iterator[list[str]], name: str) -> Iterator[list[NumberedRecord]]:
    """Yield the records in some blocks of lines. JSON Lines is parsed as it comes."""
    first_block = next(blocks, [])
    blocks = chain([first_block], blocks)
    if _has_a_value_a_line(first_block):
        yield from _batches_of_lines(blocks, name)
        return
    text = "".join(chain.from_iterable(blocks))
    records = iter(_records_of_document(text, name))
    yield from iter(lambda: list(islice(records, _RECORDS_AT_ONCE)), [])


def _has_a_value_a_line(lines: list[str]) -> bool:
    filled = [line.strip() for line in islice(filter(str.strip, lines), 2)]
    if not filled or not filled[0].startswith("["):
        return not filled or filled[0].endswith("}")
    return len(filled) == 2 and filled[0].endswith("]") and filled[1].startswith("[")


def _batches_of_lines(blocks: Iterable[list[str]], name: str) -> Iterator[list[NumberedRecord]]:
    first_line = 1
    for lines in blocks:
        records = []
        for number, line in enumerate(lines, first_line):
            if line.strip():
                try:
                    value = json.loads(line)
                except (ValueError, RecursionError) as error:
                    raise _not_json(error, Location(name, number), RECORD_REMEDY) from None
                records.append((number, _as_record(value)))
        first_line += len(lines)
        if records:
            yield records


def _records_of_document(text: str, name: str) -> list[NumberedRecord]:
    """The items of the lists in a text, and the values that stand in no list."""
    values = []
    line = 1
    counted_to = 0
    try:
        for start, value in _values_in(text):
            line += text.count("\n", counted_to, start)
            counted_to = start
            values.append((line, value))
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError):
            line = error.lineno
        remedy = hint("If it is plain text, pass {format='text'}.")
        raise _not_json(error, Location(name, line), remedy) from None

    # A lone list of words is one sentence, where a list of texts has spaces or needs none.
    words = [value for _, value in values if isinstance(value, str) and len(value.split()) == 1]
    if len(words) == len(values) > 1 and not is_unspaced(words):
        return [(values[0][0], {"tokens": words})]
    return [(line, _as_record(value)) for line, value in values]


def _values_in(text: str) -> Iterator[tuple[int, object]]:
    """Yield each value with the place where it starts. A list at the top gives its items."""
    at = _after_space(text, 0)
    while at < len(text):
        if text[at] != "[":
            value, end = _DECODER.raw_decode(text, at)
            yield at, value
            at = _after_space(text, end)
            continue
        at = _after_space(text, at + 1)
        while not text.startswith("]", at):
            value, end = _DECODER.raw_decode(text, at)
            yield at, value
            at = _after_space(text, end)
            if text.startswith(",", at):
                at = _after_space(text, at + 1)
            elif not text.startswith("]", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
        at = _after_space(text, at + 1)


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space
    return space.end()


def _as_record(value: object) -> Record:
    """Make a record of a text, of a list of words, or of a pair as spaCy's examples have it."""
    match value:
        case dict():
            return value
        case str():
            return {"text": value}
        case [str(text), dict(annotations)]:
            return {"text": text, **annotations}
    return {"tokens": value}  # If that is no list of words, it is refused with its line later.


def _not_json(error: Exception, place: Location, remedy: str) -> InputError:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else error
    return InputError(place, f": this is not JSON ({cause}). ", remedy)
