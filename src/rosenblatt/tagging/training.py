"""Training a model on tagged sentences."""

import re
from dataclasses import replace

import numpy as np

from rosenblatt.common.limits import MAX_FEATURE_COLUMNS, MAX_STATES
from rosenblatt.common.messages import Caution, Note, hint, listed, quoted
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.errors import InputError
from rosenblatt.learning.solvers.structured import StructuredSolver
from rosenblatt.models.sequence_model import SequenceModel, packed_texts
from rosenblatt.models.tag_scheme import OUTSIDE, Scheme, is_span_tag
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.features import TokenFeatures
from rosenblatt.tagging.going_on import FeatureRates, first_weights, weights_of_a_rule
from rosenblatt.tagging.known_words import KnownWords, vocabulary_of
from rosenblatt.tagging.lexicon import Lexicon, LexiconEntry, caseless
from rosenblatt.tagging.pieces import starts_of_pieces
from rosenblatt.tagging.segments import (
    WORD_SCHEME,
    are_characters,
    should_keep_runs,
    tagged_units,
    with_narrow_words,
)
from rosenblatt.tagging.views import Templates, templates_for

# Missing a token of a span costs at most this many times as much as any other mistake.
_MAX_COST_OF_A_MISS = 8
# Weights below this share of the largest are dropped, which halves a model and costs little.
_SLIGHT_WEIGHT = 0.03
# Plain tags among span tags are probably slips if they are on less than this share of the tokens.
_FEW_STRAYS = 0.2
# Tags such as B_LOC or loc-b, which mark spans in a way that is not understood.
_LIKE_A_SPAN_TAG = re.compile(r"(?i)[BIES][-_].+|.+[-_][BI]")


class Trainer:
    """Learns from one corpus or from several in turn, from nothing or from an ``earlier`` model.

    The ``first`` corpus settles the tags. Averaging starts afresh from the earlier model's weights.
    A model that cuts text for another brings its ``own`` templates.
    """

    def __init__(
        self,
        task: str,
        settings: SequenceSettings,
        first: Corpus,
        entries: list[LexiconEntry],
        earlier: SequenceModel | None = None,
        own: Templates | None = None,
    ) -> None:
        _check_has_tokens(first)
        if earlier and earlier.scheme.tags == [OUTSIDE]:
            earlier = None  # It has learnt nothing, not even whether the tags mark spans.
        self.settings = settings
        self.task = task
        # `cut_training` learns this, and the model stores it.
        self.cutting = earlier.cutting if earlier else None
        self._has_numeric_tags = earlier.has_numeric_tags if earlier else False
        if earlier:
            self._n_columns = earlier.n_columns
            self._keeps_runs = earlier.keeps_runs
            self._folds_width = earlier.folds_width
            self._n_sentences = earlier.n_sentences
            self._n_tokens = earlier.n_tokens
            self._known_words = KnownWords(earlier.known_words)
            self._vocabulary = earlier.vocabulary
        else:
            self._n_columns = len(first.columns)
            self._keeps_runs = task != "segmenter" or bool(own) or should_keep_runs(first.words)
            self._folds_width = task != "sequence"
            self._n_sentences = 0
            self._n_tokens = 0
            self._known_words = KnownWords(None)
            self._vocabulary = None if own or task == "sequence" else vocabulary_of([])
        if task == "segmenter":
            self._scheme = WORD_SCHEME
        else:
            self._scheme = _scheme_for(first, earlier.scheme if earlier else None)

        if own and not earlier:
            self._features = TokenFeatures.of_values(own.templates, own.rule, self._scheme.tags)
            weights = weights_of_a_rule(self._scheme, len(own.templates))
        else:
            self._features = self._first_features(first, entries, earlier)
            weights = first_weights(self._scheme, earlier)
        self._solver = StructuredSolver(weights, settings)
        self._rates = None
        if earlier and earlier.n_tokens and earlier.scheme.states != self._scheme.states:
            self._rates = FeatureRates(earlier)

    @property
    def is_new(self) -> bool:
        """Whether nothing has been learnt yet, not even by an earlier model."""
        return not self._n_tokens

    def expect_numeric_tags(self, are_numeric: bool) -> None:
        """Say whether the next tags were given as numbers. A model gives numbers if all were."""
        self._has_numeric_tags = are_numeric and (self.is_new or self._has_numeric_tags)

    def knows_tags(self, corpus: Corpus) -> bool:
        """Whether the corpus brings no new tag. If it does, a new trainer must take over."""
        _check_has_tokens(corpus)
        return self.task == "segmenter" or _scheme_for(corpus, self._scheme) == self._scheme

    def learn(self, corpus: Corpus, epochs: int, reporter: Reporter) -> None:
        """Train on the corpus for at most so many epochs."""
        corpus.check_columns(self._n_columns)
        if self._vocabulary is not None:
            self._vocabulary = np.union1d(self._vocabulary, vocabulary_of(corpus.words))
        tokens = tagged_units(corpus, self._keeps_runs) if self.task == "segmenter" else corpus
        _check_has_tokens(tokens)
        if self.is_new and self._features.lexicon.tags:
            _note_unused_lexicon(self._features.lexicon, self._as_seen(tokens), reporter.note)
        _note_misread_spans(self._scheme, tokens, reporter.note)
        self.learn_states(tokens, epochs, reporter)
        self._n_sentences += corpus.n_sentences
        self._n_tokens += len(corpus.words)

    def learn_states(self, tokens: Corpus, epochs: int, reporter: Reporter) -> None:
        """Train on tagged tokens, which for a segmenter are units."""
        tokens = self._as_seen(tokens)
        if self.task == "segmenter":
            tokens = self._known_words.learn(tokens)
        with reporter.stage("Training") as progress:
            # This drops the empty sentences.
            starts = np.unique(tokens.starts)
            y = self._scheme.encode(tokens.tags or [], starts)
            starts = starts_of_pieces(tokens.words, starts, y < self._scheme.n_starting)
            X = self._features.encode(replace(tokens, starts=starts), starts, learns=True)
            costs = _mistake_costs(self._scheme, y)
            rates = self._rates.add(X) if self._rates else np.empty(0, np.float32)
            self._outcome = self._solver.train(X, y, costs, rates, epochs, progress)

    def _as_seen(self, corpus: Corpus) -> Corpus:
        return with_narrow_words(corpus) if self._folds_width else corpus

    def model(self) -> SequenceModel:
        """Make a model of the averaged weights, without the features that have none left."""
        places, weights, features = self._solver.mean()
        is_kept = weights != 0
        # A user's own features may be of any scale, so none of their weights counts as slight.
        if self._features.templates:
            threshold = min(1, _SLIGHT_WEIGHT * abs(weights).max(initial=0))
            is_kept &= abs(weights) >= threshold

        n_states = len(self._scheme.states)
        n_steps = self._scheme.n_step_rows
        rows, states = np.divmod(places[is_kept], n_states)
        row_sizes = np.bincount(rows, minlength=n_steps + len(features)).astype(np.uint16)
        feature_sizes = row_sizes[n_steps:]
        is_used = feature_sizes > 0
        keys = self._features.keys(features[is_used])
        texts = packed_texts(self._features.used_values(keys), self._features.lexicon.tags)
        return SequenceModel(
            task=self.task,
            settings=vars(self.settings),
            scheme=self._scheme,
            templates=self._features.templates,
            texts=texts,
            keys=keys,
            row_sizes=np.append(row_sizes[:n_steps], feature_sizes[is_used]),
            states=states.astype(np.min_scalar_type(n_states)),
            weights=weights[is_kept],
            scale=self._solver.scale,
            outcome=self._outcome,
            n_sentences=self._n_sentences,
            n_tokens=self._n_tokens,
            n_columns=self._n_columns,
            keeps_runs=self._keeps_runs,
            known_words=self._known_words.hashes if self.task == "segmenter" else None,
            cutting=self.cutting,
            folds_width=self._folds_width,
            vocabulary=self._vocabulary,
            has_numeric_tags=self._has_numeric_tags,
        )

    def _first_features(
        self, first: Corpus, entries: list[LexiconEntry], earlier: SequenceModel | None
    ) -> TokenFeatures:
        if self._n_columns > 1 + MAX_FEATURE_COLUMNS:
            raise InputError(
                f"A token may have {MAX_FEATURE_COLUMNS} features beside its word, "
                f"not {self._n_columns - 1}."
            )
        if self.task == "segmenter":
            lexicon = Lexicon.of_words(entries, self._keeps_runs)
        else:
            of_characters = bool(entries) and are_characters(first.words)
            lexicon = Lexicon.of_phrases(entries, self._scheme, of_characters)
        if self._folds_width:
            lexicon = lexicon.narrowed()
        templates = []
        if self.task != "sequence":
            templates = templates_for(self.task, self._n_columns, has_lexicon=bool(entries))
        if not earlier:
            return TokenFeatures(templates, {}, np.empty(0, np.int64), lexicon.case_folded())

        # The earlier model keeps its templates, and gains only those of a first lexicon.
        added = [template for template in templates if template.startswith("lexicon")]
        templates = list(dict.fromkeys(earlier.templates + added))
        texts = earlier.unpacked_texts()
        lexicon = lexicon.case_folded(Lexicon(texts["lexicon"]))
        return TokenFeatures(templates, texts["values"], earlier.keys, lexicon)


def _check_has_tokens(corpus: Corpus) -> None:
    if not corpus.words:
        raise InputError("There is nothing to learn from: no sentence has a token.")


def _scheme_for(corpus: Corpus, earlier: Scheme | None) -> Scheme:
    """The scheme of a corpus's tags. An ``earlier`` one keeps its kind, and gains the new tags."""
    tags = corpus.tags or []
    scheme = Scheme.of(tags, corpus.starts)
    if earlier and earlier.marks_spans:
        scheme = _with_new_spans(earlier, set(tags))
    elif earlier:
        if scheme.marks_spans:
            _check_takes_span_tags(earlier, set(tags))
        scheme = replace(earlier, labels=sorted({*earlier.labels, *tags}))
    if len(scheme.states) > MAX_STATES:
        distinct = sorted(set(tags))
        raise InputError(
            f"There are {len(distinct):,} different tags, such as {listed(distinct, 3)}. "
            f"The limit is {MAX_STATES:,}, or {(MAX_STATES - 1) // 4} types of span. ",
            hint("Is {label} right?"),
        )
    return scheme


def _with_new_spans(earlier: Scheme, tags: set[str]) -> Scheme:
    # IOB1's tags have no B. One is added, so that all read as spans whatever the new letters are.
    opening_tag = "B" + earlier.tags[-1][1:]
    all_tags = [*tags, *earlier.tags, opening_tag]
    together = Scheme.of(all_tags, np.arange(len(all_tags) + 1))
    if not together.marks_spans:
        strays = listed(sorted(tags - set(earlier.tags)), 6)
        raise InputError(f"The model marks spans, and the new tags do not: they have {strays}.")
    return replace(earlier, labels=together.labels, has_outside=together.has_outside)


def _check_takes_span_tags(plain: Scheme, tags: set[str]) -> None:
    """A model of plain tags takes span tags only if it has some already, or has no tag but O."""
    span_tags = sorted(filter(is_span_tag, tags))
    takes_them = plain.labels == [OUTSIDE] or any(map(is_span_tag, plain.labels))
    if span_tags and not takes_them:
        raise InputError(f"The model marks no spans, and the new tags do: {listed(span_tags, 6)}.")


def _mistake_costs(scheme: Scheme, y: np.ndarray) -> np.ndarray:
    """For each true state, the cost of taking each other state for it.

    Where spans are rare, calling every token outside would pay. So that mistake costs more there.
    """
    costs = 1 - np.eye(len(scheme.states))
    if scheme.has_outside:
        outside = scheme.places[OUTSIDE, ""]
        n_inside = np.count_nonzero(y != outside)
        odds = (len(y) - n_inside) / (n_inside or 1)
        costs[:, outside] *= np.clip(np.sqrt(odds), 1, _MAX_COST_OF_A_MISS)
    return costs


def _note_unused_lexicon(lexicon: Lexicon, corpus: Corpus, note: Note) -> None:
    matches = lexicon.matches(map(caseless, corpus.words), corpus.starts)
    if next(matches, None) is None:
        lack = "No entry of the lexicon occurs in the sentences, so nothing is learnt from it. "
        note(Caution(lack, "It should have a phrase a line, and any tag after a tab."))


def _note_misread_spans(scheme: Scheme, corpus: Corpus, note: Note) -> None:
    """Warn if tags that are taken as plain were probably meant to mark spans."""
    if scheme.marks_spans:
        return
    why = _describe_strays(scheme.labels, corpus) or _describe_lookalikes(scheme.labels)
    if why:
        cost = "So all are taken as plain tags: spans may come out broken, and there is no F1."
        note(Caution(f"The tags seem to mark spans, but {why}. {cost}"))


def _describe_strays(labels: list[str], corpus: Corpus) -> str | None:
    """Point to the first plain tag, if there are a few of them among span tags."""
    if not any(map(is_span_tag, labels)):
        return None
    tags = corpus.tags or []
    strays = {tag for tag in labels if tag != OUTSIDE and not is_span_tag(tag)}
    places = [at for at, tag in enumerate(tags) if tag in strays]
    if not 0 < len(places) < _FEW_STRAYS * len(tags):
        return None
    first = places[0]
    word = quoted(str(corpus.words[first]))
    sentence = corpus.starts.searchsorted(first, "right")
    return f"{quoted(tags[first])} does not (first at the word {word} of sentence {sentence:,})"


def _describe_lookalikes(labels: list[str]) -> str | None:
    """Name the tags that look like span tags, if most do."""
    lookalikes = list(filter(_LIKE_A_SPAN_TAG.fullmatch, labels))
    if 2 * len(lookalikes) <= len(labels):
        return None
    return f"{listed(lookalikes, 3)} are not IOB1, IOB2 or BIOES, written as in 'B-LOC'"
