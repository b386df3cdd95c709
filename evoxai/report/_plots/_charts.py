"""Charts of terms, searches and trade-offs."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evoxai._core.settings import check_choice
from evoxai._core.types import Table
from evoxai._tables import format_number, name_of
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label
from evoxai.rules import Front, RuleBase, Scorecard
from evoxai.rules._model import Term, Threshold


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
    numeric = [c for c in rules.conditions if isinstance(c, Term | Threshold)]
    check_choice("column", name_of(column), {rules.schema.names[c.column]: c for c in numeric})
    index, ax = rules.schema.find(column, "column"), axes(ax, height=3)
    conditions = [condition for condition in numeric if condition.column == index]
    ends = [np.ravel(c.ramps) if isinstance(c, Term) else [c.value] for c in conditions]
    knots = np.unique(np.concatenate(ends))
    margin = np.ptp(knots) / 4 or abs(knots[0]) / 10 or 1
    left, right = knots[0] - margin, knots[-1] + margin
    cells = np.empty(0) if X is None else rules.schema.encode(X, [index])[index]
    if len(cells := cells[~np.isnan(cells)]):
        bulk = np.quantile(cells, [0.01, 0.99])
        left, right = min(left, bulk[0]), max(right, bulk[1])
        counts, edges = np.histogram(cells, 30, (left, right))
        ax.stairs(counts / max(counts.max(), 1) * 0.9, edges, fill=True, color=GREY, alpha=0.3)
    beside = np.nextafter(knots, [[-np.inf], [np.inf]])  # A step is drawn upright.
    points = np.unique([left, *knots, *beside.flat, right])
    for condition, colour in zip(conditions, cycle([BLUE, RED, GREEN, ORANGE])):
        if isinstance(condition, Term):
            name, turns = condition.name, [ramp.half_way for ramp in condition.ramps]
        else:
            name, turns = f"{condition.operator} {format_number(condition.value)}", []
        ax.plot(points, condition.membership(points), color=colour, label=label(name))
        ax.scatter(turns, [0.5] * len(turns), color=colour)
    ax.set(xlabel=label(column, 45), ylabel="how far it holds", xlim=(left, right), ylim=(0, 1.05))
    ax.set_yticks([0, 0.5, 1])
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, borderaxespad=0)
    return ax


def plot_convergence(history: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw fitness by generation, or a neuron's loss by epoch.

    Parameters
    ----------
    history : DataFrame
        An estimator's ``history_`` or a search's ``history``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    for name, colour in [("best_fitness", BLUE), ("mean_fitness", GREY), ("loss", BLUE)]:
        if name in history:
            ax.plot(history[name], color=colour, label=name.replace("_", " "))
    ax.set(xlabel=history.index.name, ylabel="loss" if "loss" in history else "fitness")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(ax.lines) > 1:
        ax.legend(frameon=False)
    return ax


def plot_operators(
    history: pd.DataFrame, family: str = "crossover", ax: Axes | None = None
) -> Axes:
    """Draw the probabilities of one family's operators by generation.

    Parameters
    ----------
    history : DataFrame
        The ``history_`` of a genetic search.
    family : {"selection", "crossover", "mutation"}, default="crossover"
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("family", family, ("selection", "crossover", "mutation"))
    shares = history.filter(like=f"{family}:")
    if shares.empty:
        raise ValueError("This history is not from a genetic search, so it has no operators.")
    ax = axes(ax)
    names = [name.partition(":")[2].replace("_", " ") for name in shares]
    colours = colormaps["tab20"](np.arange(len(names)))
    ax.stackplot(shares.index, shares.to_numpy().T, labels=names, colors=colours)
    ax.set(xlabel="generation", ylabel=f"{family} probability", ylim=(0, 1))
    ax.margins(x=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8, reverse=True)
    return ax


def plot_front(
    front: Front, chosen: RuleBase | Scorecard | None = None, ax: Axes | None = None
) -> Axes:
    """Draw training fidelity against size.

    Parameters
    ----------
    front : Front
    chosen : RuleBase or Scorecard, optional
        The rules whose size to mark.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, frame = axes(ax), front.to_frame()
    ax.plot(frame["n_conditions"], frame["fidelity"], "o-", color=BLUE, drawstyle="steps-post")
    if "plain_fidelity" in frame:
        style = {"color": GREY, "drawstyle": "steps-post", "label": "read plainly"}
        ax.plot(frame["n_conditions"], frame["plain_fidelity"], ".-", **style)  # type: ignore[arg-type]
    if chosen is not None:
        ax.axvline(chosen.n_conditions, color=RED, linestyle=":", label="chosen")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)
    has_classes = len(front[0].classes) > 0
    ax.set(xlabel="conditions", ylabel=f"{'fidelity' if has_classes else 'R²'} on training rows")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if has_classes:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
