"""Which shortcuts a learner gets. All the thresholds are here."""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from rosenblatt.core.delta import delta_pass
from rosenblatt.core.dual import dual_pass
from rosenblatt.core.fast.all_classes import all_classes
from rosenblatt.core.fast.delayed_updates import DelayedUpdates, DotKernel
from rosenblatt.core.fast.lookahead import with_lookahead
from rosenblatt.core.fast.many_epochs import Epochs, EpochsResult, idle_epochs, repeated
from rosenblatt.core.fast.margin_cache import MarginCacheLoop
from rosenblatt.core.fast.prefetch import prefetch
from rosenblatt.core.fast.quantized import MAX_CLASSES, MAX_FEATURES, QuantizedLoop
from rosenblatt.core.fast.sparse_sum import sparse_sum
from rosenblatt.core.fast.vector_sum import vector_sign, vector_sum
from rosenblatt.core.jit import LANES, call_shortcut, failed_shortcuts
from rosenblatt.core.learner import Learner, Loop, PassResult, SharedRows
from rosenblatt.core.primal import primal_pass
from rosenblatt.core.rows import Rows

# The processor fetches rows in file order by itself, and narrower ones gain nothing from vectors.
_MIN_FEATURES_IN_FILE_ORDER = 32
_MIN_PREFETCHED_BYTES = 256 << 10  # less stays in the processor's nearer caches
_MIN_QUANTIZED_BYTES = 16 << 20  # less stays in its last cache
# A shorter row arrives from memory about as soon as its copy: if shuffled, and in file order.
_MIN_QUANTIZED_ROW_BYTES = {True: 512, False: 2048}
_MIN_QUANTIZED_PASSES = 4  # making the copy costs one or two
_EPOCHS_ONE_BY_ONE = 32  # most fits end sooner, and so never compile a loop over epochs
_MIN_EPOCHS_A_CALL, _MAX_EPOCHS_A_CALL = 16, 1 << 16
_MAX_ROWS_FOR_ALL_CLASSES = 64
_MAX_CACHED_MARGINS = 1024  # their Gram matrix then takes 4 MB
_CACHED_VISITS_A_CALL = 8_000_000
# Narrower rows are so cheap that cached Gram rows win. A tile of wider ones is too large.
_DELAYED_FEATURES = range(16, 20_000)
_MIN_DELAYED_DENSITY = 0.02

#: From the epochs so far and the mistakes of the last: a loop over epochs, and how many it may run
#: in one call. None while they had better run one by one.
ManyEpochs = Callable[[int, int], tuple[Callable[[Epochs], EpochsResult], int] | None]


def select_loops(learner: Any, is_shuffled: bool) -> tuple[Loop, ManyEpochs | None]:
    """The quickest loops for a ``Learner``: over some rows, and over whole epochs."""
    plain, X, n_rows = learner.loop, learner.data.X, len(learner.y)
    if plain is dual_pass and _gains_from_delay(X, n_rows, learner.kernel):
        learner.delayed = DelayedUpdates(learner, learner.kernel)
        return learner.delayed, None
    if failed_shortcuts or isinstance(plain, FunctionType):  # which is interpreted
        return learner.visit, None

    is_dense = isinstance(X, np.ndarray)
    is_dense_plane = is_dense and plain in (primal_pass, delta_pass)
    if is_dense and not is_shuffled and X.shape[1] < _MIN_FEATURES_IN_FILE_ORDER:
        loop = plain
    elif is_dense_plane and X.shape[1] >= LANES:
        loop = with_lookahead(plain, vector_sum if plain is primal_pass else vector_sign)
    elif plain is primal_pass and not is_dense and _gains_from_sparse_sum(X, n_rows):
        loop = with_lookahead(plain, sparse_sum)
    elif plain is not dual_pass and not (is_dense and X.nbytes < _MIN_PREFETCHED_BYTES):
        loop = with_lookahead(plain, prefetch)
    else:
        loop = plain
    call = loop if loop is plain else partial(call_shortcut, loop)
    one_pass = learner.visit if plain is dual_pass else partial(call, *learner.arguments)
    if is_dense_plane and _gains_from_quantizing(learner, is_shuffled):
        one_pass = QuantizedLoop(learner, one_pass)
    epochs_a_call, margin_cache = learner.data.rows_a_call // n_rows, None

    def many_epochs(epoch: int, mistakes: int) -> Any:
        nonlocal margin_cache
        if mistakes == 0 and plain is primal_pass:
            return idle_epochs, _MAX_EPOCHS_A_CALL
        if epoch < _EPOCHS_ONE_BY_ONE or epochs_a_call < _MIN_EPOCHS_A_CALL:
            return None
        if is_dense_plane and _gains_from_cached_margins(learner, epoch, mistakes):
            margin_cache = margin_cache or MarginCacheLoop(learner)
            return margin_cache, min(_CACHED_VISITS_A_CALL // n_rows, _MAX_EPOCHS_A_CALL)
        repeat = partial(call_shortcut, repeated(plain, loop), *learner.arguments)
        return repeat, min(epochs_a_call, _MAX_EPOCHS_A_CALL)

    return one_pass, many_epochs


def select_all_classes(data: SharedRows, n_learners: int) -> Callable[..., PassResult] | None:
    """For the primal form with one rule for all its learners: a loop for the whole fit, or None."""
    is_one_epoch_each = 1 < n_learners == data.max_passes
    is_short = len(data.labels) <= min(_MAX_ROWS_FOR_ALL_CLASSES, data.rows_a_call // n_learners)
    return all_classes if is_one_epoch_each and is_short and not failed_shortcuts else None


def _gains_from_sparse_sum(X: Rows, n_rows: int) -> bool:
    return bool(X.data.nbytes >= _MIN_PREFETCHED_BYTES and len(X.data) >= LANES * n_rows)


def _gains_from_quantizing(learner: Learner, is_shuffled: bool) -> bool:
    X = learner.data.X
    return (
        X.nbytes >= max(_MIN_QUANTIZED_BYTES, _MIN_QUANTIZED_ROW_BYTES[is_shuffled] * len(X))
        and learner.data.max_passes >= _MIN_QUANTIZED_PASSES
        and X.shape[1] <= MAX_FEATURES
        and learner.positive_class < MAX_CLASSES
    )


def _gains_from_cached_margins(learner: Learner, epoch: int, mistakes: int) -> bool:
    """The Gram matrix costs about one epoch a row, and an update 1/16 of a column of an epoch."""
    n_rows, n_features = learner.data.X.shape
    return (
        learner.weights.w.dtype == np.float64
        and n_rows <= min(epoch, _MAX_CACHED_MARGINS)
        and mistakes < 16 * n_features + 50
    )


def _gains_from_delay(X: Rows, n_rows: int, kernel: DotKernel | None) -> bool:
    if not kernel or kernel.n_features not in _DELAYED_FEATURES:
        return False
    is_dense = isinstance(X, np.ndarray)
    return is_dense or X.indptr[-1] >= _MIN_DELAYED_DENSITY * n_rows * kernel.n_features
