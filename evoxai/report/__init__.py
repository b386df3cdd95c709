"""Plots, which take and return matplotlib axes, and the HTML report."""

from evoxai.report._page import render_report
from evoxai.report._plots import (
    plot_comparison,
    plot_convergence,
    plot_critical_difference,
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
    "plot_front",
    "plot_network",
    "plot_neuron",
    "plot_operators",
    "plot_scorecard",
    "plot_terms",
    "plot_trees",
    "render_report",
]
