"""A scorecard as a picture."""

import numpy as np
from matplotlib.axes import Axes

from evoxai._core.types import Table
from evoxai.report._plots._style import BLUE, RED, axes, label
from evoxai.rules import Scorecard

_HALF_BAR = 0.45  # in lines of text


def plot_scorecard(card: Scorecard, X: Table | None = None, ax: Axes | None = None) -> Axes:
    """Draw each rule's points: a bar if it gives all or none, a wedge if it gives a share.

    Parameters
    ----------
    card : Scorecard
    X : DataFrame or array-like, optional
        Rows whose mean points a dot marks on each rule.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_card(card)
    groups = card.groups
    premises = [_premise(card.format_conditions(group[0])) for group in groups]
    heights = np.array([max(len(group[0].conditions), len(group)) + 0.6 for group in groups])
    middles = np.cumsum(heights) - heights / 2
    places = []  # A rule has a bar for each class that it gives points to.
    for group, middle in zip(groups, middles, strict=True):
        places += [middle + at - (len(group) - 1) / 2 for at in range(len(group))]
    ax = axes(ax, 9, 1.6 + 0.22 * heights.sum())
    for rule, place in zip(card.rules, places, strict=True):
        half = np.array([_HALF_BAR, _HALF_BAR])  # the thickness at 0 and at the full points
        if rule.is_fuzzy:
            half[0] = 0
        colour = RED if rule.points > 0 else BLUE
        ax.fill_between([0, rule.points], place - half, place + half, color=colour, linewidth=0)
    if X is not None and card.rules:
        means = card.contributions(card.read(X)).mean(axis=1)
        ax.scatter(means, places, 18, "black", edgecolors="white", label="mean over the rows")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(middles, premises)
    ax.set_ylim(max(heights.sum(), 1), 0)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    amounts = ax.secondary_yaxis("right")
    amounts.set_yticks(places, [label(card.format_points(rule), 30, 1) for rule in card.rules])
    amounts.spines["right"].set_visible(False)
    amounts.tick_params(length=0)
    notes = card.closing()[:1]
    if len(card.base) == 1:  # The starts of many classes would crowd out the rules.
        notes = card.opening() + notes
    ax.set_xlabel("\n".join(label(note, 50) for note in notes))
    return ax


def check_card(card: Scorecard) -> None:
    """Refuse anything but a scorecard, such as its estimator."""
    if not isinstance(card, Scorecard):
        raise TypeError(f"card must be a Scorecard, such as rules_, not {type(card).__name__}.")


def _premise(conditions: list[str]) -> str:
    return "\nAND ".join(label(condition, 60, 1) for condition in conditions)
