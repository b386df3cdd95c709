"""Real numbers. They share their operators with whole ones, in ``_number_operators.py``."""

import numpy as np
from numpy.typing import ArrayLike

from evoxai.evolution._spaces._numbers import Numbers


class Real(Numbers):
    """A real number within limits. The fitness function gets a ``float``.

    Parameters
    ----------
    low, high : float or list of float
        The limits, both included. With lists, the function gets an array of that many numbers.
    log : bool, default=False
        Search on a logarithmic scale, where 0.001 is as far from 0.01 as 1 is from 10.
    """

    dtype = np.float64

    @classmethod
    def of_bounds(cls, bounds: ArrayLike) -> "Real":
        """Return the space of arrays within a ``(low, high)`` pair for each number."""
        try:
            low, high = np.array(bounds, dtype=float).T
            return cls(list(low), list(high))
        except (TypeError, ValueError):
            raise ValueError(
                f"bounds must be finite (low, high) pairs with low below high, not {bounds!r}."
            ) from None
