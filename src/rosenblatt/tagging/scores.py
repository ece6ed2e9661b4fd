"""Accuracy, precision, recall and F1 of tags or of words, gathered a chunk at a time."""

from collections import Counter
from itertools import compress, pairwise
from operator import eq, itemgetter, ne

import numpy as np

from rosenblatt.models.tag_scheme import Span, spans_of
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.spacing import cuts_between, without_spaces

_type_of_span = itemgetter(2)


class TagScores:
    """Counts of right and wrong answers.

    As in conlleval, a span is right only if it is whole and of the right type. Plain tags count
    token by token.
    """

    def __init__(self, marks_spans: bool) -> None:
        self.marks_spans = marks_spans
        self.is_of_words = False
        self.sentences = 0
        self.tokens = 0
        self._n_judged = 0
        self._n_right = 0
        # For each label, how many spans or tokens are true, how many were found, and how many both.
        self.true: Counter[str] = Counter()
        self.found: Counter[str] = Counter()
        self.hits: Counter[str] = Counter()
        # How often each true answer was taken for each other one.
        self.confusions: Counter[tuple[str, str]] = Counter()
        # How many tokens training had not met, if the model can tell.
        self.unknown: int | None = None
        self._n_unknown_right = 0

    def add_tags(
        self, gold: Corpus, found: list[str], is_unknown: np.ndarray | None = None
    ) -> None:
        """Compare the tags that a tagger found with the true ones."""
        true = gold.tags or []
        is_right = list(map(eq, true, found))
        self._add_totals(gold, len(true), sum(is_right))
        self._add_answers(true, found, is_unknown)
        if self.marks_spans:
            true_spans = spans_of(true, gold.starts).as_set()
            found_spans = spans_of(found, gold.starts).as_set()
            self._add_spans(true_spans, found_spans)
        else:
            self.true.update(true)
            self.found.update(found)
            self.hits.update(compress(true, is_right))

    def add_words(
        self, gold: Corpus, found: Corpus, is_unknown: np.ndarray | None = None
    ) -> list[str]:
        """Compare the words that a segmenter found with the true ones.

        Accuracy is that of each character's role in its word: first, inside, last or alone.
        Returns, for each true word, the words that were found in its place.
        """
        self.is_of_words = True
        true_cuts = np.unique(cuts_between(gold.words))
        found_cuts = np.unique(cuts_between(found.words))
        gaps = np.arange(true_cuts[-1] + 1)
        is_gap_right = np.isin(gaps, true_cuts) == np.isin(gaps, found_cuts)
        # A character has the right role if the gaps on both its sides are right.
        is_right = is_gap_right[1:] & is_gap_right[:-1]
        self._add_totals(gold, len(is_right), int(np.count_nonzero(is_right)))
        self._add_spans(_spans_between(true_cuts), _spans_between(found_cuts))
        answers = _words_in_place_of(gold.words, found.words)
        self._add_answers(true_answers(gold), answers, is_unknown)
        return answers

    @property
    def accuracy(self) -> float:
        return _ratio(self._n_right, self._n_judged)

    @property
    def unknown_accuracy(self) -> float | None:
        """The share of the unknown words that are right, or None if there are none."""
        return self._n_unknown_right / self.unknown if self.unknown else None

    @property
    def f1(self) -> float | None:
        """F1 on whole spans, or None for plain tags."""
        return self.ratios()["f1"] if self.marks_spans else None

    def ratios(self, label: str | None = None) -> dict[str, float]:
        """Precision, recall and F1, of one label or of all together."""
        true = _count(self.true, label)
        found = _count(self.found, label)
        hits = _count(self.hits, label)
        return {
            "precision": _ratio(hits, found),
            "recall": _ratio(hits, true),
            "f1": _ratio(2 * hits, true + found),
        }

    def _add_totals(self, gold: Corpus, n_judged: int, n_right: int) -> None:
        self.sentences += gold.n_sentences
        self.tokens += len(gold.words)
        self._n_judged += n_judged
        self._n_right += n_right

    def _add_answers(
        self, true: list[str], found: list[str], is_unknown: np.ndarray | None
    ) -> None:
        is_wrong = list(map(ne, true, found))
        self.confusions.update(compress(zip(true, found, strict=True), is_wrong))
        if is_unknown is not None:
            n_unknown = int(is_unknown.sum())
            self.unknown = (self.unknown or 0) + n_unknown
            self._n_unknown_right += n_unknown - sum(compress(is_wrong, is_unknown.tolist()))

    def _add_spans(self, true: set[Span], found: set[Span]) -> None:
        self.true.update(map(_type_of_span, true))
        self.found.update(map(_type_of_span, found))
        self.hits.update(map(_type_of_span, true & found))


def true_answers(gold: Corpus) -> list[str]:
    """Each token's tag or, for a segmenter, the word itself."""
    return list(map(without_spaces, gold.words)) if gold.tags is None else gold.tags


def _words_in_place_of(true: list[str], found: list[str]) -> list[str]:
    """For each true word, the found words that overlap it, with spaces between them."""
    words = [word for word in found if not word.isspace()]
    true_cuts = cuts_between(true)
    found_cuts = cuts_between(words)
    firsts = found_cuts.searchsorted(true_cuts[:-1], "right") - 1
    stops = found_cuts.searchsorted(true_cuts[1:])
    # A true word that is only space overlaps nothing.
    stops = np.where(np.diff(true_cuts) > 0, stops, firsts)
    bounds = zip(firsts.tolist(), stops.tolist(), strict=True)
    return [" ".join(words[first:stop]) for first, stop in bounds]


def _spans_between(cuts: np.ndarray) -> set[Span]:
    return {(start, stop, "") for start, stop in pairwise(cuts.tolist())}


def _count(counts: Counter[str], label: str | None) -> int:
    return counts.total() if label is None else counts[label]


def _ratio(part: int, whole: int) -> float:
    """With nothing to count, a ratio is 0."""
    return part / whole if whole else 0.0
