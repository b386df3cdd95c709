"""Plots, which take and return matplotlib axes, and the HTML report."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evoxai.report._page import render_report
    from evoxai.report._plots import (
        plot_comparison,
        plot_convergence,
        plot_critical_difference,
        plot_curves,
        plot_effect,
        plot_effects,
        plot_front,
        plot_network,
        plot_neuron,
        plot_operators,
        plot_scorecard,
        plot_terms,
        plot_trees,
    )

__all__ = [
    "plot_comparison",
    "plot_convergence",
    "plot_critical_difference",
    "plot_curves",
    "plot_effect",
    "plot_effects",
    "plot_front",
    "plot_network",
    "plot_neuron",
    "plot_operators",
    "plot_scorecard",
    "plot_terms",
    "plot_trees",
    "render_report",
]


def __getattr__(name: str) -> object:
    """Load names on first use, so that ``evoxai check`` needs neither matplotlib nor Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'evoxai.report' has no attribute {name!r}")
    home = "_plots" if name.startswith("plot_") else "_page"
    return getattr(import_module(f"evoxai.report.{home}"), name)


def __dir__() -> list[str]:
    return __all__
