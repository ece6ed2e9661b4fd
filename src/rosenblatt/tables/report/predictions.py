"""Predictions as the columns of a table, with any copied columns and reasons."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import AnswerOptions, Columns
from rosenblatt.common.report import signed
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key, spell
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table, distinct_names
from rosenblatt.io.table_files import Chunk
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.explain import Explainer, largest, linear_weights
from rosenblatt.tables.predict import EncodedChunk, ScoredChunk
from rosenblatt.tables.targets import stored_target

_ROWS_AT_ONCE = 50_000


class PredictionTable:
    """Makes the columns that ``predict`` writes. An explanation has ``top`` terms, or is absent.

    For a workbook each reason has a column, and copied cells get their types.
    """

    def __init__(
        self,
        model: FittedModel,
        copy: Columns,
        answers: AnswerOptions,
        top: int,
        is_for_workbook: bool = False,
    ) -> None:
        self._model = model
        self._copy = copy
        self._top = top
        self._is_for_workbook = is_for_workbook
        # For each copied column, its name in the data. The table has none of that data's rows.
        self._copied_from: dict[str, str] = {}
        self._source: Table | None = None
        if top:
            # This refuses a model that cannot be explained, before any row is read.
            linear_weights(model)
        self._answers = stored_target(model).prediction_columns(model, answers)
        self._explainer: Explainer | None = None

    def in_order(self, chunks: Iterable[ScoredChunk]) -> Iterator[Chunk]:
        for chunk, scores in chunks:
            yield self._columns(chunk, scores)

    def likeliest_first(self, chunks: Iterable[ScoredChunk], limit: int | None) -> Iterator[Chunk]:
        """The rows with their numbers, by falling score. Tied rows keep their order."""
        n_classes = len(self._model.classes)
        if n_classes > 2 and self._model.positive is None:
            option = Option("sort", True) if limit is None else Option("limit")
            remedy = hint("Name it with {positive}.")
            raise InputError(option, f" ranks by one class, and there are {n_classes:,}. ", remedy)
        parts = []
        keys = []
        for chunk, scores in chunks:
            key = -self._model.ranking_scores(scores)
            rows = _lowest(key, limit)
            parts.append(self._columns(chunk.take(rows), scores[rows], numbered=True))
            keys.append(key[rows])
            if limit and sum(len(key) for key in keys) > 2 * limit:
                # Only the best so far need be held, however long the data is.
                key = np.concatenate(keys)
                rows = _lowest(key, limit)
                parts = [_take_rows(_join_chunks(parts), rows)]
                keys = [key[rows]]
        whole = _join_chunks(parts)
        rows = _lowest(np.concatenate(keys), limit)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield _take_rows(whole, rows[start : start + _ROWS_AT_ONCE])

    def finished(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The chunks to write. A workbook's are joined, since all cells tell a column's type."""
        if not self._is_for_workbook:
            yield from chunks
            return
        from rosenblatt.io.workbook import SHEET_ROWS
        from rosenblatt.tables.report.sheet_copies import for_a_sheet

        parts = []
        n_rows = 0
        for chunk in chunks:
            parts.append(chunk)
            n_rows += count_rows(chunk)
            if n_rows >= SHEET_ROWS:
                break  # The writer refuses so many.
        if not parts:
            return
        whole = _join_chunks(parts)
        features = {name_key(part.column): part for part in self._model.encoder().narrow}
        for name, name_in_data in self._copied_from.items():
            column = whole[name]
            assert isinstance(column, Column) and self._source is not None
            whole[name] = for_a_sheet(column, features.get(name_key(name_in_data)), self._source)
        yield whole

    def _columns(self, chunk: EncodedChunk, scores: np.ndarray, numbered: bool = False) -> Chunk:
        numbers: Chunk = {"row": Column.of_numbers(chunk.numbers)} if numbered else {}
        answers = self._answers(chunk.X, scores)
        if self._top:
            answers |= self._explanations(list(self._reasons(chunk, scores)))
        copies = self._copies(chunk.table, taken_names=[*numbers, *answers])
        return numbers | copies | answers

    def _copies(self, table: Table, taken_names: list[str]) -> Chunk:
        """The columns that the option ``copy`` names. One whose name is taken gets another."""
        names = table.find_all(self._copy)
        # They are found by name from now on, since a later file may have another order.
        self._copy = names
        table.check_readable(names)
        new_names = distinct_names([*taken_names, *names])[len(taken_names) :]
        copies: Chunk = {}
        for name, new_name in zip(names, new_names, strict=True):
            column = table.columns[name]
            copies[new_name] = column if table.keeps_types else column.as_text()
        self._copied_from = dict(zip(new_names, names, strict=True))
        self._source = table.only([]).take([])
        return copies

    def _explanations(self, reasons: list[list[str]]) -> Chunk:
        """The columns that hold each row's reasons."""
        if not self._is_for_workbook:
            return {"explanation": Column.of_text(["; ".join(own) for own in reasons])}
        columns: Chunk = {}
        for rank in range(min(self._top, self._model.fit.model.n_features)):
            cells = [own[rank] if rank < len(own) else "" for own in reasons]
            columns[f"reason_{rank + 1}"] = Column.of_text(cells)
        return columns

    def _reasons(self, chunk: EncodedChunk, scores: np.ndarray) -> Iterator[list[str]]:
        """Free text is explained by its words, and any other column by its value."""
        encoder = chunk.encoder
        if self._explainer is None:
            self._explainer = Explainer(self._model, encoder)
        # The features of text lie after the narrow ones, and before any sparse block.
        end_of_text = encoder.starts[-2] if encoder.takes_block else encoder.n_features
        text_features = range(encoder.n_narrow, end_of_text)
        feature_name = cache(encoder.feature_name)
        read_cell = encoder.cell_reader(chunk.matched)

        terms = self._explainer.terms(chunk.X, scores)
        for row, own_terms in enumerate(largest(terms, self._top)):
            reasons = []
            for feature, term in own_terms:
                if feature in text_features:
                    fact = feature_name(feature)
                else:
                    column, value = read_cell(row, feature)
                    fact = f"{column} is missing" if value is None else f"{column} = {spell(value)}"
                reasons.append(f"{fact} ({signed(term)})")
            yield reasons or ["the intercept alone"]


def count_rows(chunk: Chunk) -> int:
    predicted = chunk["prediction"]
    return len(predicted.codes if isinstance(predicted, Column) else predicted)


def _lowest(keys: np.ndarray, limit: int | None) -> np.ndarray:
    """The rows with the lowest keys, in rising order."""
    return np.argsort(keys, kind="stable")[:limit]


def _join_chunks(chunks: list[Chunk]) -> Chunk:
    joined: Chunk = {}
    for name in chunks[0]:
        parts = [chunk[name] for chunk in chunks]
        columns = [part for part in parts if isinstance(part, Column)]
        arrays = [part for part in parts if isinstance(part, np.ndarray)]
        joined[name] = Column.join(columns) if columns else np.concatenate(arrays)
    return joined


def _take_rows(chunk: Chunk, rows: np.ndarray) -> Chunk:
    taken: Chunk = {}
    for name, column in chunk.items():
        taken[name] = column.take(rows).compacted() if isinstance(column, Column) else column[rows]
    return taken
