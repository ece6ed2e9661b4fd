"""Classes as the target: their labels, their metrics, and the columns that ``predict`` writes.

``y`` holds each row's index in the classes, or ``NO_LABEL`` or ``UNKNOWN``.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import TYPE_CHECKING, Self

import numpy as np

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Message, Note, hint
from rosenblatt.common.options import AnswerOptions, Goal
from rosenblatt.common.settings import has_probabilities
from rosenblatt.errors import InputError
from rosenblatt.features.encoder import Encoder
from rosenblatt.features.labels import (
    NO_LABEL,
    UNKNOWN,
    LabelMatcher,
    LeftOut,
    check_two_classes,
    class_index,
    class_indices,
    known_class_indices,
    typed_classes,
)
from rosenblatt.io.column import Column, text_array
from rosenblatt.io.table import Table
from rosenblatt.models.fitted_model import FittedModel, RowHashes, TableLayout
from rosenblatt.models.linear_model import (
    log_odds,
    log_probabilities,
    no_probabilities_error,
    probabilities,
)
from rosenblatt.models.training_run import Fit
from rosenblatt.tables.ranking import Ranking, threshold_for
from rosenblatt.tables.splits import Repeats

if TYPE_CHECKING:
    from rosenblatt.io.table_files import Chunk
    from rosenblatt.learning.dataset import Dataset
    from rosenblatt.tables.config import ModelConfig

#: With more classes than this, no AUC is worked out.
_MAX_RANKED_CLASSES = 1_000
#: About this many distinct scores are kept, over all classes. Beyond it, neighbours count as tied.
_MAX_SCORES = 500_000
#: A class with at most this share of the rows is rare.
_RARE = 0.2
#: Sums of larger weights might overflow as integers.
_MAX_WHOLE_WEIGHT = 10**9


@dataclass(frozen=True)
class ClassTarget:
    """The ``Target`` of a classifier. Each class is a stratum."""

    classes: np.ndarray
    default_positive: int | None = None

    typical_label = 0.0
    deviation = 0.0

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def n_strata(self) -> int:
        return len(self.classes)

    def encode(self, labels: Table) -> np.ndarray:
        return class_indices(_label_column(labels), self.classes)

    def left_out(self, labels: Table, y: np.ndarray) -> LeftOut:
        """``LabelStats`` has told of those."""
        return LeftOut()

    def has_label(self, y: np.ndarray) -> np.ndarray:
        return y != NO_LABEL

    def with_type_of(self, values: np.ndarray) -> "ClassTarget":
        return replace(self, classes=typed_classes(self.classes, values))

    def label_reader(self) -> "_ClassReader":
        return _ClassReader(self.classes)

    def encode_more(self, labels: Table, note: Note) -> np.ndarray:
        column = _label_column(labels)
        return known_class_indices(self.classes, column.texts(), column.codes, labels.source, note)

    def going_on_with(self, y: np.ndarray, weights: np.ndarray | None) -> Self:
        return self

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def suited(self, config: "ModelConfig") -> "ModelConfig":
        if config.threshold is not None:
            check_two_classes(self.classes, "threshold")
        if config.directions:
            option, _, _ = config.directions[0]
            check_two_classes(self.classes, option.name)
            if not has_probabilities(config.settings):
                raise no_probabilities_error(Message(option))
        self._positive(config)
        return config

    def sign_of_score(self, config: "ModelConfig") -> int:
        named = self._positive(config)
        positive = self.default_positive if named is None else named
        return -1 if positive == 0 else 1

    def tuned(
        self, config: "ModelConfig", validation: "Dataset", scores: np.ndarray, encoder: Encoder
    ) -> "ModelConfig":
        """Turn a goal for the threshold into a probability."""
        if not isinstance(config.threshold, Goal):
            return config
        ranking = Ranking.of(scores[:, 0], validation.labels == 1, validation.sample_weight)
        if self.sign_of_score(config) < 0:
            ranking = ranking.reversed()
        return replace(config, threshold=threshold_for(config.threshold, ranking))

    def fitted_model(self, config: "ModelConfig", fit: Fit, layout: TableLayout) -> FittedModel:
        settings = config.settings
        assert settings and not isinstance(config.threshold, Goal)
        model = FittedModel(settings.algorithm, vars(settings), self.classes, fit, table=layout)
        if config.start:
            # A model that goes on learning keeps its way of deciding, unless it is given another.
            start = config.start.deciding(config.positive, config.threshold)
            return replace(
                model,
                positive=start.positive,
                threshold=start.threshold,
                default_positive=start.default_positive,
            )
        return replace(
            model,
            positive=self._positive(config),
            threshold=config.threshold,
            default_positive=self.default_positive,
        )

    def training_total(
        self, model: FittedModel, X: Matrix, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The number of rows that are predicted right, each counted by its weight."""
        total = 0.0
        for span, _, scores in model.scores_by_span(X):
            is_right = model.decide(scores) == y[span]
            total += np.count_nonzero(is_right) if weights is None else weights[span] @ is_right
        return float(total)

    def training_score(self, mean: float) -> float:
        return mean

    def measurement(self, model: FittedModel) -> "ClassMeasurement":
        return ClassMeasurement(model)

    def prediction_columns(
        self, model: FittedModel, options: AnswerOptions
    ) -> Callable[[Matrix, np.ndarray], "Chunk"]:
        if options.interval is not None:
            remedy = hint("For how sure it is of a class, pass {probabilities=True}.")
            raise InputError(
                hint("{interval} is for a quantity, and this model has classes. "), remedy
            )
        if options.probabilities:
            model.require_probabilities(hint("{probabilities=True}"))
        if options.best:
            model.require_probabilities(hint("{best}"))
        if options.best and options.probabilities and len(model.labels) == 2:
            raise InputError(hint("Of two classes, {best} has all that {probabilities=True} adds."))
        return partial(_prediction_columns, model, options)

    def _positive(self, config: "ModelConfig") -> int | None:
        """The index of the class that the user has named positive, if any."""
        return None if config.positive is None else class_index(self.classes, config.positive)


def _prediction_columns(
    model: FittedModel, options: AnswerOptions, X: Matrix, scores: np.ndarray
) -> "Chunk":
    """Of two classes, the probability and the score are those of the positive one."""
    # The empty text after the labels is for a row that gets no answer.
    labels = text_array([*model.labels, ""])
    predicted = model.decide(scores)
    answered = np.where(model.is_sure(scores, predicted), predicted, len(model.labels))
    columns: Chunk = {"prediction": Column(labels, answered)}
    if options.best:
        chances = probabilities(scores)
        for rank, classes in enumerate(likeliest_classes(chances, predicted, options.best).T, 1):
            ending = "" if rank == 1 else f"_{rank}"
            columns.setdefault(f"prediction{ending}", Column(labels, classes))
            columns[f"probability{ending}"] = chances[np.arange(len(classes)), classes]

    is_binary = len(model.labels) == 2
    endings = [f"_{label}" for label in model.labels]
    if is_binary:
        # A program that expects the later class under the plain name must fail, not misread.
        endings = endings[:1] if model.faces_first_by_default else [""]
    if options.probabilities:
        by_class = probabilities(scores).T
        if is_binary:
            by_class = by_class[[model.positive_class]]
        for ending, values in zip(endings, by_class, strict=True):
            name = f"probability{ending}"
            if name in columns:
                both = hint("{best} and {probabilities=True} would both write ")
                raise InputError(both, f"the column {name}. Give one of them.")
            columns[name] = values
    if options.scores:
        for ending, values in zip(endings, model.facing_positive(scores).T, strict=True):
            columns[f"score{ending}"] = values
    return columns


def likeliest_classes(chances: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    """Each row's ``count`` best classes. The predicted one leads, even if a threshold chose it."""
    keys = -chances
    keys[np.arange(len(predicted)), predicted] = -np.inf
    return np.argsort(keys, axis=1, kind="stable")[:, :count]


class _ClassReader(LabelMatcher):
    """The ``LabelReader`` of classes."""

    def read(self, labels: Table) -> np.ndarray:
        column = _label_column(labels).distinct()
        return self.match(column.texts(), column.codes)


def _label_column(labels: Table) -> Column:
    (column,) = labels.columns.values()
    return column


class ClassMeasurement:
    """The ``Measurement`` of a classifier: its confusion matrix, log loss and rankings."""

    def __init__(self, model: FittedModel) -> None:
        n_classes = len(model.labels)
        self.classes = model.labels
        self.positive = model.positive_class
        self.threshold = model.threshold
        self.min_probability = model.min_probability
        self.has_probabilities = model.has_probabilities
        #: The number of rows that were measured. Every other figure counts them by weight.
        self.rows = 0
        #: ``counts[i, j]`` is the number of rows of class i that were predicted as j.
        self.counts = np.zeros((n_classes, n_classes), np.int64)
        #: What was predicted for the rows whose label is none of the classes. All are wrong.
        self.unknown = np.zeros(n_classes, np.int64)
        self.repeats = Repeats()
        self._total_loss = 0.0
        #: The weight of the rows that reach ``min_probability``, and of those that are right too.
        self._answers = np.zeros(2)
        #: For each class that is ranked, the chunks' scores, which are not sorted yet.
        self._ranking_parts: dict[int, list[Ranking]] = {}
        if n_classes == 2:
            self._ranking_parts = {self.positive: []}
        elif n_classes <= _MAX_RANKED_CLASSES:
            self._ranking_parts = {place: [] for place in range(n_classes)}

    def add_rows(
        self,
        model: FittedModel,
        X: Matrix,
        y: np.ndarray,
        scores: np.ndarray,
        known: RowHashes | None,
        weights: np.ndarray | None = None,
    ) -> None:
        weights = self._counting_by(weights, len(y))
        predicted = model.decide(scores)
        self.rows += int(np.count_nonzero(weights[y != NO_LABEL]))
        np.add.at(self.unknown, predicted[y == UNKNOWN], weights[y == UNKNOWN])
        if self.min_probability is not None:
            is_answered = model.is_sure(scores, predicted) & (y != NO_LABEL)
            is_right = is_answered & (predicted == y)
            self._answers += [weights[is_answered].sum(), weights[is_right].sum()]
        of_a_class = np.flatnonzero((y >= 0) & (weights > 0))
        if len(of_a_class) < len(y):
            X = X[of_a_class]
            y = y[of_a_class]
            scores = scores[of_a_class]
            predicted = predicted[of_a_class]
            weights = weights[of_a_class]
        np.add.at(self.counts, (y, predicted), weights)
        if known:
            self.repeats += Repeats.of(known, X, predicted == y)
        if self.has_probabilities:
            logs = log_probabilities(scores)
            self._total_loss -= float((logs[np.arange(len(y)), y] * weights).sum())
            if scores.shape[1] > 1:
                scores = log_odds(logs)
        by_class = model.facing_positive(scores).T
        for column, (place, parts) in enumerate(self._ranking_parts.items()):
            is_own = y == place
            parts.append(Ranking(by_class[column], weights * is_own, weights * ~is_own))
        self._bound_memory()

    def _counting_by(self, weights: np.ndarray | None, n_rows: int) -> np.ndarray:
        """What each row adds to the counts. Those stay whole numbers while the weights are."""
        if weights is None:
            return np.ones(n_rows, np.int8)
        if np.all((weights % 1 == 0) & (weights <= _MAX_WHOLE_WEIGHT)):
            return weights.astype(np.int64)
        self.counts = self.counts.astype(np.float64, copy=False)
        self.unknown = self.unknown.astype(np.float64, copy=False)
        return weights

    def __add__(self, other: Self) -> Self:
        total = copy(self)
        total.rows = self.rows + other.rows
        total.counts = self.counts + other.counts
        total.unknown = self.unknown + other.unknown
        total.repeats = self.repeats + other.repeats
        total._total_loss = self._total_loss + other._total_loss
        total._answers = self._answers + other._answers
        total._ranking_parts = {
            place: parts + other._ranking_parts[place]
            for place, parts in self._ranking_parts.items()
        }
        total._bound_memory()
        return total

    def _bound_memory(self) -> None:
        most = _MAX_SCORES // max(1, len(self._ranking_parts))
        for parts in self._ranking_parts.values():
            if sum(len(part.scores) for part in parts) > 2 * most:
                parts[:] = [Ranking.joined(parts, most)]

    @property
    def _total_weight(self) -> float:
        return float(self.counts.sum() + self.unknown.sum())

    @property
    def support(self) -> np.ndarray:
        """The number of rows of each class."""
        return self.counts.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace()) / self._total_weight

    @property
    def score(self) -> float:
        return self.accuracy

    @property
    def answered(self) -> float | None:
        """The share of the rows that reach ``min_probability``, if there is one."""
        if self.min_probability is None:
            return None
        return float(self._answers[0]) / self._total_weight

    @property
    def answered_accuracy(self) -> float | None:
        """The accuracy on those rows."""
        n_answered, n_right = self._answers.tolist()
        return n_right / n_answered if n_answered else None

    @property
    def mean_recall(self) -> float:
        is_present = self.support > 0
        recalls = self.counts.diagonal()[is_present] / self.support[is_present]
        return float(recalls.mean())

    def accuracy_of_guessing(self, guess: int) -> float:
        """The accuracy of always predicting one class."""
        return float(self.support[guess]) / self._total_weight

    def per_class(self) -> dict[str, dict[str, float]]:
        """Precision, recall, F1 and support. A ratio with nothing to count is 0."""
        right = self.counts.diagonal().tolist()
        predicted = (self.counts.sum(axis=0) + self.unknown).tolist()
        support = self.support.tolist()
        figures = {}
        for place, label in enumerate(self.classes):
            figures[label] = {
                "precision": right[place] / (predicted[place] or 1),
                "recall": right[place] / (support[place] or 1),
                "f1": 2 * right[place] / (predicted[place] + support[place] or 1),
                "support": support[place],
            }
        return figures

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The ranking of each class that has rows of its own and others. Add no rows after this."""
        rankings = {}
        for place, parts in self._ranking_parts.items():
            if parts:
                ranking = Ranking.joined(parts, 2 * _MAX_SCORES)
                if ranking.has_both:
                    rankings[place] = ranking
        return rankings

    @property
    def ranking(self) -> Ranking | None:
        """Of two classes, the positive one's ranking."""
        return self.rankings.get(self.positive) if len(self.classes) == 2 else None

    @property
    def rare(self) -> tuple[int, Ranking] | None:
        """Of two classes, the index and the ranking of one that is rare."""
        if not self.ranking or _RARE < self.ranking.share < 1 - _RARE:
            return None
        if self.ranking.share < 0.5:
            return self.positive, self.ranking
        return 1 - self.positive, self.ranking.reversed()

    @property
    def log_loss(self) -> float | None:
        weight = float(self.counts.sum())
        return self._total_loss / weight if self.has_probabilities and weight else None

    @property
    def auc(self) -> float | None:
        aucs = [ranking.auc for ranking in self.rankings.values()]
        return fmean(aucs) if aucs else None

    @property
    def average_precision(self) -> float | None:
        precisions = [ranking.average_precision for ranking in self.rankings.values()]
        return fmean(precisions) if precisions else None


def baseline_accuracy(class_counts: np.ndarray, test: ClassMeasurement | None) -> float:
    """The accuracy of always guessing training's commonest class: on ``test``, if there is one."""
    if test:
        return test.accuracy_of_guessing(int(class_counts.argmax()))
    return float(class_counts.max() / class_counts.sum())
