"""Predictions as the columns of a table."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.common.options import Columns
from rosenblatt.common.report import signed
from rosenblatt.features.labels import check_two_classes
from rosenblatt.io.cells import spell
from rosenblatt.io.column import Column, text_array
from rosenblatt.io.table import distinct_names
from rosenblatt.io.table_files import Chunk
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.linear_model import probabilities
from rosenblatt.tables.explain import Explainer, largest, linear_weights
from rosenblatt.tables.predict import EncodedChunk

Scored = tuple[EncodedChunk, np.ndarray]
_ROWS_AT_ONCE = 50_000


class PredictionTable:
    """``top`` is how many terms an explanation has; with 0 there is none."""

    def __init__(
        self,
        model: FittedModel,
        copy: Columns,
        with_scores: bool,
        with_probabilities: bool,
        top: int,
    ) -> None:
        self._model, self._copy, self._top = model, copy, top
        if top:
            linear_weights(model)
        if with_probabilities:
            model.require_probabilities(hint("{probabilities=True}"))
        endings = [f"_{label}" for label in model.labels] if len(model.labels) > 2 else [""]
        self._score_names = [f"score{each}" for each in endings if with_scores]
        self._chance_names = [f"probability{each}" for each in endings if with_probabilities]
        self._labels = text_array(model.labels)
        self._explainer: Explainer | None = None

    def in_order(self, chunks: Iterable[Scored]) -> Iterator[Chunk]:
        return (self._columns(chunk, scores) for chunk, scores in chunks)

    def likeliest_first(self, chunks: Iterable[Scored], limit: int | None) -> Iterator[Chunk]:
        """With each row's number. Tied rows keep their order. Only ``limit`` rows need be held."""
        check_two_classes(self._model.classes, "sort" if limit is None else "limit")
        parts, keys = [], []
        for chunk, scores in chunks:
            key = -self._model.facing_positive(scores)[:, 0]
            rows = np.argsort(key, kind="stable")[:limit]
            parts.append(self._columns(chunk.take(rows), scores[rows], numbered=True))
            keys.append(key[rows])
            if limit and sum(map(len, keys)) > 2 * limit:
                rows = np.argsort(key := np.concatenate(keys), kind="stable")[:limit]
                parts, keys = [_taken(_joined(parts), rows)], [key[rows]]
        whole, rows = _joined(parts), np.argsort(np.concatenate(keys), kind="stable")[:limit]
        for at in range(0, len(rows), _ROWS_AT_ONCE):
            yield _taken(whole, rows[at : at + _ROWS_AT_ONCE])

    def _columns(self, chunk: EncodedChunk, scores: np.ndarray, numbered: bool = False) -> Chunk:
        table, model, predicted = chunk.table, self._model, self._model.decide(scores)
        first: Chunk = {"row": Column.of_numbers(chunk.numbers)} if numbered else {}
        own: Chunk = {"prediction": Column(self._labels, predicted)}
        if self._chance_names:
            chances = probabilities(scores).T
            chances = chances[[model.positive_class]] if len(chances) == 2 else chances
            own |= dict(zip(self._chance_names, chances, strict=True))
        own |= dict(zip(self._score_names, model.facing_positive(scores).T, strict=False))
        if self._top:
            own["explanation"] = Column.of_text(list(self._reasons(chunk, predicted)))
        # By name from here on, since a later file may have its columns in another order.
        self._copy = copied = table.find_all(self._copy)
        table.check_readable(copied)
        columns = (
            c if table.keeps_types else c.as_text() for c in map(table.columns.get, copied) if c
        )
        names = distinct_names([*first, *own, *copied])[len(first) + len(own) :]
        return first | dict(zip(names, columns, strict=True)) | own

    def _reasons(self, chunk: EncodedChunk, predicted: np.ndarray) -> Iterator[str]:
        """Free text is explained by its words, and any other column by its value."""
        encoder, cell = chunk.encoder, chunk.encoder.cell_reader(chunk.matched)
        self._explainer = explainer = self._explainer or Explainer(self._model, encoder)
        words = range(explainer.n_narrow, encoder.starts[-1 - encoder.takes_block])
        name = cache(encoder.feature_name)
        for row, terms in enumerate(largest(explainer.terms(chunk.X, predicted), self._top)):
            reasons = [
                f"{name(j) if j in words else _stated(*cell(row, j))} ({signed(term)})"
                for j, term in terms
            ]
            yield "; ".join(reasons) or "the intercept alone"


def _stated(column: str, value: Any) -> str:
    return f"{column} is missing" if value is None else f"{column} = {spell(value)}"


def _joined(parts: list[Chunk]) -> Chunk:
    each: dict[str, list[Any]] = {name: [part[name] for part in parts] for name in parts[0]}
    return {
        k: Column.join(v) if isinstance(v[0], Column) else np.concatenate(v)
        for k, v in each.items()
    }


def _taken(chunk: Chunk, rows: np.ndarray) -> Chunk:
    return {
        k: c.take(rows).compacted() if isinstance(c, Column) else c[rows] for k, c in chunk.items()
    }
