"""Damaged input ends in a result or in one message. ROSENBLATT_FUZZ_ROUNDS makes the run longer."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
import safetensors

import rosenblatt
from rosenblatt.errors import ModelFileError

ROUNDS = int(os.environ.get("ROSENBLATT_FUZZ_ROUNDS", 60))

ARFF = (
    "@relation r\n@attribute 'a b' numeric\n@attribute when date\n@attribute note string\n"
    "@attribute y {n,p}\n@data\n"
)
SEEDS = {
    "libsvm": "+1 1:0.5 3:-2e-1 # remark\n-1 qid:2 2:1 7:3\n+1 1:2\n-1 2:4 3:1\n",
    "arff": ARFF + "1.5,2024-01-02,'it\\'s',n % remark\n?,2024-02-03,\"b, c\",p\n3,?,d,p\n",
    "sparse arff": ARFF + "{0 1.5, 2 'a b', 3 p}\n{0 -2, 2 c}\n{3 p}\n",
    "csv": 'sum;day;kind;y\n1.234,5;13/01/2024;"a;b";n\n(2,5);14/01/2024;c;p\nNA;;c;p\n7 €;;a;n\n',
}
SPLINTERS = [
    *" \t\n\r,;:.-+e0{}'\"\\%#?@/()\0é١²\u2028\x1c",
    *["nan", "inf", "1e999", "1e-999", "9" * 400, "99999", "-1", "@data", "qid:", "0000-00-00"],
]
CELLS = [
    *["", "NA", "-", "?", "0", "1", "-2.5", "1,5", "1,234", "1.234", "1e308", "-1e308", "5e-324"],
    *["inf", "9" * 400, "١٢", "²", "45%", "$", "(3)", "2024-02-29", "0001-01-01", "9999-12-31"],
    *[
        "01/02/03",
        "31/12/99 24:00",
        "May 5, 2024",
        "red",
        "Red.",
        "a b c d e",
        "好吃",
        "...",
        "\x1b",
    ],
]
ODD_VALUES = [None, True, -1, 0, 3, 10**30, 1.5, float("nan"), "", "x", [], [[]], {}, ["x"], [1]]


def outcome(cli, *arguments):
    """The exit code. The runner lets any other exception through, and warnings are errors."""
    done = cli(*arguments)
    assert done.code in (0, 2)
    assert done.err.count("error: ") >= 1 if done.code else done.out
    return done.code


def damaged(text, random):
    for _ in range(random.randint(1, 3)):
        at, size = random.randrange(len(text)), random.choice([0, 1, 1, 4])
        text = text[:at] + random.choice([*SPLINTERS, "", text[at - 9 : at]]) + text[at + size :]
    return text


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(cli, write, kind):
    random, codes = Random(0), set()
    assert cli("train", write("clean", SEEDS[kind]), "-o", "m").code == 0
    for _ in range(ROUNDS):
        write("data", damaged(SEEDS[kind], random))
        codes |= {outcome(cli, "train", "data"), outcome(cli, "evaluate", "m", "data")}
    assert codes == {0, 2}


def test_columns_of_odd_cells(cli, write):
    random, codes = Random(0), set()

    def table(pools):
        rows = range(random.choice([2, 5, 30]))
        cells = ([*map(random.choice, pools), str(row % 2)] for row in rows)
        return "\n".join(map("\t".join, [["a", "b", "y"], *cells]))

    for _ in range(ROUNDS):
        pools = [random.sample(CELLS, random.randint(1, 3)) for _ in "ab"]
        codes.add(code := outcome(cli, "train", write("data", table(pools)), "-o", "m"))
        if code == 0:
            assert outcome(cli, "predict", "m", "data", "--explain") == 0
            outcome(cli, "predict", "m", write("other", table([CELLS, pools[1]])))
    assert codes == {0, 2}


def test_every_cut_and_every_changed_byte_of_a_model_is_found(cli):
    cli("train", "textbook", "--epochs", 1, "-o", "m")
    whole, random = Path("m").read_bytes(), Random(0)
    for at in range(len(whole)):
        changed = bytes([whole[at] ^ random.randrange(1, 256)])
        for content in (whole[:at], whole[:at] + changed + whole[at + 1 :]):
            Path("bad").write_bytes(content)
            with pytest.raises(ModelFileError, match="damaged" if content else "empty"):
                rosenblatt.load("bad")
    Path("bad").write_bytes(whole + b"\0")
    with pytest.raises(ModelFileError, match="damaged"):
        rosenblatt.load("bad")


def rewritten(path, change):
    """The model as another program might write it: a changed document, and a true checksum."""
    with safetensors.safe_open(path, "np") as file:
        document = json.loads(file.metadata()["rosenblatt"]) | {"checksum": "0" * 64}
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    change(document)
    blank = safetensors.numpy.save(arrays, {"rosenblatt": json.dumps(document)})
    Path("odd").write_bytes(blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode(), 1))
    return "odd"


def test_a_newer_and_a_foreign_file_say_which_they_are(cli, refused):
    cli("train", "iris2d", "-o", "m")
    assert cli("inspect", rewritten("m", lambda document: None)).code == 0
    newer = rewritten("m", lambda document: document.update(format_version=2))
    assert "written by a newer rosenblatt: it has format 2" in refused("inspect", newer)
    safetensors.numpy.save_file({}, "foreign", {"made by": "another program"})
    assert "not a rosenblatt model" in refused("inspect", "foreign")


def slots(node):
    keys = node if isinstance(node, dict) else range(len(node) if isinstance(node, list) else 0)
    for key in list(keys)[: 40 if isinstance(node, dict) else 12]:
        yield node, key
        yield from slots(node[key])


@pytest.mark.parametrize(
    "flags",
    ["", "--algorithm dual --kernel rbf --epochs 2", "--algorithm primal --keep vote --epochs 2"],
)
def test_odd_metadata_under_a_true_checksum(cli, shop, flags):
    random, codes = Random(0), set()
    assert cli("train", shop, *flags.split(), "-o", "m").code == 0

    def change(document):
        places = list(slots(document["model"]))
        (node, key), (other, its_key) = random.choice(places), random.choice(places)
        borrowed = json.loads(json.dumps(other[its_key]))
        node[key] = borrowed if random.random() < 0.3 else random.choice(ODD_VALUES)

    for _ in range(ROUNDS):
        odd = rewritten("m", change)
        codes.add(outcome(cli, "inspect", odd))
        outcome(cli, "evaluate", odd, shop)
        with suppress(ModelFileError):
            assert len(rosenblatt.load(odd).classes_) == 2
    assert codes == {0, 2}
