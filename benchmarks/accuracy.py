"""Accuracy, log loss and AUC of ``rosenblatt train``, with no flags, beside its peers.

    ROSENBLATT_SHARED=../shared python benchmarks/accuracy.py [--validation] [LEARNER ...]

The learners are rosenblatt, logistic, boosted, catboost and ebm. With
--validation the test rows are left alone, and every fourth training row stands in: tune on that.
The seconds are those of a whole command that reads, measures on a fifth, fits on all and saves.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from suite import TABLES, every_fourth, split

import rosenblatt

SCRIPT = """
import sys, joblib, pandas
from sklearn.ensemble import HistGradientBoostingClassifier as Trees
from sklearn.model_selection import train_test_split
X = pandas.read_csv(sys.argv[1])
y = X.pop("label")
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
X_train, X_held, y_train, y_held = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
print(Trees(random_state=0).fit(X_train, y_train).score(X_held, y_held))
joblib.dump(Trees(random_state=0).fit(X, y), sys.argv[2])
"""


def seconds_of(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return time.perf_counter() - start


def ours(train, X, folder):
    seconds = seconds_of("-m", "rosenblatt", "train", folder / "train.csv", "-o", folder / "model")
    return rosenblatt.load(folder / "model").predict_proba(X), seconds


def boosted(train, X, folder):
    kinds = {name: pd.CategoricalDtype(train[name].dropna().unique()) for name in words(X)}
    model = HistGradientBoostingClassifier(random_state=0)
    model.fit(train[X.columns].astype(kinds), train["label"])
    seconds = seconds_of("-c", SCRIPT, folder / "train.csv", folder / "trees")
    return model.predict_proba(X.astype(kinds)), seconds


def logistic(train, X, folder):
    numbers = (
        make_pipeline(SimpleImputer(), StandardScaler()),
        make_column_selector(dtype_include="number"),
    )
    encoder = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore"))
    return fitted(make_pipeline(encoder, LogisticRegression()), train, X)


def catboost(train, X, folder):
    from catboost import CatBoostClassifier

    return fitted(
        CatBoostClassifier(cat_features=words(X), verbose=0, train_dir=str(folder)), train, X
    )


def ebm(train, X, folder):
    from interpret.glassbox import ExplainableBoostingClassifier

    # With its default of 14 bags, the suite takes hours on two cores.
    return fitted(ExplainableBoostingClassifier(outer_bags=2, n_jobs=2), train, X)


def words(X):
    return list(X.select_dtypes(exclude="number"))


def fitted(model, train, X):
    gaps = dict.fromkeys(words(X), "")
    model.fit(train[X.columns].fillna(gaps), train["label"])
    return model.predict_proba(X.fillna(gaps)), np.nan


def figures(labels, chances):
    """The classes are in sorted order, and the test rows have them all."""
    truth = pd.get_dummies(labels).to_numpy()
    accuracy = truth[np.arange(len(truth)), chances.argmax(axis=1)].mean()
    return 100 * accuracy, log_loss(labels, chances), roc_auc_score(truth, chances)


def main(arguments):
    warnings.simplefilter("ignore")
    learners = {"rosenblatt": ours} | {f.__name__: f for f in (logistic, boosted, catboost, ebm)}
    names = [name for name in arguments if name != "--validation"] or list(learners)
    print("| table |", " | ".join(names), "|\n" + "|---" * (len(names) + 1) + "|")
    results = []

    def show(title, row):
        cells = (f"{accuracy:.1f} / {loss:.3f} / {auc:.3f}" for accuracy, loss, auc, _ in row)
        print(f"| {title} |", " | ".join(cells), "|", flush=True)

    for table in TABLES:
        train, test = every_fourth(split(table)[0]) if "--validation" in arguments else split(table)
        with tempfile.TemporaryDirectory() as folder:
            train.to_csv(Path(folder, "train.csv"), index=False)
            runs = [
                learners[name](train, test.drop(columns="label"), Path(folder)) for name in names
            ]
        results.append([(*figures(test["label"], chances), seconds) for chances, seconds in runs])
        show(table, results[-1])
    show("mean", np.mean(results, axis=0))
    print("| seconds in all |", " | ".join(f"{s:.0f}" for s in np.sum(results, axis=0)[:, 3]), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
