"""The rows and labels to learn from: all of them, or a batch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical
from rosenblatt.core.directions import Directions
from rosenblatt.core.rows import Rows, rows_of, square_rows
from rosenblatt.errors import InputError

if TYPE_CHECKING:
    from rosenblatt.models.fitted_model import TableLayout

#: A weight for each label, or "balanced", or None for equal weights.
ClassWeight = Mapping[Any, float] | str | None

# This is about 30 ms of compiled work, after which Python gets to see Ctrl-C.
_ENTRIES_A_CALL = 24_000_000
# Visiting a row costs as much as reading this many entries.
_ROW_OVERHEAD = 24

# A sample weight up to this scales its row's step. A heavier row's step would overshoot.
_MAX_WEIGHT_OF_VISIT = 4.0
# Heavy rows are visited about this often an epoch in all, unless there are more rows than that.
_MAX_VISITS = 20_000


@dataclass(frozen=True)
class Dataset:
    """Rows in memory, with their labels and any sample weights."""

    X: Matrix  # floats; the structure of a sparse matrix has been checked
    labels: np.ndarray  # indices into classes, or the floats of a quantity
    classes: np.ndarray  # empty for a quantity
    sample_weight: np.ndarray | None = None
    #: What the weights of these features must keep to. Only the averaged perceptron can.
    directions: Directions | None = None

    def __post_init__(self) -> None:
        if len(self.classes) == 1:
            raise InputError(
                f"There is only one class, {self.classes.tolist()[0]!r}. "
                "Training needs rows of at least two classes."
            )
        if self.X.shape[0] != len(self.labels):
            raise InputError(
                f"X has {self.X.shape[0]} rows and y has {len(self.labels)} labels: "
                "inconsistent numbers of samples."
            )

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def is_quantity(self) -> bool:
        return len(self.classes) == 0

    @property
    def row_classes(self) -> np.ndarray:
        """Each row's class. Where rows are counted by class, a quantity's are all of one."""
        return np.zeros(self.n_rows, np.int8) if self.is_quantity else self.labels

    def mean_label(self) -> float:
        """The weighted mean of a quantity."""
        return float(np.average(self.labels, weights=self.sample_weight))

    @cached_property
    def rows(self) -> Rows:
        """``X`` for the compiled loops."""
        return rows_of(self.X)

    @property
    def positive_classes(self) -> range:
        """The class on the positive side of each two-class problem."""
        return range(1, 2) if len(self.classes) == 2 else range(len(self.classes))

    def signs(self, positive_class: int) -> np.ndarray:
        """+1 for each row of that class, and −1 for the others."""
        return (self.labels == positive_class).view(np.int8) * 2 - 1

    def class_counts(self) -> np.ndarray:
        return np.bincount(self.row_classes, minlength=len(self.classes) or 1)

    def class_totals(self) -> np.ndarray:
        """The sum of the sample weights in each class. Without any, each row counts 1."""
        return np.bincount(self.row_classes, self.sample_weight, len(self.classes) or 1)

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.sample_weight is None else self.sample_weight

    def with_weights_over(self, unit: float) -> "Dataset":
        """The same rows, with their sample weights divided by ``unit``."""
        if self.sample_weight is None or unit == 1:
            return self
        return replace(self, sample_weight=self.sample_weight / unit)

    @cached_property
    def visits_a_row(self) -> np.ndarray:
        """How often averaged training visits each row in an epoch.

        A heavy row is visited as if it were written out, and one of weight 0 not at all.
        """
        weights = self.weights_or_ones()
        is_heavy = weights > _MAX_WEIGHT_OF_VISIT
        return np.where(is_heavy, np.ceil(weights), weights > 0).astype(np.int64)

    @cached_property
    def visited_rows(self) -> np.ndarray | None:
        """The row of each of those visits, or None where every row has one."""
        if self.sample_weight is None or (self.visits_a_row == 1).all():
            return None
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.visits_a_row)

    @property
    def n_visits(self) -> int:
        return self.n_rows if self.visited_rows is None else len(self.visited_rows)

    def take(self, rows: np.ndarray | slice) -> "Dataset":
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return Dataset(self.X[rows], self.labels[rows], self.classes, weights, self.directions)

    def with_units(self, layout: "TableLayout") -> "Dataset":
        """The encoder's features, and then those of a layout's units, with its directions."""
        return replace(self, X=canonical(layout.features(self.X)), directions=directions_of(layout))

    def rows_a_call(self, work: int = 1, besides: int = 0) -> int:
        """How many rows one call of a compiled loop may take, so that Ctrl-C is seen soon.

        The loop does ``work`` operations for each entry, and ``besides`` more for each row.
        """
        entries_a_row = self.X.size // self.n_rows + _ROW_OVERHEAD
        cost_of_row = work * entries_a_row + besides
        return max(1, _ENTRIES_A_CALL // cost_of_row)

    def spans(self) -> Iterator[tuple[int, int]]:
        """Cut the rows into calls of a compiled loop, and yield the start and stop of each."""
        size = self.rows_a_call()
        for start in range(0, self.n_rows, size):
            yield start, min(start + size, self.n_rows)

    def squared_norms(self) -> np.ndarray:
        """Each row's ``x·x``, the same to the bit on every processor, dense or sparse."""
        norms = np.empty(self.n_rows)
        for start, stop in self.spans():
            square_rows(self.rows, start, stop, norms)
        return norms

    def sum_of_squares(self) -> float:
        """The weighted sum of the squared norms, added strictly in the rows' order."""
        norms = self.squared_norms()
        with np.errstate(all="ignore"):
            if self.sample_weight is not None:
                norms *= self.sample_weight
            return float(np.cumsum(norms, out=norms)[-1])


@dataclass(frozen=True)
class Batch:
    """Some rows of a larger table, possibly none, as they are kept on disk or on a worker."""

    X: Matrix  # finite floats; CSR is canonical
    labels: np.ndarray  # indices into the table's classes, or the floats of a quantity
    sample_weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __sizeof__(self) -> int:
        """The true size in bytes. Dask reads it, and then moves the work instead of the rows."""
        X = self.X
        arrays = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
        weight_bytes = 0 if self.sample_weight is None else self.sample_weight.nbytes
        return sum(array.nbytes for array in arrays) + self.labels.nbytes + weight_bytes

    def take(self, rows: np.ndarray | slice) -> "Batch":
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return Batch(self.X[rows], self.labels[rows], weights)

    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @classmethod
    def join(cls, *batches: "Batch") -> "Batch":
        """One batch below the other. The result is sparse if any of them is."""
        if len(batches) == 1:
            return batches[0]
        blocks = [batch.X for batch in batches]
        labels = np.concatenate([batch.labels for batch in batches])
        weights = None
        if any(batch.sample_weight is not None for batch in batches):
            weights = np.concatenate([batch.weights_or_ones() for batch in batches])
        if any(sparse.issparse(block) for block in blocks):
            sparse_blocks = [sparse.csr_array(block) for block in blocks]
            return cls(sparse.vstack(sparse_blocks, "csr"), labels, weights)
        return cls(np.concatenate(blocks), labels, weights)

    def as_dataset(self, n_classes: int) -> Dataset:
        """The same rows, with classes that are named by their numbers. A quantity has 0."""
        return Dataset(self.X, self.labels, np.arange(n_classes), self.sample_weight)

    def squares(self) -> float:
        """The weighted sum of the rows' squared norms, the same to the bit on every processor."""
        if not len(self):
            return 0.0
        return self.as_dataset(n_classes=2).sum_of_squares()  # the classes play no part


def directions_of(layout: "TableLayout") -> Directions | None:
    """What a layout's steering demands of the weights, if anything."""
    encoder = layout.encoder
    signs = layout.steering.signs(encoder)
    if not signs:
        return None
    splines = []
    if layout.units:
        for spline, start in zip(layout.units.curves, layout.units.starts, strict=False):
            if spline.place in signs:
                first = encoder.n_features + start
                splines.append([first, first + len(spline.knots), signs[spline.place]])
    for group in layout.steering.barred_groups(encoder):
        signs |= dict.fromkeys(group, 0)
    return Directions(np.array(list(signs.items())), np.array(splines, np.int64).reshape(-1, 3))


def count_scores(n_classes: int) -> int:
    """How many scores a row gets: one for a quantity or two classes, and else one a class."""
    return n_classes if n_classes > 2 else 1


def weight_unit(total_weight: float, n_rows: int) -> float:
    """The sample weight that stands for one visit. It is 1 unless the visits would be too many.

    >>> weight_unit(5_000, 48), weight_unit(60_000, 48), weight_unit(5e7, 100_000)
    (1.0, 3.0, 500.0)
    """
    if total_weight <= _MAX_WEIGHT_OF_VISIT * n_rows:
        return 1.0
    return max(1.0, total_weight / max(_MAX_VISITS, n_rows))


def class_weights(class_weight: ClassWeight, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each class's weight. ``counts`` has the rows of each class, or their total weight."""
    if not class_weight:
        return np.ones(len(counts))
    if isinstance(class_weight, str):  # "balanced"
        return counts.sum() / (len(classes) * np.where(counts > 0, counts, 1))
    keys = [_key_for(label, class_weight) for label in classes.tolist()]
    unknown = [key for key in class_weight if key not in keys]
    # An unknown key is likely a misspelling only if some class is left without a weight.
    if unknown and None in keys:
        raise InputError(f"class_weight names {unknown}, but the classes are {classes.tolist()}.")
    return np.array([class_weight.get(key, 1.0) for key in keys], dtype=np.float64)


def _key_for(label: object, class_weight: Mapping[object, float]) -> object:
    """A label's key, or None. It may be text where the label is a number, or the reverse."""
    if label in class_weight:
        return label
    for key in class_weight:
        if str(key) == str(label):
            return key
    return None
