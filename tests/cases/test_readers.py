"""What a file or a frame holds is read as its author meant it."""

import csv
import json
import subprocess
import sys
from datetime import datetime
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import DataWarning, InputError
from rosenblatt.io.column import decoded
from rosenblatt.io.read import read_table
from rosenblatt.io.table import Schema


@pytest.fixture(autouse=True)
def _in_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def read(data, **options):
    """The table's columns as text, and the notes."""
    reporter = Reporter()
    table = read_table(data, ReadOptions(**options), reporter)
    return {name: column.cells() for name, column in table.columns.items()}, reporter.notes


def saved(rows, name="d.csv", sep=","):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
    else:
        with open(name, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
            csv.writer(file, delimiter=sep).writerows(rows)
    return name


# ARFF and LIBSVM

ARFF = (
    "@relation r / @attribute a numeric / @attribute b numeric / @attribute y {no,yes} / @data / "
)


@pytest.mark.parametrize(
    "rows", ["1,0,yes,{100} / 0,2,no / 3,0,no { 0.5 }", "{0 1,2 yes},{100} / {1 2} / {0 3} {.5}"]
)
def test_arff_rows_have_their_weights(write, rows):
    table = read_table(write("d.arff", ARFF + rows), ReadOptions(), Reporter())
    assert table.weights.tolist() == [100, 1, 0.5]
    assert table.columns["y"].cells() == ["yes", "no", "no"]


def test_heavy_arff_rows_outvote_many_light_ones(cli, write):
    header = "@relation r / @attribute x {a,b} / @attribute y {no,yes} / @data / "
    rows = ["a,yes,{100}", "b,no,{100}", *["a,no", "b,yes"] * 3] * 5
    cli("train", write("d.arff", header + " / ".join(rows)), "-o", "m")
    assert cli("predict", "m", write("new.csv", "x / a / b")).out.split()[1:] == ["yes", "no"]


@pytest.mark.parametrize("row", ["1,0,no,{-1}", "1,0,no,{x}", "{0 1},{nan}", "1,0,no,{1e999}"])
def test_a_bad_arff_weight_is_named(refused, write, row):
    message = refused("train", write("d.arff", ARFF + "1,1,yes / " + row))
    assert "line 7" in message and "weight" in message


def test_braces_in_a_quoted_arff_cell_are_no_weight(write):
    data = write("d.arff", "@relation r / @attribute t string / @data / 'a {2}' / {0 'b {3}'}")
    table = read_table(data, ReadOptions(), Reporter())
    assert (table.columns["t"].cells(), table.weights) == (["a {2}", "b {3}"], None)


def test_a_gap_in_sparse_arff_is_missing_and_not_zero(cli, write):
    data = write("d.arff", ARFF + "{0 1, 1 ?, 2 yes} / {1 2} / {0 3, 2 yes} / {1 4}")
    assert read(data)[0] == {"b": ["", "2", "0", "4"], "y": ["yes", "no", "yes", "no"]}
    assert cli("train", data, "-o", "m").code == 0
    assert cli("predict", "m", write("new.arff", ARFF + "{0 3} / {1 4}")).out.split()[1:] == [
        "yes",
        "no",
    ]
    assert "read as 0" in cli("predict", "m", write("gap.arff", ARFF + "{0 ?}")).err


def test_a_comma_in_a_libsvm_comment(write):
    table = read_table(write("d", "1 1:2 # one, two; three / 0 2:3"), ReadOptions(), Reporter())
    assert table.block.matrix.toarray().tolist() == [[0, 2, 0], [0, 0, 3]]
    assert read(write("t.csv", "a 1:30,2 # x / b 2:45,3"), header=False)[0]["x1"] == [
        "a 1:30",
        "b 2:45",
    ]


# Totals

HEADER = ["brand", "litres", "price", "sold"]


def sales(n_rows, brands=("Alpha", "Beta")):
    random = Random(0)
    rows = []
    for _ in range(n_rows):
        price = random.randint(100, 900) / 100
        rows.append([random.choice(brands), random.randint(1, 90), price, random.randint(0, 1)])
    return rows


def total(word, rows):
    return [word, *(round(sum(row[place] for row in rows), 2) for place in (1, 2, 3))]


def with_totals(rows, size, word, last=None):
    lines = [HEADER]
    for start in range(0, len(rows), size):
        group = rows[start : start + size]
        lines += [*group, total(word, group)]
    return [*lines, total(last, rows)] if last else lines


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
@pytest.mark.parametrize(
    ("word", "last", "size"),
    [
        ("Total", None, 100),
        ("Subtotal", "Grand Total", 7),
        ("小计", "合计", 30),
        ("A Total", "Total", 2),
    ],
)
def test_totals_amid_the_rows_are_left_out(name, word, last, size):
    rows = sales(210 if size > 10 else 42, ("Alpha", "Beta", "Total", "Total Care"))
    columns, notes = read(saved(with_totals(rows, size, word, last), name))
    assert columns == read(saved([HEADER, *rows], name))[0]
    assert len(notes) == 1 and f" {size + 2} holds totals" in notes[0] and "skip=0" in notes[0]


@pytest.mark.parametrize("n_kept", [10**6, 400])
def test_totals_are_found_across_chunks(monkeypatch, n_kept):
    monkeypatch.setattr("rosenblatt.io.source._HEAD_BYTES", 256)
    monkeypatch.setattr("rosenblatt.io.source._BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr("rosenblatt.io.formats.grid._CELLS_KEPT", n_kept)
    rows = sales(900)
    lines = [*with_totals(rows, 300, "Total", "Total"), ["Source: the office", "", "", ""]]
    assert read(saved(lines))[0]["litres"] == [str(row[1]) for row in rows]


def test_totals_with_decimal_commas_and_a_mean():
    rows = sales(40)
    lines = with_totals(rows, 20, "Summe")
    lines[21][2] = round(lines[21][2] / 20, 2)
    lines = [[str(cell).replace(".", ",") for cell in line] for line in lines]
    assert len(read(saved(lines, sep=";"))[0]["brand"]) == 40


def test_a_total_that_does_not_add_up_spoils_no_later_one():
    lines = with_totals(sales(60), 20, "Total")
    lines[21] = ["Total", 5, 5, 1]
    assert len(read(saved(lines))[0]["brand"]) == 61


def test_a_last_group_may_have_one_row():
    assert len(read(saved(with_totals(sales(41), 20, "Total")))[0]["brand"]) == 41


def test_totals_stay_if_the_user_says_so():
    assert len(read(saved(with_totals(sales(40), 10, "Total")), skip=0)[0]["brand"]) == 44


@pytest.mark.parametrize("seed", range(10))
def test_a_brand_named_total_stays(seed):
    random = Random(seed)
    brands = ["Total", "Alpha", "Beta"] if seed % 2 else ["Alpha", "Beta"]
    rows = [[random.choice(brands), random.randint(1, 5), random.randint(0, 1)] for _ in range(60)]
    columns, notes = read(saved([["brand", "stars", "y"], *rows, ["Total", 4, 1]]))
    assert (len(columns["y"]), notes) == (61, [])


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_totals_become_no_class_and_get_no_prediction(cli, flags):
    data = saved(with_totals(sales(300), 100, "Total"))
    report = cli("train", data, "--json", "--units", "linear", "-o", "m", *flags).json
    assert (report["rows"], report["classes"]) == (300, ["0", "1"])
    with pytest.warns(DataWarning, match="line 102 holds totals.*lines 203, 304"):
        assert len(rosenblatt.load("m").predict(data)) == 300


# Rows that describe the columns

NAMES = ["Q1", "Q2", "Q3"]
QUESTIONS = ["How old are you?", "Where do you live, mostly?", "Would you come again?"]
IDS = [json.dumps({"ImportId": f"QID{number}"}) for number in (1, 2, 3)]
ANSWERS = [
    [20 + row, ["town", "village"][row % 2], ["yes", "no"][row % 3 > 0]] for row in range(30)
]


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
@pytest.mark.parametrize(
    "described",
    [
        [QUESTIONS, IDS],
        [QUESTIONS],
        [["年龄", "住址", "是否再来"], ["age_1", "home_1", "again_1"]],
        [["Open-Ended Response", "Response", "Response"]],
    ],
)
def test_a_surveys_questions_and_ids_are_left_out(name, described):
    columns, notes = read(saved([NAMES, *described, *ANSWERS], name))
    assert columns == read(saved([NAMES, *ANSWERS], name))[0]
    assert len(notes) == 1 and "skip=0" in notes[0]


def test_a_survey_of_one_answer_in_words():
    rows = [NAMES, QUESTIONS, IDS, ["young", "town", "yes"]]
    assert read(saved(rows))[0] == {"Q1": ["young"], "Q2": ["town"], "Q3": ["yes"]}


@pytest.mark.parametrize("first", [["unknown", "city", "yes"], ["?", "city", "maybe"]])
def test_an_odd_first_answer_stays(first):
    assert len(read(saved([NAMES, first, *ANSWERS]))[0]["Q1"]) == 31


# Typed sources


def test_a_null_and_the_text_na_are_different_cells(write):
    columns = {"region": ["NA", None, "EU"]}
    pq.write_table(pa.table(columns), "d.parquet")
    records = [{"region": cell} for cell in columns["region"]]
    lines = write("d.jsonl", "\n".join(map(json.dumps, records)))
    for data in ("d.parquet", lines, records, pd.DataFrame(columns), pl.DataFrame(columns)):
        table = read_table(data, ReadOptions(), Reporter())
        assert (table.columns["region"].cells(), table.has_nulls) == (["NA", "", "EU"], True)


def test_int96_dates_reach_the_year_9999():
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(1, 1, 1), None]})
    pq.write_table(table, "d.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read("d.parquet")[0] == {"until": ["9999-12-31", "0001-01-01", ""]}


class Stream:
    """Another library's table, which has nothing but Arrow's stream interface."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


ARROW_LIKE = [lambda table: table.to_batches()[0], pa.Table.to_reader, ds.dataset, Stream]


@pytest.fixture(scope="module")
def claims():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"deductible": random.normal(size=80), "age": random.normal(size=80)})
    labels = np.where(frame["deductible"] > frame["age"], 1, 0)
    return frame, labels, TableClassifier(units="linear").fit(frame, labels)


@pytest.mark.parametrize("form", ARROW_LIKE)
def test_arrow_like_rows_are_matched_by_name(claims, form):
    frame, _, model = claims
    swapped = form(pa.table(frame[["age", "deductible"]]))
    assert model.predict(swapped).tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize("form", ARROW_LIKE)
def test_arrow_like_rows_are_trained_on(claims, form):
    frame, labels, _ = claims
    model = TableClassifier(units="linear").fit(form(pa.table(frame.assign(y=labels))), "y")
    assert model.feature_names_in_.tolist() == ["deductible", "age"]
    assert model.classes_.tolist() == [0, 1]
    trained = rosenblatt.train(form(pa.table(frame.assign(y=labels))), units="linear", holdout=0)
    assert trained.model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("key", ["deductable", "Deductibel", "dedcutibles", "eductible"])
def test_a_misspelt_key_is_an_error_that_names_both(claims, write, key):
    model = claims[2]
    record = {key: 1.0, "age": 0.0}
    lines = write("d.jsonl", '{"deductible": 1, "age": 0} / ' + json.dumps(record))
    with pytest.raises(InputError, match=f"row 0.*'{key}'.*'deductible'"):
        model.predict([record])
    with pytest.raises(InputError, match=f"line 2.*'{key}'.*'deductible'"):
        model.predict(lines)


@pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
@pytest.mark.parametrize("extra", [{}, {"note": "x"}, {"wage": 9}, {"age2": 9}, {"deductable": 9}])
def test_an_absent_or_unrelated_key_is_fine(claims, extra):
    model = claims[2]
    expected = model.decision_function([{"deductible": 1.0, "age": None}])
    assert model.decision_function([{"Deductible": 1.0} | extra]) == expected


def as_csv(frame, **options):
    frame.to_csv("frame.csv", **options)
    return read("frame.csv", header=True, sep=",")[0]


def test_the_levels_of_cut_are_spelt_as_in_the_csv():
    values = pd.Series([1, 15, None, 3])
    frame = pd.DataFrame(
        {
            "cut": pd.cut(values, [0, 10, 20]),
            "open": pd.cut(values, [0, 10, np.inf], right=False),
            "qcut": pd.qcut(values, 2),
            "n": range(4),
        }
    )
    assert read(frame)[0] == read(pa.table(frame))[0] == as_csv(frame, index=False)


def periods():
    frequencies = "Y Y-JUN Q Q-MAR M 2M W W-WED W-SAT D h min s ms".split()
    times = ["2024-02-29 03:05:07", None, "1969-07-20"]
    columns = {name: pd.PeriodIndex(times, freq=name) for name in frequencies}
    return pd.DataFrame(columns | {"n": range(3)})


def test_periods_are_spelt_as_pandas_spells_them():
    frame = periods()
    frame.to_parquet("d.parquet")
    expected = as_csv(frame, index=False)
    assert read("d.parquet")[0] == read(frame)[0] == read(frame.astype("category"))[0] == expected


def test_periods_are_read_without_pandas():
    periods().to_parquet("d.parquet")
    program = (
        "from rosenblatt.io.read import *; import sys;"
        "print(read_table('d.parquet', ReadOptions(), Reporter()).columns['M'].cells(),"
        "'pandas' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "['2024-02', '', '1969-07'] False", done.stderr


@pytest.mark.parametrize("name", [None, "__null_dask_index__"])
def test_an_index_without_a_name_is_no_column(name):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": list("aba")}, pd.Index([7, 2, 5], name=name))
    frame.to_parquet("d.parquet")
    for data in ("d.parquet", pa.table(frame), pl.read_parquet("d.parquet")):
        assert read(data)[0] == as_csv(frame, index=False)


def test_a_model_that_learnt_from_an_index_still_finds_it():
    pq.write_table(pa.table({"x": [1], "__null_dask_index__": [7]}), "d.parquet")
    names = ["x", "__null_dask_index__"]
    assert list(read("d.parquet", expected=Schema(names, names))[0]) == names


@pytest.mark.parametrize("index", [pd.Index([7, 2, 5]), pd.RangeIndex(2020, 2026, 2)])
def test_an_index_with_a_name_comes_first(index):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": list("aba")}, index.rename("key"))
    frame.to_parquet("d.parquet")
    for data in ("d.parquet", pa.table(frame)):
        assert list(read(data)[0].items()) == list(as_csv(frame).items())


def test_polars_categories_through_arrow():
    cells = pl.Series(["b", None, "a"])
    frame = pl.DataFrame({"c": cells.cast(pl.Categorical), "e": cells.cast(pl.Enum(["a", "b"]))})
    assert read(pa.table(frame))[0] == {"c": ["b", "", "a"], "e": ["b", "", "a"]}


def test_chunks_of_strings_are_joined_as_large_strings():
    chunks = pa.chunked_array([pa.array([word]).dictionary_encode() for word in "ab"])
    assert decoded(chunks) == pa.array(["a", "b"], pa.large_string())


def zoned(zone):
    times = pa.array([0, 3600, 7200, 9000], pa.timestamp("s", zone))
    pq.write_table(pa.table({"at": times, "x": [1, 2, 1, 2], "y": list("abab")}), "d.parquet")
    return "d.parquet"


def test_a_zone_may_be_an_offset(cli):
    assert read(zoned("+02:00"))[0]["at"][0] == "1970-01-01 02:00:00+0200"
    assert cli("train", "d.parquet").code == 0


def test_an_unknown_zone_is_named(cli, refused):
    message = refused("train", zoned("Mars/Olympus"))
    assert "column 'at'" in message and "'Mars/Olympus'" in message and "--drop" in message
    assert cli("train", "d.parquet", "--drop", "at").code == 0


# Other files


def test_a_row_that_has_only_its_name(write):
    data = write("d.csv", "a,b / r1,1,x / r2,2,y / r3,3,x / r4,, / ")
    columns, _ = read(data, levels=frozenset("xy"))
    assert columns == {"a": ["1", "2", "3", ""], "b": ["x", "y", "x", ""]}


@pytest.mark.parametrize(("name", "sep"), [("d.csv", ","), ("d.tsv", "\t"), ("d.xlsx", "")])
def test_an_ordinary_file_gets_no_note(name, sep):
    assert read(saved([HEADER, *sales(20)], name, sep))[1] == []
    assert "no header" in read(saved(sales(20), name, sep))[1][0]
