"""The perceptron: exact for students, one command for analysts, fast for engineers."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt.api import evaluate, exercise, load, save, to_onnx, to_sql, train
    from rosenblatt.estimators.averaged import AveragedPerceptron
    from rosenblatt.estimators.perceptron import Perceptron
    from rosenblatt.estimators.sequence import Segmenter, SequencePerceptron, Tagger
    from rosenblatt.estimators.table import TableClassifier
    from rosenblatt.estimators.table_regressor import TableRegressor
    from rosenblatt.estimators.textbook import DeltaRulePerceptron, DualPerceptron, PrimalPerceptron
    from rosenblatt.separability import check_separability

__version__ = "0.3.0"

# The module of each public name. It loads on first use, as scikit-learn takes a second to import.
_HOMES = {
    "AveragedPerceptron": "estimators.averaged",
    "DeltaRulePerceptron": "estimators.textbook",
    "DualPerceptron": "estimators.textbook",
    "Perceptron": "estimators.perceptron",
    "PrimalPerceptron": "estimators.textbook",
    "Segmenter": "estimators.sequence",
    "SequencePerceptron": "estimators.sequence",
    "TableClassifier": "estimators.table",
    "TableRegressor": "estimators.table_regressor",
    "Tagger": "estimators.sequence",
    "check_separability": "separability",
    "evaluate": "api",
    "exercise": "api",
    "load": "api",
    "save": "api",
    "to_onnx": "api",
    "to_sql": "api",
    "train": "api",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return import_module(f"rosenblatt.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rosenblatt' has no attribute {name!r}")
    home = import_module(f"rosenblatt.{_HOMES[name]}")
    return getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _OldModuleFinder:
    """Finds the modules that old pickles name. Python asks it only when no real module exists."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("rosenblatt."):
            return None
        migration = import_module("rosenblatt.models.migration")
        return migration.old_module_spec(name)


sys.meta_path.append(_OldModuleFinder())
