"""The dual's shortcuts, attacked: delayed updates, the cache, and prediction through BLAS."""

import tracemalloc

import numpy as np
import pytest
from plain_loops import DATA, decimals, quietly
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from rosenblatt import DualPerceptron
from rosenblatt.core.fast.delayed_updates import DelayedUpdates
from rosenblatt.errors import ScoreOverflowError
from rosenblatt.learning.solvers.dual import Gram


def awkward(kind):
    X, y = decimals(1 if kind == "separable" else 0, rows=230, columns=18, classes=3)
    random = np.random.default_rng(0)
    if kind == "ties":
        X[::7], X[1::9] = 0, X[1]
    if kind == "near ties":
        X = X[random.integers(5, size=len(X))] * (1 + 2.0**-52 * random.integers(3, size=X.shape))
    if kind == "scales":
        X *= 10.0 ** random.integers(-6, 7, (len(X), 1))
    if kind == "denormals":
        X[::10] *= 1e-158
    return X.astype(np.float32 if kind == "float32" else np.float64), y


def everything(model, X):
    history = model.history_
    results = [model.alpha_, history["loss"], history["mistakes"]]
    results += model._fit.model.votes if model.keep == "vote" else [model.predict(X)]
    return [model.stop_reason_, *(each.tobytes() for each in results)]


@pytest.fixture
def delayed(monkeypatch):
    """The rows whose updates were delayed."""
    rows = []
    add = DelayedUpdates._add

    def noted_add(updates, row):
        rows.append(row)
        add(updates, row)

    monkeypatch.setattr(DelayedUpdates, "_add", noted_add)
    return rows


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("separable", {"max_iter": 40}),
        ("ties", {"eta0": 0.1}),
        ("ties", {"order": "shuffle", "keep": "average", "n_jobs": 2}),
        ("near ties", {"keep": "vote"}),
        ("scales", {"order": "shuffle", "alpha_init": "random"}),
        ("denormals", {"keep": "average"}),
        ("float32", {}),
    ],
)
def test_delayed_updates_change_no_bit(kernel, kind, arguments, delayed):
    X, y = awkward(kind)
    model = DualPerceptron(kernel=kernel, coef0=1, max_iter=3, random_state=0)
    plain = everything(quietly(model.set_params(**arguments), X, y), X)
    assert not delayed
    for megabytes, rows in [(0.3, X), (0.005, sparse.csr_array(X))]:  # the latter fills up often
        delayed.clear()
        assert everything(quietly(model.set_params(cache_size=megabytes), rows, y), X) == plain
        assert len(delayed) == model.n_updates_ > 0


def test_delayed_updates_report_overflow(delayed):
    X, y = awkward("ties")
    with pytest.raises(ScoreOverflowError, match="scaling"):
        DualPerceptron(kernel="poly", gamma=1, cache_size=0.1).fit(X * 1e80, y)
    assert delayed


@pytest.mark.parametrize("order", ["cyclic", "batch"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_cache_of_one_row_changes_no_bit(order, exact, monkeypatch):
    computed = []
    row = Gram.row

    def noted_row(gram, i):
        computed.append(i)
        return row(gram, i)

    monkeypatch.setattr(Gram, "row", noted_row)
    X, y = decimals(0, rows=30, classes=3)
    model = DualPerceptron(kernel="poly", order=order, exact=exact, max_iter=4)
    roomy = everything(quietly(model, X, y), X)
    assert len(computed) <= len(X) + exact  # an exact cache first measures a row
    assert everything(quietly(model.set_params(cache_size=1e-9), X, y), X) == roomy
    assert len(computed) > 3 * len(X)


@pytest.mark.parametrize("keep", ["last", "pocket", "vote"])
@pytest.mark.parametrize("columns", [2, 20])
def test_memory_is_far_below_rows_squared(keep, columns, delayed):
    X, y = decimals(0, rows=4000, columns=columns)
    model = DualPerceptron(kernel="rbf", cache_size=1, max_iter=1, keep=keep)
    quietly(model, X[:500], y[:500])  # compiling takes memory too
    tracemalloc.start()
    try:
        quietly(model, X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.n_updates_ > 1000
    assert bool(delayed) == (columns == 20 and keep != "pocket")
    assert peak < 8 * len(X) ** 2 / 25


@pytest.mark.parametrize("arguments", [{}, {"kernel": "poly", "degree": 1, "gamma": 1}])
def test_converged_is_true_of_the_model_despite_ties(arguments):
    problems = [DATA["iris2d"], *(decimals(seed, 25, 2) for seed in range(1, 120, 2))]
    converged = 0
    for X, y in problems:
        for eta in (0.1, 0.7):
            model = quietly(DualPerceptron(eta0=eta, max_iter=800, **arguments), X, y)
            if model.converged_:
                converged += 1
                assert (model.decision_function(X) * (2 * y - 1) > 0).all()
                assert (model.predict(sparse.csr_array(X)) == y).all()
    assert converged > len(problems)


@pytest.mark.parametrize("kernel", ["poly", "rbf"])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_rows_on_the_boundary_get_one_label_however_they_come(kernel, scale):
    X, y = decimals(1, rows=60, columns=30)
    X = X * scale
    model = DualPerceptron(kernel=kernel, coef0=1).fit(X, y)
    low = X[y == 0][:15].copy()
    high = X[y == 1][:15].copy()
    for _ in range(70):  # bisection
        middle = (low + high) / 2
        is_high = model.predict(middle) == 1
        high[is_high], low[~is_high] = middle[is_high], middle[~is_high]
    rows = np.vstack([low, high])
    labels = [0] * 15 + [1] * 15
    assert model.predict(rows).tolist() == labels
    assert model.predict(sparse.csr_array(rows)).tolist() == labels
    assert [model.predict(row[None, :])[0] for row in rows] == labels


@pytest.mark.parametrize("kernel", ["poly", "rbf"])
@pytest.mark.parametrize("gamma", ["scale", "auto", 0.3])
@pytest.mark.parametrize("degree", [0, 1, 4, 7])
def test_kernels_mean_what_they_do_in_svc(kernel, gamma, degree):
    X, y = decimals(0, rows=20)
    arguments = {"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": 0.5}
    gram = quietly(DualPerceptron(trace=True, max_iter=1, **arguments), X + 0.3, y).gram_
    svc = SVC(**arguments).fit(X + 0.3, y)
    scores = gram[:, svc.support_] @ svc.dual_coef_[0] + svc.intercept_
    assert scores == pytest.approx(svc.decision_function(X + 0.3))


def test_small_digits_are_learnt_in_blocks(delayed):
    X, y = load_digits(return_X_y=True)
    model = DualPerceptron(kernel="poly", degree=4, keep="average", max_iter=3, cache_size=5)
    assert quietly(model, X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96
    assert delayed
