"""When a compact copy of the rows is worth making, and worth using."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core import packed, sketch
from rosenblatt.core.jit.lanes import CACHE_LINE, LANES
from rosenblatt.core.primal import Line, Place, Rule, Tally, primal_pass
from rosenblatt.core.screen import Screen
from rosenblatt.training.memory import aligned_zeros, round_up
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress, on_threads

_FEWEST_ROW_BYTES = 256  # a shorter row arrives from memory about as soon as its copy
_FEWEST_BYTES = 16 << 20  # less stays in the processor's cache
_FEWEST_PASSES = 4  # making the copy costs one or two
_MOST_CLASSES = 2**24  # a record's label is a float32
_MOST_DOUBTS = 0.45  # of the rows; beyond it, reading the copy is only extra work
_DOUBTS_BY_CHANCE = 20  # an epoch's last call may have only a few rows


class CompactRows(ABC):
    """A copy that all the classes share."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._rows = problem, problem.rows

    @abstractmethod
    def fill(self, span: tuple[int, int]) -> None: ...

    @abstractmethod
    def screen(self, positive_class: int, w: np.ndarray) -> Screen:
        """A screen for these weights. From here on it must see every update."""

    def _labels(self, span: tuple[int, int]) -> np.ndarray:
        return self._problem.labels[slice(*span)].astype(np.float32)


class SketchedRows(CompactRows):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._width = round_up(problem.n_features + sketch.NOTE_BYTES, CACHE_LINE)
        records = aligned_zeros((problem.n_rows, self._width), np.int8)
        self._records = records, records.view(np.float32)

    def fill(self, span: tuple[int, int]) -> None:
        sketch.sketch_rows(self._rows, self._labels(span), span[0], *self._records)

    def screen(self, positive_class: int, w: np.ndarray) -> Screen:
        v, doubts = aligned_zeros((self._width,), np.int16), np.zeros(1, np.int64)
        return sketch.Sketch(*self._records, float(positive_class), v, np.zeros(1), doubts)


class PackedRows(CompactRows):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        sizes = round_up(np.diff(problem.X.indptr) + packed.NOTES, LANES) // LANES
        lines = np.zeros(problem.n_rows + 1, np.int32)
        np.cumsum(sizes, out=lines[1:])
        words = aligned_zeros((int(lines[-1]) * LANES,), np.int32)
        bits = max(1, (problem.n_features - 1).bit_length())
        self._records: Any = words, words.view(np.float32), lines, bits

    def fill(self, span: tuple[int, int]) -> None:
        packed.pack_rows(self._rows, self._labels(span), span[0], *self._records)

    def screen(self, positive_class: int, w: np.ndarray) -> Screen:
        weights = np.zeros(len(w), np.int16), np.zeros(1), np.zeros(1, np.int64)
        return packed.Packed._make((*self._records, float(positive_class), *weights))


def _kind_for(problem: Problem, epochs: int) -> type[CompactRows] | None:
    X, passes = problem.X, epochs * len(problem.positive_classes)
    if sparse.issparse(X):
        size = X.nnz * (X.data.itemsize + X.indices.itemsize)
        fits = problem.n_features <= packed.MOST_COLUMNS and X.nnz < 2**33  # lines are int32
    else:
        size, fits = X.nbytes, problem.n_features <= sketch.MOST_COLUMNS
    pays = passes >= _FEWEST_PASSES and size >= max(_FEWEST_BYTES, _FEWEST_ROW_BYTES * X.shape[0])
    if not (pays and fits and len(problem.classes) <= _MOST_CLASSES):
        return None
    return PackedRows if sparse.issparse(X) else SketchedRows


def compact_rows(
    problem: Problem, epochs: int, n_jobs: int | None, progress: Progress
) -> CompactRows | None:
    """A compact copy, if the data's shape and this many epochs make it pay."""
    kind = _kind_for(problem, epochs)
    if kind is None:
        return None
    compact = kind(problem)

    def fill(span: tuple[int, int]) -> None:
        compact.fill(span)
        progress.advance(0)

    on_threads(fill, [*problem.spans()], n_jobs, progress)
    return compact


class PrimalLoop:
    """``primal_pass``, behind any compact copy. That is set aside while it proves too little."""

    def __init__(
        self,
        problem: Problem,
        learner: tuple[np.ndarray, Line, Rule],
        positive_class: int,
        compact: CompactRows | None,
    ) -> None:
        self._arguments, self._w = (problem.rows, *learner), learner[1].w
        self._positive_class, self._compact = positive_class, compact
        self._screen: Screen = None
        self._rest, self._next_rest = 0, 1  # in calls

    def __call__(self, rows: np.ndarray, place: Place) -> Tally:
        if self._compact is None or self._rest > 0:
            self._rest -= 1
            return primal_pass(*self._arguments, rows, place, None)
        if self._screen is None:
            self._screen = self._compact.screen(self._positive_class, self._w)
        self._screen.doubts[0] = 0
        tally = primal_pass(*self._arguments, rows, place, self._screen)
        if self._screen.doubts[0] > _MOST_DOUBTS * len(rows) + _DOUBTS_BY_CHANCE:
            self._screen, self._rest, self._next_rest = None, self._next_rest, 2 * self._next_rest
        return tally
