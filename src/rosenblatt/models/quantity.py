"""What a model of a quantity holds beside its weights: how its label is read, and its intervals."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.errors import InputError, SettingError
from rosenblatt.features.encoder import group_values
from rosenblatt.features.quantities import QuantityFormat
from rosenblatt.models.training_run import require


@dataclass(frozen=True)
class Spread:
    """How the size of the errors varies with one input: the score, a number or a category."""

    #: The input's features, as in ``Encoder.groups``. Both are 0 for the score.
    start: int
    stop: int
    #: The input's values at which ``factors`` hold. Between them, the factor is interpolated.
    knots: np.ndarray
    factors: np.ndarray

    def __post_init__(self) -> None:
        fits = self.knots.shape == self.factors.shape == (len(self.knots),)
        require(fits and len(self.knots) and 0 <= self.start <= self.stop, "the intervals")

    def at(self, X: Matrix, scores: np.ndarray) -> np.ndarray:
        """Each row's factor."""
        values = next(group_values(X, [range(self.start, self.stop)])) if self.stop else scores
        return np.interp(values, self.knots, self.factors)


@dataclass(frozen=True)
class Intervals:
    """The errors on validation rows. Each is a *usual size* for its row, times a ratio."""

    #: A row's usual size of error is the product of their factors.
    spreads: list[Spread]
    #: The ratios in rising order, each with the share of new rows that should lie below it.
    ratios: np.ndarray
    shares: np.ndarray

    def __post_init__(self) -> None:
        fits = self.ratios.shape == self.shares.shape == (len(self.shares),)
        require(fits and len(self.shares), "the intervals")

    @property
    def highest_level(self) -> float:
        """The validation rows were too few to show rarer errors than this level leaves out."""
        return 1 - 2 * float(self.shares[0])


def usual_sizes(spreads: list[Spread], X: Matrix, scores: np.ndarray) -> np.ndarray:
    """Each row's usual size of error."""
    sizes = np.ones(len(scores))
    for spread in spreads:
        sizes *= spread.at(X, scores)
    return sizes


@dataclass(frozen=True)
class Quantity:
    """A label that is a number. The model's one score is in the label's own unit."""

    form: QuantityFormat
    #: Whether no training label was negative. Then no prediction is, whatever the score.
    stops_at_zero: bool
    #: None if there were too few rows to validate on.
    intervals: Intervals | None = None

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self._possible(scores[:, 0])

    def has_intervals(self, level: float) -> bool:
        return self.intervals is not None and level <= self.intervals.highest_level

    def check_level(self, level: float, option: str) -> None:
        """Refuse a level that the validation rows could not vouch for. ``option`` has given it."""
        if self.intervals is None:
            raise InputError(
                "This model has no intervals: it had too few training rows to measure its errors "
                "on. Train it on more."
            )
        if not self.has_intervals(level):
            highest = np.floor(self.intervals.highest_level * 1000) / 1000
            lack = "it had too few validation rows to vouch for more."
            raise SettingError(option, f"can be at most {highest:g} for this model: {lack}")

    def bounds(self, X: Matrix, scores: np.ndarray, level: float) -> np.ndarray:
        """For each row, a low and a high bound that hold the label with the chance ``level``."""
        intervals = self.intervals
        assert intervals
        tail = (1 - level) / 2
        low, high = np.interp([tail, 1 - tail], intervals.shares, intervals.ratios)
        # Skewed errors could leave a narrow interval wholly to one side of its prediction.
        ratios = np.array([min(low, 0.0), max(high, 0.0)])
        sizes = usual_sizes(intervals.spreads, X, scores[:, 0])
        return self._possible(scores + sizes[:, None] * ratios)

    def _possible(self, numbers: np.ndarray) -> np.ndarray:
        return np.maximum(numbers, 0.0) if self.stops_at_zero else numbers
