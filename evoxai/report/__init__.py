"""Plots, which take and return matplotlib axes, and the HTML report."""

from evoxai.report._charts import (
    plot_convergence,
    plot_front,
    plot_operators,
    plot_terms,
)
from evoxai.report._comparisons import plot_comparison, plot_critical_difference
from evoxai.report._dendrites import plot_neuron, plot_trees
from evoxai.report._network import plot_network
from evoxai.report._page import render_report
from evoxai.report._scorecard import plot_scorecard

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
