"""The estimator behind each algorithm's name."""

from rosenblatt.estimators.averaged import AveragedPerceptron
from rosenblatt.estimators.base import BasePerceptron
from rosenblatt.estimators.delta import DeltaRulePerceptron
from rosenblatt.estimators.dual import DualPerceptron
from rosenblatt.estimators.perceptron import Perceptron
from rosenblatt.estimators.primal import PrimalPerceptron

ESTIMATORS: dict[str, type[BasePerceptron]] = {
    "averaged": AveragedPerceptron,
    "primal": PrimalPerceptron,
    "dual": DualPerceptron,
    "delta": DeltaRulePerceptron,
    "sklearn": Perceptron,
}
