"""Python and the command line treat labels alike."""

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.errors import DataWarning

X = pd.DataFrame({"a": [1.0, 2, 8, 9, 5]})


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("1", "01"), ("a", " a"), ("é", "e\u0301")])
def test_a_perfect_fit_scores_1_however_alike_its_labels_are(pair):
    y = np.repeat(pair, 2)
    model = TableClassifier().fit(X[:4], y)
    assert model.predict(X[:4]).tolist() == y.tolist()
    assert (model.score(X[:4], y), model.score(X[:4], y[::-1])) == (1, 0)


@pytest.mark.parametrize("blank", ["?", "", "NA", None, np.nan, pd.NA])
def test_a_row_without_a_label_is_left_out_on_both_sides(cli, blank):
    y = ["no", "no", "yes", "yes", blank]
    X.assign(y=y).to_csv("d.csv", index=False)
    assert "Left out 1 row with no label" in cli("train", "d.csv", "-o", "m").err
    with pytest.warns(DataWarning, match="Left out 1 row with no label, first at y, row 4"):
        model = TableClassifier().fit(X, pd.Series(y, dtype=object), sample_weight=[1, 1, 1, 1, 9])
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.estimator_.coef_.tolist() == rosenblatt.load("m").estimator_.coef_.tolist()


def test_na_is_a_class_among_other_codes():
    model = TableClassifier().fit(X, ["EU", "EU", "AS", "AS", "NA"])
    assert model.classes_.tolist() == ["AS", "EU", "NA"]
