"""Passes that leave the weights alone: many rows' scores, weighted sum, and squared norms."""

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.rows import Number, Rows, Vector, add, entries, entry, score_of


@compiled
def score_rows(X: Rows, start: int, stop: int, w: Vector, b: Number, scores: Vector) -> None:
    for i in range(unsigned(start), unsigned(stop)):
        scores[i] = score_of(X, i, w, b)


@compiled
def add_rows(X: Rows, start: int, stop: int, steps: Vector, total: Vector) -> None:
    """``total += Σ steps[i]·x_i``, row after row."""
    for i in range(unsigned(start), unsigned(stop)):
        if steps[i] != 0:
            add(X, i, steps[i], total)


@compiled
def square_rows(X: Rows, start: int, stop: int, norms: Vector) -> None:
    """Each row's ``x·x``, summed left to right."""
    for i in range(unsigned(start), unsigned(stop)):
        norm = 0.0
        for k in entries(X, i):
            x = 1.0 * entry(X, i, k)[1]  # a float64, whatever the row holds
            norm += x * x
        norms[i] = norm
