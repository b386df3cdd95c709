"""A picture of an evolved network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from evoxai.network import Network
from evoxai.report._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label


def network_size(network: Network) -> tuple[float, float]:
    """Return a figure size, in inches, at which the picture's labels stay apart."""
    return 8, max(3, 0.3 * int(np.bincount(_layers(network)).max()) + 0.6)


def plot_network(network: Network, ax: Axes | None = None) -> Axes:
    """Draw inputs in green, hidden neurons in blue and outputs in red.

    A line is as thick as its weight is large: grey if positive, orange if negative.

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

    first_neuron = len(layers) - len(network.neurons)
    weights = iter(network.weights / np.abs(network.weights).max())
    for target, neuron in enumerate(network.neurons, start=first_neuron):
        for source, weight in zip(neuron.sources, weights, strict=False):
            # A connection that skips a layer bends around it.
            bend = 0.08 * np.sign(0.5 - places[source, 1]) * (layers[target] - layers[source] > 1)
            line = FancyArrowPatch(
                places[source], places[target], arrowstyle="-", connectionstyle=f"arc3,rad={bend}"
            )
            line.set(color=GREY if weight > 0 else ORANGE, linewidth=0.3 + 2.5 * abs(weight))
            ax.add_patch(line).set_alpha(0.75)

    for unit, (name, (x, y)) in enumerate(zip(network.unit_names(), places, strict=True)):
        if unit < first_neuron:
            area, colour, offset, side = 90, GREEN if unit else GREY, -9, "right"
        elif layers[unit] < layers.max():
            area, colour, offset, side, name = 330, BLUE, 0, "center", name[:2]
        else:
            area, colour, offset, side = 200, RED, 11, "left"
        ax.scatter(x, y, area, colour, zorder=3)
        text = ax.annotate(label(name, 42), (x, y), (offset, 0), textcoords="offset points")
        text.set(ha=side, va="center", size=8, color="black" if offset else "white")
    ax.set(xlim=(-0.08, layers.max() + 0.08), ylim=(-0.05, 1.05))
    ax.set_axis_off()
    return ax


def _layers(network: Network) -> np.ndarray:
    """Place each unit one layer after its deepest source, and all outputs last."""
    layers = [0] * (1 + len(network.inputs))
    for neuron in network.neurons[: network.n_hidden]:
        layers.append(1 + max(layers[source] for source in neuron.sources))
    return np.array(layers + [max(layers) + 1] * (len(network.neurons) - network.n_hidden))
