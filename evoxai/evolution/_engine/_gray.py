"""Gray code, in which neighbouring numbers differ by one bit."""

import numpy as np

from evoxai._core.types import Integers


def to_gray(numbers: Integers) -> Integers:
    """Encode whole numbers."""
    return numbers ^ (numbers >> 1)


def from_gray(codes: Integers) -> Integers:
    """Decode codes of up to 16 bits."""
    numbers = np.array(codes)
    for shift in (8, 4, 2, 1):
        numbers ^= numbers >> shift
    return numbers
