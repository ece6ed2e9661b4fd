"""When margins are worth keeping, and the arrays that keep them."""

import numpy as np

from rosenblatt.core.fast.alignment import aligned_zeros, blank_ledger, round_up
from rosenblatt.core.fast.many_epochs import Epochs
from rosenblatt.core.fast.margin_cache import UNITS, MarginCache, kept_pass
from rosenblatt.core.jit.lanes import LANES
from rosenblatt.core.primal import UpdateRule, Weights
from rosenblatt.core.rows import Rows
from rosenblatt.training.history import History

_MAX_ROWS = 1024  # their Gram matrix then takes 4 MB
_VISITS_A_CALL = 8_000_000
_MAX_EPOCHS_A_CALL = 1 << 16


def is_worth_keeping(X: Rows, history: History) -> bool:
    """The Gram matrix costs about one epoch a row, and an update 1/16 of a column of an epoch."""
    return (
        isinstance(X, np.ndarray)
        and X.dtype == np.float64
        and len(X) <= min(history.epoch, _MAX_ROWS)
        and history.mistakes[-1] < 16 * X.shape[1] + 50
    )


class KeptLoop:
    def __init__(self, X: np.ndarray, y: np.ndarray, line: Weights, rule: UpdateRule) -> None:
        self._X, self._y, self._line = X, y, line
        self.epochs_a_call = min(_VISITS_A_CALL // len(X), _MAX_EPOCHS_A_CALL)
        (count, columns), (height, width) = X.shape, round_up(np.array(X.shape), LANES)
        gram, margins = aligned_zeros((count, height), np.int32), aligned_zeros((height,), np.int32)
        rows, w, ledger = (
            aligned_zeros((count, width)),
            aligned_zeros((width,)),
            blank_ledger(width),
        )
        rows[:, :columns] = X
        with np.errstate(all="ignore"):
            steps = rule.eta * y * (rule.row_weights if len(rule.row_weights) else 1.0)
            steps[(rule.intercept_rate == 0) & ~X.any(axis=1)] = 0
            dots = X @ X.T
            radius = float(np.sqrt(dots.diagonal().max() + 1)) * 1.000001
            unit = max(float(np.abs(steps).max()), 1e-100) * radius * radius / UNITS
            if np.isfinite(unit):  # else the drift proves nothing, and the entries go unread
                gram[:, :count] = np.rint(steps[:, None] * (dots + rule.intercept_rate) * y / unit)
        self._kept = MarginCache(
            gram, margins, rows, w, ledger, steps, rule.intercept_rate, radius, unit
        )

    def __call__(self, epochs: Epochs) -> tuple[int, int, bool]:
        w, padded = self._line.w, self._kept.w
        padded[: len(w)] = w
        result = kept_pass(self._X, self._y, self._line, epochs, self._kept)
        w[:] = padded[: len(w)]
        epochs.objective[:] = epochs.loss
        return result
