"""The perceptron: exact for students, one command for analysts, fast for engineers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rosenblatt import _moved

__version__ = "0.2.0"

_moved.register()

# Names load on first use, because importing scikit-learn takes over a second.
_HOMES = {
    "AveragedPerceptron": "estimators.averaged",
    "DeltaRulePerceptron": "estimators.delta",
    "DualPerceptron": "estimators.dual",
    "Perceptron": "estimators.perceptron",
    "PrimalPerceptron": "estimators.primal",
    "Segmenter": "estimators.sequence",
    "SequencePerceptron": "estimators.sequence",
    "TableClassifier": "estimators.table",
    "Tagger": "estimators.sequence",
    "check_separability": "separability",
    "evaluate": "api",
    "load": "api",
    "save": "api",
    "to_onnx": "api",
    "train": "api",
}

__all__ = list(_HOMES)

if TYPE_CHECKING:
    from rosenblatt.api import evaluate, load, save, to_onnx, train
    from rosenblatt.estimators.averaged import AveragedPerceptron
    from rosenblatt.estimators.delta import DeltaRulePerceptron
    from rosenblatt.estimators.dual import DualPerceptron
    from rosenblatt.estimators.perceptron import Perceptron
    from rosenblatt.estimators.primal import PrimalPerceptron
    from rosenblatt.estimators.sequence import Segmenter, SequencePerceptron, Tagger
    from rosenblatt.estimators.table import TableClassifier
    from rosenblatt.separability import check_separability


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return import_module(f"rosenblatt.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rosenblatt' has no attribute {name!r}")
    return getattr(import_module(f"rosenblatt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
