"""Confusions, unknown words, the list of errors, and the reasons for a tag."""

import csv
import math
from pathlib import Path

import pytest

import rosenblatt
from rosenblatt import Segmenter, Tagger

# The model takes the first word for a person, and the two after "in" for places.
GOLD = (
    "Bo B-LOC\nmet O\nDora B-PER\n. O\n\n\nDora B-PER\nmet O\nBo B-PER\nin O\nOslo B-PER\n. O\n\n"
)


@pytest.fixture(scope="module")
def tagger(news):
    return Tagger().fit(*news())


@pytest.fixture
def model(cli, tagger):
    rosenblatt.save(tagger, "m")
    return "m"


def rows_of(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_confusions_and_unknown_words(cli, model, write):
    write("a", GOLD + "Bo B-LOC\nmet O\nZed B-PER\n. O\n\nYan O\nmet O\nBo B-PER\n. O\n")
    report = cli("evaluate", model, "a", "--json").json
    assert report["confusions"] == [
        {"true": "B-LOC", "predicted": "B-PER", "count": 2},
        {"true": "B-PER", "predicted": "B-LOC", "count": 1},
        {"true": "O", "predicted": "B-PER", "count": 1},
    ]
    assert (report["unknown_tokens"], report["unknown_accuracy"]) == (2, 0.5)
    out = cli("evaluate", model, "a").out
    assert "50.0% right of the 2 tokens" in out and "taken for" in out


def test_each_error_is_listed_in_its_sentence(cli, refused, model, write):
    write("a", GOLD + "=1+1 B-LOC\n")
    for _ in range(2):  # The second run replaces the list of the first.
        assert cli("evaluate", model, "a", "--errors", "e.csv").code == 0
    head, first, second, formula = rows_of("e.csv")
    assert head == ["file", "line", "word", "true", "predicted", "sentence"]
    assert first == ["a", "1", "Bo", "B-LOC", "B-PER", "[[Bo]] met Dora ."]
    assert second == ["a", "11", "Oslo", "B-PER", "B-LOC", "Dora met Bo in [[Oslo]] ."]
    assert formula[2] == "'=1+1"
    for name in ("a", model, write("notes", "mine")):
        assert "would destroy" in refused("evaluate", model, "a", "--errors", name)

    rosenblatt.evaluate(model, write("b", "Bo B-PER\n. O\n"), errors="e.csv")
    assert rows_of("e.csv") == [head]


def test_a_segmenters_errors(cli, chinese, write):
    rosenblatt.save(Segmenter().fit(chinese), "m")
    write("a", "我 爱 北京 。\n你 爱上海 。\n")
    report = cli("evaluate", "m", "a", "--errors", "e.csv", "--json").json
    assert rows_of("e.csv")[1:] == [["a", "2", "爱上海", "爱上海", "爱 上海", "你 [[爱上海]] 。"]]
    assert (report["unknown_tokens"], report["unknown_accuracy"]) == (1, 0)
    assert "the character is" in cli("tag", "m", "a", "--explain").out


def test_the_reasons_are_differences_of_the_models_weights():
    X = [["a", "x"], ["b", "x"]] * 5
    tagger = Tagger().fit(X, [["A", "P"], ["B", "Q"]] * 5)
    (record,) = tagger.annotate(["b x"], explain=True, confidence=True)
    explanation = record["explanations"][1]
    assert (record["tags"][1], explanation["rival"]) == ("Q", "P")

    model = tagger._model
    weights = model.dense()[model.scheme.n_step_rows :]
    names = [tagger._loaded.decoder.features.describe(key, "word") for key in model.keys.tolist()]
    gains = dict(zip(names, weights[:, 3] - weights[:, 2], strict=True))
    own = [reason for reason in explanation["reasons"] if reason["feature"] in gains]
    assert own and all("'b'" in reason["feature"] for reason in own)
    for reason in own:
        assert reason["weight"] == pytest.approx(gains[reason["feature"]], abs=0.01)
    confidence = 1 / (1 + math.exp(-explanation["lead"] / model.scale))
    assert record["confidence"][1] == pytest.approx(confidence, abs=1e-3)


def test_explaining_on_the_command_line(cli, refused, model, write):
    write("a", "Bo met Dora in Oslo.")
    out = cli("tag", model, "a", "--explain", "--lexicon", write("l", "Dora\tLOC")).out
    assert "Oslo/B-LOC  leads " in out and "Dora/B-LOC  has no rival" in out
    record = cli("tag", model, "a", "--explain", "--to", "jsonl").json
    assert len(record["explanations"]) == 6
    assert "--to jsonl" in refused("tag", model, "a", "--explain", "-o", "b.conllu")
