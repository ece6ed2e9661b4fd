"""What training returns: the model, how the run went, and what it takes to go on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.models.base import Model, require
from rosenblatt.models.trace import Trace

#: Each reason to stop, in words.
STOP_REASONS = {
    "converged": "the last epoch met no mistake",
    "max_iter": "it used all of its epochs",
    "no_improvement": "more epochs had stopped helping",
    "cycle": "it came back to where it had been, so more epochs cannot help",
    "assigned": "the weights were assigned, and no epoch ran",
}


@dataclass(frozen=True)
class Outcome:
    """How a run went. ``mistakes`` and ``loss`` have one entry an epoch."""

    stop_reason: str
    updates: int
    mistakes: np.ndarray
    loss: np.ndarray

    def __post_init__(self) -> None:
        require(self.stop_reason in STOP_REASONS, "the stop reason and this version")
        require(self.mistakes.shape == self.loss.shape, "the mistakes and the losses")

    @property
    def epochs(self) -> int:
        return len(self.mistakes)

    @classmethod
    def of_classes(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        """Sum up one-vs-rest runs. The reason is that of the first that did not converge."""
        if len(outcomes) == 1:
            return outcomes[0]
        epochs = max(outcome.epochs for outcome in outcomes)
        mistakes, loss = np.zeros(epochs, np.int64), np.zeros(epochs)
        for outcome in outcomes:
            mistakes[: outcome.epochs] += outcome.mistakes
            loss[: outcome.epochs] += outcome.loss
        failures = (each.stop_reason for each in outcomes if each.stop_reason != "converged")
        updates = sum(outcome.updates for outcome in outcomes)
        return cls(next(failures, "converged"), updates, mistakes, loss)


@dataclass(frozen=True)
class Fit:
    model: Model
    outcome: Outcome
    #: What only one algorithm has: the dual's ``alpha``, the sums behind an average, and so on.
    state: dict[str, Any] = field(default_factory=dict)
    trace: Trace | None = None
