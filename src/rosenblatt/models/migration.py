"""Opening what earlier releases stored: model files of an older format, and their pickles.

Releases 0.1 and 0.2 pickled their private classes by name, and those modules are gone. When pickle
asks for one, it gets a stand-in. That reads each object as a plain record of the model file, which
then goes through the codec and through ``migrated``, as it would from a file.
"""

import re
from dataclasses import replace
from functools import cache, partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import rosenblatt
from rosenblatt.models.codec import (
    build_record,
    entry_of,
    from_plain,
    kind_of,
    record_class,
    to_plain,
)

if TYPE_CHECKING:
    from rosenblatt.features.encoder import Encoder

Part = TypeVar("Part")

_OLD_INTERVAL = re.compile(r"^\{'left': ([-+\d.einf]+), 'right': ([-+\d.einf]+)\}$")

# A pickle of a later release than those two names only its estimator's class. So these tables
# change only when an estimator's module goes, or when one of _OTHER_CLASSES moves.

#: The modules that old pickles name, each with the format of the records in it. A module that both
#: releases had holds records that the two formats share. One that still exists is used as it is.
_OLD_MODULES = {
    "data": 1,
    "data.encoder": 1,
    "data.features": 1,
    "data.schema": 1,
    "data.wide": 1,
    "models.saved": 1,
    "estimators.averaged": 2,
    "estimators.delta": 2,
    "estimators.dual": 2,
    "estimators.perceptron": 2,
    "estimators.primal": 2,
    "estimators.sequence": 2,
    "estimators.table": 2,
    "estimators.textbook": 2,
    "io.schema": 2,
    "messages": 2,
    "models.description": 2,
    "models.fit": 2,
    "models.fitted": 2,
    "models.kernel": 2,
    "models.linear": 2,
    "models.scheme": 2,
    "models.sequence": 2,
    "models.trace": 2,
    "models.voted": 2,
    "preprocessing": 2,
    "preprocessing.encoder": 2,
    "preprocessing.features": 2,
    "preprocessing.sparse_features": 2,
    "preprocessing.units": 2,
    "separability.result": 2,
}

#: For each old class that was a part of a model, its kind of record in the model file.
_RECORD_KINDS = {
    "BlockFeature": "block_feature",
    "CategoryFeature": "category_feature",
    "Choice": "choice",
    "ColumnBins": "column_bins",
    "CorpusColumns": "corpus_columns",
    "Curve": "curve",
    "DateFeature": "date_feature",
    "Description": "description",
    "Encoder": "encoder",
    "Fit": "fit",
    "Forest": "forest",
    "HashedTextFeature": "hashed_text_feature",
    "Kernel": "kernel",
    "KernelModel": "kernel_model",
    "KernelVoters": "kernel_voters",
    "LinearModel": "linear",
    "NumberFeature": "number_feature",
    "Outcome": "outcome",
    "RowHashes": "row_hashes",
    "Schema": "schema",
    "Scheme": "scheme",
    "SequenceModel": "sequence_model",
    "SklearnModel": "sklearn_linear",
    "Support": "support",
    "TableLayout": "table",
    "TextFeature": "text_feature",
    "Trace": "trace",
    "Units": "units",
    "VotedModel": "voted",
}

#: The old attributes that have another name in the model file, by the kind of their record.
_FIELDS_IN_FILE = {("block_feature", "n_features"): "width"}

#: Where the old classes that are neither records nor estimators are now.
_OTHER_CLASSES = {
    "Caution": "rosenblatt.common.messages:Caution",
    "Location": "rosenblatt.common.messages:Location",
    "Message": "rosenblatt.common.messages:Message",
    "Option": "rosenblatt.common.messages:Option",
    "Separability": "rosenblatt.separability:Separability",
    "Step": "rosenblatt.models.training_run:Step",
    "Witness": "rosenblatt.separability:Witness",
}


def migrated(part: Part, version: int) -> Part:
    """A model, or a part of one, brought up from the format ``version`` to the current one."""
    record: Any = part
    if version < 3 and kind_of(record) == "model":
        return replace(record, table=migrated(record.table, version))
    if version < 3 and kind_of(record) == "table":
        encoder = _with_decimal_marks(record.encoder) if version == 1 else record.encoder
        return replace(record, encoder=_with_plain_intervals(encoder))
    return part


def _with_plain_intervals(encoder: "Encoder") -> "Encoder":
    """Before format 3 a level of ``pandas.cut`` was spelt as a dict. Frames now spell it (0, 1]."""
    features = list(encoder.narrow)
    for place, feature in enumerate(features):
        if kind_of(feature) == "category_feature":
            record = to_plain(feature)
            assert isinstance(record, dict)
            record["levels"] = [_OLD_INTERVAL.sub(r"(\1, \2]", level) for level in record["levels"]]
            features[place] = from_plain(record)
    return replace(encoder, narrow=features)


def _with_decimal_marks(encoder: "Encoder") -> "Encoder":
    """Format 1 stored a decimal mark only for the columns that showed one. The others share it."""
    number_feature = record_class("number_feature")
    features: list[Any] = list(encoder.narrow)
    places = [place for place, feature in enumerate(features) if type(feature) is number_feature]
    marks = {features[place].decimal for place in places} - {None}
    if len(marks) != 1:
        return encoder
    mark = marks.pop()
    for place in places:
        features[place] = replace(features[place], decimal=mark)
    return replace(encoder, narrow=features)


def old_module_spec(name: str) -> ModuleSpec | None:
    """How to import a stand-in for the module ``name``, or None if no old pickle names it."""
    if name.removeprefix("rosenblatt.") not in _OLD_MODULES:
        return None
    return ModuleSpec(name, _OldModuleLoader(), is_package=True)


class _OldModuleLoader(Loader):
    """Makes an empty module, which looks a class up only when pickle asks for it."""

    def exec_module(self, module: ModuleType) -> None:
        version = _OLD_MODULES[module.__name__.removeprefix("rosenblatt.")]
        vars(module)["__getattr__"] = partial(_old_class, version)


def _old_class(version: int, name: str) -> type:
    """The class that takes the place of the old class ``name``."""
    if name in _RECORD_KINDS:
        return _record_reader(_RECORD_KINDS[name], version)
    if name in _OTHER_CLASSES:
        return resolve_name(_OTHER_CLASSES[name])
    if name in rosenblatt.__all__:
        return getattr(rosenblatt, name)
    raise AttributeError(f"No release of rosenblatt pickled a class named {name!r}.")


@cache
def _record_reader(kind: str, version: int) -> type:
    """A class whose objects turn into today's record of this kind when pickle fills them."""
    current_class = record_class(kind)

    def set_state(blank: object, attributes: dict[str, object]) -> None:
        record = migrated(build_record(kind, _stored_fields(kind, attributes)), version)
        # Pickle keeps the object that it has made, so that object must become the record.
        object.__setattr__(blank, "__class__", current_class)
        vars(blank).update(vars(record))

    return type(current_class.__name__, (current_class,), {"__setstate__": set_state})


def _stored_fields(kind: str, attributes: dict[str, object]) -> dict[str, object]:
    """An old object's attributes as a model file would hold them, without its cached values."""
    _, known_fields = entry_of(kind)
    fields = {}
    for attribute, value in attributes.items():
        field = _FIELDS_IN_FILE.get((kind, attribute), attribute)
        if field in known_fields:
            fields[field] = value
    return fields
