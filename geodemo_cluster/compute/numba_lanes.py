"""A numba type that holds one float32 for each point of a cell, in SIMD registers.

LLVM vectorises only innermost loops, and the pair sums need the loop over targets vectorised.
`+`, `-` and `*` work between two such values, and between one and a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .cells import CELL

FLOATS = ir.VectorType(ir.FloatType(), CELL)
INTEGERS = ir.VectorType(ir.IntType(32), CELL)
MANTISSA_BITS, EXPONENT_BIAS = 23, 127


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes({__name__})")


lanes = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _every(value: int) -> Any:
    return ir.Constant(INTEGERS, [value] * CELL)


def _widen(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """Lanes as they are; a number repeated in every lane."""
    if numba_type == lanes:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(ir.Constant(FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _every(0))


def _lanewise(emit: Callable[..., Any], *operands: Any) -> tuple[Any, Any]:
    """Signature and code for an intrinsic whose operands are lanes or numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    return lanes(*operands), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    indices = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    indices.append(context.get_constant(types.intp, 0))
    first = cgutils.get_item_pointer(context, builder, signature.args[0], array, indices)
    return builder.bitcast(first, FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, i: Any, j: Any) -> Any:
    """`array[i, j, :]` of a C-ordered float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return lanes(array, i, j), generate


@intrinsic
def store(_: Any, array: Any, i: Any, j: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(array, i, j, value), generate


@intrinsic
def prefetch(_: Any, array: Any, i: Any, j: Any) -> Any:
    """Start fetching `array[i, j, :]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        fetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [byte] + [number] * 3), "llvm.prefetch"
        )
        first = builder.bitcast(_address(context, builder, signature, values), byte)
        for offset in (0, 64, 4 * CELL - 1):
            line = builder.gep(first, [number(offset)])
            builder.call(fetch, [line, number(0), number(3), number(1)])

    return types.void(array, i, j), generate


@intrinsic
def inverse_root(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.sqrt.v{CELL}f32"
        )
        ones = ir.Constant(FLOATS, [1.0] * CELL)
        return builder.fdiv(ones, builder.call(root, [x], fastmath=["fast"]), flags=["fast"])

    return _lanewise(emit, x)


@intrinsic
def where_above(_: Any, x: Any, limit: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(builder: Any, x: Any, limit: Any, chosen: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, limit), chosen, otherwise)

    return _lanewise(emit, x, limit, chosen, otherwise)


@intrinsic
def exponent(_: Any, x: Any) -> Any:
    """floor(log2 x), for positive x."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, INTEGERS), _every(MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _every(EXPONENT_BIAS)), FLOATS)

    return _lanewise(emit, x)


@intrinsic
def mantissa(_: Any, x: Any) -> Any:
    """x / 2^exponent(x), which lies in [1, 2)."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.and_(builder.bitcast(x, INTEGERS), _every(2**MANTISSA_BITS - 1))
        return builder.bitcast(builder.or_(bits, _every(EXPONENT_BIAS << MANTISSA_BITS)), FLOATS)

    return _lanewise(emit, x)


@intrinsic
def shift_into_exponent(_: Any, x: Any) -> Any:
    """2^(k - 127), where k is the whole number in the lowest bits of x."""

    def emit(builder: Any, x: Any) -> Any:
        shifted = builder.shl(builder.bitcast(x, INTEGERS), _every(MANTISSA_BITS))
        return builder.bitcast(shifted, FLOATS)

    return _lanewise(emit, x)


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        # Fused multiply-add is allowed. Reordering is not: it would undo the split coordinates.
        return getattr(builder, instruction)(a, b, flags=["contract"])

    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(emit, a, b)

    @overload(function)  # numba wants this signature to equal the lambda's
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: operation(a, b)) if lanes in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
