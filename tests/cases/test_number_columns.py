"""Columns of numbers: ids, codes, sentinels, decimal marks, printed values and leaks."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableClassifier
from rosenblatt.common.messages import no_note
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, ColumnTypes, infer_column_types
from rosenblatt.features.columns.base import Bounds, Novelties
from rosenblatt.features.encoder import ColumnStats
from rosenblatt.io.frames import table_of
from rosenblatt.io.table import Schema

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")

N_ROWS = 1000
RUNNING = np.arange(1, N_ROWS + 1)


def draws(seed=0):
    return np.random.default_rng(seed)


def kind_of(name, values, rows=slice(None), **options):
    """The kind that a column gets beside one of noise, when only ``rows`` are seen."""
    frame = pd.DataFrame({name: values, "noise": draws().normal(size=len(values))})
    table = table_of(frame, "X").take(rows)
    return infer_column_types(table, table.names, ColumnOptions(**options), no_note).kinds[name]


# Ids


@pytest.fixture
def sorted_by_label():
    noise = draws().normal(size=N_ROWS).round(3)
    return pd.DataFrame({"customer_id": RUNNING, "noise": noise, "label": RUNNING > N_ROWS / 2})


@pytest.mark.parametrize(
    ("writing", "flags"),
    [
        ({"index": False}, []),
        ({"index": False}, ["--stream"]),
        ({"index": False, "header": False}, []),
        ({"columns": ["noise", "label"]}, []),
    ],
)
def test_an_id_does_not_give_a_sorted_file_away(cli, sorted_by_label, writing, flags):
    sorted_by_label.to_csv("data.csv", **writing)
    done = cli("train", "data.csv", "--units", "linear", "--json", *flags)
    assert done.json["test_accuracy"] < 0.6
    assert done.err.count("only numbers the rows") == 1
    assert "--numeric" in done.err


@pytest.mark.parametrize(
    "flags",
    [["--numeric", "customer_id"], ["--features", "customer_id,noise"], ["--drop", "noise"]],
)
def test_an_id_is_used_if_it_is_asked_for_or_alone(cli, sorted_by_label, flags):
    sorted_by_label.to_csv("data.csv", index=False)
    done = cli("train", "data.csv", "--units", "linear", "--json", *flags)
    assert done.json["test_accuracy"] > 0.95
    assert "numbers the rows" not in done.err


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Kunde", RUNNING[::-1]),
        ("ticket", 70_000 + np.sort(draws().choice(4 * N_ROWS, N_ROWS, replace=False))),
        ("ticket", 1_000_000_000 + RUNNING),
        ("ticket", 1_000_000_000 + 37 * RUNNING),
        ("sample", 1600 + RUNNING[:400]),
        ("acct", 100_000 + 37 * RUNNING),
        ("acct", 100_000 + draws().integers(1, 70, N_ROWS).cumsum()),
        ("customer_number", draws().permutation(RUNNING)),
        ("PassengerId", draws().integers(10**8, size=N_ROWS)),
        ("invoice_no", draws().integers(10**8, size=N_ROWS)),
        ("订单号", 10 * RUNNING),
        ("user_id", RUNNING // 2),
        ("ticket", RUNNING.astype(float)),
        ("ticket", [f"{number:06}" for number in RUNNING]),
        ("序号", [1, 2, 3]),
    ],
)
def test_ids_of_several_shapes(name, values):
    assert kind_of(name, values) == "id"


def test_a_shuffled_index_under_an_empty_heading_is_an_id(cli, sorted_by_label):
    sorted_by_label[["noise", "label"]].sample(frac=1, random_state=0).to_csv("data.csv")
    assert cli("train", "data.csv", "--units", "linear", "--json").json["test_accuracy"] < 0.6


def test_a_thin_sample_shows_a_running_id():
    rows = np.sort(draws().choice(200_000, 200, replace=False))
    assert kind_of("ticket", np.arange(200_000), rows) == "id"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", 500 + draws().permutation(RUNNING)),
        ("Miete", draws().choice(900_000, N_ROWS, replace=False)),
        ("Miete", np.sort(draws().choice(900_000, N_ROWS, replace=False))),
        ("visitors", draws().integers(N_ROWS, size=N_ROWS)),
        ("vintage", np.arange(1900, 2020)),
        ("step", RUNNING),
        ("t", RUNNING),
        ("created_at", 1_700_000_000 + RUNNING),
        ("seen", 1_700_000_000 + 60 * RUNNING),
        ("seen", 1_700_000_000 + draws().integers(1, 9, N_ROWS).cumsum()),
        ("rpm", 5 * (RUNNING - 1)),
        ("nm", np.arange(400, 700, 2)),
        ("finish_place", draws().permutation(RUNNING)),
        ("reynolds_number", draws().integers(1000, 900_000, N_ROWS)),
        ("row", RUNNING % 30),
        ("has_id", RUNNING % 2),
        ("paid", [1, 2, 3]),
    ],
)
def test_quantities_that_differ_in_every_row_stay(name, values):
    assert kind_of(name, values) == "number"


@pytest.mark.parametrize(
    "values",
    [
        RUNNING % 30,
        draws().integers(130, size=400),
        draws().integers(3000, size=20_000),
        np.where(RUNNING % 7, RUNNING % 30, np.nan),
    ],
)
def test_an_id_that_repeats_is_a_category(values):
    assert kind_of("store_id", values) == "category"


@pytest.mark.parametrize(
    ("word", "path", "is_used"),
    [("NA", "data.parquet", True), ("Na", "data.csv", True), ("NA", "data.csv", False)],
)
def test_a_lone_level_that_looks_like_a_gap_differs_from_gaps(cli, word, path, is_used):
    has_word = draws().random(200) < 0.5
    frame = pd.DataFrame({"x": np.where(has_word, word, None), "noise": NOISE[:200], "y": has_word})
    write = frame.to_csv if path == "data.csv" else frame.to_parquet
    write(path, index=False)
    done = cli("train", path, "--units", "linear", "--json")
    assert (done.json["test_accuracy"] == 1) == is_used


def test_a_column_has_one_kind():
    with pytest.raises(InputError, match="both categorical and numeric"):
        kind_of("a", RUNNING, categorical=["a"], numeric=["a"])


@pytest.mark.parametrize(
    ("cells", "declared"),
    [(["2015-02", "2014-12", "2015-01"], {}), ([20150201, 20141231, 20150101], {"at": "number"})],
)
def test_periods_and_declared_numbers_order_a_split(cells, declared):
    table = replace(table_of(pd.DataFrame({"at": cells}), "X"), declared=declared)
    keys, is_time = ColumnTypes({}).split_keys(table, "at", no_note)
    assert is_time and keys.argsort().tolist() == [1, 2, 0]


# Codes


def codes(n_codes, low, high, width):
    chosen = low + draws().choice(high - low, n_codes, replace=False)
    return [f"{code:0{width}}" for code in draws(1).choice(chosen, N_ROWS)]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("zip", codes(60, 1000, 99_999, 5), "category"),
        ("PLZ", codes(60, 10_000, 99_999, 5), "category"),
        ("where", codes(60, 7600, 7700, 5), "category"),
        ("branch", codes(60, 1, 9999, 4), "category"),
        ("month", codes(12, 1, 13, 2), "number"),
        ("m", codes(12, 1, 13, 2), "number"),
        ("doy", codes(365, 1, 366, 3), "number"),
        ("wind", [f"{10 * (row % 36):03}" for row in RUNNING], "number"),
        ("gauge", codes(5000, 1, 20_000, 5), "number"),
        ("weight", codes(20, 1, 2000, 5), "number"),
    ],
)
def test_codes_are_categories_and_padded_measurements_are_not(name, values, kind):
    assert kind_of(name, values) == kind
    assert kind_of(name, values, numeric=[name]) == "number"


# Sentinels, and numbers past the range


def fitted_number(values, weights=None, levels_off=True, **options):
    """The feature of a column ``x``, whose statistics are merged from two chunks."""
    table = replace(table_of(pd.DataFrame({"x": values}), "X"), weights=weights)
    types = infer_column_types(table, ["x"], ColumnOptions(**options), no_note, levels_off)
    stats = ColumnStats(types)
    later = ColumnStats(types)
    stats.add(table.take(slice(3)))
    later.add(table.take(slice(3, None)))
    stats.absorb(later)
    return stats.encoder(Schema(["x"], ["x"])).narrow[0]


@pytest.fixture(scope="module")
def patients():
    random = draws()
    age = random.integers(18, 83, 3000)
    is_ill = random.random(3000) < 1 / (1 + np.exp((50 - age) / 7))
    return pd.DataFrame({"age": age, "noise": random.normal(size=3000), "ill": is_ill})


@pytest.mark.parametrize("sentinel", [999999, -999])
def test_a_sentinel_is_a_gap(patients, sentinel):
    data = patients.assign(age=patients["age"].mask(patients.index % 100 == 0, sentinel))
    model = TableClassifier(units="curves").fit(data, "ill")
    records = [{"age": age, "noise": 0} for age in (None, sentinel, 25, 75)]
    gap, coded, young, old = model.predict_proba(records)[:, 1]
    assert gap == coded == pytest.approx(patients["ill"].mean(), abs=0.15)
    assert young < 0.1 and old > 0.9
    assert np.array_equal(model.predict_proba(records), model.predict_proba(pd.DataFrame(records)))
    assert len(model.notes_) == 1 and "numeric=['age']" in model.notes_[0]


AGES = list(range(18, 83))


@pytest.mark.parametrize(
    ("values", "sentinels"),
    [
        ([*AGES, 9999], [9999]),
        ([*AGES, 998, 998, 999, 999, -9999.9], [-9999.9, 998, 999]),
        ([*AGES, np.nan, 999999], [999999]),
        ([*range(-20, 40), np.nan, -999], [-999]),
        ([*AGES, 2147483647], [2147483647]),
        ([1, 2, 3, 4, 5] * 9 + [99] * 2, [99]),
        ([*range(0, 90_000, 1000), -999], [-999]),
        ([*AGES, 99, 99], None),
        ([4.99, 7.99, 9.99, 12.99, 14.99, 19.99, 99.99] * 9, None),
        ([5, 9, 12, 15, 19, 25, 29, 99, 999] * 9, None),
        ([5, 9, 12, 15, 19, 25, 29, np.nan, 999] * 9, None),
        ([*range(1, 13), 88] * 9, None),
        ([*range(40), *[5000] * 20], None),
        ([*AGES, 5000], None),
        ([*range(0, 41_000, 1000), 99999, 99999], None),
        ([*range(-900, 900, 10), -999], None),
        ([*range(1000, 1010)] * 3 + [0] * 9, None),
        ([9, 19, 999] * 20, None),
    ],
)
def test_what_is_a_sentinel(values, sentinels):
    feature = fitted_number(values)
    assert feature.sentinels == sentinels
    others = [x for x in values if x not in (sentinels or [])]
    assert feature.fill == pytest.approx(np.nanmean(others))
    assert fitted_number(values, numeric=["x"]).sentinels is None


@pytest.mark.parametrize(
    ("flags", "is_level"),
    [
        (["--units", "curves"], True),
        (["--units", "linear", "--stream"], True),
        (["--no-scale"], False),
        (["--algorithm", "averaged", "--activation", "logistic"], False),
    ],
)
def test_only_the_default_model_is_level_past_its_range(cli, patients, flags, is_level):
    data = patients.head(500).round(3)
    data.to_csv("data.csv", index=False)
    cli("train", "data.csv", "-o", "m", *flags)
    greatest = data["noise"].max()
    model = rosenblatt.load("m")
    records = [{"age": 75, "noise": noise} for noise in (greatest, greatest + 1, 999999)]
    scores = [model.decision_function([record])[0] for record in records]
    assert len(set(scores)) == (1 if is_level else 3)


def test_the_default_estimator_is_level_past_its_range(patients):
    model = TableClassifier(units="linear").fit(patients, "ill")
    assert model.predict([{"age": 75, "noise": noise} for noise in (-999999, 999999)]).all()


def test_a_number_near_zero_is_not_far_from_a_range_that_nearly_reaches_it():
    novelties = Novelties()
    new_rows = table_of(pd.DataFrame({"x": [0.01]}), "X")
    list(fitted_number(np.linspace(0.32, 100, 50)).slots(new_rows, novelties))
    assert not novelties


def test_a_range_widens_to_new_rows_but_not_to_far_ones():
    new_rows = table_of(pd.DataFrame({"x": [5, 110, None, 999999]}), "X")
    widened = fitted_number(AGES).widened(new_rows)
    assert (widened.low, widened.high) == (5, 110)


def test_weights_count_as_rows_written_out():
    values = np.array([1, 2, np.nan, 4, 8, 16])
    counts = np.array([5, 1, 2, 30, 1, 7])
    feature = fitted_number(values, counts.astype(float))
    written_out = np.repeat(values, counts)
    assert feature.fill == feature.center == pytest.approx(np.nanmean(written_out))
    assert feature.scale == pytest.approx(np.nanstd(written_out))
    assert feature.flagged
    assert not fitted_number([1, 2, 4, 8], np.full(4, 0.1)).flagged


# Decimal marks

HUNDREDS = ["900", "750", "820", "640", "985"]
SECONDS = [f"{x:.3f}" for x in np.linspace(1, 99, 60)]


@pytest.mark.parametrize(
    ("cells", "shares", "greatest"),
    [
        ([*HUNDREDS, "1.900"], "0.25", 1900),
        ([*HUNDREDS, "1,900"], "0,25", 1900),
        ([*SECONDS, "600", "600"], "0.25", 600),
        ([*(f"{x:.3f}" for x in np.linspace(1, 5, 60)), "600", "600"], "0.25", 600),
        ([*SECONDS[:9], *SECONDS[-1:], "104", "170", "260", "410", "880"], "0.25", 880),
        (["2", "1.125", "2.375"], "0.25", 2.375),
        (["0", "1.900", "1.250"], "0.25", 1.9),
    ],
)
def test_a_mark_may_set_off_thousands_in_one_column(cli, write, cells, shares, greatest):
    rows = [f"{cell};{shares};{label}" for cell in cells for label in "ab"]
    data = write("data.csv", " / ".join(["rent;share;label", *rows]))
    done = cli("train", data, "-o", "m", "--holdout", "0")
    assert ("sets off thousands in 'rent'" in done.err) == (greatest == 1900)
    assert rosenblatt.load("m")._layout.encoder.narrow[0].high == greatest


@pytest.mark.parametrize("cells", [["900", "1.900"], [*HUNDREDS, "1.250", "12.500", "95.000"]])
def test_a_mark_that_may_be_either_is_asked_about(refused, write, cells):
    rows = [f"{cell},0.25,{label}" for cell in cells for label in "ab"]
    error = refused("train", write("data.csv", " / ".join(["rent,share,label", *rows])))
    assert "'rent'" in error and "--decimal" in error


# Printed values


@pytest.mark.parametrize(
    "x",
    [
        1_700_000_000 + draws().integers(5000, size=400),
        1_700_000_000_000 + draws().integers(500, size=400),
        (-122.42 + draws().random(400) / 100).round(7),
        draws().normal(size=400),
    ],
)
def test_a_printed_rule_selects_its_rows(x):
    labels = (x > np.quantile(x, 0.3)) & (x < np.quantile(x, 0.7))
    model = TableClassifier(units="rules").fit(pd.DataFrame({"x": x}), labels)
    rules = model.summary().to_dict()["rules"]
    assert rules
    for rule in rules:
        selected = pd.DataFrame({"x": x}).query(rule["rule"].replace("≤", "<="), engine="python")
        assert len(selected) == rule["rows"]
    knots = re.findall(r"near (\S+)", " ".join(model.get_feature_names_out()))
    assert len(set(knots)) >= 15
    assert all(x.min() <= float(knot) <= x.max() for knot in knots)


def test_a_rounded_cut_parts_the_values_as_before():
    values = np.sort(draws().normal(size=50))
    feature = fitted_number(values)
    scaled = (values - feature.center) / feature.scale
    cuts = feature.rounded_cuts(scaled[:-1] / 2 + scaled[1:] / 2, scaled)
    for below, cut, above in zip(values[:-1], cuts, values[1:], strict=True):
        (condition,) = feature.conditions({0: Bounds(cut)})
        bound = condition.removeprefix("x > ")
        assert below < float(bound) < above and len(bound) < 10


def test_years_are_printed_in_full():
    frame = pd.DataFrame({"year": 2017 + RUNNING % 2, "noise": draws().normal(size=N_ROWS)})
    labels = (frame["year"] == 2018) ^ (RUNNING % 5 == 0)
    assert re.search(r"year .* 2018 +2017", str(TableClassifier().fit(frame, labels).summary()))


@pytest.mark.parametrize("pair", [(0, 1), (0.1, 0.7), (-122.4194, -122.4183), (12345, 20000)])
def test_a_bin_of_one_value_is_named_within_the_range(pair):
    x = np.where(RUNNING % 7 == 0, pair[1], pair[0])
    frame = pd.DataFrame({"x": x, "noise": draws().normal(size=N_ROWS)})
    model = TableClassifier(units="linear").fit(frame, x == pair[1])
    names = re.search(r"^x .*#+ +(\S+) +(\S+)", str(model.summary()), re.MULTILINE).groups()
    assert all(pair[0] <= float(name) <= pair[1] and len(name) < 10 for name in names)
    assert sorted(map(float, names)) == pytest.approx(pair, abs=(pair[1] - pair[0]) / 10)


# Leaks

IS_POSITIVE = draws(2).random(N_ROWS) < 0.3
NOISE = draws(3).normal(size=N_ROWS)


@pytest.mark.parametrize(
    ("values", "is_leak"),
    [
        (IS_POSITIVE ^ (RUNNING % 33 == 0), True),
        (np.where(IS_POSITIVE ^ (RUNNING % 33 == 0), "closed", "open"), True),
        (np.where(RUNNING % 33 == 0, NOISE, IS_POSITIVE), True),
        (4.8 * IS_POSITIVE + NOISE, True),
        (IS_POSITIVE ^ (RUNNING % 10 == 0), False),
        (3 * IS_POSITIVE + NOISE, False),
    ],
)
def test_a_column_that_nearly_is_the_label_gets_the_note(values, is_leak):
    frame = pd.DataFrame({"status": values, "other": draws().normal(size=N_ROWS)})
    notes = TableClassifier(units="linear").fit(frame, IS_POSITIVE).notes_
    assert any("'status' alone gives the label away" in note for note in notes) == is_leak
