"""The spans in the records that doccano, Prodigy and Label Studio export."""

from typing import NamedTuple

from rosenblatt.common.messages import Location, quoted
from rosenblatt.errors import InputError
from rosenblatt.tagging.chunks import Record

# Where the tools keep their spans. Label Studio's older versions have "completions".
SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "completions")

_SPAN_REMEDY = 'A span is [0, 5, "PER"] or {"start": 0, "end": 5, "label": "PER"}.'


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
