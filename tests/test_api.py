"""Python gets what the command line has."""

import inspect
import json
import pickle
import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import rosenblatt
from rosenblatt.cli.main import build
from rosenblatt.errors import DataWarning, InputError, SettingError

TESTED_ON_TRAINING_ROWS = pytest.mark.filterwarnings("ignore:All the test rows repeat")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--label city --drop code,8 --cv 3 --units linear",
            {"label": "city", "drop": ["code", 7], "cv": 3, "units": "linear"},
        ),
        ("--no-scale --no-shuffle --epochs 3", {"no_scale": True, "no_shuffle": True, "epochs": 3}),
        ("--scale-columns age --test shop.csv", {"scale_columns": "age", "test": Path("shop.csv")}),
        ("--algorithm sklearn --tol none", {"algorithm": "sklearn", "tol": None, "seed": None}),
        ("--algorithm dual --init 1", {"algorithm": "dual", "init": 1, "exact": False}),
        ("--stream --holdout 0.3", {"stream": True, "holdout": 0.3}),
    ],
)
@TESTED_ON_TRAINING_ROWS
def test_train_gives_the_commands_report_and_its_saved_model(cli, shop, flags, options):
    command = ["train", shop, *flags.split()]
    result = rosenblatt.train(shop, **options)
    assert json.loads(json.dumps(result.to_dict())) == result.to_dict()
    assert result.to_dict() == cli(*command, "--json").json
    # Advice names options, which Python and the command spell differently.
    assert re.split("The model does no|To find more", f"{result}\n")[0] in cli(*command).out
    saved = cli(*command, "-o", "m", "--json").json
    assert rosenblatt.train(shop, output="ours", **options).to_dict() == saved
    rosenblatt.save(result.model, "kept")
    assert result.model.summary().to_dict() == cli("inspect", "m", "--json").json
    assert Path("ours").read_bytes() == Path("kept").read_bytes()


def test_a_test_file_of_training_rows_is_a_danger(shop, tmp_path):
    with pytest.warns(DataWarning, match="All the test rows repeat training rows"):
        rosenblatt.train(tmp_path / shop, test=tmp_path / shop, algorithm="averaged")


def test_adult(cli, shared):
    data = shared / "data/tabular/adult.data.gz"
    result = rosenblatt.train(data, units="linear")
    assert f"{result}\n" == cli("train", data, "--units", "linear").out


@pytest.mark.parametrize("verb", ["train", "evaluate"])
def test_every_flag_is_an_option(verb):
    flags = [f for each in build().commands[verb].params for f in each.opts + each.secondary_opts]
    names = {flag[2:].replace("-", "_") for flag in flags if flag.startswith("--")} - {"json"}
    arguments = ["iris2d-nothing"]
    if verb == "evaluate":
        arguments.insert(0, rosenblatt.train("xor").model)
    assert len(names) > 12
    with pytest.raises(FileNotFoundError):
        getattr(rosenblatt, verb)(*arguments, **dict.fromkeys(names - {"tol"}))
    with pytest.raises(SettingError, match=r"lable is no option here\. Is it label\?"):
        getattr(rosenblatt, verb)(*arguments, lable="y")


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@TESTED_ON_TRAINING_ROWS
def test_a_frame_gives_its_files_report(cli, shop, read):
    result = rosenblatt.train(read(shop), label="fate", test=read(shop))
    assert result.to_dict() == cli("train", shop, "--test", shop, "--json").json


@pytest.mark.parametrize("labels", [[2, 10], [False, True], [-1.0, 1.0], ["a", "b"]])
def test_a_frames_labels_keep_their_type(labels):
    frame = pd.DataFrame({"x": [1, 9], "y": labels})
    model = rosenblatt.train(frame).model
    assert model.predict(frame).tolist() == labels
    assert rosenblatt.evaluate(model, frame).to_dict()["accuracy"] == 1


def test_evaluate_takes_an_estimator_or_a_file(cli, shop):
    model = rosenblatt.train(shop, features=["age"], output="m").model
    for given in (model, "m"):
        for data in (shop, pd.read_csv(shop)):
            result = rosenblatt.evaluate(given, data)
            assert result.to_dict() == cli("evaluate", "m", shop, "--json").json
            assert f"{result}\n" == cli("evaluate", "m", shop).out
    with pytest.raises(InputError, match="not a list"):
        rosenblatt.evaluate([], shop)


def test_pictures_and_onnx_are_the_commands(cli):
    pytest.importorskip("onnx")
    model = rosenblatt.train("iris", plot="ours.svg").model
    cli("train", "iris", "--plot", "theirs.svg")
    assert Path("ours.svg").read_bytes() == Path("theirs.svg").read_bytes()
    cli("train", "iris", "-o", "m")
    (note,) = rosenblatt.to_onnx(model, "ours.onnx")
    assert note in cli("export", "m", "-o", "theirs.onnx").err
    assert Path("ours.onnx").read_bytes() == Path("theirs.onnx").read_bytes()
    with pytest.raises(InputError, match="is an input"):
        rosenblatt.to_onnx("m", "m")


def test_guesses_are_notes_and_dangers_are_warnings(cli, write):
    rows = "".join(f" / {row};{row % 7},5;{row % 2}" for row in range(30))
    with pytest.warns(DataWarning, match="will hold a rosenblatt model") as caught:
        result = rosenblatt.train(write("d.csv", "id;x;y" + rows), output="model.csv")
    assert [warning.filename for warning in caught] == [__file__]
    assert result.notes == [
        str(caught[0].message),
        "d.csv is read with semicolons (sep=), a header (header=False).",
        "'id' only numbers the rows, so it is left out (numeric=['id']).",
        "The comma is read as the decimal mark in 'x' (decimal=).",
    ]
    assert "left out (--numeric id)." in cli("train", "d.csv").err


def test_an_error_carries_its_place_and_its_remedy(cli, refused, write):
    write("d.csv", "a,y / 1,0 / 2,1 / x,0 / 4,1")
    with pytest.raises(InputError, match=r"categorical=\['a'\]") as caught:
        rosenblatt.train("d.csv")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.source, error.line, error.column) == ("d.csv", 4, "a")
        assert (error.options, str(error)) == (["bad_cells", "categorical"], error.args[0])
    assert "pass --categorical a." in refused("train", "d.csv")


def test_a_users_braces_are_no_options(cli, refused, write):
    assert "'{label}' is not a number" in refused(
        "train", write("d.csv", "a,y / 1,0 / 2,1 / {label},0 / 4,1")
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"epochs": 0}, "epochs must be a whole number from 1"),
        ({"cv": 1}, "cv must be a whole number from 2"),
        ({"decimal": ";"}, "decimal must be one of"),
        ({"algorithm": "magic"}, "algorithm must be one of"),
        ({"algorithm": "dual", "kernel": "precomputed"}, "kernel must be"),
        ({"algorithm": "averaged", "eta": 2}, "eta= does not apply to the algorithm averaged"),
        ({"stream": True}, "a frame is in memory already"),
        ({"sep": ";"}, "sep= does not apply to a frame"),
        ({"label": 1.5}, "has no column '1.5'"),
    ],
)
def test_options_that_cannot_be_met(options, words):
    with pytest.raises(InputError, match=words):
        rosenblatt.train(pd.DataFrame({"x": [1, 2], "y": [0, 1]}), **options)


def test_a_notebook_gets_a_table_in_which_text_stays_text():
    frame = pd.DataFrame({"<b>$x$": [1, 9], "y": ["<script>", "a&b"]})
    result = rosenblatt.train(frame)
    for report in (result, result.model.summary(), rosenblatt.evaluate(result.model, frame)):
        page = report._repr_html_()
        assert "<table>" in page and "&lt;script&gt;" in page
        assert "<script" not in page and "<b>" not in page


@pytest.mark.parametrize("name", [name for name in rosenblatt.__all__ if name[0].isupper()])
def test_an_estimators_docstring_lists_its_attributes(name):
    estimator = getattr(rosenblatt, name)()
    if "trace" in estimator.get_params():
        estimator.set_params(trace=True, exact=True)
    sentences = [[["a"], ["b"]]] if name == "SequencePerceptron" else [["a", "b"]]
    table = pd.DataFrame({"a": [1.0, 2]}), [0, 1]
    estimator.fit(*(sentences, [["A", "B"]]) if hasattr(estimator, "confidence") else table)
    own = [a for a in dir(estimator) if a.endswith("_") and a[0] != "_" and hasattr(estimator, a)]
    listed = inspect.getdoc(type(estimator)).partition("Attributes")[2].partition("Examples")[0]
    assert [attribute for attribute in own if attribute not in listed] == []
