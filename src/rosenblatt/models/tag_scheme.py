"""How tags mark spans, and the states that the decoder works with.

Whatever a file's scheme, a span's tokens are learnt as Begin, Inside, End or Single. Only steps
that make whole spans exist, so no other can be decoded.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rosenblatt.models.base import require

OUTSIDE = "O"
_SPAN_TAG = re.compile(r"([BIESMLU])(?:-(.+))?", re.DOTALL)
_OPENS, _CLOSES = 1, 2
_ROLES = {"I": 0, "M": 0, "B": _OPENS, "E": _CLOSES, "L": _CLOSES} | dict.fromkeys(
    "SU", _OPENS + _CLOSES
)

Span = tuple[int, int, str]  # its first token, the one after its last, and its type


class Spans(NamedTuple):
    firsts: np.ndarray
    stops: np.ndarray  # the token after each one's last
    kinds: np.ndarray  # as places in ``names``
    names: list[str]

    def as_set(self) -> set[Span]:
        kinds = map(self.names.__getitem__, self.kinds.tolist())
        return set(zip(self.firsts.tolist(), self.stops.tolist(), kinds, strict=True))


def spans_of(tags: Sequence[str], starts: np.ndarray) -> Spans:
    """As conlleval reads them: a tag that cannot go on with a span starts one.

    >>> sorted(spans_of(["I-A", "B-A", "I-A", "I-B", "O"], np.array([0, 5])).as_set())
    [(0, 1, 'A'), (1, 3, 'A'), (3, 4, 'B')]
    """
    found = {tag: _SPAN_TAG.fullmatch(tag) for tag in set(tags)}
    names = sorted({parts[2] or "" for parts in found.values() if parts})
    places = {name: place for place, name in enumerate(names)}
    code_of = {t: 4 * places[p[2] or ""] + _ROLES[p[1]] if p else -4 for t, p in found.items()}
    codes = np.fromiter(map(code_of.__getitem__, tags), np.int32, len(tags))
    kinds, is_cut = codes >> 2, np.zeros(len(tags) + 1, bool)
    is_cut[1:-1] = (kinds[1:] != kinds[:-1]) | (codes[1:] & _OPENS > 0) | (codes[:-1] & _CLOSES > 0)
    is_cut[starts] = True
    firsts, stops = (cuts := np.flatnonzero(is_cut))[:-1], cuts[1:]
    is_span = kinds[firsts] >= 0
    return Spans(firsts[is_span], stops[is_span], kinds[firsts][is_span], names)


def is_span_tag(tag: str) -> bool:
    return tag[1:2] == "-" and bool(_SPAN_TAG.fullmatch(tag))


@dataclass(frozen=True)
class Scheme:
    name: str  # "plain" for tags that mark no spans, "IOB1", "IOB2" or "BIOES"
    labels: list[str]  # the plain tags, or the spans' types
    letters: str = "BIES"  # as the file spells the four roles
    has_outside: bool = False

    def __post_init__(self) -> None:
        fits = self.name in ("plain", "IOB1", "IOB2", "BIOES") and len(self.letters) == 4
        require(fits and len(self.labels) + self.has_outside, "the tags and their scheme")

    @classmethod
    def of(cls, tags: Sequence[str], starts: np.ndarray) -> "Scheme":
        distinct = sorted(set(tags))
        found = [_SPAN_TAG.fullmatch(tag) for tag in distinct if tag != OUTSIDE]
        letters, kinds = {m[1] for m in found if m}, {m[2] or "" for m in found if m}
        is_bare = "" in kinds  # such as B and I, which could as well be two plain tags
        is_known = letters & set("BS") or letters == {"I"}
        if not (all(found) and is_known) or (
            is_bare and (len(kinds) > 1 or not letters & set("IME"))
        ):
            return cls("plain", distinct)
        roles = "B" + "".join(
            other if other in letters else own for own, other in ("IM", "EL", "SU")
        )
        firsts = [tags[first][0] for first in spans_of(tags, starts).firsts.tolist()]
        name = "IOB2" if 2 * firsts.count("B") >= len(firsts) else "IOB1"
        return cls(
            "BIOES" if letters & set("ESLU") else name, sorted(kinds), roles, OUTSIDE in distinct
        )

    @property
    def marks_spans(self) -> bool:
        return self.name != "plain"

    @cached_property
    def states(self) -> list[tuple[str, str]]:
        """Each a role and a label. Those that may start a sentence come first."""
        if not self.marks_spans:
            return [("", tag) for tag in self.labels]
        starting, later = (
            [(role, kind) for kind in self.labels for role in roles] for roles in ("SB", "IE")
        )
        return [(OUTSIDE, "")] * self.has_outside + starting + later

    @cached_property
    def places(self) -> dict[tuple[str, str], int]:
        return {state: place for place, state in enumerate(self.states)}

    @property
    def n_starting(self) -> int:
        return len(self.states) - 2 * len(self.labels) * self.marks_spans

    @cached_property
    def barred(self) -> np.ndarray:
        """Which of Viterbi's steps would break a span."""
        roles, kinds = map(np.array, zip(*self.states, strict=True))
        is_open, goes_on = np.isin(roles, ["B", "I"]), np.isin(roles, ["I", "E"])
        barred = np.where(is_open[:, None], ~goes_on | (kinds[:, None] != kinds), goes_on)
        return np.vstack([barred, goes_on, is_open])

    @cached_property
    def tags(self) -> list[str]:
        """Each state's tag. In IOB1, that is where it follows no span of its own type."""
        letters = {"IOB1": "IIII", "IOB2": "BIIB"}.get(self.name, self.letters)
        spelt = dict(zip("BIES", letters, strict=True)) | {OUTSIDE: OUTSIDE, "": ""}
        return [
            "-".join(filter(None, (spelt[role], label))) if role else label
            for role, label in self.states
        ]

    def knows(self, tag: str) -> bool:
        """Whether it is one of these tags, or marks one of these spans in any scheme."""
        found = _SPAN_TAG.fullmatch(tag) if self.marks_spans else None
        return (found[2] or "") in self.labels if found else tag in self.tags

    def span_states(self, length: int, label: str) -> list[int]:
        """Of so many tokens that are one span, or that each have one plain tag."""
        if not self.marks_spans or label not in self.labels:
            return [
                self.places["", label] if not self.marks_spans else self.places[OUTSIDE, ""]
            ] * length
        roles = "S" if length == 1 else "B" + "I" * (length - 2) + "E"
        return [self.places[role, label] for role in roles]

    def encode(self, tags: Sequence[str], starts: np.ndarray) -> np.ndarray:
        if not self.marks_spans:
            places = {tag: place for place, tag in enumerate(self.labels)}
            return np.fromiter(map(places.__getitem__, tags), np.int32, len(tags))
        firsts, stops, kinds, names = spans_of(tags, starts)
        table = np.array([[self.places[role, name] for role in "IBES"] for name in names], np.int32)
        lengths, states = stops - firsts, np.zeros(len(tags), np.int32)  # which is "outside"
        tokens = np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
        roles = (tokens == np.repeat(firsts, lengths)) * _OPENS + (
            tokens == np.repeat(stops - 1, lengths)
        ) * _CLOSES
        states[tokens] = table.reshape(-1, 4)[np.repeat(kinds, lengths), roles]
        return states

    def decode(self, states: np.ndarray, starts: np.ndarray) -> list[str]:
        tags = np.array(self.tags, object)[states]
        if self.name == "IOB1" and len(states):
            kinds = np.array(
                [role != OUTSIDE and 1 + self.labels.index(k) for role, k in self.states]
            )[states]
            adjoins = np.append(False, (kinds[1:] == kinds[:-1]) & (kinds[1:] > 0))
            adjoins[starts[starts < len(states)]] = False
            for at in np.flatnonzero(adjoins & (states < self.n_starting)).tolist():
                tags[at] = "B" + tags[at][1:]
        return tags.tolist()
