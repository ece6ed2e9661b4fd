"""Passes that leave the weights alone: the scores of many rows, and their weighted sum."""

from rosenblatt.core.jit import compiled, unsigned
from rosenblatt.core.rows import Number, Rows, Vector, add, score_of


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
