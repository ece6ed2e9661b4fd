"""A saved model as JSON plus named arrays, and back. Only the kinds listed here are ever built."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np
from scipy import sparse

from rosenblatt.data.arrays import check_structure
from rosenblatt.data.encoder import Encoder
from rosenblatt.data.features import CategoryFeature, DateFeature, NumberFeature
from rosenblatt.data.schema import Schema
from rosenblatt.data.wide import BlockFeature, HashedTextFeature, TextFeature
from rosenblatt.errors import InputError
from rosenblatt.models.fit import Fit, Outcome
from rosenblatt.models.kernel import Kernel, KernelModel, Support
from rosenblatt.models.linear import LinearModel, SklearnModel
from rosenblatt.models.saved import SavedModel, TableLayout
from rosenblatt.models.trace import Trace
from rosenblatt.models.voted import KernelVoters, VotedModel

# These names, and the classes' field names, are the file format. A new field needs a default.
_KINDS: dict[str, type] = {
    "model": SavedModel,
    "table": TableLayout,
    "encoder": Encoder,
    "schema": Schema,
    "number_feature": NumberFeature,
    "date_feature": DateFeature,
    "category_feature": CategoryFeature,
    "text_feature": TextFeature,
    "hashed_text_feature": HashedTextFeature,
    "block_feature": BlockFeature,
    "fit": Fit,
    "outcome": Outcome,
    "trace": Trace,
    "linear": LinearModel,
    "sklearn_linear": SklearnModel,
    "kernel_model": KernelModel,
    "kernel": Kernel,
    "support": Support,
    "voted": VotedModel,
    "kernel_voters": KernelVoters,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}

Arrays = dict[str, np.ndarray]


def encode(value: Any, path: str, arrays: Arrays) -> Any:
    """``value`` as JSON. Arrays of numbers go into ``arrays``, under their ``path``."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Fraction):
        return {"kind": "fraction", "value": str(value)}
    if type(value) in _NAMES:
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        parts = {name: encode(part, f"{path}.{name}", arrays) for name, part in fields.items()}
        return {"kind": _NAMES[type(value)], **parts}
    if isinstance(value, Mapping):
        items = [
            [encode(key, path, arrays), encode(part, f"{path}.{key!r}".replace("'", ""), arrays)]
            for key, part in value.items()
        ]
        return {"kind": "dict", "items": items}
    if isinstance(value, list | tuple):
        return [encode(part, f"{path}.{place}", arrays) for place, part in enumerate(value)]
    if isinstance(value, np.random.RandomState):
        return {"kind": "random_state", "state": encode(value.get_state(), path, arrays)}
    if sparse.issparse(value):
        value = value.tocsr()
        parts = encode([value.data, value.indices, value.indptr], path, arrays)
        return {"kind": "csr", "shape": [int(size) for size in value.shape], "parts": parts}
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value), path, arrays)
    raise InputError(f"A model file cannot hold {value!r} (at {path}).")


def _encode_array(array: np.ndarray, path: str, arrays: Arrays) -> Any:
    if array.dtype.kind in "biuf":
        arrays[path] = np.array(array, order="C")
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
            matrix = sparse.csr_array(tuple(parts["parts"]), shape=tuple(parts["shape"]))
            check_structure(matrix)
            return matrix
        case kind:
            for field in dataclasses.fields(_KINDS[kind]):
                if field.name in parts and not _is_of_type(parts[field.name], field.type):
                    raise TypeError(f"the {field.name} of a {kind} has the wrong type")
            return _KINDS[kind](**parts)


def _is_of_type(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, UnionType):
        return any(_is_of_type(value, choice) for choice in get_args(wanted))
    if get_origin(wanted) is list:
        (item,) = get_args(wanted)
        return isinstance(value, list) and all(_is_of_type(each, item) for each in value)
    if wanted is np.ndarray and sparse.issparse(value):  # weights after `sparsify`
        return True
    return wanted is Any or isinstance(value, get_origin(wanted) or wanted)
