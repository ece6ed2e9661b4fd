"""Files and pickles of format 3 give the answers that they gave when they were saved.

They were trained on an invented table of shops and items. Never make them again.
"""

import json
import pickle
from pathlib import Path

import pytest
import safetensors

import rosenblatt
from rosenblatt.models.codec import _KINDS_OF_FORMAT_3

FOLDER = Path(__file__).with_name("format-3")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
@pytest.mark.parametrize("name", ANSWERS)
def test_the_answers_are_the_same(name):
    from_pickle = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    for model in (rosenblatt.load(FOLDER / f"{name}.model"), from_pickle):
        for method, expected in ANSWERS[name].items():
            assert getattr(model, method)(FOLDER / "new.csv").tolist() == expected


def test_the_files_hold_every_new_kind_of_part():
    documents = ""
    for name in ANSWERS:
        documents += safetensors.safe_open(FOLDER / f"{name}.model", "np").metadata()["rosenblatt"]
    for kind in [*_KINDS_OF_FORMAT_3, "clock_feature", "ordered_feature"]:
        assert f'"kind":"{kind}"' in documents
