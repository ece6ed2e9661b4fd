"""Putting together the quickest loop for a learner. Every threshold for a shortcut is here."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.delta import delta_pass
from rosenblatt.core.directions import DirectedRule
from rosenblatt.core.dual import dual_pass
from rosenblatt.core.fast.delayed_updates import DelayedUpdates, DotKernel
from rosenblatt.core.fast.many_epochs import (
    Epochs,
    EpochsResult,
    all_classes,
    idle_epochs,
    repeated,
)
from rosenblatt.core.fast.margin_cache import MarginCacheLoop
from rosenblatt.core.fast.prefetch import prefetch
from rosenblatt.core.fast.quantized import MAX_CLASSES, MAX_FEATURES, QuantizedLoop
from rosenblatt.core.fast.vector_sum import vector_sign, vector_sum
from rosenblatt.core.identity import IdentityRule
from rosenblatt.core.jit import JIT_IS_DISABLED, LANES, compiled, helper, interpreted, unsigned
from rosenblatt.core.learner import (
    NO_UPDATE_LIMIT,
    Learner,
    Loop,
    LoopState,
    PassResult,
    SharedRows,
    Weights,
)
from rosenblatt.core.logistic import LogisticRule
from rosenblatt.core.primal import primal_pass
from rosenblatt.core.rows import Rows, Vector

#: The processor fetches rows in file order by itself, and narrower rows gain nothing from vectors.
_MIN_FEATURES_IN_FILE_ORDER = 32
#: Smaller data stays in the processor's nearer caches.
_MIN_PREFETCHED_BYTES = 256 << 10

#: Smaller data stays in the processor's last cache.
_MIN_QUANTIZED_BYTES = 16 << 20
# A shorter row arrives from memory about as soon as its quantized copy would.
_MIN_QUANTIZED_ROW_BYTES_SHUFFLED = 512
_MIN_QUANTIZED_ROW_BYTES_IN_FILE_ORDER = 2048
#: Making the copy costs one or two passes.
_MIN_QUANTIZED_PASSES = 4

#: Most fits end within this many epochs, and so never have to compile a loop over epochs.
_EPOCHS_ONE_BY_ONE = 32
#: The default model may choose this many times as many.
_PATIENCE_OF_THE_DEFAULT = 10
_MIN_EPOCHS_PER_CALL = 16
_MAX_EPOCHS_PER_CALL = 1 << 16
_MAX_ROWS_FOR_ALL_CLASSES = 64

#: The Gram matrix of this many rows takes 4 MB.
_MAX_CACHED_MARGINS = 1024
_CACHED_VISITS_PER_CALL = 8_000_000

#: Narrower rows are so cheap that cached Gram rows win. A tile of wider ones is too large.
_DELAYED_FEATURES = range(16, 20_000)
_MIN_DELAYED_DENSITY = 0.02


class EpochsLoop(NamedTuple):
    """A loop over whole epochs, and the most that it may run in one call."""

    run: Callable[[Epochs], EpochsResult]
    max_epochs: int


class EpochsSelector:
    """Chooses a loop over whole epochs as a run goes on, since only a long run gains from one."""

    def __init__(self, learner: Learner, one_pass: Callable[..., PassResult]) -> None:
        self._learner = learner
        self._one_pass = one_pass
        self._margin_cache: MarginCacheLoop | None = None

    def select(self, epoch: int, mistakes: int) -> EpochsLoop | None:
        """Choose for a run whose latest epoch had these mistakes. None means one epoch a call."""
        learner = self._learner
        if mistakes == 0 and learner.loop is primal_pass:
            return EpochsLoop(idle_epochs, _MAX_EPOCHS_PER_CALL)

        n_rows = len(learner.y)
        max_epochs = learner.data.rows_a_call // n_rows
        patience = _EPOCHS_ONE_BY_ONE
        if isinstance(learner.rule, LogisticRule | IdentityRule | DirectedRule):
            patience *= _PATIENCE_OF_THE_DEFAULT
        if epoch < patience or max_epochs < _MIN_EPOCHS_PER_CALL:
            return None

        if _is_dense_plane(learner) and _gains_from_cached_margins(learner, epoch, mistakes):
            if self._margin_cache is None:
                self._margin_cache = MarginCacheLoop(learner)
            max_epochs = _CACHED_VISITS_PER_CALL // n_rows
            return EpochsLoop(self._margin_cache, min(max_epochs, _MAX_EPOCHS_PER_CALL))

        loop = partial(repeated(learner.loop, self._one_pass), *learner.arguments)
        return EpochsLoop(loop, min(max_epochs, _MAX_EPOCHS_PER_CALL))


def select_loops(learner: Any, is_shuffled: bool) -> tuple[Loop, EpochsSelector | None]:
    """Return a ``Learner``'s quickest loop over rows, and what chooses its loops over epochs.

    The dual form's learner must also have the attributes ``kernel`` and ``delayed``.
    """
    is_interpreted = inspect.isfunction(learner.loop)
    if is_interpreted:
        return learner.visit, None

    if learner.loop is dual_pass:
        if _gains_from_delay(learner.data.X, len(learner.y), learner.kernel):
            learner.delayed = DelayedUpdates(learner, learner.kernel)
            return learner.delayed, None
        return learner.visit, EpochsSelector(learner, dual_pass)

    loop = _select_lookahead(learner, is_shuffled)
    one_pass: Loop = partial(loop, *learner.arguments)
    if _is_dense_plane(learner) and _gains_from_quantizing(learner, is_shuffled):
        one_pass = QuantizedLoop(learner, one_pass)
    return one_pass, EpochsSelector(learner, loop)


def select_all_classes(data: SharedRows, n_learners: int) -> Callable[..., PassResult] | None:
    """Return a loop that does a whole tiny fit in one call, or None.

    Ask only for the primal form, where all the learners have the same rule.
    """
    is_one_epoch_each = n_learners > 1 and data.max_passes == n_learners
    max_rows = min(_MAX_ROWS_FOR_ALL_CLASSES, data.rows_a_call // n_learners)
    if is_one_epoch_each and len(data.labels) <= max_rows and not JIT_IS_DISABLED:
        return all_classes
    return None


def _select_lookahead(learner: Learner, is_shuffled: bool) -> Callable[..., PassResult]:
    """Return the learner's loop with the lookahead that suits its rows, if any does."""
    plain = learner.loop
    X = learner.data.X
    if not isinstance(X, np.ndarray):
        is_small = X.data.nbytes + X.indices.nbytes < _MIN_PREFETCHED_BYTES
        return plain if is_small else with_lookahead(plain, prefetch)

    n_features = X.shape[1]
    if not is_shuffled and n_features < _MIN_FEATURES_IN_FILE_ORDER:
        return plain
    if plain is primal_pass and n_features >= LANES:
        return with_lookahead(plain, vector_sum)
    if plain is delta_pass and n_features >= LANES:
        return with_lookahead(plain, vector_sign)
    if X.nbytes >= _MIN_PREFETCHED_BYTES:
        return with_lookahead(plain, prefetch)
    return plain


@cache
def with_lookahead(
    plain: Callable[..., PassResult], look: Callable[..., int]
) -> Callable[..., PassResult]:
    """Compile a loop in which ``look`` hands the ``plain`` loop its rows, one at a time.

    ``look(X, y, weights, rule, rows, at)`` is a *lookahead*. It returns the first position in
    ``rows``, from ``at`` on, that the plain loop has to visit. ``prefetch`` skips no row, and
    ``vector_sum`` skips those that it proves right.
    """
    inlined = helper(interpreted(plain))

    def loop(
        X: Rows, y: Vector, weights: Weights, rule: tuple, rows: Vector, state: LoopState
    ) -> PassResult:
        visits, loss, max_updates = state
        mistakes = 0
        updates = 0
        at = 0
        while at < len(rows) and updates != max_updates:
            at = look(X, y, weights, rule, rows, at)
            if at == len(rows):
                break
            one_row = (rows[unsigned(at)],)
            row_state = (visits + at, loss, NO_UPDATE_LIMIT)
            result = inlined(X, y, weights, rule, one_row, row_state)
            _, new_mistakes, new_updates, loss, overflowed = result
            if overflowed:
                return at, mistakes, updates, loss, True
            mistakes += new_mistakes
            updates += new_updates
            at += 1
        return at, mistakes, updates, loss, False

    return compiled(loop, f"{plain.__name__}_with_{look.__name__}")


def _is_dense_plane(learner: Learner) -> bool:
    """Whether it judges dense rows only by the side of one plane that they lie on."""
    return isinstance(learner.data.X, np.ndarray) and learner.loop in (primal_pass, delta_pass)


def _gains_from_quantizing(learner: Learner, is_shuffled: bool) -> bool:
    X = learner.data.X
    if is_shuffled:
        min_row_bytes = _MIN_QUANTIZED_ROW_BYTES_SHUFFLED
    else:
        min_row_bytes = _MIN_QUANTIZED_ROW_BYTES_IN_FILE_ORDER
    return (
        X.nbytes >= max(_MIN_QUANTIZED_BYTES, min_row_bytes * len(X))
        and learner.data.max_passes >= _MIN_QUANTIZED_PASSES
        and X.shape[1] <= MAX_FEATURES
        and learner.positive_class < MAX_CLASSES
    )


def _gains_from_cached_margins(learner: Learner, epoch: int, mistakes: int) -> bool:
    """Whether the run is long enough to pay for the Gram matrix, and its mistakes few enough.

    The matrix costs about as many plain epochs as there are rows. An update then costs about 1/16
    of what one column does in a plain epoch.
    """
    n_rows, n_features = learner.data.X.shape
    return (
        learner.weights.w.dtype == np.float64
        and n_rows <= min(epoch, _MAX_CACHED_MARGINS)
        and mistakes < 16 * n_features + 50
    )


def _gains_from_delay(X: Rows, n_rows: int, kernel: DotKernel | None) -> bool:
    if kernel is None or kernel.n_features not in _DELAYED_FEATURES:
        return False
    if isinstance(X, np.ndarray):
        return True
    n_entries = X.indptr[-1]
    return n_entries >= _MIN_DELAYED_DENSITY * n_rows * kernel.n_features
