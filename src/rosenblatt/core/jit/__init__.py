"""Everything that touches Numba: compiling (here), the disk ``cache``, and vector ``lanes``.

Those two, and some options, lean on Numba's private parts. Where these fail, only speed is lost.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 16
CACHE_LINE = 64  # bytes

try:
    from rosenblatt.core.jit import lanes
except Exception:
    lanes = cast(Any, None)  # no loop that uses them will compile: see call_shortcut

#: The shortcuts that this Numba has failed to compile.
failed_shortcuts: list[str] = []


def _if_known(**options: Any) -> dict[str, Any]:
    """Those of some private options that this Numba has."""
    with suppress(Exception):
        known = numba.njit(_if_known).targetdescr.options
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {}


# The loops allocate nothing, so they can do without reference counts, whose atomic operations
# would cost more than a narrow row does.
_OPTIONS = {"error_model": "numpy", "fastmath": False} | _if_known(_nrt=False)
_INLINE_OPTIONS = _OPTIONS | _if_known(forceinline=True)


def compiled(loop: Function, name: str = "") -> Function:
    """Compile a loop on its first call. It runs without the GIL, and is cached on disk.

    Each closure made from one definition needs a ``name`` of its own.
    """
    if name:
        loop.__name__ = loop.__qualname__ = name
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(loop)
    with suppress(Exception):
        from rosenblatt.core.jit.cache import DiskCache

        dispatcher._cache = DiskCache(loop)
    return cast(Function, dispatcher)


class CompileError(Exception):
    """A shortcut could not be compiled, and so has changed nothing."""


def call_shortcut(loop: Any, *arguments: Any) -> Any:
    """Call a compiled loop that a plain one can stand in for, or raise ``CompileError``."""
    try:
        return loop(*arguments)
    except Exception:
        try:  # the loop may have run, if the error is a signal handler's
            loop.compile(tuple(map(numba.typeof, arguments)))
        except Exception as error:
            failed_shortcuts.append(loop.__name__)
            message = "Numba %s cannot compile %s, so slower loops will give the same result."
            logging.getLogger("rosenblatt").warning(message, numba.__version__, loop.__name__)
            raise CompileError from error
        raise


def interpreted(loop: Function) -> Function:
    """The same loop as plain Python, for numbers and callables that cannot be compiled."""
    return cast(Function, cast(Any, loop).py_func)


def helper(function: Function) -> Function:
    """Let a function be called from compiled loops as well as from Python."""
    return cast(Function, register_jitable(**_INLINE_OPTIONS)(function))


def compiled_as(
    dense: Callable[..., Any] | None = None, sparse: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Give a Python function another body in compiled code.

    ``sparse`` is the body for a first argument that is a CSR tuple. Without ``dense``, an array
    gets the function's own.
    """

    def register(function: Function) -> Function:
        @overload(function, strict=False, jit_options=_INLINE_OPTIONS)
        def choose(*arguments: Any) -> Callable[..., Any]:
            is_dense = isinstance(arguments[0], numba.types.Array)
            return sparse if sparse and not is_dense else dense or function

        return function

    return register


@compiled_as(lambda index: numba.uintp(index))
def unsigned(index: Any) -> Any:
    """An index known not to be negative, which spares Numba's check for wrap-around."""
    return index


@compiled_as(lambda array, number: numpy.float64(array.dtype.type(number)))
def round_like(array: Any, number: Any) -> Any:
    """Round a number to the precision of an array's entries. The result is a float64 again."""
    return number if array.dtype == object else numpy.float64(array.dtype.type(number))
