"""What training returns: weights that score rows, how the run went, and its updates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import counted
from rosenblatt.common.notation import Columns, frame_of, html_table, numbered
from rosenblatt.errors import InputError, ScoreOverflowError

#: The version of the model file's format. A pickle of an estimator carries it too.
FORMAT_VERSION = 3


class Model(ABC):
    """Learnt weights that give each row one score for two classes, and else a score per class."""

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    @abstractmethod
    def n_scores(self) -> int: ...

    @abstractmethod
    def scores(self, X: Matrix) -> np.ndarray:
        """An array of shape (rows, ``n_scores``)."""

    @property
    def weighs_every_cell(self) -> bool:
        """Whether a NaN or an infinity in a row is sure to show in that row's scores."""
        return False

    def is_positive(self, scores: np.ndarray) -> np.ndarray:
        """For two classes, whether each score predicts the later one."""
        return scores >= 0

    def linear_weights(self) -> tuple[np.ndarray, np.ndarray] | None:
        """``coef`` and ``intercept``, or None for a vote and for a kernel that is not linear."""
        return None


def check_overflow(scores: np.ndarray) -> np.ndarray:
    """Return ``scores`` if they are all finite. Otherwise the error names the first bad row."""
    finite = np.isfinite(scores)
    if not finite.all():
        row = int(np.argmin(finite.all(axis=1)))
        raise ScoreOverflowError(f"in row {row}", row)
    return scores


def require(condition: object, what: str) -> None:
    """Check that a model's parts fit together, since they may come from a faulty file."""
    if not condition:
        raise InputError(f"{what} do not fit together")


if TYPE_CHECKING:
    import pandas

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
    """How a run went. ``mistakes`` and ``loss`` have one entry for each epoch."""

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
        """Add up one-vs-rest runs. The stop reason is that of the first that did not converge."""
        if len(outcomes) == 1:
            return outcomes[0]
        epochs = max(outcome.epochs for outcome in outcomes)
        stop_reason = "converged"
        updates = 0
        mistakes = np.zeros(epochs, np.int64)
        loss = np.zeros(epochs)
        for outcome in outcomes:
            if stop_reason == "converged":
                stop_reason = outcome.stop_reason
            updates += outcome.updates
            mistakes[: outcome.epochs] += outcome.mistakes
            loss[: outcome.epochs] += outcome.loss
        return cls(stop_reason, updates, mistakes, loss)


@dataclass(frozen=True)
class Step:
    """One update, and the state after it. Numbers are Fractions in an exact run."""

    step: int  # counts from 1
    epoch: int  # counts from 1
    row: int | None  # counts from 0; None for a batch update
    coef: np.ndarray | None  # None for a kernel other than the linear one
    intercept: float | Fraction
    alpha: np.ndarray | None  # only the dual form has it
    loss: float | Fraction  # summed over all rows
    worst_loss: float | Fraction  # the largest single term of the loss
    mistakes: int  # the number of rows that are still mistakes


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Sequence[Step]):
    """A sequence of ``Step``, stored by column. Entry 0 of each column is the starting point."""

    epochs: np.ndarray
    rows: np.ndarray  # -1 for the starting point and for a batch update
    coefs: np.ndarray | None
    intercepts: np.ndarray
    alphas: np.ndarray | None
    losses: np.ndarray
    worst_losses: np.ndarray
    mistakes: np.ndarray

    def __post_init__(self) -> None:
        lengths = {len(column) for column in vars(self).values() if column is not None}
        require(len(lengths) == 1 and len(self.rows) > 0, "the trace's columns")

    def __len__(self) -> int:
        return len(self.rows) - 1

    @overload
    def __getitem__(self, index: int) -> Step: ...

    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...

    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        steps = range(1, len(self.rows))
        if isinstance(index, slice):
            return [self._step(step) for step in steps[index]]
        return self._step(steps[index])

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} updates>"

    @property
    def start(self) -> Step:
        """The state before the first update, as step 0."""
        return self._step(0)

    def to_frame(self) -> "pandas.DataFrame":
        """The book's table as a pandas frame, with the start as step 0. Rows count from 0."""
        frame = frame_of(self.columns())
        # This type keeps whole numbers whole in a column with gaps.
        frame = frame.astype({"epoch": "Int64", "row": "Int64"})
        return frame.set_index("step")

    def _repr_html_(self) -> str:
        return html_table(self.columns(), f"{counted(len(self), 'update')}. Rows count from 0.")

    def columns(self) -> Columns:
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

    def _step(self, step: int) -> Step:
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


@dataclass(frozen=True)
class Fit:
    """All that one run of a solver gives."""

    model: Model
    outcome: Outcome
    #: What only some algorithms have, such as the dual's ``alpha`` or the sums behind an average.
    state: dict[str, Any] = field(default_factory=dict)
    trace: Trace | None = None
