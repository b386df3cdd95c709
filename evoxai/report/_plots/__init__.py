"""Plots, which take and return matplotlib axes."""

from evoxai.report._plots._comparisons import main_score, plot_comparison, plot_critical_difference
from evoxai.report._plots._curves import plot_curves
from evoxai.report._plots._dendrites import neuron_size, plot_neuron, plot_trees, trees_size
from evoxai.report._plots._effects import plot_effect, plot_effects
from evoxai.report._plots._front import plot_front
from evoxai.report._plots._history import plot_convergence, plot_operators
from evoxai.report._plots._network import network_size, plot_network
from evoxai.report._plots._scorecard import plot_scorecard
from evoxai.report._plots._terms import plot_terms

__all__ = [
    "main_score",
    "network_size",
    "neuron_size",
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
    "trees_size",
]
