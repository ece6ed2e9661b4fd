"""Training on rows that come in batches, from disk or from a cluster's workers.

``one_pass`` learns from one batch. The caller chains or mixes such passes into an epoch, and
``TrainingState`` runs the epochs. A *learner* is a set of weights that stops by itself: the
averaged perceptron has one, and the primal form has one for each class against the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import AveragedSettings, PrimalSettings, Settings, has_probabilities
from rosenblatt.common.threads import in_order
from rosenblatt.core.directions import Directions
from rosenblatt.core.learner import Weights
from rosenblatt.errors import ScoreOverflowError, SettingError
from rosenblatt.features.units import Units
from rosenblatt.learning.dataset import Batch, Dataset, count_scores, directions_of, weight_unit
from rosenblatt.learning.epochs import (
    SEED_LIMIT,
    Convergence,
    Run,
    StopRule,
    can_cycle,
    check_overflow,
    draw_seed,
    generator,
    row_order,
    run_epochs,
)
from rosenblatt.learning.solvers.averaged import (
    AveragedTrainer,
    class_steps,
    first_intercepts,
    mean_squared_norm,
    overflow_in_epoch,
    row_steps,
)
from rosenblatt.learning.solvers.primal import PrimalSolver
from rosenblatt.learning.textbook import Arithmetic
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.linear_model import LinearModel
from rosenblatt.models.training_run import Fit, Outcome

BatchSettings = AveragedSettings | PrimalSettings

#: So many threads, each making a span's features, keep the one that learns from them busy.
_SPANS_AHEAD = 3


def check_batchable(settings: Settings, where: str) -> None:
    """Refuse settings that need all the rows at once. ``where`` is a phrase like "on a cluster"."""
    if isinstance(settings, AveragedSettings):
        return
    if not isinstance(settings, PrimalSettings):
        raise SettingError(
            "algorithm",
            "must be 'averaged' or 'primal' " + where + f", not {settings.algorithm!r}.",
        )
    _check_choice("order", settings.order, ("cyclic", "shuffle"), where)
    _check_choice("keep", settings.keep, ("last", "average"), where)
    _check_choice("exact", settings.exact, (False,), where)
    _check_choice("trace", settings.trace, (False,), where)


def _check_choice(name: str, value: object, allowed: tuple[object, ...], where: str) -> None:
    if value not in allowed:
        choices = " or ".join(map(repr, allowed))
        reason = f": {value!r} needs all the rows in one place."
        raise SettingError(name, f"must be {choices} " + where + reason)


def shuffles(settings: Settings) -> bool:
    """Whether each epoch takes the rows in a new order."""
    if isinstance(settings, AveragedSettings):
        return settings.shuffle
    assert isinstance(settings, PrimalSettings)
    return settings.order != "cyclic"


def _averages(settings: BatchSettings) -> bool:
    return isinstance(settings, AveragedSettings) or settings.keep == "average"


@dataclass(frozen=True)
class BatchConstants:
    """What stays the same in every pass of one fit."""

    settings: BatchSettings
    n_classes: int
    mean_squared_norm: float
    #: For the averaged perceptron, how far a row of each class moves the weights.
    class_steps: np.ndarray
    #: For the averaged perceptron, each score's intercept before training.
    first_intercepts: np.ndarray | float
    #: The sample weight that stands for one visit.
    weight_unit: float
    #: Their features take much memory, so they are worked out for a few rows at a time.
    units: Units | None = None
    directions: Directions | None = None


def constants_for(
    settings: Settings,
    classes: np.ndarray,
    counts: np.ndarray,
    squares: float,
    layout: TableLayout | None = None,
    step: float = 1.0,
    totals: np.ndarray | None = None,
    typical_label: float = 0.0,
) -> BatchConstants:
    """The rules of a fit, from the totals of all its batches.

    ``counts`` says how many rows each class has, and ``totals`` what they weigh, if they have
    sample weights. ``squares`` is the weighted sum of the rows' squared norms, without the units'
    features. ``step`` scales every step of the averaged perceptron. The intercept for a
    quantity starts at ``typical_label``.
    """
    assert isinstance(settings, BatchSettings)
    if totals is None:
        totals = counts
    n_rows = int(counts.sum())
    total_weight = float(totals.sum())
    unit = weight_unit(total_weight, n_rows)
    norm = 0.0
    intercepts: np.ndarray | float = 0.0
    steps = np.ones(len(counts))
    if isinstance(settings, AveragedSettings):
        norm = mean_squared_norm(squares, total_weight)
        steps = class_steps(settings.class_weight, classes, totals)
        n_visits = max(n_rows, int(total_weight / unit))
        intercepts = first_intercepts(settings, totals * steps, n_visits)
        if not len(classes) and settings.fit_intercept:
            intercepts = typical_label
    units = layout.units if layout else None
    if units:
        norm += units.mean_squared_norm
    directions = directions_of(layout) if layout else None
    return BatchConstants(
        settings, len(classes), norm, steps * step, intercepts, unit, units, directions
    )


@dataclass(frozen=True)
class BatchResult:
    """What a pass did. Each of the three counts has an entry for each learner."""

    #: There is a column for each score, and the last row holds the intercepts.
    weights: np.ndarray
    #: The sum of the weights after each visit. It is empty where no average is wanted.
    sums: np.ndarray
    mistakes: np.ndarray
    updates: np.ndarray
    loss: np.ndarray

    def then(self, later: "BatchResult") -> "BatchResult":
        """Chain this pass with one that started where it ended."""
        return self._add_totals(later, later.weights)

    def beside(self, other: "BatchResult") -> "BatchResult":
        """Mix two passes that had the same start, in proportion to their updates."""
        share = other.updates / np.maximum(self.updates + other.updates, 1)
        with np.errstate(all="ignore"):
            mixed = self.weights * (1 - share)
            mixed += other.weights * share
        return self._add_totals(other, mixed)

    def _add_totals(self, other: "BatchResult", weights: np.ndarray) -> "BatchResult":
        with np.errstate(all="ignore"):  # overflow is looked for at the epoch's end
            return BatchResult(
                weights=weights,
                sums=self.sums + other.sums,
                mistakes=self.mistakes + other.mistakes,
                updates=self.updates + other.updates,
                loss=self.loss + other.loss,
            )


def one_pass(
    batch: Batch, constants: BatchConstants, weights: np.ndarray, learning: np.ndarray, seed: int
) -> BatchResult:
    """Visit each row once, for the learners that are still ``learning``. No argument is changed."""
    if constants.units is None:
        return _pass(batch, constants, weights, learning, seed)
    if shuffles(constants.settings):
        order = np.random.RandomState(seed).permutation(len(batch))
    else:
        order = np.arange(len(batch))
    add_units = constants.units.adder(len(batch))

    def with_units(span: slice) -> Batch:
        rows = batch.take(order[span])
        return replace(rows, X=add_units(rows.X))

    total = None
    for rows in in_order(with_units, constants.units.spans(len(batch)), _SPANS_AHEAD):
        latest = _pass(rows, constants, weights, learning, seed)
        total = latest if total is None else total.then(latest)
        weights = total.weights
    assert total is not None
    return total


def _pass(
    batch: Batch, constants: BatchConstants, weights: np.ndarray, learning: np.ndarray, seed: int
) -> BatchResult:
    """One pass over rows that have all their features."""
    dataset = batch.as_dataset(constants.n_classes)
    if isinstance(constants.settings, PrimalSettings):
        return _primal_pass(dataset, constants.settings, weights, learning, seed)

    dataset = dataset.with_weights_over(constants.weight_unit)
    dataset = replace(dataset, directions=constants.directions)
    start = Weights.unstack(_trainer_layout(weights), averages=True)
    trainer = AveragedTrainer(constants.settings, start, constants.mean_squared_norm, seed)
    outcome = trainer.train(dataset, row_steps(dataset, constants.class_steps), 1, Progress())
    with np.errstate(all="ignore"):
        sums = dataset.n_rows * trainer.weights.mean(trainer.visits).stacked()
    return BatchResult(
        weights=trainer.weights.stacked().reshape(weights.shape),
        sums=sums.reshape(weights.shape),
        mistakes=outcome.mistakes,
        updates=np.array([outcome.updates]),
        loss=outcome.loss,
    )


def _trainer_layout(weights: np.ndarray) -> np.ndarray:
    """``AveragedTrainer`` keeps a single score's weights as a vector, not as a column."""
    return weights[:, 0] if weights.shape[1] == 1 else weights


def _primal_pass(
    dataset: Dataset, settings: PrimalSettings, weights: np.ndarray, learning: np.ndarray, seed: int
) -> BatchResult:
    result = BatchResult(
        weights=weights.copy(),
        sums=np.zeros(weights.shape if _averages(settings) else 0),
        mistakes=np.zeros(len(learning), int),
        updates=np.zeros(len(learning), int),
        loss=np.zeros(len(learning)),
    )
    solver = PrimalSolver(dataset, settings, Progress())
    solver.data.max_passes = int(learning.sum())
    for k in np.flatnonzero(learning).tolist():
        learner = solver.learner(dataset.positive_classes[k], weights[:, k])
        order = row_order(dataset.n_rows, seed if shuffles(settings) else None)
        outcome = Run(learner, order, StopRule(), Progress()).train(1)
        result.weights[:, k] = learner.weights.stacked()
        if _averages(settings):
            # On paper this is the number of rows times the mean, but it rounds differently.
            lag = np.append(learner.weights.lag, learner.weights.b[1])
            with np.errstate(all="ignore"):
                result.sums[:, k] = dataset.n_rows * result.weights[:, k] - lag
        result.mistakes[k] = outcome.mistakes[0]
        result.updates[k] = outcome.updates
        result.loss[k] = outcome.loss[0]
    return result


@dataclass
class TrainingState:
    """Where a fit on batches stands between epochs. It is plain data, which a checkpoint holds."""

    seed: int
    #: How many rows an epoch has.
    rows: int
    #: These two are laid out as in ``BatchResult``.
    weights: np.ndarray
    sums: np.ndarray
    #: For each learner, how many rows it has visited.
    visits: np.ndarray
    #: For each learner, why it stopped, or None while it goes on.
    reasons: list[str | None]
    #: For each learner, the hashes of its earlier weights, or None where it cannot cycle.
    seen: list[dict[str, None] | None]
    updates: int = 0
    #: These two have an entry for each epoch.
    mistakes: list[int] = field(default_factory=list)
    loss: list[float] = field(default_factory=list)

    @classmethod
    def start(cls, constants: BatchConstants, rows: int, features: int) -> "TrainingState":
        """The state before the first epoch. ``features`` does not count those of the units."""
        settings = constants.settings
        if constants.units:
            features += constants.units.n_features
        n_scores = count_scores(constants.n_classes)
        random = generator(settings.random_state)
        weights = np.zeros((features + 1, n_scores))
        weights[-1] = constants.first_intercepts
        n_learners = 1
        if isinstance(settings, PrimalSettings):
            n_learners = n_scores
            weights[:] = Arithmetic(settings).start("coef_init", features, n_scores, random).T
        state = cls(
            seed=draw_seed(random) if shuffles(settings) else 1,
            rows=rows,
            weights=weights,
            sums=np.zeros(weights.shape if _averages(settings) else 0),
            visits=np.zeros(n_learners, np.int64),
            reasons=[],
            seen=[{} if can_cycle(settings) else None for _ in range(n_learners)],
        )
        # This notes the starting weights, since a return to them is a cycle too.
        state.reasons = [state._stop_reason_of(k, is_clean=False) for k in range(n_learners)]
        return state

    @property
    def epochs(self) -> int:
        return len(self.mistakes)

    @property
    def learning(self) -> np.ndarray:
        """For each learner, whether it still goes on."""
        return np.array([reason is None for reason in self.reasons])

    def seed_of(self, batch: int) -> int:
        """A seed for one batch in the next epoch, whoever runs it and whenever."""
        bits = np.random.SeedSequence([self.seed, self.epochs, batch]).generate_state(1)[0]
        return 1 + int(bits) % (SEED_LIMIT - 1)

    def run(
        self,
        constants: BatchConstants,
        epoch: Callable[["TrainingState"], BatchResult],
        after: Callable[["TrainingState"], None],
    ) -> Fit:
        """Call ``epoch`` and then ``after``, until every learner has a reason to stop."""

        def advance(max_epochs: int) -> int:
            try:
                self._end_epoch(epoch(self), constants.settings)
            except ScoreOverflowError:  # a pass does not know which epoch it belongs to
                raise overflow_in_epoch(self.epochs + 1) from None
            return 1

        epochs_left = constants.settings.max_iter - self.epochs
        reason = run_epochs(advance, self._stop_reason, epochs_left, lambda: after(self))
        return self._fit(constants, reason)

    def _end_epoch(self, result: BatchResult, settings: BatchSettings) -> None:
        """Take in an epoch's result, and decide which learners stop."""
        learning = self.learning
        self.weights = result.weights
        with np.errstate(all="ignore"):
            self.sums = self.sums + result.sums
        check_overflow("in the weights", self.weights, self.sums)
        self.visits = self.visits + self.rows * learning
        self.updates += int(result.updates.sum())
        self.mistakes.append(int(result.mistakes.sum()))
        self.loss.append(float(result.loss.sum()))

        is_last = self.epochs >= settings.max_iter
        # Probabilities go on improving after the last mistake, so they use all their epochs.
        may_converge = is_last or not has_probabilities(settings)
        for k in np.flatnonzero(learning).tolist():
            is_clean = may_converge and not result.mistakes[k]
            self.reasons[k] = self._stop_reason_of(k, is_clean)
            if is_last and self.reasons[k] is None:
                self.reasons[k] = "max_iter"

    def _stop_reason_of(self, learner: int, is_clean: bool) -> str | None:
        """Whether a learner has converged or is in a cycle. Its weights are noted as seen."""
        weights = self.weights[:, learner] + 0.0  # this turns -0.0 into 0.0, so that repeats match
        return Convergence(self.seen[learner], bytes.hex).judge(is_clean, weights)

    def _stop_reason(self) -> str | None:
        """Once all learners have stopped, the reason of the first that did not converge."""
        if self.learning.any():
            return None
        failures = (reason for reason in self.reasons if reason != "converged")
        return next(failures, "converged")

    def _fit(self, constants: BatchConstants, stop_reason: str) -> Fit:
        weights = self.sums / self.visits if self.sums.size else self.weights
        coef = weights[:-1].T.copy()
        intercept = weights[-1].copy()
        outcome = Outcome(stop_reason, self.updates, np.array(self.mistakes), np.array(self.loss))
        if isinstance(constants.settings, PrimalSettings):
            return Fit(LinearModel(coef, intercept), outcome)

        # The fit stores a trainer's state, so that ``partial_fit`` can go on from it.
        visits = int(self.visits[0])
        last = _trainer_layout(self.weights)
        lag = _trainer_layout(visits * self.weights - self.sums)
        trainer = AveragedTrainer(
            settings=constants.settings,
            weights=Weights(last[:-1], np.stack([last[-1], lag[-1]]), lag[:-1]),
            mean_squared_norm=constants.mean_squared_norm,
            shuffle_state=self.seed_of(0),
            visits=visits,
        )
        model = LinearModel(coef, intercept, constants.settings.activation)
        return Fit(model, outcome, trainer.state())
