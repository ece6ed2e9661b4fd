"""The two ways to run a textbook loop: compiled on floats, or interpreted on rationals."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.common.arrays import dense
from rosenblatt.core.jit import Function, interpreted
from rosenblatt.errors import InputError, SettingError
from rosenblatt.training.dataset import Dataset

MAX_INTERPRETED_CELLS = 100_000_000


class Arithmetic:
    """The numbers that some settings ask for. A callable activation has floats interpreted too."""

    def __init__(self, settings: Any) -> None:
        self._settings, self.exact = settings, bool(settings.exact)
        self.is_interpreted = self.exact or callable(getattr(settings, "activation", None))
        self.dtype: Any = object if self.exact else np.float64
        # Into these numbers, where -0.0 would hide a repeated state:
        self.number: Callable[[Any], Any] = float
        self.array: Callable[[Any], np.ndarray] = lambda values: np.asarray(values, float) + 0.0
        # Out of them, as users get an array, and as floats:
        self.public: Callable[[Any], np.ndarray] = np.asarray
        self.floats: Callable[[Any], np.ndarray] = lambda values: np.array(values, np.float64)
        if self.exact:
            from rosenblatt.common import rationals

            self.number, self.array = rationals.rational, rationals.rationals
            self.public, self.floats = rationals.fractions, rationals.nearest_floats

    def zeros(self, size: int) -> np.ndarray:
        return np.full(size, self.number(0), self.dtype)

    def loop(self, loop: Function) -> Function:
        return interpreted(loop) if self.is_interpreted else loop

    def rows(self, dataset: Dataset) -> Any:
        if not self.is_interpreted:
            return dataset.rows
        if self.exact:
            from rosenblatt.common.rationals import check_cells

            check_cells(dataset.X.shape)
            return self.array(dataset.X)
        if dataset.n_rows * dataset.n_features > MAX_INTERPRETED_CELLS:
            raise InputError(
                f"A callable activation takes at most {MAX_INTERPRETED_CELLS:,} cells, and this "
                f"data has {dataset.n_rows:,} × {dataset.n_features:,}. Use a step function."
            )
        return dense(dataset.X).astype(np.float64, copy=False)

    def start(self, name: str, size: int, n_learners: int, random: Any) -> np.ndarray:
        """For each learner a row: ``size`` weights from the setting ``name``, then ``b``."""
        weights = self._start(name, (n_learners, size), random)
        return np.column_stack([weights, self._start("intercept_init", (n_learners,), random)])

    def _start(self, name: str, shape: tuple[int, ...], random: Any) -> np.ndarray:
        """From a number, an array or ``"random"``: uniform from 0 to 1."""
        if isinstance(value := getattr(self._settings, name), str):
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
