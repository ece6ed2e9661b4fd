"""A model's parts as plain records, and back. Only the kinds that are listed here are ever built.

``encode`` and ``decode`` serve the model file, which holds JSON and named arrays. ``to_plain`` and
``from_plain`` serve pickles: they give the same records, and leave all other values to pickle.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from rosenblatt.common.arrays import Matrix, check_structure, csr, is_sparse
from rosenblatt.common.messages import Message, quoted
from rosenblatt.errors import InputError

#: The arrays of a model file, by name.
Arrays = dict[str, np.ndarray]
#: A kind of record: its class's path, and the attribute that holds each stored field.
Entry = tuple[str, dict[str, str]]


class NewerPartError(LookupError):
    """A record or a field that only a later release can have written."""


def _record(path: str, fields: str, **renamed: str) -> Entry:
    """An entry of the tables below.

    The class is imported only for a file that has it, so a tagger never pays for importing Arrow.
    """
    attributes = {field: renamed.get(field, field) for field in fields.split()}
    return f"rosenblatt.{path}", attributes


# These tables are the file format, together with the ``stored`` of each column type's features.
# A new field needs a default. When an attribute is renamed, its field keeps the old name here.
_KINDS = {
    "model": _record(
        "models.fitted_model:FittedModel",
        "algorithm settings classes fit feature_names table positive threshold default_positive "
        "quantity",
    ),
    "table": _record(
        "models.fitted_model:TableLayout", "encoder options units description choice steering"
    ),
    "encoder": _record("features.encoder:Encoder", "schema narrow wide"),
    "schema": _record("io.table:Schema", "header used label named separator weight"),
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
    "units": _record("features.units:Units", "curves forest mean_squared_norm crosses"),
    "curve": _record("features.units:Spline", "place knots"),
    "forest": _record(
        "features.units:Forest", "roots places thresholds left heights counts classes hits"
    ),
    "description": _record("models.fitted_model:Description", "bins means importances rows ids"),
    "column_bins": _record(
        "models.fitted_model:ColumnBins", "column cuts shares centres effects place"
    ),
    "row_hashes": _record("models.fitted_model:RowHashes", "hashes counts limit checksum"),
    "choice": _record("models.fitted_model:Choice", "rows losses tuned"),
}
_KINDS_OF_FORMAT_3 = {
    "quantity": _record("models.quantity:Quantity", "form stops_at_zero intervals"),
    "quantity_format": _record(
        "features.quantities:QuantityFormat", "decimal unit sentinels low_limit high_limit"
    ),
    "intervals": _record("models.quantity:Intervals", "spreads ratios shares"),
    "steering": _record("features.steering:Steering", "directions max_rules"),
    "cross": _record("features.crosses:Cross", "places values heights commonness"),
    "spread": _record("models.quantity:Spread", "start stop knots factors"),
}
_KINDS_OF_SEQUENCES = {
    "sequence_model": _record(
        "models.sequence_model:SequenceModel",
        "task settings scheme templates texts keys row_sizes states weights scale outcome "
        "n_sentences n_tokens n_columns keeps_runs known_words columns cutting folds_width "
        "vocabulary has_numeric_tags",
    ),
    "scheme": _record("models.tag_scheme:Scheme", "name labels letters has_outside"),
    "corpus_columns": _record(
        "models.sequence_model:CorpusColumns", "format width word label features word_key label_key"
    ),
}
_KINDS_OF_RUNNING_TEXT = {
    "cutting": _record(
        "models.sequence_model:Cutting", "words word_model inner_cuts sentence_model"
    ),
}
RECORDS = (
    _KINDS | _KINDS_OF_FORMAT_2 | _KINDS_OF_FORMAT_3 | _KINDS_OF_SEQUENCES | _KINDS_OF_RUNNING_TEXT
)
_KIND_OF_PATH = {path: kind for kind, (path, _) in RECORDS.items()}


@cache
def column_records() -> dict[str, Entry]:
    """The entries for the column types' features, which each declare their own stored fields."""
    # This imports Arrow, which a tagger can do without.
    from rosenblatt.features.columns import feature_classes

    entries = {}
    for feature_class in feature_classes():
        stored = feature_class.stored
        attributes = {field: stored.renamed.get(field, field) for field in stored.fields}
        entries[stored.kind] = (_path_of(feature_class), attributes)
    return entries


def entry_of(kind: str) -> Entry:
    """The entry for a kind of record."""
    entry = RECORDS.get(kind) or column_records().get(kind)
    if entry is None:
        raise NewerPartError(f"a part of the kind {quoted(kind)}")
    return entry


def _path_of(record_type: type) -> str:
    return f"{record_type.__module__}:{record_type.__qualname__}"


def kind_of(value: object) -> str | None:
    """The kind of record that ``value`` is, or None if it is no record."""
    path = _path_of(type(value))
    if path.startswith("rosenblatt.features.columns."):
        kinds = {own_path: kind for kind, (own_path, _) in column_records().items()}
        return kinds.get(path)
    return _KIND_OF_PATH.get(path)


@cache
def record_class(kind: str) -> type:
    """The class of a kind of record."""
    path, _ = entry_of(kind)
    return resolve_name(path)


def build_record(kind: str, fields: dict[str, object]) -> object:
    """Make a record from its fields, named as they are in the file."""
    _check_known(kind, fields)
    _, attributes = entry_of(kind)
    arguments = {attributes[field]: value for field, value in fields.items()}
    return record_class(kind)(**arguments)


def _fields_of(record: object, kind: str) -> dict[str, object]:
    """A record's fields, named as they are in the file."""
    _, attributes = entry_of(kind)
    return {field: getattr(record, attribute) for field, attribute in attributes.items()}


def _check_known(kind: str, fields: dict[str, object]) -> None:
    _, attributes = entry_of(kind)
    for field in fields:
        if field not in attributes:
            raise NewerPartError(f"the field {quoted(field)} in its {kind}")


def _is_list_of_text(value: object) -> bool:
    """Such a list can be passed on whole, which saves time where it has a text's many terms."""
    return isinstance(value, list) and set(map(type, value)) == {str}


def encode(value: object, path: str, arrays: Arrays) -> object:
    """``value`` as JSON. Arrays of numbers go into ``arrays``, named by their ``path``."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str) or _is_list_of_text(value):
        return value
    if isinstance(value, Fraction):
        return {"kind": "fraction", "value": str(value)}
    kind = kind_of(value)
    if kind:
        return _encode_record(value, kind, path, arrays)
    if isinstance(value, Mapping):
        return _encode_mapping(value, path, arrays)
    if isinstance(value, list | tuple):
        return [encode(part, f"{path}.{place}", arrays) for place, part in enumerate(value)]
    if isinstance(value, np.random.RandomState):
        return {"kind": "random_state", "state": encode(value.get_state(), path, arrays)}
    if is_sparse(value):
        return _encode_sparse(value, path, arrays)
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value), path, arrays)
    raise InputError(f"A model file cannot hold {value!r} (at {path}).")


def _encode_record(record: object, kind: str, path: str, arrays: Arrays) -> object:
    encoded: dict[str, object] = {"kind": kind}
    for field, value in _fields_of(record, kind).items():
        encoded[field] = encode(value, f"{path}.{field}", arrays)
    return encoded


def _encode_mapping(mapping: Mapping[object, object], path: str, arrays: Arrays) -> object:
    """As a list of pairs, since the keys of a JSON object can only be text."""
    items = []
    for key, value in mapping.items():
        value_path = f"{path}.{key!r}".replace("'", "")
        items.append([encode(key, path, arrays), encode(value, value_path, arrays)])
    return {"kind": "dict", "items": items}


def _encode_sparse(matrix: Matrix, path: str, arrays: Arrays) -> object:
    matrix = matrix.tocsr()
    shape = [int(size) for size in matrix.shape]
    parts = encode([matrix.data, matrix.indices, matrix.indptr], path, arrays)
    return {"kind": "csr", "shape": shape, "parts": parts}


def _encode_array(array: np.ndarray, path: str, arrays: Arrays) -> object:
    """Numbers become a named array. Text and fractions stay in the JSON, cell by cell."""
    if array.dtype.kind in "biuf":
        arrays[path] = np.asarray(array, order="C")
        return {"kind": "array", "name": path}
    # The width of a text type is left out, because the cells imply it.
    dtype = array.dtype.kind if array.dtype.kind in "US" else array.dtype.str
    if array.dtype != object:
        array = array.astype(str)
    cells = encode(array.ravel().tolist(), path, arrays)
    return {"kind": "cells", "dtype": dtype, "shape": array.shape, "cells": cells}


def decode(value: object, arrays: Arrays) -> Any:
    """The reverse of ``encode``. It checks each field's type, since a file may hold anything."""
    if isinstance(value, list):
        return [decode(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    fields = {name: decode(part, arrays) for name, part in value.items() if name != "kind"}
    match value["kind"]:
        case "array":
            return arrays[fields["name"]]
        case "cells":
            return np.array(fields["cells"], fields["dtype"]).reshape(fields["shape"])
        case "fraction":
            return Fraction(*map(int, fields["value"].split("/")))
        case "dict":
            return dict(fields["items"])
        case "random_state":
            random = np.random.RandomState()
            random.set_state(tuple(fields["state"]))
            return random
        case "csr":
            matrix = csr(tuple(fields["parts"]), shape=tuple(fields["shape"]))
            check_structure(matrix)
            return matrix
        case kind:
            _check_known(kind, fields)
            _check_types(kind, fields)
            return build_record(kind, fields)


def _check_types(kind: str, fields: dict[str, object]) -> None:
    """Compare each field with the annotation of its attribute."""
    _, attributes = entry_of(kind)
    annotations = _annotations_of(kind)
    for field, value in fields.items():
        if not _is_of_type(value, annotations[attributes[field]]):
            raise TypeError(f"the {field} of a {kind} has the wrong type")


@cache
def _annotations_of(kind: str) -> dict[str, object]:
    """The type of each attribute, even where it is written as text because it is defined later."""
    return get_type_hints(record_class(kind))


def _is_of_type(value: object, wanted: Any) -> bool:
    origin = get_origin(wanted)
    if origin in (UnionType, Union):
        return any(_is_of_type(value, choice) for choice in get_args(wanted))
    if origin is list:
        (item_type,) = get_args(wanted)
        return isinstance(value, list) and all(_is_of_type(item, item_type) for item in value)
    if origin is dict and isinstance(value, dict):
        key_type, item_type = get_args(wanted)
        keys_fit = all(_is_of_type(key, key_type) for key in value)
        return keys_fit and all(_is_of_type(item, item_type) for item in value.values())
    if wanted is np.ndarray and is_sparse(value):
        # Weights are sparse after `sparsify`.
        return True
    return wanted is Any or isinstance(value, origin or wanted)


def to_plain(value: object) -> object:
    """``value`` with a dict in place of each record. Its arrays and callables are not copied."""
    kind = kind_of(value)
    if kind:
        fields = {field: to_plain(part) for field, part in _fields_of(value, kind).items()}
        return {"kind": kind, **fields}
    if type(value) is dict:
        return {"kind": "dict", "items": [[key, to_plain(part)] for key, part in value.items()]}
    if type(value) is list and not _is_list_of_text(value):
        return [to_plain(part) for part in value]
    if isinstance(value, Message):
        return str(value)
    return value


def from_plain(value: object) -> Any:
    """The reverse of ``to_plain``."""
    if type(value) is list and not _is_list_of_text(value):
        return [from_plain(part) for part in value]
    if type(value) is not dict:
        return value
    if value["kind"] == "dict":
        return {key: from_plain(part) for key, part in value["items"]}
    fields = {field: from_plain(part) for field, part in value.items() if field != "kind"}
    return build_record(value["kind"], fields)
