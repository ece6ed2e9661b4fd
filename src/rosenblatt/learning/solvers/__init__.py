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
    """Fit with the algorithm of these settings. Only the textbook's take ``callbacks``."""
    # scikit-learn adds up sparse entries in their stored order, so its solver must too.
    if not isinstance(settings, SklearnSettings):
        dataset = replace(dataset, X=canonical(dataset.X))
    progress = progress or Progress()
    module_name = ALGORITHMS[settings.algorithm].solver_module
    solver_module = import_module(f"rosenblatt.learning.solvers.{module_name}")
    if callbacks:
        return solver_module.solve(dataset, settings, progress, callbacks=callbacks)
    return solver_module.solve(dataset, settings, progress)
