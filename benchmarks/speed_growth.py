"""The memory that a linear fit adds, and how its time grows with the rows.

    python benchmarks/speed_growth.py [--rounds N] [--avx2]

Memory is the peak that tracemalloc sees during fit. That is all of it: the compiled loops
allocate nothing, and NumPy reports its arrays. The smaller size is 160 MB, past the caches.
"""

import argparse
import tracemalloc
import warnings
from functools import partial

from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from speed_data import normal
from timing import duration, machine, parse_with_avx2, print_head, print_row, race

import rosenblatt

CELLS = 20_000_000
MODELS = {
    "scikit-learn": linear_model.Perceptron(max_iter=5, tol=None),
    "Perceptron": rosenblatt.Perceptron(max_iter=5, tol=None),
    "AveragedPerceptron": rosenblatt.AveragedPerceptron(max_iter=5),
    "PrimalPerceptron": rosenblatt.PrimalPerceptron(max_iter=5),
}


def added_share(model, X, y):
    tracemalloc.start()
    clone(model).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    rounds = parse_with_avx2(parser).rounds
    warnings.simplefilter("ignore", ConvergenceWarning)

    print(machine() + "\n")
    print_head("data", "model", "memory added", "fit", "ten times the rows")
    for columns in (20, 256):
        rows = CELLS // columns
        X, y = normal(10 * rows, columns)
        for name, model in MODELS.items():
            calls = [partial(model.fit, X[:count], y[:count]) for count in (rows, 10 * rows)]
            (few, many), _ = race(calls, rounds)
            memory = f"{added_share(model, X[:rows], y[:rows]):.1%}"
            print_row(f"{rows:,} × {columns}", name, memory, duration(few), f"{many / few:.1f}×")


if __name__ == "__main__":
    main()
