"""The values on which a search may build a column's conditions. All take cells that are filled."""

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._tables import roundest
from evoxai.rules._model import Threshold

LARGEST_KNOT = 1e300  # Differences between knots must stay finite.
_N_QUANTILES = 128  # Neighbouring knots then differ by under 1% of the rows.
_N_EVEN_STEPS = 24  # These reach into long tails and empty stretches, where no quantile lies.
_FEW_LEVELS = 10  # Grades and counts up to this many read better as numbers than as terms.


def levels_of(cells: Floats) -> Floats | None:
    """Return the values of a column of a few whole numbers, which needs exact conditions."""
    values = np.unique(cells)
    if len(values) <= _FEW_LEVELS and _are_whole(values):
        return values
    return None


def level_condition(
    column: int, levels: Floats, above: bool, at: int, is_monotone: bool = False
) -> Threshold:
    """Write "above level ``at``", or its opposite, with a value that the column holds."""
    if above:
        return Threshold(column, ">=", float(levels[at + 1]))
    # "= 1" for the lowest level would turn off for a lower one, against a monotone constraint.
    if at == 0 and not is_monotone:
        return Threshold(column, "=", float(levels[at]))
    return Threshold(column, "<=", float(levels[at]))


def commonest_categories(cells: Floats, most: int) -> Floats:
    """Return the codes of at most so many categories, the commonest first."""
    codes, counts = np.unique(cells, return_counts=True)
    by_count = np.argsort(-counts, kind="stable")
    return codes[by_count[:most]]


def cut_grid(cells: Floats, most_cuts: int, real_cells: Floats | None = None) -> Floats:
    """Return a round cut between each two values or, if those are too many, two quantiles.

    No cut lies on one of ``real_cells``, which are by default all cells.
    """
    values = np.unique(cells)
    if len(values) > most_cuts + 1:
        shares = np.linspace(0, 1, most_cuts + 1)
        values = np.unique(np.quantile(cells, shares, method="nearest"))
    cuts = roundest(values[:-1], values[1:])
    if real_cells is None:
        real_cells = cells
    return np.unique(clear_of_values(cuts, real_cells))


def clear_of_values(cuts: Floats, cells: Floats) -> Floats:
    """Move each cut that lies on a value to the room beside it, leaving the same cells above it.

    A value can change in its last digits on its way through a file or into float32, and would then
    cross the cut. Between consecutive whole numbers there is no room, and no need.
    """
    values = np.unique(cells)
    if len(values) < 2:
        return cuts
    n_at_most = np.searchsorted(values, cuts, side="right")
    is_within = (n_at_most > 0) & (n_at_most < len(values))
    below = values[np.maximum(n_at_most - 1, 0)]
    above = values[np.minimum(n_at_most, len(values) - 1)]
    must_move = is_within & ((cuts == below) | _are_rounded_among(cuts, values))
    if _are_whole(values):
        must_move &= above > below + 1
    cleared = cuts.copy()
    cleared[must_move] = cut_between(below[must_move], above[must_move])
    return cleared


def clear_of_rounded_values(knots: Floats, cells: Floats) -> Floats:
    """Move the knots that are a value's true decimal, of which the cells hold only a rounding.

    Such a cell would be just inside a term or just outside, depending on where it was read from.
    """
    values = np.unique(cells)
    is_at_risk = _are_rounded_among(knots, values)
    moved = clear_of_values(knots[is_at_risk], values)
    moved = moved[~_are_rounded_among(moved, values)]  # Beyond the ends there is no room.
    return np.union1d(knots[~is_at_risk], moved)


def _are_rounded_among(numbers: Floats, values: Floats) -> Booleans:
    """Tell which numbers become one of the values when held as briefly as all of those can be."""
    with np.errstate(over="ignore"):
        for dtype in (np.float16, np.float32):
            if (values.astype(dtype) == values).all():
                rounded = numbers.astype(dtype).astype(float)
                return (rounded != numbers) & np.isin(rounded, values)
    return np.zeros(len(numbers), bool)


def cut_between(below: Floats, above: Floats) -> Floats:
    """Return round cuts in the middle half of each interval, which is safest for new rows."""
    margin = above / 4 - below / 4
    cuts = roundest(below + margin, above - margin)
    return np.where(cuts < above, cuts, below)  # Neighbouring floats have no middle.


def knot_grid(cells: Floats) -> Floats:
    """Return round numbers near the quantiles; whole numbers if the cells all are."""
    cells = cells.clip(-LARGEST_KNOT, LARGEST_KNOT)
    quantiles = np.quantile(cells, np.linspace(0, 1, _N_QUANTILES + 1))
    even_steps = np.linspace(cells.min(), cells.max(), _N_EVEN_STEPS + 1)
    points = np.union1d(quantiles, even_steps)
    # Each point is rounded within the stretch that is nearer to it than to its neighbours.
    borders = points[1:] / 2 + points[:-1] / 2
    starts = np.append(points[0], borders)
    ends = np.append(borders, np.nextafter(points[-1], np.inf))
    grid = roundest(starts, ends)
    if _are_whole(cells):
        grid = grid.round() + 0.0  # Adding zero turns -0.0 into 0.0.
    return np.unique(grid)


def uniform_knots(cells: Floats) -> Floats:
    """Return the ends and the middle of the range, each rounded within 1% of it."""
    low, high = np.clip([cells.min(), cells.max()], -LARGEST_KNOT, LARGEST_KNOT)
    slack = (high - low) / 200
    starts = np.array([low, (low + high - slack) / 2, high - slack])
    ends = np.append(starts[:2] + slack, np.nextafter(high, np.inf))
    return np.unique(roundest(starts, ends))


def _are_whole(numbers: Floats) -> bool:
    return bool((numbers % 1 == 0).all())
