"""``fit_table``: from a source of rows to a model that can explain itself.

The command, ``rosenblatt.train`` and ``TableClassifier.fit`` all get their models here.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Note, hint, listed
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.features.columns.base import ID
from rosenblatt.learning.dataset import Batch, Dataset
from rosenblatt.models.fitted_model import Description, FittedModel, RowHashes, TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.describe import (
    DESCRIBED_ROWS,
    LeakCaution,
    column_effects,
    feature_means,
    giveaways,
)
from rosenblatt.tables.later_intervals import with_current_intervals
from rosenblatt.tables.model_selection import select_model
from rosenblatt.tables.sources import RowSource
from rosenblatt.tables.splits import Sample, digest, is_digest, lowest_hashes, merge_hashes
from rosenblatt.tables.steering import note_class_of_directions, with_rare_levels_tied

#: Trains the weights over a layout's features.
TrainWeights = Callable[[ModelConfig, TableLayout, Progress], Fit]

#: A description is made of so few rows that rows × columns × scores stays below this.
_MAX_TERMS = 2_000_000
_MIN_ROWS_DESCRIBED = 200
#: A model with more weights than this keeps only their means, as one with units does.
_MANY_WEIGHTS = 200_000


class TableFit(NamedTuple):
    """A model, and the hashes of its training rows, of which the model keeps only a digest."""

    model: FittedModel
    hashes: RowHashes


def fit_table(
    source: RowSource,
    config: ModelConfig,
    reporter: Reporter,
    *,
    stage: str = "Training",
    train_weights: TrainWeights | None = None,
    describes_columns: bool = True,
) -> TableFit:
    """Choose a model, train it on all the rows of ``source``, and describe those rows in it.

    ``stage`` names the work in the progress bar. ``train_weights`` replaces the source's own
    training. A model that is only measured, as in cross-validation, needs no description.
    """
    config, layout = select_model(source, config, reporter)
    train_weights = train_weights or source.train
    with reporter.stage(stage) as progress:
        fit = train_weights(config, layout, progress)
    fit = with_rare_levels_tied(fit, layout)
    is_large = layout.units or fit.model.n_features * fit.model.n_scores > _MANY_WEIGHTS
    is_quantity = not len(source.profile.target.classes)
    if (is_large or is_quantity) and "lag" in fit.state:
        # The arrays that let averaging go on would make a large file three times as large.
        counts = {name: value for name, value in fit.state.items() if np.isscalar(value)}
        if is_quantity:
            # Prices move. In later training these rows count once, and not once for each epoch.
            counts["visits"] = min(fit.state["visits"], source.n_rows)
        fit = replace(fit, state=counts)
    model = source.profile.target.fitted_model(config, fit, layout)
    if is_quantity and config.start:
        work = partial(with_current_intervals, model, config.start, model.settings["max_iter"])
        model = source.on_sample(work, Progress())
    model.note_default_positive(reporter.note)
    note_class_of_directions(model, reporter.note)

    hashes = source.total(_hash_batch, merge_hashes)
    earlier = config.start.description if config.start else None
    if describes_columns:
        rows = _digest(source.n_rows, hashes, earlier)
        description = _description(source, model, rows, earlier, reporter.note)
        model = replace(model, table=replace(layout, description=description))
    if earlier and not is_digest(earlier.rows):
        # Held-out rows may be among those that the model learnt from before.
        hashes = merge_hashes(earlier.rows, hashes)
    return TableFit(model, hashes)


def updated_description(model: FittedModel, earlier: Description, rows: Dataset) -> Description:
    """The description of a model that has gone on learning from ``rows``."""
    hashes = _digest(rows.n_rows, lowest_hashes(rows.X), earlier)
    if rows.n_rows < _MIN_ROWS_DESCRIBED:
        return replace(earlier, rows=hashes)
    description, _ = _describe_sample(model, hashes, earlier.ids, Sample(rows), Progress())
    return description


def _digest(n_rows: int, hashes: RowHashes, earlier: Description | None) -> RowHashes:
    """The digest of all the rows that a model has learnt from. The same table counts once."""
    if earlier is None or earlier.rows.checksum == hashes.checksum:
        return digest(n_rows, hashes.checksum)
    n_earlier = int(earlier.rows.counts.sum())
    return digest(n_earlier + n_rows, earlier.rows.checksum + hashes.checksum)


def _hash_batch(batch: Batch) -> RowHashes:
    return lowest_hashes(batch.X)


def _description(
    source: RowSource,
    model: FittedModel,
    hashes: RowHashes,
    earlier: Description | None,
    note: Note,
) -> Description:
    """Describe the rows. A model that goes on from only a few keeps its ``earlier`` description."""
    if earlier and source.n_rows < _MIN_ROWS_DESCRIBED:
        return replace(earlier, rows=hashes)
    ids = earlier.ids if earlier else source.profile.types.of_kind(ID)
    work = partial(_describe_sample, model, hashes, ids)
    description, leaks = source.on_sample(work, Progress())
    if leaks:
        _note_leaks(leaks, model, note)
    return description


def _describe_sample(
    model: FittedModel, hashes: RowHashes, ids: list[str], sample: Sample, progress: Progress
) -> tuple[Description, list[str]]:
    """The description, and the columns that give the label away."""
    encoder = model.encoder()
    unit_terms = model.units.entries_a_row // 4 if model.units else 0
    terms_a_row = (len(encoder.parts) + unit_terms) * model.fit.model.n_scores
    most = min(DESCRIBED_ROWS, max(_MIN_ROWS_DESCRIBED, _MAX_TERMS // terms_a_row))
    sample = sample.at_most(most, seed=0)
    written_out = _written_out(sample.dataset, most)
    # Sorted by any column, copies lie side by side with one label, which would look like a leak.
    rows = sample.without_copies().dataset
    # Numbers that are not scaled may be large enough to overflow.
    with np.errstate(all="ignore"):
        bins, importances = column_effects(model, written_out.X)
        means = feature_means(model, written_out.X)
        leaks = giveaways(encoder, rows.X, rows.labels, rows.is_quantity)
    return Description(bins, means, importances, hashes, ids), leaks


def _written_out(rows: Dataset, count: int) -> Dataset:
    """Weighted rows as ``count`` plain ones, of which each has its share."""
    if rows.sample_weight is None:
        return rows
    running = np.cumsum(np.abs(rows.sample_weight))
    marks = (np.arange(count) + 0.5) * running[-1] / count
    return replace(rows.take(running.searchsorted(marks)), sample_weight=None)


def _note_leaks(leaks: list[str], model: FittedModel, note: Note) -> None:
    verb = "gives" if len(leaks) == 1 else "each give"
    them = "it" if len(leaks) == 1 else "them"
    text = (
        f"{listed(leaks, 4)} alone {verb} the label away. "
        f"If that is not known at the time of predicting, leave {them} out with "
    )
    text += hint("{drop}.", drop=leaks[:4])
    # Bare arrays, and named algorithms, are mostly given data that is meant to be this easy.
    is_real_data = model.table and model.table.choice and model.encoder().schema.named
    caution = LeakCaution(text)
    caution.columns = leaks
    note(caution if is_real_data else text)
