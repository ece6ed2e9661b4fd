"""The page's own loops, which must make Python's updates in floats and in fractions."""

import json
import warnings
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from rosenblatt import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron, check_separability
from rosenblatt.learning.dataset import Dataset
from rosenblatt.textbook.page import settings_record
from rosenblatt.textbook.rounding import check_rounding

#: Trains on each case. A Fraction comes back as its text.
TRAIN = """(text) => JSON.stringify(
  JSON.parse(text).map((each) => recordRun(...each)),
  (_, value) => (value instanceof Fraction ? String(value) : value),
)"""


def problem(random):
    """Tenths make scores that are 0 but for rounding, where any other order of sums would show."""
    size, width = random.randint(2, 12), random.choice([1, 2, 2, 2])
    X = [[random.randint(-12, 12) / 10 for _ in range(width)] for _ in range(size)]
    if random.random() < 0.5:
        return X, [1, -1, *random.choices([1, -1], k=size - 2)]
    X = sorted(X, key=sum)
    return X, [-1] * (size // 2) + [1] * (size - size // 2)


def estimator(random, X, y, exact=False):
    """Draw an estimator. Returns None if it is to be exact, and its kernel cannot be."""
    pick, kind = (
        random.choice,
        random.choice([PrimalPerceptron, DualPerceptron, DeltaRulePerceptron]),
    )
    size = len(X) if kind is DualPerceptron else len(X[0])
    start = pick([0.0, 0.0, 0.3, "random", [random.randint(0, 9) / 10 for _ in range(size)]])
    own = {
        PrimalPerceptron: {
            "coef_init": start,
            "margin": pick([0, 0, 0.5]),
            "fit_intercept": random.random() < 0.8,
            "keep": pick(["last", "last", "average"]),
        },
        DualPerceptron: {
            "alpha_init": start,
            "kernel": pick(["linear", "linear", "poly", "rbf"]),
            "degree": pick([0, 2, 3, 5]),
            "gamma": pick([0.1, 1.0]),
            "coef0": pick([0.0, 1.0]),
        },
        DeltaRulePerceptron: {"coef_init": start, "activation": pick(["step", "strict_step"])},
    }[kind]
    if exact and own.get("kernel") == "rbf":
        return None
    eta = pick([1.0, 0.1, Fraction(1, 3) if exact else 1 / 3])
    model = kind(eta0=eta, max_iter=pick([1, 7, 40]), exact=exact, trace=True, **own)
    model.set_params(
        intercept_init=pick([0.0, 0.0, -0.7, "random"]), random_state=random.getrandbits(32)
    )
    order = pick(["cyclic", "shuffle", "random_mistake", "batch", "given"])
    if order == "given":
        order = (
            model.set_params(order="random_mistake").fit(X, y).trace_.rows[1:6].tolist() or "cyclic"
        )
    return model.set_params(order=order)


def case_of(model, X, y):
    """The points and the settings, as the page takes them."""
    kernel = None
    if getattr(model, "kernel", "linear") != "linear":
        constants = {name: getattr(model, name) for name in ("degree", "gamma", "coef0")}
        kernel = {"kind": model.kernel, **constants}
    return [{"cells": X, "y": y}, settings_record(model._settings(), kernel)]


def records_of(page, cases):
    return json.loads(page.evaluate(TRAIN, json.dumps(cases)))


def column(record, name):
    return [step[name] for step in record["steps"]]


def as_text(fractions):
    return fractions.astype(str).tolist()


@pytest.fixture(autouse=True)
def _unconverged_runs_are_expected():
    with warnings.catch_warnings(action="ignore"):
        yield


def test_the_pages_floats_make_pythons_updates_to_the_bit(playground):
    random = Random(0)
    problems = [problem(random) for _ in range(400)]
    models = [estimator(random, X, y).fit(X, y) for X, y in problems]
    cases = [case_of(model, *points) for model, points in zip(models, problems, strict=True)]
    records = records_of(playground(), cases)
    for record, model, case in zip(records, models, cases, strict=True):
        trace = model.trace_
        ours = [column(record, name) for name in ("row", "epoch", "b", "mistakeCount")]
        theirs = (trace.rows, trace.epochs, trace.intercepts, trace.mistakes)
        assert ours == [each.tolist() for each in theirs], case
        assert trace.coefs is None or column(record, "w") == trace.coefs.tolist(), case
        assert (record["stopReason"], record["epochs"]) == (model.stop_reason_, model.n_iter_), case
        assert column(record, "loss") == pytest.approx(trace.losses, rel=1e-9, abs=1e-9)
    assert {record["stopReason"] for record in records} == {"converged", "cycle", "max_iter"}


def test_the_pages_fractions_are_pythons(playground):
    random = Random(2)
    models = []
    cases = []
    while len(models) < 100:
        X, y = problem(random)
        model = estimator(random, X, y, exact=True)
        if model is not None:
            models.append(model.fit(X, y))
            cases.append(case_of(model, X, y))
    records = records_of(playground(), cases)
    for record, model, case in zip(records, models, cases, strict=True):
        trace = model.trace_
        assert record["isExact"], case
        assert column(record, "row") == trace.rows.tolist(), case
        assert column(record, "b") == as_text(trace.intercepts), case
        assert column(record, "loss") == as_text(trace.losses), case
        assert column(record, "worstLoss") == as_text(trace.worst_losses), case
        assert trace.coefs is None or column(record, "w") == as_text(trace.coefs), case
        assert trace.alphas is None or record["final"]["alpha"] == as_text(trace.alphas[-1]), case
        assert (record["stopReason"], record["epochs"]) == (model.stop_reason_, model.n_iter_), case
    assert {record["stopReason"] for record in records} == {"converged", "cycle", "max_iter"}


def test_the_page_finds_where_rounding_decides_as_python_does(playground):
    random = Random(3)
    cases = []
    departures = []
    for _ in range(60):
        X = [[random.randint(0, 3) for _ in range(2)] for _ in range(4)]
        y = [1, -1, *random.choices([1, -1], k=2)]
        form = random.choice([PrimalPerceptron, DualPerceptron, DeltaRulePerceptron])
        order = random.choice(["cyclic", "shuffle", "batch"])
        model = form(eta0=0.1, max_iter=15, order=order, random_state=0)
        dataset = Dataset(np.array(X, float), (np.array(y) > 0).astype(int), np.array([-1, 1]))
        departures.append(check_rounding(dataset, model._settings()).departure)
        cases.append(case_of(model, X, y))
    records = records_of(playground(), cases)
    for record, departure, case in zip(records, departures, cases, strict=True):
        expected = departure and {
            "step": departure.step,
            "row": departure.row,
            "exact": str(departure.exact_score),
            "float": departure.float_score,
        }
        assert record["rounding"] == expected, case
    assert 10 < sum(departure is not None for departure in departures) < 50


def test_a_fraction_becomes_the_nearest_float_and_a_float_its_shortest_decimal(playground):
    random = Random(4)
    floats = [random.uniform(-1, 1) * 10.0 ** random.randint(-320, 300) for _ in range(200)]
    fractions = [Fraction(random.getrandbits(90) - 2**89, random.getrandbits(70)) for _ in floats]
    script = """([floats, texts]) => [
      floats.map((value) => String(Fraction.of(value))),
      texts.map((text) => String(Fraction.of(text).toFloat())),
    ]"""
    decimals, nearest = playground().evaluate(script, [floats, list(map(str, fractions))])
    assert decimals == [str(Fraction(repr(value))) for value in floats]
    assert list(map(float, nearest)) == list(map(float, fractions))


def test_the_pages_margin_is_the_proved_one(playground):
    random = Random(1)
    problems = [problem(random) for _ in range(150)]
    answers = playground().evaluate(
        "(all) => all.map((each) => widestPlane(...each))", list(map(list, problems))
    )
    for points, ours in zip(problems, answers, strict=True):
        proved = check_separability(*points)
        assert ours["separable"] == proved.separable, points
        assert ours.get("bound", 0) == pytest.approx(proved.mistake_bound or 0, rel=1e-5)
    assert 30 < sum(each["separable"] for each in answers) < 120
