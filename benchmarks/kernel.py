"""The kernel perceptron beside scikit-learn's SVC on MNIST, with the kernel (1 + x·z)⁴.

    python benchmarks/kernel.py [--rows N] [--no-svc]

Each model runs on one thread in a process of its own, so that its peak memory is its own. The
peak includes Python, the libraries and the data. SVC takes several minutes on all the rows.
"""

import argparse
import os
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from rosenblatt import DualPerceptron

SHARED = Path(os.environ.get("ROSENBLATT_SHARED", Path(__file__).parents[2] / "shared"))
KERNEL = {"kernel": "poly", "degree": 4, "gamma": 1, "coef0": 1}
WARM_UP_ROWS = 6000  # enough to take the path of the whole set, and so to compile it


def mnist(part, rows=None):
    with np.load(SHARED / "data" / "digits" / "mnist.npz") as arrays:
        return arrays[f"x_{part}"][:rows].reshape(-1, 784) / 255, arrays[f"y_{part}"][:rows]


def measure(model, rows):
    warnings.simplefilter("ignore", ConvergenceWarning)  # one epoch is all that is asked for
    (X, y), (X_test, y_test) = mnist("train", rows), mnist("test")
    with threadpool_limits(1):
        model.fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
        start = time.perf_counter()
        model.fit(X, y)
        fitted = time.perf_counter()
        error = 1 - model.score(X_test, y_test)
        predicted = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return fitted - start, predicted - fitted, error, len(model.support_), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=60_000, help="training rows to use")
    parser.add_argument("--no-svc", action="store_true", help="time the perceptron alone")
    options = parser.parse_args()

    models = [DualPerceptron(keep="average", max_iter=1, **KERNEL), SVC(**KERNEL)]
    print("| model | fit | predict 10,000 | test error | support vectors | peak memory |")
    print("|---|---|---|---|---|---|")
    results = []
    for model in models[:1] if options.no_svc else models:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results.append(process.submit(measure, model, options.rows).result())
        fit, predict, error, vectors, peak = results[-1]
        print(
            f"| {type(model).__name__} | {fit:.1f} s | {predict:.1f} s | {error:.2%} "
            f"| {vectors:,} | {peak / 1e9:.2f} GB |",
            flush=True,
        )
    if not options.no_svc:
        ours, theirs = results
        print(f"\nfit: {theirs[0] / ours[0]:.1f}× SVC; predict: {theirs[1] / ours[1]:.1f}× SVC")


if __name__ == "__main__":
    main()
