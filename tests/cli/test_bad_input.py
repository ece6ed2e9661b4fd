import gzip
from pathlib import Path

import pytest

ROWS = "a,b,y / " + " / ".join(f"{row}.5,{row % 7},{row % 2}" for row in range(40))
PACKED = gzip.compress(ROWS.replace(" / ", "\n").encode())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["is empty"]),
        (" /  / ", ["no rows"]),
        ("a,b,y", ["no rows of data"]),
        (ROWS + " / 1,0", ["line 42", "2 cells"]),
        (ROWS + " / 1,0,1,1", ["line 42", "4 cells"]),
        (ROWS + " / abc,0,1", ["line 42", "column 'a'", "'abc' is not a number"]),
        ("a,y / 1,0 / 2,1 / x,0 / 4,1", ["line 4", "'x' is not a number"]),
        (ROWS + " / inf,0,1", ["line 42", "column 'a'", "infinite"]),
        (ROWS + " / 1e999,0,1", ["line 42", "infinite"]),
        (ROWS + ' / "1,0,1 / 2,0,1', ["line 42", "is not a number"]),
        (ROWS + ' / "1,5,0,1 / 2,0,1', ["line 42", "quote is not closed"]),
        ("a,y / 1,no / 2,no", ["only one class, 'no'"]),
        ("y / 0 / 1", ["no column to learn from"]),
        ("a;y / 1,234;0 / 2,345;1", ["line 2", "--decimal"]),
        ("day,y / 01/02/2024,0 / 03/04/2024,1", ["line 2", "--day-first"]),
        ("a,y / café,0 / thé,1".replace(" / ", "\n").encode("cp1252"), ["line 2", "--encoding"]),
        (PACKED[:-12], ["damaged gzip"]),
        (b"PK\x03\x04 not a workbook", ["no workbook"]),
        (b"PAR1\x15 not a table", ["no Parquet file"]),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", ["is a picture"]),
        (b"\x81\x9d\0\x07\xfe", ["not UTF-8 text"]),
    ],
)
def test_one_message_names_the_cause_and_the_old_model_stays(refused, write, content, words):
    write("old.model", b"precious")
    message = refused("train", write("data.csv", content), "-o", "old.model", "--force")
    assert all(word in message for word in ["data.csv", *words]), message
    assert Path("old.model").read_bytes() == b"precious"
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "old.model"]


def test_files_that_are_not_there(cli, refused):
    assert "nothing.csv: No such file" in refused("train", "nothing.csv")
    assert "iris2d" in refused("train", "irises")
    assert "nothing.model: No such file" in refused("predict", "nothing.model", "iris")
    assert "directory" in refused("train", ".")
    cli("train", "iris", "-o", "m")
    assert "nothing.csv: No such file" in refused("predict", "m", "nothing.csv", "-o", "out.csv")


def test_model_and_data_in_the_wrong_order(refused, shop, shop_model):
    assert "shop.csv is not a rosenblatt model file" in refused("predict", shop, shop_model)


def test_a_late_bad_row_leaves_old_predictions_whole(cli, refused, write):
    cli("train", write("d.csv", ROWS), "-o", "m")
    write("out.csv", b"prediction\nprecious")
    late = write("late.csv", "a,b\n" + "1.5,2\n" * 30_000 + "oops,2\n")
    assert "line 30002, column 'a'" in refused("predict", "m", late, "-o", "out.csv")
    assert Path("out.csv").read_bytes() == b"prediction\nprecious"


def test_overflow_is_named_not_learnt(cli, refused, write):
    data = write("d.csv", "1e200,1e200,0 / -1e200,2e200,1")
    assert "overflow" in refused("train", data, "--no-scale", "--algorithm", "primal")
    assert cli("train", data, "--json").json["train_accuracy"] == 1
    # The default model is level past its range, so only a plain linear one can overflow.
    cli("train", "iris2d", "--algorithm", "averaged", "-o", "m")
    assert "line 1" in refused("predict", "m", write("far.csv", "1e308,-1e308"))


def test_a_usage_error_exits_with_2(cli):
    done = cli("train", "iris", "--algorithm", "magic")
    assert (done.code, done.out) == (2, "")
    assert "magic" in done.err
