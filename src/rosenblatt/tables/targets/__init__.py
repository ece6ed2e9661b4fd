"""The target: what a model predicts. Each kind of target has one file in this package.

The pipeline asks the target whatever depends on the meaning of the label. It handles ``classes``
only to pass them on to the learners. CONTRIBUTING.md says what a new kind of target takes.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note
from rosenblatt.features.labels import LabelStats, default_positive
from rosenblatt.io.column import Column
from rosenblatt.models.fitted_model import FittedModel, RowHashes, TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.splits import Repeats
from rosenblatt.tables.targets.classes import ClassTarget

if TYPE_CHECKING:
    from rosenblatt.io.table_files import Chunk
    from rosenblatt.tables.config import ModelConfig


class Measurement(Protocol):
    """The metrics of a model on labelled rows, gathered a chunk at a time. Parts add up."""

    repeats: Repeats

    def add_rows(
        self,
        model: FittedModel,
        X: Matrix,
        y: np.ndarray,
        scores: np.ndarray,
        known: RowHashes | None,
        weights: np.ndarray | None = None,
    ) -> None:
        """Count more rows. ``known`` has the hashes of the rows that the model was trained on."""

    def __add__(self, other: Self) -> Self: ...

    @property
    def score(self) -> float:
        """The one figure that sums it up, such as the accuracy."""


class LabelReader(Protocol):
    """Turns the labels of new data into ``y``, and remembers what it could not match."""

    def match(self, labels: Sequence[Hashable], codes: np.ndarray) -> np.ndarray:
        """``y`` for rows whose labels are ``labels[codes]``."""

    def finish(self, source: str, note: Note) -> None:
        """Say what was left out or guessed."""


class Target(Protocol):
    """One kind of target. ``y`` stands for the rows' labels as numbers, as the learners take it."""

    @property
    def classes(self) -> np.ndarray:
        """The classes, as the learners and the model file take them."""

    @property
    def default_positive(self) -> int | None:
        """Of two classes, the index of the one that is positive unless a user names the other."""

    @property
    def n_outputs(self) -> int:
        """How many values the model gives for a row. The limits on size count with it."""

    @property
    def n_strata(self) -> int:
        """How many kinds of row a split keeps in proportion."""

    def encode(self, labels: Column) -> np.ndarray:
        """``y`` for a label column of the training data."""

    def has_label(self, y: np.ndarray) -> np.ndarray:
        """Whether each row has a label."""

    def with_type_of(self, values: np.ndarray) -> "Target":
        """The target that predicts in the type of a frame's label column, ``values``."""

    def label_reader(self) -> LabelReader:
        """A reader for the labels of one set of new data."""

    def encode_more(self, labels: Column, source: str, note: Note) -> np.ndarray:
        """``y`` for more rows to learn from, once there is a model."""

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's stratum, for splits."""

    def count_strata(self, stats: LabelStats) -> np.ndarray:
        """The number of rows in each stratum."""

    def check(self, config: "ModelConfig") -> None:
        """Refuse options that do not suit this target."""

    def tuned(
        self,
        config: "ModelConfig",
        y: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "ModelConfig":
        """``config`` with what the target itself learns from the validation rows' scores."""

    def fitted_model(self, config: "ModelConfig", fit: Fit, layout: TableLayout) -> FittedModel:
        """The model that predicts this target with the weights of ``fit``."""

    def training_score(
        self, model: FittedModel, X: Matrix, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The weighted sum of what ``Measurement.score`` is the mean of. It must be quick."""

    def measurement(self, model: FittedModel) -> Measurement:
        """An empty measurement, to add rows to."""

    def prediction_columns(
        self, model: FittedModel, with_probabilities: bool, with_scores: bool
    ) -> Callable[[np.ndarray], "Chunk"]:
        """A function from some rows' scores to the columns that ``predict`` writes."""


def target_of_labels(stats: LabelStats, source: str, note: Note) -> Target:
    """The target that a label column makes."""
    classes = stats.classes(source, note)
    return ClassTarget(classes, default_positive(classes, stats.class_weights(classes)))


def stored_target(classes: np.ndarray, default_positive: int | None = None) -> Target:
    """The target of a model, which stores its ``classes``, or of a checkpoint, which stores all."""
    return ClassTarget(classes, default_positive)
