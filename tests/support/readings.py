"""What a model makes of cells, through the public functions."""

from datetime import date

import pytest

import rosenblatt
from rosenblatt.models.file import read_model


def read_as(model, data, column, **options):
    """The numbers that a model file reads in one column of numbers or of dates."""
    (part,) = [p for p in read_model(model).encoder().narrow if p.column == column]
    loaded = rosenblatt.load(model)
    features = loaded.transform(data, **options)
    features = features.toarray() if hasattr(features, "toarray") else features
    scaled = features[:, loaded.get_feature_names_out().tolist().index(column)]
    return pytest.approx((scaled * part.scale + part.center).tolist(), abs=1e-7)


def days(*dates):
    return [(date.fromisoformat(day) - date(1970, 1, 1)).days for day in dates]
