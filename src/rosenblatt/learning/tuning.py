"""Choosing the level of units, the rate and the epochs, by log loss on validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings
from rosenblatt.common.threads import on_threads
from rosenblatt.core.learner import Weights
from rosenblatt.core.rows import aligned_zeros
from rosenblatt.features.encoder import Encoder
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Run, StopRule, draw_seed, generator, row_order
from rosenblatt.learning.solvers.averaged import joint_learner, mean_squared_norm, row_weights_of
from rosenblatt.learning.units import fit_units
from rosenblatt.models.linear_model import LinearModel, log_probabilities

RATES = tuple(4.0**power for power in range(-3, 5))
EPOCHS = (1, 2, 3, 5, 8, 12, 20)
_FIRST_RATE = {False: 0.25, True: 4.0}  # by whether there are sparse features, which want more
_LEAST_GAIN, _LEAST_SHARE = 0.0005, 0.005  # of the log loss, for which it is worth going on
_LARGE_SHARE = 0.1
_ENOUGH_ROWS, _ENOUGH_OTHERS = 2_000, 100  # to validate on: in all, and outside the commonest class


@dataclass(frozen=True)
class Search:
    """What may be chosen among. Other settings stay as they are."""

    settings: AveragedSettings  # with the logistic activation
    levels: Sequence[str]  # from the simplest
    tunes_rate: bool
    tunes_epochs: bool
    n_jobs: int = -1


class Candidate(NamedTuple):
    settings: AveragedSettings
    scores: np.ndarray  # of the validation rows
    losses: np.ndarray  # likewise
    early_loss: float = 0.0  # after a quarter of the most epochs, if it had that many

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


class Winner(NamedTuple):
    level: str
    best: Candidate
    labels: np.ndarray  # of the validation rows
    losses: dict[str, float]  # for each level that was tried


class _Fold(NamedTuple):
    rows: Dataset
    validation: Matrix


class _Trial:
    """A fit on a fold, as the solver makes it, that goes on without copying its weights."""

    def __init__(self, fold: _Fold, settings: AveragedSettings) -> None:
        rows, self._validation = fold
        classes = () if len(rows.classes) == 2 else (len(rows.classes),)
        # In one piece, which the allocator gives back where it would keep a thread's smaller ones.
        w, lag, self._mean = aligned_zeros((3, rows.n_features, *classes))
        weights = Weights(w, np.zeros((2, *classes)), lag)
        norm = mean_squared_norm(rows.sum_of_squares(), rows.n_rows)
        learner = joint_learner(rows, settings, weights, norm, row_weights_of(rows, settings))
        seed = draw_seed(generator(settings.random_state)) if settings.shuffle else None
        order = row_order(rows.n_rows, seed, restarts=True)
        self._run = Run(learner, order, StopRule(), Progress())

    def scores_after(self, epochs: int, progress: Progress) -> np.ndarray:
        """Of the validation rows, once it has had that many epochs in all."""
        progress.advance(0)
        (run := self._run).train(epochs - run.history.epoch)
        (w, b, lag), mean = run.learner.weights, self._mean
        with np.errstate(all="ignore"):
            np.subtract(w, np.divide(lag, run.visits, out=mean), out=mean)
            model = LinearModel(np.atleast_2d(mean.T), np.ravel(b[0] - b[1] / run.visits))
        return model.plain_scores(self._validation)


def choose(
    search: Search,
    sample: Dataset,
    encoder: Encoder,
    folds: Sequence[np.ndarray],
    progress: Progress,
) -> Winner:
    """Each of ``folds`` says which rows validate. Only as many are used as it takes.

    A higher level must gain more than the standard error of its gain.
    """
    is_other = sample.labels != sample.class_counts().argmax()
    rows, others = np.cumsum([[fold.sum(), is_other[fold].sum()] for fold in folds], axis=0).T
    folds = folds[: 1 + int(np.sum((rows < _ENOUGH_ROWS) | (others < _ENOUGH_OTHERS)))]
    held = np.concatenate([np.flatnonzero(fold) for fold in folds])
    weights = row_weights_of(sample, search.settings)
    weights = weights[held] if len(weights) and weights[held].any() else np.ones(len(held))
    judge = partial(_candidate, sample.labels[held], weights / weights.mean())
    progress.begin(len(search.levels))
    chosen, losses, rate = None, dict[str, float](), _FIRST_RATE[bool(encoder.wide)]
    for level in search.levels:
        prepare = partial(_fold, level, sample, encoder, search.settings.random_state, progress)
        prepared = on_threads(prepare, folds, search.n_jobs, progress)
        if not losses or prepared[0].rows.n_features > sample.n_features:
            best = _best_rate(
                search, partial(_best_epochs, search, prepared, judge, progress), rate, progress
            )
            losses[level] = best.loss
            rate = min(max(rate, best.settings.eta0 / 4), RATES[-2])  # more units want no less
            if chosen is None or _is_better(best, chosen[1]):
                chosen = level, best
        del prepared
        progress.advance(1)
    assert chosen
    return Winner(*chosen, sample.labels[held], losses)


def _fold(
    level: str,
    sample: Dataset,
    encoder: Encoder,
    seed: int,
    progress: Progress,
    is_held: np.ndarray,
) -> _Fold:
    rows, validation = sample.take(np.flatnonzero(~is_held)), sample.X[np.flatnonzero(is_held)]
    if units := fit_units(level, rows, encoder, seed, progress):
        return _Fold(replace(rows, X=units.added_to(rows.X)), units.added_to(validation))
    return _Fold(rows, validation)


def _candidate(
    labels: np.ndarray, weights: np.ndarray, settings: AveragedSettings, scores: np.ndarray
) -> Candidate:
    return Candidate(
        settings, scores, -log_probabilities(scores)[np.arange(len(labels)), labels] * weights
    )


def _best_rate(search: Search, try_rate: Any, first: float, progress: Progress) -> Candidate:
    """From two neighbours among ``RATES``, onwards in the direction of the better."""
    if not search.tunes_rate:
        return try_rate(search.settings.eta0)
    at = RATES.index(first)
    low, high = on_threads(try_rate, RATES[at : at + 2], search.n_jobs, progress)
    best, other, onwards = (
        (low, high, RATES[:at][::-1]) if low.loss <= high.loss else (high, low, RATES[at + 2 :])
    )
    if best is low and _is_far_from_done(best):  # a lower rate would be further still
        return best
    for rate in onwards:
        if not _is_worthwhile(best, other) or (candidate := try_rate(rate)).loss >= best.loss:
            break
        best, other = candidate, best
    return best


def _best_epochs(
    search: Search, folds: list[_Fold], judge: Any, progress: Progress, rate: float
) -> Candidate:
    """Train on, for as long as it helps."""
    settings, tried = replace(search.settings, eta0=rate), list[Candidate]()
    trials = [_Trial(fold, settings) for fold in folds]
    for epochs in EPOCHS if search.tunes_epochs else [settings.max_iter]:
        scores = [trial.scores_after(epochs, progress) for trial in trials]
        tried.append(judge(replace(settings, max_iter=epochs), np.vstack(scores)))
        if len(tried) > 1 and not _is_worthwhile(tried[-1], tried[-2]):
            break
    early = (each.loss for each in tried if each.settings.max_iter == EPOCHS[-1] // 4)
    return min(tried, key=lambda candidate: candidate.loss)._replace(early_loss=next(early, 0.0))


def _is_far_from_done(candidate: Candidate) -> bool:
    """A quarter of its rate would get about as far in all the epochs as it did in a quarter."""
    return candidate.early_loss > (1 + _LARGE_SHARE) * candidate.loss


def _is_worthwhile(candidate: Candidate, before: Candidate) -> bool:
    return before.loss - candidate.loss > max(_LEAST_GAIN, _LEAST_SHARE * before.loss)


def _is_better(candidate: Candidate, simpler: Candidate) -> bool:
    gains = simpler.losses - candidate.losses
    return bool(gains.mean() > max(gains.std() / np.sqrt(len(gains)), _LEAST_GAIN))
