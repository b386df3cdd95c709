"""How a search went, generation by generation."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evoxai._core.settings import check_choice
from evoxai.report._plots._style import BLUE, GREY, axes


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
    ax.set(xlabel=history.index.name, ylabel="fitness")
    if "loss" in history:
        ax.set(ylabel="loss")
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
