"""A screen for few rows and many epochs: keep every row's margin, and move them all at an update.

With ``x̂ = (x, 1)``, ``R = max ‖x̂‖``, ``W ≥ ‖(w, b)‖`` and unit roundoff ``u = eps/2``, a kept
margin starts within ``2(d + 1)·u·R·W`` of the plain loop's: both are sums of the same terms. An
update by ``σ·x̂`` raises ``W`` by ``|σ|·R``, and can widen the gap by:

- ``u·R·(W + |σ|·R)`` from rounding the weights, and as much from rounding the kept margin;
- ``(d + 1)·u·|σ|·R²`` from the Gram entry, and as much from the plain loop's larger terms.

``drift`` is at least twice the total, which covers terms in ``u²`` and its own rounding. Underflow
is lost in it because ``R ≥ 1`` and ``W ≥ 10⁻¹⁰⁰``. Near overflow it is infinite: nothing is proved.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled_for, unsigned
from rosenblatt.core.rows import Rows, Vector, add
from rosenblatt.core.screen import next_in_doubt, note_update

_EPS = float(np.finfo(np.float64).eps)
_DRIFT, _REACH = range(2)


class KeptMargins(NamedTuple):
    gram: Vector  # [k, i]: how far a step of 1 along row k moves the margin of row i
    margins: Vector
    radius: float
    bounds: Vector  # the drift, and W


def margin_gram(X: Rows, y: Vector, intercept_rate: float) -> Vector:
    """For dense float64 rows, and a rate from 0 to 1."""
    with np.errstate(all="ignore"):
        return (X @ X.T + intercept_rate) * y


def keep_margins(X: Rows, y: Vector, w: Vector, b: float, gram: Vector) -> KeptMargins:
    """Start from fresh margins. From here on the screen must see every update."""
    with np.errstate(all="ignore"):
        radius = float(np.sqrt(np.abs(gram.diagonal()).max() + 1))
        reach = np.sqrt(w @ w + b * b) + 1e-100
        drift = 2 * _EPS * (len(w) + 2) * radius * reach if radius * reach < 1e300 else np.inf
        return KeptMargins(gram, y * (X @ w + b), radius, np.array([drift, reach]))


@compiled_for(KeptMargins, note_update)
def _note_update(kept: KeptMargins, i: int, step: float, w: Vector) -> None:
    add(kept.gram, i, step, kept.margins)
    bounds, length = kept.bounds, abs(step) * kept.radius
    bounds[_REACH] += length
    bounds[_DRIFT] += 2 * _EPS * kept.radius * (bounds[_REACH] + (len(w) + 2) * length)
    if not kept.radius * bounds[_REACH] < 1e300:
        bounds[_DRIFT] = np.inf


@compiled_for(KeptMargins, next_in_doubt)
def _next_in_doubt(
    kept: KeptMargins, X: Rows, y: Vector, w: Vector, b: float, margin: float, rows: Vector, at: int
) -> int:
    margins, enough = kept.margins, margin + kept.bounds[_DRIFT]
    while at < len(rows) and margins[unsigned(rows[unsigned(at)])] > enough:
        at += 1
    return at
