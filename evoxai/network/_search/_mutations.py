"""Mutations of a network's connections. To add one, write a function and name it below.

Each returns a changed network and by how many weights the child should differ from its parent. The
search then cuts or grows it to that size, or to ``max_weights``, and trains it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from evoxai.network._network import BIAS
from evoxai.network._search._matrix import WeightMatrix
from evoxai.network._search._pruning import Pruner

Mutant: TypeAlias = tuple[WeightMatrix, int]

_LARGEST_CHANGE = 0.2  # as a share of the weights
_NEW_SOURCES = 6  # of a new neuron, beside the constant
_NEW_OUTGOING = 0.01  # A new neuron starts almost unheard.


def cut(network: WeightMatrix, pruner: Pruner, _activations: Sequence[str]) -> Mutant:
    """Cut some weak connections, and let the others make up for them."""
    count = min(_draw_count(network, pruner.rng), network.n_weights - 1)
    smaller, _ = pruner.train(pruner.cut(network, count))
    return smaller, -count


def regrow(network: WeightMatrix, pruner: Pruner, _activations: Sequence[str]) -> Mutant:
    """Grow some promising connections."""
    larger, _ = pruner.train(pruner.grow(network, _draw_count(network, pruner.rng)))
    return larger, larger.n_weights - network.n_weights


def rewire(network: WeightMatrix, pruner: Pruner, _activations: Sequence[str]) -> Mutant:
    """Grow connections on trial. Once they are trained, as many of the weakest are cut."""
    larger, _ = pruner.train(pruner.grow(network, 2 * _draw_count(network, pruner.rng)))
    return larger, 0


def add_neuron(network: WeightMatrix, pruner: Pruner, _activations: Sequence[str]) -> Mutant:
    """Wake a neuron that the scaffold has room for, with a few random sources."""
    rng = pruner.rng
    unused = np.flatnonzero(~network.in_use)
    if len(unused) == 0:
        return network, 0
    neuron = rng.choice(unused)
    unit = network.n_inputs + neuron
    weights = network.weights.copy()
    weights[neuron, BIAS] = rng.normal()
    possible = pruner.possible_connections(network.with_weights(weights))

    sources = rng.permutation(np.flatnonzero(possible[neuron]))[:_NEW_SOURCES]
    weights[neuron, sources] = rng.normal(size=len(sources)) / math.sqrt(len(sources))
    weights[possible[:, unit], unit] = _NEW_OUTGOING
    larger, _ = pruner.train(network.with_weights(weights).without_dead_ends())
    return larger, 0


def drop_neuron(network: WeightMatrix, pruner: Pruner, _activations: Sequence[str]) -> Mutant:
    """Remove the hidden neuron that matters least, to spend its weights elsewhere."""
    neurons = np.flatnonzero(network.in_use[: network.n_hidden])
    if len(neurons) == 0:
        return network, 0
    outgoing = pruner.saliencies(network)[:, network.n_inputs + neurons].sum(axis=0)
    weights = network.weights.copy()
    weights[neurons[outgoing.argmin()]] = 0
    smaller, _ = pruner.train(network.with_weights(weights).without_dead_ends())
    return smaller, 0


def change_activation(network: WeightMatrix, pruner: Pruner, activations: Sequence[str]) -> Mutant:
    """Give one hidden neuron another activation."""
    neurons = np.flatnonzero(network.in_use[: network.n_hidden])
    if len(neurons) == 0 or len(activations) == 1:
        return network, 0
    neuron = pruner.rng.choice(neurons)
    codes = list(network.activations)
    others = [code for code in activations if code != codes[neuron]]
    codes[neuron] = others[pruner.rng.integers(len(others))]
    changed, _ = pruner.train(replace(network, activations=tuple(codes)))
    return changed, 0


def _draw_count(network: WeightMatrix, rng: np.random.Generator) -> int:
    """Draw how many connections change: mostly a few, and sometimes many."""
    most = max(_LARGEST_CHANGE * network.n_weights, 2)
    return round(most ** rng.random())


MUTATIONS: dict[str, Callable[[WeightMatrix, Pruner, Sequence[str]], Mutant]] = {
    "cut": cut,
    "regrow": regrow,
    "rewire": rewire,
    "add_neuron": add_neuron,
    "drop_neuron": drop_neuron,
    "change_activation": change_activation,
}
