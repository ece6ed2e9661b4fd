"""How tags mark spans, and the states that the decoder works with.

Whatever a file's scheme, each token of a span is learnt in one of four roles: Begin, Inside, End
or Single. Steps between states that would break a span are barred, so every decoded span is whole.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rosenblatt.models.training_run import require

OUTSIDE = "O"

_SCHEME_NAMES = ("plain", "IOB1", "IOB2", "BIOES")
# A letter for the role, and any type of span. M, L and U are other letters for I, E and S.
_SPAN_TAG = re.compile(r"([BIESMLU])(?:-(.+))?", re.DOTALL)
# A role is two bits: whether the token opens a span, and whether it closes one.
_OPENS = 1
_CLOSES = 2
_ROLE_BITS = {
    "I": 0,
    "M": 0,
    "B": _OPENS,
    "E": _CLOSES,
    "L": _CLOSES,
    "S": _OPENS | _CLOSES,
    "U": _OPENS | _CLOSES,
}
_ROLES_BY_BITS = "IBES"

# A span's first token, the token after its last, and its type.
Span = tuple[int, int, str]


@dataclass(frozen=True)
class Scheme:
    """A model's tags, and how they are turned into states and back."""

    # "IOB1", "IOB2", "BIOES", or "plain" for tags that mark no spans.
    name: str
    # The plain tags, or the types of span.
    labels: list[str]
    # How the training file spells the four roles.
    letters: str = "BIES"
    has_outside: bool = False

    def __post_init__(self) -> None:
        is_known = self.name in _SCHEME_NAMES and len(self.letters) == 4
        has_states = len(self.labels) + self.has_outside > 0
        require(is_known and has_states, "the tags and their scheme")

    @classmethod
    def of(cls, tags: Sequence[str], starts: np.ndarray) -> "Scheme":
        """Work out the scheme from the tags of some sentences."""
        distinct = sorted(set(tags))
        letters = set()
        kinds = set()
        for tag in distinct:
            parts = _SPAN_TAG.fullmatch(tag)
            if parts:
                letters.add(parts[1])
                kinds.add(parts[2] or "")
            elif tag != OUTSIDE:
                return cls("plain", distinct)
        if not _can_mark_spans(letters, kinds):
            return cls("plain", distinct)

        inside = "M" if "M" in letters else "I"
        end = "L" if "L" in letters else "E"
        single = "U" if "U" in letters else "S"
        name = "BIOES" if letters & set("ESLU") else _iob_version(tags, starts)
        return cls(name, sorted(kinds), f"B{inside}{end}{single}", OUTSIDE in distinct)

    @property
    def marks_spans(self) -> bool:
        return self.name != "plain"

    @cached_property
    def states(self) -> list[tuple[str, str]]:
        """Each state as its role and its label. Those that may start a sentence come first."""
        if not self.marks_spans:
            return [("", tag) for tag in self.labels]
        states = [(OUTSIDE, "")] if self.has_outside else []
        for label in self.labels:
            states += [("S", label), ("B", label)]
        for label in self.labels:
            states += [("I", label), ("E", label)]
        return states

    @cached_property
    def places(self) -> dict[tuple[str, str], int]:
        """Each state's index in ``states``."""
        return {state: place for place, state in enumerate(self.states)}

    @property
    def n_starting(self) -> int:
        """The number of states that may start a sentence, which is all but those of I and E."""
        if self.marks_spans:
            return len(self.states) - 2 * len(self.labels)
        return len(self.states)

    @property
    def n_step_rows(self) -> int:
        """The number of rows of weights that Viterbi's steps take.

        There is one for the steps from each state, one from a sentence's start, and one to its end.
        """
        return len(self.states) + 2

    @cached_property
    def barred(self) -> np.ndarray:
        """For each weight in the rows of Viterbi's steps, whether that step would break a span."""
        roles = np.array([role for role, _ in self.states])
        labels = np.array([label for _, label in self.states])
        leaves_open = np.isin(roles, ["B", "I"])
        continues = np.isin(roles, ["I", "E"])
        # An open span must be continued, with the same label. Nothing else may be continued.
        abandons_span = ~continues | (labels[:, None] != labels)
        between_states = np.where(leaves_open[:, None], abandons_span, continues)
        return np.vstack([between_states, continues, leaves_open])

    @cached_property
    def tags(self) -> list[str]:
        """Each state's tag. In IOB1, that is its tag where it follows no span of its own type."""
        letters = {"IOB1": "IIII", "IOB2": "BIIB"}.get(self.name, self.letters)
        letter_of = dict(zip("BIES", letters, strict=True))
        tags = []
        for role, label in self.states:
            if not role:
                tags.append(label)
            elif role == OUTSIDE:
                tags.append(OUTSIDE)
            elif label:
                tags.append(f"{letter_of[role]}-{label}")
            else:
                tags.append(letter_of[role])
        return tags

    def knows(self, tag: str) -> bool:
        """Whether it is one of these tags, or marks one of these types of span in any scheme."""
        parts = _SPAN_TAG.fullmatch(tag) if self.marks_spans else None
        if parts:
            return (parts[2] or "") in self.labels
        return tag in self.tags

    def span_states(self, length: int, label: str) -> list[int]:
        """The states of so many tokens that form one span, or that all have one plain tag."""
        if not self.marks_spans:
            return [self.places["", label]] * length
        if label not in self.labels:
            return [self.places[OUTSIDE, ""]] * length
        return [self.places[role, label] for role in roles_of_span(length)]

    def encode(self, tags: Sequence[str], starts: np.ndarray) -> np.ndarray:
        """Turn the tags of some sentences into states."""
        if not self.marks_spans:
            state_of_tag = {tag: state for state, tag in enumerate(self.labels)}
            return np.fromiter(map(state_of_tag.__getitem__, tags), np.int32, len(tags))
        spans = spans_of(tags, starts)
        state_of = np.empty((len(spans.names), len(_ROLES_BY_BITS)), np.int32)
        for kind, name in enumerate(spans.names):
            state_of[kind] = [self.places[role, name] for role in _ROLES_BY_BITS]

        # These arrays have an entry for each token that is in a span.
        lengths = spans.stops - spans.firsts
        tokens = np.arange(lengths.sum()) + np.repeat(spans.stops - np.cumsum(lengths), lengths)
        kinds = np.repeat(spans.kinds, lengths)
        opens = tokens == np.repeat(spans.firsts, lengths)
        closes = tokens == np.repeat(spans.stops - 1, lengths)
        role_bits = np.where(opens, _OPENS, 0) | np.where(closes, _CLOSES, 0)

        # The other tokens keep the state 0, which is the one for outside.
        states = np.zeros(len(tags), np.int32)
        states[tokens] = state_of[kinds, role_bits]
        return states

    def decode(self, states: np.ndarray, starts: np.ndarray) -> list[str]:
        """Turn the states of some sentences into tags."""
        tags = np.array(self.tags, object)[states]
        if self.name == "IOB1" and len(states):
            for at in self._adjoining_firsts(states, starts):
                tags[at] = "B" + tags[at][1:]
        return tags.tolist()

    def _adjoining_firsts(self, states: np.ndarray, starts: np.ndarray) -> list[int]:
        """The tokens that start a span right after one of the same type. IOB1 gives them a B."""
        kind_of_state = [
            -1 if role == OUTSIDE else self.labels.index(label) for role, label in self.states
        ]
        kinds = np.array(kind_of_state)[states]
        follows_same_kind = np.append(False, (kinds[1:] == kinds[:-1]) & (kinds[1:] >= 0))
        follows_same_kind[starts[starts < len(states)]] = False
        return np.flatnonzero(follows_same_kind & (states < self.n_starting)).tolist()


def _can_mark_spans(letters: set[str], kinds: set[str]) -> bool:
    """Whether tags with these letters and types of span are in a known scheme."""
    if not (letters & set("BS") or letters == {"I"}):
        return False
    if "" not in kinds:
        return True
    # Bare letters such as B and S could as well be plain tags. They mark spans only if no tag has
    # a type, and some letter continues a span.
    return len(kinds) == 1 and bool(letters & set("IME"))


def _iob_version(tags: Sequence[str], starts: np.ndarray) -> str:
    """IOB2 starts every span with B, and IOB1 only one that follows a span of the same type."""
    first_letters = [tags[first][0] for first in spans_of(tags, starts).firsts.tolist()]
    return "IOB2" if 2 * first_letters.count("B") >= len(first_letters) else "IOB1"


class Spans(NamedTuple):
    """The spans of some sentences, as arrays with an entry for each span."""

    firsts: np.ndarray
    # The token after each span's last.
    stops: np.ndarray
    # Each span's type, as an index in `names`.
    kinds: np.ndarray
    names: list[str]

    def as_set(self) -> set[Span]:
        names = map(self.names.__getitem__, self.kinds.tolist())
        return set(zip(self.firsts.tolist(), self.stops.tolist(), names, strict=True))


def spans_of(tags: Sequence[str], starts: np.ndarray) -> Spans:
    """Find the spans as conlleval does: a tag that cannot continue a span starts one.

    >>> sorted(spans_of(["I-A", "B-A", "I-A", "I-B", "O"], np.array([0, 5])).as_set())
    [(0, 1, 'A'), (1, 3, 'A'), (3, 4, 'B')]
    """
    code_of, names = _tag_codes(set(tags))
    codes = np.fromiter(map(code_of.__getitem__, tags), np.int32, len(tags))
    kinds = codes >> 2
    opens = (codes & _OPENS) > 0
    closes = (codes & _CLOSES) > 0

    # Cut the tokens into stretches, each of which is one span or is outside all spans.
    is_cut = np.zeros(len(tags) + 1, bool)
    is_cut[1:-1] = (kinds[1:] != kinds[:-1]) | opens[1:] | closes[:-1]
    is_cut[starts] = True
    cuts = np.flatnonzero(is_cut)
    firsts = cuts[:-1]
    stops = cuts[1:]
    is_span = kinds[firsts] >= 0
    return Spans(firsts[is_span], stops[is_span], kinds[firsts][is_span], names)


def _tag_codes(tags: set[str]) -> tuple[dict[str, int], list[str]]:
    """Give each tag a code, and return the codes with the sorted types of span.

    A code's lowest two bits are the role, and the rest is the type's index, or −1 outside a span.
    """
    parts_of_tag = {tag: _SPAN_TAG.fullmatch(tag) for tag in tags}
    names = sorted({parts[2] or "" for parts in parts_of_tag.values() if parts})
    kind_of = {name: kind for kind, name in enumerate(names)}
    code_of = {}
    for tag, parts in parts_of_tag.items():
        if parts:
            code_of[tag] = (kind_of[parts[2] or ""] << 2) | _ROLE_BITS[parts[1]]
        else:
            code_of[tag] = -1 << 2
    return code_of, names


def roles_of_span(length: int) -> str:
    """The roles of a span's tokens.

    >>> [roles_of_span(length) for length in range(5)]
    ['', 'S', 'BE', 'BIE', 'BIIE']
    """
    if length == 0:
        return ""
    if length == 1:
        return "S"
    return "B" + "I" * (length - 2) + "E"


def is_span_tag(tag: str) -> bool:
    """Whether the tag has both a role and a type, as B-LOC has."""
    return tag[1:2] == "-" and bool(_SPAN_TAG.fullmatch(tag))
