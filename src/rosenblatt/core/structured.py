"""The structured perceptron (Collins, 2002), which learns from a whole sentence at a time.

Find the best states ``z`` with Viterbi. Where they differ from the true ones ``y``::

    w ← w + φ(x, y) − φ(x, z)

``φ`` counts each token's features with its state, and each state with the one before it. In
training, wrong states get a head start, so that the true ones must win by a margin.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import compiled, helper, unsigned
from rosenblatt.core.learner import LoopState, PassResult
from rosenblatt.core.rows import Number, Vector
from rosenblatt.core.viterbi import (
    Lattice,
    add_best_endings,
    fetch_row,
    find_best_path,
    lattice_for,
    longest_stretch,
    sum_rows,
)


class Sentences(NamedTuple):
    """The features of a corpus, like a CSR matrix with a row a token."""

    features: Vector  # the features of one token after the other. Feature 0 stands for none
    values: Vector  # the value of each of those; empty where all are 1
    token_starts: Vector  # where each token begins in ``features``, and then where the last ends
    starts: Vector  # the first token of each sentence, and then the number of tokens


class SparseWeights(NamedTuple):
    """The weights, with a column a state.

    The first rows are Viterbi's steps. A feature gets a row of its own at its first update.
    """

    w: np.ndarray
    lag: np.ndarray  # for averaging, as in ``Weights``
    row_of: Vector  # each feature's row, or 0 if it has none yet
    n_rows: Vector  # its one entry says how many rows are in use


class Workspace(NamedTuple):
    """Scratch space that is large enough for any one sentence."""

    lattice: Lattice
    rows: Vector  # the rows of the weights, for those of the sentence's features that have one
    values: Vector  # the values of those features
    ends: Vector  # token t has ``rows[ends[t] : ends[t + 1]]``


class StructuredRule(NamedTuple):
    """The margins and the rates of training, and scratch space."""

    head_starts: np.ndarray  # head_starts[true state, state] is added to a token's score
    rates: Vector  # rates[feature] scales its updates, and rates[0] the steps'; empty if all are 1
    room: Workspace


def workspace_for(X: Sentences, n_states: int) -> Workspace:
    """Make the scratch space for training on these sentences, or decoding them."""
    lattice = lattice_for(n_states, X.starts)
    most_features = longest_stretch(X.token_starts[X.starts])
    return Workspace(
        lattice,
        rows=np.empty(most_features + 1, np.int32),
        values=np.empty(most_features + 1, np.float32),
        ends=np.zeros(len(lattice.path) + 1, np.int64),
    )


@compiled
def structured_pass(
    X: Sentences,
    y: Vector,
    weights: SparseWeights,
    rule: StructuredRule,
    order: Vector,
    state: LoopState,
) -> PassResult:
    """Visit the sentences in ``order``: find the best path, and update where it is wrong.

    The loss counts the wrong tokens. The loop returns before a sentence whose features might need
    more rows than the weights have left, so that the caller can enlarge them.
    """
    visits, loss, _ = state
    lattice = rule.room.lattice
    updates = 0  # every wrong sentence is one mistake and one update
    for position in range(len(order)):
        sentence = order[position]
        start = X.starts[sentence]
        stop = X.starts[sentence + 1]
        n_features = X.token_starts[stop] - X.token_starts[start]
        if weights.n_rows[0] + n_features > len(weights.w):
            return position, updates, updates, loss, False

        _score_tokens(X, sentence, weights, rule.head_starts, y, rule.room)
        find_best_path(lattice, weights.w, stop - start)
        true = y[start:stop]
        n_wrong = _update(X, start, weights, rule.rates, true, lattice.path, visits + position)
        if n_wrong > 0:
            updates += 1
        loss += n_wrong
    return len(order), updates, updates, loss, False


@compiled
def decode(
    X: Sentences,
    weights: SparseWeights,
    bans: np.ndarray,
    ban_of: Vector,
    room: Workspace,
    states: Vector,
    through: np.ndarray,
) -> None:
    """Write the best state of every token into ``states``.

    ``bans[ban_of[token]]`` is −∞ for the states that a token may not have, and 0 for the others.
    Unless it is empty, ``through[token, state]`` gets the best score of a path through that state.
    """
    lattice = room.lattice
    for sentence in range(len(X.starts) - 1):
        start = X.starts[sentence]
        length = X.starts[sentence + 1] - start
        if length == 0:
            continue
        _score_tokens(X, sentence, weights, bans, ban_of, room)
        find_best_path(lattice, weights.w, length)
        for t in range(length):
            states[start + t] = lattice.path[t]

        if len(through):
            add_best_endings(lattice, weights.w, length)
            for t in range(length):
                for j in range(through.shape[1]):
                    through[start + t, j] = lattice.best[t, j]


@helper
def _score_tokens(
    X: Sentences,
    sentence: int,
    weights: SparseWeights,
    offsets: np.ndarray,
    offset_of: Vector,
    room: Workspace,
) -> None:
    """Give each token its scores: ``offsets[offset_of[token]]`` plus its features' weights."""
    first = X.starts[sentence]
    length = X.starts[sentence + 1] - first

    # All the rows of weights are found first, so that memory can fetch them side by side.
    count = 0
    for t in range(length):
        start = X.token_starts[first + t]
        stop = X.token_starts[first + t + 1]
        for k in range(unsigned(start), unsigned(stop)):
            row = weights.row_of[unsigned(X.features[k])]
            room.rows[unsigned(count)] = row
            room.values[unsigned(count)] = _feature_value(X, k)
            fetch_row(weights.w, row)
            # The next feature overwrites one that has no row. That is quicker than an ``if``.
            count += row != 0
        room.ends[t + 1] = count

    for t in range(length):
        rows = room.rows[room.ends[t] : room.ends[t + 1]]
        values = room.values[room.ends[t] :]
        offset = offsets[offset_of[first + t]]
        sum_rows(weights.w, rows, values, offset, room.lattice.scores[t])


@helper
def _update(
    X: Sentences,
    first: int,
    weights: SparseWeights,
    rates: Vector,
    true: Vector,
    found: Vector,
    visits: int,
) -> int:
    """Add ``φ(x, true) − φ(x, found)`` for the sentence that begins at the token ``first``.

    Returns the number of wrong tokens.
    """
    start_row = weights.w.shape[1]  # the row of the steps from the sentence's start
    end_row = start_row + 1
    true_before = start_row
    found_before = start_row
    rate = _rate(rates, 0)
    n_wrong = 0
    for t in range(len(true)):
        if true[t] != found[t]:
            n_wrong += 1
            _update_token(X, first + t, weights, rates, true[t], found[t], visits)
        if true[t] != found[t] or true_before != found_before:
            _add(weights, true_before, true[t], rate, visits)
            _add(weights, found_before, found[t], -rate, visits)
        true_before = true[t]
        found_before = found[t]

    if true_before != found_before:
        _add(weights, end_row, true_before, rate, visits)
        _add(weights, end_row, found_before, -rate, visits)
    return n_wrong


@helper
def _update_token(
    X: Sentences,
    token: int,
    weights: SparseWeights,
    rates: Vector,
    true: int,
    found: int,
    visits: int,
) -> None:
    """Add a token's features to its true state, and subtract them from the state found."""
    for k in range(unsigned(X.token_starts[token]), unsigned(X.token_starts[token + 1])):
        feature = X.features[k]
        if feature == 0:
            continue
        if weights.row_of[feature] == 0:
            weights.row_of[feature] = weights.n_rows[0]
            weights.n_rows[0] += 1
        row = weights.row_of[feature]
        value = _feature_value(X, k) * _rate(rates, feature)
        _add(weights, row, true, value, visits)
        _add(weights, row, found, -value, visits)


@helper
def _feature_value(X: Sentences, k: int) -> Number:
    return X.values[k] if len(X.values) else np.float32(1)


@helper
def _rate(rates: Vector, feature: int) -> Number:
    return rates[feature] if len(rates) else np.float32(1)


@helper
def _add(weights: SparseWeights, row: int, state: int, step: float, visits: int) -> None:
    """Move one weight by ``step``, and keep its lag up to date."""
    weights.w[unsigned(row), unsigned(state)] += step
    weights.lag[unsigned(row), unsigned(state)] += np.float64(visits) * step
