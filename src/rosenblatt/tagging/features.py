"""Tokens as numbered features: by templates, or as a user names them."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import count, filterfalse, repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.messages import quoted
from rosenblatt.core.feature_keys import (
    BEYOND,
    KEY_BITS,
    UNKNOWN,
    copy_features,
    make_keys,
    number_keys,
    table_of,
)
from rosenblatt.core.structured import Sentences
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.corpus import Corpus, batches, distinct
from rosenblatt.tagging.lexicon import Lexicon
from rosenblatt.tagging.views import column_of, in_words, is_of_word, parts_of, views_of

_TOKENS_IN_CACHE = 2_000
_WORDS_WORTH_A_TABLE = 500
_FIRST_VALUE = 2
_LARGEST_VALUE = 1e15  # so that float32 holds a sum of its products
_OWN = "name"  # the one view of a user's features

#: For each distinct cell, and then for a place beyond the sentence: its values, and its features.
_Lookup = tuple[np.ndarray, np.ndarray]


class _Source(NamedTuple):
    """A column's views, and the templates that consist of one of them."""

    views: list[str]
    keys: np.ndarray
    places: np.ndarray  # among ``views``
    offsets: np.ndarray


class Features:
    """The values that each view has had, and the features that were made of them."""

    def __init__(
        self, templates: list[str], values: dict[str, list[Any]], keys: np.ndarray, lexicon: Lexicon
    ) -> None:
        """With no templates, tokens bring their own features. A value that is None is unused."""
        self.templates, self.lexicon = templates, lexicon
        self._parts = list(map(parts_of, templates))
        views = list(dict.fromkeys(view for parts in self._parts for view, _ in parts)) or [_OWN]
        self._views = sorted(views, key=lambda view: not is_of_word(view))
        self._values = {view: list(values.get(view, [])) for view in views}
        self._numbers = {
            view: dict(zip(own, count(_FIRST_VALUE))) for view, own in self._values.items()
        }
        plans = np.zeros((len(templates), 8), np.int64)
        for number, parts in enumerate(self._parts):
            steps = [n for view, offset in parts for n in (self._views.index(view), offset)]
            plans[number, : 2 + len(steps)] = number, len(parts), *steps
        # A template of one part is looked up once for each distinct cell, not for each token.
        self._joint, single = plans[plans[:, 1] != 1], plans[plans[:, 1] == 1]
        of_word, others = filter(is_of_word, self._views), filterfalse(is_of_word, self._views)
        self._sources = [self._source(own, single) for own in [[*of_word], *([v] for v in others)]]
        self._table = table_of(keys, 0)

    @classmethod
    def of_model(cls, model: SequenceModel) -> "Features":
        texts = model.unpacked_texts()
        return cls(model.templates, texts["values"], model.keys, Lexicon(texts["lexicon"]))

    def keys(self, features: np.ndarray) -> np.ndarray:
        return self._table.keys[features]

    def unknown(self, view: str, cells: list[str]) -> list[str]:
        return list(filterfalse(self._numbers[view].__contains__, cells))

    def of(self, corpus: Corpus, some: np.ndarray, learns: bool = False) -> Sentences:
        """Of the sentences that start at ``some``. A new feature is none, unless it ``learns``."""
        if not self.templates:
            return self._of_own(corpus, some, learns)
        corpus = Corpus([column[some[0] : some[-1]] for column in corpus.columns], some - some[0])
        n_tokens, width = len(corpus.words), len(self.templates)
        features, first, lookups = np.empty((n_tokens, width), np.int32), len(self._joint), []
        for source in self._sources:
            column = distinct(self._cells(corpus, source.views[0]))
            values, of_cells = self._looked_up(source, column.values, learns)
            copy_features(of_cells, column.codes, corpus.starts, source.offsets, first, features)
            first += len(source.offsets)
            lookups.append((values, column.codes))
        for starts in batches(corpus.starts, _TOKENS_IN_CACHE):
            span = slice(starts[0], starts[-1])
            values = np.hstack([table.take(codes[span], axis=0) for table, codes in lookups])
            keys = np.empty((len(values), len(self._joint)), np.int64)
            make_keys(values, starts - starts[0], self._joint, keys)
            features[span, : len(self._joint)] = self._features(keys, learns)
        ends = np.arange(n_tokens + 1) * width
        return Sentences(features.ravel(), np.empty(0, np.float32), ends, corpus.starts)

    def used_values(self, keys: np.ndarray) -> dict[str, list[Any]]:
        """Each view's values, with None for those that none of these keys has."""
        is_used = {
            view: np.zeros(len(own) + _FIRST_VALUE, bool) for view, own in self._values.items()
        }
        for number, parts in enumerate(self._parts or [[(_OWN, 0)]]):
            own = keys[keys >> KEY_BITS == number]
            for place, (view, _) in enumerate(parts):
                is_used[view][_value_in(own, place, len(parts))] = True
        return {
            view: np.where(
                is_used[view][_FIRST_VALUE:], np.array(own, object), np.array(None)
            ).tolist()
            for view, own in self._values.items()
        }

    def name(self, key: int, unit: str) -> str:
        if not self.templates:
            return self._values[_OWN][key - _FIRST_VALUE]
        parts, words = self._parts[key >> KEY_BITS], []
        for place, (view, offset) in enumerate(parts):
            number = _value_in(key, place, len(parts))
            value = (
                None if number == BEYOND else quoted(self._values[view][number - _FIRST_VALUE], 30)
            )
            words.append(in_words(view, offset, value, unit))
        return " and ".join(dict.fromkeys(words)) or f"any {unit}"

    def _source(self, views: list[str], plans: np.ndarray) -> _Source:
        first = self._views.index(views[0])
        own = plans[(first <= plans[:, 2]) & (plans[:, 2] < first + len(views))]
        return _Source(views, own[:, 0] << KEY_BITS, own[:, 2] - first, own[:, 3].copy())

    def _cells(self, corpus: Corpus, view: str) -> Iterable[str]:
        if view == "lexicon":
            return self.lexicon.marks(corpus)
        return corpus.words if is_of_word(view) else corpus.columns[column_of(view)]

    def _looked_up(self, source: _Source, cells: list[str], learns: bool) -> _Lookup:
        if learns or "word" not in source.views or len(cells) < _WORDS_WORTH_A_TABLE:
            return self._worked_out(source, cells, learns)
        numbers = np.append(self._numbered("word", cells, False), UNKNOWN)
        new = np.flatnonzero(numbers == UNKNOWN)  # and last, the place beyond the sentence
        values, features = (table.take(numbers, axis=0) for table in self._of_known_words)
        words = [cells[k] for k in new[:-1].tolist()]
        values[new], features[new] = self._worked_out(source, words, False)
        return values, features

    def _worked_out(self, source: _Source, cells: list[str], learns: bool) -> _Lookup:
        texts = views_of(cells, source.views) if is_of_word(source.views[0]) else [cells]
        values = np.full((len(cells) + 1, len(texts)), BEYOND, np.int32)
        for k, view in enumerate(source.views):
            values[:-1, k] = self._numbered(view, texts[k], learns)
        return values, self._features(values[:, source.places] | source.keys, learns)

    @cached_property
    def _of_known_words(self) -> _Lookup:
        """By their numbers. Only features that learn no more may ask."""
        words = [None] * _FIRST_VALUE + self._values["word"]
        return self._worked_out(self._sources[0], [word or "" for word in words], False)

    def _numbered(self, view: str, values: list[str], learns: bool) -> np.ndarray:
        numbers, known = self._numbers[view], self._values[view]
        if learns:
            new = [value for value in dict.fromkeys(values) if value not in numbers]
            numbers.update(zip(new, count(len(known) + _FIRST_VALUE)))
            known += new
        return np.fromiter(map(numbers.get, values, repeat(UNKNOWN)), np.int32, len(values))

    def _features(self, keys: np.ndarray, learns: bool) -> np.ndarray:
        if learns and (filled := self._table.count[0]) + keys.size > len(self._table.keys):
            self._table = table_of(self._table.keys[1:filled], keys.size)
        return number_keys(self._table, keys, learns)

    def _of_own(self, corpus: Corpus, some: np.ndarray, learns: bool) -> Sentences:
        features, values, ends = [np.empty(0, np.int32)], [np.empty(0, np.float32)], [0]
        for first in range(some[0], some[-1], _TOKENS_IN_CACHE):
            names, sizes, before = list[str](), list[float](), ends[-1]
            for at, token in enumerate(
                corpus.words[first : min(first + _TOKENS_IN_CACHE, some[-1])], first
            ):
                try:
                    _flatten(token, "", names, sizes)
                except ValueError as error:
                    raise InputError(f"X{corpus.place(at)} {error}") from None
                ends.append(before + len(names))
            keys = self._numbered(_OWN, names, learns).astype(np.int64)
            features.append(self._features(keys, learns))
            values.append(np.array(sizes, np.float32))
        return Sentences(
            np.concatenate(features), np.concatenate(values), np.array(ends), some - some[0]
        )


def _flatten(token: Any, prefix: str, names: list[str], sizes: list[float]) -> None:
    """As sklearn-crfsuite reads a token: text and lists name features, and numbers weigh them."""
    if isinstance(token, list | tuple | set | frozenset):
        listed = sorted(map(str, token)) if isinstance(token, set | frozenset) else token
        token = {str(name): 1.0 for name in listed}
    if not isinstance(token, dict | Mapping):
        raise ValueError(f"is {token!r:.40}, not a dict of features. For plain words, use Tagger.")
    for key, value in token.items():
        if isinstance(value, str):
            names.append(f"{prefix}{key}:{value}")
            sizes.append(1.0)
        elif isinstance(value, int | float | Real | np.bool_):
            if not abs(value) <= _LARGEST_VALUE:  # type: ignore[operator]
                raise ValueError(
                    f"has {value!s:.40} for {key!r}. A value must lie within ±{_LARGEST_VALUE:g}."
                )
            if value:
                names.append(f"{prefix}{key}")
                sizes.append(value)  # type: ignore[arg-type]
        elif isinstance(value, list | tuple | set | frozenset | Mapping):
            _flatten(value, f"{prefix}{key}:", names, sizes)
        elif value is not None:
            raise ValueError(
                f"has {value!r:.40} for {key!r}. Give text, a number, a list or a dict."
            )


def _value_in(key: Any, place: int, length: int) -> Any:
    bits = KEY_BITS // length
    return (key >> (bits * place)) & ((1 << bits) - 1)
