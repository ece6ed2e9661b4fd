"""train --from and partial_fit."""

import numpy as np
import pytest

import rosenblatt
from rosenblatt import AveragedPerceptron, Perceptron, TableClassifier
from rosenblatt.errors import InputError


def test_more_rows_help_and_the_features_stay(cli, staff_files, staff):
    staff(3000, seed=2).iloc[:, ::-1].to_csv("more.csv", index=False)
    before, names = (
        cli("evaluate", "m", "new.csv", "--json").json,
        rosenblatt.load("m").get_feature_names_out(),
    )
    assert cli("train", "more.csv", "--from", "m", "-o", "m", "--json").json["test_accuracy"] > 0.9
    assert cli("evaluate", "m", "new.csv", "--json").json["log_loss"] < before["log_loss"]
    assert rosenblatt.load("m").get_feature_names_out().tolist() == names.tolist()


@pytest.mark.parametrize("flags", ["--holdout 0", "--algorithm averaged"])
def test_one_epoch_from_a_model_is_partial_fit(cli, staff_files, flags):
    cli("train", "staff.csv", *flags.split(), "-o", "first")
    cli("train", "new.csv", "--from", "first", "--epochs", 1, "-o", "second")
    model = rosenblatt.load("first")
    before = model.estimator_.coef_.copy()
    assert np.array_equal(
        model.partial_fit(staff_files, "fate").estimator_.coef_,
        rosenblatt.load("second").estimator_.coef_,
    )
    assert not np.array_equal(model.estimator_.coef_, before)


def test_one_row_moves_a_model_but_little(cli, staff_files):
    model = rosenblatt.load("m")
    before, importance = model.predict_proba("new.csv"), model.summary().to_dict()["importance"]
    model.partial_fit(staff_files[:1].drop(columns="fate"), ["leaves"])
    assert 0 < np.abs(model.predict_proba("new.csv") - before).max() < 0.02
    assert model.summary().to_dict()["importance"] == importance


@pytest.mark.parametrize("estimator", [None, AveragedPerceptron(), Perceptron()])
def test_the_first_call_may_lack_a_class(estimator):
    model = TableClassifier(estimator).partial_fit([[1, "a"], [2, "b"]], [0, 1], classes=[0, 1, 2])
    for _ in range(30):
        model.partial_fit([[1, "a"], [2, "b"], [3, "a"]], [0, 1, 2])
    assert model.predict([[1, "a"], [2, "b"], [3, "a"]]).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="labels that the model lacks: '7'"):
        model.partial_fit([[1, "a"]], [7])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("new.csv --from m --units linear", "--units does not go with --from:"),
        ("new.csv --from m --stream", "--from needs the rows in memory"),
        ("new.csv --from primal", "holds another kind of model"),
        ("odd.csv --from m", "labels that the model lacks: 'retires'"),
        ("new.csv --from m --html m", "m is an input"),
    ],
)
def test_refusals(cli, refused, staff_files, flags, words):
    cli("train", "and", "--algorithm", "primal", "-o", "primal")
    staff_files.replace("leaves", "retires").to_csv("odd.csv", index=False)
    assert words in refused("train", *flags.split())


def test_the_first_call_may_have_one_class_in_a_named_column(staff):
    rows = staff(100).query("fate == 'stays'")
    model = TableClassifier().partial_fit(rows, "fate", classes=["leaves", "stays"])
    assert model.classes_.tolist() == ["leaves", "stays"] and set(model.predict(rows)) == {"stays"}
