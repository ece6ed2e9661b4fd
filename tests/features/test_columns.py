"""What cells and columns become."""

import dataclasses
import math
from datetime import date
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rosenblatt import AveragedPerceptron, TableClassifier
from rosenblatt.features.columns import feature_classes
from rosenblatt.io.cells import is_date, number, read_date


class Recorder(AveragedPerceptron):
    def fit(self, X, y):
        self.given = X.toarray() if hasattr(X, "toarray") else X
        return super().fit(X, y)


def features(columns, **arguments):
    frame = pd.DataFrame(columns)
    model = TableClassifier(Recorder(), **arguments).fit(frame, np.arange(len(frame)) % 2)
    return pd.DataFrame(model.estimator_.given, columns=model.get_feature_names_out())


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("(3.50)", ".", -3.5),
        ("−2", ".", -2),
        ("7-", ".", -7),
        ("-$12", ".", -12),
        ("45%", ".", 0.45),
        ("１２", ".", 12),
        ("'007", ".", 7),
        ("1,5", ".", None),
        ("1.2.3", ".", None),
        ("1_000", ".", None),
        ('"1', ".", None),
        ("--5", ".", None),
        ("12 kg", ".", None),
    ],
)
def test_numbers(cell, mark, value):
    assert number(cell, mark) == value


@pytest.mark.parametrize(
    "cell",
    ["2024-03-05", "2024/3/5", "5.3.2024", "05/03/24", "5 March 2024", "Mar 5th, 2024",
     "Tue, 05 Mar 2024", "2024年3月5日", "2024-03-05 12:00 am"],
)  # fmt: skip
def test_dates(cell):
    assert read_date(cell).day_first == (date(2024, 3, 5) - date(1970, 1, 1)).days


def test_what_is_no_date():
    assert not any(map(is_date, ("2023-02-29", "1.2.3", "May", "20241305")))
    assert math.isnan(read_date("NA").day_first)


def test_numbers_and_categories_are_sklearns():
    random = np.random.default_rng(0)
    size = random.normal(5, 3, (40, 1))
    colour = random.choice(["red", "blue", "tan"], (40, 1))
    ours = features({"size": size[:, 0], "colour": colour[:, 0]})
    assert list(ours) == ["size", "colour = blue", "colour = red", "colour = tan"]
    one_hot = OneHotEncoder(sparse_output=False).fit_transform(colour)
    assert np.allclose(ours, np.hstack([StandardScaler().fit_transform(size), one_hot]))


def test_single_words_get_sklearns_tf_idf():
    random = Random(0)  # characters of a script without spaces, and so no pieces of words
    texts = ["".join(random.choices("好吃慢快贵", k=random.randint(1, 9))) for _ in range(40)]
    ours = features({"t": texts}, text=["t"])
    peer = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True).fit(texts)
    names = [f'the word "{term}" in t' for term in peer.get_feature_names_out()]
    assert sorted(ours) == sorted(names)
    assert np.allclose(ours[names], peer.transform(texts).toarray())


def test_missing_numbers_are_filled_and_flagged():
    ours = features({"a": ["1", "?", "3", "NA"]}, scale=False)
    assert ours.to_dict("list") == {"a": [1, 2, 3, 2], "a is missing": [0, 1, 0, 1]}


def test_a_date_gives_a_trend_a_month_and_a_weekday():
    ours = features({"day": ["1970-01-02", "2024-03-05"]}, scale=False)
    assert ours["day"].tolist() == [1, 19787]
    assert [list(ours.columns[row == 1]) for row in ours.to_numpy()] == [
        ["day", "day in January", "day on a Friday"],
        ["day in March", "day on a Tuesday"],
    ]


@pytest.mark.parametrize("feature_class", feature_classes())
def test_every_field_of_a_feature_is_stored(feature_class):
    stored = feature_class.stored
    attributes = [stored.renamed.get(name, name) for name in stored.fields]
    assert attributes == [field.name for field in dataclasses.fields(feature_class)]


def test_overrides():
    columns = {"zip": [10, 20, 10, 30], "size": [1.0, 3, 1, 3], "age": [2.0, 6, 2, 6]}
    ours = features(columns, categorical=["zip"], scale=["age"])
    assert list(ours) == ["zip = 10", "zip = 20", "zip = 30", "size", "age"]
    assert (ours["size"].tolist(), ours["age"].tolist()) == ([1, 3, 1, 3], [-1, 1, -1, 1])


def test_huge_and_tiny_numbers_scale_alike():
    ours = features({"huge": [1e300, 3e300], "tiny": [1e-300, 3e-300]})
    assert np.allclose(ours, [[-1, -1], [1, 1]])


def test_ids_and_constants_are_left_out(cli, shop):
    used = ["spend", "age", "city", "joined", "review"]
    assert cli("train", shop, "--json").json["columns"] == used


def test_spellings_of_a_number_are_one_class_and_numbers_sort_as_numbers(cli, write):
    data = write("d.csv", "1,10 / 2,10.0 / 3,+10 / 4,9 / 5,9 / 6,10")
    assert cli("train", data, "--json").json["classes"] == ["9", "10"]
