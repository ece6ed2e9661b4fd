"""The logistic activation, against the delta rule written out."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from rosenblatt import AveragedPerceptron, DeltaRulePerceptron
from rosenblatt.errors import SettingError
from rosenblatt.learning.solvers.averaged import LEAST_ERROR


def problem(classes, rows=60):
    random = np.random.default_rng(classes)
    X = random.normal(size=(rows, 4)) * (random.random((rows, 4)) < 0.8)
    return X, (X @ random.normal(size=(4, classes)) + random.gumbel(size=(rows, classes))).argmax(1)


def logistic(**settings):
    return AveragedPerceptron(activation="logistic", **settings)


@pytest.mark.parametrize("classes", [2, 5, 9])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_weights_are_the_mean_of_the_delta_rules(classes, form):
    X, y = problem(classes)
    rows = np.column_stack([X, np.ones(len(X))])
    weights = np.linspace(0.1, 2, len(X))
    targets = np.eye(classes)[y]
    activation = softmax
    if classes == 2:
        targets = targets[:, 1:]
        activation = expit
    w = np.zeros((targets.shape[1], 5))
    visited = []
    step = 3 / np.average((rows**2).sum(axis=1), weights=weights)
    for x, t, weight in [*zip(rows, targets, weights, strict=True)] * 4:
        error = t - activation(w @ x)
        error[abs(error) < LEAST_ERROR] = 0
        w = w + step * weight * np.outer(error, x)
        visited.append(w)
    model = logistic(eta0=3, max_iter=4, shuffle=False).fit(form(X), y, weights)
    assert np.column_stack([model.coef_, model.intercept_]) == pytest.approx(np.mean(visited, 0))
    assert model.n_iter_ == 4


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_approach_those_of_logistic_regression(classes):
    X, y = problem(classes, 2000)
    model = logistic(eta0=0.05, max_iter=30).fit(X, y)
    theirs = LogisticRegression(C=1e6).fit(X, y).predict_proba(X)
    assert np.abs(model.predict_proba(X) - theirs).max() < 0.02
    assert (model.predict_proba(X).argmax(axis=1) == model.predict(X)).all()
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()


def test_only_the_logistic_activation_has_probabilities():
    assert not hasattr(AveragedPerceptron(), "predict_proba")
    with pytest.raises(SettingError, match="for the averaged perceptron"):
        AveragedPerceptron(activation="strict_step").fit(*problem(2))
    with pytest.raises(SettingError, match="for the delta rule"):
        DeltaRulePerceptron(activation="logistic").fit(*problem(2))
