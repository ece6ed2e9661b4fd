"""Perceptron.fit beside scikit-learn's and mlpack's on five workloads.

    python benchmarks/speed.py [WORKLOAD ...] [--rounds N] [--n-jobs N] [--avx2] [--no-mlpack]
                               [--chart FILE]

A ratio counts only if the weights are scikit-learn's to the bit; otherwise the run ends in an
error. mlpack (the `benchmark` extra) never shuffles, trains all classes jointly and takes no
sparse rows, so its weights differ and its accuracy is shown. The bare read takes each row once an
epoch, shuffled if the fit shuffles, with the same prefetching and no arithmetic. Both Perceptrons
get --n-jobs, and all else runs on one thread.
"""

import argparse
import os
from importlib.metadata import version
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn import linear_model
from speed_chart import draw
from speed_data import WORKLOADS
from timing import (
    duration,
    machine,
    parse_with_avx2,
    print_head,
    print_row,
    race,
    require_same_weights,
)

import rosenblatt
from rosenblatt.core.fast.prefetch import prefetch
from rosenblatt.core.jit import compiled
from rosenblatt.core.rows import Csr, entries, entry


def reading(X, epochs, is_shuffled):
    """A call that brings every row to the processor once an epoch."""
    order, y = np.arange(X.shape[0], dtype=np.int32), np.zeros(X.shape[0], np.int8)
    order = np.random.default_rng(0).permutation(order) if is_shuffled else order
    rows = Csr(X.data, X.indices, X.indptr) if sparse.issparse(X) else X
    return lambda: _read(rows, y, order, epochs)


@compiled
def _read(X, y, order, epochs):
    seen = 0.0
    for _ in range(epochs):
        for at in range(len(order)):
            prefetch(X, y, None, None, order, at)
            own = entries(X, order[at])
            for k in range(own.start, own.stop, 8):  # one in each cache line
                column, value = entry(X, order[at], k)
                seen += column + value
    return seen


def measure(name, rounds, n_jobs, with_mlpack):
    """Print a row of the table. Returns each contender's seconds."""
    make, arguments = WORKLOADS[name]
    arguments = arguments | {"n_jobs": n_jobs}
    X, y = make()
    calls = {
        "scikit-learn": lambda: linear_model.Perceptron(tol=None, **arguments).fit(X, y),
        "rosenblatt": lambda: rosenblatt.Perceptron(tol=None, **arguments).fit(X, y),
        "bare read": reading(X, arguments["max_iter"], arguments.get("shuffle", True)),
    }
    if with_mlpack and not sparse.issparse(X):
        import mlpack

        labels, epochs = np.unique(y, return_inverse=True)[1], arguments["max_iter"]
        calls["mlpack"] = lambda: mlpack.perceptron(
            training=X, labels=labels.copy(), max_iterations=epochs
        )
    seconds, fits = (dict(zip(calls, each, strict=True)) for each in race(calls.values(), rounds))
    require_same_weights(fits["rosenblatt"], fits["scikit-learn"])

    def timed(who):
        return f"{duration(seconds[who])} ({seconds['scikit-learn'] / seconds[who]:.1f}×)"

    peer = ["–", "–"]
    if "mlpack" in fits:
        guesses = mlpack.perceptron(input_model=fits["mlpack"]["output_model"], test=X)
        peer = [timed("mlpack"), f"{np.mean(guesses['predictions'] == labels):.1%}"]
    ours = [timed("rosenblatt"), f"{fits['rosenblatt'].score(X, y):.1%}"]
    print_row(name, duration(seconds["scikit-learn"]), *ours, *peer, timed("bare read"))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    parser.add_argument("--n-jobs", type=int, help="the n_jobs of both Perceptrons")
    parser.add_argument("--no-mlpack", action="store_true")
    parser.add_argument("--chart", metavar="FILE", help="draw the ratios")
    options = parse_with_avx2(parser)
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    with_mlpack = not options.no_mlpack and find_spec("mlpack") is not None
    os.environ["OMP_NUM_THREADS"] = "1"  # mlpack's, read when it is imported

    print(machine() + (f", mlpack {version('mlpack')}" if with_mlpack else "") + "\n")
    print_head(
        "workload", "scikit-learn", "rosenblatt", "accuracy", "mlpack", "accuracy", "bare read"
    )
    times = {
        name: measure(name, options.rounds, options.n_jobs, with_mlpack)
        for name in options.workloads or WORKLOADS
    }
    ratios = [each["scikit-learn"] / each["rosenblatt"] for each in times.values()]
    print(
        f"\nEqual weights. Geometric mean {geometric_mean(ratios):.1f}×, least {min(ratios):.1f}×."
    )
    if options.chart:
        draw(times, options.chart)


if __name__ == "__main__":
    main()
