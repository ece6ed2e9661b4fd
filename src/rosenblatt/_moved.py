"""The module paths by which pickles of release 0.1 name classes that have since moved."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

#: For each old module, the new one and its classes.
_MOVES = {
    "data": ("io", ""),
    "data.encoder": ("preprocessing.encoder", "Encoder"),
    "data.features": ("preprocessing.features", "CategoryFeature DateFeature NumberFeature"),
    "data.schema": ("io.schema", "Schema"),
    "data.wide": ("preprocessing.sparse_features", "BlockFeature HashedTextFeature TextFeature"),
    "models.saved": ("models.fitted", "TableLayout"),
}
_RENAMED_FIELDS = {"BlockFeature": {"width": "n_features"}}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        home, classes = _MOVES[self.__name__.removeprefix("rosenblatt.")]
        if name not in classes.split():
            raise AttributeError(name)
        kind = getattr(import_module(f"rosenblatt.{home}"), name)

        def restore(record: Any, state: dict[str, Any]) -> None:
            renamed = _RENAMED_FIELDS.get(name, {})
            object.__setattr__(record, "__class__", kind)
            vars(record).update({renamed.get(field, field): state[field] for field in state})
            if name == "TableLayout":
                migration = import_module("rosenblatt.models.migration")
                vars(record)["encoder"] = migration.with_decimal_marks(record.encoder)

        return type(name, (kind,), {"__setstate__": restore})


def register() -> None:
    for name in _MOVES:
        sys.modules.setdefault(f"rosenblatt.{name}", _OldModule(f"rosenblatt.{name}"))
