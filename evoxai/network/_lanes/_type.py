"""Numba's type for lanes, which is an LLVM vector, and its arithmetic operators."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from evoxai._core.types import Floats

Lanes: TypeAlias = Floats
Function = TypeVar("Function", bound=Callable[..., Any])
Emitter: TypeAlias = Callable[..., ir.Value]  # from an IR builder and vectors to a vector

# Eight 256-bit registers. Fewer would leave the multipliers waiting for their own results.
WIDTH = 64
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_MAY_FUSE = ("contract",)  # a product and a sum into one instruction


class LanesType(types.Type):
    """What Numba calls a value that holds lanes."""


LANES = LanesType("lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, FLOATS)


def as_vector(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type) -> ir.Value:
    """Leave lanes as they are, and copy a number into every lane."""
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    vector = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, INTEGERS(None))


def compiled_as(emit: Emitter) -> Callable[[Function], Function]:
    """Let kernels call a function of one or two lanes or numbers, as the code that is emitted."""

    def result_type(first: types.Type, second: types.Type | None = None) -> LanesType | None:
        if LANES in (first, second):
            return LANES
        return None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = zip(values, signature.args, strict=True)
        vectors = [as_vector(context, builder, value, kind) for value, kind in operands]
        return emit(builder, *vectors)

    def define(function: Function) -> Function:
        type_callable(function)(lambda _context: result_type)
        lower_builtin(function, LanesType)(lower)
        lower_builtin(function, LanesType, LanesType)(lower)
        lower_builtin(function, LanesType, types.Number)(lower)
        lower_builtin(function, types.Number, LanesType)(lower)
        return function

    return define


def add(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Emit a sum."""
    return builder.fadd(first, second, flags=_MAY_FUSE)


def subtract(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Emit a difference."""
    return builder.fsub(first, second, flags=_MAY_FUSE)


def multiply(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Emit a product."""
    return builder.fmul(first, second, flags=_MAY_FUSE)


compiled_as(add)(operator.add)
compiled_as(subtract)(operator.sub)
compiled_as(multiply)(operator.mul)
compiled_as(ir.IRBuilder.fdiv)(operator.truediv)
compiled_as(ir.IRBuilder.fneg)(operator.neg)
