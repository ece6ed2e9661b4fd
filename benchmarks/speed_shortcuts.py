"""What the shortcuts gain for each estimator, against its own plain loop, on one thread.

    python benchmarks/speed_shortcuts.py [WORKLOAD ...] [--rounds N] [--avx2]

The data is speed.py's, for five epochs. The run fails unless the weights are equal.
"""

import argparse
import warnings
from functools import partial
from unittest.mock import patch

from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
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
from rosenblatt.learning import epochs

MODELS = {
    "`PrimalPerceptron`": rosenblatt.PrimalPerceptron(max_iter=5),
    "the same, shuffled": rosenblatt.PrimalPerceptron(max_iter=5, order="shuffle", random_state=0),
    "`AveragedPerceptron`": rosenblatt.AveragedPerceptron(max_iter=5),
}


def fit(model, X, y):
    return clone(model).fit(X, y)


def fit_plainly(model, X, y):
    with patch.object(epochs, "select_loops", lambda learner, _: (learner.visit, None)):
        return fit(model, X, y)


def gain(model, X, y, rounds):
    """Return a cell of the table: the time with shortcuts, and how many times quicker that is."""
    contenders = [partial(fit_plainly, model, X, y), partial(fit, model, X, y)]
    (plain, quick), fits = race(contenders, rounds)
    require_same_weights(*fits)
    return f"{duration(quick)} ({plain / quick:.1f}×)"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    options = parse_with_avx2(parser)
    unknown = set(options.workloads) - set(WORKLOADS)
    if unknown:
        parser.error(f"no such workload: {', '.join(unknown)}")
    warnings.simplefilter("ignore", ConvergenceWarning)

    print(machine() + "\n")
    print_head("workload", *MODELS)
    for name in options.workloads or ("narrow", "wide", "digits", "sparse"):
        make_data, _ = WORKLOADS[name]
        X, y = make_data()
        print_row(name, *(gain(model, X, y, options.rounds) for model in MODELS.values()))


if __name__ == "__main__":
    main()
