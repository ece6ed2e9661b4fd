"""Beside scikit-learn away from speed.py's workloads: other layouts, small calls, threads.

python benchmarks/speed_elsewhere.py [WORD ...] [--rounds N] [--avx2]

Words choose the cases whose names contain them. A Perceptron's weights or labels must be
scikit-learn's, or the run ends in an error.
"""

import argparse
from functools import cache, partial

import numpy as np
from scipy import sparse
from sklearn import linear_model
from speed_data import digits, hashed, normal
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

KINDS = linear_model.Perceptron, rosenblatt.Perceptron
SHAPES = {
    "narrow": cache(partial(normal, 300_000, 20)),
    "wide": cache(partial(normal, 60_000, 256)),
    "sparse": cache(partial(hashed, 100_000)),
}


def fitting(shape, layout=lambda X: X, noise=0.02, **arguments):
    X, y = SHAPES[shape](flipped=noise)
    X, arguments = layout(X), {"max_iter": 10, "tol": None} | arguments
    return [lambda kind=kind: kind(**arguments).fit(X, y) for kind in KINDS], 1


def fitting_small():
    X, y = normal(100, 2)
    return [lambda kind=kind: [kind().fit(X, y) for _ in range(200)][-1] for kind in KINDS], 200


def in_batches(size, layout=lambda X: X):
    X, y = normal(300 * size, 20)
    batches = [(layout(X[k : k + size]), y[k : k + size]) for k in range(0, len(y), size)]

    def learn(kind):
        model = kind().partial_fit(*batches[0], classes=[0, 1])
        for batch in batches[1:]:
            model.partial_fit(*batch)
        return model

    return [partial(learn, kind) for kind in KINDS], len(batches)


def predicting(rows, repeats):
    X, y = normal(max(rows, 1000), 20)
    models, X = [kind().fit(X[:1000], y[:1000]) for kind in KINDS], X[:rows]
    return [lambda m=m: [m.predict(X) for _ in range(repeats)][-1] for m in models], repeats


VARIANTS = {
    "unshuffled": {"shuffle": False},
    "float32": {"layout": lambda X: X.astype(np.float32)},
    "Fortran order": {"layout": lambda X: X.tocsc() if sparse.issparse(X) else X.copy(order="F")},
    "L2": {"penalty": "l2"},
    "L1": {"penalty": "l1"},
    "elastic net": {"penalty": "elasticnet"},
    "30% label noise": {"noise": 0.3},
    "one epoch, unshuffled": {"max_iter": 1, "shuffle": False},
}
CASES = {
    **{
        f"{shape}, {name}": partial(fitting, shape, **variant)
        for name, variant in VARIANTS.items()
        for shape in SHAPES
    },
    "fit, 100 × 2": fitting_small,
    "partial_fit, 1 row": partial(in_batches, 1),
    "partial_fit, 100 rows": partial(in_batches, 100),
    "partial_fit, 100 sparse rows": partial(in_batches, 100, sparse.csr_array),
    "predict, 1 row": partial(predicting, 1, 1000),
    "predict, 1,000,000 rows": partial(predicting, 1_000_000, 1),
}


def compare(name, rounds):
    calls, repeats = CASES[name]()
    (slow, fast), (theirs, ours) = race(calls, rounds)
    if not isinstance(ours, np.ndarray):
        require_same_weights(ours, theirs)
    elif not np.array_equal(ours, theirs):
        raise SystemExit(f"{name}: the labels differ.")
    print_row(name, duration(slow / repeats), duration(fast / repeats), f"{slow / fast:.1f}×")


def two_threads(rounds):
    X, y = digits()
    models = [rosenblatt.Perceptron(max_iter=5, tol=None, n_jobs=n_jobs) for n_jobs in (1, 2)]
    (one, two), fits = race([partial(model.fit, X, y) for model in models], rounds)
    require_same_weights(*fits)
    print(f"\ndigits: one thread {duration(one)}, two {duration(two)}, {one / two:.2f}×")


def averaged(rounds):
    (X, y), test = digits(), digits("test")
    models = [
        linear_model.SGDClassifier(
            loss="perceptron", average=True, max_iter=5, tol=None, random_state=0
        ),
        rosenblatt.AveragedPerceptron(max_iter=5),
    ]
    seconds, _ = race([partial(model.fit, X, y) for model in models], rounds)
    print()
    for model, time in zip(models, seconds, strict=True):
        print(
            f"digits, {type(model).__name__}: {duration(time)} ({seconds[0] / time:.1f}×), "
            f"{model.score(*test):.1%} of the test set"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each; the best counts")
    options = parse_with_avx2(parser)

    def is_chosen(name):
        return not options.words or any(word in name for word in options.words)

    print(machine() + "\n")
    print_head("case", "scikit-learn", "rosenblatt", "ratio")
    for name in filter(is_chosen, CASES):
        compare(name, options.rounds)
    for case in (two_threads, averaged):
        if is_chosen(case.__name__):
            case(options.rounds)


if __name__ == "__main__":
    main()
