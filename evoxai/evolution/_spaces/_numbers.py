"""What real and whole numbers share."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.types import Floats
from evoxai.evolution._spaces._number_operators import number_variation
from evoxai.evolution._spaces._scale import Scale
from evoxai.evolution._spaces._space import Space, read_numbers
from evoxai.evolution._spaces._variation import Variation


class Numbers(Space):
    """One number within limits, or an array of them. A genome holds the numbers themselves."""

    dtype: ClassVar[type]

    def __init__(self, low: ArrayLike, high: ArrayLike, *, log: bool = False) -> None:
        self.low = low
        self.high = high
        self.log = log
        lows, highs = self._read_limits()
        self._shape = lows.shape
        self.n_genes = lows.size
        is_log = np.full(self.n_genes, bool(log))
        is_whole = np.full(self.n_genes, np.issubdtype(self.dtype, np.integer))
        self.scale = Scale(lows.ravel(), highs.ravel(), is_log, is_whole)

    def __repr__(self) -> str:
        limits = f"{self.low!r}, {self.high!r}"
        if self.log:
            limits += ", log=True"
        return f"{type(self).__name__}({limits})"

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw evenly on the scale."""
        return self.scale.sample(count, rng)

    def decode(self, genomes: Floats) -> Any:
        """Return a row for each array, or a list of Python's own numbers."""
        numbers: Any = genomes.astype(self.dtype)
        if self._shape:
            return numbers
        return numbers[:, 0].tolist()

    def encode(self, individual: ArrayLike) -> Floats:
        """Check the numbers, and keep them exactly."""
        numbers = read_numbers(individual, self._shape)
        if not np.all((self.scale.low <= numbers) & (numbers <= self.scale.high)):
            raise ValueError(f"The individual {numbers} lies outside the bounds.")
        genome = self.scale.nearest(numbers)
        if np.any(genome != numbers):
            raise ValueError(f"The individual {numbers} must be whole, as in {self}.")
        return genome

    def confine(self, individual: ArrayLike, original: Floats) -> Floats:
        """Clip to the limits, and round whole numbers."""
        numbers = read_numbers(individual, self._shape)
        if np.isnan(numbers).any():
            raise ValueError(f"The individual {numbers} holds NaN.")
        return self.scale.nearest(numbers)

    def kind(self) -> Hashable:
        """Return one kind for real and whole numbers, so that a step can change them together."""
        return Numbers

    def variation(self, *alike: Self) -> Variation:
        """Return the operators for one search."""
        return number_variation(Scale.joined([numbers.scale for numbers in (self, *alike)]))

    def _read_limits(self) -> tuple[Floats, Floats]:
        try:
            low, high = np.broadcast_arrays(np.array(self.low, float), np.array(self.high, float))
        except (TypeError, ValueError):
            raise ValueError(f"{self} needs two numbers, or two lists of one length.") from None
        if low.ndim > 1 or low.size == 0:
            raise ValueError(f"{self} needs two numbers, or two lists of one length.")
        if not (np.isfinite([low, high]).all() and np.all(low < high)):
            raise ValueError(f"{self} needs finite limits, with low below high.")
        if self.log and np.any(low <= 0):
            raise ValueError(f"{self} needs limits above 0, because its scale is logarithmic.")
        return low, high
