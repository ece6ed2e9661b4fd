"""The two ways to run a textbook loop: compiled on floats, or interpreted on rationals."""

import reprlib
from typing import Any

import numpy as np

from rosenblatt.arrays import dense
from rosenblatt.core.jit import Function, interpreted
from rosenblatt.errors import InputError, SettingError
from rosenblatt.training.dataset import Dataset

MAX_INTERPRETED_CELLS = 100_000_000


class Floats:
    exact = False
    dtype: Any = np.float64

    def number(self, value: Any) -> Any:
        return float(value)

    def array(self, values: Any) -> np.ndarray:
        return np.asarray(values, dtype=np.float64) + 0.0  # -0.0 would hide a repeated state

    def zeros(self, size: int) -> np.ndarray:
        return np.full(size, self.number(0), self.dtype)

    def rows(self, dataset: Dataset) -> Any:
        return dataset.rows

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

    def rows(self, dataset: Dataset) -> Any:
        if dataset.n_rows * dataset.n_features > MAX_INTERPRETED_CELLS:
            raise InputError(
                f"A callable activation takes at most {MAX_INTERPRETED_CELLS:,} cells, and this "
                f"data has {dataset.n_rows:,} × {dataset.n_features:,}. Use a step function."
            )
        return dense(dataset.X).astype(np.float64, copy=False)

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(object)  # Python integers, which cannot overflow

    def loop(self, loop: Function) -> Function:
        return interpreted(loop)


class Rationals(InterpretedFloats):
    exact = True
    dtype = object

    def __init__(self) -> None:
        from rosenblatt import rationals

        self._convert = rationals

    def number(self, value: Any) -> Any:
        return self._convert.rational(value)

    def array(self, values: Any) -> np.ndarray:
        return self._convert.rationals(values)

    def rows(self, dataset: Dataset) -> Any:
        self._convert.check_cells(dataset.X.shape)
        return self.array(dataset.X)

    def public(self, values: Any) -> np.ndarray:
        return self._convert.fractions(values)

    def floats(self, values: np.ndarray) -> np.ndarray:
        return self._convert.nearest_floats(values)
