"""The limits of a row of numbers, and the scale on which operators move them."""

from collections.abc import Sequence

import numpy as np

from evoxai._core.types import Booleans, Floats


class Scale:
    """Maps numbers to points, on which equal steps mean equally much, and back.

    A point holds each number or its logarithm. ``floor`` and ``ceiling`` limit the points. For a
    whole number they lie half a step outside its limits, so that its ends are drawn as often.
    """

    def __init__(self, low: Floats, high: Floats, is_log: Booleans, is_whole: Booleans) -> None:
        self.low = low
        self.high = high
        self.is_log = is_log
        self.is_whole = is_whole
        self._has_logs = bool(is_log.any())
        self._has_whole = bool(is_whole.any())
        margin = np.where(is_whole, 0.5, 0.0)
        self.floor = self.to_points(low - margin)
        self.ceiling = self.to_points(high + margin)
        self.width = self.ceiling - self.floor

    @classmethod
    def joined(cls, scales: Sequence["Scale"]) -> "Scale":
        """Return the scale of several rows, end to end."""
        return cls(
            np.concatenate([scale.low for scale in scales]),
            np.concatenate([scale.high for scale in scales]),
            np.concatenate([scale.is_log for scale in scales]),
            np.concatenate([scale.is_whole for scale in scales]),
        )

    def to_points(self, numbers: Floats) -> Floats:
        """Return the points of these numbers, which are not to be changed."""
        if not self._has_logs:
            return numbers
        return np.log(numbers, out=numbers.copy(), where=self.is_log)

    def to_numbers(self, points: Floats) -> Floats:
        """Return the nearest numbers that the space allows."""
        if self._has_logs:
            points = np.exp(points, out=points.copy(), where=self.is_log)
        return self.nearest(points)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return rows of numbers whose points are drawn evenly."""
        return self.to_numbers(self.floor + self.width * rng.random((count, len(self.width))))

    def nearest(self, numbers: Floats) -> Floats:
        """Clip numbers to their limits, and round the whole ones."""
        numbers = np.minimum(np.maximum(numbers, self.low), self.high)
        if self._has_whole:
            np.rint(numbers, out=numbers, where=self.is_whole)
            numbers += 0.0  # Rounding can give -0.0, whose bytes differ from those of 0.0.
        return numbers

    def move(self, numbers: Floats, steps: Floats) -> Floats:
        """Take steps on the points. One that would pass a limit ends half-way there."""
        start = self.to_points(numbers)
        end = start + steps
        stopped = np.minimum(np.maximum(end, self.floor), self.ceiling)
        end = np.where(stopped == end, end, (start + stopped) / 2)
        if not self._has_logs and not self._has_whole:
            return end
        # A number that takes no step keeps its last digits, which a logarithm would change.
        return np.where(steps == 0, numbers, self.to_numbers(end))
