"""The structured perceptron: for words, for text without spaces, and for features of your own."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from operator import itemgetter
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
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Decoder, Tagged
from rosenblatt.tagging.lexicon import Lexicon, read_entries
from rosenblatt.tagging.report import TaggerSummary
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.training import Trainer

_WORKING_STATE = ("_trainer", "_lexicon", "_decoder")  # the lexicon is the trainer's


@dataclass(repr=False, eq=False)
class BaseTagger(PickledAsRecords, BaseEstimator):
    _task: ClassVar[str]

    _: KW_ONLY
    max_iter: int = SequenceSettings.max_iter
    margin: float = SequenceSettings.margin
    random_state: int | None = 0

    @property
    def classes_(self) -> np.ndarray:
        return np.array(sorted(set(self._to_model().scheme.tags)), object)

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
        return bool(vars(self).keys() & {"_model", "_trainer"})

    def __getstate__(self) -> dict[str, Any]:
        """What a model file holds, and not the working tables, whose layout may change."""
        if self.__sklearn_is_fitted__():
            self._to_model()
        return {k: v for k, v in super().__getstate__().items() if k not in _WORKING_STATE}

    def _fit(self, corpus: Corpus) -> Self:
        trainer = self._new_trainer(corpus, None)
        trainer.learn(corpus, self.max_iter, reporter := Reporter())
        reporter.warn(3)
        return self._holding(_model=trainer.model())

    def _partial_fit(self, corpus: Corpus) -> Self:
        """Calls in a row share one average, and the model is made only when it is wanted."""
        lexicon = getattr(self, "lexicon", None)
        trainer = vars(self).get("_trainer") if vars(self).get("_lexicon") is lexicon else None
        if not (trainer and trainer.settings == self._settings() and trainer.knows_tags(corpus)):
            trainer = self._new_trainer(
                corpus, self._to_model() if self.__sklearn_is_fitted__() else None
            )
        trainer.learn(corpus, 1, reporter := Reporter())
        reporter.warn(3)
        return self._holding(_trainer=trainer, _lexicon=lexicon)

    def _new_trainer(self, corpus: Corpus, earlier: SequenceModel | None) -> Trainer:
        entries = read_entries(getattr(self, "lexicon", None))
        return Trainer(self._task, self._settings(), corpus, entries, earlier)

    def _settings(self) -> SequenceSettings:
        return SequenceSettings(
            max_iter=self.max_iter, margin=self.margin, random_state=self.random_state
        )

    def _holding(self, **state: Any) -> Self:
        for name in ("_model", *_WORKING_STATE):
            self.__dict__.pop(name, None)
        self.__dict__.update(state)
        return self

    def _to_model(self) -> SequenceModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        if "_model" not in vars(self):
            self._model: SequenceModel = vars(self)["_trainer"].model()
        return self._model

    def _decoding(self) -> Decoder:
        if "_decoder" not in vars(self):
            self._decoder = Decoder(self._to_model())
        return self._decoder

    def _score(self, corpus: Corpus) -> float:
        scores = TagScores(self._to_model().scheme.marks_spans)
        self._decoding().score(corpus, Lexicon(), scores)
        return scores.accuracy if scores.f1 is None else scores.f1


class _OfTokens(BaseTagger):
    def fit(self, X: Any, y: Any) -> Self:
        """``X`` has a list of tokens for each sentence, and ``y`` a list of tags."""
        return self._fit(self._corpus(X, y))

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Go on for one epoch over these sentences, which may bring new tags."""
        return self._partial_fit(self._corpus(X, y))

    def score(self, X: Any, y: Any) -> float:
        """F1 on whole spans where the tags mark spans, and else the share of right tags."""
        return self._score(self._corpus(X, y))

    def _tagged(self, X: Any, lexicon: Any, with_confidence: bool) -> Tagged:
        decoder = self._decoding()
        return decoder.tag(self._corpus(X), decoder.lexicon(read_entries(lexicon)), with_confidence)

    def _corpus(self, X: Any, *y: Any) -> Corpus:
        corpus, tags = Corpus.of(_lists(X, "X", "tokens")), None
        if y:
            given = Corpus.of(_lists(y[0], "y", "tags"))
            if len(given.starts) != len(corpus.starts):
                raise InputError(
                    f"X has {len(corpus.starts) - 1:,} sentences, "
                    f"and y has {len(given.starts) - 1:,}."
                )
            for k in np.flatnonzero(np.diff(given.starts) != np.diff(corpus.starts))[:1].tolist():
                sizes = (np.diff(each.starts).item(k) for each in (corpus, given))
                raise InputError(
                    f"X[{k}] has {counted(next(sizes), 'token')}, "
                    f"and y[{k}] has {counted(next(sizes), 'tag')}."
                )
            tags = _texts(given, "y", "tag")
        return Corpus(self._columns(corpus), corpus.starts, tags)

    def _columns(self, corpus: Corpus) -> list[Any]:
        return corpus.columns


@dataclass(repr=False, eq=False, kw_only=True)
class Tagger(_OfTokens):
    """Tags words, with built-in features that suit any language. See docs/tagging.md.

    A token is a word, or a tuple of a word and other features, such as its part of speech. Tags are
    text. Those that mark spans, in IOB1, IOB2 or BIOES, always come out as whole spans.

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

    lexicon: Any = None

    def predict(self, X: Any, *, lexicon: Any = None) -> list[list[str]]:
        """Each sentence's tags. The phrases of a ``lexicon`` get the tags that it gives them."""
        corpus = self._tagged(X, lexicon, False).corpus
        return corpus.split(corpus.tags or [])

    def confidence(self, X: Any, *, lexicon: Any = None) -> list[list[float]]:
        """For each of ``predict``'s tags, how sure it is, from ½ to 1. It is no probability."""
        return _confidence(self._tagged(X, lexicon, True))

    def _columns(self, corpus: Corpus) -> list[Any]:
        if not (corpus.words and isinstance(first := corpus.words[0], tuple | list) and first):
            return [_texts(corpus, "X", "word")]
        if not (_are_all(corpus.words, tuple | list) and len(set(map(len, corpus.words))) == 1):
            at, token = next(
                (at, token)
                for at, token in enumerate(corpus.words)
                if not (isinstance(token, tuple | list) and len(token) == len(first))
            )
            raise InputError(
                f"X{corpus.place(at)} is {token!r:.40}, "
                f"where the first token has {len(first)} parts."
            )
        parts = (list(map(itemgetter(k), corpus.words)) for k in range(len(first)))
        columns = (Corpus([part], corpus.starts) for part in parts)
        return [_texts(column, "X", "word") for column in columns]


@dataclass(repr=False, eq=False)
class SequencePerceptron(_OfTokens):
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

    def predict(self, X: Any) -> list[list[str]]:
        """Each sentence's tags."""
        corpus = self._tagged(X, None, False).corpus
        return corpus.split(corpus.tags or [])

    def confidence(self, X: Any) -> list[list[float]]:
        """For each of ``predict``'s tags, how sure it is, from ½ to 1. It is no probability."""
        return _confidence(self._tagged(X, None, True))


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

    lexicon: Any = None

    def fit(self, X: Any, y: None = None) -> Self:
        """``X`` is a list of sentences, each a list of words."""
        return self._fit(_words(X))

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Go on for one epoch over these sentences."""
        return self._partial_fit(_words(X))

    def score(self, X: Any, y: None = None) -> float:
        """F1 on the words of these sentences, each cut anew after its words are joined."""
        return self._score(_words(X))

    def predict(self, X: Any, *, lexicon: Any = None) -> list[list[str]]:
        """Each text's words, which join to give it back: a stretch of space is one of them."""
        corpus = self._tagged(X, lexicon, False).corpus
        return corpus.split(corpus.words)

    def confidence(self, X: Any, *, lexicon: Any = None) -> list[list[float]]:
        """For each of ``predict``'s words, how sure it is, from ½ to 1. It is no probability."""
        return _confidence(self._tagged(X, lexicon, True))

    def _tagged(self, X: Any, lexicon: Any, with_confidence: bool) -> Tagged:
        decoder, texts = (
            self._decoding(),
            None if isinstance(X, str) or not isinstance(X, Iterable) else list(X),
        )
        if texts is None or not all(isinstance(text, str) for text in texts):
            raise InputError("X must be a list of texts. Put a single one in a list.")
        return decoder.segment(texts, decoder.lexicon(read_entries(lexicon)), with_confidence)


def tagger_of(model: SequenceModel) -> BaseTagger:
    kinds = {kind._task: kind for kind in (Tagger, Segmenter, SequencePerceptron)}
    settings = dict(model.settings)
    if any(template.startswith("lexicon") for template in model.templates):  # for a new fit
        between = "" if model.task == "segmenter" else " "
        entries = model.unpacked_texts()["lexicon"]
        settings["lexicon"] = {between.join(tokens): tag for tokens, tag in entries}
    return kinds[model.task](**settings)._holding(_model=model)


def _lists(given: Any, name: str, what: str) -> list[Any]:
    def is_list(items: Any) -> bool:
        return isinstance(items, list) or (
            isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping)
        )

    if not (is_list(given) and all(map(is_list, lists := list(given)))):
        raise InputError(f"{name} must be a list of sentences, each a list of {what}.")
    return [each if isinstance(each, list) else list(each) for each in lists]


def _are_all(items: list[Any], kind: Any) -> bool:
    return all(issubclass(own, kind) for own in set(map(type, items)))


def _texts(corpus: Corpus, name: str, what: str) -> list[str]:
    if not _are_all(corpus.words, str):
        at = next(at for at, cell in enumerate(corpus.words) if not isinstance(cell, str))
        remedy = " For dicts of features, use SequencePerceptron." * isinstance(
            corpus.words[at], dict
        )
        raise InputError(
            f"{name}{corpus.place(at)} is {corpus.words[at]!r:.40}, "
            f"and a {what} must be text.{remedy}"
        )
    return corpus.words


def _words(X: Any) -> Corpus:
    _texts(corpus := Corpus.of(_lists(X, "X", "words")), "X", "word")
    return corpus


def _confidence(tagged: Tagged) -> list[list[float]]:
    assert tagged.confidence is not None
    return tagged.corpus.split(tagged.confidence.tolist())
