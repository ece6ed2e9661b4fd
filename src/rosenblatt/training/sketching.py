"""When a compact copy of the rows is worth making, and worth using."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from rosenblatt.core.jit import LANES
from rosenblatt.core.primal import Place, Tally
from rosenblatt.core.shortcuts import CACHE_LINE
from rosenblatt.core.sketch import MOST_COLUMNS, Sketch, sketch_rows
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress, on_threads

_FEWEST_ROW_BYTES = 384  # a shorter row arrives from memory about as soon as its copy
_FEWEST_BYTES = 16 << 20  # less stays in the processor's cache
_FEWEST_PASSES = 4  # making the copy costs about one
_MOST_DOUBTS = 0.35  # of the rows; beyond it, reading the copy is only extra work
_CALLS_OF_REST = 15

CompactRows = tuple[np.ndarray, np.ndarray]


def is_worth_sketching(problem: Problem, passes: int) -> bool:
    X = problem.X
    return (
        passes >= _FEWEST_PASSES
        and not sparse.issparse(X)
        and X.nbytes >= _FEWEST_BYTES
        and _FEWEST_ROW_BYTES / X.itemsize <= problem.n_features <= MOST_COLUMNS
    )


def compact_rows(problem: Problem, n_jobs: int | None, progress: Progress) -> CompactRows:
    rows, width = problem.rows, -(-problem.n_features // LANES) * LANES
    size = problem.n_rows * width
    memory = np.zeros(size + CACHE_LINE, np.int8)
    q = memory[-memory.ctypes.data % CACHE_LINE :][:size].reshape(-1, width)  # rows begin a line
    compact = q, np.empty((problem.n_rows, 2), np.float32)
    on_threads(
        lambda span: sketch_rows(rows, *span, *compact), [*problem.spans()], n_jobs, progress
    )
    return compact


class SketchedLoop:
    """``primal_pass`` behind a sketch, which is set aside for a while where it proves too little."""

    def __init__(self, primal_pass: Callable[..., Tally], compact: CompactRows) -> None:
        self._pass = primal_pass
        v = np.zeros(compact[0].shape[1], np.int16)
        self._sketch = Sketch(*compact, v, np.zeros(1), np.zeros(1, np.int64))
        self._rest = 0

    def __call__(self, rows: np.ndarray, place: Place) -> Tally:
        if self._rest:
            self._rest -= 1
            return self._pass(rows, place)
        self._sketch.doubts[0] = 0
        tally = self._pass(rows, place, self._sketch)
        if self._sketch.doubts[0] > _MOST_DOUBTS * len(rows):
            self._rest = _CALLS_OF_REST
        return tally
