"""Dask arrays as checked parts that stay on the workers."""

import math
from typing import Any

import dask.array
import numpy as np
from distributed import Future
from scipy import sparse

from rosenblatt.common.arrays import Matrix, canonical, check_finite, check_structure
from rosenblatt.common.limits import MAX_CLASSES
from rosenblatt.errors import InputError
from rosenblatt.features.labels import distinct_labels
from rosenblatt.learning.batches import Batch
from rosenblatt.learning.cluster import Cluster


def aligned(X: Any, y: Any) -> tuple[Any, Any]:
    """``X`` and ``y`` as Dask arrays, with a block of labels for each row of blocks."""
    X, y = (a.to_dask_array() if hasattr(a, "to_dask_array") else a for a in (X, y))
    if not isinstance(X, dask.array.Array):
        raise InputError(
            f"X must be a Dask array, not a {type(X).__name__}. Cut it into parts with "
            "dask.array.from_array(X, chunks=(ROWS, -1)), or call the estimator's own fit."
        )
    y = y if isinstance(y, dask.array.Array) else dask.array.from_array(np.asarray(y), chunks=-1)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if X.ndim != 2 or y.ndim != 1 or 0 in X.shape:
        raise InputError(
            f"X must have rows and columns, and y one label a row. Their shapes are {X.shape} "
            f"and {y.shape}."
        )
    if math.isnan(X.shape[0] + y.shape[0]):
        if X.numblocks[0] != y.numblocks[0]:
            raise InputError(
                "X and y are cut differently, into parts of unknown length. Call "
                "compute_chunk_sizes() on both."
            )
        return X, y
    _check_lengths(X.shape[0], y.shape[0])
    return X, y.rechunk((X.chunks[0],))


class Blocks:
    """Aligned arrays on the cluster."""

    def __init__(self, cluster: Cluster, X: Any, y: Any) -> None:
        self._cluster = cluster
        rows, labels = X.to_delayed(), y.to_delayed()
        futures = cluster.client.compute([*rows.ravel(), *labels])
        width = rows.shape[1]
        self._rows = [futures[k * width : (k + 1) * width] for k in range(len(rows))]
        self._labels = futures[rows.size :]
        sizes = cluster.results(cluster.map(len, zip(self._labels)))
        self._starts = np.cumsum([0, *sizes]).tolist()
        if not self._starts[-1]:
            raise InputError("X and y have no rows.")

    def labels(self) -> np.ndarray:
        """The distinct labels of each part, joined."""
        calls = zip(self._labels, self._starts, strict=False)
        labels = np.concatenate(self._cluster.results(self._cluster.map(_distinct, calls)))
        if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("y mixes text with other values. Give all the labels one type.")
        return labels

    def parts(self, classes: np.ndarray) -> list[Future]:
        shared = self._cluster.share(classes)
        parts = zip(self._labels, self._starts, self._rows, strict=False)
        return self._cluster.map(_part, ((y, shared, start, *X) for y, start, X in parts))


def _check_lengths(rows: int, labels: int, where: str = "") -> None:
    if rows != labels:
        raise InputError(f"X has {rows} rows and y has {labels} labels{where}.")


def _distinct(labels: Any, start: int) -> np.ndarray:
    distinct = distinct_labels(np.asarray(labels), start)
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"y has over {MAX_CLASSES:,} different values, which is the limit on classes. "
            "Does it hold measurements?"
        )
    return distinct


def _part(labels: Any, classes: np.ndarray, start: int, *blocks: Any) -> Batch:
    matrices = list(map(_floats, blocks))
    X = matrices[0]
    if len(matrices) > 1:
        X = sparse.hstack(matrices, "csr") if sparse.issparse(X) else np.hstack(matrices)
    _check_lengths(X.shape[0], len(labels), f" in the part from row {start}")
    check_finite(X, start)
    return Batch(canonical(X), classes.searchsorted(np.asarray(labels)).astype(np.int32))


def _floats(block: Any) -> Matrix:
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
