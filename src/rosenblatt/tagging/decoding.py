"""A model applied to sentences, or to text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.core.structured import SparseWeights, decode, workspace_for
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.corpus import Corpus, batches
from rosenblatt.tagging.features import Features
from rosenblatt.tagging.lexicon import Entry, Lexicon
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.segments import KnownWords, Texts

_MAX_LATTICE = 1 << 24  # tokens × states. A longer sentence is decoded in pieces
_WORK_A_CALL = 200_000_000  # additions, after which Python gets to see Ctrl-C
_TOKENS_AT_ONCE = 100_000
_SHARPNESS = 1.0  # of confidence, for a lead of one update


class Tagged(NamedTuple):
    corpus: Corpus  # a segmenter's has the words, and no tags
    confidence: np.ndarray | None


class Decoder:
    def __init__(self, model: SequenceModel) -> None:
        self.model, self.features = model, Features.of_model(model)
        rows, n = model.dense(), len(model.scheme.states)
        row_of = np.append(0, np.arange(n + 2, len(rows))).astype(np.int32)
        self._weights = SparseWeights(rows, rows[:0], row_of, np.array([len(rows)]))
        self._known = KnownWords(
            np.empty(0, np.int64) if model.known_words is None else model.known_words
        )
        # No ban; each state alone; and the states that start a span.
        allowed = np.vstack([np.ones(n), np.eye(n), np.arange(n) < model.scheme.n_starting])
        self._bans = np.where(allowed, 0, -np.inf).astype(np.float32)

    def lexicon(self, entries: list[Entry]) -> Lexicon:
        """One to obey."""
        if self.model.task == "segmenter":
            return Lexicon.of_words(entries, self.model.keeps_runs)
        return Lexicon.of_phrases(entries, self.model.scheme, is_obeyed=True)

    def tag(self, corpus: Corpus, lexicon: Lexicon, with_confidence: bool = False) -> Tagged:
        corpus.check_columns(self.model.n_columns)
        bans = self._obeying(lexicon, corpus, corpus.starts)
        states, confidence = self._decode(corpus, bans, with_confidence)
        return Tagged(
            replace(corpus, tags=self.model.scheme.decode(states, corpus.starts)), confidence
        )

    def segment(
        self, texts: Sequence[str], lexicon: Lexicon, with_confidence: bool = False
    ) -> Tagged:
        cut = Texts(texts, self.model.keeps_runs)
        bans = self._obeying(lexicon, cut.corpus, np.union1d(cut.corpus.starts, cut.after_spaces))
        bans[cut.after_spaces[bans[cut.after_spaces] == 0]] = len(self._bans) - 1
        return Tagged(
            *cut.words(*self._decode(self._known.marked(cut.corpus), bans, with_confidence))
        )

    def score(self, gold: Corpus, lexicon: Lexicon, scores: TagScores) -> None:
        """Add to ``scores`` how it does on sentences whose tags, or words, are known."""
        if self.model.task == "segmenter":
            scores.add_words(
                gold, self.segment(list(map("".join, gold.split(gold.words))), lexicon).corpus
            )
        else:
            scores.add_tags(gold, self.tag(gold, lexicon).corpus.tags or [])

    def _obeying(self, lexicon: Lexicon, corpus: Corpus, stretches: np.ndarray) -> np.ndarray:
        bans = np.zeros(len(corpus.words), np.int32)
        for first, stop, tag in lexicon.matches(corpus.words, stretches):
            bans[first:stop] = 1 + np.array(self.model.scheme.span_states(stop - first, tag))
        return bans

    def _decode(
        self, corpus: Corpus, bans: np.ndarray, with_confidence: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        n = len(self.model.scheme.states)
        states, confidence = np.empty(len(bans), np.int32), np.empty(len(bans) * with_confidence)
        at_once = min(_TOKENS_AT_ONCE, 1 + _WORK_A_CALL // n**2)
        for starts in batches(corpus.starts, at_once):
            if (span := slice(starts[0], starts[-1])).start == span.stop:
                continue
            X = self.features.of(corpus, starts)
            X = X._replace(starts=self._in_pieces(X.starts, bans[span]))
            through = np.empty(((span.stop - span.start) * with_confidence, n), np.float32)
            decode(
                X, self._weights, self._bans, bans[span], workspace_for(X, n), states[span], through
            )
            if with_confidence:
                confidence[span] = self._confidence(through, states[span])
        return states, confidence if with_confidence else None

    def _in_pieces(self, starts: np.ndarray, bans: np.ndarray) -> np.ndarray:
        """With each sentence that is too long cut up, though never within a lexicon's phrase."""
        scheme, longest = self.model.scheme, _MAX_LATTICE // len(self.model.scheme.states)
        for long in np.flatnonzero(np.diff(starts) > longest)[::-1].tolist():
            free = np.flatnonzero(self._bans[:, : scheme.n_starting].max(axis=1)[bans] == 0)
            cuts = free.take(
                free.searchsorted(range(starts[long], starts[long + 1], longest)), mode="clip"
            )
            starts = np.union1d(starts, cuts)
        return starts

    def _confidence(self, through: np.ndarray, states: np.ndarray) -> np.ndarray:
        """From ½ to 1, by how far the best path leads the best that gives the token another tag."""
        tags = np.unique(self.model.scheme.tags, return_inverse=True)[1]
        rival = np.where(tags == tags[states, None], -np.inf, through).max(axis=1)
        lead = np.maximum(through[np.arange(len(states)), states] - rival, 0) / self.model.scale
        return 1 / (1 + np.exp(-_SHARPNESS * lead.astype(float)))
