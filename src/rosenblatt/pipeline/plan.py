"""What kind of model is wanted, and what that leaves for validation rows to settle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.common.messages import Message, Option
from rosenblatt.common.options import Goal, threshold_or_goal
from rosenblatt.common.settings import check_ranges, has_probabilities
from rosenblatt.features.labels import check_two_classes, positive_index
from rosenblatt.models.linear_model import no_probabilities

TUNABLE = ("eta0", "max_iter")


@dataclass(frozen=True)
class Plan:
    settings: Any  # None for an estimator that is not ours
    tuned: tuple[str, ...]  # those of ``TUNABLE`` that are left open
    units: str
    positive: Any
    threshold: float | Goal | None

    @classmethod
    def of(
        cls,
        settings: Any,
        is_default: bool,
        is_scaled: bool,
        units: Any,
        positive: Any,
        threshold: Any,
    ) -> "Plan":
        """Unless all numbers are scaled, a user wants weights in their own units."""
        units = ("auto" if is_default and is_scaled else "linear") if units is None else units
        check_ranges({"units": units})
        if threshold is not None and not has_probabilities(settings):
            raise no_probabilities(Message(Option("threshold")))
        return cls(settings, TUNABLE * is_default, units, positive, threshold_or_goal(threshold))

    @property
    def seed(self) -> int:
        seed = getattr(self.settings, "random_state", None)
        return int(seed) if isinstance(seed, int | np.integer) else 0

    def positive_index(self, classes: np.ndarray) -> int | None:
        """This also checks that the classes suit a threshold."""
        if self.threshold is not None:
            check_two_classes(classes, "threshold")
        return None if self.positive is None else positive_index(classes, self.positive)
