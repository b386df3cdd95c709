"""The round numbers at which a search may put a column's knots and cuts."""

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import roundest
from evoxai.rules._model import Threshold

_N_QUANTILES = 128  # Neighbouring knots then differ by under 1% of the rows.
_N_EVEN_STEPS = 24  # These reach into long tails and wide gaps, where no quantile lies.
_N_CUTS = 256  # A step has no slope to make up for a coarse grid.
_FEW_LEVELS = 10  # Grades and counts up to this many read better as numbers than as terms.
_LARGEST_KNOT = 1e300  # Differences between knots must stay finite.


def levels_of(cells: Floats) -> Floats | None:
    """Return the values of a column of a few whole numbers, which needs exact conditions."""
    values = np.unique(cells)
    is_few = len(values) <= 2 or (len(values) <= _FEW_LEVELS and not (values % 1).any())
    return values if is_few else None


def level_condition(
    column: int, levels: Floats, above: bool, at: int, is_monotone: bool = False
) -> Threshold:
    """Spell "above level ``at``", or its opposite, with a value that the column holds."""
    if above:
        return Threshold(column, ">=", float(levels[at + 1]))
    # "= 1" for the lowest level would turn off for a lower one, against a monotone constraint.
    return Threshold(column, "<=" if at or is_monotone else "=", float(levels[at]))


def knot_grid(cells: Floats) -> Floats:
    """Return round numbers near the quantiles of filled cells; whole numbers if those all are."""
    cells = cells.clip(-_LARGEST_KNOT, _LARGEST_KNOT)
    quantiles = np.quantile(cells, np.linspace(0, 1, _N_QUANTILES + 1))
    edges = np.union1d(quantiles, np.linspace(cells.min(), cells.max(), _N_EVEN_STEPS + 1))
    middles = edges[1:] / 2 + edges[:-1] / 2
    low, high = np.append(edges[0], middles), np.append(middles, np.nextafter(edges[-1], np.inf))
    grid = roundest(low, high)
    return np.unique(grid if (cells % 1).any() else grid.round() + 0.0)


def cut_grid(cells: Floats) -> Floats:
    """Return a round cut between each two values of filled cells or, if many, two quantiles."""
    values = np.unique(cells)
    if len(values) > _N_CUTS:
        values = np.unique(np.quantile(cells, np.linspace(0, 1, _N_CUTS), method="nearest"))
    return roundest(values[:-1], values[1:])


def uniform_knots(cells: Floats) -> Floats:
    """Return the ends and the middle of the range, each rounded within 1% of it."""
    low, high = np.clip([cells.min(), cells.max()], -_LARGEST_KNOT, _LARGEST_KNOT)
    slack = (high - low) / 200
    starts = np.array([low, (low + high - slack) / 2, high - slack])
    ends = np.append(starts[:2] + slack, np.nextafter(high, np.inf))
    return np.unique(roundest(starts, ends))
