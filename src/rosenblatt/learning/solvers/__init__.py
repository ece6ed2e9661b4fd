"""One algorithm a file. The settings say which of them ``train`` runs."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from rosenblatt.common.arrays import canonical
from rosenblatt.common.progress import Progress
from rosenblatt.common.settings import ALGORITHMS, Settings, SklearnSettings
from rosenblatt.learning.dataset import Dataset
from rosenblatt.learning.epochs import Callback
from rosenblatt.models.training_run import Fit


def train(
    dataset: Dataset,
    settings: Settings,
    progress: Progress | None = None,
    callbacks: Sequence[Callback] = (),
) -> Fit:
    """Only the textbook's algorithms take ``callbacks``."""
    if not isinstance(settings, SklearnSettings):  # it takes sparse entries in their stored order
        dataset = replace(dataset, X=canonical(dataset.X))
    module = ALGORITHMS[settings.algorithm].solver_module
    solve = import_module(f"rosenblatt.learning.solvers.{module}").solve
    more = {"callbacks": callbacks} if callbacks else {}
    return solve(dataset, settings, progress or Progress(), **more)
