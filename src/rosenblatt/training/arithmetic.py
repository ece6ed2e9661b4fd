"""The two ways to run a textbook loop: compiled on floats, or interpreted on rationals."""

from typing import Any

import numpy as np

from rosenblatt.core.jit import Function, interpreted
from rosenblatt.data.arrays import dense
from rosenblatt.errors import InputError, SettingError
from rosenblatt.training.problem import Problem

MOST_EXACT_CELLS = 1_000_000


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
            if not np.isfinite(given.astype(np.float64)).all():
                raise ValueError
            return self.array(np.broadcast_to(given, shape))
        except (TypeError, ValueError):
            raise SettingError(
                name, f"must be finite numbers that fit the shape {shape}, not {value!r}."
            ) from None


class InterpretedFloats(Floats):
    """For a callable activation, which cannot be compiled."""

    def rows(self, problem: Problem) -> Any:
        return dense(problem.X)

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
        if problem.n_rows * problem.n_features > MOST_EXACT_CELLS:
            raise InputError(
                f"An exact run takes at most {MOST_EXACT_CELLS:,} cells, and this data has "
                f"{problem.n_rows:,} × {problem.n_features:,}. Use fewer rows, or floats."
            )
        return self.array(problem.X)

    def public(self, values: Any) -> np.ndarray:
        return self._convert.fractions(values)

    def floats(self, values: np.ndarray) -> np.ndarray:
        return self._convert.nearest_floats(values)
