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
from rosenblatt.threads import on_threads
from rosenblatt.training import shuffling
from rosenblatt.training.dataset import Dataset, class_weights
from rosenblatt.training.early_stopping import EarlyStopping, Validation
from rosenblatt.training.epochs import Run

_SPARSE_INTERCEPT_RATE = 0.01


def solve(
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
    split = functools.partial(Validation, dataset, settings) if settings.early_stopping else None
    seeds, validation = (_seeds if split else _cached_seeds)(settings.random_state, len(b), split)
    max_passes = len(classes) * int(settings.max_iter)
    data = SharedRows(dataset.rows, dataset.labels, max_passes, dataset.rows_a_call())

    def train_class(k: int) -> Outcome:
        weights, rule = Weights(coef[k], b[k], np.empty(0)), _rule(dataset, settings, classes[k])
        learner = Learner(primal_pass, data, dataset.signs(classes[k]), weights, rule, classes[k])
        if settings.penalty:
            learner.loop, learner.rule = penalised_pass, _penalty(settings, rule, coef[k])
            # A strong L2 penalty has to rescale all the weights often, however sparse the row.
            shrinkage = min(1, (1 - learner.rule.l1_ratio) * rule.eta * learner.rule.alpha)
            data.rows_a_call = dataset.rows_a_call(4, int(dataset.n_features * shrinkage))
        order = shuffling.repeated_order(n_rows, seeds[k] if settings.shuffle else None)
        stop_rule = EarlyStopping(settings, n_rows, validation)
        run = Run(learner, order, stop_rule, progress, held_out=validation and validation.held_out)

        def print_epoch() -> None:
            label, history = dataset.classes.tolist()[classes[k]], run.history
            report = f"{history.mistakes[-1]} mistakes, objective {stop_rule.objective:.6f}"
            report += f", validation accuracy {stop_rule.accuracy:.6f}" if validation else ""
            print(f"-- Epoch {history.epoch}, class {label!r}: {report}")

        outcome = run.train(settings.max_iter, print_epoch if settings.verbose else None)
        if settings.penalty:
            coef[k] *= dtype.type(learner.rule.totals[SCALE])
        run.history.check_finite(coef[k], b[k])
        return outcome

    progress.begin(max_passes * n_rows)
    outcomes = on_threads(train_class, range(len(classes)), settings.n_jobs, progress)
    outcome = Outcome.of_classes(outcomes)
    # scikit-learn's intercept is float64 for two classes, and the data's type for more.
    intercept = b[:, 0].astype(dtype if len(classes) > 1 else float)
    return Fit(SklearnModel(coef, intercept), outcome, {"t": t + outcome.epochs * n_rows})


def _seeds(state: Any, count: int, split: Callable[[], Validation] | None) -> tuple[Any, Any]:
    """Each learner's shuffle seed, and the validation rows, drawn in scikit-learn's order."""
    random = shuffling.generator(state)
    if count == 1:
        shuffling.draw_seed(random)
    validation, seeds = split and split(), random.randint(shuffling.SEED_LIMIT, size=count).tolist()
    return seeds if count == 1 else [_seeds(seed, 1, None)[0][0] for seed in seeds], validation


_cached_seeds = shuffling.cached_if_seeded(_seeds)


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
        l1_ratio={"l2": 0.0, "l1": 1.0}.get(str(settings.penalty), float(settings.l1_ratio)),
        shrinks=settings.penalty != "l1",
        truncates=settings.penalty != "l2",
        min_scale=1e-6 if w.dtype == np.float32 else 1e-9,
        paid=np.zeros_like(w),
        totals=totals,
    )
