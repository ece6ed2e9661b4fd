"""The estimators that tag sequences: of words, of characters, or of a user's own features."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from operator import itemgetter
from os import PathLike
from types import UnionType
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from rosenblatt.common.messages import counted
from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import SequenceSettings, check_ranges
from rosenblatt.errors import InputError
from rosenblatt.estimators import PickledAsRecords
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.annotations import Annotation, annotations_of, given_tags, tag_texts
from rosenblatt.tagging.corpus import NOT_SHOWN, Corpus
from rosenblatt.tagging.cut_training import learn_with_cuts
from rosenblatt.tagging.decoding import NO_EXTRAS, Extras, Tagged
from rosenblatt.tagging.evaluation import add_scores
from rosenblatt.tagging.lexicon import read_entries
from rosenblatt.tagging.obeying import NO_LEXICON
from rosenblatt.tagging.report import TaggerSummary
from rosenblatt.tagging.running_text import LoadedModel
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.spacing import gaps_in_texts
from rosenblatt.tagging.stray_tags import TagCounts
from rosenblatt.tagging.training import Trainer

#: Sentences, each a list of tokens. The estimator says what a token is.
Sentences = Iterable[Iterable[object]]
#: Sentences, each a list of tags or of words.
TextSentences = Iterable[Iterable[str]]
#: Sentences, each a list of tags, which are text or whole numbers.
TagSentences = Iterable[Iterable[str]] | Iterable[Iterable[int]]
#: Each sentence's tags, which are whole numbers if those of training were.
SentenceTags = list[list[str] | list[int]]
#: A lexicon as a user gives it: a file's path, a list of phrases, or a dict from phrase to tag.
GivenLexicon = str | PathLike[str] | Iterable[str] | Mapping[str, str] | None

#: The attributes that only save time. ``_lexicon`` is the one that ``_trainer`` was made with.
_WORKING_STATE = ("_trainer", "_lexicon", "_loaded")
_CONFIDENCE = Extras(confidence=True)


@dataclass(repr=False, eq=False)
class BaseTagger(PickledAsRecords, BaseEstimator):
    """The base class of the three taggers.

    A fitted one holds a ``_model``. After ``partial_fit`` it holds a ``_trainer`` instead, so that
    calls in a row share one average, and the model is made only when it is needed.
    """

    _task: ClassVar[str]

    _: KW_ONLY
    max_iter: int = SequenceSettings.max_iter
    margin: float = SequenceSettings.margin
    random_state: int | None = 0

    @property
    def classes_(self) -> np.ndarray:
        model = self._to_model()
        return np.unique(np.array(given_tags(model, model.scheme.tags), object))

    @property
    def n_iter_(self) -> int:
        return self._to_model().outcome.epochs

    @property
    def n_updates_(self) -> int:
        return self._to_model().outcome.updates

    @property
    def stop_reason_(self) -> str:
        return self._to_model().outcome.stop_reason

    @property
    def converged_(self) -> bool:
        return self.stop_reason_ == "converged"

    def summary(self, top: int = 10) -> TaggerSummary:
        """What ``rosenblatt inspect`` prints: the strongest features, and the transitions."""
        check_ranges({"top": top})
        return TaggerSummary(self._to_model(), top)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "_trainer" in vars(self)

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the model, and not the working tables, whose layout may change."""
        if self.__sklearn_is_fitted__():
            self._to_model()
        state = super().__getstate__()
        for name in _WORKING_STATE:
            state.pop(name, None)
        return state

    def _fit(self, corpus: Corpus, has_numeric_tags: bool = False) -> Self:
        trainer = self._new_trainer(corpus, None)
        trainer.expect_numeric_tags(has_numeric_tags)
        reporter = Reporter()
        learn_with_cuts(trainer, corpus, self.max_iter, reporter)
        reporter.warn(stacklevel=3)
        return self._hold_model(trainer.model())

    def _partial_fit(self, corpus: Corpus, has_numeric_tags: bool = False) -> Self:
        if self._can_resume(corpus):
            trainer = self._trainer
        else:
            earlier = self._to_model() if self.__sklearn_is_fitted__() else None
            trainer = self._new_trainer(corpus, earlier)
        trainer.expect_numeric_tags(has_numeric_tags)
        reporter = Reporter()
        learn_with_cuts(trainer, corpus, 1, reporter)
        reporter.warn(stacklevel=3)
        self._forget_fit()
        self._trainer: Trainer = trainer
        self._lexicon = self._given_lexicon()
        return self

    def _can_resume(self, corpus: Corpus) -> bool:
        """Whether the trainer of the last ``partial_fit`` can go on with these sentences."""
        return (
            "_trainer" in vars(self)
            and self._lexicon is self._given_lexicon()
            and self._trainer.settings == self._settings()
            and self._trainer.knows_tags(corpus)
        )

    def _new_trainer(self, corpus: Corpus, earlier: SequenceModel | None) -> Trainer:
        entries = read_entries(self._given_lexicon())
        return Trainer(self._task, self._settings(), corpus, entries, earlier)

    def _given_lexicon(self) -> GivenLexicon:
        """The argument ``lexicon``, which ``SequencePerceptron`` does not have."""
        return getattr(self, "lexicon", None)

    def _settings(self) -> SequenceSettings:
        return SequenceSettings(
            max_iter=self.max_iter, margin=self.margin, random_state=self.random_state
        )

    def _hold_model(self, model: SequenceModel) -> Self:
        """Take this model in place of any earlier fit."""
        self._forget_fit()
        self._model = model
        return self

    def _forget_fit(self) -> None:
        for name in ("_model", *_WORKING_STATE):
            self.__dict__.pop(name, None)

    def _to_model(self) -> SequenceModel:
        """All that a model file holds."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        if "_model" not in vars(self):
            self._model = self._trainer.model()
        return self._model

    def _loaded_model(self) -> LoadedModel:
        if "_loaded" not in vars(self):
            self._loaded = LoadedModel(self._to_model())
        return self._loaded

    def _annotate(
        self, texts: Iterable[str], lexicon: GivenLexicon, extras: Extras, tokenized: bool = False
    ) -> list[Annotation]:
        loaded = self._loaded_model()
        obeyed = loaded.lexicons.get(lexicon)
        answer = tag_texts(loaded, _list_of_texts(texts, "texts"), obeyed, extras, tokenized)
        return annotations_of(loaded.model, answer)

    def _score(self, corpus: Corpus) -> float:
        scores = TagScores(self._to_model().scheme.marks_spans)
        add_scores(self._loaded_model().decoder, corpus, NO_LEXICON, scores)
        return scores.accuracy if scores.f1 is None else scores.f1


class _TokenTagger(BaseTagger):
    """A tagger whose sentences are already cut into tokens."""

    def fit(self, X: Sentences, y: TagSentences) -> Self:
        """``X`` has a list of tokens for each sentence, and ``y`` a list of tags."""
        return self._fit(*self._tagged_corpus(X, y))

    def partial_fit(self, X: Sentences, y: TagSentences) -> Self:
        """Go on for one epoch over these sentences, which may bring new tags."""
        return self._partial_fit(*self._tagged_corpus(X, y))

    def score(self, X: Sentences, y: TagSentences) -> float:
        """F1 on whole spans where the tags mark spans, and else the share of right tags."""
        corpus, _ = self._tagged_corpus(X, y)
        return self._score(corpus)

    def _tag(self, X: Sentences, lexicon: GivenLexicon, extras: Extras) -> Tagged:
        loaded = self._loaded_model()
        tokens = _corpus_of(X, "X", "tokens")
        corpus = Corpus(self._columns(tokens), tokens.starts)
        return loaded.decoder.tag(corpus, loaded.lexicons.get(lexicon), extras)

    def _predict(self, X: Sentences, lexicon: GivenLexicon) -> SentenceTags:
        corpus = self._tag(X, lexicon, NO_EXTRAS).corpus
        tags = given_tags(self._to_model(), corpus.tags or [])
        return [tags[start:stop] for start, stop in pairwise(corpus.starts.tolist())]

    def _tagged_corpus(
        self, X: Sentences, y: TagSentences, texts: Iterable[str] | None = None
    ) -> tuple[Corpus, bool]:
        """The sentences with their true tags, checked, and whether those are whole numbers."""
        tokens = _corpus_of(X, "X", "tokens")
        tags = _corpus_of(y, "y", "tags")
        _check_same_lengths(tokens, tags)
        are_numeric = bool(tags.words) and _are_all(tags.words, int | np.integer)
        if are_numeric:
            tag_texts = [str(int(tag)) for tag in tags.words]
        else:
            tag_texts = _checked_texts(tags, "y", "tag")
        counts = TagCounts()
        counts.add(tag_texts, lambda token: f"y{tags.place(token)}")
        counts.check()

        corpus = Corpus(self._columns(tokens), tokens.starts, tag_texts)
        if texts is not None:
            corpus.gaps = _gaps_of(corpus, _list_of_texts(texts, "texts"))
        return corpus, are_numeric

    def _columns(self, tokens: Corpus) -> list[Any]:
        """The columns that features are made from. Here there is one, of the tokens as they are."""
        return tokens.columns


@dataclass(repr=False, eq=False, kw_only=True)
class Tagger(_TokenTagger):
    """Tags words, with built-in features that suit any language. See docs/tagging.md.

    A token is a word, or a tuple of a word and other features, such as its part of speech. Tags are
    text or whole numbers. Those that mark spans, in IOB1, IOB2 or BIOES, come out as whole spans.

    Parameters
    ----------
    max_iter : int
        The most epochs.
    margin : float
        The lead that a true tag needs in training, in units of a token's squared norm.
    random_state : int or None
        Seeds the shuffles.
    lexicon : path, list of str, dict or None
        Phrases, each with any tag, to use as a feature. The model keeps them.

    Attributes
    ----------
    classes_ : ndarray
        The tags that it can give.
    n_iter_, n_updates_ : int
        The epochs, and the sentences that had a mistake, over all of them.
    stop_reason_, converged_ : str, bool
        Why training stopped, and whether that was an epoch with no mistake.

    Examples
    --------
    >>> tagger = Tagger().fit([["Time", "flies"], ["Birds", "sing"]], [["N", "V"], ["N", "V"]])
    >>> tagger.predict([["Birds", "flies"]])
    [['N', 'V']]
    """

    _task = "tagger"

    lexicon: GivenLexicon = None

    def fit(self, X: Sentences, y: TagSentences, *, texts: Iterable[str] | None = None) -> Self:
        """``X`` has a list of tokens for each sentence, and ``y`` a list of tags.

        With ``texts``, which has each sentence as it was written, the model learns to cut text.
        """
        return self._fit(*self._tagged_corpus(X, y, texts))

    def partial_fit(
        self, X: Sentences, y: TagSentences, *, texts: Iterable[str] | None = None
    ) -> Self:
        """Go on for one epoch over these sentences, which may bring new tags."""
        return self._partial_fit(*self._tagged_corpus(X, y, texts))

    def predict(self, X: Sentences, *, lexicon: GivenLexicon = None) -> SentenceTags:
        """Each sentence's tags. The phrases of a ``lexicon`` get the tags that it gives them."""
        return self._predict(X, lexicon)

    def confidence(self, X: Sentences, *, lexicon: GivenLexicon = None) -> list[list[float]]:
        """For each of ``predict``'s tags, how sure it is, from ½ to 1. It is no probability."""
        return _confidence_by_sentence(self._tag(X, lexicon, _CONFIDENCE))

    def annotate(
        self,
        texts: Iterable[str],
        *,
        lexicon: GivenLexicon = None,
        tokenized: bool = False,
        confidence: bool = False,
        explain: bool = False,
    ) -> list[Annotation]:
        """Cut running texts into sentences and words, and tag them, as ``tag --to jsonl`` does.

        Each text gets a dict of its ``text``, ``tokens``, ``tags``, ``offsets``, ``sentences`` and
        ``spans``. The keywords are the flags of ``tag``.

        >>> tagger = Tagger().fit([["Visit", "Oslo", "."]], [["O", "B-LOC", "O"]])
        >>> tagger.annotate(["Visit Oslo."])[0]["spans"]
        [{'start': 6, 'end': 10, 'label': 'LOC', 'text': 'Oslo'}]
        """
        return self._annotate(texts, lexicon, Extras(confidence, explain), tokenized)

    def _columns(self, tokens: Corpus) -> list[Any]:
        """One column of words or, where the tokens are tuples, a column for each of their parts."""
        first = tokens.words[0] if tokens.words else None
        if not isinstance(first, tuple | list) or len(first) == 0:
            return [_checked_texts(tokens, "X", "word")]
        _check_parts(tokens, len(first))
        columns = []
        for part in range(len(first)):
            cells = list(map(itemgetter(part), tokens.words))
            columns.append(_checked_texts(Corpus([cells], tokens.starts), "X", "word"))
        return columns


@dataclass(repr=False, eq=False)
class SequencePerceptron(_TokenTagger):
    """Tags tokens by features of your own, given as sklearn-crfsuite takes them.

    A token is a dict. A text value makes the feature ``key:value``, a number or a boolean is the
    feature ``key``'s size, and a list or a dict holds further features. The arguments are
    ``Tagger``'s, but for the lexicon.

    Attributes
    ----------
    classes_, n_iter_, n_updates_, stop_reason_, converged_
        As for ``Tagger``.

    Examples
    --------
    >>> X = [[{"word": "Time", "capital": True}, {"word": "flies"}]]
    >>> SequencePerceptron().fit(X, [["N", "V"]]).predict([[{"capital": True}, {"word": "flies"}]])
    [['N', 'V']]
    """

    _task = "sequence"

    def predict(self, X: Sentences) -> SentenceTags:
        """Each sentence's tags."""
        return self._predict(X, None)

    def confidence(self, X: Sentences) -> list[list[float]]:
        """For each of ``predict``'s tags, how sure it is, from ½ to 1. It is no probability."""
        return _confidence_by_sentence(self._tag(X, None, _CONFIDENCE))


@dataclass(repr=False, eq=False, kw_only=True)
class Segmenter(BaseTagger):
    """Cuts text into words. The arguments are ``Tagger``'s, and a ``lexicon`` lists words.

    Attributes
    ----------
    classes_, n_iter_, n_updates_, stop_reason_, converged_
        As for ``Tagger``. The tags say whether a character begins, is in or ends a word, or is one.

    Examples
    --------
    >>> Segmenter().fit([["我", "爱", "北京"], ["北京", "很", "大"]]).predict(["我爱北京 OK"])
    [['我', '爱', '北京', ' ', 'OK']]
    """

    _task = "segmenter"

    lexicon: GivenLexicon = None

    def fit(self, X: TextSentences, y: None = None) -> Self:
        """``X`` is a list of sentences, each a list of words."""
        return self._fit(_corpus_of_words(X))

    def partial_fit(self, X: TextSentences, y: None = None) -> Self:
        """Go on for one epoch over these sentences."""
        return self._partial_fit(_corpus_of_words(X))

    def score(self, X: TextSentences, y: None = None) -> float:
        """F1 on the words of these sentences, each cut anew after its words are joined."""
        return self._score(_corpus_of_words(X))

    def predict(self, X: Iterable[str], *, lexicon: GivenLexicon = None) -> list[list[str]]:
        """Each text's words, which join to give it back: a stretch of space is one of them."""
        corpus = self._segment(X, lexicon, NO_EXTRAS).corpus
        return corpus.split(corpus.words)

    def confidence(self, X: Iterable[str], *, lexicon: GivenLexicon = None) -> list[list[float]]:
        """For each of ``predict``'s words, how sure it is, from ½ to 1. It is no probability."""
        return _confidence_by_sentence(self._segment(X, lexicon, _CONFIDENCE))

    def annotate(
        self,
        texts: Iterable[str],
        *,
        lexicon: GivenLexicon = None,
        confidence: bool = False,
        explain: bool = False,
    ) -> list[Annotation]:
        """Each text's words with their offsets, as ``Tagger.annotate`` gives them, but no tags."""
        return self._annotate(texts, lexicon, Extras(confidence, explain))

    def _segment(self, X: Iterable[str], lexicon: GivenLexicon, extras: Extras) -> Tagged:
        loaded = self._loaded_model()
        return loaded.decoder.segment(_list_of_texts(X, "X"), loaded.lexicons.get(lexicon), extras)


def tagger_of(model: SequenceModel) -> BaseTagger:
    """A fitted estimator that holds this model."""
    arguments = dict(model.settings)
    if any(template.startswith("lexicon") for template in model.templates):
        # The model's lexicon becomes the argument, so that a new fit would use it too.
        separator = "" if model.task == "segmenter" else " "
        entries = model.unpacked_texts()["lexicon"]
        arguments["lexicon"] = {separator.join(tokens): tag for tokens, tag in entries}
    type_of_task = {each._task: each for each in (Tagger, Segmenter, SequencePerceptron)}
    tagger = type_of_task[model.task](**arguments)
    return tagger._hold_model(model)


def _corpus_of(sentences: Sentences, argument: str, items: str) -> Corpus:
    """A list of lists as a corpus. An error names the ``argument`` and the ``items`` it needs."""
    if _is_list_like(sentences):
        sentences = list(sentences)
        if all(map(_is_list_like, sentences)):
            return Corpus.of([each if isinstance(each, list) else list(each) for each in sentences])
    raise InputError(f"{argument} must be a list of sentences, each a list of {items}.")


def _corpus_of_words(X: TextSentences) -> Corpus:
    corpus = _corpus_of(X, "X", "words")
    _checked_texts(corpus, "X", "word")
    return corpus


def _list_of_texts(given: Iterable[str], argument: str) -> list[str]:
    is_collection = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    if not is_collection:
        raise InputError(f"{argument} must be a list of texts. Put a single one in a list.")
    texts = list(given)
    if not _are_all(texts, str):
        place = next(place for place, text in enumerate(texts) if not isinstance(text, str))
        fault = f"{argument}[{place}] is {texts[place]!r:.40}"
        raise InputError(f"{argument} must be a list of texts, and {fault}.")
    return texts


def _gaps_of(corpus: Corpus, texts: list[str]) -> np.ndarray:
    """The gap after each token. Each text must have just its sentence's words, and spaces."""
    n_sentences = len(corpus.starts) - 1
    if len(texts) != n_sentences:
        raise InputError(f"X has {n_sentences:,} sentences, and texts has {len(texts):,}.")
    gaps = gaps_in_texts(corpus, texts)
    if NOT_SHOWN in gaps:
        sentence = corpus.starts.searchsorted(np.argmax(gaps == NOT_SHOWN), "right") - 1
        raise InputError(f"texts[{sentence}] is not the words of X[{sentence}] with any spaces.")
    return gaps


def _is_list_like(value: object) -> bool:
    if isinstance(value, list):
        return True
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _are_all(items: Sequence[object], wanted: type | UnionType) -> bool:
    """Whether all the items are of a type. Testing only the distinct types is much quicker."""
    return all(issubclass(item_type, wanted) for item_type in set(map(type, items)))


def _check_same_lengths(tokens: Corpus, tags: Corpus) -> None:
    """Check that there is a tag for every token."""
    n_tokens = np.diff(tokens.starts)
    n_tags = np.diff(tags.starts)
    if len(n_tokens) != len(n_tags):
        raise InputError(f"X has {len(n_tokens):,} sentences, and y has {len(n_tags):,}.")
    differs = n_tokens != n_tags
    if differs.any():
        sentence = int(differs.argmax())
        raise InputError(
            f"X[{sentence}] has {counted(n_tokens.item(sentence), 'token')}, "
            f"and y[{sentence}] has {counted(n_tags.item(sentence), 'tag')}."
        )


def _check_parts(tokens: Corpus, n_parts: int) -> None:
    """Check that every token is a tuple or a list of ``n_parts``."""
    if _are_all(tokens.words, tuple | list) and set(map(len, tokens.words)) == {n_parts}:
        return
    for place, token in enumerate(tokens.words):
        if not (isinstance(token, tuple | list) and len(token) == n_parts):
            raise InputError(
                f"X{tokens.place(place)} is {token!r:.40}, "
                f"where the first token has {n_parts} parts."
            )


def _checked_texts(corpus: Corpus, argument: str, item: str) -> list[str]:
    """The corpus's cells, which must all be text. An error names the ``argument`` and ``item``."""
    cells = corpus.words
    if _are_all(cells, str):
        return cells
    place = next(place for place, cell in enumerate(cells) if not isinstance(cell, str))
    cell = cells[place]
    message = f"{argument}{corpus.place(place)} is {cell!r:.40}, and a {item} must be text."
    if isinstance(cell, dict):
        message += " For dicts of features, use SequencePerceptron."
    raise InputError(message)


def _confidence_by_sentence(tagged: Tagged) -> list[list[float]]:
    assert tagged.confidence is not None
    return tagged.corpus.split(tagged.confidence.tolist())
