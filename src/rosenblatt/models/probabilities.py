"""From the scores of a logistic model to probabilities, with a column a class."""

import numpy as np

from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """``scores`` has one column for two classes.

    >>> np.exp(log_probabilities(np.log([[3.0]]))).round(2).tolist()
    [[0.25, 0.75]]
    """
    if scores.shape[1] == 1:
        return -np.logaddexp(0, scores * [1, -1])
    behind = scores - scores.max(axis=1, keepdims=True)
    return behind - np.log(np.cumsum(np.exp(behind), axis=1)[:, -1:])  # in order, in any layout


def probabilities(scores: np.ndarray) -> np.ndarray:
    return np.exp(log_probabilities(scores))


def log_odds(logs: np.ndarray) -> np.ndarray:
    """From the logarithms of probabilities, each class's score against all the others."""
    return logs - np.log(np.maximum(-np.expm1(logs), np.finfo(float).tiny))


def no_probabilities(job: str) -> InputError:
    remedy = hint(
        "Train with no {algorithm}, or with {algorithm='averaged'} {activation='logistic'}."
    )
    return InputError(job, " needs probabilities, and this model has none. ", remedy)
