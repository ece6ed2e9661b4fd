"""Exact numbers. Arithmetic uses FLINT's rationals; users get Python's ``Fraction``.

FLINT is about five times faster, and refuses to mix with floats, where ``Fraction * float``
would quietly give a float.
"""

from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from rosenblatt.errors import ScoreOverflowError


def rational(number: Any) -> fmpq:
    """A number as a rational. A float stands for its shortest decimal: 0.1 is 1/10."""
    if isinstance(number, fmpq):
        return number
    if isinstance(number, Rational):
        return fmpq(int(number.numerator), int(number.denominator))
    if isinstance(number, np.bool_):
        return fmpq(int(number))
    return fmpq(*Decimal(str(number)).as_integer_ratio())


def fraction(number: Any) -> Fraction:
    number = rational(number)
    return Fraction(int(number.p), int(number.q))


def _each(convert: Any, numbers: Any, dtype: Any = object) -> np.ndarray:
    array = numbers.toarray() if sparse.issparse(numbers) else np.asarray(numbers)
    # `flat` keeps a float32 a float32, whose shortest decimal differs from its float64's.
    return np.fromiter(map(convert, array.flat), dtype, array.size).reshape(array.shape)


def rationals(numbers: Any) -> np.ndarray:
    return _each(rational, numbers)


def fractions(numbers: Any) -> np.ndarray:
    return _each(fraction, numbers)


def nearest_floats(numbers: Any) -> np.ndarray:
    """An array of floats or of rationals, as floats."""
    array = np.asarray(numbers)
    if array.dtype != object:
        return array.astype(np.float64)
    try:
        return _each(lambda number: int(number.numerator) / int(number.denominator), array, float)
    except OverflowError:
        raise ScoreOverflowError("when an exact result was rounded") from None
