"""Vectors of ``LANES`` numbers for compiled loops, which LLVM cuts to the processor's size.

``+``, ``-`` and ``*`` work lane by lane, also with a plain number on the right, and round as they
do on plain numbers. Left to vectorise plain loops, LLVM made code two to four times slower.
Places count entries from the start of a C-ordered array, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
CACHE_LINE = 64  # bytes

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


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int = LANES) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(start.type.pointee, count)
    return builder.bitcast(builder.gep(start, [at]), vector.as_pointer())


def _call(builder: Any, name: str, vector: Any, returns: Any, *arguments: Any) -> Any:
    """Call one of LLVM's intrinsics. ``name`` has a gap for the vector's type."""
    name = "llvm." + name.format(f"v{LANES}{vector.element.intrinsic_name}")
    shape = ir.FunctionType(returns, [argument.type for argument in arguments])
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


@intrinsic
def zeros(typing: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant_null(signature.return_type)

    return Lanes(dtype.dtype)(dtype), generate


@intrinsic
def load(typing: Any, array: Any, at: Any, count: Any) -> Any:
    """The entries from ``at``. Only the first ``count`` are read, and the other lanes are 0.

    The processor may still wait for the cache lines of those other lanes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, count = _address(context, builder, array, *arguments[:2]), arguments[2]
        vector = context.get_value_type(signature.return_type)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, part):
            with full:
                builder.store(builder.load(address, align=1, typ=vector), result)
            with part:
                how = (address, _INT(1), _first_lanes(builder, count), vector(None))
                builder.store(_call(builder, "masked.load.{}.p0", vector, vector, *how), result)
        return builder.load(result)

    return Lanes(array.dtype)(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    """Write the first ``count`` lanes from ``at``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, (count, values) = _address(context, builder, array, *arguments[:2]), arguments[2:]
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, part):
            with full:
                builder.store(values, address, align=1)
            with part:
                how = (values, address, _INT(1), _first_lanes(builder, count))
                _call(builder, "masked.store.{}.p0", values.type, ir.VoidType(), *how)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp, Lanes(array.dtype)), generate


@intrinsic
def convert(typing: Any, lanes: Any, dtype: Any) -> Any:
    """To another type, of which one at least is a float. An integer must be in range."""
    source, target = lanes.dtype, dtype.dtype

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        if isinstance(source, types.Integer):
            return builder.sitofp(arguments[0], vector)
        if isinstance(target, types.Integer):
            return builder.trunc(builder.fptosi(arguments[0], ir.VectorType(_INT, LANES)), vector)
        resize = builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc
        return resize(arguments[0], vector)

    return Lanes(target)(lanes, dtype), generate


@intrinsic
def magnitude(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fabs.{}", arguments[0].type, arguments[0].type, *arguments)

    return lanes(lanes), generate


@intrinsic
def without_first(typing: Any, lanes: Any, count: Any) -> Any:
    """With zeros in the first ``count`` lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, count = arguments
        return builder.select(_first_lanes(builder, count), values.type(None), values)

    return lanes(lanes, types.intp), generate


@intrinsic
def flags_at_most(typing: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane of integers, the lowest for the first: set where it is ``≤ limit``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.icmp_signed("<=", arguments[0], _repeat(builder, arguments[1]))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(lanes, lanes.dtype), generate


@intrinsic
def lowest_flag(typing: Any, flags: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.intp(types.intp), generate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    return left(left, left), lambda context, builder, _, arguments: _larger(builder, *arguments)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_numbers(range(first, first + half)) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, each) for each in halves))
    return builder.extract_element(vector, _INT(0))


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, taken by halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = builder.fadd if isinstance(lanes.dtype, types.Float) else builder.add
        return _fold(builder, arguments[0], add)

    return lanes.dtype(lanes), generate


@intrinsic
def largest(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _fold(builder, arguments[0], lambda left, right: _larger(builder, left, right))

    return lanes.dtype(lanes), generate


@intrinsic
def paired_products(typing: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    """Multiply ``2·LANES`` entries of two arrays of short integers, and add neighbours in int32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def widened(kind: Any, array: Any, at: Any) -> Any:
            address = _address(context, builder, kind, array, at, 2 * LANES)
            return builder.sext(builder.load(address, align=1), ir.VectorType(_INT, 2 * LANES))

        terms = builder.mul(widened(left, *arguments[:2]), widened(right, *arguments[2:]))
        sides = (_numbers(range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(terms, terms, side) for side in sides))

    return Lanes(types.int32)(left, types.intp, right, types.intp), generate


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start loading the cache line of an entry. It cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        for_reading, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        builder.call(hint, [address, for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def entries_a_line(typing: Any, array: Any) -> Any:
    """How many entries a cache line holds: a constant, which Numba's ``itemsize`` is not."""
    count = 8 * CACHE_LINE // array.dtype.bitwidth
    return types.intp(array), lambda *_: cgutils.intp_t(count)
