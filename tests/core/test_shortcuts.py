"""Each shortcut against scikit-learn and the plain loop, on rows made to break its error bound.

The shortcuts are for large data, so their thresholds are lowered here. ROSENBLATT_CASES=5000 makes
the attack a long one.
"""

import os
from collections import Counter

import numpy as np
import pytest
from sklearn import linear_model

from rosenblatt import Perceptron
from rosenblatt.core import primal
from rosenblatt.core.fast import quantized as sketch
from rosenblatt.core.jit import interpreted
from rosenblatt.training import keeping, rounds, sketching
from rosenblatt.training.solvers import sklearn as compatible

CASES = int(os.environ.get("ROSENBLATT_CASES", 360)) // 30


def exact_ties(random, shape):
    return random.integers(-1, 2, shape).astype(float)


def near_ties(random, shape):
    """Sums of tenths that are 0 on paper, and fall either way in floats."""
    return random.integers(-2, 3, shape) / 10


def on_the_plane(random, shape):
    """The first row's update makes ``w = x``. Most others miss that plane by next to nothing."""
    X = random.normal(size=shape)
    misses = random.choice([-1, 1], len(X)) * 10.0 ** random.uniform(-17, -1, len(X))
    X[1:] -= np.outer(X[1:] @ X[0] / (X[0] @ X[0]) - misses[1:], X[0])
    return X


def rows_of_all_scales(random, shape):
    return near_ties(random, shape) * 10.0 ** random.integers(-6, 7, (shape[0], 1))


def columns_of_all_scales(random, shape):
    return random.normal(size=shape) * 10.0 ** random.integers(-6, 7, shape[1])


def one_large_cell(random, shape):
    """The rest of the row then rounds to nothing in a sketch."""
    X = random.normal(size=shape)
    X[np.arange(len(X)), random.integers(shape[1], size=len(X))] *= 1e4
    return X


def denormals(random, shape):
    """Cells or products below the least normal float64 or float32."""
    scales = random.choice([5e-324, 1e-310, 1e-161, 1e-44, 1e-22, 1e-15, 1], 2)
    return exact_ties(random, shape) * random.choice(scales, (shape[0], 1))


def huge(random, shape):
    return near_ties(random, shape) * 10.0 ** random.integers(13, 18)


def zero_rows(random, shape):
    return near_ties(random, shape) * (random.random((shape[0], 1)) < 0.6)


ATTACKS = [
    exact_ties,
    near_ties,
    on_the_plane,
    rows_of_all_scales,
    columns_of_all_scales,
    one_large_cell,
    denormals,
    huge,
    zero_rows,
]


def case(attack, seed, dtypes=(np.float64, np.float32)):
    random = np.random.default_rng(seed)
    X = attack(random, (random.integers(20, 90), random.choice([3, 15, 16, 17, 40, 53, 130])))
    if attack is on_the_plane:
        y = (X @ X[0] > 0).astype(int)
    else:
        y = (X @ random.normal(size=(X.shape[1], random.choice([2, 2, 3])))).argmax(axis=1)
    y[-2:] = 0, 1
    arguments = {
        "tol": None,
        "eta0": random.choice([1, 0.1]),
        "fit_intercept": bool(attack is not on_the_plane and random.random() < 0.5),
        "shuffle": bool(attack is not on_the_plane and random.random() < 0.5),
    }
    weights = random.integers(0, 4, len(y)) / 2 if random.random() < 0.25 else None
    return X.astype(dtypes[seed % len(dtypes)]), y, weights, arguments


@pytest.fixture
def calls(monkeypatch):
    """How often each shortcut's loop has run."""
    counts = Counter()

    def count(module, name):
        loop = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: counts.update([name]) or loop(*given))

    count(sketch, "sketched_pass")
    count(keeping, "kept_pass")
    return counts


@pytest.fixture
def sketched(monkeypatch):
    """Always make a sketch, and never give up on it."""
    monkeypatch.setattr(compatible, "is_worth_sketching", lambda *_: True)
    monkeypatch.setattr(sketching, "_MAX_DOUBTS", 1)


def assert_nothing_changes(X, y, weights, arguments, context):
    """The weights are scikit-learn's, and the tallies are those of a loop with no shortcut."""
    ours = Perceptron(**arguments).fit(X, y, sample_weight=weights)
    theirs = linear_model.Perceptron(**arguments).fit(X, y, sample_weight=weights)
    assert ours.coef_.tobytes() == theirs.coef_.tobytes(), context
    assert ours.intercept_.tobytes() == theirs.intercept_.tobytes(), context
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compatible, "is_worth_sketching", lambda *_: False)
        patch.setattr(rounds, "_EPOCHS_ONE_BY_ONE", np.inf)
        plain = Perceptron(**arguments).fit(X, y, sample_weight=weights)
    assert ours.n_updates_ == plain.n_updates_, context
    np.testing.assert_equal(ours.history_, plain.history_, context)


@pytest.mark.parametrize("attack", ATTACKS)
def test_the_vector_sum(attack):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 8}, f"seed {seed}")


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("margin", [0.0, 0.1])
def test_the_compiled_loop_is_the_interpreted_one(attack, margin):
    for seed in range(max(CASES // 4, 1)):
        X, y, _, _ = case(attack, seed, [np.float64])
        X.flags.writeable = False
        signs, rows = np.where(y == 1, 1, -1).astype(np.int8), np.arange(len(y), dtype=np.int32)
        ends = []
        for loop in (primal.primal_pass, interpreted(primal.primal_pass)):
            line = primal.Weights(np.zeros(X.shape[1]), np.zeros(2), np.zeros(X.shape[1]))
            rule = primal.UpdateRule(1.0, margin, 1.0, np.empty(0))
            tally = loop(X, signs, line, rule, np.tile(rows, 2), (0, 0.0, -1))
            ends.append((tally, [part.tobytes() for part in line]))
        assert ends[0] == ends[1], seed


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.usefixtures("sketched")
def test_rows_of_one_byte_an_entry(attack, calls):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 8}, f"seed {seed}")
    assert calls["sketched_pass"] >= CASES


@pytest.mark.parametrize("attack", ATTACKS)
def test_kept_margins(attack, calls, monkeypatch):
    monkeypatch.setattr(rounds, "is_worth_keeping", lambda X, history: True)
    monkeypatch.setattr(rounds, "_EPOCHS_ONE_BY_ONE", 0)
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed, [np.float64])
        if seed % 2:  # never converges, so the margins drift for thousands of updates
            X[-1] = X[-2]
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 600}, f"seed {seed}")
    assert calls["kept_pass"] >= CASES


def planted(X, flipped):
    random = np.random.default_rng(1)
    return X, (X @ random.normal(size=X.shape[1]) > 0) ^ (random.random(X.shape[0]) < flipped)


@pytest.mark.parametrize(("flipped", "epochs"), [(0.02, 8), (0.5, 3)])
def test_large_data_is_sketched_and_a_sketch_that_proves_little_rests(flipped, epochs, calls):
    X, y = planted(np.random.default_rng(0).normal(size=(40_000, 64)), flipped)
    assert_nothing_changes(X, y, None, {"max_iter": 8, "tol": None}, "")
    assert calls["sketched_pass"] == epochs


@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN in row 7"), (1e308, "overflow")])
@pytest.mark.usefixtures("sketched")
def test_a_sketch_hides_no_bad_cell(value, words):
    X, y = planted(np.random.default_rng(0).normal(size=(50, 20)), 0.2)
    X[7] = value
    with pytest.raises(ValueError, match=words):
        Perceptron().fit(X, y)
