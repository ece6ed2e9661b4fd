"""The one way in: settings say which algorithm runs."""

from dataclasses import replace

from rosenblatt.arrays import canonical
from rosenblatt.models.fit import Fit
from rosenblatt.progress import Progress
from rosenblatt.settings import AveragedSettings, Settings, SklearnSettings, TextbookSettings
from rosenblatt.training.dataset import Dataset
from rosenblatt.training.solvers.averaged import train_averaged
from rosenblatt.training.solvers.sklearn import train_compatible
from rosenblatt.training.solvers.textbook import train_textbook


def train(dataset: Dataset, settings: Settings, progress: Progress | None = None) -> Fit:
    progress = progress or Progress()
    if isinstance(settings, SklearnSettings):  # it takes sparse entries in their stored order
        return train_compatible(dataset, settings, progress)
    dataset = replace(dataset, X=canonical(dataset.X))
    if isinstance(settings, AveragedSettings):
        return train_averaged(dataset, settings, progress)
    assert isinstance(settings, TextbookSettings)
    return train_textbook(dataset, settings, progress)
