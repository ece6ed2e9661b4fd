import itertools
from fractions import Fraction

import numpy as np
import pytest
from certificates import planted, verify
from scipy import sparse
from scipy.optimize import nnls

from rosenblatt import DualPerceptron, PrimalPerceptron
from rosenblatt.separability import check_separability, search
from rosenblatt.separability.proofs import Proposal

SOLVERS = ["search_in_floats", "search_by_gradient", "search_by_highs"]


def small_problems(seed, count):
    """Points on a coarse grid, where ties, repeats and dependent columns are common."""
    rng = np.random.default_rng(seed)
    while count:
        rows, columns = rng.integers(2, 16), rng.integers(1, 7)
        X = rng.integers(-3, 4, (rows, columns)) / rng.choice([1, 10])
        X[:, -1] = X[:, rng.integers(columns)]
        y = rng.random(rows) < 0.5 if rng.random() < 0.5 else X @ rng.normal(size=columns) > 0.1
        if y.any() and not y.all():
            count -= 1
            yield X, y


def margin_by_scipy(X, y):
    """The distance from the origin to the hull of the rows y·(x, 1)."""
    signed = np.column_stack([X, np.ones(len(X))]) * np.where(y, 1, -1)[:, None]
    weights, _ = nnls(np.vstack([signed.T, np.ones(len(X))]), [0] * signed.shape[1] + [1])
    return np.linalg.norm(weights @ signed) / weights.sum()


@pytest.mark.parametrize(
    "form",
    [np.array, sparse.csr_array, sparse.csc_matrix, sparse.coo_array, np.float32],
    ids=lambda form: form.__name__,
)
def test_every_certificate_holds_and_every_plane_is_the_widest(form):
    verdicts = set()
    for X, y in small_problems(0, 150):
        answer = verify(check_separability(form(X), y), form(X), y)
        assert answer.reason is None
        assert (answer.margin or 0) == pytest.approx(margin_by_scipy(X, y), rel=2e-5, abs=1e-9)
        verdicts.add(answer.separable)
    assert verdicts == {True, False}


def test_104_of_the_256_functions_of_three_bits_are_threshold_functions():
    X = list(itertools.product([0, 1], repeat=3))
    functions = list(itertools.product([0, 1], repeat=8))[1:-1]  # without the two constants
    assert sum(verify(check_separability(X, y), X, y).separable for y in functions) == 104 - 2


@pytest.mark.parametrize(("rows", "columns"), [(3000, 10), (60, 40), (30, 200), (40, 30_000)])
def test_margins_of_larger_data(rows, columns):
    X, y = planted(np.random.default_rng(rows), rows, columns)
    answer = check_separability(X, y)
    assert answer.reason is None
    assert answer.margin == pytest.approx(margin_by_scipy(X, y), rel=1e-5)


def test_exact_arithmetic_alone_gives_the_same_answers(monkeypatch):
    for solver in SOLVERS:
        monkeypatch.setattr(search, solver, lambda *_: Proposal())
    monkeypatch.setattr(search, "find_contradiction", lambda _: None)
    for X, y in small_problems(1, 100):
        answer = verify(check_separability(X, y), X, y)
        assert (answer.margin or 0) == pytest.approx(margin_by_scipy(X, y), abs=1e-9)


@pytest.mark.parametrize("flipped", [0, 0.02])
def test_highs_alone_settles_the_verdict(monkeypatch, flipped):
    def out_of_time(*_):
        raise search.OutOfTime

    monkeypatch.setattr(search, "search_in_floats", lambda *_: Proposal())
    monkeypatch.setattr(search, "search_in_rationals", out_of_time)
    X, y = planted(np.random.default_rng(2), 2000, 6, flipped)
    answer = verify(check_separability(X, y), X, y)
    assert answer.separable is (not flipped)
    assert flipped or answer.reason.startswith("A wider plane may exist: the time limit")


def test_solvers_that_answer_at_random_change_nothing(monkeypatch):
    rng = np.random.default_rng(3)

    def guess(rows, *_):
        indices = rng.permutation(rows.count)[: rng.integers(1, rows.count + 1)].tolist()
        plane = rng.integers(-2, 3, rows.width).astype(float) if rng.random() < 0.5 else None
        return Proposal(plane, indices, rng.random(len(indices)))

    for solver in SOLVERS:
        monkeypatch.setattr(search, solver, guess)
    for X, y in small_problems(4, 200):
        answer = verify(check_separability(X, y), X, y)
        assert (answer.margin or 0) == pytest.approx(margin_by_scipy(X, y), rel=2e-5, abs=1e-9)


@pytest.mark.parametrize("estimator", [PrimalPerceptron, DualPerceptron])
@pytest.mark.parametrize("order", ["cyclic", "shuffle", "random_mistake"])
def test_no_run_within_the_theorems_terms_exceeds_the_bound(estimator, order):
    runs = 0
    for seed, (X, y) in enumerate(small_problems(5, 60)):
        bound = check_separability(X, y).mistake_bound
        if bound is not None and bound < 3000:
            model = estimator(order=order, eta0=0.1 + seed, exact=True, random_state=seed).fit(X, y)
            assert model.converged_
            assert model.n_updates_ <= bound
            runs += 1
    assert runs > 20


def test_the_bound_can_be_reached():
    X, y = [[-1], [1]], [0, 1]
    bound = check_separability(X, y).mistake_bound
    assert PrimalPerceptron(exact=True).fit(X, y).n_updates_ == 2
    assert 2 <= bound < 2 + Fraction(1, 10**12)
