"""Noticing that new rows are spread otherwise than training's. Dates always move on."""

import numpy as np

from rosenblatt.arrays import Matrix
from rosenblatt.evaluation.columns import DESCRIBED_ROWS, bins_of, column_values
from rosenblatt.messages import Caution, Note, listed
from rosenblatt.models.description import Description
from rosenblatt.preprocessing.encoder import Encoder
from rosenblatt.preprocessing.features import CategoryFeature, DateFeature

_MIN_ROWS, _ROWS_A_CHUNK, _LARGE_SHIFT = 100, 2_000, 0.25


class Drift:
    """Compares new rows with training's, by each column's population stability index."""

    def __init__(self, encoder: Encoder, description: Description | None) -> None:
        self._encoder, self._rows = encoder, 0
        places = {
            p.column: k for k, p in enumerate(encoder.narrow) if not isinstance(p, DateFeature)
        }
        known = description.bins if description else []
        self._bins = {places[bins.column]: bins for bins in known if bins.column in places}
        self._counts = {k: np.zeros(len(bins.shares)) for k, bins in self._bins.items()}
        self._known = min(DESCRIBED_ROWS, int(description.rows.counts.sum())) if description else 0

    def add(self, X: Matrix) -> None:
        if self._bins and (self._rows or X.shape[0] >= _MIN_ROWS):
            stride = 1 + X.shape[0] // _ROWS_A_CHUNK
            some = X[np.sort(np.random.RandomState(0).permutation(X.shape[0])[::stride])]
            self._rows += some.shape[0]
            for k, x in zip(
                self._bins, column_values(self._encoder, list(self._bins), some), strict=True
            ):
                part = self._encoder.narrow[k]
                x = x[x > 0] if isinstance(part, CategoryFeature) else x  # new levels have a note
                places, size = bins_of(part, self._bins[k].cuts, x)
                self._counts[k] += stride * np.bincount(places, minlength=size)

    def finish(self, source: str, note: Note) -> None:
        shifts = {
            bins.column: self._shift(bins.shares, self._counts[k])
            for k, bins in self._bins.items()
            if self._counts[k].sum() >= _MIN_ROWS
        }
        if names := sorted(
            (c for c in shifts if shifts[c] > _LARGE_SHIFT), key=lambda c: -shifts[c]
        ):
            drifted = f"{source} has drifted from the training rows in {listed(names, 6)}"
            note(Caution(f"{drifted}, so the model may do worse on it than was measured."))

    def _shift(self, shares: np.ndarray, counts: np.ndarray) -> float:
        """The index, less more than chance gives two samples of these sizes."""
        then, now = shares + 0.5 / self._known, counts / counts.sum() + 0.5 / self._rows
        by_chance = np.count_nonzero(shares + counts) * (1 / self._known + 1 / self._rows)
        return float(((now - then) * np.log(now / then)).sum() - 3 * by_chance)
