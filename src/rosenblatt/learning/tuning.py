"""Choosing the level of units, the rate and the epochs, by the loss on validation rows.

The searches are nested: each level looks for its best rate, and each rate for its best epochs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.common.threads import on_threads
from rosenblatt.core.learner import Weights
from rosenblatt.core.rows import aligned_zeros
from rosenblatt.io.column import release_memory
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.losses import Loss, loss_on
from rosenblatt.learning.solvers.averaged import (
    AveragedTrainer,
    class_steps,
    first_intercepts,
    row_weights_of,
    weight_shape,
)
from rosenblatt.learning.units import fit_units
from rosenblatt.models.fitted_model import TableLayout

RATES = tuple(4.0**power for power in range(-3, 5))
EPOCHS = (1, 2, 3, 5, 8, 12, 20)
# Columns that are much alike take far more epochs. A fold gets these too, while it reads at most so
# many entries in all.
_MORE_EPOCHS = (40, 80, 160, 320)
_CHEAP_ENTRIES = 4_000_000

# The search starts from one of these rates. Sparse features want the higher.
_FIRST_DENSE_RATE = 0.25
_FIRST_SPARSE_RATE = 4.0
# A search goes on only while the loss falls by its least gain, and by this share of itself.
_MIN_RELATIVE_GAIN = 0.005
# A fit is far from done if its loss after a quarter of the epochs was higher by this share.
_LARGE_RELATIVE_GAIN = 0.1
# Folds are added until this many rows validate, and this many outside the commonest class.
_ENOUGH_ROWS = 2_000
_ENOUGH_MINORITY_ROWS = 100


@dataclass(frozen=True)
class SearchSpace:
    """What may be chosen among. Other settings stay as they are."""

    settings: AveragedSettings  # with the logistic activation, or the identity
    levels: Sequence[str]  # of units, from the simplest
    tunes_rate: bool
    tunes_epochs: bool
    n_jobs: int = -1
    #: The share of the labels that are taken to be wrong. It puts a price on certainty.
    doubt: float = 0.0
    #: The least fall of the loss that is worth having. ``tune`` asks the loss for it.
    min_gain: float = 0.0
    #: Whether the model will learn from many times as many rows as the search has.
    has_more_rows: bool = False


class Candidate(NamedTuple):
    """Some settings, and how they did on each validation row."""

    settings: AveragedSettings
    scores: np.ndarray
    losses: np.ndarray
    #: The mean loss after a quarter of the most epochs, or 0 if the search ended before that.
    early_loss: float = 0.0
    #: For a quantity, the mean loss on rows that the first fold's model has learnt from.
    training_loss: float = 0.0

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


class TuningResult(NamedTuple):
    """The result of a search."""

    level: str
    best: Candidate
    rows: np.ndarray  # the validation rows, as places in the sample
    losses: dict[str, float]  # the loss of the best at each level that was tried


class _Fold(NamedTuple):
    """One split of the sample, with the features of one level of units."""

    training: Dataset
    validation: Matrix


class _Validation(NamedTuple):
    """The validation rows of all the folds, one fold after the other."""

    rows: np.ndarray  # their places in the sample
    loss: Loss


def tune(
    search: SearchSpace,
    sample: Dataset,
    layout: TableLayout,
    folds: Sequence[np.ndarray],
    progress: Progress,
) -> TuningResult:
    """Find the best level, rate and epochs. Each of ``folds`` is a mask of validation rows."""
    folds = _enough_folds(sample, folds)
    validation = _validation_rows(sample, folds, search.settings)
    search = replace(search, min_gain=validation.loss.min_gain())
    rate = _FIRST_SPARSE_RATE if layout.encoder.wide else _FIRST_DENSE_RATE
    losses: dict[str, float] = {}
    winner = None
    progress.begin(len(search.levels))
    for level in search.levels:
        split = partial(_split, level, sample, layout, search.settings.random_state, progress)
        splits = on_threads(split, folds, search.n_jobs, progress)
        adds_features = splits[0].training.n_features > sample.n_features
        if winner is None or adds_features:
            best = _best_of_level(search, splits, validation, rate, progress)
            if winner is None and _starts_from_shares(search, sample):
                best = _or_barely_trained(best, search, splits, validation, progress)
            plain_loss = float(validation.loss.of_rows(best.scores).mean())
            losses[level] = validation.loss.shown(plain_loss)
            # More units want no lower rate. The search needs a rate above the one it starts from.
            rate = max(rate, best.settings.eta0 / 4)
            rate = min(rate, RATES[-2])
            if winner is None or _replaces(winner, level, best, search):
                winner = TuningResult(level, best, validation.rows, losses)
        del splits  # this frees their features before those of the next level are made
        release_memory()
        progress.advance(1)
    assert winner is not None
    return winner


def _replaces(winner: TuningResult, level: str, higher: Candidate, search: SearchSpace) -> bool:
    """Whether a higher level wins. Curves must gain more than their gain's standard error."""
    if level == "rules" and search.has_more_rows and winner.level == "curves":
        # Rules gain far more from further rows than splines do, so a draw on a sample is enough.
        return not _is_clearly_better(winner.best, higher, search.min_gain)
    if level == "rules":
        # The last forest has more rows and more trees than a fold's, so any real gain is enough.
        return winner.best.loss - higher.loss > search.min_gain
    return _is_clearly_better(higher, winner.best, search.min_gain)


def _enough_folds(sample: Dataset, folds: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """The first folds, as many as it takes to have enough validation rows."""
    is_minority = sample.is_quantity | (sample.labels != sample.class_counts().argmax())
    n_rows = 0
    n_minority_rows = 0
    for count, is_held in enumerate(folds, 1):
        n_rows += is_held.sum()
        n_minority_rows += is_minority[is_held].sum()
        if n_rows >= _ENOUGH_ROWS and n_minority_rows >= _ENOUGH_MINORITY_ROWS:
            return folds[:count]
    return folds


def _validation_rows(
    sample: Dataset, folds: Sequence[np.ndarray], settings: AveragedSettings
) -> _Validation:
    held = np.concatenate([np.flatnonzero(is_held) for is_held in folds])
    steps = class_steps(settings.class_weight, sample.classes, sample.class_totals())
    row_weights = steps[sample.row_classes] * sample.weights_or_ones()
    weights = row_weights[held] if row_weights[held].any() else np.ones(len(held))
    return _Validation(held, loss_on(sample.labels[held], weights, sample))


def _split(
    level: str,
    sample: Dataset,
    layout: TableLayout,
    seed: int,
    progress: Progress,
    is_held: np.ndarray,
) -> _Fold:
    """Split the sample, and add units that have seen only the training rows."""
    training = sample.take(np.flatnonzero(~is_held))
    validation = sample.X[np.flatnonzero(is_held)]
    # A quantity's intervals come from these folds, so they need a forest as good as the last one.
    is_quick = not sample.is_quantity
    layout = replace(layout, units=fit_units(level, training, layout, seed, progress, is_quick))
    return _Fold(training.with_units(layout), layout.features(validation))


def _best_of_level(
    search: SearchSpace,
    folds: list[_Fold],
    validation: _Validation,
    first_rate: float,
    progress: Progress,
) -> Candidate:
    try_rate = partial(_best_epochs, search, folds, validation, progress)
    return _best_rate(search, try_rate, first_rate, progress)


def _starts_from_shares(search: SearchSpace, sample: Dataset) -> bool:
    """Whether a class is so rare that even an untrained model gives each class its share."""
    totals = sample.class_totals()
    steps = class_steps(search.settings.class_weight, sample.classes, totals)
    return bool(first_intercepts(search.settings, totals * steps, sample.n_rows).any())


def _or_barely_trained(
    best: Candidate,
    search: SearchSpace,
    folds: list[_Fold],
    validation: _Validation,
    progress: Progress,
) -> Candidate:
    """The least training, unless ``best`` is clearly better. A few rare rows fit much by chance."""
    if not (search.tunes_rate and search.tunes_epochs):
        return best
    one_epoch = replace(search, settings=replace(search.settings, max_iter=1), tunes_epochs=False)
    least = _best_epochs(one_epoch, folds, validation, progress, RATES[0])
    return best if _is_clearly_better(best, least, search.min_gain) else least


def _best_rate(
    search: SearchSpace,
    try_rate: Callable[[float], Candidate],
    first_rate: float,
    progress: Progress,
) -> Candidate:
    """Try two neighbours among ``RATES``, and go on past the better for as long as it helps."""
    if not search.tunes_rate:
        return try_rate(search.settings.eta0)
    first = RATES.index(first_rate)
    low, high = on_threads(try_rate, RATES[first : first + 2], search.n_jobs, progress)
    if low.loss <= high.loss:
        if _is_far_from_done(low):  # a lower rate would be further still
            return low
        best = low
        previous = high
        further_rates = RATES[:first][::-1]
    else:
        best = high
        previous = low
        further_rates = RATES[first + 2 :]
    for rate in further_rates:
        if not _gains_enough(best, previous, search.min_gain):
            break
        candidate = try_rate(rate)
        if candidate.loss >= best.loss:
            break
        previous = best
        best = candidate
    return best


def _best_epochs(
    search: SearchSpace,
    folds: list[_Fold],
    validation: _Validation,
    progress: Progress,
    rate: float,
) -> Candidate:
    """Train at one rate on every fold, for as long as more epochs help."""
    settings = replace(search.settings, eta0=rate)
    trials = [_Trial(fold, settings) for fold in folds]
    schedule = [settings.max_iter]
    if search.tunes_epochs:
        most_epochs = _CHEAP_ENTRIES // max(1, folds[0].training.X.size)
        schedule = [*EPOCHS, *(epochs for epochs in _MORE_EPOCHS if epochs <= most_epochs)]
    tried: list[Candidate] = []
    early_loss = 0.0
    for epochs in schedule:
        scores = np.vstack([trial.scores_after(epochs, progress) for trial in trials])
        losses = validation.loss.of_rows(scores, search.doubt)
        candidate = Candidate(replace(settings, max_iter=epochs), scores, losses)
        tried.append(candidate._replace(training_loss=trials[0].training_loss()))
        if epochs == EPOCHS[-1] // 4:
            early_loss = tried[-1].loss
        if len(tried) > 1 and not _gains_enough(tried[-1], tried[-2], search.min_gain):
            break
    best = min(tried, key=lambda candidate: candidate.loss)
    return best._replace(early_loss=early_loss)


class _Trial:
    """A fit on one fold, which can be scored and then trained further."""

    def __init__(self, fold: _Fold, settings: AveragedSettings) -> None:
        self._fold = fold
        shape = weight_shape(fold.training)
        # The allocator gives one large block back to the system. It would keep three smaller ones.
        w, lag, self._mean_buffer = aligned_zeros((3, *shape))
        zeros = Weights(w, np.zeros((2, *shape[1:])), lag)
        self._trainer = AveragedTrainer.start(fold.training, settings, zeros)
        self._row_weights = row_weights_of(fold.training, settings)

    def scores_after(self, epochs: int, progress: Progress) -> np.ndarray:
        """Train until there have been that many epochs in all, and score the validation rows."""
        progress.advance(0)  # where a thread learns that it should stop
        trainer = self._trainer
        trainer.train(self._fold.training, self._row_weights, epochs - trainer.epochs, Progress())
        return trainer.mean_into(self._mean_buffer).plain_scores(self._fold.validation)

    def training_loss(self) -> float:
        """For a quantity, the present mean loss on some of the training rows."""
        training = self._fold.training
        if not training.is_quantity:
            return 0.0
        rows = training.take(slice(None, None, 1 + training.n_rows // _ENOUGH_ROWS))
        scores = self._trainer.mean_into(self._mean_buffer).plain_scores(rows.X)
        return float(loss_on(rows.labels, rows.weights_or_ones(), rows).of_rows(scores).mean())


def _is_far_from_done(candidate: Candidate) -> bool:
    """Whether the loss still fell much after the first quarter of the epochs.

    The next lower rate is a quarter of this one, so all its epochs would get only about that far.
    """
    return candidate.early_loss > (1 + _LARGE_RELATIVE_GAIN) * candidate.loss


def _gains_enough(candidate: Candidate, before: Candidate, min_gain: float) -> bool:
    return before.loss - candidate.loss > max(min_gain, _MIN_RELATIVE_GAIN * before.loss)


def _is_clearly_better(candidate: Candidate, simpler: Candidate, min_gain: float) -> bool:
    gains = simpler.losses - candidate.losses
    standard_error = gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(standard_error, min_gain))
