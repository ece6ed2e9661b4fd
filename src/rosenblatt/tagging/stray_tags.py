"""Finding a slip among span tags, such as one "o", which would turn them all into plain tags."""

from collections import Counter
from collections.abc import Callable

from rosenblatt.common.messages import Location, counted, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.tag_scheme import OUTSIDE, is_span_tag

# Other tags among span tags are slips if they are on at most this share of the tokens, or on one.
_FEW_STRAYS = 0.05


class TagCounts:
    """How often each tag was met, and where it was met first."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first_places: dict[str, str | Location] = {}

    def add(self, tags: list[str], place_of: Callable[[int], str | Location]) -> None:
        self.counts.update(tags)
        # One pass finds all the new tags, of which there may be very many by mistake.
        if len(self.counts) > len(self._first_places):
            first_of = dict(zip(reversed(tags), reversed(range(len(tags))), strict=True))
            for tag in self.counts.keys() - self._first_places.keys():
                self._first_places[tag] = place_of(first_of[tag])

    def check(self) -> None:
        """Refuse a few tags that mark no span, among many that do."""
        strays = [tag for tag in self.counts if tag != OUTSIDE and not is_span_tag(tag)]
        n_strays = sum(self.counts[tag] for tag in strays)
        n_in_spans = self.counts.total() - self.counts[OUTSIDE] - n_strays
        is_few = n_strays <= max(1, _FEW_STRAYS * self.counts.total())
        if not (is_few and 0 < n_strays < n_in_spans):
            return
        example = next(filter(is_span_tag, self.counts))
        fault = f": the tag {quoted(strays[0])} is neither 'O' nor like {quoted(example)}"
        others = f", and {counted(n_strays - 1, 'more token')} too" if n_strays > 1 else ""
        remedy = f". The other tags mark spans, so correct it{others}."
        raise InputError(self._first_places[strays[0]], fault, remedy)


def check_same_kind(tags_of_files: dict[str, Counter[str]]) -> None:
    """Refuse a file of span tags beside one with none, which would turn all into plain tags."""
    with_spans = None
    without_spans = None
    for name, counts in tags_of_files.items():
        tags = [tag for tag, _ in counts.most_common() if tag != OUTSIDE]
        if tags and all(map(is_span_tag, tags)):
            with_spans = f"{name} has spans, such as {quoted(tags[0])}"
        elif tags and not any(map(is_span_tag, tags)):
            without_spans = f"{name} has plain tags, such as {quoted(tags[0])}"
    if with_spans and without_spans:
        raise InputError(f"{with_spans}, and {without_spans}. Give all the files one set of tags.")
