"""Whole commands on a 95 MB CSV, beside a Polars script and beside pyarrow's read.

    python benchmarks/file_to_answer.py [ROWS]

The file has ten normal numbers, categories of 5, 40 and 800 levels, and a label that is linear in
them, with logistic noise. Each time is the best of three, taken in turn.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import repeat

from big_table import measured

WRITE = """
import sys
import numpy as np, polars as pl

rows, random = int(sys.argv[2]), np.random.default_rng(0)
numbers = random.normal(size=(10, rows)).round(4)
columns = {f"number{j}": values for j, values in enumerate(numbers)}
score = random.normal(size=10) @ numbers + random.logistic(size=rows)
for j, levels in enumerate([5, 40, 800]):
    codes = random.integers(levels, size=rows)
    columns[f"kind{j}"] = np.array([f"kind{k}" for k in range(levels)])[codes]
    score += random.normal(size=levels)[codes]
columns["label"] = np.where(score > 0, "yes", "no")
pl.DataFrame(columns).write_csv(sys.argv[1], float_precision=4)
"""

POLARS = """
import json, sys
import joblib, polars as pl, polars.selectors as cs
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pl.read_csv(sys.argv[1])
y = (X.drop_in_place("label") == "yes").to_numpy()
columns = make_column_transformer(
    (StandardScaler(), X.select(cs.numeric()).columns),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
model = make_pipeline(columns, LogisticRegression())
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
print(json.dumps({"test_accuracy": model.fit(X_train, y_train).score(X_test, y_test)}))
joblib.dump(model.fit(X, y), sys.argv[2])
"""

READ = """
import sys
import pyarrow as pa
from pyarrow import csv

names = open(sys.argv[1]).readline().strip().split(",")
as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
table = csv.read_csv(sys.argv[1], csv.ReadOptions(use_threads=False), None, as_text)
columns = [
    table[name].cast(pa.float64()) if "number" in name else table[name].dictionary_encode()
    for name in names
]
"""


def one_record():
    """Microseconds for a record of 14 numbers and 6 categories, and for a frame of that row."""
    import numpy as np
    import pandas as pd

    from rosenblatt import TableClassifier

    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 14))).add_prefix("number")
    for levels in (3, 5, 8, 20, 40, 200):
        frame[f"kind{levels}"] = [f"kind{k}" for k in random.integers(levels, size=len(frame))]
    y = frame["number0"] + random.normal(size=len(frame)) > 0
    for units in ("linear", "rules"):
        model = TableClassifier(units=units).fit(frame, y)
        for name, row in {"a dict": frame[:1].to_dict("records"), "a frame": frame[:1]}.items():
            seconds = min(repeat(partial(model.predict, row), number=20, repeat=20)) / 20
            print(f"`predict` of one row as {name}, {units} units: {seconds * 1e6:,.0f} µs")


def main():
    with tempfile.TemporaryDirectory() as folder:
        data, model, other = (Path(folder, name) for name in ("rows.csv", "model", "other"))
        subprocess.run(
            [sys.executable, "-c", WRITE, data, *(sys.argv[1:] or ["1000000"])], check=True
        )
        train = ["-m", "rosenblatt", "train", data, "--json", "-o"]
        predict = ["-m", "rosenblatt", "predict", model, data, "-o", Path(folder, "answers.csv")]
        training = {
            "Polars and `LogisticRegression`": ["-c", POLARS, data, Path(folder, "peer")],
            "`train -o`": [*train, model],
            "`train --algorithm averaged -o`": [*train, other, "--algorithm", "averaged"],
        }
        predicting = {
            "pyarrow's read, on one core": ["-c", READ, data],
            "`predict`": predict,
            "`predict --probabilities`": [*predict, "--probabilities"],
        }
        print("| | seconds | of the peer's | peak MB | held out |\n|---|---|---|---|---|")
        for commands in (training, predicting):
            rounds = [[measured(*command) for command in commands.values()] for _ in range(3)]
            best = list(map(min, zip(*rounds, strict=True)))
            for name, (seconds, peak, accuracy) in zip(commands, best, strict=True):
                figures = f"{seconds:.2f} | {seconds / best[0][0]:.2f} | {peak:,.0f}"
                print(f"| {name} | {figures} | {f'{accuracy:.1%}' if accuracy else '–'} |")
    one_record()


if __name__ == "__main__":
    main()
