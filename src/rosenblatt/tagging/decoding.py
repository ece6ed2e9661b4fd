"""Applying a model to sentences or to text, with a lexicon that it must obey."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rosenblatt.core.structured import SparseWeights, decode, workspace_for
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.corpus import Corpus, batches
from rosenblatt.tagging.features import TokenFeatures
from rosenblatt.tagging.lexicon import KnownWords, Lexicon, LexiconEntry
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.segments import TextUnits

# A sentence with more tokens × states than this is decoded in pieces.
_MAX_LATTICE = 1 << 24
# After about this many additions the compiled loop returns, so that Python can see Ctrl-C.
_WORK_A_CALL = 200_000_000
_TOKENS_AT_ONCE = 100_000
# The log-odds of the confidence, for a lead of the size of one update.
_SHARPNESS = 1.0

# Each token has a constraint on its state, which is a row of `_ban_table`.
_FREE = 0
# The constraint `_ONLY_STATE + k` allows nothing but the state k.
_ONLY_STATE = 1

_NO_LEXICON = Lexicon()


class Tagged(NamedTuple):
    """A decoder's answer. A segmenter's corpus has the words that it found, and no tags."""

    corpus: Corpus
    confidence: np.ndarray | None


class Decoder:
    """A model, unpacked for finding the best tags or words."""

    def __init__(self, model: SequenceModel) -> None:
        self.model = model
        self.features = TokenFeatures.of_model(model)
        self._n_states = len(model.scheme.states)
        self._weights = _unpacked_weights(model)
        self._known_words = KnownWords(model.known_words)
        self._bans = _ban_table(self._n_states, model.scheme.n_starting)
        self._only_starting = len(self._bans) - 1

    def lexicon(self, entries: list[LexiconEntry]) -> Lexicon:
        """Make a lexicon that this model can obey."""
        if not entries:
            return _NO_LEXICON
        if self.model.task == "segmenter":
            return Lexicon.of_words(entries, self.model.keeps_runs)
        return Lexicon.of_phrases(entries, self.model.scheme, is_obeyed=True)

    def tag(self, corpus: Corpus, lexicon: Lexicon, with_confidence: bool = False) -> Tagged:
        """Find each token's tag."""
        corpus.check_columns(self.model.n_columns)
        constraints = np.full(len(corpus.words), _FREE, np.int32)
        self._obey(lexicon, corpus, corpus.starts, constraints)
        states, confidence = self._decode(corpus, constraints, with_confidence)
        tags = self.model.scheme.decode(states, corpus.starts)
        return Tagged(Corpus(corpus.columns, corpus.starts, tags), confidence)

    def segment(
        self, texts: Sequence[str], lexicon: Lexicon, with_confidence: bool = False
    ) -> Tagged:
        """Cut each text into words."""
        units = TextUnits(texts, self.model.keeps_runs)
        constraints = np.full(len(units.corpus.words), _FREE, np.int32)
        constraints[units.after_spaces] = self._only_starting
        if lexicon.tags:
            # No word reaches across a space, not even one of the lexicon.
            breaks = np.union1d(units.corpus.starts, units.after_spaces)
            self._obey(lexicon, units.corpus, breaks, constraints)

        marked = self._known_words.marked(units.corpus)
        states, unit_confidence = self._decode(marked, constraints, with_confidence)
        words, confidence = units.words(states, unit_confidence)
        return Tagged(words, confidence)

    def score(self, gold: Corpus, lexicon: Lexicon, scores: TagScores) -> None:
        """Add to ``scores`` how the model does on sentences whose tags, or words, are known."""
        if self.model.task == "segmenter":
            texts = ["".join(words) for words in gold.split(gold.words)]
            scores.add_words(gold, self.segment(texts, lexicon).corpus)
        else:
            scores.add_tags(gold, self.tag(gold, lexicon).corpus.tags or [])

    def _obey(
        self, lexicon: Lexicon, corpus: Corpus, breaks: np.ndarray, constraints: np.ndarray
    ) -> None:
        """Fix the states of the tokens in the lexicon's phrases. No phrase crosses a break."""
        for first, stop, tag in lexicon.matches(corpus.words, breaks):
            states = self.model.scheme.span_states(stop - first, tag)
            constraints[first:stop] = _ONLY_STATE + np.array(states)

    def _decode(
        self, corpus: Corpus, constraints: np.ndarray, with_confidence: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Run Viterbi a batch at a time. Return each token's state, and its confidence if asked."""
        n_states = self._n_states
        states = np.empty(len(constraints), np.int32)
        confidence = np.empty(len(constraints)) if with_confidence else None
        batch_size = min(_TOKENS_AT_ONCE, 1 + _WORK_A_CALL // n_states**2)
        for starts in batches(corpus.starts, batch_size):
            n_tokens = starts[-1] - starts[0]
            if not n_tokens:
                continue
            span = slice(starts[0], starts[-1])
            X = self.features.encode(corpus, starts)
            if n_tokens * n_states > _MAX_LATTICE:
                X = X._replace(starts=self._cut_long_sentences(X.starts, constraints[span]))
            room = workspace_for(X, n_states)
            # For each token and state, this gets the score of the best path through them.
            through = np.empty((n_tokens if with_confidence else 0, n_states), np.float32)
            decode(X, self._weights, self._bans, constraints[span], room, states[span], through)
            if confidence is not None:
                confidence[span] = self._confidence(through, states[span])
        return states, confidence

    def _cut_long_sentences(self, starts: np.ndarray, constraints: np.ndarray) -> np.ndarray:
        """Add starts within each sentence that is too long, but never within a lexicon's phrase."""
        longest = _MAX_LATTICE // self._n_states
        new_starts = starts
        for sentence in np.flatnonzero(np.diff(starts) > longest).tolist():
            # A piece may begin at any token whose constraint allows a starting state.
            allows_start = self._bans[:, : self.model.scheme.n_starting].max(axis=1) == 0
            possible = np.flatnonzero(allows_start[constraints])
            wanted = range(starts[sentence], starts[sentence + 1], longest)
            cuts = possible.take(possible.searchsorted(wanted), mode="clip")
            new_starts = np.union1d(new_starts, cuts)
        return new_starts

    def _confidence(self, through: np.ndarray, states: np.ndarray) -> np.ndarray:
        """From ½ to 1, by how far the best path leads the best that gives the token another tag."""
        # Several states may have the same tag, and those are no rivals.
        _, tag_of_state = np.unique(self.model.scheme.tags, return_inverse=True)
        has_same_tag = tag_of_state == tag_of_state[states, None]
        rival = np.where(has_same_tag, -np.inf, through).max(axis=1)
        best = through[np.arange(len(states)), states]
        lead = np.maximum(best - rival, 0) / self.model.scale
        return 1 / (1 + np.exp(-_SHARPNESS * lead.astype(float)))


def _unpacked_weights(model: SequenceModel) -> SparseWeights:
    """The weights as the compiled loop takes them. Feature 0 stands for none, and has no row."""
    rows = model.dense()
    feature_rows = np.arange(model.scheme.n_step_rows, len(rows))
    row_of = np.append(0, feature_rows).astype(np.int32)
    no_lag = rows[:0]
    return SparseWeights(rows, no_lag, row_of, np.array([len(rows)]))


def _ban_table(n_states: int, n_starting: int) -> np.ndarray:
    """For each constraint, a row with −∞ for the states that it bans, and 0 for the others."""
    any_state = np.ones(n_states)
    each_state_alone = np.eye(n_states)
    starting_states = np.arange(n_states) < n_starting
    is_allowed = np.vstack([any_state, each_state_alone, starting_states])
    return np.where(is_allowed, 0, -np.inf).astype(np.float32)
