"""The structured perceptron (Collins, 2002): the same rule, on a whole sentence at a time.

Decode the best states ``z`` with Viterbi. Where they differ from the true ones ``y``::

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
    sum_rows,
)


class Sentences(NamedTuple):
    features: Vector  # of one token after the other. Feature 0 stands for none
    values: Vector  # of each; empty where all are 1
    token_starts: Vector  # in ``features``, and then their end
    starts: Vector  # of the sentences among the tokens, and then their end


class SparseWeights(NamedTuple):
    """A column a state. Viterbi's steps come first; a feature gets a row at its first update."""

    w: Vector
    lag: Vector  # as in ``Weights``
    row_of: Vector  # for each feature; 0 for none
    n_rows: Vector  # one entry: how many are in use


class Workspace(NamedTuple):
    """Room for any one sentence."""

    lattice: Lattice
    rows: Vector  # of the weights, for those of its features that have one
    values: Vector
    ends: Vector  # of each token's, after a 0


def workspace_for(X: Sentences, n_states: int) -> Workspace:
    lattice, size = lattice_for(n_states, X.starts), 1 + np.diff(X.token_starts[X.starts]).max()
    ends = np.zeros(len(lattice.path) + 1, np.int64)
    return Workspace(lattice, np.empty(size, np.int32), np.empty(size, np.float32), ends)


class StructuredRule(NamedTuple):
    head_starts: Vector  # (true state, state)
    room: Workspace


@compiled
def structured_pass(
    X: Sentences,
    y: Vector,
    weights: SparseWeights,
    rule: StructuredRule,
    order: Vector,
    state: LoopState,
) -> PassResult:
    """Visit sentences in turn. Return before one whose features may find no row."""
    visits, loss, _ = state
    lattice, n, updates = rule.room.lattice, weights.w.shape[1], 0
    for position in range(len(order)):
        start, stop = X.starts[order[position]], X.starts[order[position] + 1]
        if weights.n_rows[0] + X.token_starts[stop] - X.token_starts[start] > len(weights.w):
            return position, updates, updates, loss, False
        visit, true, found = visits + position, y[start:stop], lattice.path
        _score_tokens(X, order[position], weights, rule.head_starts, y, rule.room)
        find_best_path(lattice, weights.w, stop - start)

        wrong = 0
        for t in range(stop - start):
            if true[t] != found[t]:
                wrong += 1
                _update_token(X, start + t, weights, true[t], found[t], visit)
            if true[t] != found[t] or (t > 0 and true[t - 1] != found[t - 1]):
                _add(weights, true[t - 1] if t else n, true[t], 1.0, visit)
                _add(weights, found[t - 1] if t else n, found[t], -1.0, visit)
        if wrong and true[-1] != found[len(true) - 1]:
            _add(weights, n + 1, true[-1], 1.0, visit)
            _add(weights, n + 1, found[len(true) - 1], -1.0, visit)
        updates += wrong > 0
        loss += wrong
    return len(order), updates, updates, loss, False


@compiled
def decode(
    X: Sentences,
    weights: SparseWeights,
    bans: Vector,
    ban_of: Vector,
    room: Workspace,
    states: Vector,
    through: Vector,
) -> None:
    """Fill ``states`` and, unless it is empty, ``through``: the best score by way of each state.

    ``bans[ban_of[token]]`` is −∞ for the states that a token may not have, and else 0.
    """
    lattice = room.lattice
    for sentence in range(len(X.starts) - 1):
        start, length = X.starts[sentence], X.starts[sentence + 1] - X.starts[sentence]
        if not length:
            continue
        _score_tokens(X, sentence, weights, bans, ban_of, room)
        find_best_path(lattice, weights.w, length)
        if len(through):
            add_best_endings(lattice, weights.w, length)
        for t in range(length):
            states[start + t] = lattice.path[t]
            for j in range(through.shape[1] if len(through) else 0):
                through[start + t, j] = lattice.best[t, j]


@helper
def _score_tokens(
    X: Sentences,
    sentence: int,
    weights: SparseWeights,
    starts: Vector,
    start_of: Vector,
    room: Workspace,
) -> None:
    """Each token's scores: its row of ``starts``, plus the weights of its features.

    Their rows are all found first, so that memory can fetch them side by side.
    """
    first, count = X.starts[sentence], 0
    tokens = range(X.starts[sentence + 1] - first)
    for t in tokens:
        for k in range(
            unsigned(X.token_starts[first + t]), unsigned(X.token_starts[first + t + 1])
        ):
            row = weights.row_of[unsigned(X.features[k])]
            room.rows[unsigned(count)], room.values[unsigned(count)] = row, _value(X, k)
            fetch_row(weights.w, row)
            count += row != 0
        room.ends[t + 1] = count
    for t in tokens:
        rows, values = room.rows[room.ends[t] : room.ends[t + 1]], room.values[room.ends[t] :]
        sum_rows(weights.w, rows, values, starts[start_of[first + t]], room.lattice.scores[t])


@helper
def _update_token(
    X: Sentences, token: int, weights: SparseWeights, true: int, found: int, visit: int
) -> None:
    for k in range(unsigned(X.token_starts[token]), unsigned(X.token_starts[token + 1])):
        feature = X.features[k]
        if feature:
            if not weights.row_of[feature]:
                weights.row_of[feature] = weights.n_rows[0]
                weights.n_rows[0] += 1
            value = _value(X, k)
            _add(weights, weights.row_of[feature], true, value, visit)
            _add(weights, weights.row_of[feature], found, -value, visit)


@helper
def _value(X: Sentences, k: int) -> Number:
    return X.values[k] if len(X.values) else np.float32(1)


@helper
def _add(weights: SparseWeights, row: int, state: int, step: float, visit: int) -> None:
    weights.w[unsigned(row), unsigned(state)] += step
    weights.lag[unsigned(row), unsigned(state)] += visit * step
