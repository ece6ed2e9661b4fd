"""From tagged sentences to a model."""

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
from rosenblatt.tagging.features import Features
from rosenblatt.tagging.lexicon import Entry, Lexicon, caseless
from rosenblatt.tagging.segments import WORDS, KnownWords, should_keep_runs, tagged_units
from rosenblatt.tagging.views import templates_for

_MAX_COST_OF_A_MISS = 8
_FEW_STRAYS = 0.2
_LIKE_A_SPAN_TAG = re.compile(r"(?i)[BIES][-_].+|.+[-_][BI]")
_SLIGHT = 0.03  # of the largest weight. Dropping such weights halves a model, and costs little


class Trainer:
    """Learns from one corpus or from several in turn, from nothing or from an ``earlier`` model.

    The first corpus settles the tags. Averaging starts afresh from the earlier model's weights.
    """

    def __init__(
        self,
        task: str,
        settings: SequenceSettings,
        first: Corpus,
        entries: list[Entry],
        earlier: SequenceModel | None = None,
    ) -> None:
        if not first.words:
            raise InputError("There is nothing to learn from: no sentence has a token.")
        if earlier and earlier.scheme.tags == [OUTSIDE]:
            earlier = None  # it has learnt nothing, not even whether the tags mark spans
        self._task, self.settings = task, settings
        self.n_columns = earlier.n_columns if earlier else len(first.columns)
        self._keeps_runs = (
            earlier.keeps_runs if earlier else task != "segmenter" or should_keep_runs(first.words)
        )
        self._sizes = np.array([earlier.n_sentences, earlier.n_tokens] if earlier else [0, 0])
        self.scheme = (
            WORDS if task == "segmenter" else _scheme(first, earlier.scheme if earlier else None)
        )
        known = earlier.known_words if earlier else None
        self._known = KnownWords(np.empty(0, np.int64) if known is None else known)
        self._features = self._first_features(entries, earlier)
        self._solver = StructuredSolver(_first_weights(self.scheme, earlier), settings)

    def knows_tags(self, corpus: Corpus) -> bool:
        return self._task == "segmenter" or _scheme(corpus, self.scheme) == self.scheme

    def learn(self, corpus: Corpus, epochs: int, reporter: Reporter) -> None:
        corpus.check_columns(self.n_columns)
        sizes = corpus.n_sentences, len(corpus.words)
        if self._task == "segmenter":
            corpus = self._known.learn(tagged_units(corpus, self._keeps_runs))
        if not corpus.words:
            raise InputError("There is nothing to learn from: no sentence has a token.")
        self._note_doubts(corpus, reporter.note)
        corpus = replace(corpus, starts=np.unique(corpus.starts))
        with reporter.stage("Training") as progress:
            y, X = (
                self.scheme.encode(corpus.tags or [], corpus.starts),
                self._features.of(corpus, corpus.starts, True),
            )
            self._outcome = self._solver.train(X, y, _costs(self.scheme, y), epochs, progress)
        self._sizes += sizes

    def model(self) -> SequenceModel:
        (places, weights, features), n_states = self._solver.mean(), len(self.scheme.states)
        is_kept, n_steps = weights != 0, n_states + 2
        if self._features.templates:  # a user's own features may be of any scale
            is_kept &= abs(weights) >= min(1, _SLIGHT * abs(weights).max(initial=0))
        rows, states = np.divmod(places[is_kept], n_states)
        sizes = np.bincount(rows, minlength=n_steps + len(features)).astype(np.uint16)
        keys = self._features.keys(features[is_used := sizes[n_steps:] > 0])
        lexicon = list(self._features.lexicon.tags.items())
        return SequenceModel(
            self._task,
            vars(self.settings),
            self.scheme,
            self._features.templates,
            packed_texts({"values": self._features.used_values(keys), "lexicon": lexicon}),
            keys,
            np.append(sizes[:n_steps], sizes[n_steps:][is_used]),
            states.astype(np.min_scalar_type(n_states)),
            weights[is_kept],
            self._solver.scale,
            self._outcome,
            n_sentences=self._sizes.item(0),
            n_tokens=self._sizes.item(1),
            n_columns=self.n_columns,
            keeps_runs=self._keeps_runs,
            known_words=self._known.hashes if self._task == "segmenter" else None,
        )

    def _note_doubts(self, corpus: Corpus, note: Note) -> None:
        lexicon, is_first = self._features.lexicon, not self._sizes.any()
        matches = lexicon.matches(map(caseless, corpus.words), corpus.starts)
        if is_first and lexicon.tags and next(matches, None) is None:
            lack = "No entry of the lexicon occurs in the sentences, so nothing is learnt from it. "
            note(Caution(lack, "It should have a phrase a line, and any tag after a tab."))
        tags, labels = corpus.tags or [], self.scheme.labels
        alike = list(filter(_LIKE_A_SPAN_TAG.fullmatch, labels))
        has_span_tags = any(map(is_span_tag, labels))
        if self.scheme.marks_spans or not (has_span_tags or alike):
            return
        strays = {tag for tag in labels if tag != OUTSIDE and not is_span_tag(tag)}
        places = [at for at, tag in enumerate(tags) if tag in strays]
        if has_span_tags and 0 < len(places) < _FEW_STRAYS * len(tags):
            at, sentence = places[0], corpus.starts.searchsorted(places[0], "right")
            why = f"{quoted(tags[at])} does not (first at the word "
            why += f"{quoted(str(corpus.words[at]))} of sentence {sentence:,})"
        elif 2 * len(alike) > len(labels):
            why = f"{listed(alike, 3)} are not IOB1, IOB2 or BIOES, written as in 'B-LOC'"
        else:
            return
        cost = "So all are taken as plain tags: spans may come out broken, and there is no F1."
        note(Caution(f"The tags seem to mark spans, but {why}. {cost}"))

    def _first_features(self, entries: list[Entry], earlier: SequenceModel | None) -> Features:
        if self.n_columns > 1 + MAX_FEATURE_COLUMNS:
            raise InputError(
                f"A token may have {MAX_FEATURE_COLUMNS} features beside its word, "
                f"not {self.n_columns - 1}."
            )
        if self._task == "segmenter":
            lexicon = Lexicon.of_words(entries, self._keeps_runs)
        else:
            lexicon = Lexicon.of_phrases(entries, self.scheme, is_obeyed=False)
        templates = (
            []
            if self._task == "sequence"
            else templates_for(self._task, self.n_columns, bool(entries))
        )
        if not earlier:
            return Features(templates, {}, np.empty(0, np.int64), lexicon.folded())
        texts, added = earlier.unpacked_texts(), [t for t in templates if t.startswith("lexicon")]
        templates = list(dict.fromkeys(earlier.templates + added))
        return Features(
            templates, texts["values"], earlier.keys, lexicon.folded(Lexicon(texts["lexicon"]))
        )


def _scheme(corpus: Corpus, earlier: Scheme | None) -> Scheme:
    """An earlier one keeps its way of marking spans, and gains the new tags."""
    tags = corpus.tags or []
    scheme = Scheme.of(tags, corpus.starts)
    if earlier and not earlier.marks_spans:
        spans = sorted(filter(is_span_tag, set(tags)))
        is_plain = earlier.labels != [OUTSIDE] and not any(map(is_span_tag, earlier.labels))
        if scheme.marks_spans and spans and is_plain:
            raise InputError(f"The model marks no spans, and the new tags do: {listed(spans, 6)}.")
        scheme = replace(earlier, labels=sorted({*earlier.labels, *tags}))
    elif earlier:
        known = Scheme.of(
            both := [*set(tags), *earlier.tags, "B" + earlier.tags[-1][1:]],
            np.arange(len(both) + 1),
        )
        if not known.marks_spans:
            strays = listed(sorted(set(tags) - set(earlier.tags)), 6)
            raise InputError(f"The model marks spans, and the new tags do not: they have {strays}.")
        scheme = replace(earlier, labels=known.labels, has_outside=known.has_outside)
    if len(scheme.states) > MAX_STATES:
        raise InputError(
            f"There are {len(set(tags)):,} different tags, such as "
            f"{listed(sorted(set(tags)), 3)}. "
            f"The limit is {MAX_STATES:,}, or {(MAX_STATES - 1) // 4} types of span. ",
            hint("Is {label} right?"),
        )
    return scheme


def _first_weights(scheme: Scheme, earlier: SequenceModel | None) -> np.ndarray:
    n = len(scheme.states)
    rows = np.zeros((n + 2 + (len(earlier.keys) if earlier else 0), n), np.float32)
    if earlier:
        states = [scheme.places[state] for state in earlier.scheme.states]
        rows[np.ix_([*states, *range(n, len(rows))], states)] = earlier.dense()
    rows[: n + 2][scheme.barred] = -np.inf
    return rows


def _costs(scheme: Scheme, y: np.ndarray) -> np.ndarray:
    """Where spans are rare, calling every token outside would pay. So a miss costs more there."""
    costs = 1 - np.eye(len(scheme.states))
    if scheme.has_outside:
        inside = np.count_nonzero(y != (outside := scheme.places[OUTSIDE, ""]))
        costs[:, outside] *= np.clip(
            np.sqrt((len(y) - inside) / (inside or 1)), 1, _MAX_COST_OF_A_MISS
        )
    return costs
