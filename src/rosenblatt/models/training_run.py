"""What training returns: the weights, how the run went, and the record of its updates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted
from rosenblatt.common.notation import Columns, frame_of, html_table, numbered
from rosenblatt.models.base import Model, require


@dataclass(frozen=True)
class Step:
    """One update, and the state after it. Numbers are Fractions in an exact run."""

    step: int  # from 1
    epoch: int  # from 1
    row: int | None  # from 0; None for a batch update
    coef: np.ndarray | None  # None for a kernel other than the linear one
    intercept: Any
    alpha: np.ndarray | None  # the dual form's
    loss: Any  # over all rows
    worst_loss: Any  # the largest single term of the loss
    mistakes: int  # rows that are still mistakes


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Sequence[Step]):
    """A sequence of ``Step``, stored by column. Entry 0 of each column is the starting point."""

    epochs: np.ndarray
    rows: np.ndarray  # -1 for the start and for a batch
    coefs: np.ndarray | None
    intercepts: np.ndarray
    alphas: np.ndarray | None
    losses: np.ndarray
    worst_losses: np.ndarray
    mistakes: np.ndarray

    def __post_init__(self) -> None:
        lengths = {len(column) for column in vars(self).values() if column is not None}
        require(len(lengths) == 1 and len(self.rows), "the trace's columns")

    def __len__(self) -> int:
        return len(self.rows) - 1

    def __getitem__(self, index: Any) -> Any:
        steps = range(1, len(self.rows))[index]
        return self._after(steps) if isinstance(steps, int) else list(map(self._after, steps))

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} updates>"

    @property
    def start(self) -> Step:
        """The state before the first update, as step 0."""
        return self._after(0)

    def to_frame(self) -> Any:
        """The book's table as a pandas frame, with the start as step 0. Rows count from 0."""
        return (
            frame_of(self._columns()).astype({"epoch": "Int64", "row": "Int64"}).set_index("step")
        )

    def _repr_html_(self) -> str:
        return html_table(self._columns(), f"{counted(len(self), 'update')}. Rows count from 0.")

    def _columns(self) -> Columns:
        return {
            "step": list(range(len(self.rows))),
            "epoch": [epoch or None for epoch in self.epochs.tolist()],
            "row": [None if row < 0 else row for row in self.rows.tolist()],
            **numbered("alpha", self.alphas, 0),
            **numbered("w", self.coefs),
            "b": self.intercepts.tolist(),
            "loss": self.losses.tolist(),
            "worst_loss": self.worst_losses.tolist(),
            "mistakes": self.mistakes.tolist(),
        }

    def _after(self, step: int) -> Step:
        return Step(
            step=step,
            epoch=self.epochs.item(step),
            row=self.rows.item(step) if self.rows[step] >= 0 else None,
            coef=None if self.coefs is None else self.coefs[step],
            intercept=self.intercepts.item(step),
            alpha=None if self.alphas is None else self.alphas[step],
            loss=self.losses.item(step),
            worst_loss=self.worst_losses.item(step),
            mistakes=self.mistakes.item(step),
        )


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
