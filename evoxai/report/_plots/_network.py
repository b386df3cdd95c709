"""A picture of an evolved network."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from evoxai._core.types import Floats, Integers
from evoxai.network import ACTIVATIONS, Network
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label

_MAX_IN_FULL = 600  # connections. More merge into a smear, so only the strongest are drawn.
_N_STRONGEST = 150
_NAME_WIDTH = 42  # characters in a line of a label
_NEURON_INCHES = 0.36
_LINE_INCHES = 0.16
_LEGEND_INCHES = 1.0


class _Disc(NamedTuple):
    """How a kind of unit is drawn, and where its name goes."""

    area: int
    colour: str
    offset: int
    alignment: str
    text_colour: str = "black"


_BIAS = _Disc(60, GREY, -8, "right")
_INPUT = _Disc(60, GREEN, -8, "right")
_HIDDEN = _Disc(480, BLUE, 0, "center", "white")
_OUTPUT = _Disc(200, RED, 11, "left")


def network_size(network: Network) -> tuple[float, float]:
    """Return a figure size, in inches, at which the picture's labels stay apart."""
    counts = np.bincount(_layers(network))
    input_inches = _LINE_INCHES
    if max(map(len, network.unit_names())) > _NAME_WIDTH:
        input_inches *= 2
    height = max(counts[0] * input_inches, counts[1:].max() * _NEURON_INCHES, 2.4)
    return max(8, 3 + len(counts)), float(height + _LEGEND_INCHES)


def plot_network(network: Network, ax: Axes | None = None) -> Axes:
    """Draw inputs in green, hidden neurons in blue and outputs in red, with a legend.

    Neurons have the names that they have in the network's equations. A line is as thick as its
    weight is large: grey if positive, orange if negative. Up to 600 connections are drawn in full.
    Of more, about the strongest 150 are drawn, with at least one to and from each unit.

    Parameters
    ----------
    network : Network
        An estimator's ``network_``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax, *network_size(network))
    ends = _ends(network)
    places = _places(_layers(network), ends)
    shown = _shown_connections(network.weights, ends)
    largest = max(abs(network.weights).max(), 1e-9)
    for at in shown[::-1]:  # The stronger go on top.
        start, end = places[ends[at]]
        _draw_connection(ax, start, end, network.weights[at] / largest)

    n_outputs = len(network.neurons) - network.n_hidden
    discs = [_BIAS] + [_INPUT] * len(network.inputs)
    discs += [_HIDDEN] * network.n_hidden + [_OUTPUT] * n_outputs
    for name, (x, y), disc in zip(network.unit_names(), places, discs, strict=True):
        ax.scatter(x, y, disc.area, disc.colour, zorder=3, clip_on=False)
        text = ax.annotate(
            label(name, _NAME_WIDTH), (x, y), (disc.offset, 0), textcoords="offset points"
        )
        text.set(ha=disc.alignment, va="center", size=8, color=disc.text_colour)
    _add_legend(ax, network, len(shown))
    ax.set(xlim=(-0.05, places[:, 0].max() + 0.05), ylim=(0, 1))
    ax.set_axis_off()
    return ax


def _layers(network: Network) -> Integers:
    """Place each unit one layer after its deepest source, and all outputs last."""
    layers = [0] * (1 + len(network.inputs))
    for neuron in network.neurons[: network.n_hidden]:
        layers.append(1 + max(layers[source] for source in neuron.sources))
    n_outputs = len(network.neurons) - network.n_hidden
    return np.array(layers + [max(layers) + 1] * n_outputs)


def _ends(network: Network) -> Integers:
    """Return the source and the target of each connection."""
    ends = []
    for unit, neuron in enumerate(network.neurons, start=1 + len(network.inputs)):
        ends += [(source, unit) for source in neuron.sources]
    return np.array(ends)


def _places(layers: Integers, ends: Integers) -> Floats:
    """Return each unit's x and y. Hidden neurons sit near their sources, so fewer lines cross."""
    heights = np.zeros(len(layers))
    sources, targets = ends.T
    for layer in np.unique(layers):
        units = np.flatnonzero(layers == layer).tolist()
        if 0 < layer < layers.max():
            units.sort(key=lambda unit: -heights[sources[targets == unit]].mean())
        heights[units] = 1 - (np.arange(len(units)) + 0.5) / len(units)
    return np.column_stack([layers, heights])


def _shown_connections(weights: Floats, ends: Integers) -> Integers:
    """Return the connections to draw, strongest first."""
    order = np.argsort(-abs(weights), kind="stable")
    if len(order) <= _MAX_IN_FULL:
        return order
    # No unit may look unconnected, so each one's strongest way in and way out come first.
    is_shown = np.zeros(len(order), bool)
    for units in ends[order].T:
        _, strongest = np.unique(units, return_index=True)
        is_shown[strongest] = True
    n_others = max(_N_STRONGEST - int(is_shown.sum()), 0)
    is_shown[np.flatnonzero(~is_shown)[:n_others]] = True
    return order[is_shown]


def _draw_connection(ax: Axes, start: Floats, end: Floats, strength: float) -> None:
    line = FancyArrowPatch(tuple(start), tuple(end), arrowstyle="-")
    line.set(color=GREY if strength > 0 else ORANGE, alpha=0.75)
    line.set_linewidth(0.3 + 2.5 * abs(strength))
    if end[0] - start[0] > 1:  # Else it would seem to end at a neuron on its way.
        line.set_linestyle("--")
        line.set_connectionstyle("arc3", rad=np.copysign(0.08, 0.5 - start[1]))
    ax.add_patch(line)


def _add_legend(ax: Axes, network: Network, n_lines: int) -> None:
    discs = {"input": GREEN}
    for neuron in network.neurons[: network.n_hidden]:
        discs[f"{neuron.activation}: {ACTIVATIONS[neuron.activation].name} neuron"] = BLUE
    discs["output"] = RED
    handles = [Line2D([], [], ls="", marker="o", c=c, label=name) for name, c in discs.items()]
    handles.append(Line2D([], [], linewidth=2, color=GREY, label="positive weight"))
    handles.append(Line2D([], [], linewidth=2, color=ORANGE, label="negative weight"))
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
