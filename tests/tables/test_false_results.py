"""Notes and splits that keep a user from believing a figure that is too good."""

import re

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.errors import DataWarning
from rosenblatt.tables.splits import Grouping

QUICK = ("--units", "linear")
LEAKS = {
    "category": lambda left, noise: np.where(
        left, np.where(noise > 0.5, "quit", "fired"), "active"
    ),
    "number": lambda left, noise: (left * 100 + noise * 90).round(1),
    "gap": lambda left, noise: np.where(left, noise, np.nan),
    "date": lambda left, noise: np.where(left, "2024-01-05", ""),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_gives_the_label_away(cli, staff, kind):
    frame = staff()
    frame.insert(
        1, "exit", LEAKS[kind](frame.fate == "leaves", np.random.default_rng(0).random(600))
    )
    frame.to_csv("d.csv", index=False)
    notes = cli("train", "d.csv", *QUICK).err
    assert "note: 'exit' alone gives the label away" in notes and "--drop exit" in notes
    with pytest.warns(DataWarning, match="'exit' alone"):
        rosenblatt.train(frame, units="linear")


def test_sound_data_gets_none_of_these_notes(cli, staff_files, staff):
    staff().sort_values("fate").to_csv("sorted.csv", index=False)
    notes = cli("train", "sorted.csv", *QUICK).err + cli("evaluate", "m", "new.csv").err
    assert not re.search("is an id|away|repeat|copies|drift|trained on", notes)


@pytest.mark.parametrize("flags", ["", "--stream"])
def test_copies_that_are_split_come_with_the_figure_without_them(cli, flags):
    random = np.random.default_rng(0)
    columns = {name: [f"v{n}" for n in random.integers(0, 200, 800)] for name in "abcd"}
    frame = pd.DataFrame(columns | {"y": random.integers(0, 2, 800)})
    pd.concat([frame, *[frame[:300]] * 5]).to_csv("d.csv", index=False)
    done = cli(
        "train",
        "d.csv",
        "--json",
        "--eta",
        4,
        "--epochs",
        20,
        *QUICK,
        "--split-copies",
        *flags.split(),
    )
    share, figure = map(
        float, re.search(r"([\d.]+)% of the held-out rows repeat.* is ([\d.]+)%", done.err).groups()
    )
    assert done.json["test_accuracy"] > 0.85 and 72 < share < 88 and 30 < figure < 70


def test_evaluate_knows_its_training_rows(cli, staff_files, staff):
    staff().iloc[::-1, ::-1].to_csv("turned.csv", index=False)
    assert "holds the rows that the model was trained on" in cli("evaluate", "m", "turned.csv").err
    pd.concat([staff(), staff(600, 2)]).to_csv("half.csv", index=False)
    assert "trained on" not in cli("evaluate", "m", "half.csv").err


def test_rows_that_repeat_by_chance_are_not_taken_for_training_rows(cli, staff):
    for name, seed in (("a.csv", 0), ("b.csv", 1)):
        staff(seed=seed)[["team", "fate"]].to_csv(name, index=False)
    cli("train", "a.csv", *QUICK, "-o", "m")
    assert "trained on" in cli("evaluate", "m", "a.csv").err
    assert "trained on" not in cli("evaluate", "m", "b.csv").err


def test_drift_is_named_by_column(cli, staff_files):
    staff_files.assign(mood=staff_files.mood / 2, team="legal").to_csv("later.csv", index=False)
    for verb in ("predict", "evaluate"):
        assert (
            "drifted from the training rows in 'team', 'mood', so"
            in cli(verb, "m", "later.csv").err
        )
    with pytest.warns(DataWarning, match="drifted"):
        rosenblatt.load("m").predict("later.csv")


def test_groups_stay_together(cli):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(200), 5)
    rows = {"patient": [f"p{n}" for n in patient], "pulse": random.normal(size=1000)}
    pd.DataFrame(rows | {"ill": random.integers(0, 2, 200)[patient]}).to_csv("d.csv", index=False)
    assert cli("train", "d.csv", *QUICK, "--json").json["test_accuracy"] > 0.9
    for flags in ([], ["--cv", 3]):
        assert (
            cli("train", "d.csv", *QUICK, "--split-by", "patient", "--json", *flags).json[
                "test_accuracy"
            ]
            < 0.7
        )


@pytest.mark.parametrize("flags", ["", "--drop day"])
def test_the_latest_rows_are_held_out(cli, flags):
    random = np.random.default_rng(0)
    days, x = random.permutation(500), random.normal(size=500)
    written = pd.Series(np.datetime64("2020-01-01") + days).dt.strftime("%d/%m/%Y")
    pd.DataFrame({"day": written, "x": x, "y": (x > 0) ^ (days >= 400)}).to_csv(
        "d.csv", index=False
    )
    done = cli("train", "d.csv", *QUICK, "--split-by", "day", "--json", *flags.split())
    assert done.json["test_accuracy"] < 0.1 and "the latest by 'day'" in done.err


def test_a_day_is_never_cut_in_two():
    times = Grouping(np.array([3.0, 1, 3, 2, 1, 1, 3, 1, 1, 1]), is_time=True)
    assert np.flatnonzero(times.held_out(0.2, 0)).tolist() == [0, 2, 6]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--split-by nobody", "no column 'nobody'"),
        ("--split-by fate", "'fate' is the label"),
        ("--split-by shop", "needs a column that varies"),
        ("--split-by city --cv 5", "needs a group for each fold, and there are 3"),
        ("--split-by city --stream", "--split-by needs the rows in memory"),
    ],
)
def test_splits_that_cannot_be_made(refused, shop, flags, words):
    assert words in refused("train", shop, *flags.split())


def test_copies_do_not_mislead_the_choice(staff):
    options = {"positive": "leaves", "threshold": "recall=0.8", "holdout": 0}
    model = rosenblatt.train(pd.concat([staff(300)] * 2), drop=["badge"], **options).model
    result = rosenblatt.evaluate(model, staff(2000, seed=1)).to_dict()
    assert result["per_class"]["leaves"]["recall"] > 0.7


def test_rows_that_an_earlier_model_learnt_from_are_no_test(cli, staff_files):
    assert "trained on, so none is held out" in cli("train", "staff.csv", "--from", "m").err
    assert "trained on" not in cli("train", "new.csv", "--from", "m").err
