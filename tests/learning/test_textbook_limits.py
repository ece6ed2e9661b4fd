"""Refusals, limits and Ctrl-C."""

import _thread
import threading

import numpy as np
import pytest
from plain_loops import DATA, IRIS, KEEPS, ORDERS, decimals, quietly
from scipy import sparse

from rosenblatt import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron
from rosenblatt.common.progress import Progress
from rosenblatt.errors import InputError, ScoreOverflowError
from rosenblatt.learning import callbacks


def blank(rows, columns):
    return sparse.csr_array((rows, columns)), np.arange(rows) % 2


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (PrimalPerceptron(exact=True), blank(1000, 10**7), "1,000,000 cells"),
        (DualPerceptron(exact=True), blank(10_001, 1), "10,000 rows"),
        (DualPerceptron(trace=True), blank(10_001, 1), "Gram matrix of 10,001 rows"),
        (DeltaRulePerceptron(activation=abs), blank(1000, 10**7), "100,000,000 cells"),
        (PrimalPerceptron(trace=True), IRIS, "two classes"),
        (DualPerceptron(kernel="rbf", exact=True), IRIS, "linear or the poly"),
        (DualPerceptron(kernel="precomputed"), IRIS, "square"),
        (DualPerceptron(kernel=lambda A, B: A), IRIS, "shape"),
        (DualPerceptron(kernel=lambda A, B: A @ B.T * np.nan), IRIS, "NaN"),
        (DeltaRulePerceptron(activation=lambda s: np.nan), IRIS, "one finite number"),
        (DeltaRulePerceptron(activation=lambda s: "yes"), IRIS, "one finite number"),
        (DeltaRulePerceptron(activation=lambda s: [s, s]), IRIS, "one finite number"),
        (DualPerceptron(kernel="poly", degree=10**12, exact=True), IRIS, "4,000 digits"),
        (DeltaRulePerceptron(activation=lambda s: s / (1 + abs(s)), exact=True), IRIS, "digits"),
        (DualPerceptron(kernel="poly", degree=10**12, gamma=1), IRIS, "overflow"),
        (DualPerceptron(kernel="poly", degree=400, gamma=1, exact=True), IRIS, "overflow"),
        (DeltaRulePerceptron(activation=lambda s: s), IRIS, "overflow"),
    ],
)
def test_refusals(model, data, message):
    with pytest.raises(InputError, match=message):
        model.fit(*data)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "model",
    [
        *(PrimalPerceptron(keep=keep) for keep in KEEPS),
        *(DualPerceptron(kernel=kernel) for kernel in ("linear", "poly", "rbf")),
        DeltaRulePerceptron(),
    ],
    ids=repr,
)
def test_an_overflowing_score_is_never_taken_for_convergence(model, order):
    with pytest.raises(ScoreOverflowError, match="scaling"):
        model.set_params(order=order).fit([[1e200, 1e200], [-1e200, 2e200]], [0, 1])


@pytest.mark.parametrize("keep", ["last", "vote"])
def test_an_overflow_in_prediction_names_the_row(keep):
    model = DualPerceptron(kernel="poly", keep=keep).fit(*DATA["and"])
    with pytest.raises(ScoreOverflowError, match="row 1"):
        model.predict([[1, 1], [1e200, 1e200]])


@pytest.mark.parametrize("kind", [PrimalPerceptron, DualPerceptron])
def test_a_trace_ends_at_its_limit(kind, monkeypatch):
    monkeypatch.setattr(callbacks, "MAX_TRACED_UPDATES", 7)
    assert len(kind(trace=True).fit(*DATA["textbook"]).trace_) == 7
    monkeypatch.setattr(callbacks, "MAX_TRACED_UPDATES", 6)
    with pytest.raises(InputError, match="at most 6 updates, which ran out in epoch 5"):
        kind(trace=True).fit(*DATA["textbook"])


@pytest.mark.parametrize("kind", [PrimalPerceptron, DualPerceptron])
@pytest.mark.parametrize("limit", ["MAX_VOTERS", "MAX_STORED_NUMBERS"])
def test_voters_end_at_their_limits(kind, limit, monkeypatch):
    monkeypatch.setattr(callbacks, limit, 100)
    with pytest.raises(InputError, match=r"keep='vote' stores at most.* 100 "):
        kind(keep="vote").fit(*DATA["iris2d"])


@pytest.mark.parametrize(
    "model",
    [
        PrimalPerceptron(n_jobs=2),
        PrimalPerceptron(keep="pocket", n_jobs=2),
        PrimalPerceptron(exact=True, n_jobs=2),
        DualPerceptron(n_jobs=2),
        DualPerceptron(cache_size=0.1, n_jobs=2),
        DualPerceptron(exact=True),
        DeltaRulePerceptron(),
        DeltaRulePerceptron(activation=np.tanh),
    ],
    ids=repr,
)
def test_ctrl_c_ends_an_endless_fit_and_its_threads(model, monkeypatch):
    X, y = decimals(0, rows=200, columns=16, classes=3)
    coef = quietly(model.set_params(order="shuffle", max_iter=1), X, y).coef_
    threads = set(threading.enumerate())
    advance = Progress.advance
    first = threading.Lock()

    def interrupt_once(progress, visits):
        if progress.done > 300 and first.acquire(blocking=False):
            _thread.interrupt_main()
        advance(progress, visits)

    monkeypatch.setattr(Progress, "advance", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=10**12).fit(X, y)
    assert model.coef_ is coef
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
        assert not thread.is_alive()
