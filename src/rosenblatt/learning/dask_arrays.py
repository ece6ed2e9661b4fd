"""Turning Dask arrays into checked batches that stay on the workers."""

import math
import warnings
from typing import Protocol

import dask.array
import numpy as np
from distributed import Future
from numpy.typing import ArrayLike
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical, check_finite, check_structure
from rosenblatt.common.limits import MAX_CLASSES
from rosenblatt.errors import InputError
from rosenblatt.features.labels import distinct_labels
from rosenblatt.learning.cluster import Cluster
from rosenblatt.learning.dataset import Batch


class DaskFrame(Protocol):
    """A Dask data frame or series."""

    def to_dask_array(self) -> dask.array.Array: ...


#: Only labels may be an ordinary array.
DaskInput = dask.array.Array | DaskFrame | ArrayLike


def aligned(X: DaskInput, y: DaskInput) -> tuple[dask.array.Array, dask.array.Array]:
    """``X`` and ``y`` as Dask arrays that are cut at the same rows."""
    rows = _as_rows(X)
    labels = _as_labels(y)
    if rows.ndim != 2 or labels.ndim != 1 or 0 in rows.shape:
        raise InputError(
            f"X must have rows and columns, and y one label a row. Their shapes are {rows.shape} "
            f"and {labels.shape}."
        )
    # Dask gives NaN for a length that it has not computed.
    if math.isnan(rows.shape[0]) or math.isnan(labels.shape[0]):
        if rows.numblocks[0] != labels.numblocks[0]:
            raise InputError(
                "X and y are cut differently, into parts of unknown length. Call "
                "compute_chunk_sizes() on both."
            )
        return rows, labels
    _check_lengths(rows.shape[0], labels.shape[0])
    return rows, labels.rechunk((rows.chunks[0],))


def _without_frame(values: DaskInput) -> DaskInput:
    """A Dask data frame or series as a Dask array. Anything else stays as it is."""
    if not hasattr(values, "to_dask_array"):
        return values
    with warnings.catch_warnings():
        # It warns that pandas' own types become objects, and those are turned back later.
        warnings.filterwarnings("ignore", "Dask currently has limited support")
        return values.to_dask_array()


def _as_rows(X: DaskInput) -> dask.array.Array:
    X = _without_frame(X)
    if not isinstance(X, dask.array.Array):
        raise InputError(
            f"X must be a Dask array, not a {type(X).__name__}. Cut it into parts with "
            "dask.array.from_array(X, chunks=(ROWS, -1)), or call the estimator's own fit."
        )
    return X


def _as_labels(y: DaskInput) -> dask.array.Array:
    y = _without_frame(y)
    if isinstance(y, dask.array.Array):
        labels = y
    else:
        labels = dask.array.from_array(np.asarray(y), chunks=-1)
    is_one_column = labels.shape[1:] == (1,)
    return labels[:, 0] if is_one_column else labels


class Blocks:
    """Aligned arrays, computed on the cluster. Each chunk of rows becomes one part."""

    def __init__(self, cluster: Cluster, X: dask.array.Array, y: dask.array.Array) -> None:
        self._cluster = cluster
        grid = X.to_delayed()
        n_parts, blocks_a_part = grid.shape
        futures = cluster.client.compute([*grid.ravel(), *y.to_delayed()])
        # Each part has one block of labels, and blocks of X that lie side by side.
        self._blocks = [
            futures[k * blocks_a_part : (k + 1) * blocks_a_part] for k in range(n_parts)
        ]
        self._labels = futures[grid.size :]
        sizes = cluster.results(cluster.map(len, zip(self._labels)))
        if not any(sizes):
            raise InputError("X and y have no rows.")
        # Error messages count rows from the start of X.
        self._first_rows = np.cumsum([0, *sizes[:-1]]).tolist()

    def labels(self) -> np.ndarray:
        """The distinct labels of each part, joined."""
        calls = zip(self._labels, self._first_rows, strict=True)
        labels = np.concatenate(self._cluster.results(self._cluster.map(_distinct, calls)))
        if labels.dtype == object:
            is_text = [isinstance(label, str) for label in labels]
            if any(is_text) and not all(is_text):
                raise InputError("y mixes text with other values. Give all the labels one type.")
            if not any(is_text):
                # Dask turns pandas' own types, such as Int64, into objects, which metrics refuse.
                labels = np.array(labels.tolist())
        return labels

    def parts(self, classes: np.ndarray) -> list[Future]:
        """The future of a ``Batch`` for each part."""
        shared = self._cluster.share(classes)
        parts = zip(self._labels, self._first_rows, self._blocks, strict=True)
        calls = [(labels, shared, first_row, *blocks) for labels, first_row, blocks in parts]
        return self._cluster.map(_part, calls)


def _check_lengths(n_rows: int, n_labels: int, where: str = "") -> None:
    if n_rows != n_labels:
        raise InputError(f"X has {n_rows} rows and y has {n_labels} labels{where}.")


def _distinct(labels: np.ndarray, first_row: int) -> np.ndarray:
    distinct = distinct_labels(np.asarray(labels), first_row)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"y has over {MAX_CLASSES:,} different values, which is the limit on classes. "
            "Does it hold measurements?"
        )
    return distinct


def _part(labels: np.ndarray, classes: np.ndarray, first_row: int, *blocks: Matrix) -> Batch:
    """Join one part's blocks, and check them."""
    matrices = [_as_floats(block) for block in blocks]
    if len(matrices) == 1:
        X = matrices[0]
    elif sparse.issparse(matrices[0]):
        X = sparse.hstack(matrices, "csr")
    else:
        X = np.hstack(matrices)
    _check_lengths(X.shape[0], len(labels), f" in the part from row {first_row}")
    check_finite(X, first_row)
    label_indices = classes.searchsorted(np.asarray(labels)).astype(np.int32)
    return Batch(canonical(X), label_indices)


def _as_floats(block: Matrix) -> Matrix:
    """A block as a contiguous array or a CSR matrix. Masked cells become NaN."""
    if sparse.issparse(block):
        check_structure(block)
    elif hasattr(block, "tocsr"):  # an array of the package `sparse`
        block = block.tocsr()
    elif isinstance(block, np.ma.MaskedArray):
        block = np.ma.filled(block.astype(np.float64), np.nan)
    if block.dtype.kind not in "biufO":
        raise InputError(f"X must hold real numbers, not {block.dtype}.")
    dtype = np.float32 if block.dtype == np.float32 else np.float64
    try:
        if sparse.issparse(block):
            return sparse.csr_array(block, dtype=dtype)
        return np.ascontiguousarray(block, dtype)
    except (ValueError, TypeError) as error:
        raise InputError(f"X must hold real numbers: {error}.") from None
