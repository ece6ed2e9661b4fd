"""Proving whether a plane separates two classes.

Write each row as a = y·(x, 1). Either some v = (w, b) has a·v > 0 on every row, or a weighted
mean of rows is zero, and never both. Solvers propose one or the other; only ``proofs`` decides.
"""

from rosenblatt.separability.check import check_separability
from rosenblatt.separability.result import Separability, Witness

__all__ = ["Separability", "Witness", "check_separability"]
