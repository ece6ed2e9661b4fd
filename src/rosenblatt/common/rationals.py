"""Exact numbers. Arithmetic uses FLINT's rationals; users get Python's ``Fraction``.

FLINT is about five times faster, and refuses to mix with floats, where ``Fraction * float``
would quietly give a float.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq

from rosenblatt.common.arrays import Matrix, is_sparse
from rosenblatt.errors import InputError, ScoreOverflowError

#: The size of the largest data that an exact run takes.
MAX_CELLS = 1_000_000
#: One operation on longer numbers could outlast Ctrl-C, and Python prints at most 4,300 digits.
MAX_DIGITS = 4_000
_MAX_BITS = int(MAX_DIGITS * math.log2(10))


def check_cells(shape: tuple[int, int]) -> None:
    """Refuse data that is too large for an exact run."""
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"An exact run takes at most {MAX_CELLS:,} cells, and this data has "
            f"{shape[0]:,} × {shape[1]:,}. Use fewer rows, or floats."
        )


def rational(number: object) -> fmpq:
    """Convert a number to a rational. A float stands for its shortest decimal: 0.1 is 1/10."""
    if isinstance(number, fmpq):
        exact = number
    elif isinstance(number, Rational):
        exact = fmpq(int(number.numerator), int(number.denominator))
    elif isinstance(number, np.bool_):
        exact = fmpq(int(number))
    else:
        decimal = Decimal(str(number))
        if abs(decimal.adjusted()) > MAX_DIGITS:
            raise _too_long_error()
        exact = fmpq(*decimal.as_integer_ratio())
    if exact.height_bits() > _MAX_BITS:
        raise _too_long_error()
    return exact


def fraction(number: object) -> Fraction:
    """Convert a number to a ``Fraction``, by the rule of ``rational``."""
    exact = rational(number)
    return Fraction(int(exact.p), int(exact.q))


def rationals(numbers: Matrix) -> np.ndarray:
    """Convert numbers of any shape to a dense array of rationals."""
    return _convert_each(rational, numbers)


def fractions(numbers: object) -> np.ndarray:
    """Convert numbers of any shape to an array of ``Fraction``."""
    array = np.asarray(numbers)
    if array.dtype != object:
        return _convert_each(fraction, array)

    # A trace of the dual holds the same objects again and again, so each is converted only once.
    known: dict[int, Fraction] = {}

    def convert(number: object) -> Fraction:
        if id(number) not in known:
            known[id(number)] = fraction(number)
        return known[id(number)]

    return _convert_each(convert, array)


def powers(bases: np.ndarray, degree: int) -> np.ndarray:
    """Raise each base to the ``degree``. A power that is too long is refused before it is made."""

    def power(base: fmpq) -> fmpq:
        bits = base.height_bits()
        if bits == 1 and degree > 2:
            # The base is 0, 1 or −1, so all that matters is whether the degree is even.
            return base ** (2 - degree % 2)
        if (bits - 1) * degree > _MAX_BITS:
            raise _too_long_error()
        return rational(base**degree)

    return _convert_each(power, bases)


def nearest_floats(numbers: object) -> np.ndarray:
    """Convert floats or rationals, of any shape, to an array of float64."""
    array = np.asarray(numbers)
    if array.dtype != object:
        return array.astype(np.float64)
    try:
        return _convert_each(_nearest_float, array, float)
    except OverflowError:
        raise ScoreOverflowError("when an exact result was rounded") from None


def _nearest_float(number: fmpq | Fraction) -> float:
    numerator = int(number.numerator)
    nearest = numerator / int(number.denominator)
    if nearest == 0 and numerator != 0:
        # A score's sign decides the class, so a tiny number must not become 0.
        return math.ulp(0) if numerator > 0 else -math.ulp(0)
    return nearest


def _convert_each(
    convert: Callable[[Any], object], numbers: Matrix, dtype: type = object
) -> np.ndarray:
    array = numbers.toarray() if is_sparse(numbers) else np.asarray(numbers)
    # `flat` keeps a float32 a float32, whose shortest decimal differs from its float64's.
    converted = map(convert, array.flat)
    return np.fromiter(converted, dtype, array.size).reshape(array.shape)


def _too_long_error() -> InputError:
    return InputError(
        f"Exact numbers have at most {MAX_DIGITS:,} digits, and one here has more. A high degree "
        "or a smooth activation makes them grow: use floats for those."
    )
