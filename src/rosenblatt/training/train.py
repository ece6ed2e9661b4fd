"""The one way in: settings say which algorithm runs."""

from dataclasses import replace

from rosenblatt.data.arrays import canonical
from rosenblatt.models.fit import Fit
from rosenblatt.settings import AveragedSettings, Settings, SklearnSettings, TextbookSettings
from rosenblatt.training.averaged import train_averaged
from rosenblatt.training.compatible import train_compatible
from rosenblatt.training.problem import Problem
from rosenblatt.training.progress import Progress
from rosenblatt.training.textbook import train_textbook


def train(problem: Problem, settings: Settings, progress: Progress | None = None) -> Fit:
    progress = progress or Progress()
    if isinstance(settings, SklearnSettings):  # it takes sparse entries in their stored order
        return train_compatible(problem, settings, progress)
    problem = replace(problem, X=canonical(problem.X))
    if isinstance(settings, AveragedSettings):
        return train_averaged(problem, settings, progress)
    assert isinstance(settings, TextbookSettings)
    return train_textbook(problem, settings, progress)
