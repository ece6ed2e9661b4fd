"""Tokens as numbered features: by templates, or as a user names them."""

import math
from collections.abc import Iterator, Mapping
from itertools import count, repeat
from numbers import Real
from typing import Any

import numpy as np

from rosenblatt.core.feature_keys import (
    BEYOND,
    KEY_BITS,
    UNKNOWN,
    make_keys,
    number_keys,
    table_of,
)
from rosenblatt.core.structured import Sentences
from rosenblatt.errors import InputError
from rosenblatt.messages import quoted
from rosenblatt.models.sequence import SequenceModel
from rosenblatt.sequence.corpus import Corpus, batches, distinct
from rosenblatt.sequence.lexicon import Lexicon
from rosenblatt.sequence.views import column_of, in_words, is_of_word, parts_of, views_of

_TOKENS_IN_CACHE = 2_000
_FIRST_VALUE = 2
_LARGEST_VALUE = 1e15  # so that float32 holds a sum of its products
_OWN = "name"  # the one view of a user's features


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
        self._plans = np.zeros((len(templates), 7), np.int64)
        for plan, parts in zip(self._plans, self._parts, strict=True):
            steps = [n for view, offset in parts for n in (self._views.index(view), offset)]
            plan[: 1 + len(steps)] = len(parts), *steps
        self._table = table_of(keys, 0)

    @classmethod
    def of_model(cls, model: SequenceModel) -> "Features":
        texts = model.unpacked_texts()
        return cls(model.templates, texts["values"], model.keys, Lexicon(texts["lexicon"]))

    def keys(self, features: np.ndarray) -> np.ndarray:
        return self._table.keys[features]

    def of(self, corpus: Corpus, some: np.ndarray, learns: bool = False) -> Sentences:
        """Of the sentences that start at ``some``. A new feature is none, unless it ``learns``."""
        if not self.templates:
            return self._of_own(corpus, some, learns)
        corpus = Corpus([column[some[0] : some[-1]] for column in corpus.columns], some - some[0])
        n_tokens, width = len(corpus.words), len(self.templates)
        features, lookups = (
            np.empty((n_tokens, width), np.int32),
            list(self._lookups(corpus, learns)),
        )
        for starts in batches(corpus.starts, _TOKENS_IN_CACHE):
            span = slice(starts[0], starts[-1])
            values = np.hstack([table.take(codes[span], axis=0) for table, codes in lookups])
            make_keys(
                values,
                starts - starts[0],
                self._plans,
                keys := np.empty((len(values), width), np.int64),
            )
            self._number(keys.ravel(), learns, features[span].ravel())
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

    def _lookups(self, corpus: Corpus, learns: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each column: its distinct cells' values in each view, and each token's cell."""
        names = list(filter(is_of_word, self._views))
        words, codes = distinct(corpus.words)
        values = [
            self._numbered(*pair, learns)
            for pair in zip(names, views_of(words, names), strict=True)
        ]
        yield np.column_stack(values), codes
        for view in self._views[len(names) :]:
            cells, codes = distinct(
                self.lexicon.marks(corpus) if view == "lexicon" else corpus.columns[column_of(view)]
            )
            yield self._numbered(view, cells, learns)[:, None], codes

    def _numbered(self, view: str, values: list[str], learns: bool) -> np.ndarray:
        numbers, known = self._numbers[view], self._values[view]
        if learns:
            new = [value for value in dict.fromkeys(values) if value not in numbers]
            numbers.update(zip(new, count(len(known) + _FIRST_VALUE)))
            known += new
        return np.fromiter(map(numbers.get, values, repeat(UNKNOWN)), np.int32, len(values))

    def _number(self, keys: np.ndarray, learns: bool, features: np.ndarray) -> None:
        if learns and (filled := self._table.count[0]) + len(keys) > len(self._table.keys):
            self._table = table_of(self._table.keys[1:filled], len(keys))
        number_keys(self._table, keys, learns, features)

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
            features.append(np.empty(len(keys), np.int32))
            self._number(keys, learns, features[-1])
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
            if not math.fabs(value) <= _LARGEST_VALUE:
                raise ValueError(
                    f"has {value} for {key!r}. A value must lie within ±{_LARGEST_VALUE:g}."
                )
            if value:
                names.append(f"{prefix}{key}")
                sizes.append(value)  # type: ignore[arg-type]
        elif value is not None:
            _flatten(value, f"{prefix}{key}:", names, sizes)


def _value_in(key: Any, place: int, length: int) -> Any:
    bits = KEY_BITS // length
    return (key >> (bits * place)) & ((1 << bits) - 1)
