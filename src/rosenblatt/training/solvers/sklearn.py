"""Training that ends on scikit-learn's weights, to the bit: its seeds, weights and stop rule."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.penalised import L1_NORM, SCALE, SQUARED_NORM, Penalty, penalised_pass
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.linear import SklearnModel
from rosenblatt.progress import Progress
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset, class_weights
from rosenblatt.training.early_stopping import EarlyStopping, Validation, validation_rows
from rosenblatt.training.epochs import Run
from rosenblatt.training.history import History
from rosenblatt.training.shuffling import SEED_LIMIT, draw_seed, generator, repeated_order
from rosenblatt.training.threads import on_threads

_SPARSE_INTERCEPT_RATE = 0.01


def train_compatible(
    dataset: Dataset,
    settings: SklearnSettings,
    progress: Progress,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    t: float = 1.0,
) -> Fit:
    """Train from zero or from ``start`` = (coef, intercept). ``t`` is scikit-learn's ``t_``."""
    dtype, classes, n_rows = dataset.X.dtype, dataset.positive_classes, dataset.n_rows
    coef, b = np.zeros((len(classes), dataset.n_features), dtype), np.zeros((len(classes), 2))
    if start is not None:
        coef[:], b[:, 0] = start
    split = functools.partial(validation_rows, dataset, settings)
    if isinstance(settings.random_state, int | np.integer):
        seeds, held_out = _fixed_seeds(settings.random_state, len(classes))[0], split()
    else:
        seeds, held_out = _seeds(settings.random_state, len(classes), split)
    validation = None if held_out is None else Validation(dataset, held_out)
    max_passes = len(classes) * int(settings.max_iter)
    data = SharedRows(dataset.rows, dataset.labels, max_passes, _rows_a_call(dataset, settings))

    def train_class(k: int) -> Outcome:
        weights, rule = Weights(coef[k], b[k], np.empty(0)), _rule(dataset, settings, classes[k])
        learner = Learner(primal_pass, data, dataset.signs(classes[k]), weights, rule, classes[k])
        if settings.penalty:
            learner.loop, learner.rule = penalised_pass, _penalty(settings, rule, coef[k])
        order = repeated_order(n_rows, seeds[k] if settings.shuffle else None)
        stop_rule, history = EarlyStopping(settings, n_rows, validation), History(progress)

        def print_epoch() -> None:
            label = dataset.classes.tolist()[classes[k]]
            report = f"{history.mistakes[-1]} mistakes, objective {stop_rule.objective:.6f}"
            report += f", validation accuracy {stop_rule.accuracy:.6f}" if validation else ""
            print(f"-- Epoch {history.epoch}, class {label!r}: {report}")

        run = Run(learner, order, stop_rule, history, held_out=held_out)
        reason = run.train(settings.max_iter, print_epoch if settings.verbose else None)
        if settings.penalty:
            coef[k] *= dtype.type(learner.rule.totals[SCALE])
        history.check_finite(weights.w, weights.b)
        return history.outcome(reason)

    progress.begin(max_passes * n_rows)
    outcomes = on_threads(train_class, range(len(classes)), settings.n_jobs, progress)
    outcome = Outcome.of_classes(outcomes)
    # scikit-learn's intercept is float64 for two classes, and the data's type for more.
    intercept = b[:, 0].astype(dtype if len(classes) > 1 else float)
    return Fit(SklearnModel(coef, intercept), outcome, {"t": t + outcome.epochs * n_rows})


solve = train_compatible


def _seeds(state: Any, count: int, split: Callable[[], Any] = lambda: None) -> tuple[Any, Any]:
    """Each learner's shuffle seed, and the validation rows, drawn in scikit-learn's order."""
    random = generator(state)
    if count == 1:
        draw_seed(random)
    held_out, seeds = split(), random.randint(SEED_LIMIT, size=count).tolist()
    return seeds if count == 1 else [_seeds(seed, 1)[0][0] for seed in seeds], held_out


# Seeding a generator takes longer than a small partial_fit.
_fixed_seeds = functools.lru_cache(maxsize=256)(_seeds)


def _rule(dataset: Dataset, settings: SklearnSettings, positive_class: int) -> UpdateRule:
    rate = _SPARSE_INTERCEPT_RATE if sparse.issparse(dataset.X) else 1.0
    weights = np.empty(0)
    if settings.class_weight or dataset.sample_weight is not None:
        by_class = class_weights(settings.class_weight, dataset.classes, dataset.class_counts())
        rest = by_class[0] if len(dataset.classes) == 2 else 1.0
        weights = np.where(dataset.labels == positive_class, by_class[positive_class], rest)
        weights = weights.astype(dataset.X.dtype)  # their product is rounded to the data's type
        if dataset.sample_weight is not None:
            weights *= dataset.sample_weight.astype(dataset.X.dtype)
    rate = rate if settings.fit_intercept else 0.0
    return UpdateRule(float(settings.eta0), 0.0, rate, weights.astype(np.float64))


def _penalty(settings: SklearnSettings, rule: UpdateRule, w: np.ndarray) -> Penalty:
    totals = np.zeros(5)
    totals[SCALE] = 1.0
    if w.any():
        from scipy.linalg import get_blas_funcs  # the BLAS whose rounding scikit-learn has

        dot, sum_of_sizes = get_blas_funcs(("dot", "asum"), (w,))
        totals[[SQUARED_NORM, L1_NORM]] = dot(w, w), sum_of_sizes(w)
    return Penalty(
        update=rule,
        alpha=float(settings.alpha),
        l1_ratio=_l1_ratio(settings),
        shrinks=settings.penalty != "l1",
        truncates=settings.penalty != "l2",
        min_scale=1e-6 if w.dtype == np.float32 else 1e-9,
        paid=np.zeros_like(w),
        totals=totals,
    )


def _l1_ratio(settings: SklearnSettings) -> float:
    return {"l2": 0.0, "l1": 1.0}.get(str(settings.penalty), float(settings.l1_ratio))


def _rows_a_call(dataset: Dataset, settings: SklearnSettings) -> int:
    if not settings.penalty:
        return dataset.rows_a_call()
    # A strong L2 penalty has to rescale all the weights often, however sparse the row.
    shrinkage = (1 - _l1_ratio(settings)) * float(settings.eta0) * float(settings.alpha)
    return dataset.rows_a_call(work=4, besides=int(dataset.n_features * min(1, shrinkage)))
