"""The trees and fitted networks that a user gives a search to start from."""

from typing import NamedTuple

import numpy as np
from deap.gp import PrimitiveTree

from evoxai._tables import Feature, Schema
from evoxai.network._network import BIAS, Network
from evoxai.network._search._matrix import Scaffold, WeightMatrix
from evoxai.network._search._problem import Problem
from evoxai.network._search._tree_text import describe, hidden_layers, parse_tree


class Start(NamedTuple):
    """A tree, and perhaps weights for its network."""

    tree: PrimitiveTree
    network: WeightMatrix | None = None


def read_start(start: str | Network, problem: Problem) -> Start:
    """Put a tree or a fitted network in the terms of this search."""
    grammar = problem.grammar
    if isinstance(start, str):
        return Start(parse_tree(start, grammar))
    network = _as_matrix(start, problem)
    tree = parse_tree(describe(network, grammar), grammar)
    return Start(tree, _placed(network, grammar.decode(tree)).without_dead_ends())


def _as_matrix(start: Network, problem: Problem) -> WeightMatrix:
    """Match a network's inputs to this search's by name. One that it is not offered is dropped."""
    data = problem.data
    if start.classes.tolist() != data.classes.tolist():
        raise ValueError(
            f"A network in start has the classes {start.classes.tolist()}, but the target has "
            f"{data.classes.tolist()}."
        )
    absent = [name for name in start.columns if name not in data.schema.names]
    if absent:
        raise ValueError(f"A network in start reads the columns {absent}, which the table lacks.")

    offered = problem.features.features
    places = {_name(feature, data.schema): 1 + at for at, feature in enumerate(offered)}
    n_inputs = 1 + len(offered)
    n_units = n_inputs + len(start.neurons)
    units = [BIAS, *(places.get(_name(feature, start.schema)) for feature in start.inputs.features)]
    units += range(n_inputs, n_units)
    weights = np.zeros((len(start.neurons), n_units), np.float32)
    for neuron, incoming in enumerate(start.incoming()):
        for source, weight in incoming.items():
            if units[source] is not None:
                weights[neuron, units[source]] = weight
    weights[:, 1:n_inputs] /= problem.gains

    allowed = problem.grammar.activations
    codes = [neuron.activation for neuron in start.neurons[: start.n_hidden]]
    activations = tuple(code if code in allowed else allowed[0] for code in codes)
    return WeightMatrix(activations, weights).without_dead_ends()


def _name(feature: Feature, schema: Schema) -> tuple[str, str]:
    return feature.kind, feature.describe(schema)


def _placed(network: WeightMatrix, scaffold: Scaffold) -> WeightMatrix:
    """Move a network into the scaffold of the tree that describes it, layer by layer."""
    slots = scaffold.fill(np.ones(1, np.float32))
    places = {}
    for layer, layer_slots in zip(hidden_layers(network), hidden_layers(slots), strict=False):
        for neuron in layer:
            code = network.activations[neuron]
            slot = next(slot for slot in layer_slots if scaffold.activations[slot] == code)
            layer_slots.remove(slot)
            places[neuron] = slot
    return scaffold.place(network, places)
