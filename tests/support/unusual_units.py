"""Small models with the parts that only some tables get. Each comes with new rows to score."""

from functools import cache

import numpy as np
import pandas as pd

from rosenblatt import AveragedPerceptron, TableClassifier

#: SQLite 3.40 reads this as the double next to it.
MISREAD = 39.701708


def _with_rules(rows, labels):
    inner = AveragedPerceptron(activation="logistic", max_iter=1)
    return TableClassifier(inner, units="rules").fit(rows, labels)


@cache
def grades():
    """An ordered category. Training has no row of the grade F, which still has a rank."""
    random = np.random.default_rng(0)
    ranks = random.integers(5, size=100)
    order = list("EDCBAF")
    grades = pd.Categorical.from_codes(ranks, order, ordered=True)
    model = _with_rules(pd.DataFrame({"grade": grades}), ranks + random.random(100) * 2 > 3)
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
    model = _with_rules(rows, random.integers(3, size=70)[places])
    names = " ".join(model.get_feature_names_out())
    assert " and clerk = clerk 7" in names
    strangers = rows[:20].assign(clerk=["nobody", *clerks[:19]])
    return model, pd.concat([rows, strangers, rows[:5].assign(latitude=40.5)], ignore_index=True)
