"""Everything that touches Numba: compiling (here), the disk ``cache``, and vector ``lanes``."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy
from numba.core.types.containers import BaseTuple
from numba.extending import overload, register_jitable

from rosenblatt.core.jit.cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The loops allocate nothing, so they can do without reference counts, whose atomic operations
# would cost more than a narrow row does.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": False}


def compiled(loop: Function) -> Function:
    """Compile a loop on its first call. It runs without the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(loop)
    dispatcher._cache = DiskCache(loop)
    return cast(Function, dispatcher)


def interpreted(loop: Function) -> Function:
    """The same loop as plain Python, for numbers and callables that cannot be compiled."""
    return cast(Function, cast(Any, loop).py_func)


def helper(function: Function) -> Function:
    """Let a function be called from compiled loops as well as from Python."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def compiled_as(
    dense: Callable[..., Any], sparse: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Give a Python function another body in compiled code.

    ``sparse``, if given, is the body for a first argument that is a CSR tuple.
    """

    def register(function: Function) -> Function:
        @overload(function, strict=False, jit_options={"forceinline": True, **_OPTIONS})
        def choose(*arguments: Any) -> Callable[..., Any]:
            return sparse if sparse and isinstance(arguments[0], BaseTuple) else dense

        return function

    return register


def unsigned(index: Any) -> Any:
    """An index known not to be negative, which spares Numba's check for wrap-around."""
    return index


compiled_as(lambda index: numba.uintp(index))(unsigned)


def round_like(array: Any, number: Any) -> Any:
    """Round a number to the precision of an array's entries. The result is a float64 again."""
    return number if array.dtype == object else numpy.float64(array.dtype.type(number))


compiled_as(lambda array, number: numpy.float64(array.dtype.type(number)))(round_like)
