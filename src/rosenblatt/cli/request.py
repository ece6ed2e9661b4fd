"""What ``train`` was asked to do, whether in memory, as a stream or on a cluster."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rosenblatt.cli.applying import chunks_for, reading_of_test, scorecard
from rosenblatt.cli.loading import columns_named
from rosenblatt.cli.options import Reading
from rosenblatt.io.table import Table
from rosenblatt.models.fit import Fit
from rosenblatt.models.fitted import FittedModel, TableLayout
from rosenblatt.preprocessing.column_types import ColumnOptions
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.render.evaluation import ConfusionMatrix
from rosenblatt.settings import Settings

#: With fewer rows, a holdout would say little and cost much.
MIN_FOR_A_HOLDOUT = 20


@dataclass(frozen=True)
class Request:
    data: str
    reading: Reading
    settings: Settings  # its random_state is --seed
    scale: bool | str  # the columns, as they were typed
    text: str | None
    categorical: str | None
    test: str | None
    holdout: float  # 0 where there is to be none
    folds: int | None
    output: Path | None

    def column_options(self, table: Table) -> ColumnOptions:
        return ColumnOptions(
            self.scale if isinstance(self.scale, bool) else columns_named(table, self.scale),
            columns_named(table, self.text) or None,
            columns_named(table, self.categorical) or None,
        )

    def model(
        self, fit: Fit, classes: np.ndarray, encoder: Encoder, column_options: ColumnOptions
    ) -> FittedModel:
        layout = TableLayout(encoder, vars(column_options))
        return FittedModel(self.settings.algorithm, vars(self.settings), classes, fit, table=layout)

    def measure_on_test(self, model: FittedModel) -> tuple[ConfusionMatrix, str]:
        """The model's scorecard on ``--test``, which is streamed, and what to call those rows."""
        assert self.test
        reading = reading_of_test(self.reading)
        return scorecard(model, chunks_for(model, self.test, reading), reading), "test rows"
