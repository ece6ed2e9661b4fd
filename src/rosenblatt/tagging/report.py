"""The reports that ``train-tagger``, ``evaluate`` and ``inspect`` give on a tagger."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.common.messages import counted, listed, shortened
from rosenblatt.common.report import Block, Report, TextTable, percent, signed
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.models.training_run import FORMAT_VERSION, STOP_REASONS
from rosenblatt.tagging.features import TokenFeatures
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.verbs import TaggerResult

# The table of scores has at most this many labels, the commonest.
_MAX_LABELS = 60
_N_CONFUSIONS = 10
# The table of transitions names this many of the most favoured next states.
_N_FAVOURED = 3
_WORD_CUTS = {
    "unicode": "words by Unicode's rules",
    "characters": "characters",
    "learnt": "words as learnt",
}


class TaggerTrainingReport(Report):
    """What a tagger was trained on, how that went, and its scores on any test file."""

    def __init__(self, result: TaggerResult, notes: list[str]) -> None:
        self._result = result
        self.notes = notes

    def to_dict(self) -> dict[str, Any]:
        result = self._result
        outcome = result.model.outcome
        return {
            "sentences": result.sentences,
            "tokens": result.tokens,
            "tags": result.tags,
            "epochs": outcome.epochs,
            "updates": outcome.updates,
            "stop_reason": outcome.stop_reason,
            "test_accuracy": result.test.accuracy if result.test else None,
            "test_f1": result.test.f1 if result.test else None,
        }

    def _blocks(self) -> Iterator[Block]:
        result = self._result
        rows = [["Data", _size_text(result.sentences, result.tokens)], *_model_rows(result.model)]
        if result.test:
            yield TextTable(rows + _score_rows(result.test))
            yield from _label_table(result.test)
        else:
            yield TextTable(rows)


class TaggingReport(Report):
    """A tagger's scores on a file, in all and for each label."""

    def __init__(self, scores: TagScores, notes: list[str]) -> None:
        self._scores = scores
        self.notes = notes

    def to_dict(self) -> dict[str, Any]:
        scores = self._scores
        # Over all plain tags these ratios would only repeat the accuracy, so they are None.
        overall = scores.ratios() if scores.marks_spans else dict.fromkeys(scores.ratios())
        per_class = {}
        for label in sorted(scores.true | scores.found):
            per_class[label] = scores.ratios(label) | {"support": scores.true[label]}
        return {
            "sentences": scores.sentences,
            "tokens": scores.tokens,
            "accuracy": scores.accuracy,
            **overall,
            "per_class": per_class,
            "unknown_tokens": scores.unknown,
            "unknown_accuracy": scores.unknown_accuracy,
            "confusions": [
                {"true": true, "predicted": found, "count": count}
                for (true, found), count in scores.confusions.most_common(_N_CONFUSIONS)
            ],
        }

    def _blocks(self) -> Iterator[Block]:
        yield TextTable(_score_rows(self._scores))
        yield from _label_table(self._scores)
        yield from _confusion_table(self._scores)


class TaggerSummary(Report):
    """What a tagger has learnt: each state's strongest features, and the transitions."""

    def __init__(self, model: SequenceModel, top: int) -> None:
        self._model = model
        self._features = _strongest_features(model, top)
        self.notes = []

    def to_dict(self) -> dict[str, Any]:
        model = self._model
        top_features = {}
        for state, features in self._features.items():
            top_features[state] = [{"feature": name, "weight": weight} for name, weight in features]
        transitions = [
            {"from": step.before, "to": step.after, "weight": step.weight}
            for step in _transitions(model)
        ]
        return {
            "format_version": FORMAT_VERSION,
            "algorithm": "structured",
            "task": model.task,
            "tags": sorted(set(model.scheme.tags)),
            "features": len(model.keys),
            "epochs": model.outcome.epochs,
            "updates": model.outcome.updates,
            "stop_reason": model.outcome.stop_reason,
            "top_features": top_features,
            "transitions": transitions,
        }

    def _blocks(self) -> Iterator[Block]:
        model = self._model
        yield TextTable(_model_rows(model))
        if model.scheme.marks_spans:
            whole = "word" if model.task == "segmenter" else "span"
            yield ""
            yield f"B is the start of a {whole}, I its inside and E its end. S is all of one."
        for state, features in self._features.items():
            if features:
                yield ""
                yield f"For {shortened(state)}:"
                yield TextTable([["  " + signed(weight), name] for name, weight in features], "><")
        yield ""
        yield "Transitions:"
        yield _transition_table(model)


def _size_text(n_sentences: int, n_tokens: int) -> str:
    return f"{counted(n_sentences, 'sentence')}, {counted(n_tokens, 'token')}"


def _model_rows(model: SequenceModel) -> list[list[str]]:
    """The rows that say what a model does, and how its training went."""
    outcome = model.outcome
    work = f"{counted(outcome.epochs, 'epoch')}, {counted(outcome.updates, 'update')}"
    why = STOP_REASONS[outcome.stop_reason]
    if outcome.stop_reason == "max_iter":
        why += ", as is normal when averaging"
    return [
        _task_row(model),
        *_cutting_rows(model),
        ["Training", f"structured perceptron, {work}; {counted(len(model.keys), 'feature')} kept"],
        ["Stopped", f"{outcome.stop_reason}: {why}"],
    ]


def _task_row(model: SequenceModel) -> list[str]:
    if model.task == "segmenter":
        return ["Task", "cutting text into words"]
    scheme = model.scheme
    if scheme.marks_spans:
        tags = f"spans in {scheme.name}, of {counted(len(scheme.labels), 'type')}"
    else:
        tags = counted(len(scheme.labels), "tag")
    if any(scheme.labels):
        tags += f": {listed(scheme.labels, 8)}"
    return ["Tags", tags]


def _cutting_rows(model: SequenceModel) -> list[list[str]]:
    """The row that says how a tagger cuts running text, if it takes any."""
    if model.task != "tagger" or model.n_columns > 1:
        return []
    if not model.cutting:
        return [["Text", "cut at spaces only"]]
    sentences = "as learnt" if model.cutting.sentence_model else "by rule"
    return [["Text", f"cut into {_WORD_CUTS[model.cutting.words]}, and sentences {sentences}"]]


def _score_rows(scores: TagScores) -> list[list[str]]:
    judged = "characters' places in their words" if scores.is_of_words else "tokens"
    rows = [
        ["Tested on", _size_text(scores.sentences, scores.tokens)],
        ["Accuracy", f"{percent(scores.accuracy)} of the {judged}"],
    ]
    if scores.marks_spans:
        ratios = scores.ratios()
        whole = "words" if scores.is_of_words else "spans"
        f1 = f"{percent(ratios['f1'])} on whole {whole}"
        parts = f"precision {percent(ratios['precision'])}, recall {percent(ratios['recall'])}"
        rows.append(["F1", f"{f1}; {parts}"])
    if scores.unknown and scores.unknown_accuracy is not None:
        tokens = f"{counted(scores.unknown, 'token')} that training had not met"
        rows.append(["Unknown", f"{percent(scores.unknown_accuracy)} right of the {tokens}"])
    return rows


def _label_table(scores: TagScores) -> Iterator[Block]:
    """Yield a table of each label's scores, if there are several labels."""
    commonest = (scores.true + scores.found).most_common(_MAX_LABELS)
    labels = sorted(label for label, _ in commonest)
    if len(labels) < 2:
        return
    if scores.marks_spans:
        rows = [["type", "precision", "recall", "F1", "spans"]]
    else:
        rows = [["tag", "precision", "recall", "F1", "tokens"]]
    for label in labels:
        ratios = [percent(ratio) for ratio in scores.ratios(label).values()]
        rows.append([shortened(label), *ratios, f"{scores.true[label]:,}"])
    yield ""
    yield TextTable(rows, "<", True)


def _confusion_table(scores: TagScores) -> Iterator[Block]:
    """Yield a table of the commonest mistakes, if there are any."""
    if not scores.confusions:
        return
    rows = [["true", "taken for", "times"]]
    for (true, found), count in scores.confusions.most_common(_N_CONFUSIONS):
        rows.append([shortened(true), shortened(found), f"{count:,}"])
    yield ""
    yield TextTable(rows, "<<>", True)


def _state_names(model: SequenceModel) -> list[str]:
    """Names such as "B-LOC", "NOUN" or "O": a state's role and its label, where it has them."""
    return ["-".join(filter(None, state)) for state in model.scheme.states]


def _strongest_features(model: SequenceModel, top: int) -> dict[str, list[tuple[str, float]]]:
    """For each state, the features with the largest positive weights, in words."""
    features = TokenFeatures.of_model(model)
    unit = "character" if model.task == "segmenter" else "word"
    feature_weights = model.dense()[model.scheme.n_step_rows :]
    strongest = {}
    for state, weights in zip(_state_names(model), feature_weights.T, strict=True):
        positive = np.flatnonzero(weights > 0)
        best = positive[np.argsort(-weights[positive], kind="stable")[:top]]
        names = [features.describe(key, unit) for key in model.keys[best].tolist()]
        strongest[state] = list(zip(names, weights[best].tolist(), strict=True))
    return strongest


class _Transition(NamedTuple):
    """A step between two states. None is the start of the sentence, or its end."""

    before: str | None
    after: str | None
    weight: float


def _transitions(model: SequenceModel) -> list[_Transition]:
    """Every step that is not barred."""
    names = _state_names(model)
    *step_rows, end_row = model.dense()[: model.scheme.n_step_rows].tolist()
    steps = []
    for before, row in zip([*names, None], step_rows, strict=True):
        for after, weight in zip(names, row, strict=True):
            steps.append(_Transition(before, after, weight))
    for before, weight in zip(names, end_row, strict=True):
        steps.append(_Transition(before, None, weight))
    return [step for step in steps if step.weight > -np.inf]


def _transition_table(model: SequenceModel) -> TextTable:
    """A row for each state, with the next states that it favours most, and the one least."""
    followers: dict[str | None, list[str]] = {state: [] for state in [None, *_state_names(model)]}
    for step in sorted(_transitions(model), key=lambda step: -step.weight):
        name = "the end" if step.after is None else shortened(step.after)
        followers[step.before].append(f"{name} {signed(step.weight)}")

    rows = [["after", "most favoured", "least"]]
    for state, ranked in followers.items():
        name = "the start" if state is None else shortened(state)
        least = ranked[-1] if len(ranked) > _N_FAVOURED else ""
        rows.append([name, ", ".join(ranked[:_N_FAVOURED]), least])
    return TextTable(rows, "<<<", True)
