"""The two ways to run a textbook loop: compiled on floats, or interpreted on rationals."""

import reprlib
from typing import Any

import numpy as np

from rosenblatt.core.jit import Function, interpreted
from rosenblatt.data.arrays import dense
from rosenblatt.errors import InputError, SettingError
from rosenblatt.training.problem import Problem

MOST_INTERPRETED_CELLS = 100_000_000


class Floats:
    exact = False
    dtype: Any = np.float64

    def number(self, value: Any) -> Any:
        return float(value)

    def array(self, values: Any) -> np.ndarray:
        return np.asarray(values, dtype=np.float64) + 0.0  # -0.0 would hide a repeated state

    def zeros(self, size: int) -> np.ndarray:
        return np.full(size, self.number(0), self.dtype)

    def rows(self, problem: Problem) -> Any:
        return problem.rows

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def loop(self, loop: Function) -> Function:
        return loop

    def public(self, values: Any) -> np.ndarray:
        """An array as users get it."""
        return np.asarray(values)

    def floats(self, values: np.ndarray) -> np.ndarray:
        return np.array(values, dtype=np.float64)

    def start(self, name: str, value: Any, shape: tuple[int, ...], random: Any) -> np.ndarray:
        """Starting weights from a number, an array or ``"random"``: uniform from 0 to 1."""
        if isinstance(value, str):
            value = random.random_sample(shape)
        try:
            given = np.asarray(dense(value))
            is_finite = given.dtype.kind in "biufO" and np.isfinite(given.astype(np.float64)).all()
        except (TypeError, ValueError, OverflowError):
            is_finite = False
        if not is_finite:
            raise SettingError(name, f"must be finite numbers, not {reprlib.repr(value)}.")
        if given.shape not in ((), shape[-1:], shape):
            raise SettingError(name, f"must be one number or of shape {shape}, not {given.shape}.")
        return np.broadcast_to(self.array(given), shape)


class InterpretedFloats(Floats):
    """For a callable activation, which cannot be compiled."""

    def rows(self, problem: Problem) -> Any:
        if problem.n_rows * problem.n_features > MOST_INTERPRETED_CELLS:
            raise InputError(
                f"A callable activation takes at most {MOST_INTERPRETED_CELLS:,} cells, and this "
                f"data has {problem.n_rows:,} × {problem.n_features:,}. Use a step function."
            )
        return dense(problem.X).astype(np.float64, copy=False)

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(object)  # Python integers, which cannot overflow

    def loop(self, loop: Function) -> Function:
        return interpreted(loop)


class Rationals(InterpretedFloats):
    exact = True
    dtype = object

    def __init__(self) -> None:
        from rosenblatt.data import rationals

        self._convert = rationals

    def number(self, value: Any) -> Any:
        return self._convert.rational(value)

    def array(self, values: Any) -> np.ndarray:
        return self._convert.rationals(values)

    def rows(self, problem: Problem) -> Any:
        self._convert.check_cells(problem.X.shape)
        return self.array(problem.X)

    def public(self, values: Any) -> np.ndarray:
        return self._convert.fractions(values)

    def floats(self, values: np.ndarray) -> np.ndarray:
        return self._convert.nearest_floats(values)
