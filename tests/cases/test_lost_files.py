"""An output replaces only an empty file or its own kind, and what is written is not cut."""

import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from python_calamine import CalamineWorkbook

import rosenblatt
from rosenblatt.errors import InputError
from rosenblatt.io.column import Column
from rosenblatt.io.table_files import CellGuard, table_file

ROWS = "id,a,b,y / k1,1,2,no / k2,2,1,no / k3,7,8,yes / k4,8,7,yes / "
CORPUS = "the D / dog N /  / a D / cat N / "
TRAIN = "train rows.csv --algorithm primal --holdout 0 --drop id"

#: Each output of each verb. The command ends in the file's name.
COMMANDS = [
    f"{TRAIN} -o out",
    f"{TRAIN} --plot out.png",
    f"{TRAIN} --html out.html",
    "predict m rows.csv -o out.csv",
    "evaluate m rows.csv --plot out.pdf",
    "export m -o out.onnx",
    "export m -o out.sql",
    "trace textbook -o out.md",
    "trace textbook -o out.tex",
    "trace textbook -o out.csv",
    "trace textbook -o out.xlsx",
    "trace textbook --algorithm primal,dual,delta --lang zh -o out.tsv",
    "trace textbook --algorithm primal,dual,delta --lang zh -o out.tex",
    "trace textbook --algorithm primal,dual,delta --lang zh -o out.md",
    "trace textbook --html out.html",
    "trace textbook --order 1 --epochs 1 --plot out.gif",
    "sweep textbook --plot out.svg",
    "separable textbook --plot out.png",
    "playground -o out.html",
    "train-tagger corpus.txt -o out",
]


@pytest.fixture
def files(cli, write):
    write("rows.csv", ROWS)
    write("corpus.txt", CORPUS)
    assert cli(*TRAIN.split(), "-o", "m").code == 0


@pytest.fixture
def spares(cli):
    """Run a command that must leave the file that it ends in alone, and advise ``--force``."""

    def call(command):
        path = Path(command.split()[-1])
        before = path.read_bytes()
        done = cli(*command.split())
        assert (done.code, done.out) == (2, "")
        assert "--force" in done.err and path.name in done.err
        assert path.read_bytes() == before

    return call


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_replaces_only_its_own_kind(files, cli, spares, write, command):
    arguments = command.split()
    path = Path(write(arguments[-1], "print('a day of work') / "))
    spares(command)
    assert cli(*arguments, "--force").code == 0
    assert b"a day of work" not in path.read_bytes()
    assert cli(*arguments).code == 0


def test_an_empty_file_a_device_and_a_link_are_written(files, cli, spares, write):
    assert cli("predict", "m", "rows.csv", "-o", write("empty", b"")).code == 0
    assert cli("predict", "m", "rows.csv", "-o", os.devnull).code == 0
    Path("link").symlink_to("empty")
    assert cli("predict", "m", "rows.csv", "--scores", "-o", "link").code == 0
    assert Path("link").is_symlink() and "score" in Path("empty").read_text()
    write("empty", ROWS)
    spares("predict m rows.csv -o link")


def test_force_replaces_no_input(files, refused):
    assert "is an input" in refused("predict", "m", "rows.csv", "-o", "rows.csv", "--force")
    assert "is an input" in refused("export", "m", "-o", "m", "--force")
    assert "is an input" in refused("train-tagger", "corpus.txt", "-o", "corpus.txt", "--force")


def test_a_model_replaces_a_model_but_no_database(files, cli, spares, write):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("create table orders (id)")
    spares(f"{TRAIN} -o shop.db")
    write("model.png", Path("m").read_bytes())
    spares("inspect m --plot model.png")
    assert cli("train-tagger", "corpus.txt", "-o", "m").code == 0


def test_tag_needs_force_for_any_file_that_is_not_empty(files, cli, spares, write):
    cli("train-tagger", "corpus.txt", "-o", "tagger")
    write("text.txt", "the cat / ")
    spares("tag tagger text.txt -o corpus.txt")
    assert cli("tag", "tagger", "text.txt", "-o", write("out", b"")).code == 0
    spares("tag tagger text.txt -o out")
    assert cli("tag", "tagger", "text.txt", "-o", "out", "--force").code == 0


@pytest.mark.parametrize(
    "ending", "csv tsv txt xlsx parquet json jsonl csv.gz tsv.bz2 jsonl.xz json.gz".split()
)
def test_predict_knows_its_tables_in_every_format(files, cli, spares, write, ending):
    command = f"predict m rows.csv -o out.{ending}"
    for flags in ("--copy id --sort --scores --explain", "--copy a,b", "--copy id,a,b"):
        assert cli(*command.split(), *flags.split()).code == 0
    write(f"out.{ending}", gzip.compress(ROWS.encode())[:30])
    spares(command)


@pytest.mark.parametrize(
    "header", ["a,b,y", "id,prediction,checked", "checked,prediction", "a,b,prediction"]
)
def test_a_table_with_more_than_predictions_is_spared(files, spares, header):
    table = pd.DataFrame({name: [1, 2] for name in header.split(",")})
    table.to_csv("out.csv", index=False)
    table.to_parquet("out.parquet")
    table.to_json("out.json", orient="records")
    table.to_excel("out.xlsx", sheet_name="predictions", index=False)
    for ending in ("csv", "parquet", "json", "xlsx"):
        spares(f"predict m rows.csv -o out.{ending}")


def test_a_training_table_whose_label_is_named_prediction_is_spared(files, cli, spares, write):
    write("old.csv", "a,b,prediction / 1,2,no / 8,7,yes / ")
    cli("train", "old.csv", "--algorithm", "primal", "--holdout", 0, "-o", "m")
    spares("predict m rows.csv --copy a,b -o old.csv")


def test_a_workbook_with_another_sheet_is_spared(files, spares):
    with pd.ExcelWriter("out.xlsx") as book:
        for sheet in ("predictions", "my sums"):
            pd.DataFrame({"prediction": ["no"]}).to_excel(book, sheet_name=sheet, index=False)
    spares("predict m rows.csv -o out.xlsx")


@pytest.mark.parametrize("name", ["out.md", "out.tex"])
def test_a_handout_that_was_written_in_is_spared(cli, spares, write, name):
    cli("trace", "textbook", "-o", name)
    write(name, Path(name).read_text("utf-8") + " / Explain the last update. / ")
    spares(f"trace textbook -o {name}")


def test_other_peoples_pictures_and_pages_are_spared(spares, write):
    figure = Figure((1, 1))
    figure.subplots().set_title("rosenblatt")
    for name in ("own.png", "own.svg", "own.pdf"):
        figure.savefig(name)
        spares(f"trace textbook --plot {name}")
    write("index.html", "<!doctype html> / <title>rosenblatt</title> / ")
    spares("playground -o index.html")


def test_an_svg_without_the_mark_is_known_by_its_salt(cli):
    figure = Figure((1, 1))
    figure.subplots()
    with rc_context({"svg.hashsalt": "rosenblatt"}):
        figure.savefig("old.svg")
    assert cli("sweep", "textbook", "--plot", "old.svg").code == 0


def test_python_keeps_the_same_rule(files, write):
    model = rosenblatt.load("m")
    summary = rosenblatt.train("iris2d", units="curves", holdout=0).model.summary()
    calls = [
        lambda path, **force: rosenblatt.train("and", algorithm="primal", output=path, **force),
        lambda path, **force: rosenblatt.save(model, path, **force),
        lambda path, **force: rosenblatt.to_onnx(model, path, **force),
        summary.plot,
    ]
    for call in calls:
        path = Path(write("mine.png", b"\0mine"))
        with pytest.raises(InputError, match="force=True"):
            call(path)
        assert path.read_bytes() == b"\0mine"
        call(path, force=True)
        call(path)


def write_chunks(path, *chunks):
    with table_file(path, CellGuard(formulas=True, controls=False)) as write_chunk:
        for chunk in chunks:
            write_chunk(chunk)


@pytest.mark.parametrize(
    "text", ["😀" * 20_000, "<r>" + "😀" * 16_381 + "</r>"], ids=["emoji", "markup"]
)
def test_a_sheet_counts_an_emoji_as_two_characters(tmp_path, text):
    for chunk in ({"a": Column.of_text([text])}, {text: np.ones(1)}):
        with pytest.raises(InputError, match="32,767 characters in a cell"):
            write_chunks(tmp_path / "out.xlsx", chunk)
    assert list(tmp_path.iterdir()) == []


def test_a_sheet_keeps_text_that_fits(tmp_path):
    texts = ["😀" * 16_383 + "a", "字" * 32_767, "a\r\n\x01", "_x0041_", "<r>\x01_x0041_"]
    write_chunks(tmp_path / "out.xlsx", {"a": Column.of_text(texts)})
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [cell for (cell,) in rows[1:]] == texts


@pytest.mark.parametrize("text", ["<r>\x01</r>", "_x0041_x0042_"])
def test_text_that_a_sheet_would_garble_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="no text such as"):
        write_chunks(tmp_path / "out.xlsx", {"a": Column.of_text([text])})


def test_an_infinity_does_not_become_a_gap(tmp_path):
    write_chunks(tmp_path / "out.json", {"a": np.array([-np.inf, np.nan, 1.5])})
    records = json.loads((tmp_path / "out.json").read_text())
    assert [record["a"] for record in records] == ["-inf", None, 1.5]


def test_parquet_changes_no_value_to_fit_an_earlier_type(tmp_path):
    numbers = {"code": Column.of_numbers(np.array([1]))}
    with pytest.raises(InputError, match="'code' changes its type"):
        write_chunks(tmp_path / "out.parquet", numbers, {"code": Column.of_text(["007"])})
    write_chunks(tmp_path / "out.parquet", numbers, {"code": np.array([2.0])})
    assert pd.read_parquet(tmp_path / "out.parquet")["code"].tolist() == [1, 2]


def test_a_batch_with_no_tokens_is_named_as_such():
    tagger = rosenblatt.Tagger().partial_fit([["the", "dog"]], [["D", "N"]])
    with pytest.raises(InputError, match="no sentence has a token"):
        tagger.partial_fit([[]], [[]])


def test_only_the_help_of_train_names_goals(cli):
    assert "recall=0.8" in cli("train", "--help").out
    assert "recall=0.8" not in cli("predict", "--help").out


def conllu(*sentences):
    """Each sentence is a text of its tags, with a letter for each word."""
    lines = []
    for tags in sentences:
        for number, tag in enumerate(tags, 1):
            lines.append("\t".join([str(number), f"w{number}", "_", tag, *"______"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def test_sentences_without_tags_are_neither_learnt_nor_scored(cli, refused, write):
    write("a.conllu", conllu("__", "DN", "__", "DN", "___"))
    done = cli("train-tagger", "a.conllu", "-o", "m")
    assert "Left out 3 sentences" in done.err
    assert rosenblatt.load("m").predict([["w1", "w2"]]) == [["D", "N"]]
    assert cli("evaluate", "m", "a.conllu", "--json").json["accuracy"] == 1
    assert cli("tag", "m", "a.conllu").out.count("w1") == 5
    assert "--label" in refused("train-tagger", write("b.conllu", conllu("__")))


def test_a_blank_beside_other_tags_stays_a_tag(cli, write):
    cli("train-tagger", write("a.conllu", conllu("D_", "D_")), "-o", "m")
    assert rosenblatt.load("m").predict([["w1", "w2"]]) == [["D", "_"]]


def test_only_guessed_columns_of_a_corpus_get_a_note(cli, write):
    write("a.txt", CORPUS)
    done = cli("train-tagger", "a.txt", "--test", write("b.txt", CORPUS), "-o", "m")
    assert done.err.count("is read as") == 1
    assert cli("evaluate", "m", "b.txt").err == ""
    assert cli("tag", "m", write("c.txt", "the cat sat / ")).err == ""
    assert "column 2" in cli("tag", "m", write("d.txt", "1\tthe\tD / 2\tdog\tN /  / ")).err


def test_a_long_run_of_sentences_without_tags_is_passed_over(cli, write):
    write("a.conllu", conllu(*["__________"] * 1500, "DN"))
    done = cli("train-tagger", "a.conllu", "--test", "a.conllu", "--json")
    assert (done.json["sentences"], done.json["test_accuracy"]) == (1, 1)
