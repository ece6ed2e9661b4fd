"""What a tagger has learnt, by name."""

import numpy as np

from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.sequence.features import Features


def state_names(model: SequenceModel) -> list[str]:
    return ["-".join(filter(None, state)) for state in model.scheme.states]


def strongest_features(model: SequenceModel, top: int) -> dict[str, list[tuple[str, float]]]:
    """For each state, the features that speak most for it."""
    features, names = Features.of_model(model), state_names(model)
    rows, found = model.dense()[len(names) + 2 :], {}
    unit = "character" if model.task == "segmenter" else "word"
    for name, weights in zip(names, rows.T, strict=True):
        best = np.flatnonzero(weights > 0)
        best = best[np.argsort(-weights[best], kind="stable")[:top]]
        found[name] = [(features.name(model.keys.item(k), unit), weights.item(k)) for k in best]
    return found


def transitions(model: SequenceModel) -> list[tuple[str | None, str | None, float]]:
    """Every step that may be taken, and its weight. None is the sentence's start, or its end."""
    names = state_names(model)
    *steps, ends = model.dense()[: len(names) + 2].tolist()
    each = [
        (a, b, w)
        for a, row in zip([*names, None], steps, strict=True)
        for b, w in zip(names, row, strict=True)
    ]
    return [
        step
        for step in [*each, *zip(names, [None] * len(names), ends, strict=True)]
        if step[2] > -np.inf
    ]
