"""Float32 ``exp`` and ``log`` as polynomials: a call to libm would keep a loop scalar."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from evoxai._core.jit import inline

ZERO, ONE = np.float32(0), np.float32(1)
LOG2_E, _LN_2 = np.float32(np.log2(np.e)), np.float32(np.log(2))
# Products of two results stay clear of subnormal numbers, which are slow.
_MAX_POWER = np.float32(50)


def _coefficients(function: Callable[..., np.ndarray], degree: int) -> tuple[np.float32, ...]:
    """Approximate a function on [-1/2, 1/2]; the lowest power comes first."""
    series = Chebyshev.interpolate(function, degree, domain=[-0.5, 0.5])
    return tuple(series.convert(kind=Polynomial).coef.astype(np.float32))


_EXP2 = _coefficients(np.exp2, 4)
_LOG = _coefficients(lambda offset: np.log(1.5 + offset), 6)


@inline
def larger(a: np.float32, b: np.float32) -> np.float32:
    """Return the maximum, or ``b`` if either is NaN, as one vector instruction does."""
    return a if a > b else b


@inline
def smaller(a: np.float32, b: np.float32) -> np.float32:
    """Return the minimum, or ``b`` if either is NaN, as one vector instruction does."""
    return a if a < b else b


@inline
def exp2(x: np.float32) -> np.float32:
    """Return ``2 ** x``."""
    power = smaller(larger(x, -_MAX_POWER), _MAX_POWER)
    exponent = np.int32(power + np.float32(127.5))
    f = power - np.float32(np.int32(exponent - 127))
    mantissa = _EXP2[0] + f * (_EXP2[1] + f * (_EXP2[2] + f * (_EXP2[3] + f * _EXP2[4])))
    return mantissa * np.int32(exponent << 23).view(np.float32)


@inline
def exp(x: np.float32) -> np.float32:
    """Return ``e ** x`` within 1e-5 of its value, saturating beyond ``|x| = 34``."""
    return exp2(x * LOG2_E)


@inline
def log(x: np.float32) -> np.float32:
    """Return the natural logarithm of a positive number, within 1e-5."""
    bits = np.float32(x).view(np.int32)
    f = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32) - np.float32(1.5)
    tail = _LOG[3] + f * (_LOG[4] + f * (_LOG[5] + f * _LOG[6]))
    exponent = np.float32(np.int32((bits >> 23) - 127))
    return exponent * _LN_2 + _LOG[0] + f * (_LOG[1] + f * (_LOG[2] + f * tail))


@inline
def logistic(x: np.float32) -> np.float32:
    """Return ``1 / (1 + e ** -x)``."""
    return ONE / (ONE + exp(-x))
