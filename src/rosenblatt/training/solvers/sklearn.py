"""Training that ends on scikit-learn's weights, to the bit: its seeds, weights and stop rule."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.primal import UpdateRule, Weights, primal_pass
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.linear import SklearnModel
from rosenblatt.progress import Progress
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.early_stopping import EarlyStopping, Validation, validation_rows
from rosenblatt.training.history import History, Loop
from rosenblatt.training.rounds import Rounds
from rosenblatt.training.shuffling import SEED_LIMIT, RepeatedShuffle, generator
from rosenblatt.training.sketching import SketchedLoop, is_worth_sketching, sketch_records
from rosenblatt.training.threads import on_threads

_SPARSE_INTERCEPT_RATE = 0.01
_IDLE_EPOCHS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Task:
    """One class against the rest."""

    positive_class: int
    line: Weights
    seed: int
    held_out: np.ndarray | None


def train_compatible(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    t: float = 1.0,
) -> Fit:
    """Train from zero or from ``start`` = (coef, intercept). ``t`` is scikit-learn's ``t_``."""
    dtype, positives = dataset.X.dtype, dataset.positive_classes
    coef, intercept = (
        np.zeros((len(positives), dataset.n_features), dtype),
        np.zeros(len(positives)),
    )
    if start is not None:
        coef[:], intercept[:] = start
    seeds, held_out = _seeds_and_split(dataset, settings)
    tasks = [
        _Task(positive, Weights(w, np.array([b, 0.0]), np.empty(0)), seed, held_out)
        for positive, w, b, seed in zip(positives, coef, intercept, seeds, strict=True)
    ]
    progress.begin(len(tasks) * settings.max_iter * dataset.n_rows)
    records = sketch_records(dataset) if is_worth_sketching(dataset, settings) else None
    work = functools.partial(_train_class, dataset, settings, progress, records)
    outcome = Outcome.of_classes(on_threads(work, tasks, settings.n_jobs, progress))

    # scikit-learn's intercept is float64 for two classes, and the data's type for more.
    intercept = np.array([task.line.b[0] for task in tasks], dtype if len(tasks) > 1 else float)
    return Fit(SklearnModel(coef, intercept), outcome, {"t": t + outcome.epochs * dataset.n_rows})


def _seeds_and_split(dataset: Dataset, settings: SklearnSettings) -> tuple[list[int], Any]:
    """Each class's shuffle seed, and the validation rows, drawn in scikit-learn's order."""
    state, classes = settings.random_state, len(dataset.classes)
    if isinstance(state, int | np.integer):
        return list(_fixed_seeds(int(state), classes)), validation_rows(dataset, settings)
    random = generator(state)
    if classes == 2:
        random.randint(1, SEED_LIMIT)
        held_out = validation_rows(dataset, settings)
        return [int(random.randint(SEED_LIMIT))], held_out
    held_out = validation_rows(dataset, settings)
    return _class_seeds(random, classes), held_out


@functools.lru_cache(maxsize=256)
def _fixed_seeds(random_state: int, classes: int) -> tuple[int, ...]:
    """Cached, because seeding a generator takes longer than a small ``partial_fit``."""
    random = generator(random_state)
    return tuple(_class_seeds(random, classes)) if classes > 2 else (_second_draw(random),)


def _class_seeds(random: Any, classes: int) -> list[int]:
    return [_second_draw(generator(seed)) for seed in random.randint(SEED_LIMIT, size=classes)]


def _second_draw(random: Any) -> int:
    random.randint(1, SEED_LIMIT)
    return int(random.randint(SEED_LIMIT))


def _train_class(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    records: np.ndarray | None,
    task: _Task,
) -> Outcome:
    signs, line = dataset.signs(task.positive_class), task.line
    learner = signs, line, _rule(dataset, settings, task.positive_class)
    shuffle = RepeatedShuffle(dataset.file_order(), task.seed if settings.shuffle else None)
    loop: Loop = functools.partial(primal_pass, dataset.rows, *learner)
    if records is not None:
        loop = SketchedLoop(dataset, learner, task.positive_class, records)
    rounds = Rounds(dataset, settings, learner, shuffle, loop)
    history, patience = History(progress), EarlyStopping(settings)
    validation = None if task.held_out is None else Validation(dataset, signs, task.held_out)
    is_watched = validation or settings.verbose

    while epochs := int(min(settings.max_iter - history.epoch, patience.epochs_left)):
        if history.epoch and history.is_clean and not (settings.penalty or is_watched):
            # Nothing can move the weights again, but scikit-learn would go on counting epochs.
            idle = np.zeros(min(epochs, _IDLE_EPOCHS_AT_ONCE))
            history.add_epochs(idle.astype(np.int64), idle, len(idle) * dataset.n_rows, 0)
            patience.judge(idle)
        elif rounds.can_run_many(history) and not is_watched:
            patience.judge(rounds.run_many(history, epochs))
        else:
            objective = rounds.run_one(history, task.held_out)
            accuracy = validation.accuracy(line) if validation else None
            if settings.verbose:
                _print_epoch(dataset, task, history, objective, accuracy)
            patience.judge([objective if accuracy is None else -accuracy])

    rounds.finish()
    history.check_finite(line.w, line.b)
    progress.advance((settings.max_iter - history.epoch) * dataset.n_rows)
    return history.outcome("max_iter" if patience.epochs_left else "no_improvement")


def _rule(dataset: Dataset, settings: SklearnSettings, positive_class: int) -> UpdateRule:
    rate = _SPARSE_INTERCEPT_RATE if sparse.issparse(dataset.X) else 1.0
    weights = np.empty(0)
    if settings.class_weight or dataset.sample_weight is not None:
        by_class = dataset.class_weights(settings.class_weight)
        rest = by_class[0] if len(dataset.classes) == 2 else 1.0
        weights = np.where(dataset.labels == positive_class, by_class[positive_class], rest)
        weights = weights.astype(dataset.X.dtype)  # their product is rounded to the data's type
        if dataset.sample_weight is not None:
            weights *= dataset.sample_weight.astype(dataset.X.dtype)
    rate = rate if settings.fit_intercept else 0.0
    return UpdateRule(float(settings.eta0), 0.0, rate, weights.astype(np.float64))


def _print_epoch(
    dataset: Dataset, task: _Task, history: History, objective: float, accuracy: float | None
) -> None:
    label = dataset.classes.tolist()[task.positive_class]
    report = f"{history.mistakes[-1]} mistakes, objective {objective:.6f}"
    if accuracy is not None:
        report += f", validation accuracy {accuracy:.6f}"
    print(f"-- Epoch {history.epoch}, class {label!r}: {report}")
