"""The state that a penalised run carries from call to call."""

import numpy as np

from rosenblatt.core import penalised
from rosenblatt.core.primal import LoopState, PassResult, UpdateRule, Weights
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset


class PenalisedLoop:
    def __init__(
        self,
        dataset: Dataset,
        settings: SklearnSettings,
        signs: np.ndarray,
        line: Weights,
        rule: UpdateRule,
    ) -> None:
        self._rows, self._signs, self._line, self._rule = dataset.rows, signs, line, rule
        w = line.w
        self._totals = np.zeros(5)
        self._totals[penalised.SCALE] = 1.0
        if w.any():
            from scipy.linalg import get_blas_funcs  # the BLAS whose rounding scikit-learn has

            dot, sum_of_sizes = get_blas_funcs(("dot", "asum"), (w,))
            self._totals[[penalised.SQUARED_NORM, penalised.L1_NORM]] = dot(w, w), sum_of_sizes(w)
        self.penalty = penalised.Penalty(
            alpha=float(settings.alpha),
            l1_ratio={"l2": 0.0, "l1": 1.0}.get(str(settings.penalty), float(settings.l1_ratio)),
            shrinks=settings.penalty != "l1",
            truncates=settings.penalty != "l2",
            smallest_scale=1e-6 if w.dtype == np.float32 else 1e-9,
            paid=np.zeros_like(w),
            totals=self._totals,
        )
        # A strong L2 penalty has to rescale all the weights often, however sparse the row.
        shrinkage = (1 - self.penalty.l1_ratio) * rule.eta * self.penalty.alpha
        rescaled = int(len(w) * min(1, shrinkage))
        self.rows_a_call = dataset.rows_a_call(work=4, besides=rescaled)

    def __call__(self, rows: np.ndarray, place: LoopState) -> PassResult:
        return penalised.penalised_pass(
            self._rows, self._signs, self._line, self._rule, self.penalty, rows, place
        )

    def take_objective(self) -> float:
        """The loss and penalties summed since this was last called."""
        objective = self._totals.item(penalised.OBJECTIVE)
        self._totals[penalised.OBJECTIVE] = 0.0
        return objective

    def finish(self) -> None:
        """Multiply the pending scale into the weights."""
        w = self._line.w
        w *= w.dtype.type(self._totals[penalised.SCALE])
