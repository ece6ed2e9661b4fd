"""Perceptron against the installed scikit-learn, to the bit.

ROSENBLATT_CASES=5000 makes the random comparison a long one.
"""

import copy
import inspect
import os

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from rosenblatt import Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CASES = int(os.environ.get("ROSENBLATT_CASES", 360))
LAYOUTS = ["c", "fortran", "strided", "csr", "csr64", "jumbled", "csc", "list", "integer"]


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_data(random):
    rows = random.integers(30, 120)
    columns = pick(random, 1, 2, 3, 7, 20, 45, 130)
    X = random.normal(size=(rows, columns)) * pick(random, 1, 1, 0.3, 30)
    if random.random() < 0.6:
        X = X.round(1)  # exact ties are common, and rounding decides them
    X *= random.random(X.shape) < pick(random, 1, 1, 0.5, 0.1)
    classes = pick(random, 2, 2, 3, 5)
    scores = X @ random.normal(size=(columns, classes))
    y = (scores + pick(random, 0, 1) * random.normal(size=scores.shape)).argmax(axis=1)
    y[: 2 * classes] = np.arange(2 * classes) % classes
    names = pick(random, np.arange(5), np.array(list("edcba")), np.arange(-1.0, 9, 2))
    return X.astype(pick(random, np.float64, np.float32)), names[y]


def laid_out(X, layout):
    """The same rows for this library, and for scikit-learn, which refuses 64-bit indices."""
    if layout == "csr64":
        wide = sparse.csr_array(X)
        wide.indices = wide.indices.astype(np.int64)
        wide.indptr = wide.indptr.astype(np.int64)
        return wide, sparse.csr_array(X)
    X = {
        "c": np.array,
        "fortran": np.asfortranarray,
        "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        "csr": sparse.csr_matrix,
        "jumbled": jumbled,
        "csc": sparse.csc_array,
        "list": np.ndarray.tolist,
        "integer": lambda X: (X * 3).astype(int),
    }[layout](X)
    return X, X.copy() if sparse.issparse(X) else X


def jumbled(X):
    """CSR with unsorted and repeated columns."""
    twice = sparse.csr_array(np.hstack([X, X[:, ::-1] / 2]))
    columns = np.minimum(twice.indices, 2 * X.shape[1] - 1 - twice.indices)
    return sparse.csr_array((twice.data, columns, twice.indptr), X.shape)


def random_arguments(random, y):
    by_label = {label: pick(random, 0.3, 1, 2.7) for label in np.unique(y).tolist()}
    return {
        "penalty": pick(random, None, None, None, "l2", "l1", "elasticnet"),
        "alpha": pick(random, 1e-4, 1e-2, 0.3, 0, 2),
        "l1_ratio": pick(random, 0.15, 0, 0.6, 1),
        "fit_intercept": pick(random, True, True, False),
        "max_iter": pick(random, 1, 3, 12, 60),
        "tol": pick(random, 1e-3, None, 0, 0.1),
        "shuffle": pick(random, True, False),
        "eta0": pick(random, 1, 0.1, 0.37),
        "n_jobs": pick(random, *[None] * 9, 2),
        "random_state": pick(random, 0, int(random.integers(2**32)), np.random.RandomState(5)),
        "early_stopping": pick(random, False, False, False, True),
        "validation_fraction": pick(random, 0.2, 0.4),
        "n_iter_no_change": pick(random, 5, 1, 2),
        "class_weight": pick(random, None, None, "balanced", by_label),
        "warm_start": pick(random, False, True),
    }


def assert_same(ours, theirs, context=None):
    for name in ("coef_", "intercept_", "classes_"):
        mine = getattr(ours, name)
        expected = getattr(theirs, name)
        np.testing.assert_array_equal(mine, expected, f"{name} of {context}", strict=True)
    assert ours.coef_.tobytes() == theirs.coef_.tobytes(), context  # the signs of zeros too
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_), context


def compare(seed):
    random = np.random.default_rng(seed)
    X, y = random_data(random)
    layout = pick(random, *LAYOUTS)
    arguments = random_arguments(random, y)
    by_batches = random.random() < 0.25
    if by_batches:
        arguments["early_stopping"] = False
        if arguments["class_weight"] == "balanced":
            arguments["class_weight"] = None
    ours = Perceptron(**copy.deepcopy(arguments))
    theirs = linear_model.Perceptron(**arguments)
    mine, yours = laid_out(X, layout)

    for call in range(pick(random, 1, 2, 3)):
        extras = {}
        if random.random() < 0.4:
            extras["sample_weight"] = random.integers(0, 30, len(y)) / 10
        if by_batches:
            extras["classes"] = np.unique(y)
        elif random.random() < 0.2:
            planes = len(set(y)) if len(set(y)) > 2 else 1
            extras["coef_init"] = random.normal(size=(planes, X.shape[1])).round(1)
            extras["intercept_init"] = random.normal(size=planes).round(1)
        method = "partial_fit" if by_batches else "fit"
        getattr(ours, method)(mine, y, **extras)
        getattr(theirs, method)(yours, y, **copy.deepcopy(extras))
        assert_same(ours, theirs, (seed, call, method, layout, X.dtype, arguments, list(extras)))
    np.testing.assert_array_equal(
        ours.decision_function(mine), theirs.decision_function(yours), strict=True
    )
    np.testing.assert_array_equal(ours.predict(mine), theirs.predict(yours), strict=True)


def test_random_cases():
    for seed in range(CASES):
        compare(seed)


def test_signature_and_methods():
    ours = Perceptron()
    theirs = linear_model.Perceptron()
    assert ours.get_params() == theirs.get_params()
    for name in dir(theirs):
        if not name.startswith("_") and inspect.ismethod(getattr(theirs, name)):
            expected = inspect.signature(getattr(theirs, name)).parameters
            assert list(inspect.signature(getattr(ours, name)).parameters) == list(expected)


def test_no_random_state_draws_from_numpy_as_scikit_learn_does():
    X, y = random_data(np.random.default_rng(1))
    fits = []
    for kind in (Perceptron, linear_model.Perceptron):
        np.random.seed(3)
        fits.append(kind(random_state=None, early_stopping=True).fit(X, y))
    assert_same(*fits)


def test_sparsify_and_densify():
    X, y = random_data(np.random.default_rng(2))
    ours, theirs = (
        kind(penalty="l1", alpha=0.01).fit(X, y).sparsify()
        for kind in (Perceptron, linear_model.Perceptron)
    )
    assert type(ours.coef_) is type(theirs.coef_)
    for rows in (X, sparse.csr_array(X)):
        np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))
    assert_same(ours.densify(), theirs.densify())


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Perceptron(max_iter=2).fit([[3], [4]], [0, 1])


def test_verbose_prints_each_epoch(capsys):
    Perceptron(max_iter=3, tol=None, verbose=1).fit([[-1], [1]], [0, 1])
    assert capsys.readouterr().out.count("-- Epoch") == 3
