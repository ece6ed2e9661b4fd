"""Training on a column of text so large that its cells are dropped, and on many weights."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.models.file import read_model


@pytest.fixture
def reviews(tmp_path, monkeypatch):
    monkeypatch.setattr("rosenblatt.features.tokens.MAX_WORDS_WITH_PIECES", 100)
    monkeypatch.setattr("rosenblatt.tables.fit._MANY_WEIGHTS", 10)
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    words = "the food came quite soon and was very warm today".split()
    labels = random.choice(["good", "poor"], 300)
    texts = [" ".join([*random.choice(words, 6), label]) for label in labels]
    frame = pd.DataFrame({"text": texts, "label": labels})
    frame[:250].to_csv("reviews.csv", index=False)
    frame[250:].to_csv("test.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"holdout": 0},
        {"cv": 2},
        {"split_by": "text"},
        {"test": "test.csv", "plot": "curve.svg"},
    ],
)
def test_a_large_column_trains_and_its_saved_model_answers_alike(reviews, options):
    model = rosenblatt.train("reviews.csv", output="model", **options).model
    assert read_model(Path("model")).encoder().wide[0].idf.dtype == np.float32
    rows = reviews[["text"]]
    assert (model.predict(rows) == reviews["label"]).all()
    assert (rosenblatt.load("model").predict_proba(rows) == model.predict_proba(rows)).all()


def test_a_model_of_many_weights_keeps_only_their_means_and_goes_on(reviews):
    model = rosenblatt.train("reviews.csv", output="model").model
    assert "lag" not in read_model(Path("model")).fit.state
    rows = reviews[["text"]]
    further = rosenblatt.train("reviews.csv", from_="model").model
    assert (further.predict(rows) == reviews["label"]).all()

    loaded = rosenblatt.load("model")
    before = model.predict_proba(rows)
    for each in (model, loaded):
        each.partial_fit(rows[:50], reviews["label"][:50])
    assert (model.predict_proba(rows) == loaded.predict_proba(rows)).all()
    assert 0 < np.abs(model.predict_proba(rows) - before).max() < 0.05
