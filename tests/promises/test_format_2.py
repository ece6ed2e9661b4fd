"""A model file of format 2, with curves, rules and a threshold. It is never written again.

It was trained on 120 rows of the invented table that the fixture ``staff`` makes.
"""

import json
from pathlib import Path

import pytest
import safetensors

import rosenblatt
from rosenblatt.models.codec import _KINDS_OF_FORMAT_2

FOLDER = Path(__file__).with_name("format-2")
MODEL, ROWS = FOLDER / "rules.model", FOLDER / "staff.csv"


def test_it_gives_the_same_answers(cli):
    answers, model = (
        json.loads((FOLDER / "answers.json").read_text("utf-8")),
        rosenblatt.load(MODEL),
    )
    assert model.predict(ROWS).tolist() == answers["labels"]
    assert model.predict_proba(ROWS)[:, 0] == pytest.approx(answers["probabilities"], rel=1e-9)
    assert "holds the rows that the model was trained on" in cli("evaluate", MODEL, ROWS).err


def test_it_holds_every_new_kind_of_part():
    document = safetensors.safe_open(MODEL, "np").metadata()["rosenblatt"]
    assert [kind for kind in _KINDS_OF_FORMAT_2 if f'"kind":"{kind}"' not in document] == []
