"""The option ``from_``: training that goes on from a model, with its columns and its units."""

from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.common.messages import Note, listed
from rosenblatt.errors import InputError
from rosenblatt.features.column_types import ColumnOptions, ColumnTypes
from rosenblatt.features.labels import LabelMatcher
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table
from rosenblatt.learning.dataset import Dataset
from rosenblatt.models.fitted_model import Description, FittedModel
from rosenblatt.tables.design import Design
from rosenblatt.tables.fit import Trained
from rosenblatt.tables.predict import encode_chunks, read_for
from rosenblatt.tables.profile import DataProfile, LabelledTable
from rosenblatt.tables.repeats import merged
from rosenblatt.tables.sources.memory import MemoryBackend
from rosenblatt.tables.sources.rows import EncodedRows, MemoryRows
from rosenblatt.tables.splits import Grouping, holdout_quotas

_KINDS = {"NumberFeature": "number", "DateFeature": "date", "CategoryFeature": "category"}


def known_labels(
    classes: np.ndarray, labels: list[Any], codes: np.ndarray, source: str, note: Note
) -> np.ndarray:
    """Each row's place in ``classes``, or ``NO_LABEL``. A model cannot gain a class."""
    places = (matcher := LabelMatcher(classes)).match(labels, codes)
    if matcher.unknown:
        known = listed(list(map(str, classes.tolist())), 6)
        raise InputError(
            f"{source} has labels that the model lacks: {listed(list(matcher.unknown), 6)}. Its "
            f"classes are {known}. To add one, train afresh."
        )
    matcher.finish(source, note)
    return places


class ContinuingBackend(MemoryBackend):
    @property
    def _start(self) -> FittedModel:
        assert self.config.start
        return self.config.start

    def read(self) -> tuple[LabelledTable, DataProfile]:
        config, start, note, parts = self.config, self._start, self.reporter.note, []
        encoder, source = start.encoder(), config.source
        chunks = read_for(encoder, config.data, config.reading, self.reporter)
        for chunk in encode_chunks(encoder, start.description, chunks, config.reading, note):
            columns = chunk.table.columns | chunk.matched.columns  # the others may be split by
            parts.append((replace(chunk.matched, columns=columns), chunk.required_labels()))
        table, cells = Table.join([table for table, _ in parts]), Column.join([c for _, c in parts])
        labels = known_labels(start.classes, cells.texts(), cells.codes, source, note)
        rows = LabelledTable.of(table, encoder.schema, start.classes, labels)
        kinds = {
            p.column: _KINDS.get(type(p).__name__, "text")
            for p in encoder.parts
            if hasattr(p, "column")
        }
        counts = np.bincount(rows.labels, minlength=len(start.classes))
        held = holdout_quotas(counts, config.holdout if config.split_by is None else 0, note)
        types, options = (
            ColumnTypes(kinds, {}, False, [], {}, {}),
            ColumnOptions(**start.table.options if start.table else {}),
        )
        return rows, DataProfile(
            source, encoder.schema, types, options, start.classes, counts, held
        )

    def encode(self, rows: LabelledTable, grouping: Grouping | None) -> MemoryRows:
        encoder = self._start.encoder()
        dataset = Dataset(encoder.transform(rows.table), rows.labels, rows.classes)
        return MemoryRows(encoder, dataset, earlier=self._start.fit)

    def design(self, rows: EncodedRows) -> Design:
        plan = self.config.plan
        model = self._start.deciding(plan.positive, plan.threshold)
        return Design(plan.settings, model.units, model.positive, model.threshold)

    def fit_rows(self, rows: EncodedRows, stage: str) -> Trained:
        """Held-out rows may be among those that the model learnt from before."""
        trained, earlier = super().fit_rows(rows, stage), self._start.description
        return trained._replace(hashes=merged(earlier.rows, trained.hashes)) if earlier else trained

    def describe(
        self, trained: Trained, rows: EncodedRows, earlier: Description | None = None
    ) -> FittedModel:
        return super().describe(trained, rows, self._start.description)
