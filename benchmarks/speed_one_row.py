"""predict and partial_fit of one sparse row of 60 entries, with 2¹⁸ features and ten classes.

    python benchmarks/speed_one_row.py [--rounds N] [--avx2]

Every call gets another row, with a random label. Perceptron must end on scikit-learn's weights.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from speed_data import hashed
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

CLASSES, CALLS = 10, 100


def each_row(model, method, batches):
    for X, y in next(batches):
        getattr(model, method)(*((X,) if method == "predict" else (X, y)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    rounds = parse_with_avx2(parser).rounds
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, _ = hashed(CALLS * (rounds + 2))
    y = np.random.default_rng(0).integers(CLASSES, size=X.shape[0])
    rows = [(X[[i]], y[[i]]) for i in range(CALLS, len(y))]
    batches = [rows[start : start + CALLS] for start in range(0, len(rows), CALLS)]
    kinds = rosenblatt.Perceptron, rosenblatt.AveragedPerceptron, rosenblatt.PrimalPerceptron
    models = [kind().fit(X[:CALLS], y[:CALLS]) for kind in (linear_model.Perceptron, *kinds)]

    print(machine() + "\n")
    print_head("call", "scikit-learn's `Perceptron`", *(f"`{kind.__name__}`" for kind in kinds))
    for method in ("partial_fit", "predict"):
        able = [model for model in models if hasattr(model, method)]
        calls = [partial(each_row, model, method, iter(batches)) for model in able]
        (peer, *ours), _ = race(calls, rounds)
        cells = [f"{duration(seconds / CALLS)} ({peer / seconds:.0f}×)" for seconds in ours]
        print_row(f"`{method}`", duration(peer / CALLS), *cells, *"–" * (len(models) - len(able)))
    require_same_weights(models[1], models[0])


if __name__ == "__main__":
    main()
