"""The terms and thresholds of one column."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from evoxai._core.settings import check_choice
from evoxai._core.types import Floats, Table
from evoxai._tables import name_of
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label
from evoxai.rules import RuleBase, Scorecard

_BULK = (0.01, 0.99)  # The quantiles that stay in view; outliers would squeeze the terms.
_N_BINS = 30
_TALLEST_BAR = 0.9


def plot_terms(
    rules: RuleBase | Scorecard, column: str, X: Table | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the terms and thresholds that the rules name for a column, over its histogram.

    A dot marks where each term turns true.

    Parameters
    ----------
    rules : RuleBase or Scorecard
    column : str
        A numeric column of ``rules``.
    X : DataFrame or array-like, optional
        Rows for the histogram.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    numeric = [condition for condition in rules.conditions if condition.is_numeric]
    names = dict.fromkeys(rules.schema.names[condition.column] for condition in numeric)
    check_choice("column", name_of(column), names)
    index = rules.schema.find(column, "column")
    conditions = [condition for condition in numeric if condition.column == index]

    cells = np.empty(0)
    if X is not None:
        cells = rules.schema.encode(X, [index])[index]
        cells = cells[~np.isnan(cells)]
    borders = np.unique(np.concatenate([condition.borders for condition in conditions]))
    limits = _range_in_view(borders, cells)

    ax = axes(ax, height=3)
    if len(cells) > 0:
        counts, edges = np.histogram(cells, _N_BINS, limits)
        heights = counts / max(counts.max(), 1) * _TALLEST_BAR
        ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.3)

    # With a point on either side of each border, a step is drawn upright.
    just_below = np.nextafter(borders, -np.inf)
    just_above = np.nextafter(borders, np.inf)
    points = np.unique([*limits, *just_below, *borders, *just_above])
    for condition, colour in zip(conditions, cycle([BLUE, RED, GREEN, ORANGE])):
        name = label(condition.short_name)
        ax.plot(points, condition.membership(points), color=colour, label=name)
        half_true = condition.turning_values
        ax.scatter(half_true, [0.5] * len(half_true), color=colour)

    ax.set(xlabel=label(column, 45), ylabel="how far it holds", xlim=limits, ylim=(0, 1.05))
    ax.set_yticks([0, 0.5, 1])
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, borderaxespad=0)
    return ax


def _range_in_view(borders: Floats, cells: Floats) -> tuple[float, float]:
    """Return limits that hold the sorted borders, with a margin, and the bulk of the cells."""
    if len(borders) > 1:
        margin = float(np.ptp(borders)) / 4
    elif borders[0] != 0:
        margin = abs(borders[0]) / 10
    else:
        margin = 1.0
    shown = [borders[0] - margin, borders[-1] + margin]
    if len(cells) > 0:
        shown.extend(np.quantile(cells, _BULK))
    return min(shown), max(shown)
