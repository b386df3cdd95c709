"""Float32 ``exp`` and ``log`` as polynomials: a call to libm would keep a loop scalar.

Both split a float into its exponent and its mantissa, as in Schraudolph (1999), "A fast, compact
approximation of the exponential function", and fit a polynomial to the mantissa's part.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from evoxai._core.jit import inline

ZERO = np.float32(0)
ONE = np.float32(1)
_LN_2 = np.float32(np.log(2))
_MANTISSA_BITS = 23
_MANTISSA_MASK = 0x7FFFFF
_EXPONENT_BIAS = 127
_EXPONENT_OF_ONE = 0x3F800000
_OCTAVE = 2**23  # Counted in these steps, a power of 2 has its whole part in a float's exponent.
EXP_SCALE = np.float32(_OCTAVE * np.log2(np.e))
_LIMIT = np.float32(50 * _OCTAVE)  # Products of two results stay clear of slow subnormal numbers.


def _coefficients(
    function: Callable[..., np.ndarray], degree: int, low: float, high: float
) -> tuple[np.float32, ...]:
    """Approximate a function on an interval; the lowest power comes first."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high])
    return tuple(series.convert(kind=Polynomial).coef.astype(np.float32))


EXP_CONSTANTS = (-_LIMIT, _LIMIT, *_coefficients(lambda f: np.exp2(f / _OCTAVE), 4, 0, _OCTAVE))
LOG_COEFFICIENTS = _coefficients(lambda offset: np.log(1.5 + offset), 6, -0.5, 0.5)


@inline
def larger(a: np.float32, b: np.float32) -> np.float32:
    """Return the maximum, or ``b`` if either is NaN, as one vector instruction does."""
    return a if a > b else b


@inline
def smaller(a: np.float32, b: np.float32) -> np.float32:
    """Return the minimum, or ``b`` if either is NaN, as one vector instruction does."""
    return a if a < b else b


@inline
def exp_scaled(x: np.float32, constants: tuple[np.float32, ...]) -> np.float32:
    """Return ``exp(x / EXP_SCALE)``.

    A hot loop can take ``EXP_CONSTANTS`` as an argument: LLVM then keeps them in registers, whereas
    it reloads literals in every turn.
    """
    least, most, c0, c1, c2, c3, c4 = constants
    power = np.int32(smaller(larger(x, least), most))
    fraction = np.int32(power & (_OCTAVE - 1))
    f = np.float32(fraction)
    mantissa = np.float32(c0 + f * (c1 + f * (c2 + f * (c3 + f * c4))))
    bits = np.int32(mantissa.view(np.int32) + power - fraction)  # adds the whole octaves
    return bits.view(np.float32)


@inline
def exp(x: np.float32) -> np.float32:
    """Return ``e ** x`` within 1e-5 of its value, saturating beyond ``|x| = 34``."""
    return exp_scaled(x * EXP_SCALE, EXP_CONSTANTS)


@inline
def log(x: np.float32) -> np.float32:
    """Return the natural logarithm of a positive number, within 1e-5."""
    bits = np.float32(x).view(np.int32)
    mantissa = np.int32((bits & _MANTISSA_MASK) | _EXPONENT_OF_ONE).view(np.float32)
    f = mantissa - np.float32(1.5)
    c0, c1, c2, c3, c4, c5, c6 = LOG_COEFFICIENTS
    tail = c3 + f * (c4 + f * (c5 + f * c6))
    exponent = np.float32(np.int32((bits >> _MANTISSA_BITS) - _EXPONENT_BIAS))
    return exponent * _LN_2 + c0 + f * (c1 + f * (c2 + f * tail))


@inline
def logistic(x: np.float32) -> np.float32:
    """Return ``1 / (1 + e ** -x)``."""
    return ONE / (ONE + exp(-x))
