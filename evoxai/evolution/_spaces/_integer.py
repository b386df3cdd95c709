"""Whole numbers. They share their operators with real ones, in ``_number_operators.py``."""

import numpy as np

from evoxai._core.types import Floats
from evoxai.evolution._spaces._numbers import Numbers

_TOO_LARGE = 2**53  # Genomes are floats, which from here on skip whole numbers.


class Integer(Numbers):
    """A whole number within limits. The fitness function gets an ``int``.

    Parameters
    ----------
    low, high : int or list of int
        The limits, both included. With lists, the function gets an array of that many numbers.
    log : bool, default=False
        Search on a logarithmic scale, where 10 is as far from 100 as 100 is from 1000.
    """

    dtype = np.int64

    def _read_limits(self) -> tuple[Floats, Floats]:
        limits = super()._read_limits()
        if np.any(np.rint(limits) != limits) or np.abs(limits).max() >= _TOO_LARGE:
            raise ValueError(f"{self} needs whole numbers as limits, smaller than 2**53.")
        return limits
