"""The one way in: settings say which algorithm runs."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from rosenblatt.arrays import canonical
from rosenblatt.models.fit import Fit
from rosenblatt.progress import Progress
from rosenblatt.settings import ALGORITHMS, Settings, SklearnSettings, TextbookSettings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.epochs import Callback


def train(dataset: Dataset, settings: Settings, progress: Progress | None = None) -> Fit:
    return _solve(dataset, settings, progress or Progress())


def train_textbook(
    dataset: Dataset,
    settings: TextbookSettings,
    progress: Progress,
    callbacks: Sequence[Callback] = (),
) -> Fit:
    """``train`` for the algorithms that can show each update to ``callbacks``."""
    return _solve(dataset, settings, progress, callbacks)


def _solve(dataset: Dataset, settings: Settings, *more: Any) -> Fit:
    if not isinstance(settings, SklearnSettings):  # it takes sparse entries in their stored order
        dataset = replace(dataset, X=canonical(dataset.X))
    module = ALGORITHMS[settings.algorithm].solver_module
    return import_module(f"rosenblatt.training.solvers.{module}").solve(dataset, settings, *more)
