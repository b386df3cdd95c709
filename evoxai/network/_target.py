"""How a numeric target is scaled for a network."""

from typing import NamedTuple, Self

import numpy as np

from evoxai._core.records import Record, finite, require
from evoxai._core.types import Floats
from evoxai.network._links import LOGARITHM, Link
from evoxai.network._losses import LINKS

LARGEST_OUTPUT = 700.0  # Beyond this a link's exponential would overflow.


class TargetScale(NamedTuple):
    """The units of a target, for the link of a loss.

    Predictions stay within the ``lowest`` and ``highest`` target, because a link can magnify a
    stray output.
    """

    loss: str
    centre: float
    spread: float
    lowest: float
    highest: float

    @classmethod
    def fit(cls, loss: str, numbers: Floats, weights: Floats) -> Self:
        """Measure a target."""
        lowest = float(numbers.min())
        if LINKS[loss] is LOGARITHM and lowest < 0:
            raise ValueError(f"loss={loss!r} needs targets of at least 0, but one is {lowest:g}.")
        centre, spread = LINKS[loss].measure(numbers, weights)
        return cls(loss, centre, spread or 1.0, lowest, float(numbers.max()))

    @property
    def link(self) -> Link:
        """The function from an output to a scaled number."""
        return LINKS[self.loss]

    def to_targets(self, numbers: Floats) -> Floats:
        """Return what the loss is given for these numbers."""
        return self.link.to_target((numbers - self.centre) / self.spread)

    def to_numbers(self, outputs: Floats) -> Floats:
        """Return the numbers that a network's outputs stand for."""
        with np.errstate(over="ignore"):
            numbers = self.centre + self.spread * self.link.function(outputs)
        return numbers.clip(self.lowest, self.highest)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Read the stored form. Before version 3 the loss was Huber's, about the ``median``."""
        if "median" in record:
            record = record | {"loss": "huber", "centre": record["median"]}
        require(record["loss"] in LINKS, "the loss is unknown")
        numbers = [finite(record[name]) for name in ("centre", "spread", "lowest", "highest")]
        return cls(record["loss"], *numbers)
