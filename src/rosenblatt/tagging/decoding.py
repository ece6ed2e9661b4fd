"""Applying a model to sentences or to text, with a lexicon that it must obey."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.core.structured import SparseWeights, decode, workspace_for
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.corpus import Corpus, batches
from rosenblatt.tagging.features import TokenFeatures
from rosenblatt.tagging.known_words import KnownWords
from rosenblatt.tagging.obeying import ObeyedLexicon
from rosenblatt.tagging.reasons import Explanation, TagExplainer
from rosenblatt.tagging.segments import TextUnits, with_narrow_words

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


class Extras(NamedTuple):
    """What is wanted beside the tags."""

    confidence: bool = False
    explanations: bool = False


NO_EXTRAS = Extras()


class Tagged(NamedTuple):
    """A decoder's answer. A segmenter's corpus has the words that it found, and no tags."""

    corpus: Corpus
    confidence: np.ndarray | None = None
    explanations: list[Explanation] | None = None


class Decoded(NamedTuple):
    """Each token's state. The confidence is there if any of the extras is wanted."""

    states: np.ndarray
    confidence: np.ndarray | None
    explanations: list[Explanation] | None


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
        self._explainer = TagExplainer(model, self.features, self._weights)

    def tag(self, corpus: Corpus, lexicon: ObeyedLexicon, extras: Extras = NO_EXTRAS) -> Tagged:
        """Find each token's tag."""
        corpus.check_columns(self.model.n_columns)
        constraints = np.full(len(corpus.words), _FREE, np.int32)
        if lexicon.phrases:
            for first, stop, label in lexicon.phrases.matches(corpus):
                self._fix_span(constraints[first:stop], label)
        decoded = self._decode(self._as_seen(corpus), constraints, extras)
        tags = self.model.scheme.decode(decoded.states, corpus.starts)
        confidence = decoded.confidence if extras.confidence else None
        return Tagged(replace(corpus, tags=tags), confidence, decoded.explanations)

    def segment(
        self, texts: Sequence[str], lexicon: ObeyedLexicon, extras: Extras = NO_EXTRAS
    ) -> Tagged:
        """Cut each text into words. A word's extras are those of its least sure unit."""
        units = TextUnits(texts, self.model.keeps_runs)
        decoded = self.word_states(units.corpus, units.after_spaces, lexicon, extras)
        words = units.words(decoded.states)
        if decoded.confidence is None:
            return Tagged(words)

        # A space has the token −1, and so takes the entry that is added at the end.
        tokens = units.least_sure(decoded.states, decoded.confidence)
        confidence = np.append(decoded.confidence, 1)[tokens] if extras.confidence else None
        if decoded.explanations is None:
            return Tagged(words, confidence)
        explanations = [*decoded.explanations, Explanation(rival=None, lead=None, reasons=[])]
        return Tagged(words, confidence, [explanations[token] for token in tokens.tolist()])

    def word_states(
        self,
        units: Corpus,
        after_spaces: np.ndarray,
        lexicon: ObeyedLexicon,
        extras: Extras = NO_EXTRAS,
    ) -> Decoded:
        """Find each unit's role in its word. A word starts at each unit ``after_spaces``."""
        constraints = np.full(len(units.words), _FREE, np.int32)
        constraints[after_spaces] = self._only_starting
        units = self._as_seen(units)
        marked = self._known_words.marked(units)
        if lexicon.words:
            # Whether an entry is safe to obey depends on the words that the model finds by itself.
            free_states = self._decode(marked, constraints, NO_EXTRAS).states
            starts_word = free_states < self.model.scheme.n_starting
            cuts = np.append(np.flatnonzero(starts_word), len(free_states))
            for first, stop in lexicon.words.matches(units, after_spaces, cuts, self._known_words):
                self._fix_span(constraints[first:stop], "")
        return self._decode(marked, constraints, extras)

    def _as_seen(self, corpus: Corpus) -> Corpus:
        return with_narrow_words(corpus) if self.model.folds_width else corpus

    def _fix_span(self, constraints: np.ndarray, label: str) -> None:
        """Allow some tokens no states but those of one span, or of one plain tag."""
        states = self.model.scheme.span_states(len(constraints), label)
        constraints[:] = [_ONLY_STATE + state for state in states]

    def _decode(self, corpus: Corpus, constraints: np.ndarray, extras: Extras) -> Decoded:
        """Run Viterbi a batch at a time."""
        n_states = self._n_states
        states = np.empty(len(constraints), np.int32)
        confidence = np.empty(len(constraints)) if any(extras) else None
        explanations: list[Explanation] | None = [] if extras.explanations else None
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
            through = np.empty((n_tokens if any(extras) else 0, n_states), np.float32)
            decode(X, self._weights, self._bans, constraints[span], room, states[span], through)
            if confidence is None:
                continue
            rivals, leads = self._rivals(through, states[span])
            confidence[span] = self._confidence(leads)
            if explanations is not None:
                features = X.features.reshape(n_tokens, -1)
                explanations += self._explainer.explain(features, states[span], rivals, leads)
        return Decoded(states, confidence, explanations)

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

    def _rivals(self, through: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each token's best state with another tag, and how far the best path leads that one's."""
        # Several states may have the same tag, and those are no rivals.
        _, tag_of_state = np.unique(self.model.scheme.tags, return_inverse=True)
        has_same_tag = tag_of_state == tag_of_state[states, None]
        others = np.where(has_same_tag, -np.inf, through)
        best = through[np.arange(len(states)), states]
        return others.argmax(axis=1), np.maximum(best - others.max(axis=1), 0)

    def _confidence(self, leads: np.ndarray) -> np.ndarray:
        """From ½ for a tie, to 1."""
        in_updates = leads / self.model.scale
        return 1 / (1 + np.exp(-_SHARPNESS * in_updates.astype(float)))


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
