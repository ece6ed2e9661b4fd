"""A model that tags sequences, as the plain data that its file holds."""

import json
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from rosenblatt.common.limits import MAX_STATES, MAX_WEIGHTS
from rosenblatt.models.tag_scheme import Scheme
from rosenblatt.models.training_run import Outcome, require

# The tasks: tagging words, cutting text into words, and tagging tokens with a user's own features.
KINDS = ("tagger", "segmenter", "sequence")
# The ways of cutting running text into words: at Unicode's word boundaries, after every character,
# and as a segmenter has learnt.
WORD_CUTS = ("unicode", "characters", "learnt")
# A template's number must fit in the top byte of a key that is not negative.
_MAX_TEMPLATES = 127

# For each view, its values in the order of their numbers. A value that no feature uses is None.
ViewValues = dict[str, list[str | None]]


class ModelTexts(TypedDict):
    """The texts that a model's features are made of."""

    values: ViewValues
    # Each phrase as its tokens and its tag.
    lexicon: list[tuple[list[str], str]]


@dataclass(frozen=True)
class CorpusColumns:
    """Where a file has its words, tags and other features. Columns count from 0."""

    # One of "conllu", "conll", "jsonl", "tagged" and "text". Only the first two have columns.
    format: str
    width: int = 0
    word: int = 0
    label: int | None = None
    features: list[int] | None = None
    # The key of the words or of the text, in JSON.
    word_key: str | None = None
    # The key of the tags in JSON, or their attribute's name in a column such as CoNLL-U's MISC.
    # An attribute that has no name has the key "".
    label_key: str | None = None


@dataclass(frozen=True)
class Cutting:
    """How a tagger cuts running text into words and sentences."""

    # One of WORD_CUTS.
    words: str
    # The segmenter that cuts the words, where those cuts are learnt.
    word_model: "SequenceModel | None" = None
    # The runs of letters within which training had a cut, with a space there, as in "can not".
    inner_cuts: list[str] | None = None
    # The tagger that finds the last word of each sentence. Without one, a fixed rule does that.
    sentence_model: "SequenceModel | None" = None

    def __post_init__(self) -> None:
        has_its_model = (self.words == "learnt") == (self.word_model is not None)
        require(self.words in WORD_CUTS and has_its_model, "the cuts")


@dataclass(frozen=True)
class SequenceModel:
    """A trained tagger or segmenter.

    Its weights form a matrix with a column for each state. The first rows are Viterbi's steps (see
    ``Scheme.n_step_rows``), and the others are the features. Only the non-zero weights are stored.
    """

    # One of KINDS.
    task: str
    settings: dict[str, Any]
    scheme: Scheme
    # Such as "lower-1 lower+0": views of the tokens, each at an offset. See `tagging.views`.
    templates: list[str]
    # `ModelTexts`, as JSON in UTF-8.
    texts: np.ndarray
    # The features' keys, in the order of their rows.
    keys: np.ndarray
    # How many weights each row stores, and then each stored weight's column and value.
    row_sizes: np.ndarray
    states: np.ndarray
    weights: np.ndarray
    # A token's mean squared norm in training. One update moves a score by about this much.
    scale: float
    outcome: Outcome
    n_sentences: int
    n_tokens: int
    # The number of parts of a token: its word, and any other features.
    n_columns: int = 1
    # Whether a segmenter leaves runs of letters and digits whole.
    keeps_runs: bool = True
    # The hashes of the words that a segmenter met in training.
    known_words: np.ndarray | None = None
    # The columns of the training file, if there was one.
    columns: CorpusColumns | None = None
    # Without this, a tagger takes a text as one sentence, whose words stand between spaces.
    cutting: Cutting | None = None
    # Whether full-width letters, digits and signs are read as their ASCII forms.
    folds_width: bool = False
    # The sorted checksums of the words of training, by which `evaluate` tells the unknown ones.
    vocabulary: np.ndarray | None = None
    # Whether the tags were given as whole numbers, and so are given back as such.
    has_numeric_tags: bool = False

    def __post_init__(self) -> None:
        n_states = len(self.scheme.states)
        n_rows = len(self.row_sizes)
        is_within_limits = n_states <= MAX_STATES and len(self.templates) <= _MAX_TEMPLATES
        require(self.task in KINDS and is_within_limits, "the task and its parts")
        require(n_rows == self.scheme.n_step_rows + len(self.keys), "the weights")
        require(n_rows * n_states <= MAX_WEIGHTS, "the weights")
        require(self.row_sizes.sum() == len(self.states) == len(self.weights), "the weights")
        require(self.states.max(initial=0) < n_states, "the weights")
        require(self.states.dtype.kind == "u", "the weights")
        require(np.isfinite(self.weights).all(), "the weights")
        require(self.keys.min(initial=0) >= 0, "the weights")

    def unpacked_texts(self) -> ModelTexts:
        return json.loads(self.texts.tobytes())

    def dense(self) -> np.ndarray:
        """The whole matrix of weights, with −∞ for the steps that would break a span."""
        matrix = np.zeros((len(self.row_sizes), len(self.scheme.states)), np.float32)
        rows = np.repeat(np.arange(len(matrix)), self.row_sizes)
        matrix[rows, self.states] = self.weights
        matrix[: self.scheme.n_step_rows][self.scheme.barred] = -np.inf
        return matrix


def packed_texts(values: ViewValues, lexicon: dict[tuple[str, ...], str]) -> np.ndarray:
    """Make the field ``texts`` of a model."""
    texts = {"values": values, "lexicon": list(lexicon.items())}
    content = json.dumps(texts, ensure_ascii=False, separators=(",", ":"))
    # UTF-8 cannot hold a lone surrogate, but JSON can, as an escape.
    return np.frombuffer(content.encode(errors="backslashreplace"), np.uint8)
