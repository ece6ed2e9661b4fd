"""The spans in the records that doccano, Prodigy and Label Studio export."""

import re
from typing import NamedTuple

from rosenblatt.common.messages import Location, quoted
from rosenblatt.errors import InputError
from rosenblatt.tagging.chunks import Record
from rosenblatt.tagging.spacing import without_spaces

# Where the tools keep their spans. Label Studio's older versions have "completions".
SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "completions")

_SPAN_REMEDY = 'A span is [0, 5, "PER"] or {"start": 0, "end": 5, "label": "PER"}.'
_BEYOND_ONE_UNIT = re.compile("[\U00010000-\U0010ffff]")


class TextSpan(NamedTuple):
    """A span by its offsets. Some tools also give the text that it is meant to cover."""

    start: int
    end: int
    label: str
    text: str | None = None


def holds_spans(value: object) -> bool:
    """Whether a value is a list of spans, or of Label Studio's annotations."""
    match value:
        case [[int(), int(), *_] | {"start": _} | {"start_offset": _} | {"result": _}, *_]:
            return True
    return False


def spans_of_record(record: Record, key: str, place: Location) -> list[TextSpan] | None:
    """A record's spans. None says that its annotator rejected it, skipped it or never saw it."""
    if record.get("answer", "accept") != "accept":
        return None
    # Prodigy, and Label Studio's short form, have no such key where a text has no span.
    items = record.get(key) or []
    if not isinstance(items, list):
        raise InputError(place, f': there is no list of spans under "{key}". {_SPAN_REMEDY}')
    is_task = isinstance(record.get("data"), dict) and key in ("annotations", "completions")
    if is_task:
        items = _values_of_task(items)
        if items is None:
            return None
    return [_span_of(item, place) for item in items]


def _values_of_task(annotations: list[object]) -> list[object] | None:
    """The spans of Label Studio's annotation that is marked as the truth, or else of its last."""
    done = [
        each for each in annotations if isinstance(each, dict) and not each.get("was_cancelled")
    ]
    if not done:
        return None
    true = [each for each in done if each.get("ground_truth")]
    results = (true or done)[-1].get("result")
    values = []
    for result in results if isinstance(results, list) else [results]:
        match result:
            case {"type": "labels", "value": value}:
                values.append(value)
            case {"type": str(kind)} if not kind.endswith("labels"):
                pass  # This is a choice, a relation or the like.
            case _:
                values.append(result)  # This marks no plain text, and is refused as a span.
    return values


def _span_of(item: object, place: Location) -> TextSpan:
    match item:
        case [int(start), int(end), str(label) | int(label), *_]:
            span = TextSpan(start, end, str(label))
        case {"start_offset": int(start), "end_offset": int(end), "label": str(label) | int(label)}:
            span = TextSpan(start, end, str(label))
        case {"start": int(start), "end": int(end), "label": str(label) | int(label)}:
            span = TextSpan(start, end, str(label))
        case {"start": int(start), "end": int(end), "labels": [str(label), *_]}:
            span = TextSpan(start, end, label)
        case _:
            raise InputError(place, f": {quoted(str(item))} is no span of a text. {_SPAN_REMEDY}")
    span = span._replace(label=" ".join(span.label.split()))
    if not span.label:
        raise InputError(place, f": the span from {span.start} to {span.end} has no label.")
    text = item.get("text") if isinstance(item, dict) else None
    return span._replace(text=text) if isinstance(text, str) else span


def in_code_points(spans: list[TextSpan], text: str, place: Location) -> list[TextSpan]:
    """Check a text's spans, and mend their offsets if a browser counted them.

    A browser counts an emoji as two, and may count CR LF as one. Of the ways to read the offsets,
    the first is taken that puts the fewest spans out of place.
    """
    readings = [spans]
    has_wide = bool(_BEYOND_ONE_UNIT.search(text))
    if has_wide:
        readings.append(_recounted(spans, text, wide_units=2, return_units=1))
    if "\r\n" in text:
        readings.append(_recounted(spans, text, wide_units=1, return_units=0))
        readings.append(_recounted(spans, text, wide_units=2, return_units=0))
    best = spans
    if len(readings) > 1:
        best = min(readings, key=lambda reading: _misfit(reading, text))
    for given, span in zip(spans, best, strict=True):
        fault = _fault_of(span, text)
        if fault:
            raise InputError(place, f": the span from {given.start} to {given.end} {fault}.")
    return best


def _recounted(
    spans: list[TextSpan], text: str, wide_units: int, return_units: int
) -> list[TextSpan]:
    """The spans, if their offsets count so many units for an emoji and for the CR of a CR LF."""
    place_at: dict[int, int] = {}
    count = 0
    for place, character in enumerate(text):
        place_at.setdefault(count, place)
        if text.startswith("\r\n", place):
            count += return_units
        else:
            count += wide_units if character > "\uffff" else 1
    place_at[count] = len(text)
    return [
        span._replace(start=place_at.get(span.start, -1), end=place_at.get(span.end, -1))
        for span in spans
    ]


def _misfit(spans: list[TextSpan], text: str) -> tuple[int, int]:
    """How many spans are impossible, and how many of the others' ends are in odd places."""
    possible = [span for span in spans if not _fault_of(span, text)]
    n_odd = 0
    for start, end, _, _ in possible:
        n_odd += not text[start].isalnum() or text[start - 1 : start].isalnum()
        n_odd += not text[end - 1].isalnum() or text[end : end + 1].isalnum()
    return len(spans) - len(possible), n_odd


def _fault_of(span: TextSpan, text: str) -> str | None:
    if not 0 <= span.start < span.end <= len(text):
        return f"is no part of its text, which has {len(text):,} characters"
    covered = text[span.start : span.end]
    if span.text is not None and _bare(covered) != _bare(span.text):
        return f"covers {quoted(covered)}, and its own text is {quoted(span.text)}"
    return None


def _bare(text: str) -> str:
    """A text without its spaces. Label Studio spells out the line breaks in that of a span."""
    return without_spaces(text.replace("\\n", ""))
