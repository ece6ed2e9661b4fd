"""From encoded rows to a model that can explain itself, on any backend."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.messages import Caution, Note, hint, listed
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.features.encoder import Encoder
from rosenblatt.learning.batches import Batch
from rosenblatt.models.fitted_model import Description, FittedModel, RowHashes, TableLayout
from rosenblatt.tables.describe import DESCRIBED_ROWS, column_effects, feature_means, giveaways
from rosenblatt.tables.design import Design
from rosenblatt.tables.predict import batch_scores
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.repeats import lowest_of, merged, row_hashes
from rosenblatt.tables.sources.rows import EncodedRows, SampledRows

_HASHES_STORED = 1_000
_MAX_TERMS = 2_000_000  # rows × columns × scores, in describing
_MIN_ROWS_DESCRIBED = 200


class Trained(NamedTuple):
    """A model, and how it does on the rows that it learnt from."""

    model: FittedModel
    rows: int
    right: int
    hashes: RowHashes

    @property
    def accuracy(self) -> float:
        return self.right / self.rows


def layout_of(profile: DataProfile, encoder: Encoder, design: Design) -> TableLayout:
    layout = TableLayout(encoder, vars(profile.options), design.units, choice=design.choice)
    profile.check_size(layout.n_features)
    return layout


def fit_model(
    rows: EncodedRows, design: Design, profile: DataProfile, stage: str, reporter: Reporter
) -> FittedModel:
    settings, layout = design.settings, layout_of(profile, rows.encoder, design)
    with reporter.stage(stage) as progress:
        fit = rows.train(settings, design.units, progress)
    if design.units and "lag" in fit.state:  # which would treble a large file
        fit = replace(fit, state={k: v for k, v in fit.state.items() if np.isscalar(v)})
    decision: Any = {"positive": design.positive, "threshold": design.threshold}
    return FittedModel(
        settings.algorithm, vars(settings), profile.classes, fit, table=layout, **decision
    )


class _Summary(NamedTuple):
    right: int
    hashes: RowHashes

    def __add__(self, other: Any) -> "_Summary":
        return _Summary(self.right + other.right, merged(self.hashes, other.hashes))


def measured(model: FittedModel, rows: EncodedRows) -> Trained:
    return Trained(model, rows.n_rows, *rows.total(partial(_summary, model)))


def _summary(model: FittedModel, batch: Batch) -> _Summary:
    right, hashes = 0, []
    for X, labels, scores in batch_scores(model, batch.X, batch.labels):
        right += int(np.count_nonzero(model.decide(scores) == labels))
        hashes.append(row_hashes(X))
    return _Summary(right, lowest_of(np.concatenate([np.empty(0, np.int64), *hashes])))


def described(
    model: FittedModel,
    rows: EncodedRows,
    hashes: RowHashes,
    ids: list[str],
    note: Note,
    earlier: Description | None = None,
) -> FittedModel:
    """With a description of ``rows``. A model that goes on from a few keeps its ``earlier`` one."""
    assert model.table
    hashes = hashes.lowest(_HASHES_STORED)
    if earlier and rows.n_rows < _MIN_ROWS_DESCRIBED:
        return replace(model, table=replace(model.table, description=replace(earlier, rows=hashes)))
    description, leaks = rows.on_sample(partial(_describe, model, hashes, ids), Progress())
    if leaks:
        verb, them = ("gives", "it") if len(leaks) == 1 else ("each give", "them")
        remedy = f". If that is not known at the time of predicting, leave {them} out with "
        text = f"{listed(leaks, 4)} alone {verb} the label away{remedy}" + hint(
            "{drop}.", drop=leaks[:4]
        )
        # Bare arrays, and named algorithms, are mostly given data that is meant to be this easy.
        note(Caution(text) if model.table.choice and rows.encoder.schema.named else text)
    return replace(model, table=replace(model.table, description=description))


def _describe(
    model: FittedModel, hashes: RowHashes, ids: list[str], sample: SampledRows, progress: Progress
) -> tuple[Description, list[str]]:
    encoder = model.encoder()
    work = (
        len(encoder.parts) + (model.units.entries_a_row if model.units else 0) // 4
    ) * model.fit.model.n_scores
    some = sample.at_most(
        min(DESCRIBED_ROWS, max(_MIN_ROWS_DESCRIBED, _MAX_TERMS // work)), 0
    ).dataset
    with np.errstate(all="ignore"):  # unscaled numbers may be of any size
        bins, importances = column_effects(model, some.X)
        description = Description(bins, feature_means(model, some.X), importances, hashes, ids)
        return description, giveaways(encoder, some.X, some.labels)
