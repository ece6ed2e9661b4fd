"""Accuracy, precision, recall and F1 of tags or of words, gathered a chunk at a time."""

from collections import Counter
from itertools import compress, pairwise
from operator import eq, itemgetter

import numpy as np

from rosenblatt.models.tag_scheme import Span, spans_of
from rosenblatt.tagging.corpus import Corpus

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

    def add_tags(self, gold: Corpus, found: list[str]) -> None:
        """Compare the tags that a tagger found with the true ones."""
        true = gold.tags or []
        is_right = list(map(eq, true, found))
        self._add_totals(gold, len(true), sum(is_right))
        if self.marks_spans:
            true_spans = spans_of(true, gold.starts).as_set()
            found_spans = spans_of(found, gold.starts).as_set()
            self._add_spans(true_spans, found_spans)
        else:
            self.true.update(true)
            self.found.update(found)
            self.hits.update(compress(true, is_right))

    def add_words(self, gold: Corpus, found: Corpus) -> None:
        """Compare the words that a segmenter found with the true ones.

        Accuracy is that of each character's role in its word: first, inside, last or alone.
        """
        self.is_of_words = True
        true_cuts = _cuts_between(gold.words)
        found_cuts = _cuts_between(found.words)
        gaps = np.arange(true_cuts[-1] + 1)
        is_gap_right = np.isin(gaps, true_cuts) == np.isin(gaps, found_cuts)
        # A character has the right role if the gaps on both its sides are right.
        is_right = is_gap_right[1:] & is_gap_right[:-1]
        self._add_totals(gold, len(is_right), int(np.count_nonzero(is_right)))
        self._add_spans(_spans_between(true_cuts), _spans_between(found_cuts))

    @property
    def accuracy(self) -> float:
        return _ratio(self._n_right, self._n_judged)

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

    def _add_spans(self, true: set[Span], found: set[Span]) -> None:
        self.true.update(map(_type_of_span, true))
        self.found.update(map(_type_of_span, found))
        self.hits.update(map(_type_of_span, true & found))


def _cuts_between(words: list[str]) -> np.ndarray:
    """The offsets at which words start or end, with spaces left out of the count."""
    lengths = [len("".join(word.split())) for word in words]
    return np.unique(np.cumsum([0, *lengths]))


def _spans_between(cuts: np.ndarray) -> set[Span]:
    return {(start, stop, "") for start, stop in pairwise(cuts.tolist())}


def _count(counts: Counter[str], label: str | None) -> int:
    return counts.total() if label is None else counts[label]


def _ratio(part: int, whole: int) -> float:
    """With nothing to count, a ratio is 0."""
    return part / whole if whole else 0.0
