"""How a numeric target is scaled for a network."""

from typing import NamedTuple, Self

import numpy as np

from evoxai._core.types import Floats

LINEAR_SPREADS = 2  # from the median, within which the scaling is about linear
_WIDE_TO_QUARTILES = 2.44  # In a normal distribution, the middle 90% against the middle half.


class TargetScale(NamedTuple):
    """Centres a target and shortens its tails, about as a logarithm does.

    Else a few huge values would be all that training sees. Predictions stay within the ``lowest``
    and ``highest`` target, because undoing the scale magnifies a stray output.
    """

    median: float
    spread: float
    lowest: float
    highest: float

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        """Measure a target. Its spread is the interquartile range, or more if that is crowded."""
        lowest, low, first, median, third, high, highest = np.quantile(
            numbers, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
        ).tolist()
        spread = max(third - first, (high - low) / _WIDE_TO_QUARTILES) or float(numbers.std())
        return cls(median, spread or 1.0, lowest, highest)

    def to_levels(self, numbers: Floats) -> Floats:
        """Return what a network should output for these numbers."""
        return LINEAR_SPREADS * np.arcsinh((numbers - self.median) / self.spread / LINEAR_SPREADS)

    def to_numbers(self, levels: Floats) -> Floats:
        """Return the numbers that a network's outputs stand for."""
        with np.errstate(over="ignore"):
            numbers = self.median + self.spread * LINEAR_SPREADS * np.sinh(levels / LINEAR_SPREADS)
        return numbers.clip(self.lowest, self.highest)
