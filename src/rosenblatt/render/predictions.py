"""Predictions as the columns of a table."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from rosenblatt.evaluation.explain import coefficients, contributions, largest
from rosenblatt.io.arrow import text_array
from rosenblatt.io.column import Column
from rosenblatt.io.table import distinct_names
from rosenblatt.models.fitted import FittedModel
from rosenblatt.options import Columns
from rosenblatt.pipeline.predict import EncodedChunk
from rosenblatt.render.table_files import Chunk
from rosenblatt.render.text import signed


class PredictionTable:
    """``top`` is how many terms an explanation has; with 0 there is none."""

    def __init__(self, model: FittedModel, copy: Columns, with_scores: bool, top: int) -> None:
        self._model, self._copy, self._top = model, copy, top
        self._coef = coefficients(model) if top else None
        each = [f"score_{label}" for label in model.labels] if len(model.labels) > 2 else ["score"]
        self._score_names, self._labels = each if with_scores else [], text_array(model.labels)
        self.rows = 0

    def columns(self, chunk: EncodedChunk, scores: np.ndarray) -> Chunk:
        table, predicted = chunk.table, self._model.decide(scores)
        own: Chunk = {"prediction": Column(self._labels, predicted)}
        own |= dict(zip(self._score_names, scores.T, strict=False))
        if self._coef is not None:
            own["explanation"] = Column.of_text(list(self._reasons(self._coef, chunk, predicted)))
        # By name from here on, since a later file may have its columns in another order.
        self._copy = copied = table.find_all(self._copy)
        table.check_readable(copied)
        columns = (
            c if table.keeps_types else c.as_text() for c in map(table.columns.get, copied) if c
        )
        self.rows += len(predicted)
        return dict(zip(distinct_names([*own, *copied])[len(own) :], columns, strict=True)) | own

    def _reasons(
        self, coef: np.ndarray, chunk: EncodedChunk, predicted: np.ndarray
    ) -> Iterator[str]:
        name = cache(chunk.encoder.feature_name)
        for terms in largest(contributions(coef, chunk.X, predicted), self._top):
            reasons = [f"{name(j)} ({signed(term)})" for j, term in terms]
            yield "; ".join(reasons) or "the intercept alone"
