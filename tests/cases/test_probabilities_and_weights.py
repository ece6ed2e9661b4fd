"""Probabilities with rare classes and clean boundaries, weights as counts, and far-off numbers."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit

import rosenblatt
from rosenblatt import AveragedPerceptron, DualPerceptron, TableClassifier
from rosenblatt.features.units import quantiles


def log_loss(p, is_positive):
    return -np.log(np.where(is_positive, p, 1 - p)).mean()


def rare_rows(seed, n_classes=2, shift=1.5, n_rows=300_000):
    """Thirty rows are of class 1, and lie ``shift`` higher in ``a``."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 2))
    y = np.zeros(n_rows, int)
    if n_classes == 3:
        y[X[:, 1] + random.normal(size=n_rows) > 0] = 2
    rare = random.choice(n_rows, 30, replace=False)
    y[rare] = 1
    X[rare, 0] += shift
    return pd.DataFrame(X.round(2), columns=["a", "b"]), y


def check_rare_class(model, **kind):
    X, y = rare_rows(1, **kind)
    p = model.predict_proba(X)[:, 1]
    assert 22 < p.sum() < 38
    assert log_loss(p, y == 1) < 1.001 * log_loss(30 / len(y), y == 1)


def test_thirty_positives_in_300_000_rows_get_probabilities_that_sum_to_thirty():
    check_rare_class(TableClassifier().fit(*rare_rows(0)))


@pytest.mark.parametrize("kind", [{"shift": 0}, {"n_classes": 3}])
def test_so_does_a_rare_class_that_is_noise_or_one_of_three(kind):
    model = TableClassifier(units="linear").fit(*rare_rows(0, n_rows=100_000, **kind))
    check_rare_class(model, n_rows=100_000, **kind)


def test_so_does_a_rare_class_in_a_stream(tmp_path):
    X, y = rare_rows(0, n_rows=100_000)
    X.assign(label=y).to_csv(tmp_path / "rare.csv", index=False)
    result = rosenblatt.train(tmp_path / "rare.csv", stream=True, holdout=0, units="linear")
    check_rare_class(result.model, n_rows=100_000)


@pytest.mark.parametrize("seed", range(6))
def test_a_clean_boundary_gives_a_low_loss_and_no_absurd_certainty(seed):
    X = pd.DataFrame({"a": np.random.default_rng(seed).uniform(10, 90, 5_500)})
    y = (X["a"] > 50).to_numpy()
    scores = TableClassifier().fit(X[:500], y[:500]).decision_function(X[500:])
    leads = np.where(y[500:], scores, -scores)
    assert np.logaddexp(0, -leads).mean() < 0.05
    assert -10 < leads.min() < 5 < leads.max() < 50


def table_of_counts():
    """For each of 24 kinds of row, how often it had each label."""
    random = np.random.default_rng(0)
    kinds = pd.DataFrame(product("abcd", "xy", [10, 20, 30]), columns=["u", "v", "n"])
    totals = random.integers(200, 2_000, 24)
    positives = random.binomial(totals, expit(1.5 * random.normal(size=24)))
    X = pd.concat([kinds, kinds], ignore_index=True)
    return X, np.repeat([1, 0], 24), np.concatenate([positives, totals - positives])


def test_a_table_of_counts_gives_each_kind_of_row_its_share():
    X, y, counts = table_of_counts()
    model = TableClassifier().fit(X, y, sample_weight=counts)
    shares = counts[:24] / (counts[:24] + counts[24:])
    assert model.predict_proba(X[:24])[:, 1] == pytest.approx(shares, abs=0.04)


@pytest.mark.parametrize("activation", ["step", "logistic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_heavy_rows_are_learnt_as_if_written_out(activation, n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(48, 3))
    y = np.arange(48) % n_classes
    counts = random.integers(5, 200, 48)
    model = AveragedPerceptron(activation=activation, max_iter=3, class_weight="balanced")
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_
    assert model.fit(X, y, counts).coef_ == pytest.approx(expected)


def noisy_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2_300, 3)), columns=["a", "b", "c"])
    y = (X["a"] + random.normal(size=len(X)) > 0).to_numpy()
    return X[:300], y[:300], X[300:], y[300:]


@pytest.mark.parametrize("weight", [0.001, 3, 1_000])
def test_equal_weights_change_little(weight):
    X, y, new_X, _ = noisy_rows()
    expected = TableClassifier().fit(X, y).predict_proba(new_X)
    model = TableClassifier().fit(X, y, sample_weight=np.full(300, weight))
    assert np.abs(model.predict_proba(new_X) - expected).mean() < 0.02


def test_the_weights_of_a_survey_do_not_make_its_rows_worth_learning_by_heart():
    X, y, new_X, new_y = noisy_rows()
    weights = np.random.default_rng(1).integers(100, 2_000, 300)
    p = TableClassifier().fit(X, y, sample_weight=weights).predict_proba(new_X)[:, 1]
    assert log_loss(p, new_y) < log_loss(expit(1.7 * new_X["a"]), new_y) + 0.03


def test_knots_follow_the_weights():
    x = np.arange(100.0)
    counts = np.where(x < 20, 30, 1)
    assert quantiles(x, 5, counts).tolist() == quantiles(x.repeat(counts), 5).tolist()


@pytest.mark.parametrize("activation", ["step", "logistic"])
def test_rows_of_weight_zero_have_no_effect_on_the_averaged_perceptron(activation):
    X, y, _, _ = noisy_rows()
    model = AveragedPerceptron(activation=activation, class_weight="balanced")
    expected = model.fit(X.to_numpy(), y).coef_
    padded_X = np.vstack([np.full((10, 3), 9999), X])
    padded_y = np.concatenate([np.ones(10, bool), y])
    weights = np.repeat([0, 1], [10, 300])
    assert np.array_equal(model.fit(padded_X, padded_y, weights).coef_, expected)


def ring():
    X = np.random.default_rng(0).integers(1, 21, (400, 2)).astype(float)
    return X, ((X - 10) ** 2).sum(axis=1) < 60


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("offset", [(1.7e9, 1.7e9), (0, -1.7e12)])
@pytest.mark.parametrize("keep", ["last", "vote"])
def test_an_rbf_kernel_does_not_depend_on_an_offset(form, offset, keep):
    X, y = ring()
    model = DualPerceptron(kernel="rbf", gamma=0.1, keep=keep, max_iter=200)
    expected = model.fit(X[:200], y[:200]).decision_function(X[200:])
    model.fit(form(X[:200] + offset), y[:200])
    assert model.decision_function(form(X[200:] + offset)) == pytest.approx(expected)


@pytest.mark.parametrize("offset", [(0, 0), (0, 5), (1.7e9, 1.7e9), (0, 1.7e9)])
def test_the_scaled_rbf_kernel_ignores_only_an_offset_that_would_swamp_it(offset):
    X, y = ring()
    moved = X + offset
    variance = X.var(axis=0).mean() if offset == (0, 1.7e9) else moved.var()
    model = DualPerceptron(kernel="rbf", gamma="scale").fit(moved, y)
    values = np.exp(-cdist(X, X[model.support_], "sqeuclidean") / (2 * variance))
    expected = values @ model.dual_coef_[0] + model.intercept_
    assert model.decision_function(moved) == pytest.approx(expected, abs=1e-6)
    assert model.score(moved, y) == 1
