"""What ``train-tagger`` has to say, and ``evaluate`` and ``inspect`` of its models."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.common.messages import counted, listed, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent, signed
from rosenblatt.models.base import FORMAT_VERSION
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.models.training_run import STOP_REASONS
from rosenblatt.tagging.features import Features
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.verbs import TaggerResult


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


_MAX_LABELS = 60
_FOLLOWERS = 3


def _model_rows(model: SequenceModel) -> list[list[str]]:
    scheme, outcome = model.scheme, model.outcome
    tags = counted(len(scheme.labels), "tag")
    if scheme.marks_spans:
        tags = f"spans in {scheme.name}, of {counted(len(scheme.labels), 'type')}"
    tags += f": {listed(scheme.labels, 8)}" * any(scheme.labels)
    why = STOP_REASONS[outcome.stop_reason] + ", as is normal when averaging" * (
        outcome.stop_reason == "max_iter"
    )
    work = f"{counted(outcome.epochs, 'epoch')}, {counted(outcome.updates, 'update')}"
    return [
        ["Task", "cutting text into words"] if model.task == "segmenter" else ["Tags", tags],
        ["Training", f"structured perceptron, {work}; {counted(len(model.keys), 'feature')} kept"],
        ["Stopped", f"{outcome.stop_reason}: {why}"],
    ]


def _score_rows(scores: TagScores) -> list[list[str]]:
    size = f"{counted(scores.sentences, 'sentence')}, {counted(scores.tokens, 'token')}"
    of = "characters' places in their words" if scores.is_of_words else "tokens"
    rows = [["Tested on", size], ["Accuracy", f"{percent(scores.accuracy)} of the {of}"]]
    if scores.marks_spans:
        precision, recall, f1 = map(percent, scores.ratios().values())
        whole = "words" if scores.is_of_words else "spans"
        rows.append(["F1", f"{f1} on whole {whole}; precision {precision}, recall {recall}"])
    return rows


def _label_table(scores: TagScores) -> list[Block]:
    labels = sorted(label for label, _ in (scores.true + scores.found).most_common(_MAX_LABELS))
    rows = [
        [shortened(k), *map(percent, scores.ratios(k).values()), f"{scores.true[k]:,}"]
        for k in labels
    ]
    names = ("type", "spans") if scores.marks_spans else ("tag", "tokens")
    table = TextTable([[names[0], "precision", "recall", "F1", names[1]], *rows], "<", True)
    return ["", table] if len(labels) > 1 else []


class TaggerTrainingReport(Report):
    def __init__(self, result: TaggerResult, notes: list[str]) -> None:
        self._result, self.notes = result, notes

    def to_dict(self) -> dict[str, Any]:
        result, outcome = self._result, self._result.model.outcome
        return {
            "sentences": result.sentences,
            "tokens": result.tokens,
            "tags": result.tags,
            "epochs": outcome.epochs,
            "updates": outcome.updates,
            "stop_reason": outcome.stop_reason,
            "test_accuracy": result.test and result.test.accuracy,
            "test_f1": result.test and result.test.f1,
        }

    def _blocks(self) -> Iterator[Block]:
        result, test = self._result, self._result.test
        size = f"{counted(result.sentences, 'sentence')}, {counted(result.tokens, 'token')}"
        yield TextTable(
            [["Data", size], *_model_rows(result.model), *(_score_rows(test) if test else [])]
        )
        yield from _label_table(test) if test else []


class TaggingReport(Report):
    def __init__(self, scores: TagScores, notes: list[str]) -> None:
        self._scores, self.notes = scores, notes

    def to_dict(self) -> dict[str, Any]:
        scores = self._scores
        whole = scores.ratios() if scores.marks_spans else dict.fromkeys(scores.ratios())
        labels = sorted(scores.true | scores.found)
        each = {label: scores.ratios(label) | {"support": scores.true[label]} for label in labels}
        sizes = {"sentences": scores.sentences, "tokens": scores.tokens}
        return sizes | {"accuracy": scores.accuracy, **whole, "per_class": each}

    def _blocks(self) -> Iterator[Block]:
        yield TextTable(_score_rows(self._scores))
        yield from _label_table(self._scores)


class TaggerSummary(Report):
    def __init__(self, model: SequenceModel, top: int) -> None:
        self._model, self._features, self.notes = model, strongest_features(model, top), []

    def to_dict(self) -> dict[str, Any]:
        model, outcome = self._model, self._model.outcome
        return {
            "format_version": FORMAT_VERSION,
            "algorithm": "structured",
            "task": model.task,
            "tags": sorted(set(model.scheme.tags)),
            "features": len(model.keys),
            "epochs": outcome.epochs,
            "updates": outcome.updates,
            "stop_reason": outcome.stop_reason,
            "top_features": {
                state: [{"feature": name, "weight": weight} for name, weight in own]
                for state, own in self._features.items()
            },
            "transitions": [
                dict(zip(("from", "to", "weight"), each, strict=True))
                for each in transitions(model)
            ],
        }

    def _blocks(self) -> Iterator[Block]:
        model = self._model
        yield TextTable(_model_rows(model))
        if model.scheme.marks_spans:
            whole = "word" if model.task == "segmenter" else "span"
            yield from (
                "",
                f"B is the start of a {whole}, I its inside and E its end. S is all of one.",
            )
        for state, own in self._features.items():
            if own:
                yield from ("", f"For {shortened(state)}:")
                yield TextTable([["  " + signed(weight), name] for name, weight in own], "><")
        after: dict[str | None, list[str]] = {state: [] for state in [None, *state_names(model)]}
        for before, following, weight in sorted(transitions(model), key=lambda each: -each[2]):
            after[before].append(
                f"{'the end' if following is None else shortened(following)} {signed(weight)}"
            )
        rows = [
            [
                "the start" if k is None else shortened(k),
                ", ".join(own[:_FOLLOWERS]),
                ", ".join(own[_FOLLOWERS:][-1:]),
            ]
            for k, own in after.items()
        ]
        yield from ("", "Transitions:")
        yield TextTable([["after", "most favoured", "least"], *rows], "<<<", True)
