"""The weights from which training starts, and how far it may move those of an earlier model."""

import numpy as np

from rosenblatt.core.feature_keys import KEY_BITS
from rosenblatt.core.structured import Sentences
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.models.tag_scheme import Scheme

# These were chosen on the dev files.
# A model that starts from a rule gives the rule's answer a lead of so many margins.
_LEAD_OF_A_RULE = 1.5
# A new tag starts out so many margins behind the mean of the old ones.
_HANDICAP = 0.5
# A feature's rate is a power of the share of its occurrences that are new. The power falls from
# the first of these to the second, as the new tokens grow from the first number to the second.
_POWERS = (1.0, 0.5)
_NEW_TOKENS = (100, 1_000)


def first_weights(scheme: Scheme, earlier: SequenceModel | None) -> np.ndarray:
    """Zeros or the earlier model's weights, with −∞ for the steps that would break a span."""
    if earlier:
        weights = _carried_over(scheme, earlier)
    else:
        weights = np.zeros((scheme.n_step_rows, len(scheme.states)), np.float32)
    weights[: scheme.n_step_rows][scheme.barred] = -np.inf
    return weights


def weights_of_a_rule(scheme: Scheme, n_templates: int) -> np.ndarray:
    """Weights for one feature a state, each of which favours its own state."""
    favours = _LEAD_OF_A_RULE * n_templates * np.eye(len(scheme.states), dtype=np.float32)
    return np.vstack([first_weights(scheme, None), favours])


def _carried_over(scheme: Scheme, earlier: SequenceModel) -> np.ndarray:
    """The earlier model's weights, with a column for each of the scheme's states.

    With zeros, a new tag would win wherever all the old ones score below zero. So each new state
    gets the mean of the old states in its role, which never beats the best of them.
    """
    old = earlier.scheme
    old_weights = earlier.dense()
    is_allowed = np.isfinite(old_weights[: old.n_step_rows])
    old_weights[: old.n_step_rows][~is_allowed] = 0

    # For each state, this has the old states whose mean it takes.
    sources = []
    for state in scheme.states:
        role, _ = state
        in_role = [place for (old_role, _), place in old.places.items() if old_role == role]
        sources.append([old.places[state]] if state in old.places else in_role)

    n_states = len(scheme.states)
    weights = np.zeros((scheme.n_step_rows + len(earlier.keys), n_states), np.float32)
    steps = np.zeros((len(old.states), n_states), np.float32)
    n_steps = np.zeros_like(steps)
    for place, columns in enumerate(sources):
        if columns:
            weights[n_states:, place] = old_weights[len(old.states) :, columns].mean(axis=1)
            steps[:, place] = old_weights[: len(old.states), columns].sum(axis=1)
            n_steps[:, place] = is_allowed[: len(old.states), columns].sum(axis=1)
    # The first rows stand for states too. Only the steps that were allowed count in their means.
    for place, rows in enumerate(sources):
        weights[place] = steps[rows].sum(axis=0) / np.maximum(n_steps[rows].sum(axis=0), 1)

    is_new = np.array([state not in old.places for state in scheme.states])
    is_new[scheme.n_starting :] = False
    weights[: n_states + 1, is_new] -= _HANDICAP * earlier.scale
    return weights


class FeatureRates:
    """How fast each feature learns, where new sentences bring new tags to an earlier model.

    A few sentences should not teach a common feature, such as a capital letter, to vote for a new
    tag. So a feature learns the slower, the more of its occurrences were in earlier training.
    """

    def __init__(self, earlier: SequenceModel) -> None:
        # A model stores no counts, so its tokens are shared equally among each template's features.
        # The first count is that of the steps, of which every token has one.
        templates = earlier.keys >> KEY_BITS
        self._n_old = earlier.n_tokens / np.append(1, np.bincount(templates)[templates])
        self._n_new = np.zeros(len(self._n_old))

    def add(self, X: Sentences) -> np.ndarray:
        """Count the features of some new sentences, and return the rates for learning from them."""
        counts = np.bincount(X.features, minlength=len(self._n_old))
        counts[0] = X.starts[-1]
        self._n_new += counts[: len(self._n_old)]
        power = np.interp(self._n_new[0], _NEW_TOKENS, _POWERS)
        rates = np.ones(len(counts))
        rates[: len(self._n_old)] = (self._n_new / (self._n_new + self._n_old)) ** power
        # An update still moves a token's score as far as ever, but more by its rarer features.
        mean_rate = rates[X.features].mean() if len(X.features) else 1
        return (rates / mean_rate).astype(np.float32)
