"""Vectors of ``LANES`` numbers for compiled loops, which LLVM cuts to the processor's size.

``+``, ``-`` and ``*`` work lane by lane, also with a plain number on the right, and round as they
do on plain numbers. Left to vectorise plain loops, LLVM made code two to four times slower.
Offsets count entries from the start of a C-ordered array, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from rosenblatt.core.jit import CACHE_LINE, LANES

_INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _numbers(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(values)), list(values))


def _repeat(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, LANES), None)
    first = builder.insert_element(blank, number, _INT(0))
    return builder.shuffle_vector(first, blank, _numbers([0] * LANES))


def _address(builder: Any, array: Any, at: Any, count: int = LANES) -> Any:
    vector = ir.VectorType(array.type.pointee, count)
    return builder.bitcast(builder.gep(array, [at]), vector.as_pointer())


def _call(builder: Any, name: str, vector: Any, *arguments: Any) -> Any:
    """Call one of LLVM's intrinsics. ``name`` has a gap for the type of vector that it returns."""
    name = "llvm." + name.format(f"v{LANES}{vector.element.intrinsic_name}")
    shape = ir.FunctionType(vector, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _first_lanes(builder: Any, count: Any) -> Any:
    limit = _repeat(builder, builder.trunc(count, _INT))
    return builder.icmp_signed("<", _numbers(range(LANES)), limit)


def _define_operator(symbol: Any, on_integers: str, on_floats: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: left if isinstance(left, Lanes) else None)

    @lower_builtin(symbol, Lanes, Lanes)
    @lower_builtin(symbol, Lanes, types.Number)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left, right), (kind, right_kind) = arguments, signature.args
        if right_kind != kind:
            right = _repeat(builder, context.cast(builder, right, right_kind, kind.dtype))
        name = on_floats if isinstance(kind.dtype, types.Float) else on_integers
        return getattr(builder, name)(left, right)


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")


def _instruction(signature_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Define a function for compiled loops, which gives ``signature_of`` its arguments' types.

    The body gets LLVM's builder, the result's type, and the arguments: an array as its address.
    """

    def define(body: Callable[..., Any]) -> Any:
        type_callable(body)(lambda _: signature_of)

        @lower_builtin(body, types.VarArg(types.Any))  # type: ignore[attr-defined]
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = list(arguments)
            for k, kind in enumerate(signature.args):
                if isinstance(kind, types.Array):
                    values[k] = context.make_array(kind)(context, builder, values[k]).data
            result = body(builder, context.get_value_type(signature.return_type), *values)
            return context.get_dummy_value() if result is None else result

        return body

    return define


@_instruction(lambda dtype: Lanes(dtype.dtype))
def zeros(builder: Any, vector: Any, dtype: Any) -> Any:
    return vector(None)


@_instruction(lambda array, at, count: Lanes(array.dtype)(array, types.intp, types.intp))
def load(builder: Any, vector: Any, array: Any, at: Any, count: Any) -> Any:
    """The entries from ``at``. Only the first ``count`` are read, and the other lanes are 0.

    The processor may still wait for the cache lines of those other lanes.
    """
    address, result = _address(builder, array, at), cgutils.alloca_once(builder, vector)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, part):
        with full:
            builder.store(builder.load(address, align=1, typ=vector), result)
        with part:
            how = (address, _INT(1), _first_lanes(builder, count), vector(None))
            builder.store(_call(builder, "masked.load.{}.p0", vector, *how), result)
    return builder.load(result)


@_instruction(lambda array, places, at: Lanes(array.dtype)(array, places, types.intp))
def gather(builder: Any, vector: Any, array: Any, places: Any, at: Any) -> Any:
    """The entries that ``places`` names from ``at``, by one load each."""
    result = vector(None)
    for lane in range(LANES):
        place = builder.load(builder.gep(places, [builder.add(at, at.type(lane))]))
        entry = builder.load(builder.gep(array, [place]))
        result = builder.insert_element(result, entry, _INT(lane))
    return result


@_instruction(lambda array, at, side: Lanes(array.dtype)(array, types.intp, types.boolean))
def tile_column(builder: Any, vector: Any, array: Any, at: Any, side: Any) -> Any:
    """Of a square of ``LANES`` rows, the column at ``at``; or with ``side`` the next.

    The two share their loads, which are of two neighbours each.
    """
    starts = (builder.add(at, at.type(row * LANES)) for row in range(LANES))
    pairs = [builder.load(_address(builder, array, start, 2), align=1) for start in starts]
    even, odd = _joined(builder, pairs[::2]), _joined(builder, pairs[1::2])
    places = [row - 1 + LANES if row % 2 else row for row in range(LANES)]
    left = builder.shuffle_vector(even, odd, _numbers(places))
    right = builder.shuffle_vector(even, odd, _numbers([place + 1 for place in places]))
    return builder.select(side, right, left)


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = _numbers(range(2 * parts[0].type.count))
        parts = [
            builder.shuffle_vector(*two, both) for two in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


@_instruction(lambda array, at, lanes: types.void(array, types.intp, Lanes(array.dtype)))
def store(builder: Any, void: Any, array: Any, at: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, array, at), align=1)


@_instruction(lambda lanes, dtype: Lanes(dtype.dtype))
def convert(builder: Any, vector: Any, lanes: Any, dtype: Any) -> Any:
    """From floats to another type. An integer must be in range."""
    if isinstance(vector.element, ir.IntType):
        return builder.trunc(builder.fptosi(lanes, ir.VectorType(_INT, LANES)), vector)
    return (builder.fpext if vector.element == ir.DoubleType() else builder.fptrunc)(lanes, vector)


@_instruction(lambda lanes: lanes)
def magnitude(builder: Any, vector: Any, lanes: Any) -> Any:
    return _call(builder, "fabs.{}", vector, lanes)


@_instruction(lambda lanes, count: lanes(lanes, types.intp))
def without_first(builder: Any, vector: Any, lanes: Any, count: Any) -> Any:
    """With zeros in the first ``count`` lanes."""
    return builder.select(_first_lanes(builder, count), vector(None), lanes)


@_instruction(lambda lanes, limit: types.intp(lanes, lanes.dtype))
def flags_at_most(builder: Any, integer: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane of integers, the lowest for the first: set where it is ``≤ limit``."""
    flags = builder.icmp_signed("<=", lanes, _repeat(builder, limit))
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), integer)


@_instruction(lambda flags: types.intp(types.intp))
def lowest_flag(builder: Any, integer: Any, flags: Any) -> Any:
    return builder.cttz(flags, cgutils.false_bit)


@_instruction(lambda left, right: left)
def larger(builder: Any, vector: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_numbers(range(first, first + half)) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, each) for each in halves))
    return builder.extract_element(vector, _INT(0))


@_instruction(lambda lanes: lanes.dtype)
def total(builder: Any, number: Any, lanes: Any) -> Any:
    """The sum of the lanes, taken by halves."""
    return _fold(builder, lanes, builder.add if isinstance(number, ir.IntType) else builder.fadd)


@_instruction(lambda lanes: lanes.dtype)
def largest(builder: Any, number: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, lambda left, right: larger(builder, left.type, left, right))


@_instruction(lambda a, i, b, j: Lanes(types.int32)(a, types.intp, b, types.intp))
def paired_products(builder: Any, vector: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Multiply ``2·LANES`` entries of two arrays of short integers, and add neighbours in int32."""
    parts = (builder.load(_address(builder, *at, 2 * LANES), align=1) for at in ((a, i), (b, j)))
    terms = builder.mul(*(builder.sext(part, ir.VectorType(_INT, 2 * LANES)) for part in parts))
    sides = (_numbers(range(first, 2 * LANES, 2)) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(terms, terms, side) for side in sides))


@_instruction(lambda array, at: types.void(array, types.intp))
def prefetch(builder: Any, void: Any, array: Any, at: Any) -> None:
    """Start loading the cache line of an entry. It cannot fault."""
    address = builder.bitcast(_address(builder, array, at), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
    for_reading, keep_close, is_data = _INT(0), _INT(3), _INT(1)
    builder.call(hint, [address, for_reading, keep_close, is_data])


@_instruction(lambda array: types.intp)
def entries_a_cache_line(builder: Any, integer: Any, array: Any) -> Any:
    """A constant, which Numba's ``itemsize`` is not."""
    return builder.udiv(integer(CACHE_LINE), cgutils.sizeof(builder, array.type))
