"""What the way from data to a model asks of the place where the rows are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from rosenblatt.common.progress import Reporter
from rosenblatt.learning.batches import Batch
from rosenblatt.models.fitted_model import Description, FittedModel, RowHashes
from rosenblatt.tables.config import TrainConfig
from rosenblatt.tables.design import Design, design_of
from rosenblatt.tables.fit import Trained, described, fit_model, measured
from rosenblatt.tables.measurement import Measurement
from rosenblatt.tables.predict import batch_scores
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.sources.rows import EncodedRows

#: The subsets of the rows: those of the model that is measured, those that measure it, and all.
TRAIN, HELD, ALL = "train", "held", "all"
STAGES = {TRAIN: "Training", ALL: "Training on all rows"}


class Backend(ABC):
    profile: DataProfile

    def __init__(self, config: TrainConfig, reporter: Reporter) -> None:
        self.config, self.reporter = config, reporter

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """Read the rows and set ``profile``. They are at hand within the block."""

    @abstractmethod
    def rows(self, subset: str) -> EncodedRows:
        """``TRAIN`` or ``ALL``, encoded by its own statistics. Each is asked for once."""

    @abstractmethod
    def measure_on_holdout(self, trained: Trained) -> Measurement: ...

    def fit(self, subset: str) -> Trained:
        trained = self.fit_rows(rows := self.rows(subset), STAGES[subset])
        return trained._replace(model=self.describe(trained, rows))

    def refitting(self) -> AbstractContextManager[Callable[[], Trained]]:
        """Gives what fits ``ALL``. A backend may start on that at once."""
        return nullcontext(partial(self.fit, ALL))

    def fit_rows(self, rows: EncodedRows, stage: str) -> Trained:
        return measured(
            fit_model(rows, self.design(rows), self.profile, stage, self.reporter), rows
        )

    def design(self, rows: EncodedRows) -> Design:
        return design_of(self.config.plan, rows, self.profile.classes, self.reporter)

    def describe(
        self, trained: Trained, rows: EncodedRows, earlier: Description | None = None
    ) -> FittedModel:
        ids = earlier.ids if earlier else self.profile.types.of_kind("id")
        return described(trained.model, rows, trained.hashes, ids, self.reporter.note, earlier)


def measure_batch(model: FittedModel, known: RowHashes, batch: Batch) -> Measurement:
    measurement = Measurement(model)
    for X, labels, scores in batch_scores(model, batch.X, batch.labels):
        measurement.add_rows(model, X, labels, scores, known)
    return measurement
