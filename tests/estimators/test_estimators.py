"""Perceptron, PrimalPerceptron and AveragedPerceptron among scikit-learn's tools, and on disk."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rosenblatt
from rosenblatt import AveragedPerceptron, Perceptron, PrimalPerceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MODELS = [Perceptron(), PrimalPerceptron(max_iter=50), AveragedPerceptron()]
WINE = load_wine(return_X_y=True)
# A weight scales a step, which is not the same as meeting the row again.
WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


@parametrize_with_checks(
    MODELS,
    expected_failed_checks=lambda _: dict.fromkeys(WEIGHT_CHECKS, "as in scikit-learn's own"),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", WEIGHT_CHECKS)
def test_scikit_learns_own_perceptron_fails_the_excused_checks(name):
    from sklearn.utils import estimator_checks

    with pytest.raises(AssertionError):
        getattr(estimator_checks, name)("Perceptron", linear_model.Perceptron())


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_grid_search_over_a_pipeline(model):
    pipeline = make_pipeline(StandardScaler(), model)
    name = f"{pipeline.steps[-1][0]}__max_iter"
    search = GridSearchCV(pipeline, {name: [1, 30]}, cv=3, error_score="raise").fit(*WINE)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].n_iter_ <= search.best_params_[name]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("classes", [2, 3])
def test_calibrated_probabilities(model, classes):
    X = StandardScaler().fit_transform(WINE[0])
    y = WINE[1] % classes
    chances = CalibratedClassifierCV(model, cv=3).fit(X, y).predict_proba(X)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances[np.arange(len(y)), y].mean() > 0.8


@pytest.mark.parametrize(
    "model",
    [
        *MODELS,
        Perceptron(penalty="elasticnet", class_weight={"x": 2.5}, early_stopping=True),
        AveragedPerceptron(class_weight={"x": 2.5}, fit_intercept=False, random_state=None),
    ],
    ids=repr,
)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("container", [np.float32, sparse.csr_array, pd.DataFrame])
def test_a_saved_model_predicts_and_learns_on_as_before(model, classes, container, tmp_path):
    X = container(WINE[0])
    y = np.array(list("xyz"))[WINE[1] % classes]
    X = X.rename(columns=str) if container is pd.DataFrame else X
    model = clone(model).fit(X, y)
    rosenblatt.save(model, tmp_path / "m")
    copies = [rosenblatt.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))]

    def assert_all_alike():
        for copy in copies:
            assert (type(copy), copy.get_params()) == (type(model), model.get_params())
            assert vars(copy).keys() == vars(model).keys()
            for name in (name for name in vars(model) if name.endswith("_")):
                np.testing.assert_equal(getattr(copy, name), getattr(model, name), name)
            expected = model.decision_function(X)
            np.testing.assert_array_equal(copy.decision_function(X), expected, strict=True)

    assert_all_alike()
    if hasattr(model, "partial_fit"):
        for each in (model, *copies):
            each.partial_fit(X, y)
        assert_all_alike()


def test_a_sparsified_model_is_saved(tmp_path):
    model = Perceptron(penalty="l1").fit(*WINE).sparsify()
    rosenblatt.save(model, tmp_path / "m")
    copy = rosenblatt.load(tmp_path / "m")
    np.testing.assert_array_equal(copy.predict(WINE[0]), model.predict(WINE[0]))


def plain_averaged(X, y, weights, epochs, margin):
    """The rule as documented. Whole numbers keep it free of rounding until the last division."""
    X = np.column_stack([X, np.ones(len(X))])
    wanted = margin * np.average((X[:, :-1] ** 2).sum(axis=1), weights=weights)
    w = np.zeros((y.max() + 1, X.shape[1]))
    seen = []
    for _ in range(epochs):
        for x, true, weight in zip(X, y, weights, strict=True):
            if not weight:
                continue
            scores = w @ x
            rival = max((c for c in range(len(w)) if c != true), key=lambda c: scores[c])
            if scores[true] - scores[rival] <= wanted:
                w[true] += weight * x
                w[rival] -= weight * x
            seen.append(w.copy())
    mean = np.mean(seen, axis=0)
    return mean if len(w) > 2 else mean[1:] - mean[:1]


@pytest.mark.parametrize("classes", [2, 3, 10, 16, 17, 40])
@pytest.mark.parametrize("columns", [5, 37])
@pytest.mark.parametrize("margin", [0, 4])
def test_averaged_against_a_plain_loop(classes, columns, margin):
    random = np.random.default_rng(classes)
    X = random.integers(-3, 4, (120, columns)) * (random.random((120, columns)) < 0.5)
    y = np.arange(120) % classes
    weights = random.integers(0, 3, 120)
    model = AveragedPerceptron(max_iter=3, margin=margin, shuffle=False)
    on_sparse = clone(model).fit(sparse.csr_array(X), y, weights)
    model.fit(X, y, weights)
    expected = plain_averaged(X, y, weights, 3, margin)
    assert np.column_stack([model.coef_, model.intercept_]) == pytest.approx(expected, abs=1e-9)
    assert on_sparse.coef_.tobytes() == model.coef_.tobytes()
    np.testing.assert_equal(on_sparse.history_, model.history_)
