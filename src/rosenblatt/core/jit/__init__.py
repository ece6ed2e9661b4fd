"""The decorators that compile a loop with Numba.

Only this package imports Numba. The way helpers are compiled here, the disk ``cache`` and the
vector ``lanes`` use Numba's private parts, which is why pyproject.toml gives Numba an upper bound.

With ``NUMBA_DISABLE_JIT=1`` in the environment nothing is compiled and no shortcut is taken. The
plain loops then run as Python and give the same result, so a debugger can step through them.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import _dynfunc
from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.funcdesc import FunctionDescriptor
from numba.core.typing import Signature
from numba.extending import lower_builtin, overload, register_jitable, type_callable

from rosenblatt.core.jit.cache import DiskCache

Function = TypeVar("Function", bound=Callable)

#: How many numbers one vector of ``lanes`` holds.
LANES = 16
#: How many bytes the processor loads from memory at a time.
CACHE_LINE = 64
JIT_IS_DISABLED = bool(numba.config.DISABLE_JIT)


class _HelperLibrary(JITCodeLibrary):
    """A helper's LLVM code, which is fully optimised only once a loop has inlined it.

    Each method replaces one of Numba's steps on the way to machine code. The step before these,
    which tidies each function, must stay: without it some loops run a fifth slower.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):
    """Compiles a helper only as far as LLVM code.

    Numba would also make machine code of each, which nothing ever runs.
    """

    def compile_extra(self, function: Callable) -> CompileResult:
        context = self.state.targetctx
        self.state.library = _HelperLibrary(context.codegen(), function.__qualname__)
        self.state.targetctx = context.subtarget(get_executable=_placeholder)
        return super().compile_extra(function)


def _placeholder(
    library: _HelperLibrary, helper: FunctionDescriptor, environment: object
) -> object:
    """Make the object by which Numba finds a helper's code. It is never called."""
    no_address = 0
    module = helper.lookup_module()
    return _dynfunc.make_function(module, helper.qualname, "", no_address, environment, (library,))


# The loops allocate nothing, so they can do without Numba's reference counts (``_nrt``), whose
# atomic operations would cost more than a narrow row does. No C code calls a loop, so compiling a
# wrapper for that would only slow the first run.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS = _OPTIONS | {"forceinline": True, "pipeline_class": _HelperCompiler}


def compiled(loop: Function, name: str = "") -> Function:
    """Compile a loop on its first call. It runs without the GIL, and is cached on disk.

    The cache goes by name, so each closure made from one definition needs a ``name`` of its own.
    """
    if name:
        loop.__name__ = name
        loop.__qualname__ = name
    if JIT_IS_DISABLED:
        return without_compiler(loop)

    dispatcher = numba.njit(nogil=True, **_OPTIONS)(loop)
    # A loop whose source file cannot be read is not cached.
    with suppress(OSError):
        dispatcher._cache = DiskCache(loop)
    return dispatcher


def interpreted(loop: Function) -> Function:
    """Return a compiled loop as plain Python, which also takes rationals and callables."""
    return inspect.unwrap(loop)


def without_compiler(loop: Function) -> Function:
    """Return a loop as plain Python that behaves as the compiled one does on dense floats."""
    # Compiled code overflows in silence, so NumPy must not warn either.
    return np.errstate(all="ignore")(interpreted(loop))


def helper(function: Function) -> Function:
    """Let compiled loops call a function, which they inline. Python can still call it too."""
    return register_jitable(**_INLINE_OPTIONS)(function)


def compiled_as(dense: Callable | None = None, sparse: Callable | None = None) -> Callable:
    """Like ``helper``, but compiled loops get another body than Python does.

    ``dense`` is the body for a first argument that is an array or a number. It defaults to the
    function's own. ``sparse`` is the body for a first argument that is a ``Csr`` tuple.
    """

    def register(function: Callable) -> Callable:
        if JIT_IS_DISABLED and sparse:
            return _with_sparse_body(function, sparse)

        @overload(function, strict=False, jit_options=_INLINE_OPTIONS)
        def choose_body(*argument_types: numba.types.Type) -> Callable:
            if sparse and not isinstance(argument_types[0], numba.types.Array):
                return sparse
            return dense or function

        return function

    return register


def _with_sparse_body(function: Callable, sparse: Callable) -> Callable:
    """Choose the body at each call, since no compiler is there to choose it once."""

    @functools.wraps(function)
    def call(X: object, *arguments: object) -> object:
        if isinstance(X, np.ndarray):
            return function(X, *arguments)
        return sparse(X, *arguments)

    return call


def unsigned(index: int | np.integer) -> int:
    """Mark an index as not negative, which spares Numba's check for counting from the end."""
    return int(index)


# Numba is taught ``unsigned`` as a cast. A helper would be compiled anew for each type of integer.
type_callable(unsigned)(lambda _context: lambda index: numba.uintp)


@lower_builtin(unsigned, numba.types.Number)
def _cast_to_unsigned(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
) -> ir.Value:
    return context.cast(builder, given[0], signature.args[0], numba.uintp)


@compiled_as(lambda array, number: np.float64(array.dtype.type(number)))
def round_like(array: np.ndarray, number: float) -> float:
    """Round a number to the precision of an array's entries, and return it as a float64.

    Beside an array of rationals, the number stays as it is.
    """
    if array.dtype.hasobject:
        return number
    return np.float64(array.dtype.type(number))
