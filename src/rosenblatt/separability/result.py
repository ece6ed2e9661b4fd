"""The answer of ``check_separability``, with the certificate that proves it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from rosenblatt.common.notation import Columns, frame_of, html_table, numbered

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Witness:
    """Rows whose two classes have a weighted mean in common, which no plane can put on both sides.

    ``rows`` ascend and count from 0. ``weights`` are positive and sum to 1, and
    ``Σ weight·y·(x, 1) = 0`` exactly.

    >>> from rosenblatt.separability import check_separability
    >>> check_separability([[0], [1], [3]], ["out", "in", "out"]).witness
    Witness(rows=[0, 1, 2], weights=[1/3, 1/2, 1/6])
    """

    rows: list[int]
    weights: list[Fraction]

    def __repr__(self) -> str:
        weights = ", ".join(map(_short_text, self.weights))
        return f"Witness(rows={self.rows}, weights=[{weights}])"


def _short_text(weight: Fraction) -> str:
    # A weight can run to thousands of digits, which Python refuses to print.
    if weight.denominator < 10**20:
        return str(weight)
    return f"≈{float(weight):.6g}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Separability:
    """What ``check_separability`` proved.

    Attributes
    ----------
    separable : bool or None
        ``None`` when neither answer could be proved.
    coef : ndarray of shape (n_features,), or None
    intercept : float or None
        The widest plane, with ``‖(coef, intercept)‖ = 1`` up to rounding. The later class in
        sorted order is on its positive side.
    margin : float or None
        ``min y·(coef·x + intercept) / ‖(coef, intercept)‖`` for that very plane, rounded down.
    radius : float
        ``max ‖(x, 1)‖``, rounded up.
    mistake_bound : float or None
        Novikoff's bound on updates, ``(radius / margin)²``, rounded up.
    witness : Witness or None
        The proof that no plane separates the classes.
    reason : str or None
        Why ``separable`` is ``None``, or why a separating plane may not be the widest.
    timed_out : bool
        Whether that reason is the time limit.

    >>> from rosenblatt.separability import check_separability
    >>> answer = check_separability([[-1], [1]], [0, 1])
    >>> answer.separable, round(answer.margin, 9), round(answer.mistake_bound, 9)
    (True, 1.0, 2.0)
    """

    separable: bool | None
    coef: np.ndarray | None = None
    intercept: float | None = None
    margin: float | None = None
    radius: float
    mistake_bound: float | None = None
    witness: Witness | None = None
    reason: str | None = None
    timed_out: bool = False

    def to_frame(self) -> "pandas.DataFrame":
        """As a pandas frame: a line for each row of a witness, or else one line with the plane."""
        return frame_of(self._columns())

    def _repr_html_(self) -> str:
        verdicts = {
            True: "Separable: y·(w·x + b) ≥ margin on every row. ",
            False: "Not separable: Σ weight·y·(x, 1) = 0 on these rows, which count from 0.",
            None: "Undecided. ",
        }
        return html_table(self._columns(), verdicts[self.separable] + (self.reason or ""))

    def _columns(self) -> Columns:
        if self.witness:
            return {"row": self.witness.rows, "weight": self.witness.weights}
        plane = numbered("w", None if self.coef is None else self.coef[None])
        figures: Columns = {
            "b": [self.intercept],
            "margin": [self.margin],
            "radius": [self.radius],
            "mistake_bound": [self.mistake_bound],
        }
        return plane | figures
