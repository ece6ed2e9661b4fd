"""Proving whether a plane separates two classes.

Write each row as a = y·(x, 1). Exactly one of two things is true. Either some plane v = (w, b) has
a·v > 0 on every row, or some weighted mean of rows is zero. Such rows and weights are a *witness*
that no plane exists. The solvers only propose a plane or a witness, and ``proofs`` decides.
"""

from rosenblatt.separability.result import Separability, Witness
from rosenblatt.separability.search import check_separability

__all__ = ["Separability", "Witness", "check_separability"]
