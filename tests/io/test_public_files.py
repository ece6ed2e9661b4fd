"""Public data sets, read as they were published."""

import json

import pytest


@pytest.mark.parametrize(
    ("name", "label", "rows", "classes"),
    [
        ("tabular/sonar.csv", None, 208, 2),
        ("tabular/banknote_authentication.csv", None, 1372, 2),
        ("tabular/wdbc.data", 2, 569, 2),
        ("tabular/iris.data", None, 150, 3),
        ("tabular/spambase.data.gz", None, 4601, 2),
        ("tabular/penguins.csv", "species", 344, 3),
        ("tabular/penguins_raw.csv", "Species", 344, 3),
        ("tabular/titanic_train.csv", "Survived", 891, 2),
        ("tabular/adult.data.gz", None, 32561, 2),
        ("tabular/adult.test.gz", None, 16281, 2),
        ("tabular/winequality-red.csv", None, 1599, 6),
        ("tabular/bank.csv", None, 4521, 2),
        ("tabular/letter-recognition.data.gz", 1, 20000, 26),
        ("libsvm/heart_scale", None, 270, 2),
        ("libsvm/agaricus.txt.train", None, 6513, 2),
        ("libsvm/agaricus.txt.test", None, 1611, 2),
        ("libsvm/a9a.gz", None, 32561, 2),
        ("libsvm/a9a.t.gz", None, 16281, 2),
        ("text/SMSSpamCollection.tsv", 1, 5574, 2),
        ("text/banking77_train.csv.gz", None, 10003, 77),
        ("text/banking77_test.csv", None, 3080, 77),
        ("text/waimai_10k.csv.gz", "label", 11987, 2),
        ("xlsx/Raisin_Dataset.xlsx", None, 900, 2),
        ("arff/weather.numeric.arff", None, 14, 2),
        ("arff/diabetes.arff", None, 768, 2),
        ("arff/vote.arff", None, 435, 2),
    ],
)
def test_each_trains_with_at_most_a_label_flag(cli, shared, name, label, rows, classes):
    flags = ["--label", label] if label else []
    # Units have nothing to do with reading, and benchmarks/accuracy.py tries them on these tables.
    # Nor has the search for the best number of epochs.
    flags += ["--units", "linear", "--epochs", 2]
    result = cli("train", shared / "data" / name, *flags, "--json").json
    assert (result["rows"], len(result["classes"])) == (rows, classes)
    assert result["train_accuracy"] > result["baseline_accuracy"]


def test_csv_spectrum(cells, shared):
    cases = sorted((shared / "data/csv-cases/csvs").iterdir())
    assert len(cases) == 11
    for path in cases:
        expected = (shared / "data/csv-cases/json" / f"{path.stem}.json").read_text("utf-8")
        assert cells(path) == json.loads(expected), path.name


@pytest.mark.parametrize(("name", "column"), [("wdbc.data", "x1"), ("titanic_train.csv", "Pass")])
def test_a_first_column_of_ids_gets_a_note(cli, shared, name, column):
    notes = cli("train", shared / "data/tabular" / name, "--label", 2, "--units", "linear").err
    assert "only numbers the rows" in notes
    assert f"--numeric {column}" in notes


def test_a_narrower_libsvm_test_file(cli, shared):
    folder = shared / "data/libsvm"
    result = cli("train", folder / "a9a.gz", "--test", folder / "a9a.t.gz", "--json").json
    assert result["features"] == 123
    assert result["test_accuracy"] > 0.845


def test_spam_is_told_by_its_words(cli, shared):
    sms = shared / "data/text/SMSSpamCollection.tsv"
    assert cli("train", sms, "--label", 1, "-o", "m", "--json").json["test_accuracy"] > 0.973
    assert 'the word "txt"' in cli("inspect", "m", "--top", 30).out


def test_chinese_text_needs_no_spaces(cli, shared):
    reviews = shared / "data/text/waimai_10k.csv.gz"
    assert cli("train", reviews, "--label", 1, "--json").json["test_accuracy"] > 0.88
