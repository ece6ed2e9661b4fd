"""Accuracy of ``rosenblatt train`` on text and sparse rows, beside scikit-learn's.

    ROSENBLATT_SHARED=../shared python benchmarks/accuracy_text.py

The test rows are the published test file where there is one, and else every fifth row.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.svm import LinearSVC

DATA = Path(os.environ.get("ROSENBLATT_SHARED", "../shared")) / "data"
PEERS = (Perceptron, LogisticRegression, LinearSVC)
BARE = {"header": None}
# Each set's training file, test file, label column from 0, and what pandas must be told.
SETS = {
    "a9a": ("libsvm/a9a.gz", "libsvm/a9a.t.gz", 0, None),
    "SMSSpamCollection": (
        "text/SMSSpamCollection.tsv",
        None,
        0,
        BARE | {"sep": "\t", "quoting": csv.QUOTE_NONE},
    ),
    "waimai_10k": ("text/waimai_10k.csv.gz", None, 0, {}),
    "banking77": ("text/banking77_train.csv.gz", "text/banking77_test.csv", 1, {}),
}


def files_and_frames(name, folder):
    train, test, _, options = SETS[name]
    if test:
        files = [DATA / train, DATA / test]
        return files, options is not None and [pd.read_csv(file, **options) for file in files]
    frame = pd.read_csv(DATA / train, **options)
    is_test = np.arange(1, len(frame) + 1) % 5 == 0
    files, frames = [folder / "train.csv", folder / "test.csv"], [frame[~is_test], frame[is_test]]
    for file, part in zip(files, frames, strict=True):
        part.to_csv(file, index=False, header="header" not in options)
    return files, frames


def ours(files, label):
    command = [sys.executable, "-m", "rosenblatt", "train", files[0], "--test", files[1], "--json"]
    done = subprocess.run([*command, "--label", str(label + 1)], capture_output=True, check=True)
    return json.loads(done.stdout)["test_accuracy"]


def peers_input(name, files, frames):
    if not frames:
        return load_svmlight_files(files)
    label = frames[0].columns[SETS[name][2]]
    y, y_test = (frame[label].astype(str) for frame in frames)
    X, X_test = (frame.drop(columns=label).rename(columns=str) for frame in frames)
    analyzer = "char" if name == "waimai_10k" else "word"
    encoder = TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2))
    X, X_test = X.iloc[:, 0], X_test.iloc[:, 0]
    return encoder.fit_transform(X), y, encoder.transform(X_test), y_test


def narrowed(X):
    """The peers refuse the 64-bit indices that their own LIBSVM reader gives."""
    if hasattr(X, "indices"):
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def main():
    warnings.simplefilter("ignore")
    names = [f"`{peer.__name__}`" for peer in PEERS]
    print("| data | rosenblatt |", " | ".join(names), "| best peer |\n" + "|---" * 6 + "|")
    table = []
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            files, frames = files_and_frames(name, Path(folder))
            accuracy = ours(files, SETS[name][2])
        X, y, X_test, y_test = peers_input(name, files, frames)
        peers = [peer().fit(narrowed(X), y).score(X_test, y_test) for peer in PEERS]
        table.append([accuracy, *peers, max(peers)])
        print(f"| {name} |", " | ".join(f"{100 * a:.1f}" for a in table[-1]), "|", flush=True)
    print("| mean |", " | ".join(f"{100 * a:.1f}" for a in np.mean(table, axis=0)), "|")


if __name__ == "__main__":
    main()
