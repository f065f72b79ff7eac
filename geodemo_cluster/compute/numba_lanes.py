"""numba types that hold a float32 for each point of a cell, or 8 float64, in SIMD registers.

LLVM vectorises only innermost loops, and the kernels need an outer one vectorised.
`+`, `-` and `*` work between two such values, and between one and a number.
"""

import operator
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, overload, register_model

from .cells import CELL

DOUBLES = 8
FLOATS = ir.VectorType(ir.FloatType(), CELL)
INTEGERS = ir.VectorType(ir.IntType(32), CELL)
VECTORS = {types.float32: FLOATS, types.float64: ir.VectorType(ir.DoubleType(), DOUBLES)}
MANTISSA_BITS, EXPONENT_BIAS = 23, 127
CACHE_LINE = 64

Values = Sequence[ir.Value]
Intrinsic = tuple[Signature, Callable[..., ir.Value]]


class Lanes(types.Type):
    """The numba type of one vector of numbers."""

    def __init__(self, number: types.Float) -> None:
        self.number = number
        super().__init__(name=f"Lanes({__name__}, {number})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, lanes: Lanes) -> None:
        super().__init__(manager, lanes, VECTORS[lanes.number])


def _constant_vector(value: int, count: int = CELL) -> ir.Constant:
    """A vector with the same integer in every lane."""
    return ir.Constant(ir.VectorType(ir.IntType(32), count), [value] * count)


def _lanewise(emit: Callable[..., ir.Value], *operands: types.Type) -> Intrinsic:
    """An intrinsic whose operands are lanes, or numbers that are repeated in every lane."""
    lanes = next(operand for operand in operands if isinstance(operand, Lanes))
    vector = VECTORS[lanes.number]

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values
    ) -> ir.Value:
        def widen(value: ir.Value, kind: types.Type) -> ir.Value:
            if kind == lanes:
                return value
            number = context.cast(builder, value, kind, lanes.number)
            first = builder.insert_element(ir.Constant(vector, None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _constant_vector(0, vector.count))

        return emit(builder, *map(widen, values, operands))

    return lanes(*operands), generate


def _at_address(emit: Callable[..., ir.Value], signature: Signature) -> Intrinsic:
    """An intrinsic on the lanes that begin at `array[i, j]`, which are its first arguments."""
    kind = signature.args[0]

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values
    ) -> ir.Value:
        array = context.make_array(kind)(context, builder, values[0])
        indices = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
        indices += [context.get_constant(types.intp, 0)] * (kind.ndim - 2)
        first = cgutils.get_item_pointer(context, builder, kind, array, indices)
        return emit(builder, builder.bitcast(first, VECTORS[kind.dtype].as_pointer()), *values[3:])

    return signature, generate


@intrinsic
def load(_: object, array: types.Array, i: types.Type, j: types.Type) -> Intrinsic:
    """Read lanes from `array[i, j, :]` of a C-ordered array, or with two axes, `array[i, j:]`."""
    signature = Lanes(array.dtype)(array, i, j)
    return _at_address(lambda builder, address: builder.load(address, align=4), signature)


@intrinsic
def store(_: object, array: types.Array, i: types.Type, j: types.Type, value: Lanes) -> Intrinsic:
    """Write lanes to the place that `load` reads."""

    def emit(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> None:
        builder.store(value, address, align=4)

    return _at_address(emit, types.void(array, i, j, value))


@intrinsic
def prefetch(_: object, array: types.Array, i: types.Type, j: types.Type) -> Intrinsic:
    """Start fetching what `load` would. The place may lie beyond the array."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        fetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [byte] + [number] * 3), "llvm.prefetch"
        )
        for offset in (0, CACHE_LINE, 4 * CELL - 1) if array.dtype == types.float32 else (0,):
            line = builder.gep(builder.bitcast(address, byte), [number(offset)])
            builder.call(fetch, [line, number(0), number(3), number(1)])

    return _at_address(emit, types.void(array, i, j))


@intrinsic
def inverse_root(_: object, x: types.Type) -> Intrinsic:
    """The reciprocal of the square root in each lane."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.sqrt.v{CELL}f32"
        )
        ones = ir.Constant(FLOATS, [1.0] * CELL)
        return builder.fdiv(ones, builder.call(root, [x], fastmath=["fast"]), flags=["fast"])

    return _lanewise(emit, x)


@intrinsic
def where_above(
    _: object, x: types.Type, limit: types.Type, chosen: types.Type, otherwise: types.Type
) -> Intrinsic:
    """Take `chosen` in the lanes where x is above the limit, and `otherwise` in the rest."""

    def emit(
        builder: ir.IRBuilder, x: ir.Value, limit: ir.Value, chosen: ir.Value, otherwise: ir.Value
    ) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", x, limit), chosen, otherwise)

    return _lanewise(emit, x, limit, chosen, otherwise)


@intrinsic
def exponent(_: object, x: types.Type) -> Intrinsic:
    """The binary exponent floor(log2 x), for positive x."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        biased = builder.lshr(builder.bitcast(x, INTEGERS), _constant_vector(MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _constant_vector(EXPONENT_BIAS)), FLOATS)

    return _lanewise(emit, x)


@intrinsic
def mantissa(_: object, x: types.Type) -> Intrinsic:
    """The mantissa x / 2^exponent(x), which lies in [1, 2)."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        bits = builder.and_(builder.bitcast(x, INTEGERS), _constant_vector(2**MANTISSA_BITS - 1))
        return builder.bitcast(
            builder.or_(bits, _constant_vector(EXPONENT_BIAS << MANTISSA_BITS)), FLOATS
        )

    return _lanewise(emit, x)


@intrinsic
def shift_into_exponent(_: object, x: types.Type) -> Intrinsic:
    """The power 2^(k - 127), where k is the whole number in the lowest bits of x."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        shifted = builder.shl(builder.bitcast(x, INTEGERS), _constant_vector(MANTISSA_BITS))
        return builder.bitcast(shifted, FLOATS)

    return _lanewise(emit, x)


def _define_operator(function: Callable[..., object], instruction: str) -> None:
    """Make an arithmetic operator work on lanes."""

    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        # Fused multiply-add is allowed. Reordering is not: it would undo the split coordinates.
        return getattr(builder, instruction)(a, b, flags=["contract"])

    @intrinsic
    def operation(_: object, a: types.Type, b: types.Type) -> Intrinsic:
        return _lanewise(emit, a, b)

    @overload(function)  # numba wants this signature to equal the lambda's
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: operation(a, b)) if Lanes in (type(a), type(b)) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
