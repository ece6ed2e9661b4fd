"""Some labelled rows that are kept from training, for a report to show with their reasons."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rosenblatt.learning.dataset import Batch
from rosenblatt.models.fitted_model import FittedModel

if TYPE_CHECKING:
    from rosenblatt.tables.sources import RowSource

_MAX_ROWS = 400


class ExampleRows(NamedTuple):
    #: The model that was measured, whose encoder made the features.
    model: FittedModel
    rows: Batch
    #: False if the model has learnt from them.
    are_held_out: bool


def example_rows(rows: "RowSource", model: FittedModel, are_held_out: bool) -> ExampleRows:
    return ExampleRows(model, rows.total(_thinned, _joined), are_held_out)


def _thinned(batch: Batch) -> Batch:
    shuffled = np.random.RandomState(0).permutation(len(batch))
    return batch.take(np.sort(shuffled[:_MAX_ROWS]))


def _joined(first: Batch, second: Batch) -> Batch:
    return _thinned(Batch.join(first, second))
