"""How the time and memory of ``rosenblatt train`` grow when the input is ten times the usual size.

    python benchmarks/growth.py

The figures are processor time and peak memory, less those of ``train`` on a tiny file.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3


def table(rows, columns=10, classes=2):
    yield ",".join([*(f"n{j}" for j in range(columns)), "kind", "label"])
    for _ in range(rows):
        numbers = (f"{random.gauss(0, 1):.4f}" for _ in range(columns))
        yield ",".join([*numbers, f"k{random.randrange(30)}", f"c{random.randrange(classes)}"])


def text(rows, words=20):
    yield "text,label"
    for _ in range(rows):
        yield " ".join(f"w{int(30_000 ** random.random())}" for _ in range(words)) + (
            f",c{random.randrange(2)}"
        )


def libsvm(rows):
    for _ in range(rows):
        pairs = (f"{j}:{random.random():.3f}" for j in sorted(random.sample(range(1, 50_000), 30)))
        yield " ".join([str(random.randrange(2)), *pairs])


def arff(rows):
    lines = table(rows)
    for name in next(lines).split(","):
        yield f"@attribute {name} {'numeric' if name.startswith('n') else 'string'}"
    yield "@data"
    yield from lines


# What grows: its usual size, and the lines of a file of any size.
CASES = {
    "rows of a CSV": (100_000, table),
    "columns of a CSV": (1_000, lambda size: table(500, columns=size)),
    "classes": (100, lambda size: table(50_000, classes=size)),
    "rows of text": (10_000, text),
    "words in a cell": (1_000, lambda size: text(200, words=size)),
    "rows of LIBSVM": (30_000, libsvm),
    "rows of ARFF": (30_000, arff),
}


def cost(lines, folder):
    """Seconds and megabytes."""
    with Path(folder, "data").open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    command, costs = [sys.executable, "-m", "rosenblatt", "train", file.name], []
    for _ in range(RUNS):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
        assert status == 0
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000))
    return map(min, zip(*costs, strict=True))


def main():
    random.seed(0)
    print("| what grows | from | seconds | time | MB | memory |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        least_time, least_memory = cost(table(100), folder)
        for name, (size, lines) in CASES.items():
            small, large = (
                (seconds - least_time, peak - least_memory)
                for seconds, peak in (cost(lines(each), folder) for each in (size, 10 * size))
            )
            cells = [
                f"{a:,.{digits}f} → {b:,.{digits}f} | {b / a:.1f}×"
                for a, b, digits in zip(small, large, (1, 0), strict=True)
            ]
            print(f"| {name} | {size:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
