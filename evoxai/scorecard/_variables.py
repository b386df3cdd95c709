"""Columns as the search for cards sees them: cut into bins."""

from dataclasses import dataclass, field, replace

import numpy as np

from evoxai._core.types import Booleans, Floats, Integers
from evoxai._learning import LARGEST_KNOT, Kind, Variable, commonest_categories, cut_grid

MISSING = 0  # the bin of missing values
FIRST_FILLED = 1
MAX_BINS = 48  # for steps and categories; a set of bins must fit in 63 bits
# Ramps start between these quantiles, which are denser in the tails, where rare classes live.
_RAMP_QUANTILES = np.array([1, 3, 7, 13, 21, 30, 40, 50, 60, 70, 79, 87, 93, 97, 99]) / 100
_QUARTILES = np.array([0.25, 0.5, 0.75])
_LEAST_WIDTH = 1e-6  # In float32, a narrower ramp would be vertical.


@dataclass(frozen=True, eq=False)
class BinnedVariable(Variable):
    """A variable whose grid cuts it into bins. The rarest categories share the last bin.

    One that takes ramps knows the ``limits`` of its scaled values, and their mean in each bin.
    """

    limits: tuple[float, float] = (0.0, 0.0)
    bin_means: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def n_bins(self) -> int:
        """The number of bins, with that of the missing values."""
        return len(self.grid) + 2

    def bin(self, cells: Floats) -> Integers:
        """Return each cell's bin."""
        return np.where(np.isnan(cells), MISSING, FIRST_FILLED + self.positions(cells))


def is_among(bins: Integers, bits: int) -> Booleans:
    """Tell which bins have their bit set."""
    return (bits >> bins.astype(np.int64)) & 1 == 1


def make_variable(
    column: int, cells: Floats, is_category: bool, n_steps: int, direction: int
) -> BinnedVariable:
    """Cut a column into bins. A number takes ramps if ``n_steps`` is 0."""
    filled = np.sort(cells[~np.isnan(cells)]).clip(-LARGEST_KNOT, LARGEST_KNOT)
    has_missing = 0 < len(filled) < len(cells)
    values = np.unique(filled)
    if len(values) < 2:
        return BinnedVariable(column, Kind.CUTS, np.empty(0), has_missing)
    if is_category:
        codes = commonest_categories(filled, min(len(values), MAX_BINS) - 1)
        return BinnedVariable(column, Kind.CATEGORIES, np.sort(codes), has_missing)
    if n_steps or len(values) == 2:
        cuts = cut_grid(filled, max(n_steps, 1))
        return BinnedVariable(column, Kind.CUTS, cuts, has_missing, direction)

    cuts = values[:-1]
    if len(cuts) > len(_RAMP_QUANTILES):
        cuts = np.unique(np.minimum(_quantiles(filled, _RAMP_QUANTILES), cuts[-1]))
    low, centre, high = _quantiles(values, _QUARTILES)
    spread = (high - low) or values[-1] - values[0]
    variable = BinnedVariable(column, Kind.RAMPS, cuts, has_missing, direction, centre, spread)
    scaled = variable.scale(filled)
    positions = variable.positions(filled)
    bin_means = np.bincount(positions, scaled) / np.bincount(positions)
    if np.diff(bin_means.astype(np.float32)).min() <= _LEAST_WIDTH:
        return make_variable(column, cells, is_category, MAX_BINS, direction)
    return replace(variable, limits=(scaled[0], scaled[-1]), bin_means=bin_means)


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    return ordered[(shares * (len(ordered) - 1)).round().astype(int)]
