"""Text is read as it was meant, or the error names the flag that settles it."""

from datetime import date
from pathlib import Path

import pytest
from readings import days, read_as

import rosenblatt

pytestmark = pytest.mark.filterwarnings("ignore::rosenblatt.errors.DataWarning")
M = Path("m")


@pytest.fixture
def column(write):
    """Write cells as the column ``x``, beside labels."""

    def call(cells, name="data.csv", sep=",", header="x"):
        rows = (f'"{cell}"{sep}{"ab"[row % 2]}' for row, cell in enumerate(cells))
        return write(name, "\n".join([f"{header}{sep}y", *rows]).encode())

    return call


@pytest.fixture
def train(cli):
    """Train the model ``m``, and give the notes."""

    def call(*arguments):
        done = cli("train", *arguments, "-o", "m")
        assert done.code == 0, done.err
        return done.err

    return call


DAY_FIRST = ["13/01/2024", "02/03/2024", "25/06/2024", "09/12/2024"]


def test_a_date_keeps_the_order_of_training(cli, column, train):
    assert "start with the day" in train(column(DAY_FIRST))
    assert read_as(M, column(["02/11/2024"]), "x") == days("2024-11-02")
    both = column(["02/11/2024", "01/13/2024"])
    assert read_as(M, both, "x") == days("2024-11-02", "2024-01-13")
    assert "In 1 row of data.csv, 'x' has its day and month" in cli("predict", M, both).err


def test_an_order_that_training_never_showed_is_asked_for(column, train, refused):
    train(column(["2024-01-13", "2024-03-02", "2024-06-25", "2024-12-09"]))
    data = column(["13/01/2024", "02/11/2024"])
    message = refused("predict", M, data)
    assert "line 3" in message and "--day-first or --month-first" in message
    assert read_as(M, data, "x", day_first=True) == days("2024-01-13", "2024-11-02")


def test_a_number_keeps_the_mark_of_training(column, train):
    train(column(["0,5", "1,25", "2,5", "3"], sep=";"))
    assert read_as(M, column(["1,125"], sep=";"), "x") == [1.125]
    assert read_as(M, column(["1,125", "0.5"], sep=";"), "x") == [1.125, 0.5]


def test_a_category_does_not_settle_a_numbers_mark(write, train):
    train(write("d.csv", "x,kind,y / 0.5,p,a / 52000.5,q,b / 3.5,p,a / 61000,q,b"))
    assert read_as(M, write("new.csv", 'x,kind / "48,000","1,2"'), "x") == [48_000]


@pytest.mark.parametrize(
    ("cells", "sep"),
    [
        (["950 €", "1.000 €", "2.400 €", "700 €"], ";"),
        (["950 €", "1.000 €", "2.400 €", "700 €"], ","),
        (["950", "1.000", "2.400", "700"], "\t"),
        (["950", "1.234", "2.456", "700"], ","),
    ],
)
def test_dots_that_may_be_thousands_are_asked_about(column, train, refused, cells, sep):
    data = column(cells, sep=sep)
    assert "--decimal" in refused("train", data)
    train(data, "--decimal", ",")
    assert read_as(M, data, "x") == [int(cell.strip(" €").replace(".", "")) for cell in cells]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["950", "1.000", "1.200.000", "700"], [950, 1000, 1_200_000, 700]),
        (["950,5", "1.000", "2.400", "700"], [950.5, 1000, 2400, 700]),
        (["1.125", "2.375", "3.625", "1.875"], [1.125, 2.375, 3.625, 1.875]),
        (["72.5kg", "80kg", "61 kg", "90.25kg"], [72.5, 80, 61, 90.25]),
        ([" 36 months", " 60 months", " 36 months", " 60 months"], [36, 60, 36, 60]),
        (["21.5 °C", "-3 °C", "8 °C", "14"], [21.5, -3, 8, 14]),
        (["1,5 m²", "20 m²", "7,25 m²", "9 m²"], [1.5, 20, 7.25, 9]),
    ],
)
def test_numbers_as_people_write_them(column, train, cells, values):
    data = column(cells)
    train(data)
    assert read_as(M, data, "x") == values


def test_a_unit_is_said_and_another_is_refused(column, train, refused):
    assert "without their unit 'kg'" in train(column(["72.5kg", "80kg", "61kg", "90kg"]))
    assert read_as(M, column(["70", "71 kg"]), "x") == [70, 71]
    assert "'150lb' is not a number" in refused("predict", M, column(["70kg", "150lb"]))


def test_several_units_are_never_taken_for_one(column, cli):
    data = column([f"{n}{'kg' if n % 3 else 'lb'}" for n in range(40, 100)])
    assert "several units, 'kg' and 'lb'" in cli("train", data).err.replace("', '", "' and '")


def test_month_first_binds_dotted_dates_too(column, train):
    data = column(["01.02.2024", "03.04.2024", "05.06.2024", "07.08.2024"])
    train(data, "--month-first")
    assert read_as(M, column(["01.02.2024"], "new.csv"), "x") == days("2024-01-02")
    train(data)
    assert read_as(M, "new.csv", "x") == days("2024-02-01")


def test_two_digit_years_get_the_century_that_makes_sense(column, train):
    notes = train(column(["12/03/58", "25/11/75", "01/02/99", "14/07/01"]))
    assert "two-digit years of 'x' are read as 1958 to 2001" in notes
    assert read_as(M, column(["12/03/58", "12/03/66"]), "x") == days("1958-03-12", "1966-03-12")
    soon = date.today().year + 2
    train(column([f"13/0{month}/{soon % 100:02}" for month in range(1, 5)]))
    assert read_as(M, column([f"13/01/{soon % 100:02}"]), "x") == days(f"{soon}-01-13")


def test_a_spreadsheets_serial_is_a_date(cli, column, train):
    train(column(DAY_FIRST))
    assert read_as(M, column(["45306"]), "x") == days("2024-01-15")
    assert "read as a spreadsheet's date" in cli("predict", M, "data.csv").err
    serials = ["45306", "45307", "45400", "45410"]
    assert "spreadsheet's date" in train(column(serials, header="order date"))
    written = column(["2024-01-15"], header="order date")
    assert read_as(M, written, "order date") == days("2024-01-15")
    assert "date" not in train(column(serials, header="salary"))


@pytest.mark.parametrize(
    ("seen", "new", "is_far"),
    [
        ([0, 0.2, 0.4, 0.6], [45, 12, 30], True),
        ([12, 30, 45, 60], [0.45, 0.12, 0.3], True),
        ([0, 0.2, 0.4, 0.6], [0.7, 0.9, 0.01], False),
    ],
)
def test_values_far_outside_the_range_get_a_note(cli, column, train, seen, new, is_far):
    train(column(seen))
    note = f"In 3 rows of data.csv, 'x' lies far outside its range: training saw {seen[0]} to"
    for verb in ("predict", "evaluate"):
        assert (note in cli(verb, M, column(new)).err) == is_far


@pytest.mark.parametrize("pair", [("2.1", "2.10"), ("0420", "420")])
def test_codes_that_differ_in_training_stay_apart(cli, column, train, pair):
    train(column([*pair, *pair, "1", "7"]), "--categorical", "x")
    names = rosenblatt.load(M).get_feature_names_out().tolist()
    assert sorted(names) == sorted(f"x = {level}" for level in (*pair, "1", "7"))
    done = cli("predict", M, column([*pair, "1.0"]))
    assert (done.out.split(), "had not" in done.err) == (["prediction", "a", "b", "a"], False)


def test_a_header_of_numbers(cli, write):
    rows = (f"0.{n}1,0.{n}5,0.{n}7,{'oak' if n % 2 else 'elm'}" for n in range(1, 9))
    report = cli("train", write("d.csv", " / ".join(["400,410,420,kind", *rows])), "--json").json
    assert (report["columns"], report["classes"]) == (["400", "410", "420"], ["elm", "oak"])


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_a_total_and_a_footnote_are_left_out(cli, write, flags):
    rows = [f"{'North' if n % 2 else 'South'},{100 + n},{n % 2}" for n in range(12)]
    data = " / ".join(["region,sales,won", *rows, "Total,1770,30", "Source: the office,,"])
    done = cli("train", write("d.csv", data), "--json", *flags)
    assert (done.json["rows"], done.json["classes"]) == (12, ["0", "1"])
    assert "line 14 holds totals" in done.err and "line 15 is a footnote" in done.err


@pytest.mark.parametrize(
    ("end", "rows"),
    [
        (",15,3", 5),
        ("Razem,15,3", 5),
        ("Total (5 rows),15,3 /  / * provisional / Printed 2024", 5),
        ("w,15,1", 6),
    ],
)
def test_totals_are_told_by_a_word_or_by_their_sums(cli, write, end, rows):
    data = write("d.csv", f"r,s,y / n,1,0 / s,2,1 / n,3,0 / s,4,1 / s,5,1 / {end}")
    assert cli("train", data, "--json").json["rows"] == rows


def test_a_level_called_total_is_data(cli, write):
    data = write("d.csv", "loss,cost,y / Total,9,1 / Partial,2,0 / Partial,1,0 / Total,8,1")
    done = cli("train", data, "--json", "-o", M)
    assert done.json["rows"] == 4 and "'Total'" not in done.err
    new = write("new.csv", "loss,cost / Partial,2 / Total,9")
    assert cli("predict", M, new).out.split() == ["prediction", "0", "1"]


def test_two_columns_of_one_name_are_refused_at_predict(column, train, refused, write):
    train(column([1, 2, 3, 4]))
    assert "'x'" in refused("predict", M, write("new.csv", "x,x / 1,2"))


def test_utf_16_without_a_mark_needs_its_flag(cli, write, refused):
    data = write("d.csv", "x,y\n1,a\n2,b\n".encode("utf-16-le"))
    assert "--encoding" in refused("train", data)
    assert cli("train", data, "--encoding", "utf-16-le", "--json").json["rows"] == 2


@pytest.mark.parametrize("cells", [["1", "2", "3", "4"], DAY_FIRST])
def test_a_bad_cell_is_a_gap_only_when_asked(cli, column, train, refused, cells):
    train(column(cells))
    gaps = cli("predict", M, column([cells[0], "", ""]), "--scores").out
    data = column([cells[0], "oops", "#REF?!"])
    message = refused("predict", M, data)
    assert "line 3" in message and "--bad-cells missing" in message
    done = cli("predict", M, data, "--scores", "--bad-cells", "missing")
    assert done.out == gaps and "In 2 rows of data.csv, 'x' is no " in done.err
