"""When a sketch of the rows is worth making, and worth using."""

from functools import partial

import numpy as np
from scipy import sparse

from rosenblatt.core.fast import quantized as sketch
from rosenblatt.core.fast.alignment import aligned_zeros, blank_ledger, round_up
from rosenblatt.core.jit.lanes import CACHE_LINE
from rosenblatt.core.primal import LoopState, PassResult, UpdateRule, Weights, primal_pass
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.dataset import Dataset

_MIN_ROW_BYTES = 256  # a shorter row arrives from memory about as soon as its sketch
_MIN_BYTES = 16 << 20  # less stays in the processor's cache
_MIN_PASSES = 4  # making the sketch costs one or two
_MAX_CLASSES = 2**24  # a record's label is a float32
_MAX_DOUBTS = 0.45  # of the rows; beyond it, reading the sketch is only extra work
_DOUBTS_BY_CHANCE = 20  # an epoch's last call may have only a few rows


def is_worth_sketching(dataset: Dataset, settings: SklearnSettings) -> bool:
    if settings.penalty or sparse.issparse(dataset.X):
        return False
    return (
        settings.max_iter * len(dataset.positive_classes) >= _MIN_PASSES
        and dataset.X.nbytes >= max(_MIN_BYTES, _MIN_ROW_BYTES * dataset.n_rows)
        and dataset.n_features <= sketch.MAX_COLUMNS
        and len(dataset.classes) <= _MAX_CLASSES
    )


def sketch_records(dataset: Dataset) -> np.ndarray:
    """One record a row, for all the classes to share."""
    width = round_up(dataset.n_features + sketch.NOTE_BYTES, CACHE_LINE)
    records = aligned_zeros((dataset.n_rows, width), np.int8)
    # On one thread: two took longer to touch the same new memory.
    for start, stop in dataset.spans():
        labels = dataset.labels[start:stop].astype(np.float32)
        sketch.sketch_rows(dataset.rows, labels, start, records, records.view(np.float32))
    return records


class SketchedLoop:
    """One class's loop. Where the sketch proves too little it rests, each time for longer."""

    def __init__(
        self,
        dataset: Dataset,
        learner: tuple[np.ndarray, Weights, UpdateRule],
        positive_class: int,
        records: np.ndarray,
    ) -> None:
        self._doubts = np.zeros(1, np.int64)
        view = sketch.QuantizedRows(
            records=records,
            notes=records.view(np.float32),
            positive_class=float(positive_class),
            v=aligned_zeros(records.shape[1:], np.int16),
            ledger=blank_ledger(dataset.n_features),
            loss=np.zeros(1),
            doubts=self._doubts,
        )
        self._quick = partial(sketch.sketched_pass, dataset.rows, *learner[1:], view)
        self._plain = partial(primal_pass, dataset.rows, *learner)
        self._rest, self._next_rest = 0, 1  # in calls

    def __call__(self, rows: np.ndarray, place: LoopState) -> PassResult:
        if self._rest:
            self._rest -= 1
            return self._plain(rows, place)
        self._doubts[0] = 0
        tally = self._quick(rows, place)
        if self._doubts[0] > _MAX_DOUBTS * len(rows) + _DOUBTS_BY_CHANCE:
            self._rest, self._next_rest = self._next_rest, 2 * self._next_rest
        return tally
