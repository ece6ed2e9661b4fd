"""Settling what a ``ModelConfig`` leaves open, and fitting the units, on a sample of the rows.

This file picks the rows, the folds and what to try. ``learning/tuning.py`` runs the search.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import LEVELS, Goal
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings, has_probabilities
from rosenblatt.common.threads import allowed_threads
from rosenblatt.features.encoder import Encoder
from rosenblatt.learning.tuning import SearchSpace, TuningResult, tune
from rosenblatt.learning.units import fit_units
from rosenblatt.models.fitted_model import Choice, TableLayout
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.ranking import UnmetGoalError
from rosenblatt.tables.sources import RowSource
from rosenblatt.tables.splits import Sample, folds, row_hashes
from rosenblatt.tables.targets import Target

_FOLDS = 5
_MIN_ROWS_TO_CHOOSE = 40
#: The learning rate where there are fewer rows than that.
_UNTUNED_RATE = 4.0
#: Beyond this many visits of rows, more than two epochs gain little.
_ENOUGH_VISITS = 2_000_000

# A sample has at most this many rows, non-zero features, and scores.
_MAX_ROWS_TO_CHOOSE = 25_000
_MAX_ROWS_FOR_UNITS = 100_000
_MAX_ENTRIES = 10_000_000
_MAX_SCORES = 2_000_000

# With more inputs or outputs than these, "auto" tries no units.
_MAX_INPUTS = 1_000
_MAX_OUTPUTS = 100

#: A model with more weights than this is validated on one fold, since each fold holds a copy.
_MANY_WEIGHTS = 2_000_000
#: With fewer entries times outputs than this, threads mostly wait for each other.
_MIN_WORK_FOR_THREADS = 50_000

#: Repeated rows get a fold in common once they are this share of all rows.
_FEW_REPEATS = 0.05
#: They are copies if their labels conflict less than this share of what chance would give.
_FEW_CONFLICTS = 0.05


def select_model(
    source: RowSource, config: ModelConfig, reporter: Reporter
) -> tuple[ModelConfig, TableLayout]:
    """Return ``config`` with nothing left open, and the layout of the model's features."""
    profile = source.profile
    profile.target.check(config)
    layout = TableLayout(source.encoder, vars(profile.options))
    if config.start:
        layout = replace(layout, units=config.start.units)
    elif config.units != "linear" or config.tuned or isinstance(config.threshold, Goal):
        wanted = config.units
        with reporter.stage("Choosing the model") as progress:
            work = partial(_select_on_sample, config, layout, profile.target, source.n_rows)
            config, layout = source.on_sample(work, progress)
        level = layout.units.level if layout.units else "linear"
        if wanted not in ("auto", "linear", level):
            lack = f" finds no column to make them of, so the units are {level}."
            reporter.note(hint("{units}", units=wanted) + lack)
    profile.check_size(layout.n_features)
    return config, layout


def _select_on_sample(
    config: ModelConfig,
    layout: TableLayout,
    target: Target,
    n_rows: int,
    sample: Sample,
    progress: Progress,
) -> tuple[ModelConfig, TableLayout]:
    """The work of ``select_model``, where the sample lies. ``n_rows`` counts all the rows."""
    encoder = layout.encoder
    is_wide = len(encoder.groups) > _MAX_INPUTS or target.n_outputs > _MAX_OUTPUTS
    if config.units == "auto" and is_wide:
        config = replace(config, units="linear")

    # The rates that are tried suit sample weights near 1, so the weights are scaled for the search.
    mean_weight = 1.0
    weights = sample.dataset.sample_weight
    if weights is not None and "eta0" in config.tuned:
        mean_weight = float(np.abs(weights).mean())
        dataset = replace(sample.dataset, sample_weight=weights / mean_weight)
        sample = Sample(dataset, sample.grouping)

    choice = None
    if config.units == "auto" or config.tuned or isinstance(config.threshold, Goal):
        winner = _search(config, encoder, target, sample, progress)
        if winner:
            choice = Choice(len(winner.labels), winner.losses, list(config.tuned))
            config = _adopt(winner, config, n_rows)
            config = target.tuned(config, winner.labels, winner.best.scores)
        else:
            config = _without_validation(config)
    if mean_weight != 1:
        settings = _logistic_settings(config)
        config = replace(config, settings=replace(settings, eta0=settings.eta0 / mean_weight))

    units = None
    if config.units != "linear":
        most = _most_rows(_MAX_ROWS_FOR_UNITS, len(encoder.groups) + 1, target)
        rows = sample.at_most(most, config.seed).dataset
        units = fit_units(config.units, rows, encoder, config.seed, progress)
    return config, replace(layout, units=units, choice=choice)


def _most_rows(limit: int, entries_a_row: int, target: Target) -> int:
    return min(limit, _MAX_ENTRIES // entries_a_row, _MAX_SCORES // target.n_outputs)


def _search(
    config: ModelConfig, encoder: Encoder, target: Target, sample: Sample, progress: Progress
) -> TuningResult | None:
    """The best of the candidates on validation rows, or None if the rows are too few."""
    own_entries = sample.dataset.X.size // sample.dataset.n_rows
    unit_entries = 4 * len(encoder.groups)
    most = _most_rows(_MAX_ROWS_TO_CHOOSE, own_entries + unit_entries + 1, target)
    sample = sample.at_most(max(most, _MIN_ROWS_TO_CHOOSE), config.seed)
    dataset, grouping = sample
    fold_of = _folds(sample, target, config.seed)
    if dataset.n_rows < _MIN_ROWS_TO_CHOOSE or not fold_of.any():
        return None

    n_folds = fold_of.max() + 1
    is_large = encoder.n_features * target.n_outputs > _MANY_WEIGHTS
    if is_large or (grouping and grouping.is_time):
        # Of times, only the first fold, which has the latest rows, may validate.
        n_folds = 1
    is_small = dataset.X.size * target.n_outputs < _MIN_WORK_FOR_THREADS
    stands_in = not has_probabilities(config.settings)
    search = SearchSpace(
        replace(_logistic_settings(config), random_state=config.seed),
        LEVELS if config.units == "auto" else [config.units],
        stands_in or "eta0" in config.tuned,
        stands_in or "max_iter" in config.tuned,
        1 if is_small else allowed_threads(),
    )
    is_validation = [fold_of == fold for fold in range(n_folds)]
    return tune(search, dataset, encoder, is_validation, progress)


def _logistic_settings(config: ModelConfig) -> AveragedSettings:
    """The model's own settings. For one without probabilities, the default model stands in."""
    if isinstance(config.settings, AveragedSettings) and has_probabilities(config.settings):
        return config.settings
    return AveragedSettings(activation="logistic")


def _folds(sample: Sample, target: Target, seed: int) -> np.ndarray:
    """Each row's fold. Copies of a row share one, or learning them by heart would seem to pay."""
    dataset, grouping = sample
    if grouping:
        return grouping.folds(_FOLDS, seed)
    strata = target.strata(dataset.labels)
    _, firsts, first_of = np.unique(row_hashes(dataset.X), return_index=True, return_inverse=True)
    n_repeats = dataset.n_rows - len(firsts)

    # Rows that are alike by chance, as where there are few values, often differ in their labels.
    n_conflicts = np.count_nonzero(strata != strata[firsts][first_of])
    shares = np.bincount(strata, minlength=target.n_strata) / dataset.n_rows
    chance_of_conflict = 1 - (shares**2).sum()
    are_copies = n_conflicts < _FEW_CONFLICTS * n_repeats * chance_of_conflict
    are_many = n_repeats > _FEW_REPEATS * dataset.n_rows
    if are_copies and are_many and len(firsts) >= _MIN_ROWS_TO_CHOOSE:
        return folds(strata[firsts], _FOLDS, seed)[first_of]
    return folds(strata, _FOLDS, seed)


def _adopt(winner: TuningResult, config: ModelConfig, n_rows: int) -> ModelConfig:
    """Take the winner's level of units, and those of its settings that were left open."""
    best = winner.best.settings
    if "eta0" in config.tuned:
        config = replace(config, settings=replace(_logistic_settings(config), eta0=best.eta0))
    if "max_iter" in config.tuned:
        epochs = min(best.max_iter, max(2, _ENOUGH_VISITS // n_rows))
        config = replace(config, settings=replace(_logistic_settings(config), max_iter=epochs))
    return replace(config, units=winner.level, tuned=())


def _without_validation(config: ModelConfig) -> ModelConfig:
    """Settle ``config`` where there are too few rows to choose on."""
    if isinstance(config.threshold, Goal):
        lack = f" needs {_MIN_ROWS_TO_CHOOSE} rows or more to validate on. Give it as a number."
        raise UnmetGoalError(Option("threshold", str(config.threshold)), lack)
    if "eta0" in config.tuned:
        config = replace(config, settings=replace(_logistic_settings(config), eta0=_UNTUNED_RATE))
    units = "linear" if config.units == "auto" else config.units
    return replace(config, units=units, tuned=())
