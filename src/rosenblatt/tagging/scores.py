"""How good some tags are, gathered a chunk at a time."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress
from operator import eq, itemgetter

import numpy as np

from rosenblatt.models.tag_scheme import Span, spans_of
from rosenblatt.tagging.corpus import Corpus


class TagScores:
    """Spans count as in conlleval: whole, and of the right type. Plain tags count by token."""

    def __init__(self, marks_spans: bool) -> None:
        self.marks_spans, self.sentences, self.tokens = marks_spans, 0, 0
        self._judged, self._right, self.is_of_words = 0, 0, False
        self.true, self.found, self.hits = Counter[str](), Counter[str](), Counter[str]()

    def add_tags(self, gold: Corpus, found: list[str]) -> None:
        true = gold.tags or []
        is_right = list(map(eq, true, found))
        self._add(gold, len(true), sum(is_right))
        if self.marks_spans:
            self._add_spans(*(spans_of(tags, gold.starts).as_set() for tags in (true, found)))
        else:
            self.true.update(true)
            self.found.update(found)
            self.hits.update(compress(true, is_right))

    def add_words(self, gold: Corpus, found: Corpus) -> None:
        """Accuracy is that of each character's role in its word: first, inside, last or alone."""
        self.is_of_words = True
        ends = [
            np.unique(np.cumsum([0, *(len("".join(w.split())) for w in c.words)]))
            for c in (gold, found)
        ]
        same = np.equal(*(np.isin(np.arange(ends[0][-1] + 1), each) for each in ends))
        self._add(gold, len(same) - 1, int(np.count_nonzero(same[1:] & same[:-1])))
        self._add_spans(
            *(zip(e[:-1].tolist(), e[1:].tolist(), [""] * len(e), strict=False) for e in ends)
        )

    @property
    def accuracy(self) -> float:
        return self._right / (self._judged or 1)

    def ratios(self, label: str | None = None) -> dict[str, float]:
        """Precision, recall and F1: of one label, or of all. One with nothing to count is 0."""
        true, found, hits = (
            c.total() if label is None else c[label] for c in (self.true, self.found, self.hits)
        )
        return {
            "precision": hits / (found or 1),
            "recall": hits / (true or 1),
            "f1": 2 * hits / (true + found or 1),
        }

    @property
    def f1(self) -> float | None:
        return self.ratios()["f1"] if self.marks_spans else None

    def _add(self, gold: Corpus, judged: int, right: int) -> None:
        self.sentences, self.tokens = (
            self.sentences + gold.n_sentences,
            self.tokens + len(gold.words),
        )
        self._judged, self._right = self._judged + judged, self._right + right

    def _add_spans(self, true: Iterable[Span], found: Iterable[Span]) -> None:
        true, found = set(true), set(found)
        for counts, spans in ((self.true, true), (self.found, found), (self.hits, true & found)):
            counts.update(map(itemgetter(2), spans))
