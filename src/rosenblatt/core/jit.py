"""Everything that touches Numba: compiling, the disk cache, and processor hints."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy
from llvmlite import ir
from numba.core import caching, cgutils, types
from numba.extending import intrinsic, overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# The loops allocate nothing, so they can do without reference counts, whose atomic operations
# would cost more than a narrow row does.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": False}

#: Called before each compilation, so that a front end can explain the pause.
compile_listeners: list[Callable[[], None]] = []


@functools.cache
def _core_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(caching.FunctionCache):
    """Numba's disk cache, made safe against edited callees and damaged files."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba watches only the loop's own file, not the files of the helpers that it inlines.
        return (*super()._index_key(sig, codegen), _core_digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise nearly anything
            found = None
            with suppress(OSError):
                self.flush()
        # Two first runs at once can leave the index pointing at each other's code.
        if found is not None and tuple(found.signature.args) == tuple(sig):
            return found
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a cache that cannot be written costs only time
            super().save_overload(sig, data)


def compiled(loop: Function) -> Function:
    """Compile a loop on its first call. It runs without the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(loop)
    with suppress(RuntimeError):  # raised where no folder is writable
        dispatcher._cache = _Cache(loop)
    return cast(Function, dispatcher)


def interpreted(loop: Function) -> Function:
    """The same loop as plain Python, for numbers and callables that cannot be compiled."""
    return cast(Function, cast(Any, loop).py_func)


def helper(function: Function) -> Function:
    """Let a function be called from compiled loops as well as from Python."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def reassociated(function: Function) -> Function:
    """A helper whose sums the compiler may reorder and fuse, and so vectorise."""
    options = _OPTIONS | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, register_jitable(forceinline=True, **options)(function))


def compiled_as(
    dense: Callable[..., Any], sparse: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Give a Python function another body in compiled code.

    ``sparse``, if given, is the body for a first argument that is a CSR tuple.
    """

    def register(function: Function) -> Function:
        @overload(function, strict=False, jit_options={"forceinline": True, **_OPTIONS})
        def choose(*arguments: Any) -> Callable[..., Any]:
            return sparse if sparse and isinstance(arguments[0], types.BaseTuple) else dense

        return function

    return register


def compiled_for(kind: type | None, function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make this the compiled body of ``function`` where its first argument is a ``kind`` of tuple."""

    def register(body: Function) -> Function:
        @overload(function, strict=False, jit_options={"forceinline": True, **_OPTIONS})
        def choose(*arguments: Any) -> Callable[..., Any] | None:
            return body if getattr(arguments[0], "instance_class", None) is kind else None

        return body

    return register


def unsigned(index: Any) -> Any:
    """An index known not to be negative, which spares Numba's check for wrap-around."""
    return index


compiled_as(lambda index: numba.uintp(index))(unsigned)


def round_like(array: Any, number: Any) -> Any:
    """Round a number to the precision of an array's entries. The result is a float64 again."""
    return number if array.dtype == object else numpy.float64(array.dtype.type(number))


compiled_as(lambda array, number: numpy.float64(array.dtype.type(number)))(round_like)


@intrinsic
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line ``offset`` bytes into an array. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(start, byte_pointer), [arguments[1]])
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        for_reading, keep_close, is_data = word(0), word(3), word(1)
        builder.call(hint, [address, for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


#: How many entries ``integer_dot`` takes at a time.
LANES = 64


@intrinsic
def integer_dot(typing_context: Any, left: Any, row: Any, right: Any) -> Any:
    """``left[row]·right`` in int32, for int8 and int16 vectors of a multiple of ``LANES`` entries.

    Written as wide vectors, which LLVM cuts to the processor's size. From a plain loop it makes
    code half as wide.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix = context.make_array(left)(context, builder, arguments[0])
        vector = context.make_array(right)(context, builder, arguments[2])
        wide, half = (ir.VectorType(ir.IntType(32), size) for size in (LANES, LANES // 2))
        evens, odds = (ir.Constant(half, list(range(first, LANES, 2))) for first in (0, 1))

        def load(start: Any, offset: Any) -> Any:
            lanes = ir.VectorType(start.type.pointee, LANES)
            address = builder.bitcast(builder.gep(start, [offset]), lanes.as_pointer())
            return builder.sext(builder.load(address, align=1), wide)

        start = builder.gep(matrix.data, [builder.mul(arguments[1], vector.nitems)])
        total = cgutils.alloca_once_value(builder, ir.Constant(half, None))
        zero, step = vector.nitems.type(0), vector.nitems.type(LANES)
        with cgutils.for_range_slice(builder, zero, vector.nitems, step) as (offset, _):
            terms = builder.mul(load(start, offset), load(vector.data, offset))
            pairs = builder.add(*(builder.shuffle_vector(terms, terms, at) for at in (evens, odds)))
            builder.store(builder.add(builder.load(total), pairs), total)
        shape, name = (
            ir.FunctionType(half.element, [half]),
            f"llvm.vector.reduce.add.v{half.count}i32",
        )
        add_up = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(add_up, [builder.load(total)])

    return types.int32(left, types.uintp, right), generate


@intrinsic
def larger(typing_context: Any, first: Any, second: Any) -> Any:
    """``max`` of two floats in a form that vectorises. It passes over a NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_larger = builder.fcmp_ordered(">", arguments[1], arguments[0], flags=("nsz",))
        kind = arguments[0].type
        maximum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], ir.FunctionType(kind, [kind, kind])
        )
        return builder.call(maximum, arguments, fastmath=("nsz", "nnan"))

    return first(first, first), generate
