"""Why a token got its tag: the features that most favour it over the next best tag."""

from typing import TypedDict

import numpy as np

from rosenblatt.core.structured import SparseWeights
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.features import TokenFeatures

_N_REASONS = 3
_DIGITS = 2


class Reason(TypedDict):
    """A feature, and how much more it gives to the tag than to the rival."""

    feature: str
    weight: float


class Explanation(TypedDict):
    """A token's next best tag, and the strongest reasons against it."""

    # None where no other tag was possible, as in a lexicon's phrase.
    rival: str | None
    # How far the best path leads the best one through the rival. All reasons add up to this.
    lead: float | None
    reasons: list[Reason]


class TagExplainer:
    """Puts a model's decisions into words."""

    def __init__(
        self, model: SequenceModel, features: TokenFeatures, weights: SparseWeights
    ) -> None:
        self._tags = model.scheme.tags
        self._unit = "character" if model.task == "segmenter" else "word"
        self._features = features
        self._weights = weights
        self._names: dict[int, str] = {}

    def explain(
        self, features: np.ndarray, states: np.ndarray, rivals: np.ndarray, leads: np.ndarray
    ) -> list[Explanation]:
        """Explain some tokens, each of which has a row of ``features``."""
        rows = self._weights.row_of[features]
        w = self._weights.w
        has_row = features > 0
        for_state = np.where(has_row, w[rows, states[:, None]], 0)
        for_rival = np.where(has_row, w[rows, rivals[:, None]], 0)
        gains = (for_state - for_rival).astype(float)
        # The rest of the lead comes from the steps between tags, and the tags that would change.
        rests = leads - gains.sum(axis=1)
        gains = np.column_stack([gains, rests])
        strongest = np.argsort(-gains, axis=1, kind="stable")[:, :_N_REASONS]

        explanations = []
        for token, places in enumerate(strongest.tolist()):
            if np.isinf(leads[token]):
                explanations.append(Explanation(rival=None, lead=None, reasons=[]))
                continue
            reasons = []
            for place in places:
                weight = round(gains.item(token, place), _DIGITS)
                if weight > 0:
                    reasons.append(
                        Reason(feature=self._name(features[token], place), weight=weight)
                    )
            rival = self._tags[rivals[token]]
            lead = round(leads.item(token), _DIGITS)
            explanations.append(Explanation(rival=rival, lead=lead, reasons=reasons))
        return explanations

    def _name(self, features: np.ndarray, place: int) -> str:
        if place == len(features):
            return "the tags around it"
        feature = features.item(place)
        if feature not in self._names:
            key = self._features.keys(features[place]).item()
            self._names[feature] = self._features.describe(key, self._unit)
        return self._names[feature]
