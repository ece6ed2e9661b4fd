"""Dates without separators are dates, and the time of day is a feature."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableClassifier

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
