"""Dates without separators are dates, and the time of day is a feature."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.io.cells import period_start

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")


def moments(n_rows, seed=0):
    seconds = np.random.default_rng(seed).integers(0, 2 * 365 * 86_400, n_rows)
    return pd.Series(np.datetime64("2023-01-01") + seconds.astype("m8[s]"))


def names_of(cells, name="c"):
    rows = pd.DataFrame({name: cells, "x": np.arange(len(cells)) % 7 / 2})
    model = TableClassifier(units="linear").fit(rows, np.arange(len(rows)) % 2)
    return list(model.get_feature_names_out())


@pytest.mark.parametrize(
    ("form", "iso", "kind"),
    [
        ("%Y%m%d", "%Y-%m-%d", str),
        ("%Y%m%d", "%Y-%m-%d", int),
        ("%Y%m%d", "%Y-%m-%d", float),
        ("%Y%m%d%H", "%Y-%m-%d %H:00", int),
        ("%Y%m%d%H%M", "%Y-%m-%d %H:%M", int),
        ("%Y%m%dT%H%M", "%Y-%m-%d %H:%M", str),
        ("%Y%m%dT%H%M%SZ", "%Y-%m-%d %H:%M:%S", str),
        ("%Y%m%d %H:%M:%S", "%Y-%m-%d %H:%M:%S", str),
    ],
)
def test_compact_dates_give_the_model_of_iso_dates(form, iso, kind):
    times = moments(80)
    scores = []
    for cells in (times.dt.strftime(form).map(kind), times.dt.strftime(iso)):
        rows = pd.DataFrame({"c": cells})
        model = TableClassifier(units="linear").fit(rows, times.dt.day_of_week > 4)
        scores.append(model.decision_function(rows))
    assert np.array_equal(*scores)


def test_compact_dates_are_said_and_split_by_time(cli):
    times = moments(200)
    rows = pd.DataFrame({"c": times.dt.strftime("%Y%m%d"), "y": np.arange(200) % 2})
    rows.loc[::20, "c"] = "00000000"
    rows.to_csv("rows.csv", index=False)
    done = cli("train", "rows.csv", "--split-by", "c", "--units", "linear")
    assert done.err.count("'c' is read as dates") == 1 and "--numeric c" in done.err
    assert "latest" in done.err


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("c", np.random.default_rng(0).integers(19_000_000, 21_000_000, 60)),
        ("c", 20_150_101 + np.arange(34)),
        ("c", 20_000_000 + 10_000 * np.arange(60)),
        ("time", 1_801_011_200 + np.arange(60)),
        ("student_id", 20_150_101 + np.arange(30)),
        ("学号", 20_150_101 + np.arange(30)),
    ],
)
def test_amounts_and_ids_are_no_dates(name, numbers):
    assert f"{name} in May" not in names_of(numbers, name)


@pytest.mark.parametrize(
    "cells",
    [
        ["2014-12", "2015-02", "2015-10"],
        ["201412", "201502", "201510"],
        ["Dec 2014", "Feb 2015", "October 2015"],
        ["12/2014", "2/2015", "10/2015"],
        ["2014Q4", "2015-Q1", "Q2 2015"],
        ["2014-W52", "2015-W09", "2015-W10"],
        ["2014年12月", "2015年2月", "2015年10月"],
    ],
)
def test_periods_have_an_order(cells):
    first, second, third = map(period_start, cells)
    assert first < second < third < np.inf


@pytest.mark.parametrize("form", ["%Y-%m", "%Y%m", "%b %Y"])
def test_the_latest_months_are_held_out(cli, form):
    rows = pd.DataFrame({"c": moments(200).dt.strftime(form), "y": np.arange(200) % 2})
    assert "latest" in cli("train", saved(rows, "csv"), "--split-by", "c", "--units", "linear").err


@pytest.mark.parametrize("cell", ["2015-16", "201513", "20151", "Room 2015", "1234-05"])
def test_seasons_and_codes_are_no_periods(cell):
    assert period_start(cell) == np.inf


# The time of day


def saved(rows, suffix):
    name = f"rows.{suffix}"
    if suffix == "csv":
        rows.to_csv(name, index=False)
    elif suffix == "parquet":
        rows.to_parquet(name)
    else:
        book = pytest.importorskip("openpyxl").Workbook()
        for row in [list(rows), *rows.itertuples(index=False)]:
            book.active.append(row)
        book.save(name)
    return name


@pytest.mark.parametrize(
    ("written", "suffix"),
    [
        (lambda times: times, "csv"),
        (lambda times: times, "xlsx"),
        (lambda times: times.dt.tz_localize("Asia/Tokyo"), "parquet"),
        (lambda times: times.dt.strftime("%m/%d/%Y %I:%M %p EST"), "csv"),
        (lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%S.250+09:00"), "csv"),
        (lambda times: times.dt.strftime("%H:%M"), "csv"),
        (lambda times: times.dt.strftime("%I:%M %p").str.lstrip("0"), "csv"),
        (lambda times: times.dt.time, "parquet"),
        (lambda times: times.dt.time, "xlsx"),
    ],
)
def test_the_night_is_learnt(cli, written, suffix):
    times = moments(400)
    data = saved(pd.DataFrame({"at": written(times), "night": times.dt.hour < 6}), suffix)
    assert cli("train", data, "--units", "linear", "--holdout", 0, "-o", "model").code == 0
    new = moments(300, seed=1)
    rows = pd.DataFrame({"at": written(new)})
    chances = rosenblatt.load("model").predict_proba(rows)[:, 1]
    assert roc_auc_score(new.dt.hour < 6, chances) > 0.9995


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%H:%M:%S"])
def test_rules_and_single_records_have_the_time(cli, form):
    times = moments(600)
    rows = pd.DataFrame({"at": times.dt.strftime(form).mask(times.index % 20 == 0, "")})
    clock = times.dt.strftime("%H:%M:%S").mask(rows["at"] == "")
    model = TableClassifier(units="rules").fit(rows, clock < "06:30")
    records = rows[:40].to_dict("records")
    singly = [model.decision_function([record])[0] for record in records]
    assert singly == pytest.approx(model.decision_function(rows[:40]), abs=1e-12)

    names = model.get_feature_names_out()
    assert any(re.search(r"at near 0\d:\d\d:\d\d", name) for name in names)
    rules = [re.fullmatch(r"rule \d+: (?:time of day of )?at ≤ ([\d:]+)", name) for name in names]
    place = next(place for place, rule in enumerate(rules) if rule)
    is_selected = model.transform(rows).toarray()[:, place] > 0
    assert is_selected.tolist() == (clock <= rules[place][1]).tolist()

    rosenblatt.save(model, "model")
    assert re.search(r"at ≤ 06:[23]\d:\d\d", cli("inspect", "model").out)


def test_inspect_names_the_time_that_matters(cli):
    times = moments(400)
    data = saved(pd.DataFrame({"at": times, "x": times.index % 7, "y": times.dt.hour < 6}), "csv")
    cli("train", data, "--units", "curves", "--holdout", 0, "-o", "model")
    assert re.search(r"^at +[\d.]+ +#+ +0[0-5]:\d\d ", cli("inspect", "model").out, re.M)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT12:00Z"])
def test_dates_without_times_gain_no_feature(form):
    assert len(names_of(moments(60).dt.strftime(form))) == 1 + 12 + 7 + 1


@pytest.mark.parametrize(
    "cells",
    [["1:10", "1:20", "1:50"], ["03:45", "12:10", "45:30"], ["09:00-10:00", "10:00-11:00"]],
)
def test_ratios_durations_and_spans_are_no_times(cells):
    assert f"c = {cells[0]}" in names_of(cells * 20)


# ONNX


def graph_of(model, tmp_path):
    """What gives the labels and the scores of a frame in ONNX Runtime."""
    runtime = pytest.importorskip("onnxruntime")
    rosenblatt.to_onnx(model, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")

    def run(rows):
        feed = {}
        for each in session.get_inputs():
            feed[each.name] = rows[[each.name]].to_numpy(object if "string" in each.type else float)
        labels, scores = session.run(None, feed)
        return labels.tolist(), scores[:, 0]

    return run


def assert_agrees(graph, model, rows):
    labels, scores = graph(rows)
    assert scores == pytest.approx(model.decision_function(rows), abs=1e-10)
    assert labels == list(map(str, model.predict(rows)))


def test_onnx_knows_every_spelling_of_a_level(tmp_path):
    spellings = [
        ["İzmir", "İzmir ", "I\u0307ZMIR", "i\u0307zmir"],
        ["ızgara", "ızGARA"],
        ["izgara", "IZGARA"],
        ["Maßstab", "MASSSTAB", "Masßtab", "MAẞSTAB"],
        ["ΟΔΟΣ", "οδος", "οδοσ"],
        ["ＡＢＣ　１", "abc 1", "Abc\u202f\t1", "𝐀𝐁𝐂 ①"],
        ["Việt", "Vie\u0323\u0302t", "Vi\u1eb9\u0302t", "Vi\xea\u0323t", "VIỆT…"],
        ["ガス㈱", "ｶﾞｽ(株)"],
        ["한글", "\u1112\u1161\u11ab\u1100\u1173\u11af"],
        ["100000", "1e5", "1.00E+05", "+100000.0"],
        ["5 kg™", "5 ㎏TM"],
        ["Na"],
        ["", "n/a", "NULL"],
    ]
    cells = [cell for alike in spellings for cell in alike]
    rows = pd.DataFrame({"c": cells * 5})
    labels = np.random.default_rng(0).random(len(rows)) < 0.5
    model = TableClassifier(units="linear", categorical=["c"]).fit(rows, labels)
    graph = graph_of(model, tmp_path)
    assert_agrees(graph, model, pd.DataFrame({"c": [*cells, "Izmir", "NA", " Na", "unseen"]}))


@pytest.mark.parametrize("units", ["linear", "rules"])
def test_onnx_agrees_on_a_random_table(tmp_path, units):
    def table(seed, spread):
        random = np.random.default_rng(seed)
        times = moments(400, seed)
        ages = random.normal(50, spread, 400).round()
        columns = {
            "age": np.where(random.random(400) < 0.05, 999_999, ages),
            "town": "Straße " + random.zipf(1.5, 400).astype(str).astype(object),
            "at": times.dt.strftime("%Y%m%dT%H%M").mask(random.random(400) < 0.1, ""),
            "clock": moments(400, seed + 9).dt.strftime("%I:%M %p"),
        }
        return pd.DataFrame(columns), (times.dt.hour < 9) ^ (ages > 55)

    rows, labels = table(0, spread=10)
    rows.assign(label=labels).to_csv(tmp_path / "rows.csv", index=False)
    model = rosenblatt.train(tmp_path / "rows.csv", units=units, holdout=0).model
    # The graph must follow the model in levelling off, and in reading a sentinel as a gap.
    ages = model.decision_function(rows.iloc[[0] * 4].assign(age=[150, 160, 999_999, np.nan]))
    assert ages[0] == ages[1] != ages[2] == ages[3]
    graph = graph_of(model, tmp_path)
    assert_agrees(graph, model, rows)
    assert_agrees(graph, model, table(1, spread=40)[0])

    new = rows[:10].copy()
    new["at"] = [
        "45306",
        "45306,25",
        "45306.291666666664",
        "2023-12-31 24:00",
        "2024-02-29T23:59:59.999999+01:00",
        "Jul  3, 2024 at 3:11\u202fPM",
        "２０２４年７月３１日 下午3时11分",
        "20240731.0",
        "20240731031100",
        "00000000",
    ]
    new.loc[:4, "clock"] = ["24:00", "3 p.m.", "12:00:59.9 AM", "上午9:05", "-"]
    assert_agrees(graph, model, new)
    new.loc[0, "at"] = "2024-07-31 25:00"
    new.loc[1, "clock"] = "45:30"
    new.loc[2, "age"] = np.inf
    assert graph(new)[0][:3] == [""] * 3
