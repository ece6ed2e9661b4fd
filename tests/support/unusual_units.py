"""Small models with the parts that only some tables get. Each comes with new rows to score."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

from rosenblatt import AveragedPerceptron, TableClassifier

#: SQLite 3.40 reads this as the double next to it.
MISREAD = 39.701708


def with_few_trees(rows, labels, **options):
    """A model with rules that is quick to train, and whose query is quick to plan."""
    inner = AveragedPerceptron(activation="logistic", max_iter=1)
    with patch.multiple("rosenblatt.learning.forest", _MIN_TREES=12, _MAX_TREES=12):
        return TableClassifier(inner, units="rules", **options).fit(rows, labels)


@cache
def grades():
    """An ordered category. Training has no row of the grade F, which still has a rank."""
    random = np.random.default_rng(0)
    ranks = random.integers(5, size=100)
    order = list("EDCBAF")
    grades = pd.Categorical.from_codes(ranks, order, ordered=True)
    model = with_few_trees(pd.DataFrame({"grade": grades}), ranks + random.random(100) * 2 > 3)
    assert "rank of grade" in model.get_feature_names_out()
    return model, pd.DataFrame({"grade": [*order, " a", "f ", "", "G"]})


@cache
def codes():
    """Three classes that follow from codes, with lookups of a number and of pairs with a level."""
    random = np.random.default_rng(0)
    latitudes = np.append(random.normal(40, 1, 68).round(6), [MISREAD, np.nan])
    clerks = np.array([f"clerk {number}" for number in range(70)])
    places = random.integers(70, size=700)
    rows = pd.DataFrame({"latitude": latitudes[places], "clerk": clerks[places]})
    rows["amount"] = random.random(700)
    model = with_few_trees(rows, random.integers(3, size=70)[places])
    names = " ".join(model.get_feature_names_out())
    assert " and clerk = clerk 7" in names
    strangers = rows[:20].assign(clerk=["nobody", *clerks[:19]])
    return model, pd.concat([rows, strangers, rows[:5].assign(latitude=40.5)], ignore_index=True)
