"""Short numbers for rules that people read."""

import numpy as np

from evoxai._core.types import Floats


def roundest(low: Floats, high: Floats) -> Floats:
    """Return the number with the fewest digits in each interval ``low <= x < high``."""
    middle = low / 2 + high / 2
    chosen = np.array(low, dtype=float)
    finest = np.floor(np.log10(np.maximum(high / 2 - low / 2, 1e-305)) + np.log10(2)) - 1
    for exponent in (finest + np.arange(4)[:, None]).clip(max=308):
        for point in (low, middle):  # The middle is best, but may round up to `high` itself.
            candidate = _decimal(np.round(point / 10.0**exponent), exponent)
            chosen = np.where((low <= candidate) & (candidate < high), candidate, chosen)
    return chosen + 0.0  # Adding zero turns -0.0 into 0.0.


def _decimal(digits: Floats, exponent: Floats) -> Floats:
    """Return ``digits * 10 ** exponent`` as the float that its decimal spelling parses to."""
    if (np.abs(exponent) <= 22).all():  # These powers are exact, so the result is rounded once.
        power = 10.0 ** np.abs(exponent)
        return np.where(exponent < 0, digits / power, digits * power)
    return np.array([float(f"{d:.0f}e{e:.0f}") for d, e in zip(digits, exponent, strict=True)])


def count_digits(numbers: Floats) -> Floats:
    """Count significant digits, up to six."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        leading = numbers / 10.0 ** np.floor(np.log10(np.abs(numbers)))
        shifted = leading * 10.0 ** np.arange(5)[:, None]
        return 1.0 + (np.abs(shifted - shifted.round()) > 1e-6).sum(axis=0)


def format_number(number: float) -> str:
    """Spell a number in full and as briefly as that allows."""
    text = repr(float(number)).removesuffix(".0")
    return (
        min(text, np.format_float_scientific(number, trim="-"), key=len) if len(text) > 9 else text
    )
