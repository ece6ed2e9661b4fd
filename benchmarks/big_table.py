"""The whole ``train`` command on a 100 MB CSV of mixed columns, beside pandas and scikit-learn.

    python benchmarks/big_table.py [MEGABYTES]

Both read the file, measure on a fifth of it, fit on all of it and save the model.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS_A_MEGABYTE = 11_000

WRITE = """
import sys
import numpy as np, pandas as pd

path, rows = sys.argv[1], int(sys.argv[2])
random = np.random.default_rng(0)
for start in range(0, rows, 500_000):
    size = min(500_000, rows - start)
    frame, score = pd.DataFrame(), random.normal(size=size)
    for j, digits in enumerate([0, 0, 1, 2, 2, 4]):
        values = random.normal(size=size)
        frame[f"number{j}"] = (100 + 30 * values).round(digits)
        score += values * (j - 2.5) / 2
    frame.loc[random.random(size) < 0.03, ["number2", "number4"]] = np.nan
    for j, levels in enumerate([2, 5, 8, 16, 40, 200]):
        codes = random.integers(levels, size=size)
        frame[f"kind{j}"] = np.array([f"level-{k}" for k in range(levels)])[codes]
        score += np.sin(codes * 7.0)
    frame["label"] = np.where(score > 0, "yes", "no")
    frame.to_csv(path, index=False, header=not start, mode="a")
"""

PEER = """
import json, sys
import joblib, pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Perceptron
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1])
y = X.pop("label")
numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
columns = make_column_transformer(
    (numbers, make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
model = make_pipeline(columns, Perceptron())
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
print(json.dumps({"test_accuracy": model.fit(X_train, y_train).score(X_test, y_test)}))
del X_train, X_test
joblib.dump(model.fit(X, y), sys.argv[2])
"""


def measured(*arguments):
    """Seconds, peak megabytes and any accuracy that it prints."""
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], **pipes) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {arguments}")
    accuracy = json.loads(output)["test_accuracy"] if output else 0
    return time.perf_counter() - start, usage.ru_maxrss / 1000, accuracy


def main():
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "mixed.csv"), Path(folder, "model")
        # In its own process, since a child's peak memory starts at its parent's.
        rows = megabytes * ROWS_A_MEGABYTE
        subprocess.run([sys.executable, "-c", WRITE, data, str(rows)], check=True)
        print(f"{rows:,} rows, {data.stat().st_size / 1e6:.0f} MB")
        ours = ["-m", "rosenblatt", "train", data, "-o", model, "--json"]
        commands = {
            "`rosenblatt train`": ours,
            "with `--units rules`": [*ours, "--units", "rules"],
            "with `--algorithm averaged`": [*ours, "--algorithm", "averaged"],
            "the script": ["-c", PEER, data, model],
        }
        runs = [measured(*command) for command in commands.values()]
    print("| | seconds | of the script's | peak MB | held out |\n|---|---|---|---|---|")
    for name, (seconds, peak, accuracy) in zip(commands, runs, strict=True):
        ratio = seconds / runs[-1][0]
        print(f"| {name} | {seconds:.1f} | {ratio:.1f}× | {peak:,.0f} | {accuracy:.1%} |")


if __name__ == "__main__":
    main()
