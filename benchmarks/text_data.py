"""The rows of the race on text, in each program's own format.

    python benchmarks/text_data.py NAME FOLDER [MEGABYTES]

It writes ``train`` and ``test``, and the training rows again as ``fit`` and ``validation``. The
ending ``.txt`` has the raw text. ``.fasttext`` and ``.vw`` have it in lower case and cut into
words, as those programs expect, and all have the rows in one shuffled order.
"""

import csv
import gzip
import os
import re
import sys
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("ROSENBLATT_SHARED", "../shared")) / "data" / "text"
WORDS, CLASSES, TELLING_WORDS = 100_000, 4, 4_000
TELLING_SHARE, NEGATED_SHARE, STRAY_SHARE = 0.13, 0.15, 0.2
ROWS_A_MEGABYTE, TEST_ROWS = 3_400, 50_000
TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\s|:]")  # VW reserves | and :


def read(name, text, label):
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as file:
        return [(row[label], " ".join(row[text].split())) for row in csv.DictReader(file)]


def invented_words(random):
    """The commoner, the shorter."""
    syllables = [c + v for c in ["", *"bcdfghklmnprstvw", "st", "th"] for v in "aeiou"]
    words = {"not": None}
    while len(words) < WORDS:
        count = 1 + random.binomial(3, np.log10(len(words)) / 6)
        word = "".join(syllables[k] for k in random.integers(len(syllables), size=count))
        words[word + ["", "", "n", "r", "s"][random.integers(5)]] = None
    return np.array(list(words), object)


def zipf(random, size, count):
    shares = np.cumsum(1 / np.arange(3, size + 3))
    return shares.searchsorted(random.random(count) * shares[-1])


def invented_rows(count):
    """Words by Zipf's law. Some speak for the row's class, or after "not" for the next class."""
    random = np.random.default_rng(0)
    words = invented_words(random)
    telling = 100 + random.permutation(30_000)[: CLASSES * TELLING_WORDS].reshape(CLASSES, -1)
    for start in range(0, count, 10_000):
        labels = random.integers(CLASSES, size=min(10_000, count - start))
        sizes = 5 + random.negative_binomial(4, 0.1, len(labels))
        topics, n = np.repeat(labels, sizes), sizes.sum()
        tells = random.random(n) < TELLING_SHARE
        is_negated = tells & (random.random(n) < NEGATED_SHARE)
        topics = np.where(random.random(n) < STRAY_SHARE, random.integers(CLASSES, size=n), topics)
        own = telling[(topics + is_negated) % CLASSES, zipf(random, TELLING_WORDS, n)]
        tokens = words[np.where(tells, own, 1 + zipf(random, WORDS - 1, n))]
        tokens[is_negated] = "not " + tokens[is_negated]
        tokens[random.random(n) < 0.06] += ","
        for label, row in zip(labels, np.split(tokens, sizes.cumsum()[:-1]), strict=True):
            yield str(label), " ".join(row).capitalize() + "."


def train_and_test(name, megabytes):
    """The test rows are the published ones, or else every fifth, as in ``accuracy_text.py``."""
    if name == "banking77":
        files = ("banking77_train.csv.gz", "banking77_test.csv")
        return [read(file, "text", "category") for file in files]
    if name == "waimai_10k":
        rows = read("waimai_10k.csv.gz", "review", "label")
        return [row for k, row in enumerate(rows, 1) if k % 5], rows[4::5]
    rows = list(invented_rows(megabytes * ROWS_A_MEGABYTE + TEST_ROWS))
    return rows[TEST_ROWS:], rows[:TEST_ROWS]


def write(name, folder, megabytes=200):
    folder, (train, test) = Path(folder), train_and_test(name, int(megabytes))
    train = [train[k] for k in np.random.default_rng(0).permutation(len(train))]
    number = {label: k for k, label in enumerate(sorted({label for label, _ in train}), 1)}
    (folder / "classes").write_text(str(len(number)))
    held = min(len(train) // 5, TEST_ROWS)
    raw = [f"__label__{number[label]} {text}\n" for label, text in train + test]
    cut = [(number[label], " ".join(TOKEN.findall(text.lower()))) for label, text in train + test]
    targets = {1: -1, 2: 1} if len(number) == 2 else {}
    formats = {
        "txt": raw,
        "fasttext": [f"__label__{k} {text}\n" for k, text in cut],
        "vw": [f"{targets.get(k, k)} | {text}\n" for k, text in cut],
    }
    parts = {
        "train": slice(len(train)),
        "test": slice(len(train), None),
        "fit": slice(held, len(train)),
        "validation": slice(held),
    }
    for ending, lines in formats.items():
        for part, rows in parts.items():
            with (folder / f"{part}.{ending}").open("w", encoding="utf-8") as file:
                file.writelines(lines[rows])


if __name__ == "__main__":
    write(*sys.argv[1:])
