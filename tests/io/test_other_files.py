"""Archives, JSON, other programs' tables, several files at once, and what is not read."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rosenblatt

FRAME = pd.DataFrame(
    {
        "x": [0.5, 2, None, 4, 5, 6],
        "city": ["Oslo", "São Paulo", "Lima"] * 2,
        "y": ["no", "yes"] * 3,
    }
)
CSV = FRAME.to_csv(index=False).encode()
LINES = FRAME.to_json(orient="records", lines=True).encode()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def saved(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


def sparse_records():
    records = ({k: v for k, v in row.items() if v == v} for row in FRAME.to_dict("records"))
    return "\r\n\r\n".join(map(json.dumps, records)).encode()


SAME = {
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"folder/t.csv": CSV}),
    "zip from a Mac": zipped({"t.csv": CSV, "__MACOSX/._t.csv": b"\0", "README.txt": "a b"}),
    "zip of a workbook": zipped({"t.xlsx": saved(lambda to: FRAME.to_excel(to, index=False))}),
    "zip of Parquet": zipped({"t.parquet": FRAME.to_parquet()}),
    "JSON Lines": LINES,
    "JSON Lines, gzip": gzip.compress(LINES),
    "JSON Lines with a BOM and absent keys": b"\xef\xbb\xbf" + sparse_records(),
    "JSON list": FRAME.to_json(orient="records").encode(),
    "JSON list, indented": FRAME.to_json(orient="records", indent=2, force_ascii=False).encode(),
    "JSON list, UTF-16": FRAME.to_json(orient="records").encode("utf-16"),
    "R": b'"x" "city" "y"\n'
    + FRAME.set_axis(list("123456")).to_csv(sep=" ", header=False, quoting=2).encode(),
    "R, with tabs": FRAME.to_csv(sep="\t", index_label=False).encode(),
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_each_form_gives_the_csvs_model(cli, write, form, flags):
    for name, content in (("plain", CSV), ("other", SAME[form])):
        done = cli("train", write("data", content), "-o", name, *flags)
        assert done.code == 0, done.err
    plain, other = map(rosenblatt.load, ("plain", "other"))
    assert other.get_feature_names_out().tolist() == plain.get_feature_names_out().tolist()
    assert other.estimator_.coef_.tolist() == plain.estimator_.coef_.tolist()
    expected = cli("predict", "plain", write("t.csv", CSV), "--scores").out
    assert cli("predict", "plain", "-", "--scores", stdin=SAME[form]).out == expected


def test_an_archive_is_not_unpacked_to_disk(cli, write, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "no such folder")
    assert cli("train", write("t.zip", SAME["zip of a workbook"])).code == 0
    assert [path.name for path in Path().iterdir()] == ["t.zip"]


def test_fasttext(cli, write):
    lines = "__label__good a fine film / __label__bad a dull film / so very fine __label__good"
    report = cli("train", write("t.txt", lines), "--json", "-o", "m").json
    assert (report["rows"], report["classes"], report["columns"]) == (3, ["bad", "good"], ["text"])
    new = write("new.txt", "dull, dull / fine; very fine")
    assert cli("predict", "m", new).out.split() == ["prediction", "bad", "good"]


HEADER = (
    "@relation r / @attribute x real [0, 9] / @attribute y {a, b} / @attribute z integer[0,9] / "
)


@pytest.mark.parametrize(
    ("rest", "columns"),
    [
        ("@inputs x, z / @outputs y / @data / 1, a, 5 / 2, b, <null>", ["x", "z"]),
        ("@inputs x / @output y / @data / 1, a, 5 / 2, b, 6", ["x"]),
    ],
)
def test_keel_names_its_label(cli, write, rest, columns):
    report = cli("train", write("t.dat", HEADER + rest), "--json").json
    assert (report["columns"], report["classes"]) == (columns, ["a", "b"])


@pytest.mark.parametrize("end", [",", ", {1}", ",{0.5}"])
def test_arff_with_a_last_comma_or_a_weight(cli, write, end):
    data = write("t.arff", HEADER + f"@data / 1,a,0{end} / 2,b,1{end}")
    done = cli("train", data, "--json")
    assert (done.json["rows"], "weights" in done.err) == (2, False)


def test_several_files_are_one_table(cli, write):
    FRAME[:2].to_csv("part-1.csv", index=False)
    FRAME[2:4][["y", "city", "x"]].to_csv("part-2.csv", index=False, sep=";")
    FRAME[4:].to_parquet("part-10.parquet", index=False)
    cli("train", write("all.csv", CSV), "-o", "whole")
    expected = cli("predict", "whole", "all.csv", "--scores").out
    for data in (["part-*"], ["part-1.csv", "part-2.csv", "part-10.parquet"]):
        assert cli("train", *data, "--json", "-o", "m").json["rows"] == 6
        assert cli("predict", "m", *data, "--scores").out == expected
        assert cli("evaluate", "m", *data, "--json").json["rows"] == 6


def test_a_fault_in_one_of_several_files_names_it(write, refused):
    files = write("a.csv", "x,y / 1,a / 2,b / 3,a"), write("b.csv", "x,y / 4,b / oops,a / 6,b")
    assert "b.csv, line 3" in refused("train", *files)
    assert "c.csv does not have the columns" in refused(
        "train", "a.csv", write("c.csv", "p,q / 1,a")
    )
    assert "named twice" in refused("train", "a.csv", "*.csv")
    assert "No file matches" in refused("train", "*.tsv")


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        FRAME.to_sql("t", connection)
        return connection.serialize()


def tar(to):
    with tarfile.open(fileobj=to, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


NOT_READ = {
    "an SQLite database": database,
    "a Python pickle": lambda: pickle.dumps(FRAME),
    "a NumPy array": lambda: saved(lambda to: np.save(to, np.eye(2))),
    "Feather": lambda: saved(FRAME.to_feather),
    "a Stata file": lambda: saved(FRAME.to_stata),
    "tar archive": lambda: saved(tar),
    "HTML or XML": FRAME.to_html,
    "XML": lambda: FRAME.to_xml(parser="etree"),
    "a Markdown table": lambda: "| x | y |\n|---|---|\n| 1 | a |\n| 2 | b |\n",
    "SQL": lambda: "INSERT INTO t VALUES (1,'a');\nINSERT INTO t VALUES (2,'b');\n",
    "a Word or PowerPoint": lambda: zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "several files: 'a.csv'": lambda: zipped({"a.csv": CSV, "b.csv": CSV}),
    "archive of no file": lambda: zipped({}),
    "compressed twice": lambda: gzip.compress(lzma.compress(CSV)),
    "damaged xz": lambda: lzma.compress(CSV)[:-20],
    "damaged bzip2": lambda: bz2.compress(CSV)[:-20],
    "flat record": FRAME.to_json,
    "record 1: this is no record": lambda: "[[1, 0], [2, 1]]",
    "line 2: this is not JSON": lambda: '{"x": 1, "y": 0}\n{"x": 2, "y": \n',
    "the key 'x' twice": lambda: '{"x": 1, "x": 2, "y": 0}\n',
    "lists or records": lambda: '{"x": [1], "y": 0}\n{"x": [2], "y": 1}\n',
    "several labels": lambda: "__label__a __label__b some text\n",
}


@pytest.mark.parametrize("words", NOT_READ)
def test_what_is_not_read_is_refused_as_such(write, refused, words):
    content = NOT_READ[words]()
    assert words in refused("train", write("data", content))
