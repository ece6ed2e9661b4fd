"""A table that needs rules, beside LightGBM: training, predicting, one row, and a stream's memory.

    python benchmarks/rules.py [--rows 1000000] [--rounds 1]

The file has ten normal numbers, and categories of 5, 40 and 800 levels. Its label depends on
products of them, so no linear model does well. The peer's script does what `train -o` does: it
reads, measures on a fifth, fits on all the rows, and saves. Both sides may use every core.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

from big_table import measured

WRITE = """
import sys
import numpy as np, polars as pl

n_training = int(sys.argv[3])
rows = n_training * 3 // 2
random = np.random.default_rng(1)
n = random.normal(size=(10, rows)).round(4)
columns = {f"number{j}": values for j, values in enumerate(n)}
score = n[0] * n[1] + 2 * ((n[2] > 0.5) & (n[3] < 0)) + np.sin(2 * n[4]) + n[5] / 2
for j, levels in enumerate([5, 40, 800]):
    codes = random.integers(levels, size=rows)
    columns[f"kind{j}"] = np.array([f"kind{k}" for k in range(levels)])[codes]
    score += random.normal(size=levels)[codes] * (n[6] if j == 0 else 1)
columns["label"] = np.where(score + random.logistic(scale=0.5, size=rows) > 0, "yes", "no")
frame = pl.DataFrame(columns)
frame[:n_training].write_csv(sys.argv[1], float_precision=4)
frame[n_training:].write_csv(sys.argv[2], float_precision=4)
"""

PEER_TRAIN = """
import json, sys
import joblib, polars as pl, polars.selectors as cs
from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split

frame = pl.read_csv(sys.argv[1])
y = (frame.drop_in_place("label") == "yes").to_numpy()
levels = {column.name: column.unique().sort().to_list() for column in frame.select(cs.string())}
codes = [pl.col(name).cast(pl.Enum(each)).to_physical() for name, each in levels.items()]
X = frame.with_columns(codes).to_numpy()
categories = [frame.columns.index(name) for name in levels]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
model = LGBMClassifier(verbose=-1).fit(X_train, y_train, categorical_feature=categories)
print(json.dumps({"test_accuracy": model.score(X_test, y_test)}))
joblib.dump((model.fit(X, y, categorical_feature=categories), levels), sys.argv[2])
"""

PEER_PREDICT = """
import sys
import joblib, polars as pl

model, levels = joblib.load(sys.argv[1])
kinds = [pl.col(name).cast(pl.Enum(each), strict=False) for name, each in levels.items()]
codes = [kind.to_physical() for kind in kinds]
p = model.predict_proba(pl.read_csv(sys.argv[2]).drop("label").with_columns(codes).to_numpy())
label = pl.when(pl.col("probability") >= 0.5).then(pl.lit("yes")).otherwise(pl.lit("no"))
pl.DataFrame({"probability": p[:, 1]}).with_columns(prediction=label).write_csv(sys.argv[3])
"""


def report(work, ours, theirs, target):
    print(f"| {work} | {ours:,.3f} | {theirs:,.3f} | {ours / theirs:.2f} | {target} |", flush=True)


def best_seconds(commands, rounds):
    """Each command's best time. They take turns."""
    times = [[measured(*command)[0] for command in commands] for _ in range(rounds)]
    return map(min, zip(*times, strict=True))


def log_loss(answers, rows):
    import polars as pl
    from sklearn import metrics

    is_yes = pl.read_csv(rows)["label"] == "yes"
    return metrics.log_loss(is_yes, pl.read_csv(answers)["probability"])


def one_row(model, peer, rows):
    """The best microseconds for a dict, for a pandas frame of one row, and for the peer's row."""
    import joblib
    import pandas as pd

    import rosenblatt

    frame = pd.read_csv(rows, nrows=1).drop(columns="label")
    classifier = rosenblatt.load(model)
    trees, levels = joblib.load(peer)
    codes = {name: each.index(frame[name][0]) for name, each in levels.items()}
    calls = [
        partial(classifier.predict_proba, frame.to_dict("records")),
        partial(classifier.predict_proba, frame),
        partial(trees.booster_.predict, frame.assign(**codes).to_numpy(float)),
    ]
    times = [[timeit(call, number=20) / 20 * 1e6 for call in calls] for _ in range(50)]
    return map(min, zip(*times, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = folder / "rows.csv"
        new = folder / "new.csv"
        model = folder / "model"
        peer = folder / "peer"
        answers = folder / "answers.csv"
        peer_answers = folder / "peer.csv"
        train = ["-m", "rosenblatt", "train", data, "--json", "-o", model]
        predict = ["-m", "rosenblatt", "predict", model, new, "--probabilities", "-o", answers]

        # A small run leaves the loops compiled, as they are for a user after the first time.
        subprocess.run([sys.executable, "-c", WRITE, data, new, "30000"], check=True)
        measured(*train, "--units", "rules")
        subprocess.run([sys.executable, "-c", WRITE, data, new, str(options.rows)], check=True)
        _, stream_peak, _ = measured(*train, "--stream")

        print("| | rosenblatt | the peer | ratio | target |\n|---|---|---|---|---|")
        commands = [train, ["-c", PEER_TRAIN, data, peer]]
        report("`train -o`, s", *best_seconds(commands, options.rounds), 1.0)
        commands = [predict, ["-c", PEER_PREDICT, peer, new, peer_answers]]
        report("`predict --probabilities`, s", *best_seconds(commands, options.rounds), 0.7)
        report("log loss on new rows", log_loss(answers, new), log_loss(peer_answers, new), "")
        of_dict, of_frame, of_peer = one_row(model, peer, new)
        report("one dict, beside a `Booster`'s row, µs", of_dict, of_peer, 3)
        report("one row of a frame, beside the dict, µs", of_frame, of_dict, 3)
        print(f"\n`train --stream` peaks at {stream_peak:,.0f} MB; the target is 350.")


if __name__ == "__main__":
    main()
