"""A table saved in another way gives the clean file's model, to the bit."""

import csv
import io
from datetime import date
from pathlib import Path
from random import Random

import pytest

from rosenblatt.io.formats.delimited import regular_columns


def saved(rows, sep=",", end="\n", encoding="utf-8", above="", below="", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator=end, **dialect).writerows(rows)
    return (above + text.getvalue() + below).encode(encoding)


def respelt(rows, name, spell):
    if name not in rows[0]:
        return rows
    at = rows[0].index(name)
    return [rows[0], *([*row[:at], spell(row[at]), *row[at + 1 :]] for row in rows[1:])]


def dated(rows, form):
    return respelt(rows, "joined", lambda cell: date.fromisoformat(cell).strftime(form))


def with_commas(rows):
    return respelt(rows, "spend", lambda cell: cell.replace(".", ","))


ANY_TABLE = {
    "tabs": lambda rows: saved(rows, "\t"),
    "semicolons": lambda rows: saved(rows, ";"),
    "bars": lambda rows: saved(rows, "|"),
    "CRLF": lambda rows: saved(rows, end="\r\n"),
    "CR": lambda rows: saved(rows, end="\r"),
    "no last line end": lambda rows: saved(rows).rstrip(),
    "BOM": lambda rows: saved(rows, encoding="utf-8-sig"),
    "UTF-16 with tabs": lambda rows: saved(rows, "\t", "\r\n", "utf-16"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "padded": lambda rows: saved([[f" {cell} " for cell in row] for row in rows]),
    "blank rows": lambda rows: saved([*rows[:9], [], [""] * len(rows[0]), *rows[9:], [], []]),
    "title": lambda rows: saved(rows, above="Customers\n\n"),
    "comments": lambda rows: saved(rows, above="# exported\n# twice\n"),
    "Excel's hint": lambda rows: saved(rows, ";", above="sep=;\n"),
    "separator at the end": lambda rows: saved([[*row, ""] for row in rows]),
    "two files joined": lambda rows: saved([*rows[:50], rows[0], *rows[50:]]),
    "upper-case header": lambda rows: saved([list(map(str.upper, rows[0])), *rows[1:]]),
}
WITH_NUMBERS = {
    "decimal commas": lambda rows: saved(with_commas(rows), ";"),
    "quoted decimal commas": lambda rows: saved(with_commas(rows)),
    "dollars": lambda rows: saved(respelt(rows, "spend", "${}".format)),
    "euros": lambda rows: saved(respelt(with_commas(rows), "spend", "{} €".format), ";"),
    "exponents": lambda rows: saved(respelt(rows, "spend", lambda cell: f"{float(cell):E}")),
    "kept as text": lambda rows: saved(respelt(rows, "spend", '="{}"'.format)),
    "NA": lambda rows: saved(respelt(rows, "age", lambda cell: cell or "NA")),
    "dash": lambda rows: saved(respelt(rows, "age", lambda cell: cell or "-")),
    "totals": lambda rows: saved([*rows, ["Total", "7000", *[""] * (len(rows[0]) - 2)]]),
}
WITH_WORDS = {
    "day first": lambda rows: saved(dated(rows, "%d/%m/%Y")),
    "month first": lambda rows: saved(dated(rows, "%m/%d/%y")),
    "dotted dates": lambda rows: saved(dated(rows, "%d.%m.%Y")),
    "month names": lambda rows: saved(dated(rows, "%B %d, %Y")),
    "midnight": lambda rows: saved(dated(rows, "%Y-%m-%dT00:00:00Z")),
    "upper-case cells": lambda rows: saved(
        respelt(respelt(rows, "city", str.upper), "review", str.upper)
    ),
    "split accents": lambda rows: saved(
        respelt(rows, "city", lambda cell: cell.replace("ã", "a\u0303"))
    ),
}
TABLES = {
    "numeric": (["spend", "age", "fate"], ANY_TABLE | WITH_NUMBERS),
    "text": (["review", "fate"], ANY_TABLE),
    "mixed": (
        ["code", "spend", "age", "city", "joined", "review", "fate"],
        ANY_TABLE | WITH_NUMBERS | WITH_WORDS,
    ),
}


def weights(cli, content):
    Path("d.csv").write_bytes(content)
    flags = "--holdout", 0, "--units", "linear", "--eta", 1, "--epochs", 3, "-o", "m", "--json"
    assert cli("train", "d.csv", *flags).json["rows"] == 120
    return cli("inspect", "m", "--json").json["coef"]


@pytest.mark.parametrize("table", TABLES)
def test_every_form_gives_the_clean_files_weights(cli, shop, table):
    names, forms = TABLES[table]
    records = csv.DictReader(Path(shop).read_text("utf-8").splitlines())
    rows = [names, *([record[name] for name in names] for record in records)]
    clean = weights(cli, saved(rows))
    assert any(clean[0])
    assert [name for name, form in forms.items() if weights(cli, form(rows)) != clean] == []


def test_a_legacy_encoding_is_asked_for_and_then_read(cli, refused, shop):
    Path("old.csv").write_bytes(Path(shop).read_text("utf-8").encode("cp1252"))
    assert "--encoding cp1252" in refused("train", "old.csv")
    cli("train", "old.csv", "--encoding", "cp1252", "-o", "m")
    assert "city = São Paulo" in cli("inspect", "m", "--top", 500).out


@pytest.mark.parametrize("content", ["x,y / -1,0 / 1,1", "-1,0 / 1,1"])
def test_two_rows_with_and_without_a_header(cli, write, content):
    assert cli("train", write("d.csv", content), "--json").json["rows"] == 2


def test_the_first_quoted_cell_may_come_late(cells, write, tmp_path):
    write("d.csv", "word,y\n" + "plain,0\n" * 20_000 + '"a, ""b""\nc",1\nplain,0\n')
    assert [row["word"] for row in cells(tmp_path / "d.csv")[-2:]] == ['a, "b"\nc', "plain"]


def test_each_guess_is_said_with_its_flag(cli, write):
    notes = cli("train", write("d", "Title /  / a;b;y / 1,5;13/01/2024;n / 2,5;14/01/2024;p")).err
    assert all(flag in notes for flag in ["--sep", "--skip", "--no-header", "--decimal", "--day-"])


def test_arrow_gives_what_the_csv_module_gives():
    random = Random(0)
    taken = 0
    usual = ["", "1", " 2.5 ", "é", "héllo wörld", '"quoted"', '""', "a" * 32, "b" * 70]
    odd_cells = ['"a,b"', '"a""b"', '5"', '"', "a\tb", ' "a"', '"a"b', '"a" ', "\x1c\u3000a\x85"]
    for _ in range(150):
        odd = random.choice([[], *([cell] for cell in odd_cells)])
        width = random.randint(1, 4)
        end = random.choice(["\n", "\r\n"])
        pool = random.sample(usual, 3) * 50 + odd
        lines = [",".join(random.choices(pool, k=width)) + end for _ in range(520)]
        columns = regular_columns("".join(lines), (520, width), ",", '"')
        if columns:
            taken += 1
            rows = csv.reader(lines, skipinitialspace=True, strict=True)
            expected = [[cell.strip() for cell in row or [""]] for row in rows]
            assert [[column.cell(row) for column in columns] for row in range(520)] == expected
    assert 30 < taken < 150


def test_the_csv_modules_limit_is_neither_changed_nor_obeyed(cells, write, tmp_path):
    write("d.csv", 'a,y\n"' + "w" * 200_000 + '",0\nb,1\n')
    before = csv.field_size_limit(50)
    try:
        assert len(cells(tmp_path / "d.csv")[0]["a"]) == 200_000
        assert csv.field_size_limit() == 50
    finally:
        csv.field_size_limit(before)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers_among_regular_blocks(refused, write, monkeypatch, end):
    monkeypatch.setattr("rosenblatt.io.source._HEAD_BYTES", 256)
    monkeypatch.setattr("rosenblatt.io.source._BLOCK_CHARACTERS", 1000)
    lines = ["a,b,y", *(f'{row},"b, {row % 3}",{row % 2}' for row in range(900))]
    lines[300] = ""
    lines[500] = f'1,"two{end}lines",0'
    lines[800] = "x,b,1"
    assert "line 802, column 'a'" in refused("train", write("d.csv", end.join(lines)))
