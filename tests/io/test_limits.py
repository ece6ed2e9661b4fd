"""Input past a limit is refused by name, in a process with little memory and little time."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from random import Random

import openpyxl
import pytest

pytest.importorskip("resource", reason="needs POSIX resource limits")

# The imports take longer than most refusals, so they are done once, and each case gets a fork.
CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # as train sets it before it imports Arrow
resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000,) * 2)
import rosenblatt.tables.train
from rosenblatt.cli.main import main

for folder in sys.stdin:
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (14, 14))
        os.chdir(folder.rstrip())
        os.dup2(os.open("out", os.O_WRONLY | os.O_CREAT), 1)
        os.dup2(os.open("err", os.O_WRONLY | os.O_CREAT), 2)
        main()
    _, status = os.wait()
    print(os.waitstatus_to_exitcode(status), flush=True)
"""


@pytest.fixture(scope="module")
def train_capped():
    """Train on the file ``data`` of a folder. Gives the exit code and the standard error."""
    command = [sys.executable, "-c", CAPPED, "train", "data"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as parent:

        def call(folder):
            print(folder, file=parent.stdin, flush=True)
            code = int(parent.stdout.readline())
            return code, (folder / "err").read_text("utf-8")

        yield call


def lines(make, count):
    return "".join(f"{make(row)}\n" for row in range(count)).encode()


def workbook(change=lambda part: part, far_cell=None):
    book = openpyxl.Workbook()
    plain = io.BytesIO()
    changed = io.BytesIO()
    book.active.append([1, 0])
    book.active.append([2, 1])
    if far_cell:
        book.active[far_cell] = 1
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return changed.getvalue()


def without_dimension(part):
    return part.replace(b'<dimension ref="A1:XFD1048576"/>', b"").replace(
        b'<dimension ref="A1:XFD1048576" />', b""
    )


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table", content)
    return packed.getvalue()


def ordinary_gzip():
    random = Random(0)
    return gzip.compress(b"a,y\n" + lines(lambda row: f"{random.random()},{row % 2}", 20_000))


CASES = {
    "columns": (lambda: lines(lambda row: f"{row}," * 100_001 + "y", 3), "limit is 100,000"),
    "attributes": (
        lambda: lines("@attribute a{} real".format, 100_001) + b"@data\n",
        "limit of 100,000",
    ),
    "line": (lambda: b"a,y\n" + b"1," * 20_000_000, "limit of 10,000,000 characters"),
    "cell": (lambda: b"a,y\nb,0\n" + b"w" * 1_000_001 + b",1\n", "limit of 1,000,000 characters"),
    "quoted cell": (lambda: b'a,y\nb,0\n"' + b"w\n" * 600_000 + b'",1\n', "limit of 1,000,000"),
    "classes": (lambda: lines(lambda row: f"{row},c{row % 10_001}", 40_004), "limit is 10,000"),
    "ids": (lambda: lines(lambda row: f"{row % 7},u{row}", 50_000), "ids or free text"),
    "row numbers": (lambda: lines(lambda row: f"{row % 7},{row}", 50_000), "measurements or ids"),
    "index": (lambda: b"0 1:1\n1 100000001:1\n", "limit of 100,000,000"),
    "weights": (lambda: lines(lambda row: f"{row % 9} 99999999:1", 90), "200,000,000"),
    "gzip": (lambda: gzip.compress(b"a,y\n" + b"1,0\n2,1\n" * 1_000_000) * 200, "500 times"),
    "gzip with an ordinary start": (
        lambda: ordinary_gzip() + gzip.compress(b"1,0\n" * 2_000_000) * 200,
        "500 times",
    ),
    "bz2": (lambda: bz2.compress(b"1,0\n2,1\n" * 200_000) * 1000, "500 times"),
    "xz": (lambda: lzma.compress(b"1,0\n2,1\n" * 200_000) * 1000, "500 times"),
    "zip": (lambda: zipped(b"1,0\n2,1\n" * 20_000_000), "500 times"),
    "JSON list": (lambda: zipped(b"[" + b'{"x":1},' * 20_000_000), "500 times"),
    "JSON keys": (lambda: json.dumps(dict.fromkeys(range(100_001))).encode(), "limit of 100,000"),
    "sparse JSON": (lambda: lines('{{"k{}": 1}}'.format, 90_000), "500 times"),
    "workbook": (lambda: workbook(lambda part: part + b" " * 60_000_000), "500 times"),
    "sheet": (lambda: workbook(far_cell="XFD1048576"), "50,000,000 cells"),
    "sheet of no stated size": (
        lambda: workbook(without_dimension, "XFD1048576"),
        "too large",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_quick_refusal_names_the_limit(train_capped, tmp_path, case):
    make, words = CASES[case]
    (tmp_path / "data").write_bytes(make())
    code, err = train_capped(tmp_path)
    assert code == 2, err[-500:]
    assert words in err.splitlines()[-1]


def test_expansion_is_checked_past_the_start_too(monkeypatch, write, refused):
    monkeypatch.setattr("rosenblatt.io.source._PACKED_BYTES_TRIED", 0)
    monkeypatch.setattr("rosenblatt.common.limits.FREE_BYTES", 0)
    name = write("data.gz", gzip.compress(b"a,y\n" + b"1,0\n2,1\n" * 250_000))
    assert "500 times" in refused("train", name)
