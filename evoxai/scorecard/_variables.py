"""Columns as the search sees them: scaled, cut into bins, and with conditions to start from."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._tables import roundest

GAP = 0  # the bin of missing cells
MAX_BINS = 48  # for steps and categories; a set of bins must fit in 63 bits
# Ramps start between these quantiles, which are denser in the tails, where rare classes live.
_RAMP_QUANTILES = np.array([1, 3, 7, 13, 21, 30, 40, 50, 60, 70, 79, 87, 93, 97, 99]) / 100
_LARGEST = 1e300  # Differences between knots must stay finite.
FARTHEST = 1e6  # in scaled units; squares stay well within float32


@dataclass(frozen=True, eq=False)
class Variable:
    """A column. ``marks`` are the cuts between its bins or, for categories, each bin's code.

    The rarest categories share the last bin. A column that takes ramps has ``levels``: the mean
    scaled value in each bin.
    """

    column: int
    marks: Floats
    is_category: bool = False
    has_missing: bool = False
    direction: int = 0
    centre: float = 0.0
    spread: float = 1.0
    limits: tuple[float, float] = (0.0, 0.0)
    levels: Floats | None = None

    @property
    def n_bins(self) -> int:
        """The number of bins, with that of the gaps."""
        return len(self.marks) + 2

    def scale(self, cells: Floats) -> Floats:
        """Centre numbers, which keeps float32 precise for columns like 1e12 + noise."""
        return _scale(cells, self.centre, self.spread)

    def unscale(self, scaled: Floats) -> Floats:
        """Return numbers in the column's own units."""
        return scaled * self.spread + self.centre

    def bin(self, cells: Floats) -> Integers:
        """Return each cell's bin."""
        bins = np.searchsorted(self.marks, cells)
        if self.is_category:
            bins[~np.isin(cells, self.marks)] = len(self.marks)
        return np.where(np.isnan(cells), GAP, bins + 1)

    @cached_property
    def candidates(self) -> tuple[Floats, Floats, Floats]:
        """Conditions to try: their truth in each bin, their knots (or NaN), and their direction.

        For categories, bins stand for places in an order that each scan chooses anew.
        """
        n_filled = self.n_bins - 1
        if self.levels is not None:
            knots = self.levels[_ramp_ends(n_filled)]
            truth = np.clip((self.levels - knots[:, :1]) / (knots[:, 1:] - knots[:, :1]), 0, 1)
            directions = np.sign(knots[:, 1] - knots[:, 0])
        else:
            rising = np.triu(np.ones((n_filled, n_filled)))[1:]
            truth = np.vstack([rising, 1 - rising])
            knots = np.full((len(truth), 2), np.nan)
            directions = np.repeat([1.0, -1.0], len(rising)) * (not self.is_category)
        shapes = np.zeros((len(truth) + 2 * self.has_missing, self.n_bins), np.float32)
        shapes[: len(truth), 1 : 1 + n_filled] = truth
        if self.has_missing:
            shapes[-2, GAP] = shapes[-1, GAP + 1 :] = 1
            knots = np.vstack([knots, np.full((2, 2), np.nan)])
            directions = np.append(directions, [0, 0])
        return shapes, knots, directions


def make_variable(
    column: int, cells: Floats, is_category: bool, n_steps: int, direction: int
) -> Variable | None:
    """Describe a column, unless it is constant. It takes ramps if ``n_steps`` is 0."""
    ordered = np.sort(cells[~np.isnan(cells)]).clip(-_LARGEST, _LARGEST)
    has_missing = len(ordered) < len(cells)
    if not len(ordered) or ordered[0] == ordered[-1]:
        return (
            Variable(column, np.empty(0), has_missing=True)
            if has_missing and len(ordered)
            else None
        )
    values, counts = np.unique(ordered, return_counts=True)
    if is_category:
        commonest = np.argsort(-counts, kind="stable")[: min(len(values), MAX_BINS) - 1]
        return Variable(column, np.sort(values[commonest]), True, has_missing)
    if n_steps or len(values) == 2:
        return Variable(
            column, _round_cuts(ordered, values, n_steps), False, has_missing, direction
        )
    cuts = values[:-1]
    if len(cuts) > len(_RAMP_QUANTILES):
        cuts = np.unique(np.minimum(_quantiles(ordered, _RAMP_QUANTILES), cuts[-1]))
    low, centre, high = _quantiles(values, np.array([0.25, 0.5, 0.75]))
    spread = (high - low) or values[-1] - values[0]
    scaled = _scale(ordered, centre, spread)
    bins = np.searchsorted(cuts, ordered)
    levels = np.bincount(bins, scaled) / np.bincount(bins)
    if np.diff(levels.astype(np.float32)).min() <= 1e-6:  # Such ramps would be vertical.
        return make_variable(column, cells, is_category, MAX_BINS, direction)
    limits = scaled[0], scaled[-1]
    return Variable(column, cuts, False, has_missing, direction, centre, spread, limits, levels)


def _scale(cells: Floats, centre: float, spread: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.clip((cells - centre) / spread, -FARTHEST, FARTHEST)


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    return ordered[(shares * (len(ordered) - 1)).round().astype(int)]


def _round_cuts(ordered: Floats, values: Floats, n_steps: int) -> Floats:
    """Return a round number between each two neighbours among the values, or their quantiles."""
    if len(values) > max(n_steps, 2):
        values = np.unique(_quantiles(ordered, np.linspace(0, 1, n_steps + 1)))
    return np.unique(roundest(values[:-1], values[1:]))


@cache
def _ramp_ends(n_bins: int) -> Integers:
    """Return pairs of bins for narrow, wider and full ramps, rising and falling."""
    rising = {(0, n_bins - 1)} | {
        (start, min(start + width, n_bins - 1))
        for width, stride in [(2, 1), (5, 2), (9, 3)]
        for start in range(0, n_bins - 1, stride)
    }
    if n_bins < 8:
        rising |= {(start, start + 1) for start in range(n_bins - 1)}
    pairs = np.array(sorted(rising))
    return np.vstack([pairs, pairs[:, ::-1]])
