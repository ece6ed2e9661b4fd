"""Every algorithm, order and keep against the loops of plain_loops.py."""

import math
from fractions import Fraction

import numpy as np
import pytest
from plain_loops import (
    KEEPS,
    ORDERS,
    Delta,
    Dual,
    Primal,
    balance_of_votes,
    decimals,
    dot,
    exactly,
    final_weights,
    quietly,
    run,
)

from rosenblatt import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron

every_order = pytest.mark.parametrize("order", ORDERS)
every_keep = pytest.mark.parametrize("keep", KEEPS)
both_arithmetics = pytest.mark.parametrize("exact", [False, True])


def assert_same_run(model, plain, story, own="coef"):
    assert model.stop_reason_ == story.reason
    assert model.converged_ == (story.reason == "converged")
    assert (model.n_iter_, model.n_updates_) == (len(story.mistakes), len(story.steps))
    assert model.history_["mistakes"].tolist() == story.mistakes
    assert model.history_["loss"] == pytest.approx([float(loss) for loss in story.loss])
    assert [(step.epoch, step.row) for step in model.trace_] == story.steps
    for number, step in enumerate(model.trace_, 1):
        weights = story.reached[number]
        assert (step.step, [*getattr(step, own), step.intercept]) == (number, weights)
        looks = [plain.error_and_loss(weights, i) for i in range(len(plain.X))]
        terms = [float(loss) for error, loss in looks if error != 0]
        assert step.mistakes == len(terms)
        assert float(step.loss) == pytest.approx(sum(terms))
        assert float(step.worst_loss) == pytest.approx(max(terms, default=0))


@every_order
@every_keep
@both_arithmetics
def test_primal(order, keep, exact):
    number = exactly if exact else float
    shared = {"order": order, "keep": keep, "max_iter": 6}
    for seed, (eta, margin, fit_intercept, start) in enumerate(
        [(1, 0, True, 0), (0.1, 0, True, 0), (0.3, 0.5, True, -0.2), (0.7, 0, False, 1)] * 2
    ):
        X, y = decimals(seed + seed // 4)
        plain = Primal(X, y, number, eta, margin, fit_intercept)
        story = run(plain, [number(start)] * 3 + [number(start / 2)], **shared)
        model = PrimalPerceptron(eta0=eta, margin=margin, fit_intercept=fit_intercept, **shared)
        model.set_params(coef_init=start, intercept_init=start / 2, exact=exact, random_state=0)
        untraced = quietly(model, X, y).decision_function(X)
        quietly(model.set_params(trace=True), X, y)

        assert_same_run(model, plain, story)
        assert np.array_equal(model.decision_function(X), untraced)
        weights = final_weights(plain, story, keep)
        if keep == "vote":
            assert not hasattr(model, "coef_")
            assert untraced.tolist() == [balance_of_votes(plain, story, x) for x in plain.X]
        elif keep == "average" and not exact:
            assert [*model.coef_[0], *model.intercept_] == pytest.approx(weights)
        else:
            assert [*model.coef_[0], *model.intercept_] == [float(each) for each in weights]
            assert model.predict(X).tolist() == [plain.score(weights, x) >= 0 for x in plain.X]
            assert not exact or [*model.exact_coef_[0], *model.exact_intercept_] == weights


@every_order
@every_keep
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_exact_dual(order, keep, kernel):
    formula = {"linear": dot, "poly": lambda a, b: (dot(a, b) / 2 + Fraction(1, 10)) ** 3}[kernel]
    shared = {"order": order, "keep": keep, "max_iter": 4}
    for seed, (eta, start) in enumerate([(1, 0), (0.1, 0), (0.3, 0.2)]):
        X, y = decimals(seed, rows=8)
        plain = Dual(X, y, exactly, eta, formula)
        story = run(plain, [exactly(start)] * 9, **shared)
        model = DualPerceptron(kernel=kernel, gamma=0.5, coef0=0.1, eta0=eta, exact=True, **shared)
        model.set_params(alpha_init=start, intercept_init=start, trace=True, random_state=0)
        quietly(model, X, y)

        assert_same_run(model, plain, story, own="alpha")
        weights = final_weights(plain, story, keep)
        assert model.exact_alpha_.tolist() == weights[:-1]
        assert model.support_.tolist() == [i for i in range(8) if weights[i]]
        assert model.gram_.tolist() == [[float(formula(a, b)) for a in plain.X] for b in plain.X]
        scores = [
            balance_of_votes(plain, story, x) if keep == "vote" else float(plain.score(weights, x))
            for x in plain.X
        ]
        assert model.decision_function(X) == pytest.approx(scores)
        assert np.array_equal(np.sign(model.decision_function(X)), np.sign(scores))


def rbf(a, b):
    return math.exp(-0.7 * sum((p - q) ** 2 for p, q in zip(a, b, strict=True)))


def rbf_matrix(A, B):
    return np.array([[rbf(a, b) for b in B] for a in A])


@every_order
@every_keep
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed", rbf_matrix])
def test_float_dual(order, keep, kernel):
    random = np.random.default_rng(5)  # no ties here, so the order of summation does not matter
    X = random.normal(size=(14, 3))
    new = random.normal(size=(6, 3))
    y = np.arange(14) % 2
    formula = {"linear": dot, "poly": lambda a, b: (0.7 * dot(a, b) + 1) ** 3}.get(kernel, rbf)
    plain = Dual(X, y, float, 0.5, formula)
    shared = {"order": order, "keep": keep, "max_iter": 5}
    story = run(plain, [0.0] * 15, **shared)
    weights = final_weights(plain, story, keep)
    scores = [
        balance_of_votes(plain, story, x) if keep == "vote" else plain.score(weights, x)
        for x in new
    ]
    if kernel == "precomputed":
        new = rbf_matrix(new, X)
        X = rbf_matrix(X, X)

    model = DualPerceptron(kernel=kernel, gamma=0.7, coef0=1, eta0=0.5, random_state=0, **shared)
    quietly(model, X, y)
    assert (model.stop_reason_, model.n_updates_) == (story.reason, len(story.steps))
    assert model.alpha_ == pytest.approx(weights[:-1])
    assert model.dual_coef_[0] == pytest.approx((model.alpha_ * plain.y)[model.support_])
    assert model.decision_function(new) == pytest.approx(scores)
    assert hasattr(model, "coef_") == (kernel == "linear" and keep != "vote")


def ramp(score):
    return min(1, max(0, (score + 1) / 2))


@every_order
@both_arithmetics
@pytest.mark.parametrize("activation", ["step", "strict_step", ramp])
def test_delta_rule(order, exact, activation):
    f = {"step": lambda s: int(s >= 0), "strict_step": lambda s: int(s > 0)}.get(activation, ramp)
    number = exactly if exact else float
    for seed, (eta, start) in enumerate([(1, 0), (0.1, 0), (0.3, 0.2), (0.1, -1)]):
        X, y = decimals(seed, rows=7)
        plain = Delta(X, y, number, eta, f)
        story = run(plain, [number(start)] * 4, order)
        model = DeltaRulePerceptron(activation=activation, eta0=eta, order=order, exact=exact)
        model.set_params(coef_init=start, intercept_init=start, max_iter=6, random_state=0)
        quietly(model.set_params(trace=True), X, y)

        assert_same_run(model, plain, story)
        outputs = [f(plain.score(story.reached[-1], x)) for x in plain.X]
        assert model.predict(X).tolist() == [output >= 0.5 for output in outputs]


@every_order
def test_exact_primal_and_dual_make_the_same_updates_for_any_rate(order):
    random = np.random.default_rng(0)
    for seed in range(12):
        X, y = decimals(seed, rows=9)
        rates = [1, Fraction(1, 3), float(10 ** random.uniform(-9, 9))]
        shared = {
            "order": order,
            "exact": True,
            "trace": True,
            "max_iter": 15,
            "random_state": seed,
        }
        paths = []
        for eta in rates:
            for kind in (PrimalPerceptron, DualPerceptron):
                model = quietly(kind(eta0=eta, **shared), X, y)
                unit = exactly(eta)
                path = [(s.epoch, s.row, *s.coef / unit, s.intercept / unit) for s in model.trace_]
                paths.append((path, model.stop_reason_, model.n_iter_))
        assert paths[0][0]
        assert all(path == paths[0] for path in paths)
