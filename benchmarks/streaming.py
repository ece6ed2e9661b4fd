"""`rosenblatt train --stream`: its peak memory on a large CSV, and its accuracy beside in-memory.

    python benchmarks/streaming.py [--megabytes 2000] [--text] [--folder DIR]

The CSV has 20 number columns and 3 of categories, and is sorted by label. --text adds a column of
eight words from a million, so that its vocabulary is hashed. Each run is the whole command, with
-o and --test, in a process of its own. The folder needs about five times the file's size.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

SHARED = Path(os.environ.get("ROSENBLATT_SHARED", Path(__file__).parents[2] / "shared"))
NUMBERS, CATEGORIES, LEVELS, WORDS, VOCABULARY = 20, 3, 12, 8, 1_000_000
COMMAND = "from rosenblatt.cli.main import main; main()"
# Spambase is smaller than one batch, so it would be shuffled whole.
IN_TEN_BATCHES = "import rosenblatt.tables.sources.store as store; store.BATCH_BYTES = 170_000; "


def write_csv(path, megabytes, seed, text=False):
    """Labels come from a plane, with noise. All the rows of one class precede the other's."""
    import numpy as np

    plane, random = np.random.default_rng(0), np.random.default_rng(seed)
    slopes, effects = plane.normal(size=NUMBERS), plane.normal(size=(CATEGORIES, LEVELS))
    moods = plane.normal(size=VOCABULARY) * text
    numbers = np.array([f"{n / 10_000:.4f}," for n in range(-50_000, 50_001)], "S")
    levels = np.array([f"level-{n}," for n in range(LEVELS)], "S")
    words = np.array([f"w{n:x} " for n in range(VOCABULARY * text)], "S")
    names = [f"n{k}" for k in range(NUMBERS)] + [f"c{k}" for k in range(CATEGORIES)]
    with Path(path).open("wb") as file:
        file.write(",".join([*names, *["words"] * text, "label\n"]).encode())
        for half, label in enumerate((b"no\n", b"yes\n"), 1):
            while file.tell() < megabytes * 1e6 * half / 2:
                x = (random.normal(size=(10_000, NUMBERS)).clip(-5, 5) * 10_000).astype(int)
                c = random.integers(LEVELS, size=(len(x), CATEGORIES))
                w = (VOCABULARY ** random.random((len(x), WORDS))).astype(int) - 1
                scores = x @ slopes / 10_000 + effects[range(CATEGORIES), c].sum(1)
                rows = (scores + moods[w].sum(1) + random.normal(size=len(x)) > 0) == (half == 2)
                cells = [numbers[x[rows] + 50_000], levels[c[rows]]]
                cells += [words[w[rows]]] if text else []
                cells.append(np.full((rows.sum(), 1), b"," * text + label))
                letters = np.hstack([part.view(np.uint8) for part in cells])
                file.write(letters[letters > 0].tobytes())


def train(*arguments, first=""):
    """The command's JSON, its seconds, and its peak resident bytes."""
    start = time.perf_counter()
    command = [sys.executable, "-c", first + COMMAND, "train", *map(str, arguments), "--json"]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(output), time.perf_counter() - start, peak


def show(data, way, result, seconds, peak):
    print(
        f"| {data} | {result['rows']:,} | {way} | {seconds:.0f} s | {peak / 1e6:,.0f} MB "
        f"| {result['test_accuracy']:.2%} |",
        flush=True,
    )
    return peak


def large_files(folder, megabytes, text):
    sizes = {"warm": 2, "test": 20, "tenth": megabytes / 10, "whole": megabytes}
    # In another process, as a child's peak starts from its parent's size.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        for seed, (name, size) in enumerate(sizes.items(), 1):
            process.submit(write_csv, folder / name, size, seed, text).result()
    flags = ("--test", folder / "test", "-o", folder / "model")
    train(folder / "warm", "--stream")  # compiles the loops
    tenth, whole = (f"{sizes[name]:,.0f} MB CSV" for name in ("tenth", "whole"))
    show(tenth, "in memory", *train(folder / "tenth", *flags))
    small = show(tenth, "--stream", *train(folder / "tenth", "--stream", *flags))
    return show(whole, "--stream", *train(folder / "whole", "--stream", *flags)) / small


def spambase(folder):
    """Every fifth row is the test set; the rest stay sorted by label."""
    with gzip.open(SHARED / "data/tabular/spambase.data.gz") as file:
        lines = file.readlines()
    (folder / "spam-test").write_bytes(b"".join(lines[4::5]))
    del lines[4::5]
    (folder / "spam").write_bytes(b"".join(lines))
    for part in range(10):
        rows = lines[len(lines) * part // 10 : len(lines) * (part + 1) // 10]
        (folder / f"spam-{part}.csv").write_bytes(b"".join(rows))
    test = ("--test", folder / "spam-test")
    show("spambase", "in memory", *train(folder / "spam", *test))
    streamed = train(folder / "spam-*.csv", "--stream", *test, first=IN_TEN_BATCHES)
    show("spambase in ten parts", "--stream", *streamed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=2000, help="of the larger file")
    parser.add_argument("--text", action="store_true", help="add a column of free text")
    parser.add_argument("--folder", help="where to put the files for a while")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        if shutil.disk_usage(folder).free < 5e6 * options.megabytes:
            sys.exit(f"{folder} has too little room. Pass --folder, or fewer --megabytes.")
        print("| data | rows | training | time | peak memory | test accuracy |")
        print("|---|---|---|---|---|---|")
        growth = large_files(Path(folder), options.megabytes, options.text)
        if (SHARED / "data").is_dir():
            spambase(Path(folder))
    print(f"\nTen times the data takes {growth:.2f}× the memory.")


if __name__ == "__main__":
    main()
