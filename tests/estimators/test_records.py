"""Lists of dicts as data. A few records take a way of their own, which must not show."""

import warnings
from datetime import date, datetime
from random import Random

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import DualPerceptron, TableClassifier
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder

ODD_CELLS = [
    *(None, float("nan"), float("inf"), "", " ", "NA", True, 2**60, 1e308, -0.0, 10**6, 0, 150),
    *(np.float32(0.3), np.float64(0.3), np.int64(40), "0.5", " 120 ", "2.400", "1,5", "$120", "x"),
    *("Sales ", "LEGAL", "45000", "2021-03-04", "03/04/2021", "4 March 2021", "1890-01-01"),
    *(date(2021, 3, 4), datetime(2021, 3, 4, 5, 6, 7), pd.Timestamp("2021-03-04 10:00Z"), pd.NaT),
]


def outcome(model, records, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = model.decision_function(records, **options).tobytes()
        except InputError as error:
            answer = str(error)
    return answer, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("dropped", "arguments"),
    [
        ([], {"units": "linear"}),
        ([], {"units": "rules"}),
        (["hired"], {"estimator": DualPerceptron(kernel="rbf", max_iter=2)}),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_few_records_get_the_tables_scores_notes_and_errors(staff, dropped, arguments):
    frame = staff(200).drop(columns=["badge", *dropped])
    random = Random(0)
    model = TableClassifier(**arguments).fit(frame, "fate")
    for _ in range(250):
        records = frame.sample(random.choice([1, 1, 3]), random_state=random.getrandbits(30))
        records = records.to_dict("records")
        records[0][random.choice(list(frame)[:-1])] = random.choice(ODD_CELLS)
        assert outcome(model, records) == outcome(model, records, jobs=1), records


def test_a_plain_record_builds_no_table(staff, monkeypatch):
    frame = staff(200)
    model = TableClassifier(units="linear").fit(frame, "fate")
    expected = model.predict_proba(frame[:20]).tolist()
    monkeypatch.delattr(Encoder, "transform")
    assert [model.predict_proba([r])[0].tolist() for r in frame[:20].to_dict("records")] == expected


def test_records_train_the_frames_model(staff):
    frame = staff(200).assign(fate=lambda rows: (rows.fate == "leaves") * 1)
    records = [{k: v for k, v in r.items() if v == v} for r in frame.to_dict("records")]
    ours = rosenblatt.train(records, units="linear").model
    theirs = rosenblatt.train(frame, units="linear").model
    assert ours.estimator_.coef_.tolist() == theirs.estimator_.coef_.tolist()
    assert ours.predict(records).tolist() == theirs.predict(frame).tolist()
    assert ours.explain(records[:3]) == theirs.explain(frame[:3])


def test_a_key_that_is_left_out_is_a_missing_cell(staff):
    model = TableClassifier(units="linear").fit(staff(200), "fate")
    record = {"hours": 120, "mood": 0.5, "team": "sales", "hired": "2021-01-01"}
    assert model.decision_function([record]) == model.decision_function([record | {"age": None}])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"hours": 120}, "Put a record in a list"),
        ([{"hours": 120}], "lacks the columns 'mood', 'age'"),
        ([{"hours": 120}, 5], "row 1: this is no record"),
        ([{}], "records are empty"),
    ],
)
def test_what_is_no_list_of_records_is_refused(staff, X, message):
    with pytest.raises(InputError, match=message):
        TableClassifier(units="linear").fit(staff(100), "fate").predict(X)
