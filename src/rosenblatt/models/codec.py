"""A saved model as JSON plus named arrays, and back. Only the kinds listed here are ever built."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from pkgutil import resolve_name
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from rosenblatt.common.arrays import check_structure, csr, is_sparse
from rosenblatt.common.messages import quoted
from rosenblatt.errors import InputError


class NewerPartError(LookupError):
    """A record or a field that only a later release can have written."""


def _record(kind: str, fields: str, **renamed: str) -> tuple[str, dict[str, str]]:
    """A class's path, and for each of its fields' names in the file the name in Python.

    A class is imported only for a file that has it, which spares a tagger Arrow's time and memory.
    """
    return f"rosenblatt.{kind}", {name: renamed.get(name, name) for name in fields.split()}


# These tables are the file format. A new field needs a default, and a renamed one keeps its old
# name here, as in width="n_features".
_NUMBER = "column fill center scale flagged decimal unit low high"
_KINDS = {
    "model": _record(
        "models.fitted_model:FittedModel",
        "algorithm settings classes fit feature_names table positive threshold",
    ),
    "table": _record("models.fitted_model:TableLayout", "encoder options units description choice"),
    "encoder": _record("features.encoder:Encoder", "schema narrow wide"),
    "schema": _record("io.table:Schema", "header used label named separator"),
    "number_feature": _record("features.columns.number:NumberFeature", _NUMBER),
    "date_feature": _record(
        "features.columns.date:DateFeature", f"{_NUMBER} day_first dotted_day_first first_year"
    ),
    "category_feature": _record(
        "features.columns.category:CategoryFeature", "column levels literal counts"
    ),
    "text_feature": _record("features.columns.text:TextFeature", "column terms idf"),
    "hashed_text_feature": _record(
        "features.columns.text:HashedTextFeature", "column idf common_terms"
    ),
    "block_feature": _record(
        "features.columns.sparse_block:BlockFeature",
        "width first_index names scales",
        width="n_features",
    ),
    "fit": _record("models.training_run:Fit", "model outcome state trace"),
    "outcome": _record("models.training_run:Outcome", "stop_reason updates mistakes loss"),
    "trace": _record(
        "models.training_run:Trace",
        "epochs rows coefs intercepts alphas losses worst_losses mistakes",
    ),
    "linear": _record("models.linear_model:LinearModel", "coef intercept activation exact"),
    "sklearn_linear": _record(
        "models.linear_model:SklearnModel", "coef intercept activation exact"
    ),
    "kernel_model": _record("models.kernel_model:KernelModel", "support dual_coef intercept exact"),
    "kernel": _record("models.kernel_model:Kernel", "function degree gamma coef0"),
    "support": _record("models.kernel_model:Support", "kernel rows vectors n_features"),
    "voted": _record("models.voted_model:VotedModel", "voters votes"),
    "kernel_voters": _record(
        "models.voted_model:KernelVoters", "support places steps ends intercepts"
    ),
}
_KINDS_OF_FORMAT_2 = {
    "units": _record("features.units:Units", "curves forest mean_squared_norm"),
    "curve": _record("features.units:Spline", "place knots"),
    "forest": _record(
        "features.units:Forest", "roots places thresholds left heights counts classes hits"
    ),
    "description": _record("models.fitted_model:Description", "bins means importances rows ids"),
    "column_bins": _record("models.fitted_model:ColumnBins", "column cuts shares centres effects"),
    "row_hashes": _record("models.fitted_model:RowHashes", "hashes counts limit checksum"),
    "choice": _record("models.fitted_model:Choice", "rows losses tuned"),
}
_KINDS_OF_SEQUENCES = {
    "sequence_model": _record(
        "models.sequence_model:SequenceModel",
        "task settings scheme templates texts keys row_sizes states weights scale outcome "
        "n_sentences n_tokens n_columns keeps_runs known_words columns",
    ),
    "scheme": _record("models.tag_scheme:Scheme", "name labels letters has_outside"),
    "corpus_columns": _record(
        "models.sequence_model:CorpusColumns", "format width word label features"
    ),
}
RECORDS = _KINDS | _KINDS_OF_FORMAT_2 | _KINDS_OF_SEQUENCES
_NAMES = {kind: name for name, (kind, _) in RECORDS.items()}

Arrays = dict[str, np.ndarray]


def encode(value: Any, path: str, arrays: Arrays) -> Any:
    """``value`` as JSON. Arrays of numbers go into ``arrays``, under their ``path``."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Fraction):
        return {"kind": "fraction", "value": str(value)}
    if kind := _NAMES.get(f"{type(value).__module__}:{type(value).__qualname__}"):
        fields = {name: getattr(value, own) for name, own in RECORDS[kind][1].items()}
        parts = {name: encode(part, f"{path}.{name}", arrays) for name, part in fields.items()}
        return {"kind": kind, **parts}
    if isinstance(value, Mapping):
        items = [
            [encode(key, path, arrays), encode(part, f"{path}.{key!r}".replace("'", ""), arrays)]
            for key, part in value.items()
        ]
        return {"kind": "dict", "items": items}
    if isinstance(value, list) and set(map(type, value)) == {str}:  # such as a text's many terms
        return value
    if isinstance(value, list | tuple):
        return [encode(part, f"{path}.{place}", arrays) for place, part in enumerate(value)]
    if isinstance(value, np.random.RandomState):
        return {"kind": "random_state", "state": encode(value.get_state(), path, arrays)}
    if is_sparse(value):
        value = value.tocsr()
        parts = encode([value.data, value.indices, value.indptr], path, arrays)
        return {"kind": "csr", "shape": [int(size) for size in value.shape], "parts": parts}
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value), path, arrays)
    raise InputError(f"A model file cannot hold {value!r} (at {path}).")


def _encode_array(array: np.ndarray, path: str, arrays: Arrays) -> Any:
    if array.dtype.kind in "biuf":
        arrays[path] = np.asarray(array, order="C")
        return {"kind": "array", "name": path}
    cells = (array if array.dtype == object else array.astype(str)).ravel().tolist()
    # The width of a text type is left out: the cells imply it.
    dtype = array.dtype.kind if array.dtype.kind in "US" else array.dtype.str
    cells = encode(cells, path, arrays)
    return {"kind": "cells", "dtype": dtype, "shape": array.shape, "cells": cells}


def decode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [decode(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    parts = {name: decode(part, arrays) for name, part in value.items() if name != "kind"}
    match value["kind"]:
        case "array":
            return arrays[parts["name"]]
        case "cells":
            return np.array(parts["cells"], parts["dtype"]).reshape(parts["shape"])
        case "fraction":
            return Fraction(*map(int, parts["value"].split("/")))
        case "dict":
            return dict(parts["items"])
        case "random_state":
            random = np.random.RandomState()
            random.set_state(tuple(parts["state"]))
            return random
        case "csr":
            matrix = csr(tuple(parts["parts"]), shape=tuple(parts["shape"]))
            check_structure(matrix)
            return matrix
        case kind:
            return _decode_record(kind, parts)


def _decode_record(name: str, parts: dict[str, Any]) -> Any:
    if name not in RECORDS:
        raise NewerPartError(f"a part of the kind {quoted(name)}")
    kind, names = resolve_name(RECORDS[name][0]), RECORDS[name][1]
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    for field, part in parts.items():
        if field not in names:
            raise NewerPartError(f"the field {quoted(field)} in its {name}")
        if not _is_of_type(part, types[names[field]]):
            raise TypeError(f"the {field} of a {name} has the wrong type")
    return kind(**{names[field]: part for field, part in parts.items()})


def _is_of_type(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, UnionType):
        return any(_is_of_type(value, choice) for choice in get_args(wanted))
    if get_origin(wanted) is list:
        (item,) = get_args(wanted)
        return isinstance(value, list) and all(_is_of_type(each, item) for each in value)
    if get_origin(wanted) is dict and isinstance(value, dict):
        return all(all(map(_is_of_type, pair, get_args(wanted))) for pair in value.items())
    if wanted is np.ndarray and is_sparse(value):  # weights after `sparsify`
        return True
    return wanted is Any or isinstance(value, get_origin(wanted) or wanted)
