"""When a sketch of the rows is worth making, and worth using."""

from functools import partial

import numpy as np
from scipy import sparse

from rosenblatt.core import sketch
from rosenblatt.core.jit.lanes import CACHE_LINE
from rosenblatt.core.primal import Line, Place, Rule, Tally, primal_pass
from rosenblatt.settings import SklearnSettings
from rosenblatt.training.memory import aligned_zeros, blank_ledger, round_up
from rosenblatt.training.problem import Problem

_FEWEST_ROW_BYTES = 256  # a shorter row arrives from memory about as soon as its sketch
_FEWEST_BYTES = 16 << 20  # less stays in the processor's cache
_FEWEST_PASSES = 4  # making the sketch costs one or two
_MOST_CLASSES = 2**24  # a record's label is a float32
_MOST_DOUBTS = 0.45  # of the rows; beyond it, reading the sketch is only extra work
_DOUBTS_BY_CHANCE = 20  # an epoch's last call may have only a few rows


def is_worth_sketching(problem: Problem, settings: SklearnSettings) -> bool:
    if settings.penalty or sparse.issparse(problem.X):
        return False
    return (
        settings.max_iter * len(problem.positive_classes) >= _FEWEST_PASSES
        and problem.X.nbytes >= max(_FEWEST_BYTES, _FEWEST_ROW_BYTES * problem.n_rows)
        and problem.n_features <= sketch.MOST_COLUMNS
        and len(problem.classes) <= _MOST_CLASSES
    )


def sketch_records(problem: Problem) -> np.ndarray:
    """One record a row, for all the classes to share."""
    width = round_up(problem.n_features + sketch.NOTE_BYTES, CACHE_LINE)
    records = aligned_zeros((problem.n_rows, width), np.int8)
    # On one thread: two took longer to touch the same new memory.
    for start, stop in problem.spans():
        labels = problem.labels[start:stop].astype(np.float32)
        sketch.sketch_rows(problem.rows, labels, start, records, records.view(np.float32))
    return records


class SketchedLoop:
    """One class's loop. Where the sketch proves too little it rests, each time for longer."""

    def __init__(
        self,
        problem: Problem,
        learner: tuple[np.ndarray, Line, Rule],
        positive_class: int,
        records: np.ndarray,
    ) -> None:
        self._doubts = np.zeros(1, np.int64)
        view = sketch.Sketch(
            records=records,
            notes=records.view(np.float32),
            positive_class=float(positive_class),
            v=aligned_zeros(records.shape[1:], np.int16),
            ledger=blank_ledger(problem.n_features),
            loss=np.zeros(1),
            doubts=self._doubts,
        )
        self._quick = partial(sketch.sketched_pass, problem.rows, *learner[1:], view)
        self._plain = partial(primal_pass, problem.rows, *learner)
        self._rest, self._next_rest = 0, 1  # in calls

    def __call__(self, rows: np.ndarray, place: Place) -> Tally:
        if self._rest:
            self._rest -= 1
            return self._plain(rows, place)
        self._doubts[0] = 0
        tally = self._quick(rows, place)
        if self._doubts[0] > _MOST_DOUBTS * len(rows) + _DOUBTS_BY_CHANCE:
            self._rest, self._next_rest = self._next_rest, 2 * self._next_rest
        return tally
