"""What the two models see that cut running text: a segmenter for words, a tagger for sentences.

Each sees what Unicode's rules would do, and starts out by following them. Saved models rely on the
columns that are made here, so their values may not change.
"""

import re
import unicodedata
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from rosenblatt.tagging.boundaries import sentence_ends, word_cuts
from rosenblatt.tagging.corpus import JOINED, LINE_END, CodedColumn, Corpus, coded, starts_of
from rosenblatt.tagging.segments import LETTERS, fine_units_of
from rosenblatt.tagging.spacing import PackedTexts
from rosenblatt.tagging.views import Templates, column_of, segmenter_templates, shapes_of

# The tags of the sentence model.
GOES_ON = "goes on"
ENDS = "ends"

# The word model's columns come after those of the known words.
_RULE = "column4"
_STRETCH = "column5"
_NEXT = "column6"
WORD_TEMPLATES = Templates(
    [
        "",
        "lower-1",
        "lower+0",
        "lower+1",
        "lower-1 lower+0",
        "lower+0 lower+1",
        "shape-1 shape+0 shape+1",
        "starting+0 ending+0 covering+0",
        f"{_RULE}+0",
        f"{_STRETCH}+0 shape+0",
        f"{_STRETCH}+0 lower+0",
        f"{_NEXT}+0 lower+0",
        f"{_NEXT}+0 lower-1 lower+0",
    ],
    rule=_RULE,
)
# Where a stretch is a whole sentence, its shape tells nothing of its words.
UNSPACED_WORD_TEMPLATES = Templates([*segmenter_templates(), f"{_RULE}+0"], rule=_RULE)

# The sentence model's columns. The second says whether a space follows the token.
_SENTENCE_RULE = "column1"
_GAP = "column2"
SENTENCE_TEMPLATES = Templates(
    [
        "",
        f"{_SENTENCE_RULE}+0",
        "lower+0",
        "lower-1",
        "word+1",
        "lower+2",
        "lower-1 lower+0",
        "lower+0 word+1",
        "word+1 lower+2",
        f"lower+0 shape+1 {_GAP}+0",
        f"shape+0 word+1 {_GAP}+0",
        f"shape+0 shape+1 {_GAP}+0",
        "shape-1 lower+0 shape+1",
        "shape-1 shape+0 shape+1",
        "shape+0 shape+1 shape+2",
        "shape-2 shape-1 shape+0",
    ],
    rule=_SENTENCE_RULE,
)

# A unit's role in its word, by two bits: whether a word starts with it, and whether one ends.
_ROLES = ["I", "B", "E", "S"]
_RUN_WITH_CUTS = re.compile(rf"(?<![{LETTERS}])[{LETTERS}]++(?:\0[{LETTERS}]++)+")
_ADDRESS = re.compile(r"(?i)(://|www\.)|\w(@)\w|[a-z](\.)[a-z]{2}")
_NUMBERS = re.compile(r"\d{1,6}(?:[-/:]\d{1,6}){1,3}")
_DIGIT = re.compile(r"\d")
# A stretch's shape is that of so many characters at its start.
_SHAPE_CHARACTERS = 16


class UnitCutter:
    """Cuts a stretch into units, and its runs of letters also where training had a cut in them."""

    def __init__(self, inner_cuts: list[str]) -> None:
        self._places = {}
        for spelling in inner_cuts:
            parts = spelling.split()
            self._places["".join(parts)] = starts_of(parts).tolist()

    def __call__(self, stretch: str) -> list[str]:
        """The units of a stretch.

        >>> UnitCutter(["do n"])("Don't!")
        ['Do', 'n', "'", 't', '!']
        """
        units = [stretch] if stretch.isascii() and stretch.isalpha() else fine_units_of(stretch)
        if self._places.keys().isdisjoint(map(str.lower, units)):
            return units
        return list(chain.from_iterable(map(self._parts, units)))

    def _parts(self, unit: str) -> list[str]:
        places = self._places.get(unit.lower())
        # A few letters have a lower case of another length.
        if not places or places[-1] != len(unit):
            return [unit]
        return [unit[start:stop] for start, stop in pairwise(places)]


def inner_cuts_of(words: list[str], gaps: np.ndarray) -> set[str]:
    """The runs of letters in which one word ends and another starts, with a space at that place."""
    joined = np.flatnonzero(gaps[:-1] == JOINED).tolist()
    pairs = {f"{words[at]}\0{words[at + 1]}" for at in joined}
    runs = _RUN_WITH_CUTS.findall("\n".join(pairs))
    return {run.lower().replace("\0", " ") for run in runs}


class OpenStretches:
    """The stretches of some texts that have several units, and so may be several words."""

    def __init__(self, packed: PackedTexts, units_of: UnitCutter) -> None:
        stretches = coded(packed.stretches)
        units_of_value = list(map(units_of, stretches.values))
        sizes = np.fromiter(map(len, units_of_value), np.int64).take(stretches.codes)
        is_open = sizes > 1
        sizes = sizes[is_open]

        # Each distinct stretch is worked out once. `rows` then has each unit's place among those.
        distinct, which = np.unique(stretches.codes[is_open], return_inverse=True)
        texts = [stretches.values[code] for code in distinct.tolist()]
        units_of_texts = [units_of_value[code] for code in distinct.tolist()]
        units = list(chain.from_iterable(units_of_texts))
        starts = np.append(0, np.cumsum(sizes))
        first_rows = starts_of(units_of_texts)[which]
        rows = np.arange(starts[-1]) + np.repeat(first_rows - starts[:-1], sizes)

        unit_cuts = starts_of(units)
        shifts = packed.stretch_starts[:-1][is_open] - unit_cuts[first_rows]
        # Where each unit starts and stops in the packed text.
        self.firsts = unit_cuts[rows] + np.repeat(shifts, sizes)
        self.stops = self.firsts + np.diff(unit_cuts)[rows]

        by_rule = _roles_between(unit_cuts[:-1], unit_cuts[1:], word_cuts(texts))
        kinds = coded(_kinds_of_stretches(texts))
        columns = [
            coded(units)[rows],
            by_rule[rows],
            kinds[np.repeat(which, sizes)],
            _what_follows(packed, stretches, is_open, starts),
        ]
        self.units = Corpus(columns, starts)

    def roles(self, cuts: np.ndarray) -> list[str]:
        """Each unit's role in its word, if the packed text has these cuts."""
        return list(_roles_between(self.firsts, self.stops, cuts))


def _roles_between(firsts: np.ndarray, stops: np.ndarray, cuts: np.ndarray) -> CodedColumn:
    is_cut = np.zeros(cuts[-1] + 1, np.int32)
    is_cut[cuts] = 1
    return CodedColumn(_ROLES, is_cut[firsts] + 2 * is_cut[stops])


def _kinds_of_stretches(stretches: list[str]) -> list[str]:
    """What makes each stretch look like an address or a telephone number, or else its shape."""
    kinds = shapes_of([stretch[:_SHAPE_CHARACTERS] for stretch in stretches])
    for at, stretch in enumerate(stretches):
        address = _ADDRESS.search(stretch)
        numbers = _NUMBERS.search(stretch)
        if address:
            kinds[at] = f"address {address.lastindex}"
        elif numbers:
            kinds[at] = _DIGIT.sub("0", numbers[0])
    return kinds


def _what_follows(
    packed: PackedTexts, stretches: CodedColumn, is_open: np.ndarray, starts: np.ndarray
) -> CodedColumn:
    """For each open stretch's last unit, the shape of the character after the space."""
    initials = coded([value[0] for value in stretches.values])
    signs = coded(["inside", "end", *shapes_of(initials.values)])
    sign_of_stretch = signs.codes[2:].take(initials.codes).take(stretches.codes)
    following = np.roll(sign_of_stretch, -1)
    following[packed.gaps_after(packed.stretch_starts) == LINE_END] = signs.codes[1]
    codes = np.full(starts[-1], signs.codes[0], np.int32)
    codes[starts[1:] - 1] = following[is_open]
    return CodedColumn(signs.values, codes)


def sentence_columns(lines: Corpus) -> Corpus:
    """The tokens of some lines, with the columns that the sentence model sees."""
    assert lines.gaps is not None
    words = coded(lines.words)
    ends = sentence_ends(replace(lines, columns=[words]))
    by_rule = CodedColumn([GOES_ON, ENDS], ends.astype(np.int32))
    # A corpus of sentences does not show whether Chinese text has a space between them.
    is_wide = np.fromiter(map(_ends_wide, words.values), bool).take(words.codes)
    has_space = (lines.gaps != JOINED) & ~is_wide
    gaps = CodedColumn(["joined", "space"], has_space.astype(np.int32))
    return Corpus([words, by_rule, gaps], lines.starts)


def ends_by_rule(tokens: Corpus) -> np.ndarray:
    """Whether the rule ends a sentence at each token, given its ``sentence_columns``."""
    return tokens.columns[column_of(_SENTENCE_RULE)].codes.astype(bool)


def _ends_wide(word: str) -> bool:
    if word.isascii():
        return False
    return unicodedata.east_asian_width(word[-1]) in ("W", "F") or word[-1] in "”’…"
