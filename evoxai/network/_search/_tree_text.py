"""Trees as text such as ``(in1 + in2) > 2tg``."""

import re
from collections import Counter, defaultdict

import numpy as np
from deap.gp import PrimitiveTree

from evoxai.evolution._engine import Node
from evoxai.network._activations import ACTIVATIONS
from evoxai.network._search._grammar import IN_SEQUENCE, SIDE_BY_SIDE, Grammar
from evoxai.network._search._matrix import WeightMatrix


def format_tree(tree: PrimitiveTree) -> str:
    """Write a tree, with every part but the whole in brackets."""
    parts: list[str] = []
    for node in reversed(tree):
        if node.arity == 0:
            parts.append(node.name)
        else:
            parts.append(f"({parts.pop()} {node.name} {parts.pop()})")
    return parts[0].removeprefix("(").removesuffix(")")


def parse_tree(text: str, grammar: Grammar) -> PrimitiveTree:
    """Read a tree. Without brackets, operators apply from left to right.

    A tree may come from another table or search. So a leaf of inputs that this grammar lacks
    becomes ``all``, and an activation that it lacks becomes its first.
    """
    words = re.findall(r"\w+|\S", f"({text})")
    try:
        nodes = _parse_part(words, grammar)
        if words:
            raise ValueError("A bracket is closed that was not opened.")
    except (ValueError, IndexError) as error:
        fault = error if isinstance(error, ValueError) else "A bracket is not closed."
        raise ValueError(f"{text!r} is not a tree like 'in1 + (all > 4tg)'. {fault}") from error
    return PrimitiveTree(nodes)


def _parse_part(words: list[str], grammar: Grammar) -> list[Node]:
    """Take a leaf, or a part in brackets, from the front of ``words``."""
    word = words.pop(0)
    if word != "(":
        return _parse_leaf(word, grammar)
    nodes = _parse_part(words, grammar)
    while words[0] in (SIDE_BY_SIDE, IN_SEQUENCE):
        operator = grammar.primitives.mapping[words.pop(0)]
        nodes = [operator, *nodes, *_parse_part(words, grammar)]
    word = words.pop(0)
    if word != ")":
        raise ValueError(f"An operator is missing before {word!r}.")
    return nodes


def _parse_leaf(word: str, grammar: Grammar) -> list[Node]:
    known = grammar.primitives.mapping
    if re.fullmatch(r"all|(in|top)\d+", word):
        return [known.get(word, known["all"])]
    hidden = re.fullmatch(r"([1-9]\d?)([a-z]+)", word)
    if hidden is None or hidden[2] not in ACTIVATIONS:
        raise ValueError(f"{word!r} is no leaf; the activations are {', '.join(ACTIVATIONS)}.")
    code = hidden[2]
    if code not in grammar.activations:
        code = grammar.activations[0]
    blocks = [known[name] for name in _blocks(int(hidden[1]), code, grammar)]
    return [known[SIDE_BY_SIDE]] * (len(blocks) - 1) + blocks


def _blocks(n_neurons: int, code: str, grammar: Grammar) -> list[str]:
    """Name the fewest blocks that hold so many neurons."""
    widest = grammar.widths[-1]
    n_full, rest = divmod(n_neurons, widest)
    widths = [widest] * n_full
    if rest > 0:
        widths.append(min(width for width in grammar.widths if width >= rest))
    return [f"{width}{code}" for width in widths]


def hidden_layers(network: WeightMatrix) -> list[list[int]]:
    """Group the hidden neurons in use, each one layer after its deepest source."""
    depths = np.zeros(network.n_hidden, int)
    layers = defaultdict(list)
    for neuron in np.flatnonzero(network.in_use[: network.n_hidden]).tolist():
        feeders = network.connected[neuron, network.n_inputs :][: network.n_hidden]
        depths[neuron] = 1 + depths[feeders].max(initial=0)
        layers[depths[neuron]].append(neuron)
    return [layers[depth] for depth in sorted(layers)]


def describe(network: WeightMatrix, grammar: Grammar) -> str:
    """Write a small tree that has room for a sparse network: its inputs, then its layers."""
    features = np.flatnonzero(network.connected[:, 1 : network.n_inputs].any(axis=0))
    parts = [grammar.leaf_holding(features.tolist())]
    for layer in hidden_layers(network):
        counts = Counter(network.activations[neuron] for neuron in layer)
        blocks = [f"{count}{code}" for code, count in counts.items()]
        parts.append(f"({f' {SIDE_BY_SIDE} '.join(blocks)})")
    return format_tree(parse_tree(f" {IN_SEQUENCE} ".join(parts), grammar))
