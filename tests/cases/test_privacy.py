"""No person in a model or its reports, and what a rare or unseen level is read as."""

import json
import pickle
from random import Random

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.common.messages import no_note
from rosenblatt.features.columns import kind_of
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table
from rosenblatt.models.file import read_model

LATIN = "bcdfgjklmnpqrstvwxz"
CYRILLIC = "бвгджзклмнпрст"
ARABIC = "بتجدرسعفقلمن"
DEVANAGARI = "कगचजतदनपमरािु"
HAN = "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平"
HANGUL = "민서준지현우영수은하도윤"
WORDS = "printer login screen is not the my slow broken again please help cannot open reset".split()


def word(random, letters=LATIN, length=7):
    return "".join(random.choices(letters, k=length))


def name(random, letters=LATIN):
    return f"{word(random, letters)} {word(random, letters)}".title()


def phrase(random):
    return " ".join(random.sample(WORDS, random.randint(2, 5)))


def kind(heading, cells):
    table = Table("made", {heading: Column.of_text(cells)}, np.arange(len(cells)))
    return kind_of(table, heading, None, no_note)


def with_repeats(make):
    """300 cells, of which a tenth repeat another."""
    random = Random(0)
    cells = [make(random) for _ in range(270)]
    return cells + cells[:30]


def part_of(path):
    return read_model(path).encoder().parts[0]


@pytest.mark.parametrize(
    ("heading", "make"),
    [
        ("a", name),
        ("a", lambda r: f"{word(r).title()}, Dr. {word(r).title()} van {word(r).title()}"),
        ("a", lambda r: name(r, CYRILLIC)),
        ("a", lambda r: name(r, ARABIC)),
        ("a", lambda r: name(r, DEVANAGARI)),
        ("a", lambda r: r.choice("王李张刘陈") + word(r, HAN, 2)),
        ("a", lambda r: r.choice(["佐藤 ", "鈴木", "高橋 "]) + word(r, HAN, 2)),
        ("a", lambda r: r.choice("김이박최") + word(r, HANGUL, 2)),
        ("a", lambda r: f"{r.choice(['mary', 'john', word(r)])} {word(r)}"),
        ("patientName", lambda r: name(r).upper()),
        ("last_name", word),
        ("a", lambda r: f"{word(r)}@example.org"),
        ("a", lambda r: f"{name(r)} <{word(r)}@example.org>"),
        ("a", lambda r: f"+1 (555) {r.randint(100, 999)}-{r.randint(1000, 9999)}"),
        ("a", lambda r: f"https://example.org/~{word(r)}"),
        ("a", lambda r: f"{r.randint(1, 999)} {word(r).title()} Street, {word(r).title()}"),
        ("a", lambda r: f"{word(r).title()}straße {r.randint(1, 99)}"),
        ("a", lambda r: f"北京市{word(r, HAN, 2)}路{r.randint(1, 999)}号"),
        ("home_address", lambda r: f"{word(r)} {word(r)} {word(r)}"),
    ],
)
def test_names_and_addresses_are_ids(heading, make):
    assert kind(heading, with_repeats(make)) == "id"


@pytest.mark.parametrize(
    ("heading", "make"),
    [
        ("a", phrase),
        ("a", lambda r: phrase(r).capitalize()),
        ("a", lambda r: phrase(r).upper()),
        ("customer_comment", phrase),
        ("product_name", lambda r: phrase(r).title()),
        ("a", lambda r: f"{phrase(r)} at {r.randint(1, 99)} Mill Road"),
        ("a", lambda r: f"{phrase(r)} {word(r)}@example.org"),
        ("a", lambda r: word(r, "好吃很快慢太差不错味道送餐", r.randint(3, 6))),
    ],
)
def test_short_free_text_is_text(heading, make):
    assert kind(heading, with_repeats(make)) == "text"


def test_a_few_doctors_are_a_category_but_copies_of_patients_are_ids():
    random = Random(0)
    assert kind("doctor_name", [name(random) for _ in range(20)] * 15) == "category"
    assert kind("a", [name(random) for _ in range(100)] * 3) == "id"
    assert kind("a", [name(random) for _ in range(100)] + [""] * 400) == "id"


@pytest.fixture
def patients(tmp_path):
    random = Random(1)
    ill = np.arange(300) % 2 == 0
    frame = pd.DataFrame(
        {
            "name": with_repeats(name),
            "email": with_repeats(lambda r: f"{word(r, 'aeiouy', 9)}@example.org"),
            "age": [random.randint(20, 60) + 15 * each for each in ill],
            "diagnosis": np.where(ill, "ill", "well"),
        }
    )
    frame.to_csv(tmp_path / "patients.csv", index=False)
    return frame


@pytest.mark.parametrize("flags", [[], ["--stream", "--categorical", "name,email"]])
def test_no_patient_is_in_the_model_its_pickle_its_graph_or_its_page(
    cli, patients, tmp_path, flags
):
    done = cli("train", "patients.csv", "-o", "m", "--html", "page.html", *flags)
    assert done.code == 0
    assert ("--text email" in done.err) == ("--categorical" not in flags)
    assert cli("export", "m", "-o", "m.onnx").code == 0
    content = pickle.dumps(rosenblatt.load(tmp_path / "m"))
    for file in ("m", "m.onnx", "page.html"):
        content += (tmp_path / file).read_bytes()
    words = " ".join([*patients["name"], *patients["email"]]).replace("@example.org", "").split()
    content = content.lower()
    assert [each for each in words if each.lower().encode() in content] == []


def test_text_overrules_and_may_be_left_with_no_term(cli, patients, tmp_path):
    patients.assign(name=[chr(0x4E00 + row) for row in range(300)]).to_csv("p.csv", index=False)
    assert cli("train", "p.csv", "--text", "name,email", "-o", "m").code == 0
    names, emails = read_model(tmp_path / "m").encoder().wide
    assert names.terms == [] and "example" in emails.terms
    assert len(cli("predict", "m", "p.csv", "--explain").frame) == 300
    assert cli("inspect", "m").code == 0


def write_counted(n_rows, form):
    """The values of two, four and five rows all speak for "yes"."""
    values = ["qqtwo"] * 2 + ["jjfour"] * 4 + ["xxfive"] * 5
    labels = ["yes"] * len(values)
    for row in range(n_rows - len(values)):
        values.append(["north", "south"][row % 2])
        labels.append(["no", "no", "no", "yes", "no"][row % 5])
    cells = [form.format(value=value, row=row) for row, value in enumerate(values)]
    frame = pd.DataFrame({"a": cells, "b": np.arange(n_rows) % 3, "y": labels})
    frame.to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        ("{value}", ["--units", "linear"]),
        ("{value}", ["--units", "rules"]),
        ("{value} said {row}", ["--text", "a", "--units", "linear"]),
        ("{value} said {row}", ["--text", "a", "--stream"]),
    ],
)
def test_three_rows_are_stored_and_five_are_shown(cli, tmp_path, form, flags):
    write_counted(100, form)
    trained = cli("train", "t.csv", "-o", "m", "--html", "page.html", *flags)
    stored = (tmp_path / "m").read_bytes()
    assert b"qqt" not in stored and b"jjfour" in stored
    shown = trained.out + (tmp_path / "page.html").read_text()
    shown += cli("inspect", "m", "--top", 999).out
    shown += json.dumps(cli("inspect", "m", "--top", 999, "--json").json)
    assert "jjfo" not in shown and "xxfive" in shown


def test_a_small_table_keeps_and_shows_everything(cli):
    write_counted(99, "{value}")
    cli("train", "t.csv", "-o", "m")
    assert "qqtwo" in cli("inspect", "m").out


def test_a_hashed_vocabulary_names_no_rare_term(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rosenblatt.features.columns.vocabulary.MAX_TERMS_COUNTED", 10)
    write_counted(100, "{value} said {row}")
    cli("train", "t.csv", "-o", "m", "--text", "a", "--stream")
    terms = read_model(tmp_path / "m").encoder().wide[0].common_terms
    assert "xxfive" in terms and "jjfour" not in terms


@pytest.mark.parametrize(
    ("n_rare", "twin", "remark"), [(0, "b", "commonest, 'b'"), (30, "rare0", "rare values")]
)
def test_an_unseen_level_is_read_as_the_note_says(cli, tmp_path, n_rare, twin, remark):
    levels = ["a"] * 60 + ["b"] * 100 + [f"rare{row}" for row in range(n_rare)]
    x = np.random.RandomState(0).rand(len(levels))
    y = (x > 0.8) | np.char.startswith(levels, "rare") | (np.array(levels) == "a") & (x > 0.3)
    frame = pd.DataFrame({"c": levels, "x": x, "y": y})
    frame.to_csv("t.csv", index=False)
    cli("train", "t.csv", "-o", "m", "--units", "rules")
    frame.assign(c="new").to_csv("new.csv", index=False)
    frame.assign(c=twin).to_csv("twin.csv", index=False)
    done = cli("predict", "m", "new.csv")
    assert remark in done.err and done.out == cli("predict", "m", "twin.csv").out
    assert cli("predict", "m", "t.csv").err == ""

    model = rosenblatt.load(tmp_path / "m")
    with pytest.warns(UserWarning, match=remark):
        one = model.predict_proba([{"c": "new", "x": 0.5}])
        assert one.tolist() == model.predict_proba([{"c": twin, "x": 0.5}]).tolist()
    assert (one[0, 1] > 0.5) == bool(n_rare)


def test_weights_choose_the_commonest_level_but_keep_no_rare_one(tmp_path):
    levels = ["a"] * 70 + ["b"] * 28 + ["heavy"] * 2
    weights = [1] * 70 + [10] * 28 + [1000] * 2
    model = TableClassifier(units="linear")
    model.fit(pd.DataFrame({"c": levels}), np.arange(100) % 2, sample_weight=weights)
    rosenblatt.save(model, tmp_path / "m")
    part = part_of(tmp_path / "m")
    assert (part.levels, part.counts, part.levels[part.fallback]) == (["a", "b"], [70, 28], "b")


@pytest.mark.parametrize(
    ("levels", "form"),
    [
        (["NA", None, "Europe"], "parquet"),
        (["NA", None, "Europe"], "frame"),
        (["NA", None, "EU"], "csv"),
        (["Na", None, "K"], "csv"),
        (["Na", "NA", "K"], "csv"),
        (["a", "A", "b"], "declared"),
    ],
)
def test_levels_that_look_alike_are_kept_apart(tmp_path, levels, form):
    frame = pd.DataFrame({"c": levels * 20, "y": ["yes", "no", "no"] * 20})
    data = frame
    if form == "declared":
        data = frame.astype({"c": "category"})
    elif form != "frame":
        data = tmp_path / f"t.{form}"
        getattr(frame, f"to_{form}")(data, index=False)
    model = rosenblatt.train(data, holdout=0, units="linear").model
    assert model.predict(frame[["c"]][:3]).tolist() == ["yes", "no", "no"]
    assert [model.predict([{"c": level}])[0] for level in levels] == ["yes", "no", "no"]


def test_a_text_files_marks_for_a_gap_and_its_cases_are_still_merged(cli, write, tmp_path):
    cells = ["NA", "", "?", "Oslo", "OSLO"] * 4
    write("t.csv", "c,y / " + " / ".join(f"{cell},{row % 2}" for row, cell in enumerate(cells)))
    cli("train", "t.csv", "-o", "m")
    assert part_of(tmp_path / "m").counts == [12, 8]


@pytest.mark.parametrize(
    ("heading", "joint", "words"),
    [
        ("listing", " ", ["Red Blue Old Tall Dark Soft", "Steel Oak Pine Glass Tin", "Chair Desk"]),
        ("tweet", " ", ["جميل رائع سيء جيد كبير صغير", "بيت طعام خدمة مكان سعر", "جدا اليوم"]),
        ("评价", "", ["高端 大气 小巧 金色 白色 高效", "好 不 很 太 真", "用 错"]),
    ],
)
def test_phrases_of_a_few_common_words_are_no_names(heading, joint, words):
    random = Random(0)
    cells = [joint.join(random.choice(group.split()) for group in words) for _ in range(70)]
    assert kind(heading, cells) in ("text", "category")


def test_towns_that_mostly_repeat_are_no_names():
    random = Random(0)
    towns = [name(random) for _ in range(150)]
    assert kind("city", random.choices(towns, k=500)) == "category"


def test_a_table_of_counts_keeps_the_levels_that_stand_for_many_rows():
    frame = pd.DataFrame({"code": [f"c{row // 2}" for row in range(120)]})
    labels = np.tile([0, 1], 60)
    usual = np.arange(120) // 2 % 2
    counts = np.where(labels == usual, 90, 10)
    model = TableClassifier().fit(frame, labels, sample_weight=counts)
    assert model.predict(frame).tolist() == usual.tolist()
