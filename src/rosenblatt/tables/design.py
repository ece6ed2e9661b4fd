"""Settling on a sample of the rows what a plan leaves open, and fitting the units."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import Goal
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import LEVELS, AveragedSettings, has_probabilities
from rosenblatt.common.threads import allowed_threads
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.units import Units
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.tuning import Search, Winner, choose
from rosenblatt.learning.units import fit_units
from rosenblatt.models.fitted_model import Choice
from rosenblatt.tables.config import TUNABLE, Plan
from rosenblatt.tables.ranking import Ranking, UnmetGoalError, threshold_for
from rosenblatt.tables.repeats import row_hashes
from rosenblatt.tables.sources.rows import EncodedRows, SampledRows
from rosenblatt.tables.splits import folds

_FOLDS = 5
_FEW_REPEATS, _CONFLICTS = 0.05, 0.05  # of the rows; and of as many as chance would give
_MIN_ROWS_TO_CHOOSE, _MAX_ROWS_TO_CHOOSE, _MAX_ROWS_FOR_UNITS = 40, 25_000, 100_000
_MAX_ENTRIES, _MAX_SCORES = 10_000_000, 2_000_000  # of a sample
_MAX_INPUTS, _MAX_CLASSES = 1_000, 100  # beyond these, "auto" tries no units
_MANY_WEIGHTS = 2_000_000  # of which no more copies are held than must be
_MIN_WORK_FOR_THREADS = 50_000  # entries × classes. Below it they mostly wait for each other
_UNTUNED_RATE = 4.0  # with too few rows to choose on
_ENOUGH_VISITS = 2_000_000  # of rows, beyond which more than two epochs gain little


class Design(NamedTuple):
    settings: Any
    units: Units | None = None
    positive: int | None = None
    threshold: float | None = None
    choice: Choice | None = None


def design_of(plan: Plan, rows: EncodedRows, classes: np.ndarray, reporter: Reporter) -> Design:
    fixed = None if isinstance(plan.threshold, Goal) else plan.threshold
    design = Design(plan.settings, None, plan.positive_index(classes), fixed)
    if plan.units == "linear" and not plan.tuned and fixed == plan.threshold:
        return design
    with reporter.stage("Choosing the model") as progress:
        design = rows.on_sample(partial(_settle, plan, design, rows.encoder, rows.n_rows), progress)
    if (
        plan.units in LEVELS[1:]
        and (level := design.units.level if design.units else "linear") != plan.units
    ):
        lack = f" finds no column to make them of, so the units are {level}."
        reporter.note(hint("{units}", units=plan.units) + lack)
    return design


def _settle(
    plan: Plan,
    design: Design,
    encoder: Encoder,
    n_rows: int,
    sample: SampledRows,
    progress: Progress,
) -> Design:
    n_classes, level, scale = len(sample.dataset.classes), plan.units, 1.0
    if "eta0" in plan.tuned and (weights := sample.dataset.sample_weight) is not None:
        scale = float(np.abs(weights).mean())  # the rates that are tried suit weights near 1
        sample = sample._replace(dataset=replace(sample.dataset, sample_weight=weights / scale))
    if level == "auto" and (len(encoder.groups) > _MAX_INPUTS or n_classes > _MAX_CLASSES):
        level = "linear"
    if level == "auto" or plan.tuned or isinstance(plan.threshold, Goal):
        entries = sample.dataset.X.size // sample.dataset.n_rows + 4 * len(encoder.groups) + 1
        most = min(_MAX_ROWS_TO_CHOOSE, _MAX_ENTRIES // entries, _MAX_SCORES // n_classes)
        some = sample.at_most(max(most, _MIN_ROWS_TO_CHOOSE), plan.seed)
        if choice := _choose(plan, level, some, encoder, progress):
            design, level = _as_chosen(design, plan, choice, n_rows), choice.level
        elif isinstance(plan.threshold, Goal):
            lack = f" needs {_MIN_ROWS_TO_CHOOSE} rows or more to validate on. Give it as a number."
            raise UnmetGoalError(Option("threshold", str(plan.threshold)), lack)
        elif "eta0" in plan.tuned:
            design = design._replace(settings=replace(plan.settings, eta0=_UNTUNED_RATE))
    if scale != 1:
        design = design._replace(
            settings=replace(design.settings, eta0=design.settings.eta0 / scale)
        )
    if level in ("auto", "linear"):
        return design
    most = min(
        _MAX_ROWS_FOR_UNITS, _MAX_ENTRIES // (len(encoder.groups) + 1), _MAX_SCORES // n_classes
    )
    dataset = sample.at_most(most, plan.seed).dataset
    return design._replace(units=fit_units(level, dataset, encoder, plan.seed, progress))


def _choose(
    plan: Plan, level: str, sample: SampledRows, encoder: Encoder, progress: Progress
) -> Winner | None:
    """For a model without probabilities, the default one stands in to choose the units."""
    dataset, grouping = sample
    fold_of = grouping.folds(_FOLDS, plan.seed) if grouping else _folds(dataset, plan.seed)
    if dataset.n_rows < _MIN_ROWS_TO_CHOOSE or not fold_of.any():
        return None
    is_own = has_probabilities(plan.settings)
    settings = replace(
        plan.settings if is_own else AveragedSettings(activation="logistic"), random_state=plan.seed
    )
    is_large = encoder.n_features * len(dataset.classes) > _MANY_WEIGHTS
    count = 1 if is_large or (grouping and grouping.is_time) else fold_of.max() + 1
    tunes = [name in plan.tuned or not is_own for name in TUNABLE]
    levels = LEVELS if level == "auto" else [level]
    is_small = dataset.X.size * len(dataset.classes) < _MIN_WORK_FOR_THREADS
    search = Search(settings, levels, tunes[0], tunes[1], 1 if is_small else allowed_threads())
    return choose(search, dataset, encoder, [fold_of == k for k in range(count)], progress)


def _folds(dataset: Dataset, seed: int) -> np.ndarray:
    """Copies of a row share a fold, or learning them by heart would seem to pay.

    Rows that are alike by chance, as where there are few values, differ in their labels.
    """
    _, firsts, distinct = np.unique(row_hashes(dataset.X), return_index=True, return_inverse=True)
    repeats, shares = dataset.n_rows - len(firsts), dataset.class_counts() / dataset.n_rows
    conflicts = np.count_nonzero(dataset.labels != dataset.labels[firsts][distinct])
    are_copies = conflicts < _CONFLICTS * repeats * (1 - (shares**2).sum())
    if (
        are_copies
        and repeats > _FEW_REPEATS * dataset.n_rows
        and len(firsts) >= _MIN_ROWS_TO_CHOOSE
    ):
        return folds(dataset.labels[firsts], _FOLDS, seed)[distinct]
    return folds(dataset.labels, _FOLDS, seed)


def _as_chosen(design: Design, plan: Plan, choice: Winner, n_rows: int) -> Design:
    tuned = {name: getattr(choice.best.settings, name) for name in plan.tuned}
    if "max_iter" in tuned:
        tuned["max_iter"] = min(tuned["max_iter"], max(2, _ENOUGH_VISITS // n_rows))
    threshold = design.threshold
    if isinstance(plan.threshold, Goal):
        ranking = Ranking.of(choice.best.scores[:, 0], choice.labels == 1)
        threshold = threshold_for(
            plan.threshold, ranking.reversed() if design.positive == 0 else ranking
        )
    record = Choice(len(choice.labels), choice.losses, list(tuned))
    settings = replace(plan.settings, **tuned) if tuned else plan.settings
    return Design(settings, None, design.positive, threshold, record)
