"""A model file and a pickle of each kind of tagger. They are never written again.

They were trained on a few invented sentences. The tagger has a second column, and both it and the
segmenter have a lexicon.
"""

import json
import pickle
from pathlib import Path

import pytest
import safetensors

import rosenblatt
from rosenblatt.models.codec import _KINDS_OF_SEQUENCES
from rosenblatt.models.sequence_model import KINDS

FOLDER = Path(__file__).with_name("taggers")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))


@pytest.mark.parametrize("ending", ["model", "pickle"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_the_same_answers_and_learns_on(kind, ending):
    path, then = FOLDER / f"{kind}.{ending}", ANSWERS[kind]
    model = rosenblatt.load(path) if ending == "model" else pickle.loads(path.read_bytes())
    X, answers = then["X"], then["answers"]
    assert (type(model).__name__, model.predict(X)) == (then["class"], answers)
    confidence = [number for own in model.confidence(X) for number in own]
    assert confidence == pytest.approx(then["confidence"], abs=1e-5)
    data = [answers * 9] if kind == "segmenter" else [X * 9, answers * 9]
    assert model.partial_fit(*data).predict(X) == answers


def test_they_hold_every_kind_of_part():
    document = safetensors.safe_open(FOLDER / "tagger.model", "np").metadata()["rosenblatt"]
    assert [kind for kind in _KINDS_OF_SEQUENCES if f'"kind":"{kind}"' not in document] == []
