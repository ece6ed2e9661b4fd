"""Predictions as lines of CSV."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from rosenblatt.evaluation.explain import coefficients, contributions, largest
from rosenblatt.io.table import distinct_names
from rosenblatt.models.fitted import FittedModel
from rosenblatt.options import Columns
from rosenblatt.pipeline.predict import EncodedChunk
from rosenblatt.render.spreadsheet import CellGuard
from rosenblatt.render.text import signed


class PredictionWriter:
    """``top`` is how many terms an explanation has; with 0 there is none."""

    def __init__(
        self, model: FittedModel, guard: CellGuard, copy: Columns, with_scores: bool, top: int
    ) -> None:
        self._model, self._guard, self._copy, self._top = model, guard, copy, top
        self._coef = coefficients(model) if top else None
        each = [f"score_{label}" for label in model.labels] if len(model.labels) > 2 else ["score"]
        self._score_names = each if with_scores else []
        self.rows = 0

    def text(self, chunk: EncodedChunk, scores: np.ndarray) -> str:
        """The chunk's lines, after the header if they are the first."""
        guard, copied, labels = self._guard, chunk.table.find_all(self._copy), self._model.labels
        own = ["prediction", *self._score_names, *["explanation"] * bool(self._top)]
        header = [] if self.rows else [map(guard, distinct_names(own + copied)[len(own) :] + own)]
        predicted = self._model.decide(scores)
        spelt = {place: guard(labels[place]) for place in np.unique(predicted).tolist()}
        columns: list[Iterable[str]] = [map(guard, chunk.table.columns[n].cells()) for n in copied]
        columns.append(map(spelt.__getitem__, predicted.tolist()))
        if self._score_names:
            columns += [map(repr, column) for column in scores.T.tolist()]
        if self._coef is not None:
            columns.append(map(guard, self._explanations(self._coef, chunk, predicted)))
        self.rows += len(predicted)
        return "\n".join(map(",".join, [*header, *zip(*columns, strict=True)])) + "\n"

    def _explanations(
        self, coef: np.ndarray, chunk: EncodedChunk, predicted: np.ndarray
    ) -> Iterator[str]:
        name = cache(chunk.encoder.feature_name)
        for terms in largest(contributions(coef, chunk.X, predicted), self._top):
            yield (
                "; ".join(f"{name(j)} ({signed(term)})" for j, term in terms)
                or "the intercept alone"
            )
