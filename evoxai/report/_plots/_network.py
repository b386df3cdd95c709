"""A picture of an evolved network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from evoxai._core.types import Floats, Integers
from evoxai.network import Network
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label

_MAX_LINES = 150  # More merge into a smear, so only the strongest connections are drawn.
_ACTIVATION_NAMES = {"rl": "ReLU", "gs": "Gaussian", "sg": "logistic", "tg": "tanh"}
_NAME_WIDTH = 42  # characters in a line of a label
# Inches for a hidden neuron's disc, for a line of a label, and for the legend.
_NEURON_HEIGHT, _LINE_HEIGHT, _LEGEND_HEIGHT = 0.3, 0.16, 1.0


def network_size(network: Network) -> tuple[float, float]:
    """Return a figure size, in inches, at which the picture's labels stay apart."""
    layers = _layers(network)
    counts = np.bincount(layers)
    wraps = max(map(len, network.unit_names())) > _NAME_WIDTH
    height = max(counts[0] * _LINE_HEIGHT * (1 + wraps), counts[1:].max() * _NEURON_HEIGHT, 2.4)
    return max(8, 3 + len(counts)), float(height + _LEGEND_HEIGHT)


def plot_network(network: Network, ax: Axes | None = None) -> Axes:
    """Draw inputs in green, hidden neurons in blue and outputs in red, with a legend.

    A line is as thick as its weight is large: grey if positive, orange if negative. Of more than
    150 connections only the strongest are drawn, and at least one to and from each unit.

    Parameters
    ----------
    network : Network
        An estimator's ``network_``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax, layers = axes(ax, *network_size(network)), _layers(network)
    places = np.zeros((len(layers), 2))
    for layer in np.unique(layers):
        members = layers == layer
        places[members, 0] = layer
        places[members, 1] = 1 - (np.arange(members.sum()) + 0.5) / members.sum()
    n_lines = _draw_connections(ax, network, places)

    for unit, (name, (x, y)) in enumerate(zip(network.unit_names(), places, strict=True)):
        if layers[unit] == 0:
            area, colour, offset, side = 60, GREEN if unit else GREY, -8, "right"
        elif layers[unit] < layers.max():
            area, colour, offset, side, name = 280, BLUE, 0, "center", name[:2]
        else:
            area, colour, offset, side = 200, RED, 11, "left"
        ax.scatter(x, y, area, colour, zorder=3, clip_on=False)
        text = ax.annotate(
            label(name, _NAME_WIDTH), (x, y), (offset, 0), textcoords="offset points"
        )
        text.set(ha=side, va="center", size=8, color="black" if offset else "white")
    _add_legend(ax, network, n_lines)
    ax.set(xlim=(-0.05, layers.max() + 0.05), ylim=(0, 1))
    ax.set_axis_off()
    return ax


def _layers(network: Network) -> Integers:
    """Place each unit one layer after its deepest source, and all outputs last."""
    layers = [0] * (1 + len(network.inputs))
    for neuron in network.neurons[: network.n_hidden]:
        layers.append(1 + max(layers[source] for source in neuron.sources))
    return np.array(layers + [max(layers) + 1] * (len(network.neurons) - network.n_hidden))


def _draw_connections(ax: Axes, network: Network, places: Floats) -> int:
    """Draw the strongest connections, the stronger on top, and return their number."""
    neurons = enumerate(network.neurons, start=1 + len(network.inputs))
    ends = np.array([(source, unit) for unit, neuron in neurons for source in neuron.sources])
    strengths = abs(network.weights) / max(abs(network.weights).max(), 1e-9)
    order = np.argsort(-strengths, kind="stable")
    # No unit may look unconnected, so each one's strongest way in and way out come first.
    needed = np.concatenate([np.unique(side, return_index=True)[1] for side in ends[order].T])
    others = np.setdiff1d(np.arange(len(order)), needed)
    n_others = max(_MAX_LINES - (len(order) - len(others)), 0)
    shown = order[np.union1d(needed, others[:n_others])]
    for at in shown[::-1]:
        start, end = places[ends[at]]
        skips = end[0] - start[0] > 1  # Dashed, or it would seem to end at a neuron on its way.
        bend = 0.08 * np.sign(0.5 - start[1]) * skips
        line = FancyArrowPatch(start, end, arrowstyle="-", connectionstyle=f"arc3,rad={bend}")
        colour = GREY if network.weights[at] > 0 else ORANGE
        line.set(color=colour, linewidth=0.3 + 2.5 * strengths[at], alpha=0.75)
        ax.add_patch(line).set_linestyle("--" if skips else "-")
    return len(shown)


def _add_legend(ax: Axes, network: Network, n_lines: int) -> None:
    kinds = dict.fromkeys(neuron.activation for neuron in network.neurons[: network.n_hidden])
    discs = {"input": GREEN}
    discs |= {f"{kind}: {_ACTIVATION_NAMES[kind]} neuron": BLUE for kind in kinds}
    discs["output"] = RED
    handles = [Line2D([], [], ls="", marker="o", c=c, label=name) for name, c in discs.items()]
    handles += [
        Line2D([], [], linewidth=2, color=colour, label=f"{sign} weight")
        for sign, colour in [("positive", GREY), ("negative", ORANGE)]
    ]
    title = "Thicker lines are larger weights; dashed ones skip a layer."
    if n_lines < network.n_weights:
        title += f"\nOnly {n_lines} strong connections of {network.n_weights:,} are drawn."
    ax.legend(
        handles=handles,
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=4,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
    )
