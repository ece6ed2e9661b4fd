"""``save`` and ``load``."""

from os import PathLike
from pathlib import Path
from typing import Any

from rosenblatt.errors import InputError
from rosenblatt.estimators.base import BasePerceptron
from rosenblatt.estimators.kinds import ESTIMATORS
from rosenblatt.estimators.table import TableClassifier
from rosenblatt.models.file import assembling, read_model, write_model


def save(estimator: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to a model file, which holds no code and no pickle.

    If anything fails, a file that was already at ``path`` stays as it was.
    """
    if not isinstance(estimator, BasePerceptron | TableClassifier):
        raise InputError(f"save takes a rosenblatt estimator, not a {type(estimator).__name__}.")
    write_model(estimator._to_saved(), Path(path))


def load(path: str | PathLike[str]) -> Any:
    """Read a model file. One from ``rosenblatt train`` gives a ``TableClassifier``.

    >>> import tempfile, rosenblatt
    >>> model = rosenblatt.PrimalPerceptron().fit([[1], [2]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/tiny.model")
    ...     load(f"{folder}/tiny.model").predict([[5]]).tolist()
    ['yes']
    """
    saved = read_model(Path(path))
    kind = TableClassifier if saved.table else ESTIMATORS[saved.algorithm]
    with assembling(Path(path)):
        return kind._from_saved(saved)
