"""A model that tags sequences, as plain data: all that its file holds."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.common.limits import MAX_STATES, MAX_WEIGHTS
from rosenblatt.models.base import require
from rosenblatt.models.tag_scheme import Scheme
from rosenblatt.models.training_run import Outcome

#: A tagger of words, a segmenter of text, and a tagger of tokens with a user's own features.
KINDS = ("tagger", "segmenter", "sequence")


@dataclass(frozen=True)
class CorpusColumns:
    """Where a file has its words, tags and other features. Columns count from 0."""

    format: str  # "conllu", "conll", "jsonl" or "text"
    width: int = 0
    word: int = 0
    label: int | None = None
    features: list[int] | None = None


@dataclass(frozen=True)
class SequenceModel:
    task: str  # one of KINDS
    settings: dict[str, Any]
    scheme: Scheme
    templates: list[str]  # such as "lower-1 lower+0": views of the tokens, each at an offset
    texts: np.ndarray  # JSON in UTF-8: the values of each view, and the lexicon
    keys: np.ndarray  # of the features, in the order of their rows
    row_sizes: (
        np.ndarray
    )  # the rows are Viterbi's steps, then the features. Only non-zeros are kept
    states: np.ndarray
    weights: np.ndarray
    scale: float  # a token's mean squared norm in training: by about this, an update moves a score
    outcome: Outcome
    n_sentences: int
    n_tokens: int
    n_columns: int = 1  # of a token: its word, and any other features
    keeps_runs: bool = True  # whether a segmenter leaves runs of letters and digits whole
    known_words: np.ndarray | None = None  # a segmenter's, by their hashes
    columns: CorpusColumns | None = None  # of the training file

    def __post_init__(self) -> None:
        n_states, n_rows = len(self.scheme.states), len(self.row_sizes)
        require(
            self.task in KINDS and n_states <= MAX_STATES and len(self.templates) < 128,
            "the task and its parts",
        )
        fits = n_rows == n_states + 2 + len(self.keys) and n_rows * n_states <= MAX_WEIGHTS
        fits = fits and self.row_sizes.sum() == len(self.states) == len(self.weights)
        require(
            fits and self.states.max(initial=0) < n_states and self.states.dtype.kind == "u",
            "the weights",
        )
        require(np.isfinite(self.weights).all() and self.keys.min(initial=0) >= 0, "the weights")

    def unpacked_texts(self) -> dict[str, Any]:
        return json.loads(self.texts.tobytes())

    def dense(self) -> np.ndarray:
        rows = np.zeros((len(self.row_sizes), len(self.scheme.states)), np.float32)
        rows[np.repeat(np.arange(len(rows)), self.row_sizes), self.states] = self.weights
        rows[: len(self.scheme.barred)][self.scheme.barred] = -np.inf
        return rows


def packed_texts(texts: dict[str, Any]) -> np.ndarray:
    content = json.dumps(texts, ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(content.encode(errors="backslashreplace"), np.uint8)
