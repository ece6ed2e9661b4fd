"""The data that the speed benchmarks train on."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse

SHARED = Path(os.environ.get("ROSENBLATT_SHARED", Path(__file__).parents[2] / "shared"))


def _labelled(X, random, flipped):
    y = X @ random.standard_normal(X.shape[1]) > 0
    return X, (y ^ (random.random(len(y)) < flipped)).astype(np.int64)


def normal(rows, columns, flipped=0.02):
    """Standard normal rows, labelled by a random plane, with a share of the labels flipped."""
    random = np.random.default_rng(0)
    return _labelled(random.standard_normal((rows, columns)), random, flipped)


def hashed(rows=400_000, columns=2**18, entries=60, flipped=0.02):
    """CSR rows whose low columns are the common ones, as with words."""
    random = np.random.default_rng(0)
    indices = (columns * random.random(rows * entries) ** 3).astype(np.int32)
    indptr = np.arange(rows + 1, dtype=np.int32) * entries
    X = sparse.csr_array((random.random(rows * entries), indices, indptr), (rows, columns))
    X.sum_duplicates()
    return _labelled(X, random, flipped)


def digits(part="train"):
    with np.load(SHARED / "data/digits/mnist.npz") as file:
        return file[f"x_{part}"].reshape(-1, 784) / 255, file[f"y_{part}"]


def sonar():
    cells = np.loadtxt(SHARED / "data/tabular/sonar.csv", str, delimiter=",")
    return cells[:, :-1].astype(np.float64), cells[:, -1]


#: Each workload's data, and its arguments besides ``tol=None``.
WORKLOADS = {
    "narrow": (lambda: normal(1_000_000, 20), {"max_iter": 10}),
    "wide": (lambda: normal(200_000, 256), {"max_iter": 10}),
    "digits": (digits, {"max_iter": 5}),
    "sparse": (hashed, {"max_iter": 10}),
    "sonar": (sonar, {"max_iter": 275_227, "shuffle": False}),
}
