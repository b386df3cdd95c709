"""Moving lanes between registers and float32 arrays of the shape (lines, ``WIDTH``)."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function

from evoxai._core.jit import with_machine_code
from evoxai._core.types import Floats
from evoxai.network._lanes._type import FLOATS, LANES, WIDTH, Lanes, as_vector

_LINES = types.Array(types.float32, 2, "C")
_ALIGNMENT = 4  # bytes: that of any float32 array


def _address(context: Any, builder: ir.IRBuilder, lines: ir.Value, line: ir.Value) -> ir.Value:
    first_number = context.make_array(_LINES)(context, builder, lines).data
    first_line = builder.bitcast(first_number, FLOATS.as_pointer())
    return builder.gep(first_line, [line])


def _emit_load(_typing_context: object, lines: object, line: object) -> object:
    def emit(context: Any, builder: ir.IRBuilder, _signature: object, values: Any) -> ir.Value:
        return builder.load(_address(context, builder, *values), align=_ALIGNMENT)

    return LANES(_LINES, types.intp), emit


def _emit_store(_typing_context: object, lines: object, line: object, lanes: object) -> object:
    def emit(context: Any, builder: ir.IRBuilder, _signature: object, values: Any) -> ir.Value:
        *place, vector = values
        builder.store(vector, _address(context, builder, *place), align=_ALIGNMENT)
        return context.get_dummy_value()

    return types.void(_LINES, types.intp, LANES), emit


def _emit_filled(_typing_context: object, number: object) -> object:
    def emit(context: Any, builder: ir.IRBuilder, _signature: object, values: Any) -> ir.Value:
        return as_vector(context, builder, values[0], types.float32)

    return LANES(types.float32), emit


def _emit_sum(_typing_context: object, lanes: object) -> object:
    def emit(_context: object, builder: ir.IRBuilder, _signature: object, values: Any) -> ir.Value:
        number = ir.FloatType()
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        function_type = ir.FunctionType(number, [number, FLOATS])
        function = get_or_insert_function(builder.module, function_type, name)
        in_any_order = ("reassoc", "nsz", "contract")
        return builder.call(function, [number(0), values[0]], fastmath=in_any_order)

    return types.float32(LANES), emit


@with_machine_code(_emit_load)
def load(lines: Floats, line: int) -> Lanes:
    """Read one line of an array."""
    return lines[line].copy()


@with_machine_code(_emit_store)
def store(lines: Floats, line: int, lanes: Lanes) -> None:
    """Overwrite one line of an array."""
    lines[line] = lanes


@with_machine_code(_emit_filled)
def filled(number: float) -> Lanes:
    """Return the same number in every lane."""
    return np.full(WIDTH, number, np.float32)


@with_machine_code(_emit_sum)
def add_up(lanes: Lanes) -> float:
    """Return the sum of all lanes."""
    return float(lanes.sum())
