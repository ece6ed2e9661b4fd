"""Damaged input ends in a result or in one message."""

import bz2
import gzip
import io
import lzma
import zipfile
from random import Random

import pandas as pd
import pytest
from fuzzing import ROUNDS, outcome

ARFF = (
    "@relation r\n@attribute 'a b' numeric\n@attribute when date\n@attribute note string\n"
    "@attribute y {n,p}\n@data\n"
)
SEEDS = {
    "libsvm": "+1 1:0.5 3:-2e-1 # remark\n-1 qid:2 2:1 7:3\n+1 1:2\n-1 2:4 3:1\n",
    "arff": ARFF + "1.5,2024-01-02,'it\\'s',n % remark\n?,2024-02-03,\"b, c\",p\n3,?,d,p\n",
    "sparse arff": ARFF + "{0 1.5, 2 'a b', 3 p}\n{0 -2, 2 c}\n{3 p}\n",
    "keel": (
        "@relation r\n@attribute x real [0, 9]\n@attribute y {n,p}\n@attribute d date 'dd/MM/yy'\n"
        "@inputs x, d\n@outputs y\n@data\n1, n, 01/02/03, {2}\n<null>, p, 04/05/06,\n"
    ),
    "json lines": '{"x": 1.5, "k": "a\\u00e9", "y": true}\n{"x": null, "y": false}\n' * 2,
    "json list": '[{"x": -1e2, "k": "a", "y": 0},\n {"x": 12, "k": "\\ud83d\\ude00", "y": 1}]',
    "fasttext": "__label__n a dull film\n__label__p a fine, fine film\nso fine __label__p\n",
    "r": '"x" "k" "y"\n"1" 0.5 "a b" "n"\n"2" NA "c" "p"\n"3" 2 "c" "p"\n',
    "report": "k,w,y\na,7kg,0\nb,8.5kg,1\na,9kg,1\nTotal,24.5,2\nSource: us,,\n",
    "csv": 'sum;day;kind;y\n1.234,5;13/01/2024;"a;b";n\n(2,5);14/01/2024;c;p\nNA;;c;p\n7 €;;a;n\n',
}
SPLINTERS = [
    *" \t\n\r,;:.-+e0{}'\"\\%#?@/()\0é١²\u2028\x1c",
    *["nan", "inf", "1e999", "1e-999", "9" * 400, "99999", "-1", "@data", "qid:", "0000-00-00"],
    *["[", "]", "[" * 5000, "\\ud800", "NaN", "null", "__label__", "9" * 5000],
]
CELLS = [
    *["", "NA", "-", "?", "0", "1", "-2.5", "1,5", "1,234", "1.234", "1e308", "-1e308", "5e-324"],
    *["inf", "9" * 400, "١٢", "²", "45%", "45306", "7kg", "$", "(3)"],
    *["2024-02-29", "0001-01-01", "9999-12-31", "01/02/03", "31/12/99 24:00", "May 5, 2024"],
    *["red", "Red.", "a b c d e", "好吃", "...", "\x1b"],
]


def damaged(text, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        size = random.choice([0, 1, 1, 4])
        text = text[:at] + random.choice([*SPLINTERS, "", text[at - 9 : at]]) + text[at + size :]
    return text


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(cli, write, kind):
    random = Random(0)
    codes = set()
    assert cli("train", write("clean", SEEDS[kind]), "-o", "m").code == 0
    for _ in range(ROUNDS):
        write("data", damaged(SEEDS[kind], random))
        codes |= {outcome(cli, "train", "data"), outcome(cli, "evaluate", "m", "data")}
    assert codes == {0, 2}


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def converted(method):
    def convert(content):
        frame = pd.read_csv(io.BytesIO(content), sep=";")
        packed = io.BytesIO()
        getattr(frame, method)(packed, index=False)
        return packed.getvalue()

    return convert


PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "xlsx": converted("to_excel"),
    "parquet": converted("to_parquet"),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_damaged_binary_files(cli, write, kind):
    random = Random(0)
    codes = set()
    clean = PACKERS[kind](SEEDS["csv"].encode())
    assert cli("train", write("clean", clean)).code == 0
    for _ in range(ROUNDS):
        at = random.randrange(len(clean))
        size = random.choice([1, 1, 1, 4, len(clean)])
        content = clean[:at] + random.randbytes(min(size, 4)) + clean[at + size :]
        codes.add(outcome(cli, "train", write("data", content)))
    assert 2 in codes


def test_columns_of_odd_cells(cli, write):
    random = Random(0)
    codes = set()

    def table(pools):
        rows = range(random.choice([2, 5, 30]))
        cells = ([*map(random.choice, pools), str(row % 2)] for row in rows)
        return "\n".join(map("\t".join, [["a", "b", "y"], *cells]))

    for _ in range(ROUNDS):
        pools = [random.sample(CELLS, random.randint(1, 3)) for _ in "ab"]
        code = outcome(cli, "train", write("data", table(pools)), "-o", "m")
        codes.add(code)
        if code == 0:
            assert outcome(cli, "predict", "m", "data", "--explain") == 0
            outcome(cli, "predict", "m", write("other", table([CELLS, pools[1]])))
    assert codes == {0, 2}
