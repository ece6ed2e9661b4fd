"""The target: what a model predicts. Each kind of target has one file in this package.

The pipeline asks the target whatever depends on the meaning of the label. It handles ``classes``
only to pass them on to the learners. CONTRIBUTING.md says what a new kind of target takes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note
from rosenblatt.common.option_groups import Options
from rosenblatt.common.options import AnswerOptions
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import LeftOut
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel, RowHashes, TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.splits import Repeats
from rosenblatt.tables.targets.classes import ClassTarget
from rosenblatt.tables.targets.quantity import QuantityTarget

if TYPE_CHECKING:
    from rosenblatt.io.table_files import Chunk
    from rosenblatt.learning.dataset import Dataset
    from rosenblatt.tables.config import ModelConfig


class Measurement(Protocol):
    """The metrics of a model on labelled rows, gathered a chunk at a time. Parts add up."""

    #: The number of rows that were measured.
    rows: int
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
        """The one figure that sums it up, such as the accuracy or the RMSE."""


class LabelReader(Protocol):
    """Turns the labels of new data into ``y``, and remembers what it could not match."""

    def read(self, labels: Table) -> np.ndarray:
        """``y`` for some more rows."""

    def finish(self, source: str, note: Note) -> None:
        """Say what was left out or guessed."""


class Target(Protocol):
    """One kind of target.

    ``labels`` is a table of the label column alone. ``y`` is the same as the learners take it.
    """

    @property
    def classes(self) -> np.ndarray:
        """The classes, as the learners and the model file take them. A quantity has none."""

    @property
    def typical_label(self) -> float:
        """A quantity's mean in the training data. Classes have 0."""

    @property
    def deviation(self) -> float:
        """Its standard deviation."""

    @property
    def default_positive(self) -> int | None:
        """Of two classes, the index of the one that is positive unless a user names the other."""

    @property
    def n_outputs(self) -> int:
        """How many values the model gives for a row. The limits on size count with it."""

    @property
    def n_strata(self) -> int:
        """How many kinds of row a split keeps in proportion."""

    def encode(self, labels: Table) -> np.ndarray:
        """``y`` for rows of the training data."""

    def left_out(self, labels: Table, y: np.ndarray) -> LeftOut:
        """The rows that ``encode`` has given no label, unless a note has told of them already."""

    def has_label(self, y: np.ndarray) -> np.ndarray:
        """Whether each row has a label."""

    def with_type_of(self, values: np.ndarray) -> "Target":
        """The target that predicts in the type of a frame's label column, ``values``."""

    def label_reader(self) -> LabelReader:
        """A reader for the labels of one set of new data."""

    def encode_more(self, labels: Table, note: Note) -> np.ndarray:
        """``y`` for more rows to learn from, once there is a model."""

    def going_on_with(self, y: np.ndarray, weights: np.ndarray | None) -> "Target":
        """A stored model's target, once it has taken in these labelled rows."""

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's stratum, for splits."""

    def suited(self, config: "ModelConfig") -> "ModelConfig":
        """``config`` with the activation for this target. Options that do not suit are errors."""

    def sign_of_score(self, config: "ModelConfig") -> int:
        """1 if the one score rises with what a direction speaks of, and -1 if it falls."""

    def tuned(
        self, config: "ModelConfig", validation: "Dataset", scores: np.ndarray, encoder: Encoder
    ) -> "ModelConfig":
        """``config`` with what the target itself learns from the validation rows' scores."""

    def fitted_model(self, config: "ModelConfig", fit: Fit, layout: TableLayout) -> FittedModel:
        """The model that predicts this target with the weights of ``fit``."""

    def training_total(
        self, model: FittedModel, X: Matrix, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """A weighted sum over some rows, whose mean ``training_score`` takes. It must be quick."""

    def training_score(self, mean: float) -> float:
        """What ``Measurement.score`` would be."""

    def measurement(self, model: FittedModel) -> Measurement:
        """An empty measurement, to add rows to."""

    def prediction_columns(
        self, model: FittedModel, options: AnswerOptions
    ) -> Callable[[Matrix, np.ndarray], "Chunk"]:
        """A function from some rows' features and scores to the columns that ``predict`` writes."""


def stored_target(model: FittedModel) -> Target:
    """The target that a model predicts."""
    if model.quantity:
        return QuantityTarget(model.quantity.form, stops_at_zero=model.quantity.stops_at_zero)
    return ClassTarget(model.classes)


def target_of_fields(fields: Options) -> Target:
    """The target whose attributes a checkpoint has kept."""
    return ClassTarget(**fields) if "classes" in fields else QuantityTarget(**fields)
