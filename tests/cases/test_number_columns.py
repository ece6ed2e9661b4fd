"""Columns of numbers: ids, codes, sentinels, decimal marks, printed values and leaks."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt.common.messages import no_note
from rosenblatt.errors import InputError
from rosenblatt.features.columns import ColumnOptions, infer_column_types
from rosenblatt.io.frames import table_of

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
        ("Kunde", draws().permutation(RUNNING)),
        ("ticket", 70_000 + draws().choice(4 * N_ROWS, N_ROWS, replace=False)),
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
        ("seen", 1_700_000_000 + RUNNING),
        ("store_id", RUNNING % 30),
        ("paid", [1, 2, 3]),
    ],
)
def test_quantities_that_differ_in_every_row_stay(name, values):
    assert kind_of(name, values) == "number"


def test_a_column_has_one_kind():
    with pytest.raises(InputError, match="both categorical and numeric"):
        kind_of("a", RUNNING, categorical=["a"], numeric=["a"])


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
