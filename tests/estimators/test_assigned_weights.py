"""What ``coef_``, ``intercept_`` and ``classes_`` hold is what every estimator uses."""

import joblib
import numpy as np
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import rosenblatt
from rosenblatt import (
    AveragedPerceptron,
    DeltaRulePerceptron,
    DualPerceptron,
    Perceptron,
    PrimalPerceptron,
    TableClassifier,
)
from rosenblatt.errors import InputError

X, Y = np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1]
LINEAR = [Perceptron, AveragedPerceptron, PrimalPerceptron, DeltaRulePerceptron, DualPerceptron]
MODELS = [
    *(kind() for kind in LINEAR),
    PrimalPerceptron(exact=True),
    DualPerceptron(kernel="rbf"),
    DualPerceptron(kernel="poly", exact=True),
    TableClassifier(),
    TableClassifier(DualPerceptron(kernel="rbf")),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("how", ["array", "number", "in place"])
def test_an_assigned_intercept_moves_every_score_and_is_saved(model, how, tmp_path):
    model = clone(model).fit(X, Y)
    inner = getattr(model, "estimator_", model)
    before, wanted = model.decision_function(X), inner.intercept_ + 1000
    if how == "in place":
        inner.intercept_[:] = wanted
    else:
        inner.intercept_ = wanted if how == "array" else wanted.item()
    rosenblatt.save(model, tmp_path / "m")
    for each in (model, rosenblatt.load(tmp_path / "m")):
        assert each.decision_function(X) == pytest.approx(before + 1000)
        assert each.predict(X).tolist() == [1, 1, 1]


def test_exact_weights_do_not_outvote_changed_ones():
    model = PrimalPerceptron(exact=True).fit(X, Y)
    model.intercept_[0] = -2  # the last row then lies on the line, which is a close call
    assert model.decision_function(X).tolist() == [4, 5, 0]


def test_weights_that_a_model_has_not_are_refused():
    vote, kernel = PrimalPerceptron(keep="vote").fit(X, Y), DualPerceptron(kernel="rbf").fit(X, Y)
    vote.intercept_, kernel.coef_ = np.ones(1), np.ones((1, 2))
    for model, name in ((vote, "intercept_"), (kernel, "coef_")):
        with pytest.raises(InputError, match=f"{name} was assigned"):
            model.predict(X)


@pytest.mark.parametrize("kind", LINEAR)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_new_estimator_serves_stored_weights(kind, classes, tmp_path):
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(30, 4)), np.array(list("abc"))[np.arange(30) % classes]
    peer, model = linear_model.Perceptron().fit(rows, labels), kind()
    model.classes_ = peer.classes_.tolist()
    with pytest.raises(NotFittedError, match="all three"):
        model.predict(rows)
    model.coef_, model.intercept_ = peer.coef_.tolist(), peer.intercept_
    rosenblatt.save(model, tmp_path / "m")
    for each in (model, rosenblatt.load(tmp_path / "m")):
        assert each.predict(rows).tolist() == peer.predict(rows).tolist()
        assert each.decision_function(rows) == pytest.approx(peer.decision_function(rows))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(rows[:, :3])


@pytest.mark.parametrize("kind", [Perceptron, AveragedPerceptron])
@pytest.mark.parametrize("is_new", [False, True])
def test_partial_fit_goes_on_from_assigned_weights(kind, is_new):
    model = kind() if is_new else kind().fit(X, Y)
    model.classes_, model.coef_, model.intercept_ = np.array([-1, 1]), np.full((1, 2), 1e3), [-3e3]
    model.partial_fit(X, Y)  # these weights get every row right, by far
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([1e3, 1e3, -3e3])


@pytest.mark.parametrize("model", [PrimalPerceptron(eta0=0.1), DualPerceptron(kernel="poly")])
def test_fractions_outlive_joblib_and_then_save(model, tmp_path):
    model = clone(model).set_params(exact=True).fit(X, Y)
    joblib.dump(model, tmp_path / "pickle")
    rosenblatt.save(joblib.load(tmp_path / "pickle"), tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").exact_intercept_ == model.exact_intercept_
