"""A model of format 1 reads each row by what it stored, and is saved again as format 2."""

from pathlib import Path

import pandas as pd
from readings import days, read_as

import rosenblatt

#: Trained on "share;count;born;y", with decimal commas in share and whole numbers in count.
OLD = Path(__file__).with_name("format-1") / "table-commas.model"


def test_a_column_that_stored_no_mark_takes_that_of_the_others(write, tmp_path):
    data = tmp_path / write("new.csv", "share;count;born / 1;1,125;02.11.2000")
    assert read_as(OLD, data, "count") == [1.125]
    assert read_as(OLD, data, "born") == days("2000-11-02")


def test_saved_again_it_gives_the_score_that_the_release_gave(cli, write):
    rosenblatt.save(rosenblatt.load(OLD), "new")
    assert cli("inspect", "new", "--json").json["format_version"] == 3
    data = write("new.csv", "share;count;born / 0,5;1,125;02.11.2000")
    for model in (OLD, "new"):
        assert cli("predict", model, data, "--scores").out.split()[1] == "a,-15.966636514288172"


def test_an_interval_that_was_stored_as_a_dict_matches_a_frames_again(tmp_path, monkeypatch):
    stored = ["{'left': 0, 'right': 10}", "{'left': 10, 'right': 20}"]
    model = rosenblatt.TableClassifier().fit(pd.DataFrame({"band": stored * 3}), ["a", "b"] * 3)
    with monkeypatch.context() as patch:
        patch.setattr("rosenblatt.models.file.FORMAT_VERSION", 2)
        rosenblatt.save(model, tmp_path / "m")
    bands = pd.DataFrame({"band": pd.cut([5, 15], [0, 10, 20])})
    assert rosenblatt.load(tmp_path / "m").predict(bands).tolist() == ["a", "b"]
