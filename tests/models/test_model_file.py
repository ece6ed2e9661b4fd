"""A model file that is damaged, foreign or newer says which it is."""

import dataclasses
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from random import Random

import pytest
import safetensors
from fuzzing import ROUNDS, outcome

import rosenblatt
from rosenblatt.errors import ModelFileError
from rosenblatt.models.codec import RECORDS, column_records

ODD_VALUES = [None, True, -1, 0, 3, 10**30, 1.5, float("nan"), "", "x", [], [[]], {}, ["x"], [1]]


def test_every_cut_and_every_changed_byte_of_a_model_is_found(cli):
    cli("train", "textbook", "--epochs", 1, "-o", "m")
    whole, random = Path("m").read_bytes(), Random(0)
    for at in range(len(whole)):
        changed = bytes([whole[at] ^ random.randrange(1, 256)])
        for content in (whole[:at], whole[:at] + changed + whole[at + 1 :]):
            Path("bad").write_bytes(content)
            with pytest.raises(ModelFileError, match="damaged" if content else "empty"):
                rosenblatt.load("bad")
    Path("bad").write_bytes(whole + b"\0")
    with pytest.raises(ModelFileError, match="damaged"):
        rosenblatt.load("bad")


def rewritten(path, change):
    """The model as another program might write it: a changed document, and a true checksum."""
    with safetensors.safe_open(path, "np") as file:
        document = json.loads(file.metadata()["rosenblatt"]) | {"checksum": "0" * 64}
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    change(document)
    blank = safetensors.numpy.save(arrays, {"rosenblatt": json.dumps(document)})
    Path("odd").write_bytes(blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode(), 1))
    return "odd"


def test_a_newer_and_a_foreign_file_say_which_they_are(cli, refused):
    cli("train", "iris2d", "-o", "m")
    assert cli("inspect", rewritten("m", lambda document: None)).code == 0
    newer = rewritten("m", lambda document: document.update(format_version=4))
    assert "written by a newer rosenblatt: it has format 4" in refused("inspect", newer)
    safetensors.numpy.save_file({}, "foreign", {"made by": "another program"})
    assert "not a rosenblatt model" in refused("inspect", "foreign")


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node) if isinstance(node, list) else 0)
    for key in list(keys)[: 40 if isinstance(node, dict) else 12]:
        yield node, key
        yield from slots(node[key])


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--units rules --drop review",
        "--algorithm dual --kernel rbf --epochs 2",
        "--algorithm primal --keep vote --epochs 2",
    ],
)
def test_odd_metadata_under_a_true_checksum(cli, shop, flags):
    random, codes = Random(0), set()
    assert cli("train", shop, *flags.split(), "-o", "m").code == 0

    def change(document):
        places = list(slots(document["model"]))
        (node, key), (other, its_key) = random.choice(places), random.choice(places)
        borrowed = json.loads(json.dumps(other[its_key]))
        node[key] = borrowed if random.random() < 0.3 else random.choice(ODD_VALUES)

    # Few changes are harmless, so the rounds go on until one of those has been met too.
    for done in range(10 * ROUNDS):
        if done >= ROUNDS and 0 in codes:
            break
        odd = rewritten("m", change)
        codes.add(outcome(cli, "inspect", odd))
        outcome(cli, "evaluate", odd, shop)
        with suppress(ModelFileError):
            assert len(rosenblatt.load(odd).classes_) == 2
    assert codes == {0, 2}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: model.update(costs=0.5), "the field 'costs' in its model"),
        (lambda model: model["table"]["encoder"]["narrow"][0].update(knots=[]), "field 'knots'"),
        (lambda model: model["fit"]["model"].update(kind="lattice"), "of the kind 'lattice'"),
        (lambda model: model.update(algorithm="winnow"), "the algorithm 'winnow'"),
        (lambda model: model["settings"]["items"].append(["decay", 1]), "the setting 'decay'"),
        (lambda model: model["table"]["options"]["items"].append(["depth", 1]), "setting 'depth'"),
    ],
)
def test_a_part_that_this_release_does_not_know_is_newer(cli, refused, change, words):
    cli("train", "iris2d", "-o", "m")
    message = refused("inspect", rewritten("m", lambda document: change(document["model"])))
    assert "newer rosenblatt" in message and words in message and "damaged" not in message


def test_inspect_gives_the_files_version(cli, monkeypatch):
    monkeypatch.setattr("rosenblatt.models.file.FORMAT_VERSION", 7)
    cli("train", "iris2d", "-o", "m")
    for version in (1, 7):
        name = rewritten("m", lambda document, v=version: document.update(format_version=v))
        assert cli("inspect", name, "--json").json["format_version"] == version
        assert rosenblatt.load(name).summary().to_dict()["format_version"] == version


def test_every_field_has_a_name_in_the_file():
    unstored = {"format_version", "min_probability"}
    for kind, names in (RECORDS | column_records()).values():
        own = {field.name for field in dataclasses.fields(resolve_name(kind))} - unstored
        assert own == set(names.values())
