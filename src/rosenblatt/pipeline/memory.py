"""The backend for data that fits in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from rosenblatt.errors import InputError
from rosenblatt.evaluation.metrics import ConfusionMatrix
from rosenblatt.evaluation.splits import folds, held_out
from rosenblatt.messages import hint
from rosenblatt.models.fitted import FittedModel
from rosenblatt.pipeline.backend import ALL, STAGES, Backend, Trained, confusion_of, count_right
from rosenblatt.pipeline.labelled import LabelledTable, read_labelled
from rosenblatt.pipeline.memory_check import check_fits_in_memory
from rosenblatt.pipeline.profile import DataProfile
from rosenblatt.preprocessing.column_stats import ColumnStats
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.training.batches import Batch
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.train import train

_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


def fit_encoder(rows: LabelledTable, profile: DataProfile) -> Encoder:
    """An encoder that has seen these rows alone."""
    if block := rows.table.block:  # before the statistics, which keep a number for each column
        profile.check_size(block.matrix.shape[1] - block.by_index)
    stats = ColumnStats(profile.types)
    stats.add(rows.table)
    return profile.encoder(stats)


class MemoryBackend(Backend):
    @contextmanager
    def reading(self) -> Iterator[None]:
        config, reporter = self.config, self.reporter
        check_fits_in_memory(config.data, config.reading, reporter.note)
        rows = read_labelled(config.data, config.reading, reporter)
        options, counts = config.columns.by_name(rows.table), np.bincount(rows.labels)
        self.profile = DataProfile.of(rows, counts, options, config.holdout, reporter.note)
        self._rows, self._seed = rows, config.settings.random_state
        self._is_held = self.profile.holdout(self._seed).pick(rows.labels)
        yield

    def fit(self, subset: str) -> Trained:
        is_whole = subset == ALL or not self.profile.has_holdout
        return self._fit(
            self._rows if is_whole else self._rows.take(~self._is_held), STAGES[subset]
        )

    def measure_on_holdout(self, model: FittedModel) -> ConfusionMatrix:
        return _measure(model, self._rows.take(self._is_held))

    def cross_validate(self, count: int) -> list[ConfusionMatrix]:
        rows, matrices = self._rows, []
        if count > len(rows.labels):
            lack = f" needs a row for each fold, and there are {len(rows.labels):,}."
            raise InputError(hint("{cv}", cv=count), lack)
        fold_of = folds(rows.labels, count, self._seed)
        for fold in range(count):
            trained = self._fit(rows.take(fold_of != fold), f"Fold {fold + 1} of {count}")
            matrices.append(_measure(trained.model, rows.take(fold_of == fold)))
        return matrices

    def learning_curve(
        self, measure: Callable[[FittedModel], ConfusionMatrix]
    ) -> dict[int, tuple[float, float]]:
        """For growing numbers of rows, the accuracy on them and by ``measure``."""
        rows, curve = self._rows.take(~self._is_held), {}
        for share in _CURVE_SHARES:
            some = rows.take(~held_out(rows.labels, 1 - share, self._seed))
            trained = self._fit(some, "Drawing the learning curve")
            curve[trained.rows] = trained.accuracy, measure(trained.model).accuracy
        return curve

    def _fit(self, rows: LabelledTable, stage: str) -> Trained:
        with self.reporter.stage(stage) as progress:
            encoder, settings = fit_encoder(rows, self.profile), self.config.settings
            X = encoder.transform(rows.table)
            fit = train(Dataset(X, rows.labels, rows.classes), settings, progress)
            model = self.profile.model(settings, fit, encoder)
            return Trained(model, len(rows.labels), count_right(model, Batch(X, rows.labels)))


def _measure(model: FittedModel, rows: LabelledTable) -> ConfusionMatrix:
    return confusion_of(model, Batch(model.encoder().transform(rows.table), rows.labels))
