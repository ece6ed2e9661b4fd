"""The twenty tables on which accuracy is measured. Rows 4, 8, 12, … of each are its test rows."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("ROSENBLATT_SHARED", "../shared")) / "data"
IDS = ["id", "customerID", "Booking_ID"]
BARE = {"header": None, "skipinitialspace": True}
KEEL = "australian chess contraceptive german magic phoneme pima satimage segment splice vehicle"
LABELS = {"hotel": -1, "hr": 6, "stroke": -1, "telco": -1, "travel": -1}
# Each table's file, its label's place, and what pandas must be told.
TABLES = {
    **{name: (DATA / f"suite/{name}.csv.gz", -1, BARE) for name in KEEL.split()},
    **{name: (DATA / f"suite/{name}.csv.gz", place, {}) for name, place in LABELS.items()},
    "adult": (DATA / "tabular/adult.data.gz", -1, BARE),
    "spambase": (DATA / "tabular/spambase.data.gz", -1, BARE),
    "letter": (DATA / "tabular/letter-recognition.data.gz", 0, BARE),
    "bank": (DATA / "tabular/bank.csv", -1, {"sep": ";"}),
}


def split(name):
    """The training rows and the test rows, each with the label as its last column."""
    path, place, options = TABLES[name]
    frame = pd.read_csv(path, na_values=[" "], **options).drop(columns=IDS, errors="ignore")
    frame = frame.rename(columns=lambda column: f"x{column}" if "header" in options else column)
    frame["label"] = frame.pop(frame.columns[place]).astype(str).str.strip()
    return every_fourth(frame)


def every_fourth(frame):
    is_test = np.arange(1, len(frame) + 1) % 4 == 0
    return frame[~is_test], frame[is_test]
