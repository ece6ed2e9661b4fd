"""Estimators that a release pickled open whole. The files are never written again.

answers.json says how each was made, and what it gave then for the invented rows in format-1.
"""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from pickles import holder_of, plain
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file

import rosenblatt

FOLDER = Path(__file__).with_name("pickles-6404f15")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))


def rows(name):
    path = FOLDER.with_name("format-1") / name
    if name.endswith(".libsvm"):
        return load_svmlight_file(path, zero_based=False)
    frame = pd.read_csv(path)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def assert_as_it_was(model, answer):
    X, _ = rows(answer["data"])
    assert type(model).__name__ == answer["class"]
    assert model.predict(X).tolist() == answer["labels"]
    assert np.allclose(model.decision_function(X), answer["scores"], rtol=1e-9, atol=1e-12)
    fitted = {key: plain(getattr(holder_of(key, model), key)) for key in answer["fitted"]}
    assert fitted == answer["fitted"]
    if "features" in answer:
        assert model.get_feature_names_out()[:40].tolist() == answer["features"]
    if "trace_rows" in answer:
        assert [step.row for step in model.trace_] == answer["trace_rows"]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_pickle_predicts_saves_and_learns_on(name, tmp_path):
    answer, model = ANSWERS[name], joblib.load(FOLDER / name)
    assert_as_it_was(model, answer)
    assert repr(clone(model)) == repr(model)
    rosenblatt.save(model, tmp_path / "m")
    assert (
        rosenblatt.load(tmp_path / "m").predict(rows(answer["data"])[0]).tolist()
        == (answer["labels"])
    )
    joblib.dump(model, tmp_path / "again")
    assert_as_it_was(joblib.load(tmp_path / "again"), answer)
    if "after_partial_fit" in answer:
        model.partial_fit(*rows(answer["data"]))
        assert plain(holder_of("coef_", model).coef_) == answer["after_partial_fit"]


def test_there_is_a_pickle_of_every_estimator_of_the_release():
    kinds = "Averaged DeltaRule Dual Primal".split()
    expected = {"Perceptron", "TableClassifier", *(f"{kind}Perceptron" for kind in kinds)}
    assert {answer["class"] for answer in ANSWERS.values()} == expected
