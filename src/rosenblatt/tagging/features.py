"""Turning tokens into numbered features: by templates, or as a user names them.

A *view* says one thing about a token, such as its last three letters, and a *template* joins up to
three views of nearby tokens (see ``views``). Each value of a view gets a number. A template's
number and its values' numbers are packed into a 64-bit *key* (see ``core.feature_keys``), and a
hash table gives each key its feature's number.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import count, filterfalse, repeat
from numbers import Real
from typing import Any, NamedTuple, TypeVar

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
from rosenblatt.models.sequence_model import SequenceModel, ViewValues
from rosenblatt.tagging.corpus import CodedColumn, Corpus, batches, coded
from rosenblatt.tagging.lexicon import Lexicon
from rosenblatt.tagging.views import (
    KNOWN_WORD_LENGTHS,
    KNOWN_WORD_VIEWS,
    column_of,
    describe_part,
    is_of_word,
    parts_of,
    views_of,
)

# The keys of about this many tokens fit in the processor's cache.
_TOKENS_IN_CACHE = 2_000
# Once this many cells have been looked up, it pays to look up all known cells once and for all.
_CELLS_WORTH_A_TABLE = 500
# The values of a view are numbered from here, after UNKNOWN and BEYOND.
_FIRST_VALUE = 2
# The row of a `_CellTables` that is for beyond the sentence.
_LAST_ROW = -1
# The limit on the size of a user's feature, so that float32 can hold a sum of its products.
_LARGEST_SIZE = 1e15
# A user's own features have this one view, whose values are their names.
_OWN_VIEW = "name"
# A template's plan has its number, its count of parts, and a view and an offset for up to three.
_PLAN_WIDTH = 8

_Keys = TypeVar("_Keys", int, np.ndarray)


class _ColumnViews(NamedTuple):
    """The views of one column, and the templates that consist of just one of them."""

    views: list[str]
    # The view whose values are the column's known cells.
    cell_view: str
    # The column's index in a corpus, or None for the marks of the lexicon.
    source: int | None
    # For each of those templates: its key before a value is put in, the index of its view in
    # `views`, and its offset.
    keys: np.ndarray
    places: np.ndarray
    offsets: np.ndarray


class _CellTables(NamedTuple):
    """Two tables with a row for each distinct cell, and a last row for beyond the sentence."""

    # The number of the cell's value in each view.
    values: np.ndarray
    # The cell's feature in each template of one part.
    features: np.ndarray


class TokenFeatures:
    """The values that each view has had, and the features that were made of them."""

    def __init__(
        self, templates: list[str], values: ViewValues, keys: np.ndarray, lexicon: Lexicon
    ) -> None:
        """With no templates, the tokens bring their own features."""
        self.templates = templates
        self.lexicon = lexicon
        self._table = table_of(keys, 0)
        self._parts = [parts_of(template) for template in templates]

        views = _views_in(self._parts) or [_OWN_VIEW]
        self._values = {view: list(values.get(view, [])) for view in views}
        self._numbers = {view: dict(zip(self._values[view], count(_FIRST_VALUE))) for view in views}

        # The views of the word come first. Each of the others is the only view of its column.
        word_views = [view for view in views if is_of_word(view)]
        other_views = [view for view in views if not is_of_word(view)]
        ordered = word_views + other_views
        groups = [word_views] + [[view] for view in other_views]

        # A template of one part is looked up once for each distinct cell, not for each token.
        plans = _plans(self._parts, ordered)
        is_single = plans[:, 1] == 1
        self._joint_plans = plans[~is_single]
        self._columns = [_column_views(group, ordered, plans[is_single]) for group in groups]
        self._n_cells_looked_up = 0

    @classmethod
    def of_model(cls, model: SequenceModel) -> "TokenFeatures":
        texts = model.unpacked_texts()
        return cls(model.templates, texts["values"], model.keys, Lexicon(texts["lexicon"]))

    @classmethod
    def of_values(cls, templates: list[str], view: str, values: list[str]) -> "TokenFeatures":
        """Start with one feature for each of these values of a view, at the token itself."""
        numbers = _FIRST_VALUE + np.arange(len(values))
        keys = templates.index(f"{view}+0") << KEY_BITS | numbers
        return cls(templates, {view: list(values)}, keys, Lexicon())

    def knows_only_characters(self) -> bool:
        """Whether every word that has a weight is a single character."""
        return all(len(word) == 1 for word in self._values.get("word", []) if word)

    def encode(self, corpus: Corpus, starts: np.ndarray, learns: bool = False) -> Sentences:
        """Find the features of a batch of sentences, given by a stretch of ``corpus.starts``.

        A new feature is added if ``learns`` is set. Otherwise it is feature 0, which means none.
        """
        if not self.templates:
            return self._encode_own(corpus, starts, learns)
        if len(starts) < len(corpus.starts):
            columns = [column[starts[0] : starts[-1]] for column in corpus.columns]
            corpus = Corpus(columns, starts - starts[0])
        return self._encode_by_templates(corpus, learns)

    def keys(self, features: np.ndarray) -> np.ndarray:
        """The keys of the features with these numbers."""
        return self._table.keys[features]

    def unknown(self, view: str, cells: list[str]) -> list[str]:
        """The cells that are not among the view's values."""
        return list(filterfalse(self._numbers[view].__contains__, cells))

    def used_values(self, keys: np.ndarray) -> ViewValues:
        """Each view's values, with None in place of those that none of the keys has."""
        is_used = {}
        for view, values in self._values.items():
            is_used[view] = np.zeros(_FIRST_VALUE + len(values), bool)
        templates = self._parts or [[(_OWN_VIEW, 0)]]
        for number, parts in enumerate(templates):
            template_keys = keys[keys >> KEY_BITS == number]
            for place, (view, _) in enumerate(parts):
                is_used[view][_value_number(template_keys, place, len(parts))] = True

        used: ViewValues = {}
        for view, values in self._values.items():
            kept = np.array(values, object)
            kept[~is_used[view][_FIRST_VALUE:]] = None
            used[view] = kept.tolist()
        return used

    def describe(self, key: int, unit: str) -> str:
        """Put a feature into words. ``unit`` is what a token is called, such as "word"."""
        if not self.templates:
            return self._value(_OWN_VIEW, key)
        parts = self._parts[key >> KEY_BITS]
        clauses = []
        for place, (view, offset) in enumerate(parts):
            number = _value_number(key, place, len(parts))
            value = None if number == BEYOND else quoted(self._value(view, number), 30)
            clauses.append(describe_part(view, offset, value, unit))
        return " and ".join(dict.fromkeys(clauses)) or f"any {unit}"

    def _value(self, view: str, number: int) -> str:
        return self._values[view][number - _FIRST_VALUE] or ""

    def _encode_by_templates(self, corpus: Corpus, learns: bool) -> Sentences:
        # A token has one feature for each template. Those of the joint templates come first.
        n_tokens = len(corpus.words)
        n_templates = len(self.templates)
        n_joint = len(self._joint_plans)
        features = np.empty((n_tokens, n_templates), np.int32)

        first = n_joint
        value_tables = []
        for column in self._columns:
            cells = coded(self._cells(corpus, column))
            tables, rows = self._look_up(column, cells, learns)
            copy_features(tables.features, rows, corpus.starts, column.offsets, first, features)
            first += len(column.offsets)
            value_tables.append((tables.values, rows))

        for starts in batches(corpus.starts, _TOKENS_IN_CACHE):
            span = slice(starts[0], starts[-1])
            parts = [table.take(rows[span], axis=0) for table, rows in value_tables]
            values = np.concatenate(parts, axis=1)
            keys = np.empty((len(values), n_joint), np.int64)
            make_keys(values, starts - starts[0], self._joint_plans, keys)
            features[span, :n_joint] = self._feature_numbers(keys, learns)

        token_starts = np.arange(0, features.size + 1, n_templates)
        no_sizes = np.empty(0, np.float32)  # Every feature has the size 1.
        return Sentences(features.ravel(), no_sizes, token_starts, corpus.starts)

    def _cells(self, corpus: Corpus, column: _ColumnViews) -> Iterable[str]:
        """The cells that a column's views look at."""
        if column.source is None:
            return self.lexicon.marks(corpus)
        return corpus.columns[column.source]

    def _look_up(
        self, column: _ColumnViews, cells: CodedColumn, learns: bool
    ) -> tuple[_CellTables, np.ndarray]:
        """Return tables that have these cells, and each token's row in them."""
        self._n_cells_looked_up += len(cells.values)
        if learns or self._n_cells_looked_up < _CELLS_WORTH_A_TABLE:
            return self._make_tables(column, cells.values, learns), cells.codes

        known = self._known_tables[column.cell_view]
        if column.cell_view in KNOWN_WORD_VIEWS:
            return known, cells.codes
        numbers = list(map(self._numbers[column.cell_view].get, cells.values, repeat(UNKNOWN)))
        rows = np.array([*numbers, _LAST_ROW], np.int32)
        # Only a word can be new and still have known views, such as its suffix.
        if UNKNOWN not in numbers or not is_of_word(column.cell_view):
            return known, rows.take(cells.codes)

        new_rows = (rows == UNKNOWN).nonzero()[0]
        new_words = [cells.values[row] for row in new_rows.tolist()]
        new = self._make_tables(column, new_words, learns=False)
        values = known.values.take(rows, axis=0)
        features = known.features.take(rows, axis=0)
        values[new_rows] = new.values[:_LAST_ROW]
        features[new_rows] = new.features[:_LAST_ROW]
        return _CellTables(values, features), cells.codes

    @cached_property
    def _known_tables(self) -> dict[str, _CellTables]:
        """Each column's tables of its known cells, by number. More learning would spoil them."""
        tables_of_view = {}
        for column in self._columns:
            if column.cell_view in KNOWN_WORD_VIEWS:
                # These cells are always coded alike, so their codes can serve as the rows.
                tables = self._make_tables(column, KNOWN_WORD_LENGTHS, learns=False)
            else:
                known = [cell or "" for cell in self._values[column.cell_view]]
                tables = self._make_tables(column, [""] * _FIRST_VALUE + known, learns=False)
                tables.values[UNKNOWN] = UNKNOWN
                tables.features[UNKNOWN] = 0
            tables_of_view[column.cell_view] = tables
        return tables_of_view

    def _make_tables(self, column: _ColumnViews, cells: list[str], learns: bool) -> _CellTables:
        texts = views_of(cells, column.views) if is_of_word(column.views[0]) else [cells]
        values = np.full((len(cells) + 1, len(texts)), BEYOND, np.int32)
        for place, view in enumerate(column.views):
            values[:_LAST_ROW, place] = self._value_numbers(view, texts[place], learns)
        keys = values[:, column.places] | column.keys
        return _CellTables(values, self._feature_numbers(keys, learns))

    def _value_numbers(self, view: str, values: list[str], learns: bool) -> np.ndarray:
        numbers = self._numbers[view]
        if learns:
            known = self._values[view]
            new = [value for value in dict.fromkeys(values) if value not in numbers]
            numbers.update(zip(new, count(_FIRST_VALUE + len(known))))
            known.extend(new)
        return np.fromiter(map(numbers.get, values, repeat(UNKNOWN)), np.int32, len(values))

    def _feature_numbers(self, keys: np.ndarray, learns: bool) -> np.ndarray:
        n_filled = self._table.count.item()
        if learns and n_filled + keys.size > len(self._table.keys):
            self._table = table_of(self._table.keys[1:n_filled], keys.size)
        return number_keys(self._table, keys, learns)

    def _encode_own(self, corpus: Corpus, starts: np.ndarray, learns: bool) -> Sentences:
        """Number the features that the tokens bring. A feature's key is the number of its name."""
        features = [np.empty(0, np.int32)]
        all_sizes = [np.empty(0, np.float32)]
        token_starts = [0]
        for first in range(starts[0], starts[-1], _TOKENS_IN_CACHE):
            stop = min(first + _TOKENS_IN_CACHE, starts[-1])
            names: list[str] = []
            sizes: list[float] = []
            n_before = token_starts[-1]
            for at, token in enumerate(corpus.words[first:stop], first):
                try:
                    _flatten(token, "", names, sizes)
                except ValueError as error:
                    raise InputError(f"X{corpus.place(at)} {error}") from None
                token_starts.append(n_before + len(names))
            keys = self._value_numbers(_OWN_VIEW, names, learns).astype(np.int64)
            features.append(self._feature_numbers(keys, learns))
            all_sizes.append(np.array(sizes, np.float32))
        return Sentences(
            np.concatenate(features),
            np.concatenate(all_sizes),
            np.array(token_starts),
            starts - starts[0],
        )


def _views_in(templates: list[list[tuple[str, int]]]) -> list[str]:
    """The distinct views of the templates, in the order of their first use."""
    views = []
    for parts in templates:
        for view, _ in parts:
            if view not in views:
                views.append(view)
    return views


def _plans(templates: list[list[tuple[str, int]]], views: list[str]) -> np.ndarray:
    """Write each template as the row of numbers that ``make_keys`` takes."""
    plans = np.zeros((len(templates), _PLAN_WIDTH), np.int64)
    for number, parts in enumerate(templates):
        plan = [number, len(parts)]
        for view, offset in parts:
            plan += [views.index(view), offset]
        plans[number, : len(plan)] = plan
    return plans


def _column_views(views: list[str], all_views: list[str], single_plans: np.ndarray) -> _ColumnViews:
    """Pick out the templates of one part that use ``views``, a stretch of ``all_views``."""
    numbers = single_plans[:, 0]
    places = single_plans[:, 2] - all_views.index(views[0])
    offsets = single_plans[:, 3]
    is_here = (places >= 0) & (places < len(views))
    # A segmenter has no view of the word itself, and most of its units are their own lower case.
    cell_view = "word" if "word" in views else views[0]
    keys = numbers[is_here] << KEY_BITS
    source = None if cell_view == "lexicon" else column_of(cell_view)
    return _ColumnViews(views, cell_view, source, keys, places[is_here], offsets[is_here])


def _value_number(key: _Keys, place: int, n_parts: int) -> _Keys:
    """Unpack the number of one part's value from a key, or from each of an array of keys."""
    bits = KEY_BITS // n_parts
    return (key >> (bits * place)) & ((1 << bits) - 1)


def _flatten(token: Any, prefix: str, names: list[str], sizes: list[float]) -> None:
    """Append a token's features to ``names`` and ``sizes``, reading it as sklearn-crfsuite does.

    Texts and lists name features of size 1, and a number is the size of the feature that its key
    names. The message of a ``ValueError`` goes on from the token's place, such as "X[2][0]".
    """
    if isinstance(token, list | tuple | set | frozenset):
        listed = sorted(map(str, token)) if isinstance(token, set | frozenset) else token
        token = {str(name): 1.0 for name in listed}
    # Built-in types come first in these checks, as they are far quicker to test than abstract ones.
    if not isinstance(token, dict | Mapping):
        raise ValueError(f"is {token!r:.40}, not a dict of features. For plain words, use Tagger.")
    for key, value in token.items():
        if isinstance(value, str):
            names.append(f"{prefix}{key}:{value}")
            sizes.append(1.0)
        elif isinstance(value, int | float | Real | np.bool_):
            if not abs(value) <= _LARGEST_SIZE:  # type: ignore[operator]
                raise ValueError(
                    f"has {value!s:.40} for {key!r}. A value must lie within ±{_LARGEST_SIZE:g}."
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
