"""Summing the scores of dense rows in vector lanes, without changing a decision or a loss.

The plain sum is slow because each addition waits for the last. There are two ways round that.

- Spread the terms of one row over the lanes. That sum rounds differently, but by less than
  ``slack``. So it can prove that a row is right, and a row in any doubt goes to the plain loop.
- Give each lane a row of its own. Those sums are the plain ones, but they come late. That is soon
  enough for the loss of mistakes that a shortcut has proved by other means: see ``defer_loss``.
"""

import numpy as np

from rosenblatt.core.delta import DeltaRule
from rosenblatt.core.fast.prefetch import dense_row_ahead, fetch_lanes, touch_rows
from rosenblatt.core.jit import LANES, helper, lanes, round_like, unsigned
from rosenblatt.core.learner import Weights
from rosenblatt.core.primal import UpdateRule
from rosenblatt.core.rows import Vector, aligned_zeros, round_up

# The rows of a loss buffer's first tile. They have an entry for each waiting mistake.
_INTERCEPT = 0
_SIGN = 1
_EPOCH = 2
_DOT = 3


# One row over all the lanes


@helper
def vector_sum(
    X: np.ndarray, y: Vector, weights: Weights, rule: UpdateRule, rows: Vector, at: int
) -> int:
    """A lookahead that skips each row for which it proves ``y·score > margin``."""
    b = weights.b[0]
    margin = margin_to_prove(rule, b)
    while at < len(rows):
        i = rows[unsigned(at)]
        later = dense_row_ahead(X, rows, at)
        touch_rows(X, y, rows, at)
        sign = y[unsigned(i)]
        # Adding y·b keeps a lower bound a lower bound, because rounding is monotonic.
        lower_bound = _lower_bound_of_dot(X, i, sign, weights.w, later) + sign * b
        if not lower_bound > margin:  # a NaN proves nothing
            break
        at += 1
    return at


@helper
def vector_sign(
    X: np.ndarray, y: Vector, weights: Weights, rule: DeltaRule, rows: Vector, at: int
) -> int:
    """The same lookahead for the delta rule with a step function, whose margin is 0."""
    no_row_weights = y[:0]
    return vector_sum(X, y, weights, UpdateRule(rule.eta, 0.0, 1.0, no_row_weights), rows, at)


def as_primal(rule: UpdateRule | DeltaRule) -> tuple[UpdateRule, float]:
    """Restate a rule as the primal form's, and say which ``y`` is right at a score of exactly 0.

    In the primal form neither is, and that ``y`` is given as 0. The delta rule with a step function
    differs from it only in this, and in a loss of ½ for each mistake.
    """
    if isinstance(rule, UpdateRule):
        return rule, 0.0
    right_at_zero = 1.0 if rule.f == 1 else -1.0
    return UpdateRule(rule.eta, 0.0, 1.0, np.empty(0)), right_at_zero


@helper
def margin_to_prove(rule: UpdateRule, b: float) -> float:
    """Return the rule's margin, or NaN if ``b`` has overflowed, so that no row is proved right."""
    return rule.margin + (b - b)


@helper
def _lower_bound_of_dot(X: np.ndarray, i: int, y: float, w: Vector, later: int) -> float:
    """Return a number that ``y·dot(X, i, w)`` is not below, even rounded to float32; or NaN.

    Rows must have ``LANES`` entries or more. Meanwhile it starts loading row ``later``.
    """
    n_features = len(w)
    row_start = i * n_features
    later_start = later * n_features

    # The last vector overlaps the one before, since reading past the row would miss the cache.
    last = n_features - LANES
    overlap = -n_features & (LANES - 1)
    sums = lanes.without_first(products(X, row_start, w, last, LANES), overlap)
    sizes = lanes.magnitude(sums)
    for j in range(0, last, LANES):
        fetch_lanes(X, later_start + j)
        terms = products(X, row_start, w, j, LANES)
        sums = sums + terms
        sizes = sizes + lanes.magnitude(terms)
    fetch_lanes(X, later_start + last)
    lanes.prefetch(X, later_start + n_features - 1)

    dot = np.float64(lanes.total(sums))
    size = np.float64(lanes.total(sizes))
    return y * dot - slack(size, w)


@helper
def products(X: np.ndarray, row_start: int, w: Vector, j: int, count: int) -> lanes.Lanes:
    """Return up to ``count`` terms of ``w·x`` from column ``j``, for the row at that offset."""
    weights = lanes.load(w, j, count)
    x = lanes.load(X, row_start + j, count)
    return weights * lanes.convert(x, w.dtype)


@helper
def slack(size: float, w: Vector) -> float:
    """Bound how far ``w·x``, summed in any order, is from the plain sum. NaN means no bound.

    ``size`` is ``A = Σ|w·x|``. With ``d`` terms and unit roundoff ``u = eps/2``, a sum in any order
    is within ``d·u·A / (1 − d·u)`` of the true one, and underflow adds less than ``tiny`` a term.
    While ``d·eps < 1/16`` the result covers both sums. It also has room for the error in A itself,
    the plain sum's rounding to float32, and the rounding when the result is added. While A is below
    10³⁰ no score overflows, whatever the finite intercept.
    """
    terms = len(w) + 2
    limits = np.finfo(w.dtype)
    if not (size < 1e30 and terms * limits.eps < 1 / 16):
        return np.nan
    return terms * (2.0 * limits.eps * size + limits.tiny)


# One row in each lane


def loss_buffer(n_features: int) -> np.ndarray:
    """Make room for ``LANES`` mistakes to wait until their scores are summed side by side.

    The buffer is a stack of square tiles. The first holds each mistake's intercept, sign and epoch.
    The others hold the terms of ``w·x``, with a row for each mistake and a column for each term.
    """
    n_tiles = 1 + round_up(n_features, LANES) // LANES
    return aligned_zeros((n_tiles, LANES, LANES))


@helper
def put_terms(buffer: np.ndarray, waiting: int, j: int, terms: lanes.Lanes) -> None:
    """Store the terms from column ``j`` of a new mistake, after the ``waiting`` ones."""
    lanes.store(buffer, (LANES + j + waiting) * LANES, terms)


@helper
def defer_loss(
    buffer: np.ndarray, waiting: int, w: Vector, b: float, y: float, loss: Vector, epoch: int
) -> int:
    """Let the mistake whose terms have just been put wait too. Returns how many now wait.

    If that fills the buffer, their losses are added at once.
    """
    k = unsigned(waiting)
    buffer[0, _INTERCEPT, k] = b
    buffer[0, _SIGN, k] = y
    buffer[0, _EPOCH, k] = epoch
    if waiting + 1 < LANES:
        return waiting + 1
    flush_losses(buffer, LANES, w, loss)
    return 0


@helper
def flush_losses(buffer: np.ndarray, waiting: int, w: Vector, loss: Vector) -> None:
    """Add each waiting mistake's loss to ``loss[epoch]``. Of ``w``, only size and type matter."""
    dots = lanes.zeros(np.float64)
    for j in range(0, len(w), 2):  # two terms at a time; one past the last is 0
        tile_start = (LANES + (j & -LANES)) * LANES
        at = tile_start + (j & (LANES - 1))
        dots = dots + lanes.tile_column(buffer, at, 0)
        dots = dots + lanes.tile_column(buffer, at, 1)
    lanes.store(buffer, _DOT * LANES, dots)

    for k in range(unsigned(waiting)):
        score = round_like(w, buffer[0, _DOT, k]) + buffer[0, _INTERCEPT, k]
        epoch = unsigned(buffer[0, _EPOCH, k])
        loss[epoch] -= buffer[0, _SIGN, k] * score
