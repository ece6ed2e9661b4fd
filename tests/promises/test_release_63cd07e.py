"""The model files and the pickles of release 63cd07e open whole. They are never written again.

answers.json says how each was made, and what it gave then for its invented rows. Most had been used
before they were pickled, so they hold cached values too. A model that no file can hold has no file.
"""

import gzip
import json
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pickles import holder_of, plain, private_names
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file

import rosenblatt
from rosenblatt.models.file import read_any_model, write_model

FOLDER = Path(__file__).with_name("release-63cd07e")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))
WITH_FILES = sorted(path.stem for path in FOLDER.glob("*.model"))

# scikit-learn warns when another version of it pickled one of its own estimators.
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
    "ignore::rosenblatt.errors.DataWarning",
    "ignore:X has feature names",
)


def unpickled(name):
    return pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))


def rows(name):
    if name.endswith(".libsvm"):
        return load_svmlight_file(FOLDER / name, zero_based=False)
    frame = pd.read_csv(FOLDER / name)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def assert_as_it_was(model, answer):
    X, y = rows(answer["data"])
    assert type(model).__name__ == answer["class"]
    assert model.predict(X).tolist() == answer["labels"]
    assert np.allclose(model.decision_function(X)[:6], answer["scores"], rtol=1e-9, atol=1e-12)
    fitted = {key: plain(getattr(holder_of(key, model), key)) for key in answer["fitted"]}
    assert fitted == answer["fitted"]
    if "features" in answer:
        assert model.get_feature_names_out()[:40].tolist() == answer["features"]
    if "trace_rows" in answer:
        assert [step.row for step in model.trace_] == answer["trace_rows"]
    if "after_partial_fit" in answer:
        coef = holder_of("coef_", model.partial_fit(X, y)).coef_[:, :4]
        assert np.allclose(coef, answer["after_partial_fit"], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_pickle_gives_the_same_answers(name):
    model = unpickled(name)
    assert getattr(model, "notes_", None) == ANSWERS[name].get("notes")
    assert type(clone(model)) is type(model)
    assert_as_it_was(model, ANSWERS[name])


@pytest.mark.parametrize("name", ANSWERS)
def test_pickled_again_it_names_nothing_private(name):
    again = pickle.dumps(unpickled(name), protocol=2)
    assert private_names(again) == []
    assert_as_it_was(pickle.loads(again), ANSWERS[name])


@pytest.mark.parametrize("name", WITH_FILES)
def test_a_model_file_gives_the_same_answers(name):
    assert_as_it_was(rosenblatt.load(FOLDER / f"{name}.model"), ANSWERS[name])


@pytest.mark.parametrize("name", WITH_FILES)
def test_a_pickle_holds_all_that_its_model_file_does(name, tmp_path):
    rosenblatt.save(unpickled(name), tmp_path / "m")
    write_model(read_any_model(FOLDER / f"{name}.model"), tmp_path / "migrated")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "migrated").read_bytes()


def test_unfitted_estimators_keep_their_arguments():
    estimators = unpickled("unfitted")
    classes = {name for name in rosenblatt.__all__ if name[0].isupper()}
    # The regressor came in a later release.
    assert {type(estimator).__name__ for estimator in estimators} == classes - {"TableRegressor"}
    for estimator in estimators:
        assert "=0.5)" in repr(estimator)
        assert not hasattr(estimator, "classes_")


def test_a_tagger_that_was_pickled_between_batches():
    tagger = unpickled("tagger-partial-fit")
    assert tagger.predict([["Ada", "left", "New", "York"]]) == [["B-PER", "O", "B-LOC", "I-LOC"]]
    assert tagger.lexicon == {"New York": "LOC"}


def test_results_that_were_pickled_alone():
    trace = unpickled("trace")
    assert [step.row for step in trace] == [0, 2, 2, 2, 0, 2, 2]
    step = unpickled("step")
    assert type(step) is type(trace[-1])
    assert (step.step, step.coef.tolist(), step.intercept) == (7, [1, 1], -3)
    separable, inseparable = unpickled("separability")
    assert separable.margin == pytest.approx(1)
    assert inseparable.witness.weights == [Fraction(1, 3), Fraction(1, 2), Fraction(1, 6)]


@pytest.mark.parametrize("name", ["trace", "table-rules"])
def test_a_pickle_opens_before_rosenblatt_is_imported(name):
    code = "import gzip, pickle, sys; pickle.load(gzip.open(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, FOLDER / f"{name}.pickle.gz"], check=True)
