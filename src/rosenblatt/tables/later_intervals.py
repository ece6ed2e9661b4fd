"""The intervals of a quantity's model that has gone on learning from new rows.

It keeps those that it had, unless they miss too many of the new rows, as when prices have moved.
"""

from dataclasses import replace

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.intervals import fit_intervals
from rosenblatt.learning.solvers import averaged
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.tables.model_selection import MIN_ROWS_TO_CHOOSE, validation_folds
from rosenblatt.tables.splits import Sample
from rosenblatt.tables.targets import stored_target
from rosenblatt.tables.targets.quantity import REPORTED_LEVEL

_MAX_ROWS = 5_000
#: The share of the rows that are held may fall short by so many standard errors, by chance.
_STANDARD_ERRORS = 2


def with_current_intervals(
    model: FittedModel, start: FittedModel, epochs: int, sample: Sample, progress: Progress
) -> FittedModel:
    """``model`` went on from ``start`` for so many ``epochs``, over rows like the ``sample``."""
    sample = sample.at_most(_MAX_ROWS, seed=0)
    rows = sample.dataset
    if rows.n_rows < MIN_ROWS_TO_CHOOSE or not _misses_too_many(start, rows):
        return model
    fold_of = validation_folds(sample, stored_target(model), seed=0)
    if not fold_of.any():
        return model
    settings = replace(AveragedSettings(**model.settings), max_iter=epochs)
    # The model has learnt from these rows, so its errors on them would be too small.
    scores = model.scores(rows.X)[:, 0] - _own_pulls(start, settings, rows, fold_of, progress)
    assert model.quantity
    intervals = fit_intervals(rows, scores, model.encoder())
    return replace(model, quantity=replace(model.quantity, intervals=intervals))


def _misses_too_many(model: FittedModel, rows: Dataset) -> bool:
    """Whether a model's intervals hold clearly fewer of some rows than they promise."""
    assert model.quantity
    if model.quantity.intervals is None:
        return False
    level = min(REPORTED_LEVEL, model.quantity.intervals.highest_level)
    low, high = model.quantity.bounds(rows.X, model.scores(rows.X), level).T
    is_held = (low <= rows.labels) & (rows.labels <= high)
    share = np.average(is_held, weights=rows.sample_weight)
    error = np.sqrt(level * (1 - level) / rows.n_rows)
    return bool(share < level - _STANDARD_ERRORS * error)


def _own_pulls(
    start: FittedModel,
    settings: AveragedSettings,
    rows: Dataset,
    fold_of: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """How much higher each row scores if a model learns from it, than if its fold is left out."""
    assert start.table
    with_units = rows.with_units(start.table)
    n_folds = fold_of.max() + 1
    pulls = np.zeros(rows.n_rows)
    for fold in range(n_folds):
        is_left_out = fold_of == fold
        others = with_units.take(np.flatnonzero(~is_left_out))
        fit = averaged.solve(others, settings, progress, start.fit)
        scores = fit.model.scores(with_units.X)[:, 0]
        pulls += np.where(is_left_out, -scores, scores / (n_folds - 1))
    return pulls
