"""Two kinds of model beside their peers: one of codes, and one that fits on a page.

    ROSENBLATT_SHARED=../shared python benchmarks/codes_and_few_rules.py [--validation] [--alone]

Rows 4, 8, 12, … are the test rows. With --validation, every fourth training row stands in for
them. With --alone, CatBoost and LightGBM are left out.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from suite import DATA, every_fourth, split

import rosenblatt

FEW_RULES_TABLES = ["hr", "hotel", "phoneme", "magic", "adult"]
RULES = 20


def peers(train, X, categories):
    """Each peer's probabilities of the later class, with its defaults."""
    if "--alone" in sys.argv:
        return {}
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier

    both = pd.concat([train[X.columns], X]).astype(dict.fromkeys(categories, "category"))
    models = {
        "catboost": CatBoostClassifier(
            cat_features=categories, verbose=0, allow_writing_files=False
        ),
        "lightgbm": LGBMClassifier(verbose=-1),
    }
    chances = {}
    for name, model in models.items():
        model.fit(both[: len(train)], train["label"])
        chances[name] = model.predict_proba(both[len(train) :])[:, 1]
    return chances


def ours(train, X, **options):
    return rosenblatt.train(train, label="label", holdout=0, **options).model.predict_proba(X)[:, 1]


def with_test_rows(train, test):
    return every_fourth(train) if "--validation" in sys.argv else (train, test)


def codes():
    frame = pd.read_csv(DATA / "tabular/amazon.csv.gz").rename(columns={"ACTION": "label"})
    train, test = with_test_rows(*every_fourth(frame))
    X = test.drop(columns="label")
    print("| amazon | AUC | log loss |\n|---|---|---|")
    # The peers are told that the columns are categories, and rosenblatt is not.
    for name, chances in ({"rosenblatt": ours(train, X)} | peers(train, X, list(X))).items():
        auc = roc_auc_score(test["label"], chances)
        print(f"| {name} | {auc:.3f} | {log_loss(test['label'], chances):.3f} |", flush=True)


def few_rules():
    accuracies = {}
    for table in FEW_RULES_TABLES:
        train, test = with_test_rows(*split(table))
        X = test.drop(columns="label")
        chances = {f"{RULES} rules": ours(train, X, max_rules=RULES)}
        chances |= peers(train, X, list(X.select_dtypes(exclude="number")))
        is_later = test["label"] == max(train["label"])
        accuracies[table] = {
            name: 100 * np.mean((p >= 0.5) == is_later) for name, p in chances.items()
        }
    figures = pd.DataFrame(accuracies).T
    figures.loc["mean"] = figures.mean()
    print("\nPer cent right\n" + figures.round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    codes()
    few_rules()
