"""A column as the searches for rules see it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from evoxai._core.types import Floats, Integers

FARTHEST = 1e6  # in scaled units; squares stay well within float32


class Kind(IntEnum):
    """What rules may say of a variable, and so what its grid lists."""

    RAMPS = 0  # fuzzy terms whose knots the search moves; the grid guides where they lie
    FIXED_TERMS = 1  # fuzzy terms on the grid's three knots
    CUTS = 2  # above or below one of the grid's cuts
    LEVELS = 3  # at least, at most or exactly one of the grid's few values
    CATEGORIES = 4  # one of some of the grid's category codes


@dataclass(frozen=True, eq=False)
class Variable:
    """A column, and the grid of values that its conditions are built on.

    ``direction`` is 1 or -1 if the answer must rise or fall with the column. A constant column has
    an empty grid.
    """

    column: int
    kind: Kind
    grid: Floats
    has_missing: bool = False
    direction: int = 0
    centre: float = 0.0
    spread: float = 1.0

    @property
    def is_category(self) -> bool:
        """Whether its values have no order."""
        return self.kind is Kind.CATEGORIES

    @property
    def is_fuzzy(self) -> bool:
        """Whether its conditions hold by degrees."""
        return self.kind in (Kind.RAMPS, Kind.FIXED_TERMS)

    @property
    def is_constant(self) -> bool:
        """Whether no condition on it can tell two rows apart."""
        return len(self.grid) == 0 and not self.has_missing

    def scale(self, cells: Floats) -> Floats:
        """Centre numbers, which keeps float32 precise for columns like 1e12 + noise."""
        with np.errstate(over="ignore"):
            return np.clip((cells - self.centre) / self.spread, -FARTHEST, FARTHEST)

    def unscale(self, scaled: Floats) -> Floats:
        """Return scaled numbers in the column's own units."""
        return scaled * self.spread + self.centre

    def positions(self, cells: Floats) -> Integers:
        """Return how many of the grid's numbers lie below each cell, or its category's place.

        A missing value, or a category that the grid does not list, comes after the grid's end.
        """
        if not self.is_category:
            return np.searchsorted(self.grid, cells)
        positions = np.full(len(cells), len(self.grid))
        for position, code in enumerate(self.grid):
            positions[cells == code] = position
        return positions
