"""How the time and memory of ``train`` and ``predict`` grow when the input is ten times as large.

    python benchmarks/growth.py

The figures are processor time and peak memory, less those of the same verb on a tiny file.
"""

import json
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


def json_lines(rows):
    lines = (line.split(",") for line in table(rows))
    names = next(lines)
    for *numbers, kind, label in lines:
        yield json.dumps(dict(zip(names, [*map(float, numbers), kind, label], strict=True)))


# What grows: its usual size, and the lines of a file of any size.
CASES = {
    "rows of a CSV": (100_000, table),
    "columns of a CSV": (1_000, lambda size: table(500, columns=size)),
    "classes": (100, lambda size: table(50_000, classes=size)),
    "rows of text": (10_000, text),
    "words in a cell": (1_000, lambda size: text(200, words=size)),
    "rows of LIBSVM": (30_000, libsvm),
    "rows of ARFF": (30_000, arff),
    "rows of JSON Lines": (30_000, json_lines),
    "columns, at `predict`": (1_000, lambda size: table(1_000, columns=size)),
}


def cost(lines, folder, verb):
    """Seconds and megabytes."""
    with Path(folder, "data").open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    program, model = [sys.executable, "-m", "rosenblatt"], Path(folder, "model")
    command, costs = [*program, "train", file.name, "--algorithm", "averaged"], []
    if verb == "predict":
        subprocess.run([*command, "-o", model], capture_output=True, check=True)
        command = [*program, verb, model, file.name]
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
        for name, (size, lines) in CASES.items():
            verb = "predict" if "predict" in name else "train"
            least_time, least_memory = cost(table(100), folder, verb)
            small, large = (
                (seconds - least_time, peak - least_memory)
                for seconds, peak in (cost(lines(each), folder, verb) for each in (size, 10 * size))
            )
            cells = [
                f"{a:,.{digits}f} → {b:,.{digits}f} | {b / a:.1f}×"
                for a, b, digits in zip(small, large, (1, 0), strict=True)
            ]
            print(f"| {name} | {size:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
