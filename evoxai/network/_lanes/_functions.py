"""Functions of lanes: exact in NumPy, and in kernels by the polynomials of ``_core.fastmath``."""

import math
from collections.abc import Sequence

import numpy as np
from llvmlite.ir import IRBuilder, Value
from scipy.special import expit

from evoxai._core.fastmath import EXP_CONSTANTS, EXP_SCALE, LOG_COEFFICIENTS
from evoxai.network._lanes._type import (
    FLOATS,
    INTEGERS,
    WIDTH,
    Lanes,
    add,
    compiled_as,
    multiply,
    subtract,
)

_FLOAT32 = np.finfo(np.float32)
_MANTISSA_MASK = 2**_FLOAT32.nmant - 1
_BITS_OF_ONE = int(np.float32(1).view(np.int32))


def _floats(number: float | np.float32) -> Value:
    return FLOATS([float(np.float32(number))] * WIDTH)


def _integers(number: int) -> Value:
    return INTEGERS([number] * WIDTH)


def _emit_polynomial(builder: IRBuilder, x: Value, coefficients: Sequence[np.float32]) -> Value:
    value = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = add(builder, multiply(builder, value, x), _floats(coefficient))
    return value


def _emit_maximum(builder: IRBuilder, first: Value, second: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _emit_minimum(builder: IRBuilder, first: Value, second: Value) -> Value:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _emit_step(builder: IRBuilder, x: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", x, _floats(0)), _floats(1), _floats(0))


def _emit_indicator(builder: IRBuilder, x: Value, number: Value) -> Value:
    return builder.select(builder.fcmp_ordered("==", x, number), _floats(1), _floats(0))


def _emit_exp(builder: IRBuilder, x: Value, factor: float = 1.0) -> Value:
    """Emit ``exp(factor * x)``."""
    least, most, *coefficients = EXP_CONSTANTS
    scaled = multiply(builder, x, _floats(factor * EXP_SCALE))
    scaled = _emit_maximum(builder, scaled, _floats(least))
    scaled = _emit_minimum(builder, scaled, _floats(most))
    power = builder.fptosi(scaled, INTEGERS)
    fraction = builder.and_(power, _integers(_MANTISSA_MASK))
    octaves = builder.sub(power, fraction)
    mantissa = _emit_polynomial(builder, builder.sitofp(fraction, FLOATS), coefficients)
    bits = builder.add(builder.bitcast(mantissa, INTEGERS), octaves)
    return builder.bitcast(bits, FLOATS)


def _emit_log(builder: IRBuilder, x: Value) -> Value:
    bits = builder.bitcast(x, INTEGERS)
    octaves = builder.ashr(builder.sub(bits, _integers(_BITS_OF_ONE)), _integers(_FLOAT32.nmant))
    fraction = builder.and_(bits, _integers(_MANTISSA_MASK))
    mantissa = builder.bitcast(builder.or_(fraction, _integers(_BITS_OF_ONE)), FLOATS)
    offset = subtract(builder, mantissa, _floats(1.5))
    log_of_octaves = multiply(builder, builder.sitofp(octaves, FLOATS), _floats(math.log(2)))
    return add(builder, log_of_octaves, _emit_polynomial(builder, offset, LOG_COEFFICIENTS))


def _emit_logistic(builder: IRBuilder, x: Value) -> Value:
    denominator = add(builder, _floats(1), _emit_exp(builder, x, factor=-1))
    return builder.fdiv(_floats(1), denominator)


def _emit_tanh(builder: IRBuilder, x: Value) -> Value:
    denominator = add(builder, _floats(1), _emit_exp(builder, x, factor=-2))
    return subtract(builder, builder.fdiv(_floats(2), denominator), _floats(1))


@compiled_as(_emit_maximum)
def maximum(first: Lanes, second: Lanes | float) -> Lanes:
    """Return the larger in each lane."""
    return np.maximum(first, second)


@compiled_as(_emit_minimum)
def minimum(first: Lanes, second: Lanes | float) -> Lanes:
    """Return the smaller in each lane."""
    return np.minimum(first, second)


@compiled_as(_emit_step)
def step(x: Lanes) -> Lanes:
    """Return 1 where ``x`` is positive, and 0 elsewhere."""
    return np.heaviside(x, 0)


@compiled_as(_emit_indicator)
def indicator(x: Lanes, number: float) -> Lanes:
    """Return 1 where ``x`` equals a number, and 0 elsewhere."""
    return (x == number).astype(x.dtype)


@compiled_as(_emit_exp)
def exp(x: Lanes) -> Lanes:
    """Return ``e ** x``. In a kernel it levels off beyond ``|x| = 34``."""
    return np.exp(x)


@compiled_as(_emit_log)
def log(x: Lanes) -> Lanes:
    """Return the natural logarithm of positive numbers."""
    return np.log(x)


@compiled_as(_emit_logistic)
def logistic(x: Lanes) -> Lanes:
    """Return ``1 / (1 + e ** -x)``."""
    return expit(x)


@compiled_as(_emit_tanh)
def tanh(x: Lanes) -> Lanes:
    """Return the hyperbolic tangent."""
    return np.tanh(x)
