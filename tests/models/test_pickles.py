"""An estimator pickles its fitted state as the model file's records."""

import copy
import inspect
import pickle
import threading

import joblib
import numpy as np
import pytest
from pickles import private_names
from sklearn.base import clone

import rosenblatt
from rosenblatt import DualPerceptron, Perceptron, PrimalPerceptron, TableClassifier
from rosenblatt.errors import ModelFileError

X = [[3, 3], [4, 3], [1, 1]]
Y = [1, 1, -1]
SENTENCES = {
    "Tagger": ([["a", "b"]], [["A", "B"]]),
    "Segmenter": ([["a", "b"]],),
    "SequencePerceptron": ([[{"a": 1}]], [["A"]]),
}
CLASSES = [name for name in rosenblatt.__all__ if name[0].isupper()]


class Plain(Perceptron):
    pass


class WithoutItsLock(Perceptron):
    def __getstate__(self):
        state = super().__getstate__()
        del state["lock"]
        return state


class SelfRestoring(Perceptron):
    def __setstate__(self, state):
        vars(self).update(state)


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("name", CLASSES)
def test_a_pickle_names_only_what_rosenblatt_exports(name):
    model = getattr(rosenblatt, name)()
    assert private_names(pickle.dumps(model, protocol=2)) == []
    model.fit(*SENTENCES.get(name, (X, Y)))
    assert private_names(pickle.dumps(model, protocol=2)) == []
    assert through_pickle(model).n_updates_ == model.n_updates_


@pytest.mark.parametrize("name", CLASSES)
def test_a_student_can_read_the_source_of_an_estimator(name):
    assert f"class {name}(" in inspect.getsource(getattr(rosenblatt, name))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, through_pickle])
@pytest.mark.parametrize("kind", [Plain, WithoutItsLock, SelfRestoring, TableClassifier])
def test_subclasses_and_a_users_attributes_survive(kind, duplicate):
    model = kind().fit(X, Y)
    model.owner = {"kind": "fit", "team": ["risk"]}
    if kind is WithoutItsLock:
        model.lock = threading.Lock()
    twin = duplicate(model)
    assert type(twin) is kind
    assert vars(twin).keys() == vars(model).keys() - {"lock"}
    assert twin.owner == model.owner
    assert twin.decision_function(X).tolist() == model.decision_function(X).tolist()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_kernel_that_cannot_be_pickled_can_be_copied(duplicate):
    model = DualPerceptron(kernel=lambda A, B: A @ B.T).fit(X, Y)
    assert duplicate(model).predict(X).tolist() == Y
    assert clone(model).kernel is model.kernel


def test_weights_are_stored_once_and_can_still_be_changed_in_place():
    model = PrimalPerceptron().fit(np.eye(2, 10_000), [0, 1])
    assert len(pickle.dumps(model)) < 1.05 * model.coef_.nbytes
    twin = through_pickle(model)
    twin.coef_ *= -1
    assert twin.predict(np.eye(2, 10_000)).tolist() == [1, 0]


def test_joblib_maps_a_tables_weights(tmp_path):
    model = TableClassifier().fit(X, Y)
    joblib.dump(model, tmp_path / "m")
    mapped = joblib.load(tmp_path / "m", mmap_mode="r")
    assert isinstance(mapped.estimator_.coef_, np.memmap)
    assert mapped.predict_proba(X).tolist() == model.predict_proba(X).tolist()


def test_a_pickle_of_a_newer_format_says_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("rosenblatt.estimators.FORMAT_VERSION", 4)
        content = pickle.dumps(Perceptron().fit(X, Y))
    with pytest.raises(ModelFileError, match="newer rosenblatt: it has format 4"):
        pickle.loads(content)


def test_a_pickle_with_an_unknown_part_says_that_it_is_newer():
    content = pickle.dumps(PrimalPerceptron().fit(X, Y)).replace(b"linear", b"lineal")
    with pytest.raises(ModelFileError, match="newer rosenblatt: it has a part of the kind"):
        pickle.loads(content)
