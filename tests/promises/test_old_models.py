"""Model files of every released format open whole. They are never written again.

answers.json says how each was made, and what it gave then for the rows of its data, all invented.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
from sklearn.datasets import load_svmlight_file

import rosenblatt
from rosenblatt.models.codec import _KINDS, column_records

FOLDER = Path(__file__).with_name("format-1")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))


def rows(name):
    if name.endswith(".libsvm"):
        return load_svmlight_file(FOLDER / name, zero_based=False)
    frame = pd.read_csv(FOLDER / name)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def plain(value):
    return json.loads(json.dumps(np.asarray(value).tolist(), default=str))


@pytest.mark.parametrize("name", ANSWERS)
def test_python_gets_the_same_model(name):
    answer, model = ANSWERS[name], rosenblatt.load(FOLDER / name)
    X, y = rows(answer["data"])
    assert type(model).__name__ == answer["class"]
    assert model.predict(X).tolist() == answer["labels"]
    assert np.allclose(model.decision_function(X), answer["scores"], rtol=1e-9, atol=1e-12)
    estimator = getattr(model, "estimator_", model)
    assert {key: plain(getattr(estimator, key)) for key in answer["fitted"]} == answer["fitted"]
    arguments = estimator.get_params()
    assert {key: str(arguments[key]) for key in answer["arguments"]} == answer["arguments"]
    if "trace_rows" in answer:
        assert [step.row for step in model.trace_] == answer["trace_rows"]
    if "after_partial_fit" in answer:
        model.partial_fit(X, y)
        assert estimator.coef_.tolist() == answer["after_partial_fit"]


@pytest.mark.parametrize("name", ANSWERS)
def test_the_command_line_gives_the_same_labels(cli, name):
    answer = ANSWERS[name]
    done = cli("predict", FOLDER / name, FOLDER / answer["data"])
    assert done.out.splitlines() == ["prediction", *map(str, answer["labels"])]
    assert cli("inspect", FOLDER / name, "--json").json["format_version"] == 1


def test_the_files_hold_every_kind_of_part():
    documents = "".join(
        safetensors.safe_open(FOLDER / name, "np").metadata()["rosenblatt"] for name in ANSWERS
    )
    kinds = [
        *_KINDS,
        *column_records(),
        "array",
        "cells",
        "fraction",
        "dict",
        "random_state",
        "csr",
    ]
    # Clocks and ordered categories are newer than these files.
    absent = {kind for kind in kinds if f'"kind":"{kind}"' not in documents}
    assert absent == {"clock_feature", "ordered_feature"}
