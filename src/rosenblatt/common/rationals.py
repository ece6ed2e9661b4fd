"""Exact numbers. Arithmetic uses FLINT's rationals; users get Python's ``Fraction``.

FLINT is about five times faster, and refuses to mix with floats, where ``Fraction * float``
would quietly give a float.
"""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq

from rosenblatt.common.arrays import is_sparse
from rosenblatt.errors import InputError, ScoreOverflowError

MAX_CELLS = 1_000_000
# One operation on longer numbers could outlast Ctrl-C, and Python prints no more than 4,300.
MAX_DIGITS = 4_000
_MAX_BITS = int(MAX_DIGITS * math.log2(10))


def check_cells(shape: tuple[int, int]) -> None:
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"An exact run takes at most {MAX_CELLS:,} cells, and this data has "
            f"{shape[0]:,} × {shape[1]:,}. Use fewer rows, or floats."
        )


def _too_long() -> InputError:
    return InputError(
        f"Exact numbers have at most {MAX_DIGITS:,} digits, and one here has more. A high degree "
        "or a smooth activation makes them grow: use floats for those."
    )


def rational(number: Any) -> fmpq:
    """A number as a rational. A float stands for its shortest decimal: 0.1 is 1/10."""
    if isinstance(number, fmpq):
        exact = number
    elif isinstance(number, Rational):
        exact = fmpq(int(number.numerator), int(number.denominator))
    elif isinstance(number, np.bool_):
        exact = fmpq(int(number))
    else:
        decimal = Decimal(str(number))
        if abs(decimal.adjusted()) > MAX_DIGITS:
            raise _too_long()
        exact = fmpq(*decimal.as_integer_ratio())
    if exact.height_bits() > _MAX_BITS:
        raise _too_long()
    return exact


def fraction(number: Any) -> Fraction:
    number = rational(number)
    return Fraction(int(number.p), int(number.q))


def _each(convert: Any, numbers: Any, dtype: Any = object) -> np.ndarray:
    array = numbers.toarray() if is_sparse(numbers) else np.asarray(numbers)
    # `flat` keeps a float32 a float32, whose shortest decimal differs from its float64's.
    return np.fromiter(map(convert, array.flat), dtype, array.size).reshape(array.shape)


def rationals(numbers: Any) -> np.ndarray:
    return _each(rational, numbers)


def fractions(numbers: Any) -> np.ndarray:
    # A trace of the dual holds the same objects again and again. Each is converted once.
    known: dict[int, Fraction] = {}

    def convert(number: Any) -> Fraction:
        if id(number) not in known:
            known[id(number)] = fraction(number)
        return known[id(number)]

    array = np.asarray(numbers)
    return _each(convert if array.dtype == object else fraction, array)


def powers(bases: np.ndarray, degree: int) -> np.ndarray:
    """Each base to the ``degree``. A power that would be too long is refused before it is made."""

    def power(base: fmpq) -> fmpq:
        bits = base.height_bits()
        if bits == 1 and degree > 2:  # 0, 1 or −1
            return base ** (2 - degree % 2)
        if (bits - 1) * degree > _MAX_BITS:
            raise _too_long()
        return rational(base**degree)

    return _each(power, bases)


def _nearest_float(number: Any) -> float:
    numerator = int(number.numerator)
    # Classes are told by the sign, so what is not 0 never becomes 0.
    return numerator / int(number.denominator) or math.ulp(0) * ((numerator > 0) - (numerator < 0))


def nearest_floats(numbers: Any) -> np.ndarray:
    """An array of floats or of rationals, as floats."""
    array = np.asarray(numbers)
    if array.dtype != object:
        return array.astype(np.float64)
    try:
        return _each(_nearest_float, array, float)
    except OverflowError:
        raise ScoreOverflowError("when an exact result was rounded") from None
