"""A file sorts labels that are numbers as numbers, and scikit-learn sorts them as text."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer

import rosenblatt

ALGORITHMS = [
    "averaged",
    "sklearn",
    "primal --exact",
    "primal --keep vote",
    "delta --activation strict_step",
    "dual",
    "dual --kernel rbf",
]


def trained(cli, labels, flags):
    places = np.arange(5 * len(labels)) % len(labels)
    frame = pd.DataFrame(np.eye(len(labels))[places]).add_prefix("x")
    frame.assign(y=np.array(labels)[places]).to_csv("d.csv", index=False)
    assert cli("train", "d.csv", "--no-scale", "--algorithm", *flags.split(), "-o", "m").code == 0
    return frame, np.array(labels, object)[places], rosenblatt.load("m")


@pytest.mark.parametrize("flags", ALGORITHMS)
@pytest.mark.parametrize("labels", [["-1", "+1"], ["2", "10"], [str(k) for k in range(1, 13)]])
def test_python_has_scikit_learns_order_and_the_files_labels(cli, labels, flags):
    X, y, model = trained(cli, labels, flags)
    assert model.classes_.tolist() == model.estimator_.classes_.tolist() == sorted(labels) != labels
    scores = model.decision_function(X)
    inner = model.estimator_
    if len(labels) == 2:
        assert get_scorer("roc_auc")(model, X, y) == 1
    else:
        assert model.classes_[scores.argmax(axis=1)].tolist() == y.tolist()
    if hasattr(inner, "coef_"):
        assert np.allclose((X.to_numpy() @ inner.coef_.T + inner.intercept_).squeeze(), scores)
    if hasattr(model.estimator_, "exact_coef_"):
        assert (model.estimator_.exact_coef_ == inner.coef_).all()
    ties = pd.concat([X, X * 0, X * 0 + 0.5])
    ties.to_csv("ties.csv", index=False)
    assert model.predict(ties).tolist() == cli("predict", "m", "ties.csv").out.split()[1:]
    assert cli("inspect", "m", "--json").json["classes"] == labels
    rosenblatt.save(model, "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()


@pytest.mark.parametrize("flags", ["averaged", "sklearn"])
@pytest.mark.parametrize("count", [2, 12])
def test_partial_fit_takes_its_own_labels(cli, flags, count):
    numbers = [str(k) for k in range(9, 9 + count)]
    letters, ends = [chr(ord("a") + k) for k in range(count)], []
    for labels in (numbers, letters):
        X, y, model = trained(cli, labels, flags)
        model.estimator_.partial_fit(model.transform(X), np.roll(y, 1), classes=labels)
        rosenblatt.save(model, "m")
        ends.append(cli("inspect", "m", "--json").json["coef"])
    assert ends[0] == ends[1]
