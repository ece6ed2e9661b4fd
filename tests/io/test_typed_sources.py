"""A source that declares what its columns are is believed."""

import json
import uuid
import zipfile
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readings import days, read_as

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
M = Path("m")
LABELS = ["a", "b", "a", "b"]


def parquet(name, **columns):
    pq.write_table(pa.table(columns), name)
    return name


def workbook(name, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(name)
    return name


def random_table(random):
    """Columns of Python's values. As text, many would be ambiguous."""
    start = datetime(2024, 1, 1)
    makers = {
        "thousandths": lambda: random.randint(1001, 9999) / 1000,
        "mixed": lambda: random.choice([950.0, 1.125, 2.4, 700.0]),
        "count": lambda: random.randint(-5, 50_000),
        "day": lambda: start + timedelta(random.randint(0, 400)),
        "moment": lambda: start + timedelta(seconds=random.randint(0, 10**7)),
        "city": lambda: random.choice(["Oslo", "Lima", "São Paulo"]),
    }
    rows = random.randint(12, 40)
    names = random.sample(sorted(makers), random.randint(2, 6))
    table = {
        name: [None if row > 5 and random.random() < 0.1 else makers[name]() for row in range(rows)]
        for name in names
    }
    return table | {"label": [LABELS[row % 2] for row in range(rows)]}


def arff(name, table):
    kinds = {
        **dict.fromkeys(["day", "moment"], 'date "MM/dd/yyyy HH:mm:ss"'),
        **{"city": "{Oslo,Lima,'São Paulo'}", "label": "{a,b}"},
    }

    def cell(value):
        value = f"{value:%m/%d/%Y %H:%M:%S}" if isinstance(value, datetime) else value
        return "?" if value is None else repr(value)

    lines = ["@relation r", *(f"@attribute {n} {kinds.get(n, 'numeric')}" for n in table), "@data"]
    lines += [",".join(map(cell, row)) for row in zip(*table.values(), strict=True)]
    Path(name).write_text("\n".join(lines), "utf-8")
    return name


@pytest.mark.parametrize("seed", range(12))
def test_one_table_in_every_form_gives_one_model(tmp_path, seed):
    table = random_table(Random(seed))
    rows = list(zip(*table.values(), strict=True))
    records = (json.dumps(dict(zip(table, row, strict=True)), default=str) for row in rows)
    (tmp_path / "t.jsonl").write_text("\n".join(records))
    forms = [
        pd.DataFrame(table),
        pd.DataFrame(table).convert_dtypes(),
        pl.DataFrame(table),
        pa.table(table),
        parquet(tmp_path / "t.parquet", **table),
        workbook(tmp_path / "t.xlsx", [list(table), *rows]),
        arff(tmp_path / "t.arff", table),
        tmp_path / "t.jsonl",
    ]
    first, *others = (rosenblatt.train(form).model for form in forms)
    for model, form in zip(others, forms[1:], strict=True):
        assert model.get_feature_names_out().tolist() == first.get_feature_names_out().tolist()
        assert model.estimator_.coef_.tolist() == first.estimator_.coef_.tolist()
        assert first.decision_function(form).tolist() == first.decision_function(forms[0]).tolist()


def test_durations_are_seconds_in_any_unit(cli):
    spans = [timedelta(seconds=seconds) for seconds in (90, 3600.5, 7, 200_000)]
    forms = [
        parquet("us.parquet", x=pa.array(spans, pa.duration("us")), y=LABELS),
        parquet("ns.parquet", x=pa.array(spans, pa.duration("ns")), y=LABELS),
        pd.DataFrame({"x": spans}),
        pl.DataFrame({"x": spans}),
        workbook("t.xlsx", [["x", "y"], *zip(spans, LABELS, strict=True)]),
    ]
    cli("train", forms[0], "-o", M)
    for form in forms:
        assert read_as(M, form, "x") == [90, 3600.5, 7, 200_000]


def test_zoned_times_are_read_by_their_own_clock(cli):
    times = pd.date_range("2024-03-01", periods=4, tz="Asia/Tokyo")
    frame = pd.DataFrame({"x": times, "y": LABELS})
    frame.to_parquet("t.parquet")
    cli("train", "t.parquet", "-o", M)
    for form in (frame, pl.from_pandas(frame), "t.parquet", frame.astype(str)):
        assert read_as(M, form, "x") == days(*(f"2024-03-0{day}" for day in range(1, 5)))


def test_decimals_are_numbers(cli):
    cells = list(map(Decimal, ["950.000", "1.125", "2.400", "700.000"]))
    assert cli("train", parquet("t.parquet", x=cells, y=LABELS), "-o", M).code == 0
    assert read_as(M, "t.parquet", "x") == [950, 1.125, 2.4, 700]


def test_typed_numbers_pass_by_a_models_decimal_comma(cli, write):
    cli("train", write("d.csv", "x;y / 0,5;a / 1,5;b"), "-o", M)
    for form in (
        parquet("t.parquet", x=[1.125]),
        parquet("d.parquet", x=[Decimal("1.125")]),
        workbook("t.xlsx", [["x", "z"], [1.125, 0]]),
        write("t.jsonl", '{"x": 1.125}'),
        pd.DataFrame({"x": np.array([1.125], object)}),
    ):
        assert read_as(M, form, "x") == [1.125]


def test_a_named_index_of_pandas_is_not_the_label(cli):
    pd.DataFrame({"key": [7, 9, 8, 3], "x": [1, 2, 1, 2], "y": LABELS}).set_index("key").to_parquet(
        "t"
    )
    report = cli("train", "t", "--json").json
    assert (report["columns"], report["classes"]) == (["key", "x"], ["a", "b"])


def test_a_large_id_is_copied_whole(cli):
    data = parquet("t.parquet", id=[2**53 + 1, None, 3, 4], x=[1, 2, 1, 2], y=LABELS)
    cli("train", data, "--drop", "id", "-o", M)
    assert cli("predict", M, data, "--copy", "id").out.split()[1:3] == ["9007199254740993,a", ",b"]


def test_a_column_of_no_readable_type_can_be_dropped(cli, refused):
    keys = pa.array([uuid.UUID(int=n).bytes for n in range(200, 204)], pa.uuid())
    data = parquet("t.parquet", key=keys, tags=[[1], [], [2, 3], None], x=[1, 2, 1, 2], y=LABELS)
    message = refused("train", data)
    assert "'tags'" in message and "--drop" in message
    assert cli("train", data, "--drop", "key,tags", "--json", "-o", M).json["columns"] == ["x"]
    assert cli("predict", M, data, "--copy", "key").out.split()[1] == f"{uuid.UUID(int=200)},a"


ROWS = [["region", "x", "y"], ["North", 1, "a"], [None, 2, "b"], ["South", 3, "a"], [None, 4, "b"]]


def test_cells_merged_down_a_column_fill_each_row(cells, tmp_path):
    def merge(book):
        book.active.merge_cells("A2:A3")
        book.active.merge_cells("A4:A5")

    rows = cells(workbook(tmp_path / "t.xlsx", ROWS, merge))
    assert [row["region"] for row in rows] == ["North", "North", "South", "South"]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(cells, tmp_path, state):
    def hide(book):
        sheet = book.create_sheet("lookup", 0)
        for row in (["key", "value"], [1, 2]):
            sheet.append(row)
        sheet.sheet_state = state
        book.active = 1

    path = workbook(tmp_path / "t.xlsx", ROWS, hide)
    assert list(cells(path)[0]) == ROWS[0]
    assert cells(path, sheet="lookup") == [{"key": "1", "value": "2"}]


def test_a_styled_empty_cell_far_away_is_no_data(cells, tmp_path):
    def style(book):
        book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)

    assert len(cells(workbook(tmp_path / "t.xlsx", ROWS, style))) == 4


def test_a_formula_needs_its_stored_value(cli, refused, cells):
    data = workbook("t.xlsx", [["x", "twice", "y"], [1, "=A2*2", "a"], [2, "=A3*2", "b"]])
    message = refused("train", data)
    assert "cell B2" in message and "save it" in message
    with zipfile.ZipFile(data) as old, zipfile.ZipFile("saved.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            new.writestr(name, part.replace(b"<v/>", b"<v>4</v>"))
    assert [row["twice"] for row in cells("saved.xlsx")] == ["4", "4"]


def test_arff_is_read_as_its_header_declares(cli, write):
    header = "@relation r / @attribute cover {none,full} / @attribute x date 'MM/dd/yyyy' / "
    rows = "none,01/02/2024,a / ?,03/04/2024,b / full,05/06/2024,a / ?,07/08/2024,b"
    data = write("t.arff", header + "@attribute y {a,b} / @data / " + rows)
    assert cli("train", data, "-o", M).code == 0
    names = set(rosenblatt.load(M).get_feature_names_out())
    assert {"cover = none", "cover = full", "cover is missing"} <= names
    assert read_as(M, data, "x") == days("2024-01-02", "2024-03-04", "2024-05-06", "2024-07-08")


@pytest.mark.parametrize(
    "name", ["Perceptron", "AveragedPerceptron", "PrimalPerceptron", "DualPerceptron"]
)
def test_a_mask_is_an_error_for_an_estimator(name):
    X = np.ma.masked_equal([[1.0], [2.0], [-999.0], [4.0]], -999)
    kind = getattr(rosenblatt, name)
    with pytest.raises(InputError, match="masked"):
        kind().fit(X, [0, 0, 1, 1])
    model = kind().fit(np.ma.masked_equal([[-1.0], [4.0]], 0), [0, 1])
    with pytest.raises(InputError, match="masked"):
        model.predict(X)


def test_a_mask_is_a_gap_in_a_table():
    X = np.ma.masked_equal([[1, 5], [2, 6], [-999, 5], [4, 7]], -999)
    masked, gaps = (TableClassifier().fit(x, LABELS) for x in (X, X.astype(float).filled(np.nan)))
    assert (
        masked.estimator_.coef_.tolist() == gaps.estimator_.coef_.tolist()
        and masked.estimator_.coef_.size == 3
    )


def test_an_ods_file_is_read(cli, tmp_path):
    rows = ""
    for row in (["size", "y"], ["small", "a"], ["large", "b"]):
        rows += "<table:table-row>"
        for cell in row:
            rows += '<table:table-cell office:value-type="string">'
            rows += f"<text:p>{cell}</text:p></table:table-cell>"
        rows += "</table:table-row>"
    content = (
        "<office:document-content><office:body><office:spreadsheet>"
        f'<table:table table:name="one">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    cli("train", "t.ods", "--algorithm", "primal", "--categorical", "size", "-o", "m")
    assert cli("predict", "m", "t.ods").frame["prediction"].tolist() == ["a", "b"]
