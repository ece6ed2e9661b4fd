"""Checking the offsets of annotated spans, and mending those that a browser counted."""

import re
from typing import NamedTuple

from rosenblatt.common.messages import Location, quoted
from rosenblatt.errors import InputError
from rosenblatt.tagging.annotation_tools import TextSpan
from rosenblatt.tagging.spacing import without_spaces

# The units that a tool may count for an emoji, and for the CR of a CR LF. The first are Python's.
_COUNTINGS = ((1, 1), (2, 1), (1, 0), (2, 0))
_COUNTED_IN_TWO_WAYS = re.compile("[\U00010000-\U0010ffff]|\r\n")


class MarkedText(NamedTuple):
    """A text with its spans as they were given, and its place in its file."""

    text: str
    spans: list[TextSpan]
    place: Location


class _Misfit(NamedTuple):
    n_impossible: int
    # The ends of the other spans that are not at the edge of a word.
    n_odd: int


def in_code_points(marked: list[MarkedText]) -> list[list[TextSpan]]:
    """The spans of some texts of one file, with offsets that count code points.

    A text takes the counting in which its spans fit without a flaw. Where none does, as is usual
    in a script without spaces, it takes the one that suits all the texts best.
    """
    names: set[str] = set()
    readings: dict[int, list[list[TextSpan]]] = {}
    for number, (text, spans, _) in enumerate(marked):
        if _COUNTED_IN_TWO_WAYS.search(text):
            readings[number] = [_recounted(spans, text, *units) for units in _COUNTINGS]
        else:
            names.update(text[span.start : span.end] for span in spans)

    misfits = {}
    for number, own_readings in readings.items():
        misfits[number] = [_misfit(spans, marked[number].text, names) for spans in own_readings]
    totals = [_total(of_a_counting) for of_a_counting in zip(*misfits.values(), strict=True)]

    mended = [each.spans for each in marked]
    for number, own_misfits in misfits.items():
        mended[number] = readings[number][_best_counting(own_misfits, totals)]
    for given, spans in zip(marked, mended, strict=True):
        _check(given, spans)
    return mended


def _total(misfits: tuple[_Misfit, ...]) -> _Misfit:
    return _Misfit(*map(sum, zip(*misfits, strict=True)))


def _best_counting(misfits: list[_Misfit], totals: list[_Misfit]) -> int:
    """The index of a text's counting, by its own misfit in each and by that of all the texts."""
    ranks = [
        (own.n_impossible, own.n_odd > 0, total) for own, total in zip(misfits, totals, strict=True)
    ]
    return ranks.index(min(ranks))


def _check(marked: MarkedText, mended: list[TextSpan]) -> None:
    for given, span in zip(marked.spans, mended, strict=True):
        fault = _fault_of(span, marked.text)
        if fault:
            raise InputError(marked.place, f": the span from {given.start} to {given.end} {fault}.")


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


def _misfit(spans: list[TextSpan], text: str, names: set[str]) -> _Misfit:
    """How badly the spans fit their text. One that covers any of the ``names`` fits well."""
    possible = [span for span in spans if not _fault_of(span, text)]
    n_odd = 0
    for start, end, _, _ in possible:
        if text[start:end] in names:
            continue
        n_odd += not text[start].isalnum() or text[start - 1 : start].isalnum()
        n_odd += not text[end - 1].isalnum() or text[end : end + 1].isalnum()
    return _Misfit(len(spans) - len(possible), n_odd)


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
