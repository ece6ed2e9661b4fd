"""A model of rows as a file gave it: checked, and brought up from an older format."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from rosenblatt.common.arrays import csr
from rosenblatt.common.limits import MAX_COLUMNS
from rosenblatt.common.messages import quoted
from rosenblatt.common.settings import ALGORITHMS
from rosenblatt.features.column_types import ColumnOptions
from rosenblatt.models.base import require
from rosenblatt.models.codec import NewerPartError
from rosenblatt.models.fitted_model import FittedModel
from rosenblatt.models.migration import with_decimal_marks


def restored(model: Any, version: int) -> FittedModel:
    if not isinstance(model, FittedModel):
        raise TypeError("it holds no model")
    _check_settings(model)
    require(len(set(model.classes.tolist())) == len(model.classes), "the classes")
    n_features = (model.table.encoder if model.table else model.fit.model).n_features
    is_small = n_features < MAX_COLUMNS  # dense, which spares importing SciPy
    model.predict_indices((np.zeros if is_small else csr)((1, n_features)))  # a trial
    if version == 1 and model.table:
        table = replace(model.table, encoder=with_decimal_marks(model.table.encoder))
        model = replace(model, table=table)
    return replace(model, format_version=version)


def _check_settings(model: FittedModel) -> None:
    if model.algorithm not in ALGORITHMS:
        raise NewerPartError(f"the algorithm {quoted(model.algorithm)}")
    groups: list[tuple[Any, Any]] = [(ALGORITHMS[model.algorithm].settings, model.settings)]
    for kind, given in groups + ([(ColumnOptions, model.table.options)] if model.table else []):
        if unknown := given.keys() - {field.name for field in fields(kind)}:
            raise NewerPartError(f"the setting {quoted(unknown.pop())}")
        kind(**given)
