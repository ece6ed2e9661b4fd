"""Checking an answer with plain Fractions, and nothing from the package."""

from fractions import Fraction

import numpy as np
from scipy import sparse


def exact(number):
    return Fraction(int(number)) if isinstance(number, bool | np.bool_) else Fraction(str(number))


def signed_rows(X, y):
    """Each row's y·(x, 1), as a dictionary by column with the 1 under "b"."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        spans = map(slice, X.indptr, X.indptr[1:])
        rows = [zip(X.indices[span], X.data[span], strict=True) for span in spans]
    else:
        rows = [enumerate(row) for row in X]
    later = max(y)
    for row, label in zip(rows, y, strict=True):
        sign = 1 if label == later else -1
        yield {"b": sign, **{column: sign * exact(cell) for column, cell in row if cell}}


def verify(answer, X, y):
    """Assert that the answer's certificate proves it, and return the answer."""
    rows = list(signed_rows(X, y))
    squared_radius = max(sum(value**2 for value in row.values()) for row in rows)
    assert squared_radius <= exact(answer.radius) ** 2 <= squared_radius * exact(1.00001)
    if answer.separable:
        verify_plane(answer, rows, squared_radius)
    else:
        assert answer.separable is False, answer.reason
        verify_witness(answer, rows, X.shape[1] if sparse.issparse(X) else len(X[0]))
    return answer


def verify_plane(answer, rows, squared_radius):
    plane = {"b": exact(answer.intercept), **dict(enumerate(map(exact, answer.coef)))}
    squared_length = sum(value**2 for value in plane.values())
    lowest = min(sum(value * plane[column] for column, value in row.items()) for row in rows)
    assert lowest > 0
    assert abs(squared_length - 1) < 1e-12
    squared_margin = lowest**2 / squared_length
    assert squared_margin * exact(0.99999) <= exact(answer.margin) ** 2 <= squared_margin
    bound = squared_radius / squared_margin
    assert bound <= answer.mistake_bound
    assert bound > 1e308 or answer.mistake_bound <= bound * exact(1.00001)
    assert answer.witness is None


def verify_witness(answer, rows, n_features):
    witness = answer.witness
    assert witness.rows == sorted(set(witness.rows))
    assert len(witness.rows) <= n_features + 2
    assert all(type(weight) is Fraction and weight > 0 for weight in witness.weights)
    assert sum(witness.weights) == 1
    total = {}
    for index, weight in zip(witness.rows, witness.weights, strict=True):
        for column, value in rows[index].items():
            total[column] = total.get(column, 0) + weight * value
    assert not any(total.values())
    assert (answer.coef, answer.intercept, answer.margin, answer.mistake_bound) == (None,) * 4


def planted(rng, rows, columns, flipped=0.0):
    """Normal rows, split in half by a random plane, with a share of labels flipped."""
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=columns)
    return X, (scores > np.median(scores)) ^ (rng.random(rows) < flipped)
