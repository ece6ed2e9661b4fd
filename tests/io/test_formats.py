"""LIBSVM, ARFF, workbooks and Parquet."""

import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.io.read import read_table

RAW = ["--algorithm", "primal", "--no-scale", "--no-shuffle", "-o", "m"]


def matrix(path):
    return read_table(str(path), ReadOptions(), Reporter()).block.matrix.toarray()


def scores(done):
    assert done.code == 0, done.err
    return [float(line.split(",")[1]) for line in done.out.splitlines()[1:]]


def test_a_libsvm_model_remembers_where_indices_start(cli, write):
    cli("train", write("train", "0 0:2 / 1 1:3"), *RAW)
    assert cli("inspect", "m", "--json").json["coef"] == [[-2, 3]]
    assert scores(cli("predict", "m", write("test", "1 1:3"), "--scores")) == [9]


def test_libsvm_indices_in_any_order_with_comments_and_query_ids(write, tmp_path):
    write("d", "# made by hand / 1 2:5 1:4 / 0 qid:7 1:-1e-1 # a remark / 1")
    assert matrix(tmp_path / "d")[:, 1:].tolist() == [[4, 5], [-0.1, 0], [0, 0]]


def test_a_libsvm_test_file_of_another_width(cli, write):
    cli("train", write("train", "0 1:2 / 1 2:3"), *RAW)
    assert scores(cli("predict", "m", write("narrow", "1 1:1"), "--scores")) == [-2]
    wide = cli("predict", "m", write("wide", "1 2:1 9:100"), "--scores")
    assert scores(wide) == [3]
    assert "extra features (past 2) are ignored" in wide.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 1:5 1:4", "comes twice"),
        ("1 1:nan", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 4294967297:1", "past the limit"),
        ("1 1:2 -3:1", "not index:value"),
        ("1 1:2 3", "not index:value"),
    ],
)
def test_a_bad_libsvm_line_is_named(refused, write, line, words):
    message = refused("train", write("d", f"0 1:1 / {line} / 0 2:1"))
    assert "line 2" in message
    assert words in message


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_as_sklearn_writes_it(tmp_path, zero_based):
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 8)).round(6) * (random.random((50, 8)) < 0.4)
    dump_svmlight_file(X, random.integers(0, 3, 50), str(tmp_path / "d"), zero_based=zero_based)
    assert np.allclose(matrix(tmp_path / "d")[:, not zero_based :], X, rtol=1e-15, atol=0)


def test_a_million_columns_stay_sparse(cli, write):
    rows = " / ".join(f"{row % 2} {1 + row % 2}:1 {1_000_000 - row}:1" for row in range(20_000))
    result = cli("train", write("d", rows), "--json").json
    assert (result["features"], result["test_accuracy"]) == (1_000_000, 1)


def test_arff_quoting_comments_and_missing_cells(cells, write, tmp_path):
    write(
        "d",
        "% about / @RELATION r / @attribute 'body mass' REAL / @attribute note string / "
        "@attribute\ty\t{'a, b', c} % levels / @DATA / "
        "1.5, 'it\\'s 5% off', 'a, b' / ?,\"two\\nlines\",c % a remark",
    )
    assert cells(tmp_path / "d") == [
        {"body mass": "1.5", "note": "it's 5% off", "y": "a, b"},
        {"body mass": "", "note": "two\nlines", "y": "c"},
    ]


def test_sparse_arff_gives_the_dense_ones_weights(cli, write):
    header = (
        "@relation r / @attribute a numeric / @attribute b real / @attribute y {n,p} / @data / "
    )
    weights = []
    for rows in ("2,0,n / 0,3,p", "{0 2} / {1 3, 2 p}"):
        cli("train", write("d.arff", header + rows), *RAW)
        weights.append(cli("inspect", "m", "--json").json["coef"])
    assert weights == [[[-2, 3]]] * 2


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("@data / 1,n / 2", ["line 6", "1 cell"]),
        ("@data / 1,n / x,p", ["line 6", "'x' is not a number"]),
        ("@data / {0 1} / {7 1}", ["line 6", "below 2"]),
        ("@attribute z relational / @data", ["line 4", "'relational'"]),
        ("1,n", ["line 4", "@attribute"]),
        ("", ["no '@data'"]),
    ],
)
def test_a_bad_arff_line_is_named(refused, write, rest, words):
    header = "@relation r / @attribute a numeric / @attribute y {n,p} / "
    message = refused("train", write("d.arff", header + rest))
    assert all(word in message for word in words), message


def test_a_workbook_with_a_cover_sheet_and_a_title(cli, refused, cells, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Sales, by day"])
    sheet = book.create_sheet("Data")
    for row in [["Report"], [], ["day", "sum", "paid"], [date(2024, 3, 1), 1.5, True]]:
        sheet.append(row)
    sheet.append([date(2024, 3, 2), 2, False])
    book.save(tmp_path / "d.xlsx")
    assert cells(tmp_path / "d.xlsx") == [
        {"day": "2024-03-01", "sum": "1.5", "paid": "True"},
        {"day": "2024-03-02", "sum": "2", "paid": "False"},
    ]
    assert "the sheet 'Data' (--sheet)" in cli("train", "d.xlsx").err
    assert "'Sheet', 'Data'" in refused("train", "d.xlsx", "--sheet", "Other")


@pytest.mark.parametrize("form", ["xlsx", "parquet", "gzip", "stdin", "gzip on stdin"])
def test_each_container_gives_the_csvs_model(cli, shop, shop_model, tmp_path, form):
    frame = pd.read_csv(shop, parse_dates=["joined"])
    content = (tmp_path / shop).read_bytes()
    content = gzip.compress(content) if "gzip" in form else content
    (tmp_path / "d").write_bytes(content)
    if form == "xlsx":
        with (tmp_path / "d").open("wb") as stream:
            frame.to_excel(stream, index=False, engine="openpyxl")
    elif form == "parquet":
        frame.to_parquet("d")
    assert cli("train", "-" if "stdin" in form else "d", "-o", "m", stdin=content).code == 0
    ours, clean = (cli("inspect", name, "--json").json for name in ("m", shop_model))
    assert (ours["coef"], ours["columns"]) == (clean["coef"], clean["columns"])
