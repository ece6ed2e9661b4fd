"""The row source: where the rows are kept in training. Memory, disk and Dask have a file each.

A new source takes a file with a ``RowSource`` and a function that reads the data into it, and a
case in ``_open_source`` of ``tables/train.py``.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from rosenblatt.common.progress import Progress
from rosenblatt.features.encoder import Encoder
from rosenblatt.learning.dataset import Batch
from rosenblatt.models.fitted_model import TableLayout
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.config import ModelConfig
from rosenblatt.tables.profile import DataProfile
from rosenblatt.tables.splits import Sample

Result = TypeVar("Result")

REFIT_STAGE = "Training on all rows"


class RowSource(Protocol):
    """Labelled rows and their features. A part of the rows is a ``RowSource`` too.

    Work is brought to the rows. On a cluster it is sent to another process, so it must be a
    function of a module, or a ``partial`` of one.
    """

    #: What is known of the whole data, of which these rows may be a part.
    profile: DataProfile

    @property
    def encoder(self) -> Encoder:
        """The encoder that has the statistics of these rows."""

    @property
    def n_rows(self) -> int: ...

    def training_rows(self) -> "RowSource":
        """The rows that are not held out, with an encoder that has seen no others."""

    def holdout_rows(self, encoder: Encoder) -> "RowSource":
        """The rows that are held out, as the ``encoder`` of the training rows encodes them."""

    def on_sample(self, work: Callable[[Sample, Progress], Result], progress: Progress) -> Result:
        """Do ``work`` on all the rows, or on many that mirror the whole."""

    def train(self, config: ModelConfig, layout: TableLayout, progress: Progress) -> Fit:
        """Run the epochs, over the features of ``layout``."""

    def total(
        self,
        work: Callable[[Batch], Result],
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """Do ``work`` on batches that have each row once, and add up the results."""

    # The rest is for a source that can split its rows anew at little cost.

    def folds(self, count: int) -> Iterator["RowSource"]:
        """For cross-validation: the same rows ``count`` times, each with another holdout."""
        return iter([])

    def smaller_training_sets(self) -> Iterator["RowSource"]:
        """For a learning curve: growing parts of the training rows."""
        return iter([])

    def has_room_for_two_fits(self, config: ModelConfig) -> bool:
        """Whether two fits side by side would be quicker, and would take no more memory."""
        return False
