"""Figures that are honest by default: copies, periods and weights, and what a run gives away."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.io.column import Column
from rosenblatt.models.file import read_model
from rosenblatt.tables.splits import KeyCounts, cell_hashes

QUICK = ("--units", "linear", "--eta", 4, "--epochs", 10)
IDS = {
    "none": lambda n, random: {},
    "running": lambda n, random: {"order_id": np.arange(1, n + 1)},
    "text": lambda n, random: {"code": [f"K{row:05}" for row in random.permutation(n)]},
    "stamp": lambda n, random: {
        "seen": np.datetime64("2024-01-01T00:00:00") + random.integers(0, 10**7, n)
    },
    "day": lambda n, random: {"day": np.datetime64("2024-01-01") + random.integers(0, 60, n)},
    "reading": lambda n, random: {"delay": random.random(n)},
}
COPIES = {
    "thrice": lambda n, random: np.repeat(np.arange(n), 3),
    "appended": lambda n, random: np.tile(np.arange(n), 2),
    "resampled": lambda n, random: random.integers(0, n, 3 * n),
}


def noise(n, random):
    """Random labels, and enough levels for a linear model to learn the rows by heart."""
    columns = {name: [f"{name}{k}" for k in random.integers(0, n // 3, n)] for name in "abcd"}
    return pd.DataFrame(columns | {"x": random.normal(size=n), "y": random.choice(["p", "q"], n)})


def copied(copies="thrice", ids="running", seed=0, n=500):
    random = np.random.default_rng(seed)
    frame = noise(n, random).iloc[COPIES[copies](n, random)].reset_index(drop=True)
    return pd.concat([pd.DataFrame(IDS[ids](len(frame), random)), frame], axis=1)


@pytest.mark.parametrize("copies", COPIES)
@pytest.mark.parametrize("ids", IDS)
def test_random_labels_stay_near_chance(cli, copies, ids):
    seed = 7 * list(COPIES).index(copies) + list(IDS).index(ids)
    copied(copies, ids, seed).to_csv("d.csv", index=False)
    flags = ([], ["--stream"], ["--cv", 3])[seed % 3]
    done = cli("train", "d.csv", *QUICK, "--json", "--seed", seed, *flags)
    assert 0.33 < done.json["test_accuracy"] < 0.67 and "are copies" in done.err


def test_a_flag_lets_copies_part(cli):
    copied().to_csv("d.csv", index=False)
    done = cli("train", "d.csv", *QUICK, "--json", "--split-copies")
    assert done.json["test_accuracy"] > 0.85 and "repeat training rows" in done.err


def test_the_pick_is_the_same_however_the_rows_are_chunked(cli):
    frame = copied("resampled", "text")
    frame.to_csv("d.csv", index=False)
    for number, start in enumerate(range(0, 1500, 400)):
        frame[start : start + 400].to_csv(f"part{number}.csv", index=False)
    supports = []
    for data in (["d.csv"], ["d.csv", "--stream"], ["part*.csv", "--stream"]):
        by_class = cli("train", *data, *QUICK, "--json").json["test_per_class"]
        supports.append([by_class[label]["support"] for label in "pq"])
    assert supports[0] == supports[1] == supports[2] and abs(sum(supports[0]) - 300) < 10


def test_the_count_of_keys_is_bounded_and_adds_up(monkeypatch):
    monkeypatch.setattr("rosenblatt.tables.splits._MAX_KEYS", 100)
    keys = np.tile(np.random.default_rng(0).integers(0, 2**64, 1000, np.uint64), 3)
    parts = [KeyCounts.of(part, np.zeros(len(part), int)) for part in np.array_split(keys, 7)]
    total = sum(parts[1:], parts[0])
    assert total.keys.tolist() == sorted(set(keys[keys <= total.limit].tolist()))
    assert 25 < len(total.keys) <= 100 and set(total.counts.tolist()) == {3}


def test_a_cell_has_one_hash_wherever_it_stands():
    cells = ["", "a", "abcdefgh", "abcdefghi", "12345678abcdefgh", "abcdefgh12345678", "北京"]
    together = cell_hashes(Column.of_text(cells)).tolist()
    assert together == [int(cell_hashes(Column.of_text([cell]))[0]) for cell in cells]
    assert len(set(together)) == len(cells)


def test_copies_in_sparse_rows(cli, write):
    random = np.random.default_rng(0)
    lines = []
    for label in random.integers(0, 2, 400):
        places = np.sort(random.choice(3000, 8, replace=False)) + 1
        lines.append(f"{label} " + " ".join(f"{place}:1" for place in places))
    write("d.svm", "\n".join(lines * 3))
    for flags in ([], ["--stream"]):
        assert cli("train", "d.svm", *QUICK, "--json", *flags).json["test_accuracy"] < 0.67


def test_groups_that_share_copies_stay_together(cli):
    frame = copied(ids="none")
    frame.insert(0, "visit", [f"V{row}" for row in range(len(frame))])
    frame.to_csv("d.csv", index=False)
    done = cli("train", "d.csv", *QUICK, "--json", "--split-by", "visit")
    assert done.json["test_accuracy"] < 0.67 and "copies of one row stay together" in done.err


@pytest.mark.parametrize("flags", [[], ["--stream"], ["--test", "d.csv"]])
@pytest.mark.parametrize("shape", ["noisy", "exact", "nested", "priced"])
def test_rows_that_repeat_by_chance_are_no_copies(cli, shape, flags):
    random = np.random.default_rng(0)
    a = random.integers(0, 60 if shape == "nested" else 8, 3000)
    b = a // 6 if shape == "nested" else random.integers(0, 8, 3000)
    y = (a % 2 == 0) ^ (random.random(3000) < 0.2 * (shape == "noisy"))
    frame = pd.DataFrame({"a": [f"a{k}" for k in a], "b": [f"b{k}" for k in b], "y": y})
    if shape == "priced":
        frame.insert(0, "price", random.random(3000).round(2))
    frame.to_csv("d.csv", index=False)
    done = cli("train", "d.csv", *QUICK, "--json", *flags)
    assert done.json["test_accuracy"] > 0.75 and not re.search("copies|duplic", done.err)
    if "--test" not in flags:
        assert sum(each["support"] for each in done.json["test_per_class"].values()) == 600


def test_no_figure_is_drawn_from_a_handful_of_new_rows(cli):
    frame = noise(300, np.random.default_rng(0))
    frame[:280].to_csv("d.csv", index=False)
    frame[200:].to_csv("few.csv", index=False)
    notes = cli("train", "d.csv", *QUICK, "--test", "few.csv").err
    assert "80.0% of the test rows repeat" in notes and "accuracy is" not in notes
    frame[:200].to_csv("d.csv", index=False)
    frame[100:].to_csv("many.csv", index=False)
    assert "accuracy is" in cli("train", "d.csv", *QUICK, "--test", "many.csv").err


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_the_note_names_the_span_that_is_held_out(cli, form):
    random = np.random.default_rng(0)
    days = random.permutation(500)
    x = random.normal(size=500)
    dates = pd.date_range("2015-01-01", periods=500).strftime(form)
    frame = pd.DataFrame({"date": dates[days], "x": x, "y": (x > 0) ^ (days >= 400)})
    frame.to_csv("d.csv", index=False)
    done = cli("train", "d.csv", *QUICK, "--split-by", "date", "--json")
    assert done.json["test_accuracy"] < 0.2 and f"from {dates[400]} to {dates[499]}" in done.err


def test_a_model_does_not_tell_who_was_in_the_data(cli, staff):
    staff(300).to_csv("d.csv", index=False)
    staff(300)[:12].to_csv("twelve.csv", index=False)
    staff(300, seed=1).to_csv("more.csv", index=False)
    cli("train", "d.csv", *QUICK, "-o", "m")
    cli("train", "more.csv", "--from", "m", "-o", "later")
    for name in ("m", "later"):
        assert "trained on" not in cli("evaluate", name, "twelve.csv").err
        assert read_model(Path(name)).description.rows.hashes.tolist() == [-1]
    assert "holds the rows that the model was trained on" in cli("evaluate", "m", "d.csv").err


def test_a_page_names_no_folder(cli, staff, tmp_path):
    folder = tmp_path / "private & co"
    folder.mkdir()
    frame = staff(100)[["mood", "fate"]]
    frame.loc[3, "fate"] = ""
    for name in ("d1.csv", "d2.csv", "t.csv"):
        frame.to_csv(folder / name, index=False)
    outputs = ["--html", folder / "r.html", "-o", folder / "m", "--test", folder / "t.csv"]
    assert cli("train", folder / "d*.csv", *QUICK, "--stream", *outputs).code == 0
    page = (folder / "r.html").read_text()
    assert all(name in page for name in ("d*.csv", "d1.csv", "t.csv", "m.checkpoint"))
    assert "private" not in page and tmp_path.name not in page


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_too_high_an_index_is_refused_before_the_work(refused, write, monkeypatch, flags):
    monkeypatch.setattr("rosenblatt.tables.profile.memory_size", lambda: 4e9)
    lines = [f"{row % 2} {row + 1}:1" for row in range(60)]
    message = refused("train", write("d.svm", "\n".join([*lines, "1 99999999:1"])), *flags)
    assert "99,999,999 features" in message and "4.0 GB" in message and "stream" not in message


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_the_weights_of_a_file_count_everywhere(cli, write, flags):
    header = "@relation r / @attribute x {a,b} / @attribute y {no,yes} / @data / "
    rows = ["a,yes,{100}", "a,no", "a,no", "b,no,{50}", "b,yes", "b,yes", "b,yes,{0}"] * 20
    write("d.arff", header + " / ".join(rows))
    done = cli("train", "d.arff", "--test", "d.arff", "--json", "-o", "m", *flags)
    assert done.json["train_accuracy"] == pytest.approx(150 / 154)
    assert done.json["test_accuracy"] == pytest.approx(150 / 154)
    assert done.json["baseline_accuracy"] == pytest.approx(102 / 154)
    shares = read_model(Path("m")).description.bins[0].shares
    assert max(shares) == pytest.approx(102 / 154, abs=0.01)
    text = cli("train", "d.arff", *flags).out
    assert "120 rows that count as 3,080" in text and "no (1,040), yes (2,040)" in text


def test_the_report_names_the_positive_class_and_an_ordinary_run_is_silent(cli, staff):
    staff(200).to_csv("d.csv", index=False)
    done = cli("train", "d.csv", *QUICK, "-o", "m", "--positive", "stays")
    assert "the positive class is stays" in done.out and "badge" in done.out
    assert "badge" not in done.err and cli("predict", "m", "d.csv", "--positive", "stays").err == ""


def test_the_estimator_knows_copies_too():
    frame = copied(ids="none", n=100)
    model = rosenblatt.TableClassifier(units="linear").fit(frame.drop(columns="y"), frame.y)
    assert any("66.7% of the rows are copies" in note for note in model.notes_)


def test_many_copies_are_no_leak(cli):
    frame = noise(60, np.random.default_rng(0))
    pd.concat([frame] * 50).to_csv("d.csv", index=False)
    notes = cli("train", "d.csv", *QUICK).err
    assert "are copies" in notes and "label away" not in notes


def test_copies_that_differ_in_a_small_category_stay_together(cli):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(300, 8))).add_prefix("n")
    noise["label"] = random.choice(["a", "b"], 300)
    exports = [noise.assign(export=month) for month in ("jan", "feb", "mar")]
    pd.concat(exports).to_csv("d.csv", index=False)
    done = cli("train", "d.csv", "--label", "label", "--units", "rules", "--json")
    assert done.json["test_accuracy"] < 0.65
    assert "apart from 'export'" in done.err


def test_rows_that_only_look_alike_once_encoded_get_no_note(cli, shared):
    titanic = shared / "data/tabular/titanic_train.csv"
    notes = cli("train", titanic, "--label", "Survived", *QUICK).err
    assert "Copies stay on one side" in notes
    assert "repeat training rows" not in notes
