"""``predict -o`` writes the format that the name says."""

import io
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

READERS = {
    "out.csv.gz": pd.read_csv,
    "out.tsv": lambda name: pd.read_csv(name, sep="\t"),
    "OUT.XLSX": lambda name: pd.read_excel(name, engine="openpyxl"),
    "out.parquet": pd.read_parquet,
    "out.json": pd.read_json,
    "out.jsonl.xz": lambda name: pd.read_json(name, lines=True),
}


@pytest.mark.parametrize("name", READERS)
def test_each_format_holds_what_the_csv_does(cli, shop, name, monkeypatch):
    monkeypatch.setattr("rosenblatt.tables.predict._SCORES_AT_ONCE", 100)
    cli("train", shop, "-o", "m")
    command = ("predict", "m", shop, "--scores", "--explain", "--copy", "code,city")
    assert cli(*command, "-o", name).code == 0
    expected = pd.read_csv(io.StringIO(cli(*command).out))
    pd.testing.assert_frame_equal(READERS[name](name), expected, rtol=1e-12)


def test_a_users_text_stays_text_in_a_workbook(cli):
    texts = ["=1+1", "{=A1}", "http://example.com", "<r><t>x</t></r>", "007", "#N/A", "@a", "1e5"]
    ids = [2**53 + 1, 5] * 4
    table = {"=note": texts, "id": ids, "x": [1, 2] * 4, "y": ["=no", "+yes"] * 4}
    pq.write_table(pa.table(table), "t.parquet")
    cli("train", "t.parquet", "--features", "x", "-o", "m")
    assert cli("predict", "m", "t.parquet", "--copy", "=note,id", "-o", "out.xlsx").code == 0
    notes, copied, labels = openpyxl.load_workbook("out.xlsx").active.columns
    assert [cell.value for cell in notes] == ["=note", *texts]
    assert [cell.value for cell in labels[1:]] == table["y"]
    assert {(cell.data_type, cell.hyperlink) for cell in notes + labels} == {("s", None)}
    assert [cell.value for cell in copied[1:3]] == ["9007199254740993", 5]


@pytest.mark.parametrize("name", ["out.xls", "out.feather", "out.html", "out.xlsx.gz"])
def test_a_format_that_is_not_written_is_refused(cli, refused, name):
    cli("train", "iris", "-o", "m")
    assert ".xlsx, .parquet" in refused("predict", "m", "iris", "-o", name)
    assert not Path(name).exists()


def test_a_sheet_that_is_too_long_is_refused_and_leaves_nothing(cli, refused, monkeypatch):
    monkeypatch.setattr("rosenblatt.io.table_files._SHEET_ROWS", 150)
    cli("train", "iris", "-o", "m")
    assert "a sheet holds 150 rows" in refused("predict", "m", "iris", "-o", "out.xlsx")
    assert [path.name for path in Path().iterdir()] == ["m"]
