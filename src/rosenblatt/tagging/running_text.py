"""Cutting running text into the sentences and words that a tagger takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from rosenblatt.models.sequence_model import Cutting, SequenceModel
from rosenblatt.models.tag_scheme import Span
from rosenblatt.tagging.boundaries import sentence_ends, word_cuts
from rosenblatt.tagging.corpus import JOINED, Corpus, starts_of
from rosenblatt.tagging.cut_features import (
    ENDS,
    OpenStretches,
    UnitCutter,
    ends_by_rule,
    sentence_columns,
)
from rosenblatt.tagging.decoding import Decoder
from rosenblatt.tagging.known_cuts import known_cuts
from rosenblatt.tagging.known_words import word_checksum
from rosenblatt.tagging.lexicon import LexiconEntry, tagged_phrases
from rosenblatt.tagging.obeying import (
    NO_LEXICON,
    ObeyedLexicon,
    ObeyedPhrases,
    ObeyedWords,
    PreparedLexicons,
)
from rosenblatt.tagging.segments import WORD_SCHEME, narrow, units_of
from rosenblatt.tagging.spacing import PackedTexts, PlacedTokens

_NO_SPACES = np.empty(0, np.int64)


class TextCutter:
    """Cuts texts into words and sentences. With no ``cutting``, only spaces and line ends cut."""

    def __init__(self, cutting: Cutting | None, vocabulary: np.ndarray | None = None) -> None:
        self._cutting = cutting
        self._vocabulary = vocabulary
        self.units_of = UnitCutter(cutting.inner_cuts or [] if cutting else [])

    def cut(self, texts: Sequence[str], lexicon: ObeyedLexicon = NO_LEXICON) -> PlacedTokens:
        """Cut each text. No sentence ends within a phrase of the lexicon."""
        packed = PackedTexts(texts)
        cuts = self.word_cuts(packed, lexicon)
        lines = packed.tokens(cuts)
        if not self._cutting:
            return packed.placed(lines, cuts)
        if lexicon.phrases and self._cutting.words != "characters":
            cuts = _without_joints(cuts, lines, lexicon.phrases.matches(lines))
            lines = packed.tokens(cuts)
        phrases = lexicon.phrases.matches(lines) if lexicon.phrases else []
        return packed.placed(self.sentences(lines, phrases), cuts)

    def word_cuts(self, packed: PackedTexts, lexicon: ObeyedLexicon = NO_LEXICON) -> np.ndarray:
        """Where the words start in the packed text, and then where the last one ends."""
        if not self._cutting:
            return packed.stretch_starts
        if self._cutting.words == "unicode":
            if self._vocabulary is None:
                return word_cuts(packed.stretches)
            return known_cuts(packed.stretches, self._is_known)
        if self._cutting.words == "characters":
            characters = (units_of(stretch, keeps_runs=False) for stretch in packed.stretches)
            return starts_of(chain.from_iterable(characters))
        stretches = OpenStretches(packed, self.units_of)
        states = self._word_decoder.word_states(stretches.units, _NO_SPACES, lexicon).states
        return np.union1d(packed.stretch_starts, stretches.firsts[states < WORD_SCHEME.n_starting])

    def sentences(self, lines: Corpus, spans: list[Span]) -> Corpus:
        """Cut the tokens of some lines into sentences, but never within one of the ``spans``."""
        if self._sentence_decoder:
            ends = _learnt_ends(self._sentence_decoder, lines)
        else:
            ends = sentence_ends(lines, self._is_known)
        ends[lines.starts[1:] - 1] = True
        for first, stop, _ in spans:
            ends[first : stop - 1] = False
        return replace(lines, starts=np.append(0, np.flatnonzero(ends) + 1))

    @cached_property
    def _word_decoder(self) -> Decoder:
        assert self._cutting and self._cutting.word_model
        return Decoder(self._cutting.word_model)

    @cached_property
    def _sentence_decoder(self) -> Decoder | None:
        model = self._cutting.sentence_model if self._cutting else None
        return Decoder(model) if model else None

    @cached_property
    def _checksums(self) -> frozenset[int]:
        return frozenset([] if self._vocabulary is None else self._vocabulary.tolist())

    def _is_known(self, word: str) -> bool:
        return word_checksum(word) in self._checksums


def _learnt_ends(decoder: Decoder, lines: Corpus) -> np.ndarray:
    """Which tokens end a sentence. After a mark that is new to the model, the rule holds."""
    tokens = sentence_columns(lines)
    tags = decoder.tag(tokens, NO_LEXICON).corpus.tags or []
    ends = np.fromiter(map(ENDS.__eq__, tags), bool)
    for token in np.flatnonzero(ends_by_rule(tokens) & ~ends).tolist():
        ends[token] = bool(decoder.features.unknown("lower", [narrow(lines.words[token]).lower()]))
    return ends


def _without_joints(cuts: np.ndarray, lines: Corpus, phrases: list[Span]) -> np.ndarray:
    """Take out the cuts within the phrases that are not at a space, so that "AT&T" is one word."""
    assert lines.gaps is not None
    is_kept = np.ones(len(cuts), bool)
    for first, stop, _ in phrases:
        is_kept[first + 1 : stop] = lines.gaps[first : stop - 1] != JOINED
    return cuts[is_kept]


class LoadedModel:
    """A model with all that applying it takes: its decoder, its cutter, and users' lexicons."""

    def __init__(self, model: SequenceModel) -> None:
        self.model = model
        self.decoder = Decoder(model)
        self.cutter = TextCutter(model.cutting, model.vocabulary)
        self.lexicons = PreparedLexicons(self._prepare)

    def _prepare(self, entries: list[LexiconEntry]) -> ObeyedLexicon:
        model = self.model
        if model.task == "segmenter":
            words = ObeyedWords.of_entries(entries, lambda word: units_of(word, model.keeps_runs))
            return ObeyedLexicon(None, words)
        phrases = ObeyedPhrases(
            entries, model.scheme, self.decoder.features.knows_only_characters()
        )
        if not (model.cutting and model.cutting.word_model):
            return ObeyedLexicon(phrases, None)
        # The phrases can match only if the words are cut where those start and end.
        tagged = tagged_phrases(entries, model.scheme, is_obeyed=True)
        spellings = (" ".join(phrase) for phrase, _ in tagged)
        return ObeyedLexicon(phrases, ObeyedWords(spellings, self.cutter.units_of))
