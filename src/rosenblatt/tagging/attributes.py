"""Tags that are one attribute of a cell such as CoNLL-U's MISC: ``SpaceAfter=No|name=B-LOC``."""

from collections import defaultdict
from collections.abc import Iterable

from rosenblatt.common.messages import hint, listed
from rosenblatt.errors import InputError
from rosenblatt.models.tag_scheme import OUTSIDE, is_span_tag

# CoNLL-U's mark for an empty cell.
EMPTY = "_"
# These describe the text, or are written by `tag`, and so are nobody's tags.
_NO_TAGS = ("SpaceAfter", "SpacesAfter", "SpacesBefore", "Confidence")


def attributes_of(cell: str) -> dict[str, str]:
    """The values by their names. A value with no name has the name "".

    >>> attributes_of("SpaceAfter=No|B-PER"), attributes_of("_")
    ({'SpaceAfter': 'No', '': 'B-PER'}, {})
    """
    attributes = {}
    for part in cell.split("|"):
        name, equals, value = part.partition("=")
        if equals:
            attributes[name] = value
        elif part != EMPTY:
            attributes[""] = part
    return attributes


def attribute_tags(cells: list[str], name: str, blank: str) -> list[str]:
    """Each cell's value of one attribute, or ``blank`` where it has none."""
    tag_of_cell = {cell: attributes_of(cell).get(name, blank) for cell in set(cells)}
    return list(map(tag_of_cell.__getitem__, cells))


def values_by_name(cells: Iterable[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for cell in set(cells):
        for name, value in attributes_of(cell).items():
            values[name].add(value)
    return dict(values)


def are_span_tags(values: set[str]) -> bool:
    """Whether most values mark spans. A few slips are left for a check that knows their lines."""
    n_span_tags = sum(map(is_span_tag, values))
    return values == {OUTSIDE} or 2 * n_span_tags >= len(values - {OUTSIDE}) > 0


def attribute_with_tags(values: dict[str, set[str]], source: str) -> str:
    """The one attribute that has span tags, or else the only one that could have any tags."""
    names = sorted(name for name in values if name not in _NO_TAGS)
    of_spans = [name for name in names if are_span_tags(values[name])]
    candidates = of_spans or names
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        fault = f"The first lines of {source} have no tags in MISC. "
        raise InputError(fault, hint("Name their attribute, as in {label='misc:name'}."))
    fault = f"In {source}, MISC has several attributes that may be the tags: {listed(candidates)}. "
    raise InputError(fault, hint("Name one, as in {label}.", label=f"misc:{candidates[-1]}"))


def with_attributes(cell: str, new: str) -> str:
    """Add attributes to a cell, in place of those with their names.

    >>> with_attributes("SpaceAfter=No|O", "B-PER"), with_attributes("B-PER|A=1", "A=2")
    ('SpaceAfter=No|B-PER', 'B-PER|A=2')
    """
    names = attributes_of(new).keys() or {""}
    parts = [part for part in cell.split("|") if attributes_of(part).keys() - names]
    if attributes_of(new) and not new.endswith(f"={EMPTY}"):
        parts.append(new)
    return "|".join(parts) or EMPTY
