"""``predict -o`` writes the format that the name says."""

import io
from datetime import date, datetime, time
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
    cli("train", shop, "--units", "linear", "--epochs", 2, "--holdout", 0, "-o", "m")
    command = ("predict", "m", shop, "--scores", "--explain", "--copy", "code,city")
    assert cli(*command, "-o", name).code == 0
    expected = pd.read_csv(io.StringIO(cli(*command).out))
    found = READERS[name](name)
    if name == "OUT.XLSX":
        reasons = [found.pop(f"reason_{rank}") for rank in (1, 2, 3)]
        found["explanation"] = reasons[0].str.cat(reasons[1:], "; ")
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12)


def test_a_users_text_stays_text_in_a_workbook(cli):
    texts = ["=1+1", "{=A1}", "http://example.com", "<r><t>x</t></r>", "007", "#N/A", "@a", "1e5"]
    ids = [2**53 + 1, 5] * 4
    table = {"=note": texts, "id": ids, "x": [1, 2] * 4, "y": ["=no", "+yes"] * 4}
    pq.write_table(pa.table(table), "t.parquet")
    cli("train", "t.parquet", "--features", "x", "--units", "linear", "-o", "m")
    assert cli("predict", "m", "t.parquet", "--copy", "=note,id", "-o", "out.xlsx").code == 0
    notes, copied, labels = openpyxl.load_workbook("out.xlsx").active.columns
    assert [cell.value for cell in notes] == ["=note", *texts]
    assert [cell.value for cell in labels[1:]] == table["y"]
    assert {(cell.data_type, cell.hyperlink) for cell in notes + labels} == {("s", None)}
    assert [cell.value for cell in copied[1:3]] == ["9007199254740993", 5]


MORNING = datetime(2024, 3, 1, 9, 30)
#: A column's two cells in a CSV file, what a workbook has for them, and in which format.
COPIES = {
    "count": (["7", "NA"], [7, "NA"], "General"),
    "exact": (["0.30000000000000004", "-1e-05"], [0.3, -1e-05], "General"),
    "comma": (["1.234,5", "7"], [1234.5, 7], "General"),
    "price": (["$1,200.50", "($3)"], [1200.5, -3], '"$"#,##0.00'),
    "share": (["45%", "5%"], [0.45, 0.05], "#,##0%"),
    "order": (["123456789012", "5"], [123456789012, 5], "0"),
    "day": (["2024-03-01", ""], [datetime(2024, 3, 1), None], "yyyy-mm-dd"),
    "slashed": (["01/02/2024", "25/02/2024"], [datetime(2024, 2, 1), datetime(2024, 2, 25)], None),
    "moment": (["2024-03-01T09:30", "1850-01-01"], [MORNING, "1850-01-01"], None),
    "time": (["09:30", "23:00:05"], [time(9, 30), time(23, 0, 5)], "hh:mm:ss"),
}
#: These would lose something as numbers or dates, or could be read in two ways.
STAY_TEXT = {
    "zip": ["10001", "01234"],
    "phone": ["+4712345678", "+4787654321"],
    "card": ["1234567890123456", "1"],
    "part": ["12E3", "7"],
    "release": ["1.1", "1.10"],
    "thousands": ["1,200", "3,400"],
    "currencies": ["$5", "€5"],
    "either": ["01/02/2024", "03/04/2024"],
    "century": ["25/02/30", "26/02/30"],
    "mixed": ["5", "five"],
}


def test_a_workbook_has_numbers_and_dates_where_nothing_is_lost_or_guessed(cli, monkeypatch):
    # Each row is a chunk, and yet a column has one type.
    monkeypatch.setattr("rosenblatt.tables.predict._SCORES_AT_ONCE", 1)
    cells = {name: each[0] for name, each in COPIES.items()} | STAY_TEXT
    pd.DataFrame(cells | {"x": [1, 2], "y": ["no", "yes"]}).to_csv("t.csv", index=False)
    cli("train", "t.csv", "--features", "x", "--epochs", 1, "-o", "m")
    assert cli("predict", "m", "t.csv", "--copy", ",".join(cells), "-o", "out.xlsx").code == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    columns = {name.value: below for name, *below in sheet.columns}
    for name, (_, values, number_format) in COPIES.items():
        assert [cell.value for cell in columns[name]] == values
        assert number_format in (None, columns[name][0].number_format)
    assert {name: [cell.value for cell in columns[name]] for name in STAY_TEXT} == STAY_TEXT


def test_a_workbook_reads_the_models_columns_as_training_did(cli, write):
    write("t.csv", "cost;day;y / 1,5;25/01/24;no / 2,5;26/01/24;yes")
    write("new.csv", "Cost;day / 1.200;01/02/24 / 1,250;03/04/24")
    cli("train", "t.csv", "--epochs", 1, "-o", "m")
    assert cli("predict", "m", "new.csv", "--copy", "cost,day", "-o", "out.xlsx").code == 0
    costs, days, _ = openpyxl.load_workbook("out.xlsx").active.iter_cols(
        min_row=2, values_only=True
    )
    assert (costs, days) == ((1200, 1.25), (datetime(2024, 2, 1), datetime(2024, 4, 3)))


def test_a_workbook_keeps_the_types_of_a_source_that_has_them(cli):
    table = {"code": ["1", "2"], "day": [date(2024, 3, 1), None], "x": [0.5, 2], "y": ["a", "b"]}
    pq.write_table(pa.table(table), "t.parquet")
    cli("train", "t.parquet", "--features", "x", "--epochs", 1, "-o", "m")
    cli("predict", "m", "t.parquet", "--copy", "code,day,x", "-o", "out.xlsx")
    _, first, second = openpyxl.load_workbook("out.xlsx").active.values
    assert (first[:3], second[:3]) == (("1", datetime(2024, 3, 1), 0.5), ("2", None, 2))


def test_a_workbook_is_a_list_with_a_column_for_each_reason(cli, staff_files):
    command = ("predict", "m", "new.csv", "--limit", 20, "--explain", "--top", 2, "--copy", "hired")
    assert cli(*command, "-o", "out.xlsx").code == 0
    assert cli(*command, "-o", "out.xlsx").code == 0  # It knows its own file again.
    sheet = openpyxl.load_workbook("out.xlsx").active
    names, *rows = sheet.values
    assert names == ("row", "hired", "prediction", "reason_1", "reason_2")
    assert ["; ".join(row[3:]) for row in rows] == cli(*command).frame["explanation"].tolist()
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:E21")
    longest = max(len(row[3]) for row in rows)
    assert longest <= sheet.column_dimensions["D"].width <= longest + 4
    assert 10 <= sheet.column_dimensions["B"].width <= 14


@pytest.mark.parametrize("name", ["out.xls", "out.feather", "out.html", "out.xlsx.gz"])
def test_a_format_that_is_not_written_is_refused(cli, refused, name):
    cli("train", "iris", "--units", "linear", "--holdout", 0, "-o", "m")
    assert ".xlsx, .parquet" in refused("predict", "m", "iris", "-o", name)
    assert not Path(name).exists()


def test_a_sheet_that_is_too_long_is_refused_and_leaves_nothing(cli, refused, monkeypatch):
    monkeypatch.setattr("rosenblatt.io.workbook.SHEET_ROWS", 150)
    cli("train", "iris", "--units", "linear", "--holdout", 0, "-o", "m")
    assert "a sheet holds 150 rows" in refused("predict", "m", "iris", "-o", "out.xlsx")
    assert [path.name for path in Path().iterdir()] == ["m"]
