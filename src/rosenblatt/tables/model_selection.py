"""Settling what a ``ModelConfig`` leaves open, and fitting the units, on a sample of the rows.

This file picks the rows, the folds and what to try. ``learning/tuning.py`` runs the search.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.messages import Option, hint
from rosenblatt.common.options import LEVELS, Goal
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import AveragedSettings, has_delta_rule
from rosenblatt.common.threads import allowed_threads
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.steering import Steering
from rosenblatt.learning.dataset import Dataset, weight_unit
from rosenblatt.learning.solvers.averaged import check_sample_weights
from rosenblatt.learning.tuning import Candidate, SearchSpace, TuningResult, tune
from rosenblatt.learning.units import fit_units
from rosenblatt.models.fitted_model import Choice, TableLayout
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.ranking import UnmetGoalError
from rosenblatt.tables.sources import RowSource
from rosenblatt.tables.splits import Holdout, Sample, folds, row_hashes
from rosenblatt.tables.steering import directions_by_name
from rosenblatt.tables.targets import Target

_FOLDS = 5
#: The errors are not trusted to fall any further than twice the rows would take them.
_LEAST_SHARE_OF_ROWS = 0.5
MIN_ROWS_TO_CHOOSE = 40
#: The learning rate where there are fewer rows than that.
_UNTUNED_RATE = 4.0
#: A quantity then gets this rate and these epochs. An exact line needs many.
_UNTUNED_RATE_OF_A_QUANTITY = 0.5
_UNTUNED_EPOCHS_OF_A_QUANTITY = 200
#: Beyond this many visits of rows, more than two epochs gain little.
_ENOUGH_VISITS = 2_000_000

# A sample has at most this many rows, non-zero features, and scores.
_MAX_ROWS_TO_CHOOSE = 25_000
_MAX_ROWS_FOR_UNITS = 100_000
_MAX_ENTRIES = 10_000_000
_MAX_SCORES = 2_000_000
#: A table of this many times the rows that are chosen on is one that the sample underrates.
_MANY_TIMES = 8
#: The sample to choose on keeps this many rows of each stratum, however rare it is.
_ENOUGH_OF_A_STRATUM = 100
#: In a table of counts, more than this share of the rows must look the part.
_MOST = 0.5

# With more inputs or outputs than these, "auto" tries no units.
_MAX_INPUTS = 1_000
_MAX_OUTPUTS = 100

#: A model with more weights than this is validated on one fold, since each fold holds a copy.
_MANY_WEIGHTS = 2_000_000
#: With fewer entries times outputs than this, threads mostly wait for each other.
_MIN_WORK_FOR_THREADS = 50_000


class _Weighting(NamedTuple):
    """What the sample tells of the weights of all the rows."""

    n_rows: int
    mean: float
    #: The weight that stands for one visit in training.
    unit: float
    is_table_of_counts: bool

    @classmethod
    def of(cls, sample: Dataset, n_rows: int) -> "_Weighting":
        weights = sample.sample_weight
        if weights is None:
            return cls(n_rows, 1.0, 1.0, False)
        check_sample_weights(weights)
        # Equal weights must become exactly 1, which a rounded mean would not give.
        mean = float(weights.mean() if np.ptp(weights) else weights[0])
        return cls(n_rows, mean, weight_unit(mean * n_rows, n_rows), _is_table_of_counts(sample))


class _SearchRows(NamedTuple):
    """The rows to choose on, and how they stand to all the rows."""

    sample: Sample
    #: How many rows they stand for.
    n_rows: int
    #: About how many visits an epoch over all the rows makes.
    n_visits: int
    #: What a rate must be multiplied by, to give a row the same steps among all the rows.
    rate_factor: float
    is_table_of_counts: bool


def select_model(
    source: RowSource, config: ModelConfig, reporter: Reporter
) -> tuple[ModelConfig, TableLayout]:
    """Return ``config`` with nothing left open, and the layout of the model's features."""
    profile = source.profile
    config = profile.target.suited(config)
    layout = TableLayout(source.encoder, vars(profile.options), steering=_steering(source, config))
    if config.start and config.start.table:
        layout = replace(layout, units=config.start.units, steering=config.start.table.steering)
    elif config.units != "linear" or config.is_validated:
        wanted = config.units
        with reporter.stage("Choosing the model") as progress:
            work = partial(_select_on_sample, config, layout, profile.target, source.n_rows)
            config, layout = source.on_sample(work, progress)
        level = layout.units.level if layout.units else "linear"
        if wanted not in ("auto", "linear", level) and config.max_rules != 0:
            lack = f" finds no column to make them of, so the units are {level}."
            reporter.note(hint("{units}", units=wanted) + lack)
    profile.check_size(layout.n_features)
    return config, layout


def _steering(source: RowSource, config: ModelConfig) -> Steering:
    """The user's demands, with each direction as that of the stored score."""
    if not config.directions:
        return Steering(max_rules=config.max_rules)
    sign = source.profile.target.sign_of_score(config)
    by_name = directions_by_name(config.directions, source.encoder, source.profile.source or "X")
    return Steering({name: sign * own for name, own in by_name.items()}, config.max_rules)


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

    weighting = _Weighting.of(sample.dataset, n_rows)
    choice = None
    if config.is_validated:
        rows = _search_rows(config, encoder, target, sample, weighting)
        winner = _search(config, layout, target, rows, progress)
        if winner:
            choice = Choice(len(winner.rows), winner.losses, list(config.tuned))
            config = _adopt(winner, config, rows)
            validation = rows.sample.dataset.take(winner.rows)
            config = target.tuned(config, validation, winner.best.scores, encoder)
            config = _with_intervals_for_all_rows(config, winner.best, rows)
        else:
            config = _without_validation(config, rows)

    units = None
    if config.units != "linear":
        most = _most_rows(_MAX_ROWS_FOR_UNITS, len(encoder.groups) + 1, target)
        sample = _unit_rows(sample, weighting, most)
        dataset = sample.at_most(most, config.seed).dataset
        units = fit_units(config.units, dataset, layout, config.seed, progress)
    return config, replace(layout, units=units, choice=choice)


def _most_rows(limit: int, entries_a_row: int, target: Target) -> int:
    return min(limit, _MAX_ENTRIES // entries_a_row, _MAX_SCORES // target.n_outputs)


def _is_table_of_counts(dataset: Dataset) -> bool:
    """Whether the weights count how often each kind of row has had each label.

    Each row is then a cell of a table, and holding it out would leave its kind the other label
    alone. So its count is shared among the folds. Other rows stay whole, or they would leak.
    """
    weights = dataset.weights_or_ones()
    if dataset.is_quantity or np.ptp(weights) == 0 or (weights % 1).any():
        return False
    _, kinds = np.unique(row_hashes(dataset.X), return_inverse=True)
    cells = np.unique(kinds * len(dataset.classes) + dataset.labels)
    has_several_labels = np.bincount(cells // len(dataset.classes)) > 1
    is_summed_up = len(cells) > _MOST * dataset.n_rows
    return is_summed_up and weights[has_several_labels[kinds]].sum() > _MOST * weights.sum()


def _take(sample: Sample, rows: np.ndarray, weights: np.ndarray) -> Sample:
    """Some rows of the sample, with new weights."""
    dataset = replace(sample.dataset.take(rows), sample_weight=weights)
    return Sample(dataset, sample.grouping.take(rows) if sample.grouping else None)


def _written_out(sample: Sample, unit: float) -> Sample:
    """Each row once for every ``unit`` of its weight. Its copies share the weight, in units."""
    weights = sample.dataset.weights_or_ones() / unit
    n_copies = np.ceil(weights).astype(np.int64)
    rows = np.repeat(np.arange(len(weights)), n_copies)
    return _take(sample, rows, weights[rows] / n_copies[rows])


def _unit_rows(sample: Sample, weighting: _Weighting, most: int) -> Sample:
    """The rows to fit the units to. A table of counts is written out to about ``most``."""
    if weighting.is_table_of_counts:
        return _written_out(sample, max(1.0, weighting.mean * sample.dataset.n_rows / most))
    return Sample(sample.dataset.with_weights_over(weighting.mean))


def _search_rows(
    config: ModelConfig, encoder: Encoder, target: Target, sample: Sample, weighting: _Weighting
) -> _SearchRows:
    """The rows to choose on, weighted so that the rates that are tried suit them."""
    n_rows = weighting.n_rows
    n_visits = max(n_rows, round(n_rows * weighting.mean / weighting.unit))
    unit = weighting.unit
    if weighting.is_table_of_counts:
        unit = max(unit, weighting.mean * sample.dataset.n_rows / _MAX_ROWS_TO_CHOOSE)
        sample = _written_out(sample, unit)
        n_rows = round(n_rows * weighting.mean)
    else:
        if "eta0" in config.tuned:
            unit = weighting.mean
        sample = Sample(sample.dataset.with_weights_over(unit), sample.grouping)

    own_entries = sample.dataset.X.size // sample.dataset.n_rows
    unit_entries = 4 * len(encoder.groups)
    most = _most_rows(_MAX_ROWS_TO_CHOOSE, own_entries + unit_entries + 1, target)
    sample, rare_weight = _thinned(sample, target, max(most, MIN_ROWS_TO_CHOOSE), config.seed)
    return _SearchRows(
        sample, n_rows, n_visits, rare_weight * weighting.unit / unit, weighting.is_table_of_counts
    )


def _thinned(sample: Sample, target: Target, most: int, seed: int) -> tuple[Sample, float]:
    """About ``most`` of the rows, at random, but with enough of each stratum that has enough.

    A stratum that keeps more than its share weighs less in proportion. The number that is returned
    is the mean of that factor outside the commonest stratum.
    """
    strata = target.strata(sample.dataset.labels)
    counts = np.bincount(strata)
    fair_counts = counts * (most / len(strata))
    wanted_counts = np.minimum(counts, min(_ENOUGH_OF_A_STRATUM, most // (2 * len(counts))))
    if (wanted_counts <= fair_counts).all():
        return sample.at_most(most, seed), 1.0

    kept_counts = np.maximum(wanted_counts, np.ceil(fair_counts)).astype(np.int64)
    is_left_out = Holdout(counts, counts - kept_counts, seed).pick(strata)
    rows = np.flatnonzero(~is_left_out)
    factors = (fair_counts / np.maximum(kept_counts, 1))[strata[rows]]
    is_minority = strata[rows] != counts.argmax()
    thinned = _take(sample, rows, sample.dataset.weights_or_ones()[rows] * factors)
    return thinned, float(factors[is_minority].mean())


def _search(
    config: ModelConfig, layout: TableLayout, target: Target, rows: _SearchRows, progress: Progress
) -> TuningResult | None:
    """The best of the candidates on validation rows, or None if the rows are too few."""
    sample = rows.sample
    dataset, grouping = sample
    fold_of = validation_folds(sample, target, config.seed)
    if dataset.n_rows < MIN_ROWS_TO_CHOOSE or not fold_of.any():
        return None

    n_folds = fold_of.max() + 1
    is_large = layout.encoder.n_features * target.n_outputs > _MANY_WEIGHTS
    if is_large or (grouping and grouping.is_time):
        # Of times, only the first fold, which has the latest rows, may validate.
        n_folds = 1
    is_small = dataset.X.size * target.n_outputs < _MIN_WORK_FOR_THREADS
    stands_in = not has_delta_rule(config.settings)
    search = SearchSpace(
        replace(_delta_settings(config), random_state=config.seed),
        LEVELS if config.units == "auto" else [config.units],
        stands_in or "eta0" in config.tuned,
        stands_in or "max_iter" in config.tuned,
        1 if is_small else allowed_threads(),
        # By Laplace's rule, this is the chance of an exception after so many rows without one.
        doubt=1 / (rows.n_rows + 2),
        has_more_rows=rows.n_rows >= _MANY_TIMES * _MAX_ROWS_TO_CHOOSE,
    )
    is_validation = [fold_of == fold for fold in range(n_folds)]
    return tune(search, dataset, layout, is_validation, progress)


def _delta_settings(config: ModelConfig) -> AveragedSettings:
    """The model's own settings. For one with a step, the default model stands in."""
    if isinstance(config.settings, AveragedSettings) and has_delta_rule(config.settings):
        return config.settings
    return AveragedSettings(activation="logistic")


def validation_folds(sample: Sample, target: Target, seed: int) -> np.ndarray:
    """Each row's fold. The rows of a group share one."""
    if sample.grouping:
        return sample.grouping.folds(_FOLDS, seed)
    return folds(target.strata(sample.dataset.labels), _FOLDS, seed)


def _adopt(winner: TuningResult, config: ModelConfig, rows: _SearchRows) -> ModelConfig:
    """Take the winner's level of units, and those of its settings that were left open."""
    best = winner.best.settings
    if rows.is_table_of_counts:
        # A reader compares each kind's probability with its share, which more epochs come nearer.
        best = replace(best, max_iter=2 * best.max_iter)
    if "eta0" in config.tuned:
        rate = best.eta0 * rows.rate_factor
        config = replace(config, settings=replace(_delta_settings(config), eta0=rate))
    if "max_iter" in config.tuned:
        epochs = min(best.max_iter, max(2, _ENOUGH_VISITS // rows.n_visits))
        config = replace(config, settings=replace(_delta_settings(config), max_iter=epochs))
    return replace(config, units=winner.level, tuned=())


def _with_intervals_for_all_rows(
    config: ModelConfig, best: Candidate, rows: _SearchRows
) -> ModelConfig:
    """Narrow any intervals, since the model will learn from more rows than a fold's did.

    Half of the gap between the losses in validation and in training is owed to the lack of rows,
    and that half shrinks in proportion as they grow.
    """
    if config.intervals is None or best.training_loss >= best.loss:
        return config
    share_of_rows = (1 - 1 / _FOLDS) * rows.sample.dataset.n_rows / rows.n_rows
    owed = (1 - best.training_loss / best.loss) / 2
    factor = np.sqrt(1 - owed * (1 - max(share_of_rows, _LEAST_SHARE_OF_ROWS)))
    return replace(
        config, intervals=replace(config.intervals, ratios=config.intervals.ratios * factor)
    )


def _without_validation(config: ModelConfig, rows: _SearchRows) -> ModelConfig:
    """Settle ``config`` where there are too few rows to choose on."""
    if isinstance(config.threshold, Goal):
        lack = f" needs {MIN_ROWS_TO_CHOOSE} rows or more to validate on. Give it as a number."
        raise UnmetGoalError(Option("threshold", str(config.threshold)), lack)
    is_quantity = rows.sample.dataset.is_quantity
    if "eta0" in config.tuned:
        rate = (_UNTUNED_RATE_OF_A_QUANTITY if is_quantity else _UNTUNED_RATE) * rows.rate_factor
        config = replace(config, settings=replace(_delta_settings(config), eta0=rate))
    if "max_iter" in config.tuned and is_quantity:
        epochs = _UNTUNED_EPOCHS_OF_A_QUANTITY
        config = replace(config, settings=replace(_delta_settings(config), max_iter=epochs))
    units = "linear" if config.units == "auto" else config.units
    return replace(config, units=units, tuned=())
