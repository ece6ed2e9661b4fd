"""Each shortcut against scikit-learn and the plain loop, on rows made to break its error bound.

The shortcuts are for large data, so their thresholds are lowered here. ROSENBLATT_CASES=5000 makes
the attack a long one.
"""

import os

import numpy as np
import pytest
from plain_loops import quietly
from scipy import sparse
from shortcuts import count_calls, no_shortcuts
from sklearn import linear_model
from sklearn.base import clone

from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
)
from rosenblatt.common.settings import PrimalSettings
from rosenblatt.core.fast import quantized, selector
from rosenblatt.core.fast.vector_sum import vector_sum
from rosenblatt.core.jit import LANES, compiled, interpreted
from rosenblatt.core.learner import Learner, SharedRows, Weights
from rosenblatt.core.primal import UpdateRule, primal_pass
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.learning.batches import constants_for, one_pass
from rosenblatt.learning.dataset import Batch
from rosenblatt.learning.epochs import Convergence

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
    """The rest of the row then rounds to nothing in a quantized copy."""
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
    return count_calls(monkeypatch)


@pytest.fixture
def narrow_rows_too(monkeypatch):
    monkeypatch.setattr(selector, "_MIN_FEATURES_IN_FILE_ORDER", 0)


@pytest.fixture
def always_quantize(monkeypatch):
    """Make the copy for any data, and never give up on it."""
    monkeypatch.setattr(selector, "_gains_from_quantizing", lambda *_: True)
    monkeypatch.setattr(quantized, "_MAX_DOUBTS", 1)


@pytest.fixture
def always_cache_margins(monkeypatch):
    monkeypatch.setattr(selector, "_gains_from_cached_margins", lambda *_: True)
    monkeypatch.setattr(selector, "_EPOCHS_ONE_BY_ONE", 0)


@pytest.fixture
def always_repeat(monkeypatch):
    monkeypatch.setattr(selector, "_gains_from_cached_margins", lambda *_: False)
    monkeypatch.setattr(selector, "_EPOCHS_ONE_BY_ONE", 0)


def everything(model):
    arrays = [model.coef_, model.intercept_, *model.history_.values(), *model._fit.state.values()]
    return [model.stop_reason_, model.n_updates_, *(np.asarray(a).tobytes() for a in arrays)]


def assert_same_as_plain(model, X, y, context="", **more):
    """Returns the fitted model."""
    ours = quietly(clone(model), X, y, **more)
    with no_shortcuts():
        assert everything(ours) == everything(quietly(clone(model), X, y, **more)), context
    return ours


def assert_nothing_changes(X, y, weights, arguments, context):
    """The weights are scikit-learn's, and the history is that of a loop with no shortcut."""
    ours = assert_same_as_plain(Perceptron(**arguments), X, y, context, sample_weight=weights)
    theirs = linear_model.Perceptron(**arguments).fit(X, y, sample_weight=weights)
    assert ours.coef_.tobytes() == theirs.coef_.tobytes(), context
    assert ours.intercept_.tobytes() == theirs.intercept_.tobytes(), context


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.usefixtures("narrow_rows_too")
def test_the_vector_sum(attack, calls):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 8}, f"seed {seed}")
    assert calls["primal_pass_with_vector_sum"] >= CASES


@compiled
def first_in_doubt(X, y, weights, rule, rows):
    return vector_sum(X, y, weights, rule, rows, 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_vector_sum_skips_the_rows_that_are_clearly_right(dtype):
    X = np.ones((9, 21), dtype)
    y = np.ones(9, np.int8)
    X[5, 1:] = (1, -1) * 10  # a score of 1, which is the margin
    y[7] = -1  # a mistake
    weights = Weights(np.ones(21, dtype), np.zeros(2), np.empty(0))
    rule = UpdateRule(1.0, 1.0, 1.0, np.empty(0))
    rows = np.arange(9)
    stops = [first_in_doubt(X, y, weights, rule, rows[start:]) + start for start in (0, 6, 8)]
    assert stops == [5, 7, 9]


@pytest.mark.parametrize("attack", ATTACKS)
def test_prefetching_sparse_rows(attack, calls, monkeypatch):
    monkeypatch.setattr(selector, "_MIN_PREFETCHED_BYTES", 0)
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        X = sparse.csr_array(X)
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 8}, f"seed {seed}")
        assert_same_as_plain(AveragedPerceptron(max_iter=8), X.astype(float), y > 0, f"seed {seed}")
    assert calls["primal_pass_with_prefetch"] >= 2 * CASES


@pytest.mark.parametrize("attack", ATTACKS)
def test_all_classes_in_one_call(attack, calls):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        y[:3] = (0, 1, 2)
        weights = None if weights is None else weights[:60]
        assert_nothing_changes(X[:60], y[:60], weights, arguments | {"max_iter": 1}, f"seed {seed}")
    assert calls["all_classes_pass"] == CASES


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("margin", [0.0, 0.1])
@pytest.mark.usefixtures("narrow_rows_too")
def test_the_compiled_loops_are_the_interpreted_one(attack, margin, calls):
    for seed in range(max(CASES // 4, 1)):
        X, y, _, _ = case(attack, seed, [np.float64])
        X = np.pad(X, [(0, 0), (0, max(0, LANES - X.shape[1]))])
        X.flags.writeable = False
        signs = np.where(y == 1, 1, -1).astype(np.int8)
        rows = np.arange(len(y), dtype=np.int32)
        rule = UpdateRule(1.0, margin, 1.0, np.empty(0))
        ends = []
        for loop in (interpreted(primal_pass), primal_pass, None):
            weights = Weights.unstack(np.zeros(X.shape[1] + 1), averages=True)
            learner = Learner(loop or primal_pass, SharedRows(X, y, 2, 1000), signs, weights, rule)
            visit = learner.visit if loop else selector.select_loops(learner, False)[0]
            result = visit(np.tile(rows, 2), (0, 0.0, -1))
            ends.append((result, [part.tobytes() for part in weights]))
        assert ends[0] == ends[1] == ends[2], seed
        assert calls["primal_pass_with_vector_sum"] == seed + 1


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.usefixtures("always_quantize")
def test_quantized_rows(attack, calls):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed)
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 8}, f"seed {seed}")
    assert calls["quantized_pass"] >= CASES
    assert calls["rows judged from the copy"] > 0


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.usefixtures("always_cache_margins")
def test_the_margin_cache(attack, calls):
    for seed in range(CASES):
        X, y, weights, arguments = case(attack, seed, [np.float64])
        if seed % 2:  # never converges, so the margins drift for thousands of updates
            X[-1] = X[-2]
        assert_nothing_changes(X, y, weights, arguments | {"max_iter": 600}, f"seed {seed}")
    assert calls["cached_margin_epochs"] >= CASES
    assert calls["calls with margins"] > 0


PLANES = [
    PrimalPerceptron(),
    PrimalPerceptron(margin=0.1, eta0=0.1, fit_intercept=False, coef_init="random", random_state=0),
    PrimalPerceptron(order="shuffle", keep="average", random_state=0),
    AveragedPerceptron(),
    AveragedPerceptron(margin=0, shuffle=False, class_weight={0: 0.5}),
    DeltaRulePerceptron(),
    DeltaRulePerceptron(activation="strict_step", eta0=0.1, order="shuffle", random_state=0),
]


@pytest.mark.parametrize("model", PLANES, ids=repr)
@pytest.mark.parametrize(
    ("forcing", "max_iter", "proof"),
    [
        (None, 8, "_with_vector_s"),
        ("always_quantize", 8, "rows judged from the copy"),
        ("always_cache_margins", 200, "calls with margins"),
        ("always_repeat", 20, "repeated_"),
    ],
)
@pytest.mark.usefixtures("narrow_rows_too")
def test_the_other_estimators_under_every_attack(model, forcing, max_iter, proof, calls, request):
    if forcing:
        request.getfixturevalue(forcing)
    # Only these two read float32 rows in a way of their own.
    dtypes = [np.float64, np.float32] if forcing and proof != "repeated_" else [np.float64]
    for seed, attack in enumerate(ATTACKS * max(CASES // 6, 1)):
        X, y, _, _ = case(attack, seed, dtypes)
        X = np.pad(X, [(0, 0), (0, max(0, LANES - X.shape[1]))])
        if seed % 3 == 0:
            X[-1] = X[-2]
        assert_same_as_plain(clone(model).set_params(max_iter=max_iter), X, y > 0, f"seed {seed}")
    assert sum(count for name, count in calls.items() if proof in name) >= len(ATTACKS)


def planted(n_rows, n_features, flipped):
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    random = np.random.default_rng(1)
    return X, (X @ random.normal(size=n_features) > 0) ^ (random.random(n_rows) < flipped)


@pytest.mark.parametrize(("flipped", "epochs"), [(0.02, 8), (0.5, 3)])
def test_large_data_is_quantized_and_a_copy_that_proves_little_pauses(flipped, epochs, calls):
    X, y = planted(40_000, 64, flipped)
    assert_nothing_changes(X, y, None, {"max_iter": 8, "tol": None}, "")
    assert calls["quantized_pass"] == epochs
    assert calls["calls with a scout"] == epochs - 1


@pytest.mark.parametrize(
    ("n_features", "shuffle", "is_plain"),
    [(10, False, True), (31, False, True), (32, False, False), (10, True, False)],
)
def test_narrow_rows_in_file_order_keep_the_plain_loop(n_features, shuffle, is_plain, calls):
    Perceptron(max_iter=2, tol=None, shuffle=shuffle).fit(*planted(5000, n_features, 0.02))
    assert any("_with_" in name for name in calls) != is_plain


def test_no_scout_goes_ahead_of_rows_that_are_seldom_in_doubt(calls):
    X, y = planted(40_000, 64, 0)
    X[:, 0] += np.where(y, 9, -9)
    Perceptron(max_iter=4, tol=None).fit(X, y)
    assert calls["quantized_pass"] and not calls["calls with a scout"]


@pytest.mark.parametrize("model", [*PLANES[::2], AveragedPerceptron()], ids=repr)
def test_every_plane_reaches_the_shortcuts_by_itself(model, calls):
    assert_same_as_plain(clone(model).set_params(max_iter=4), *planted(8200, 256, 0.02))
    assert calls["rows judged from the copy"] > 8200 and calls["calls with a scout"]
    assert_same_as_plain(clone(model).set_params(max_iter=2000), *planted(600, 16, 0.1))
    assert sum(count for name, count in calls.items() if name.startswith("repeated_"))
    assert calls["calls with margins"]
    if not isinstance(model, DeltaRulePerceptron):
        X, y = planted(2000, 20, 0.02)
        assert_same_as_plain(clone(model).set_params(max_iter=4), sparse.csr_array(X), y)
        assert calls["primal_pass_with_prefetch"]


@pytest.mark.parametrize(
    ("model", "loop"),
    [
        (AveragedPerceptron(), "repeated_joint_pass"),
        (Perceptron(penalty="elasticnet", n_iter_no_change=40), "repeated_penalised_pass"),
        (DualPerceptron(), "repeated_dual_pass"),
        (DualPerceptron(order="shuffle", keep="average", random_state=0), "repeated_dual_pass"),
        (DualPerceptron(cache_size=0.005), "repeated_dual_pass"),  # it often lacks a Gram row
    ],
    ids=repr,
)
def test_the_other_loops_run_many_epochs_a_call(model, loop, calls):
    X, y = planted(60, 3, 0.1)
    fitted = assert_same_as_plain(model.set_params(max_iter=150), X, np.where(X[:, 0] > 1, 2, y))
    assert calls[loop] and fitted.n_iter_ > 40


@pytest.mark.parametrize(
    ("model", "forcing"),
    [
        (PrimalPerceptron(), "always_repeat"),
        (PrimalPerceptron(), "always_cache_margins"),
        (DeltaRulePerceptron(), "always_cache_margins"),
        (DualPerceptron(), "always_repeat"),
    ],
    ids=repr,
)
def test_a_cycle_within_a_call_ends_the_run_there(model, forcing, calls, request, monkeypatch):
    request.getfixturevalue(forcing)
    stops = []
    review = Convergence.review

    def noted_review(*arguments):
        stops.append(review(*arguments))
        return stops[-1]

    monkeypatch.setattr(Convergence, "review", noted_review)
    for seed in range(3 * CASES):
        X = np.random.default_rng(seed).integers(-4, 5, (9, 2))
        assert_same_as_plain(model, X, np.arange(9) % 2, f"seed {seed}")
    assert sum(map(bool, stops)) > CASES // 2
    assert bool(calls["calls with margins"]) == (forcing == "always_cache_margins")


@pytest.mark.parametrize(
    ("forcing", "loop"),
    [("always_repeat", "repeated_primal_pass"), ("always_cache_margins", "cached_margin_epochs")],
)
def test_an_overflow_within_a_call_names_its_epoch(forcing, loop, calls, request):
    request.getfixturevalue(forcing)
    X = np.array([[-0.9, 0.2], [-0.9, 0], [0.7, 0.6]])
    y = [0, 1, 0]
    model = PrimalPerceptron(eta0=5e307, fit_intercept=False)
    with no_shortcuts(), pytest.raises(ScoreOverflowError, match="epoch 19"):
        model.fit(X, y)
    with pytest.raises(ScoreOverflowError, match="epoch 19"):
        model.fit(X, y)
    assert calls[loop]


@pytest.mark.parametrize(("n_classes", "loop"), [(2, "vector_sum"), (4, "quantized_pass")])
def test_a_pass_over_a_batch_takes_the_shortcuts_too(n_classes, loop, calls):
    X, _ = planted(8200, 256, 0)
    batch = Batch(X, X[:, :n_classes].argmax(axis=1))
    scores = 1 if n_classes == 2 else n_classes
    settings = PrimalSettings(keep="average")
    rules = constants_for(settings, np.arange(n_classes), np.bincount(batch.labels), 0.0)
    arguments = batch, rules, np.zeros((257, scores)), np.ones(scores, bool), 1
    ours = one_pass(*arguments)
    assert sum(count for name, count in calls.items() if name.endswith(loop)) == scores
    with no_shortcuts():
        np.testing.assert_equal(vars(ours), vars(one_pass(*arguments)))


@pytest.mark.usefixtures("always_quantize")
def test_callbacks_see_every_update_from_a_quantized_copy(calls):
    X, y = planted(200, 20, 0.05)
    model = PrimalPerceptron(keep="pocket", trace=True, max_iter=3)
    assert len(assert_same_as_plain(model, X, y).trace_) + 3 >= calls["quantized_pass"] > 30


@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN in row 7"), (1e308, "overflow")])
@pytest.mark.usefixtures("always_quantize")
def test_a_quantized_copy_hides_no_bad_cell(value, words, calls):
    X, y = planted(50, 20, 0.2)
    X[7] = value
    with pytest.raises(ValueError, match=words):
        Perceptron().fit(X, y)
    assert calls["quantized_pass"]
