"""A scorecard's whole effect, column by column."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evoxai._core.settings import check_choice
from evoxai._tables import name_of
from evoxai.report._plots._scorecard import check_card
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label
from evoxai.rules import Scorecard

_PANELS_PER_ROW = 3
_COLOURS = (BLUE, RED, GREEN, ORANGE, "black")
_DASHES = ("solid", "dashed", "dotted")  # for more classes than colours


def plot_effects(card: Scorecard) -> list[Axes]:
    """Draw :func:`plot_effect` for each column of a card, on one figure and one scale.

    Parameters
    ----------
    card : Scorecard

    Returns
    -------
    list of Axes
    """
    from matplotlib import pyplot  # Importing pyplot picks a backend, which reports never need.

    check_card(card)
    n_panels = max(len(card.columns), 1)
    n_across = min(n_panels, _PANELS_PER_ROW)
    n_down = math.ceil(n_panels / n_across)
    figure = pyplot.figure(figsize=(4 * n_across, 3 * n_down), layout="constrained")
    panels: list[Axes] = []
    for position, column in enumerate(card.columns, start=1):
        ax = figure.add_subplot(n_down, n_across, position, sharey=next(iter(panels), None))
        panels.append(plot_effect(card, column, ax))
    return panels


def plot_effect(card: Scorecard, column: str, ax: Axes | None = None) -> Axes:
    """Draw the points that a column's values get from all the rules that name it alone.

    Numbers give a curve for each class, and categories give bars. The label lists the rules in
    which the column acts together with others, since no curve can show those.

    Parameters
    ----------
    card : Scorecard
    column : str
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_card(card)
    check_choice("column", name_of(column), card.columns)
    position = card.schema.find(column, "column")
    table = card.by_column()
    own = table[(table["column"] == card.schema.names[position]) & ~table["is_joint"].astype(bool)]
    ax = axes(ax, 5, 3)
    ax.axhline(0, color=GREY, linewidth=0.8)
    by_class = [("", own)]
    if card.task.is_classification:
        by_class = [(f"for {name}", lines) for name, lines in own.groupby("class", sort=False)]

    if own.empty:
        ax.set_xticks([])
    elif card.schema.columns[position].categories is None:
        _draw_curves(ax, by_class)
    else:
        _draw_bars(ax, by_class)
    ax.set_xlabel("\n".join([label(column, 45), *_joint_note(card, position)]))
    ax.set_ylabel("points")
    if card.task.is_classification and not own.empty:
        ax.legend(frameon=False, fontsize=8)
    return ax


def _draw_curves(ax: Axes, by_class: list[tuple[str, pd.DataFrame]]) -> None:
    """Join each stretch's two ends. A cross at the right marks the points of a missing value."""
    ends = pd.concat([lines[["low", "high"]] for _, lines in by_class]).to_numpy().ravel()
    borders = ends[np.isfinite(ends)]
    if len(borders) == 0:  # The rules ask only whether the value is missing.
        _draw_bars(ax, by_class)
        return
    margin = np.ptp(borders) / 4 or abs(borders[0]) / 10 or 1
    left = borders.min() - margin
    right = borders.max() + margin
    for at, (name, lines) in enumerate(by_class):
        dashes, colour = divmod(at, len(_COLOURS))
        stretches = lines.dropna(subset="low")
        numbers = stretches[["low", "high"]].to_numpy().ravel().clip(left, right)
        points = stretches[["points", "points_at_high"]].to_numpy().ravel()
        style = _DASHES[dashes % len(_DASHES)]
        ax.plot(numbers, points, color=_COLOURS[colour], linestyle=style, label=label(name))
        if_missing = lines["points"].iloc[-1]
        if if_missing != 0:
            place = (right + margin / 2, if_missing)
            ax.scatter(*place, color=_COLOURS[colour], marker="x")
            ax.annotate("missing", place, (0, 6), textcoords="offset points", ha="center", size=8)


def _draw_bars(ax: Axes, by_class: list[tuple[str, pd.DataFrame]]) -> None:
    """Draw a group of bars for each value that gets points, and one for all that get none."""
    points = np.array([lines["points"] for _, lines in by_class])
    values = by_class[0][1]["values"].to_numpy()
    gets_points = points.any(axis=0)
    names = [label(value, 16) for value in values[gets_points]]
    places = np.arange(len(names))
    width = 0.8 / len(by_class)
    for at, ((name, _), colour) in enumerate(zip(by_class, cycle(_COLOURS))):
        offset = (at + 0.5) * width - 0.4
        ax.bar(places + offset, points[at, gets_points], width, color=colour, label=label(name))
    if not gets_points.all():
        names.append("all others")
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5, len(names) - 0.5)


def _joint_note(card: Scorecard, position: int) -> list[str]:
    numbers = []
    for number, (rule, *_) in enumerate(card.groups, start=1):
        columns = {condition.column for condition in rule.conditions}
        if position in columns and len(columns) > 1:
            numbers.append(str(number))
    if not numbers:
        return []
    return [label(f"Left out: its joint effect in rule {', '.join(numbers)}", 45)]
