"""Vector instructions for compiled loops.

A vector holds ``LANES`` numbers, one a *lane*, and LLVM cuts it to the size that the processor has.
Left to vectorise plain loops by itself, LLVM made code that was two to four times slower.

``+``, ``-`` and ``*`` work lane by lane, also with a plain number on the right, and round as they
do on plain numbers. An offset ``at`` counts entries from the start of a C-ordered array, and
nothing checks it.

Each function under ``@_instruction`` writes LLVM code. A loop calls it without its first two
parameters, as in ``lanes.load(array, at, count)``.
"""

import operator
from collections.abc import Callable, Sequence

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

from rosenblatt.core.jit import CACHE_LINE, LANES

_INT32 = ir.IntType(32)


class Lanes(types.Type):
    """Numba's type for a vector of ``LANES`` numbers."""

    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """Tells Numba to hold ``Lanes`` in an LLVM vector."""

    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


# Teaching Numba the operators and the instructions


def _define_operator(symbol: Callable, on_integers: Callable, on_floats: Callable) -> None:
    """Define an operator on lanes by the methods of ``IRBuilder`` that carry it out."""

    def result_type(left: types.Type, right: types.Type) -> Lanes | None:
        return left if isinstance(left, Lanes) else None

    type_callable(symbol)(lambda _context: result_type)

    @lower_builtin(symbol, Lanes, Lanes)
    @lower_builtin(symbol, Lanes, types.Number)
    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, operands: Sequence[Value]
    ) -> Value:
        left, right = operands
        left_type, right_type = signature.args
        if right_type != left_type:
            number = context.cast(builder, right, right_type, left_type.dtype)
            right = _in_every_lane(builder, number)
        if isinstance(left_type.dtype, types.Float):
            return on_floats(builder, left, right)
        return on_integers(builder, left, right)


_define_operator(operator.add, IRBuilder.add, IRBuilder.fadd)
_define_operator(operator.sub, IRBuilder.sub, IRBuilder.fsub)
_define_operator(operator.mul, IRBuilder.mul, IRBuilder.fmul)


def _instruction(signature_of: Callable) -> Callable[[Callable], Callable]:
    """Turn a function that writes LLVM code into one that compiled loops can call.

    ``signature_of`` gets the Numba types of a call's arguments. It returns the result's type, or a
    whole signature, written ``result(argument, ...)``, to which the arguments are then converted.

    The decorated function gets LLVM's builder, the LLVM type of the result, and the arguments. An
    array comes as the address of its first entry.
    """

    def define(body: Callable) -> Callable:
        type_callable(body)(lambda _context: signature_of)

        @lower_builtin(body, types.VarArg(types.Any))  # type: ignore[attr-defined]
        def generate(
            context: BaseContext, builder: IRBuilder, signature: Signature, given: Sequence[Value]
        ) -> Value:
            arguments = []
            for value, value_type in zip(given, signature.args, strict=True):
                if isinstance(value_type, types.Array):
                    value = context.make_array(value_type)(context, builder, value).data
                arguments.append(value)
            result_type = context.get_value_type(signature.return_type)
            result = body(builder, result_type, *arguments)
            return context.get_dummy_value() if result is None else result

        return body

    return define


# Memory


@_instruction(lambda array, at, count: Lanes(array.dtype)(array, types.intp, types.intp))
def load(builder: IRBuilder, result_type: ir.Type, array: Value, at: Value, count: Value) -> Value:
    """Load the entries from ``at``. Only the first ``count`` are read, and other lanes are 0.

    The processor may still wait for the cache lines of those other lanes.
    """
    address = _address(builder, array, at)
    result = cgutils.alloca_once(builder, result_type)
    is_full = builder.icmp_signed(">=", count, count.type(LANES))
    with builder.if_else(is_full) as (when_full, otherwise):
        with when_full:
            builder.store(builder.load(address, align=1, typ=result_type), result)
        with otherwise:
            alignment = _INT32(1)
            mask = _first_lanes(builder, count)
            arguments = [address, alignment, mask, result_type(None)]
            loaded = _call_intrinsic(builder, "masked.load.{}.p0", result_type, arguments)
            builder.store(loaded, result)
    return builder.load(result)


@_instruction(lambda array, at, is_next: Lanes(array.dtype)(array, types.intp, types.boolean))
def tile_column(
    builder: IRBuilder, result_type: ir.Type, array: Value, at: Value, is_next: Value
) -> Value:
    """Load the column at ``at`` of a square of ``LANES`` rows, or with ``is_next`` the next one.

    Each load takes two neighbouring entries, so the two columns share their loads.
    """
    pairs = []
    for row in range(LANES):
        start = builder.add(at, at.type(row * LANES))
        pairs.append(builder.load(_address(builder, array, start, 2), align=1))
    even_rows = _concatenate(builder, pairs[::2])
    odd_rows = _concatenate(builder, pairs[1::2])

    # A shuffle numbers the lanes of its second vector from LANES.
    firsts = [row - 1 + LANES if row % 2 else row for row in range(LANES)]
    seconds = [lane + 1 for lane in firsts]
    column = builder.shuffle_vector(even_rows, odd_rows, _constants(firsts))
    next_column = builder.shuffle_vector(even_rows, odd_rows, _constants(seconds))
    return builder.select(is_next, next_column, column)


@_instruction(lambda array, at, lanes: types.void(array, types.intp, Lanes(array.dtype)))
def store(builder: IRBuilder, result_type: ir.Type, array: Value, at: Value, lanes: Value) -> None:
    """Write all the lanes to the entries from ``at``."""
    builder.store(lanes, _address(builder, array, at), align=1)


@_instruction(lambda array, at: types.void(array, types.intp))
def prefetch(builder: IRBuilder, result_type: ir.Type, array: Value, at: Value) -> None:
    """Start loading the cache line of an entry. An offset outside the array does no harm."""
    address = builder.bitcast(_address(builder, array, at), cgutils.voidptr_t)
    function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
    for_reading = _INT32(0)
    keep_in_nearest_cache = _INT32(3)
    is_data = _INT32(1)
    builder.call(function, [address, for_reading, keep_in_nearest_cache, is_data])


@_instruction(lambda array: types.intp)
def entries_per_cache_line(builder: IRBuilder, result_type: ir.Type, array: Value) -> Value:
    """The compiler knows this as a constant, which it would not from Numba's ``itemsize``."""
    return builder.udiv(result_type(CACHE_LINE), cgutils.sizeof(builder, array.type))


# Lane by lane


@_instruction(lambda dtype: Lanes(dtype.dtype))
def zeros(builder: IRBuilder, result_type: ir.Type, dtype: Value) -> Value:
    """Make a vector of zeros."""
    return result_type(None)


@_instruction(lambda lanes, dtype: Lanes(dtype.dtype))
def convert(builder: IRBuilder, result_type: ir.Type, lanes: Value, dtype: Value) -> Value:
    """Convert floats to another type. If that is an integer type, they must be in its range."""
    if isinstance(result_type.element, ir.IntType):
        integers = builder.fptosi(lanes, ir.VectorType(_INT32, LANES))
        return builder.trunc(integers, result_type)
    if result_type.element == ir.DoubleType():
        return builder.fpext(lanes, result_type)
    return builder.fptrunc(lanes, result_type)


@_instruction(lambda lanes: lanes)
def magnitude(builder: IRBuilder, result_type: ir.Type, lanes: Value) -> Value:
    """Take the absolute value of each lane."""
    return _call_intrinsic(builder, "fabs.{}", result_type, [lanes])


@_instruction(lambda left, right: left)
def larger(builder: IRBuilder, result_type: ir.Type, left: Value, right: Value) -> Value:
    """Take the larger float in each lane. At a tie or a NaN, that is the right one."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_instruction(lambda lanes, count: lanes(lanes, types.intp))
def without_first(builder: IRBuilder, result_type: ir.Type, lanes: Value, count: Value) -> Value:
    """Put zeros in the first ``count`` lanes."""
    return builder.select(_first_lanes(builder, count), result_type(None), lanes)


@_instruction(lambda a, i, b, j: Lanes(types.int32)(a, types.intp, b, types.intp))
def paired_products(
    builder: IRBuilder, result_type: ir.Type, a: Value, i: Value, b: Value, j: Value
) -> Value:
    """Multiply ``2·LANES`` short integers from ``a[i]`` and ``b[j]``. Add neighbours, in int32."""
    count = 2 * LANES
    factors = []
    for array, at in ((a, i), (b, j)):
        entries = builder.load(_address(builder, array, at, count), align=1)
        factors.append(builder.sext(entries, ir.VectorType(_INT32, count)))
    products = builder.mul(*factors)
    even = _pick(builder, products, range(0, count, 2))
    odd = _pick(builder, products, range(1, count, 2))
    return builder.add(even, odd)


# From all the lanes to one number


@_instruction(lambda lanes: lanes.dtype)
def total(builder: IRBuilder, result_type: ir.Type, lanes: Value) -> Value:
    """Sum the lanes, by adding one half to the other again and again."""
    add = builder.add if isinstance(result_type, ir.IntType) else builder.fadd
    return _fold(builder, lanes, add)


@_instruction(lambda lanes: lanes.dtype)
def largest(builder: IRBuilder, result_type: ir.Type, lanes: Value) -> Value:
    """Find the largest float in the lanes."""
    return _fold(builder, lanes, lambda left, right: larger(builder, left.type, left, right))


@_instruction(lambda lanes, limit: types.intp(lanes, lanes.dtype))
def flags_at_most(builder: IRBuilder, result_type: ir.Type, lanes: Value, limit: Value) -> Value:
    """Return an integer whose bit k is set if the integer in lane k is at most ``limit``."""
    flags = builder.icmp_signed("<=", lanes, _in_every_lane(builder, limit))
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), result_type)


@_instruction(lambda flags: types.intp(types.intp))
def lowest_flag(builder: IRBuilder, result_type: ir.Type, flags: Value) -> Value:
    """Return the number of the lowest bit that is set."""
    return builder.cttz(flags, cgutils.false_bit)


# Pieces of LLVM code that the instructions share


def _constants(values: Sequence[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(_INT32, len(values)), list(values))


def _in_every_lane(builder: IRBuilder, number: Value) -> Value:
    blank = ir.Constant(ir.VectorType(number.type, LANES), None)
    in_first_lane = builder.insert_element(blank, number, _INT32(0))
    return builder.shuffle_vector(in_first_lane, blank, _constants([0] * LANES))


def _first_lanes(builder: IRBuilder, count: Value) -> Value:
    """Make a mask that is true in the first ``count`` lanes."""
    limit = _in_every_lane(builder, builder.trunc(count, _INT32))
    return builder.icmp_signed("<", _constants(range(LANES)), limit)


def _address(builder: IRBuilder, array: Value, at: Value, count: int = LANES) -> Value:
    """Point at the ``count`` entries from ``at``, as one vector."""
    vector_type = ir.VectorType(array.type.pointee, count)
    return builder.bitcast(builder.gep(array, [at]), vector_type.as_pointer())


def _pick(builder: IRBuilder, vector: Value, chosen: Sequence[int]) -> Value:
    """Make a vector of the chosen lanes."""
    return builder.shuffle_vector(vector, vector, _constants(chosen))


def _concatenate(builder: IRBuilder, parts: list[Value]) -> Value:
    """Join vectors of one size, two at a time. Their number must be a power of two."""
    while len(parts) > 1:
        all_lanes = _constants(range(2 * parts[0].type.count))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(left, right, all_lanes) for left, right in pairs]
    return parts[0]


def _fold(builder: IRBuilder, vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combine the two halves of a vector, until one number is left."""
    while vector.type.count > 1:
        half = vector.type.count // 2
        low = _pick(builder, vector, range(half))
        high = _pick(builder, vector, range(half, 2 * half))
        vector = combine(low, high)
    return builder.extract_element(vector, _INT32(0))


def _call_intrinsic(
    builder: IRBuilder, name: str, result_type: ir.Type, arguments: list[Value]
) -> Value:
    """Call a function that is built into LLVM. ``name`` has a ``{}`` for the result's type."""
    type_name = f"v{LANES}{result_type.element.intrinsic_name}"
    full_name = "llvm." + name.format(type_name)
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, full_name)
    return builder.call(function, arguments)
