import csv
import io
from pathlib import Path

import pytest

CODES = "\x1b[31mred\x9b\x07\u202e"
MARKUP = "[bold]x[/bold][/nope]"


def save(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return name


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    "command",
    [
        "train d.csv --plot p.svg",
        "train d.csv --json",
        "train d.csv --label nothing",
        "train d.csv --label \x1b[2J",
        "train d.csv --algorithm \x1b[2J",
        "train d.csv --\x1b[2J",
        "train \x1b[2J.csv",
        "evaluate m d.csv --plot p.svg",
        "inspect m",
        "predict m d.csv --explain --copy 1,2",
        "trace d.csv",
        "sweep d.csv",
        "separable d.csv",
    ],
)
def test_no_verb_prints_an_escape_code(cli, command):
    save("d.csv", [[CODES, MARKUP, "$x^$"], [1, 1, CODES], [2, 4, CODES], [5, 2, MARKUP]])
    assert cli("train", "d.csv", "-o", "m").code == 0
    done = cli(*command.split(" "))
    assert done.out + done.err
    assert not set("\x1b\x9b\x07\u202e") & set(done.out + done.err)


def test_markup_is_printed_letter_for_letter(cli):
    save("d.csv", [[MARKUP, "y"], [1, "[red]"], [5, ":smile:"]])
    report = cli("train", "d.csv", "-o", "m").out + cli("inspect", "m").out
    assert report.count(MARKUP) >= 2
    assert "[red] (1)" in report
    assert ":smile: (1)" in report


def test_formulas_get_an_apostrophe_and_numbers_do_not(cli):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", '=HYPERLINK("x","y")']
    harmless = ["-1", "+1", "-2.5e3", "+", "-", "<=50K", "a=b"]
    save("d.csv", [["a", "y"], [1, "=low"], [5, "-1"]])
    cli("train", "d.csv", "-o", "m")
    save("new.csv", [["a", "=name"], *([1, cell] for cell in formulas + harmless)])
    done = cli("predict", "m", "new.csv", "--copy", "2")
    guarded = [f"'{cell}" for cell in formulas] + harmless
    assert cells(done.out) == [["'=name", "prediction"], *([cell, "'=low"] for cell in guarded)]
    assert "apostrophe" in done.err
    assert "--raw" in done.err
    raw = cli("predict", "m", "new.csv", "--copy", "2", "--raw")
    assert cells(raw.out)[1:] == [[cell, "=low"] for cell in formulas + harmless]
    assert "apostrophe" not in raw.err


def test_a_file_keeps_control_characters_as_training_spelt_them(cli):
    save("d.csv", [["a", "y"], [1, CODES], [5, "two\nlines"]])
    cli("train", "d.csv", "-o", "m")
    cli("predict", "m", "d.csv", "-o", "out.csv")
    assert cells(Path("out.csv").read_text("utf-8")) == [["prediction"], [CODES], ["two\nlines"]]
