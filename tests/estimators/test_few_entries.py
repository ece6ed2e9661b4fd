"""A few sparse entries cost what they do, however wide the model, and change no result."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from plain_loops import quietly
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone

import rosenblatt
from rosenblatt import AveragedPerceptron, Perceptron, PrimalPerceptron
from rosenblatt.common import arrays
from rosenblatt.errors import InputError, ScoreOverflowError

ONLINE = [Perceptron(), AveragedPerceptron(), AveragedPerceptron(activation="logistic")]


def batches(n_classes=3, width=2000, dtype=np.float64, count=12):
    """Of one to three rows, which may be empty, or have columns out of order or twice."""
    random = np.random.default_rng(0)
    for k in range(count):
        indptr = np.cumsum([0, *random.choice([0, 9, 9, 20], 1 + k % 3)], dtype=np.int32)
        indices = random.integers(30, size=indptr[-1], dtype=np.int32) * (width // 30)
        parts = random.normal(size=indptr[-1]).astype(dtype), indices, indptr
        X = sparse.csr_array(parts, (len(indptr) - 1, width))
        yield X, random.integers(n_classes, size=X.shape[0])


def fed(model, n_classes=3, **options):
    model = clone(model)
    for X, y in batches(n_classes, **options):
        model.partial_fit(X, y, classes=np.arange(n_classes))
    return model


def mistake(model, value=1.0):
    """A row that the model gets wrong."""
    X = sparse.csr_array(([value, value], [0, 66], [0, 2]), (1, model.n_features_in_))
    return X, (model.predict(X / value) + 1) % len(model.classes_)


def weights(model):
    return model.coef_.tobytes(), model.intercept_.tobytes()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "arguments",
    [{}, {"shuffle": False, "eta0": 0.1}, {"class_weight": {1: 0.3}}, {"penalty": "l2"}],
    ids=str,
)
def test_scores_and_weights_are_scikit_learns(n_classes, dtype, arguments):
    ours, theirs = Perceptron(**arguments), linear_model.Perceptron(**arguments)
    for k, (X, y) in enumerate(batches(n_classes, dtype=dtype)):
        for model in (ours, theirs):
            model.partial_fit(X, y, np.arange(n_classes), None if k % 2 else y + 0.5)
        for rows in (X, X.astype(np.float64)):
            assert (
                ours.decision_function(rows).tobytes() == theirs.decision_function(rows).tobytes()
            )
    assert weights(ours) == weights(theirs) and ours.t_ == theirs.t_ and ours.coef_.any()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", ONLINE, ids=repr)
def test_every_result_is_that_of_working_on_all_the_weights(model, n_classes, monkeypatch):
    def results():
        learner, seen = clone(model), []
        for X, y in batches(n_classes):
            learner.partial_fit(X, y, classes=np.arange(n_classes))
            seen += [learner.decision_function(rows).tobytes() for rows in (X, X.toarray())]
            seen += [learner.predict(X).tolist(), learner.history_["loss"].tolist()]
        return seen, weights(learner)

    quick = results()
    monkeypatch.setattr(arrays, "_COLUMNS_AN_ENTRY", np.nan)
    assert quick == results()


def peak_of(call, *arguments):
    call(*arguments)
    tracemalloc.start()
    call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", ONLINE, ids=repr)
def test_no_call_makes_an_array_as_wide_as_the_model(model, n_classes):
    model = fed(model, n_classes, width=2**17)
    X, y = next(batches(n_classes, width=2**17))
    assert peak_of(lambda: model.partial_fit(X, y).predict(X)) < 2**16


def test_a_textbook_model_picks_its_weights_too():
    X = sparse.eye_array(3, 2**17, format="csr")
    model = quietly(PrimalPerceptron(), X, [0, 1, 2])
    assert peak_of(model.predict, X) < 2**16
    assert model.decision_function(X).tolist() == model.decision_function(X.toarray()).tolist()


@pytest.mark.parametrize("model", ONLINE, ids=repr)
@pytest.mark.parametrize("how", ["coef_", "copy", "pickle", "file"])
def test_weights_that_were_handed_out_stay_as_they_were(model, how, tmp_path):
    model, before = fed(model), fed(model).coef_
    if how == "file":
        rosenblatt.save(model, tmp_path / "m")
    held = {
        "coef_": lambda: model.coef_,
        "copy": lambda: copy.copy(model),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
        "file": lambda: rosenblatt.load(tmp_path / "m"),
    }[how]()
    lessons = []
    for _ in range(2):
        model.partial_fit(*(lesson := mistake(model)))
        lessons.append(lesson)
    assert np.array_equal(getattr(held, "coef_", held), before)
    assert not np.array_equal(model.coef_, before)
    if how != "coef_":
        assert weights(held.partial_fit(*lessons[0]).partial_fit(*lessons[1])) == weights(model)


@pytest.mark.parametrize("model", ONLINE, ids=repr)
@pytest.mark.parametrize("name", ["coef_", "intercept_"])
@pytest.mark.parametrize("in_place", [False, True])
def test_changed_weights_are_used(model, name, in_place):
    model, changed = fed(model), getattr(fed(model), name)
    changed[2] = 1e6
    if in_place:
        getattr(model, name)[:] = changed
    else:
        setattr(model, name, changed)
    X, _ = mistake(model)
    for _ in range(3):
        assert model.decision_function(X)[0, 2] > 9e5
        model.partial_fit(X, [2])


@pytest.mark.parametrize("model", ONLINE, ids=repr)
@pytest.mark.parametrize(("value", "error"), [(np.nan, InputError), (1e308, ScoreOverflowError)])
def test_a_batch_that_fails_halfway_changes_nothing(model, value, error):
    model, before = fed(model), weights(fed(model))
    X, y = mistake(model)
    with pytest.raises(error):
        model.partial_fit(sparse.vstack([X, X * value] * 3, "csr"), [*y, 0, *y, 1, *y, 2])
    assert weights(model) == before


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_overflow_in_the_last_update_is_an_error(n_classes):
    model = fed(Perceptron(), n_classes).set_params(eta0=1e200)
    with pytest.raises(ScoreOverflowError):
        model.partial_fit(*mistake(model, 1e200))
    assert weights(model) == weights(fed(Perceptron(), n_classes))


def test_there_is_no_coef_before_a_fit():
    assert not hasattr(Perceptron(), "coef_")
