"""Runs whose results are known from the book, from tutorials, or on paper."""

import json
from fractions import Fraction

import numpy as np
import pytest
from plain_loops import DATA, KEEPS, ORDERS, quietly
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rosenblatt import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron

KINDS = {"primal": PrimalPerceptron, "dual": DualPerceptron, "delta": DeltaRulePerceptron}


def weights_of(model):
    return [*model.coef_[0].tolist(), *model.intercept_.tolist()]


def test_every_listed_run(shared):
    runs = json.loads((shared / "expected" / "textbook.json").read_text())
    assert runs
    for run in runs:
        arguments = {name: run[name] for name in ("exact", "activation", "order") if name in run}
        arguments["alpha_init" if run["algorithm"] == "dual" else "coef_init"] = run["init"]
        model = KINDS[run["algorithm"]](eta0=run["eta"], trace="rows" in run, **arguments)
        model.fit(*DATA[run["data"]])
        assert (model.n_updates_, model.n_iter_) == (run["updates"], run["epochs"]), run
        assert weights_of(model) == [*run["coef"], run["intercept"]], run
        assert "rows" not in run or [step.row + 1 for step in model.trace_] == run["rows"]
        assert "alpha" not in run or model.alpha_.tolist() == run["alpha"]


@pytest.mark.parametrize("kind", [PrimalPerceptron, DualPerceptron])
@pytest.mark.parametrize("exact", [False, True])
def test_li_hangs_example(kind, exact):
    model = kind(exact=exact, trace=True).fit(*DATA["textbook"])
    assert [step.row for step in model.trace_] == [0, 2, 2, 2, 0, 2, 2]
    assert [(*step.coef, step.intercept) for step in model.trace_] == [
        (3, 3, 1), (2, 2, 0), (1, 1, -1), (0, 0, -2), (3, 3, -1), (2, 2, -2), (1, 1, -3),
    ]  # fmt: skip
    assert type(model.trace_[-1].loss) is (Fraction if exact else float)
    assert [step.step for step in model.trace_[-2:]] == [6, 7]
    if kind is DualPerceptron:
        assert model.alpha_.tolist() == [2, 0, 5]
        assert model.gram_.tolist() == [[18, 21, 6], [21, 25, 7], [6, 7, 2]]
        assert model.support_vectors_.tolist() == [[3, 3], [1, 1]]
        assert model.dual_coef_.tolist() == [[2, -5]]


def test_rounding_alone_spreads_the_counts_over_a_hundred_rates():
    rates = np.linspace(0.01, 1.01, 100)
    counts = {PrimalPerceptron(eta0=eta).fit(*DATA["iris2d"]).n_updates_ for eta in rates}
    assert counts == {1486, 1488, 1501, 1518, 1562, 1577}


def test_scaled_iris():
    X, y = DATA["iris2d"]
    model = PrimalPerceptron(eta0=0.1).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    assert (model.n_updates_, model.n_iter_) == (11, 5)
    assert weights_of(model) == pytest.approx([0.396096, -0.293698, 0.1], abs=1e-6)


def test_close_points_take_31_epochs():
    model = PrimalPerceptron().fit([[3], [4]], [0, 1])
    assert (weights_of(model), model.n_iter_) == ([2, -7], 31)


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], ["no", "yes"], [False, True]])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_labels_and_containers_change_nothing(labels, container):
    X = container([[1], [2]])
    model = PrimalPerceptron().fit(X, labels)
    assert (weights_of(model), model.predict(X).tolist()) == ([2, -3], labels)


def test_a_float_stands_for_its_shortest_decimal():
    exact = PrimalPerceptron(eta0=0.1, exact=True).fit([[1], [3]], [0, 1])
    assert [*exact.exact_coef_[0], *exact.exact_intercept_] == [Fraction(1, 5), Fraction(-2, 5)]
    assert weights_of(PrimalPerceptron(eta0=0.1).fit([[1], [3]], [0, 1])) == pytest.approx(
        [0.1, -0.3]
    )


@pytest.mark.parametrize("kind", [PrimalPerceptron, DualPerceptron])
@pytest.mark.parametrize("x", [Fraction(1, 3), 2**60 + 1, np.float32(0.1), 1e-200])
def test_exact_input_is_never_rounded(kind, x):
    model = kind(exact=True).fit(np.array([[-x], [x]]), [0, 1])
    assert model.exact_coef_[0, 0] == (2 if x < 1 else 1) * Fraction(str(x))
    assert model.predict(np.array([[-x], [x]])).tolist() == [0, 1]


def test_a_batch_that_sums_to_zero_is_a_cycle():
    with pytest.warns(ConvergenceWarning, match=r"\(cycle\).*check_separability"):
        model = PrimalPerceptron(order="batch").fit(*DATA["xor"])
    assert (model.stop_reason_, model.n_iter_, model.n_updates_) == ("cycle", 1, 0)


def test_a_strict_step_predicts_0_at_a_score_of_0():
    X, y = DATA["and"]
    model = DeltaRulePerceptron(activation="strict_step", eta0=0.1).fit(X, y)
    assert model.decision_function(X)[3] == 0
    assert model.predict(X).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("exact", [False, True])
def test_xor_cycles_at_once_and_a_square_kernel_solves_it(exact):
    X, y = DATA["xor"]
    for kind in KINDS.values():
        model = quietly(kind(exact=exact), X, y)
        assert model.stop_reason_ == "cycle"
        assert model.n_iter_ <= 4
    model = DualPerceptron(kernel="poly", degree=2, exact=exact).fit(X, y)
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("kind", KINDS.values())
@pytest.mark.parametrize("order", ORDERS)
def test_overlapping_classes_stop_and_say_why(kind, order):
    X, y = DATA["iris2d-overlap"]
    accuracy = {}
    for keep in KEEPS if kind is not DeltaRulePerceptron else [None]:
        model = kind(order=order, max_iter=100, random_state=0)
        if keep:
            model.set_params(keep=keep)
        with pytest.warns(ConvergenceWarning, match="check_separability") as caught:
            accuracy[keep] = model.fit(X, y).score(X, y)
        assert model.stop_reason_ in ("max_iter", "cycle")
        assert model.stop_reason_ in str(caught[0].message)
        assert caught[0].filename == __file__
    assert kind is DeltaRulePerceptron or accuracy["pocket"] >= accuracy["last"]
