"""Blocks of fastText's lines that are split at once, against reading them one by one."""

from random import Random

import pytest

from rosenblatt.common.options import ReadOptions
from rosenblatt.common.progress import Reporter
from rosenblatt.errors import InputError
from rosenblatt.io.formats import fasttext
from rosenblatt.io.read import read_table

USUAL = [
    "__label__a one two",
    "__label__é  好吃 ",
    "__label__ none",
    "__label__b ",
    "__label__b \t\xa0x",
]
ODD = [
    *["", "  ", "plain words", "__label__a", "last __label__b", "__label__a\tx y", " __label__a x"],
    *["__label__a\u3000x y", "__label__a x __label__a y", "__label__a __label__b x", "a\rb c"],
]


def outcome(path, skip):
    try:
        table = read_table(str(path), ReadOptions(format="fasttext", skip=skip), Reporter())
    except InputError as error:
        return str(error)
    places = [str(table.place(row)) for row in range(len(table))]
    return places, [column.cells() for column in table.columns.values()]


@pytest.mark.parametrize("odd", [None, *ODD])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_block_gives_what_its_lines_give(odd, end, tmp_path, monkeypatch):
    random = Random(repr(odd))
    path = tmp_path / "lines.txt"
    lines = USUAL if odd is None else [*USUAL, odd]
    lines = random.sample(lines, len(lines))
    path.write_bytes((end.join(lines) + random.choice(["", end])).encode())
    at_once = [outcome(path, skip) for skip in (None, 2)]
    monkeypatch.setattr(fasttext, "_with_labels_first", lambda *_: None)
    assert at_once == [outcome(path, skip) for skip in (None, 2)]


def test_usual_lines_are_not_read_one_by_one(tmp_path, monkeypatch):
    path = tmp_path / "lines.txt"
    path.write_text("__label__a one two\n" * 5000, "utf-8")
    monkeypatch.delattr(fasttext, "_line_by_line")
    places, (texts, labels) = outcome(path, None)
    assert places[-1].endswith(("5000", "5,000")) and {*texts} == {"one two"} and {*labels} == {"a"}
