"""The trees that describe networks, and how they decode."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from deap.gp import PrimitiveSet, PrimitiveTree

from evoxai._core.types import Floats, Integers
from evoxai.evolution._trees import Node
from evoxai.network._network import ACTIVATIONS, BIAS, OUTPUT, Neuron

UnitName: TypeAlias = tuple[str, int]

_SIDE_BY_SIDE, _IN_SEQUENCE = "+", ">"
_BLOCK_SIZE = 2
_MAX_INPUT_BLOCKS = 8
_MAX_INPUTS = 128


class Layout(NamedTuple):
    """A network without weights: the features that it reads, and its neurons."""

    inputs: tuple[int, ...]
    neurons: tuple[Neuron, ...]

    @property
    def n_weights(self) -> int:
        """The number of connections."""
        return sum(len(neuron.sources) for neuron in self.neurons)

    def connections(self) -> list[tuple[UnitName, UnitName]]:
        """Name each connection so that a related network names it alike."""
        names = [("bias", 0), *(("input", feature) for feature in self.inputs)]
        seen: Counter[str] = Counter()
        pairs = []
        for activation, sources in self.neurons:
            seen[activation] += 1
            names.append((activation, seen[activation]))
            pairs += [(names[source], names[-1]) for source in sources]
        return pairs


@dataclass(eq=False)
class _Block:
    """A leaf: input ``features``, or hidden neurons with an ``activation``."""

    features: Sequence[int] = ()
    activation: str = ""
    sources: tuple["_Block", ...] = ()


class _Part(NamedTuple):
    """A decoded subtree: its blocks in order, and those whose output goes nowhere yet."""

    blocks: list[_Block]
    open_ends: list[_Block]


class Grammar:
    """The leaves and operators for one table.

    Features are ranked by relevance and cut into blocks that grow down the ranking, and the leaf
    ``all`` holds every block. So even a small tree sees the inputs that matter in a wide table.
    """

    def __init__(self, relevance: Floats, n_classes: int) -> None:
        ranked = np.argsort(-relevance, kind="stable")[:_MAX_INPUTS]
        self._blocks = {f"in{at + 1}": block.tolist() for at, block in enumerate(_cut(ranked))}
        self._blocks["all"] = ranked.tolist()
        self._n_outputs = 1 if n_classes == 2 else n_classes
        self.primitives = PrimitiveSet("network", 0)
        for symbol in (_SIDE_BY_SIDE, _IN_SEQUENCE):
            self.primitives.addPrimitive(None, 2, name=symbol)
        for name in [*self._blocks, *(f"{_BLOCK_SIZE}{kind}" for kind in ACTIVATIONS)]:
            self.primitives.addTerminal(name, name=name)

    def starters(self) -> list[PrimitiveTree]:
        """Return plain designs that read every input: no hidden layer, or a single one."""
        designs = ["all", "> + all 2sg 2tg", "> + all 2sg + 2tg 2rl", "+ all > + in1 in2 2gs"]
        nodes = self.primitives.mapping
        return [
            PrimitiveTree(nodes.get(name, nodes["all"]) for name in design.split())
            for design in designs
        ]

    def decode(self, tree: PrimitiveTree) -> Layout:
        """Build the network of a tree. Its open ends, and a bias, feed the output layer."""
        blocks, open_ends = self._read(iter(tree))
        inputs = sorted({feature for block in blocks for feature in block.features})
        units: dict[_Block, list[int]] = {}
        neurons: list[Neuron] = []

        def gather(sources: Sequence[_Block], *extra: int) -> tuple[int, ...]:
            return tuple(sorted({*extra, *(unit for source in sources for unit in units[source])}))

        for block in blocks:
            if not block.activation:
                units[block] = [1 + inputs.index(feature) for feature in block.features]
            elif not block.sources:
                units[block] = [BIAS]  # A hidden block that nothing feeds outputs 1.
            else:
                first = 1 + len(inputs) + len(neurons)
                units[block] = list(range(first, first + _BLOCK_SIZE))
                neurons += [Neuron(block.activation, gather(block.sources))] * _BLOCK_SIZE
        neurons += [Neuron(OUTPUT, gather(open_ends, BIAS))] * self._n_outputs
        return Layout(tuple(inputs), tuple(neurons))

    def _read(self, nodes: Iterator[Node]) -> _Part:
        node = next(nodes)
        if node.arity == 0:
            if node.name in self._blocks:
                leaf = _Block(features=self._blocks[node.name])
            else:
                leaf = _Block(activation=node.name.removeprefix(str(_BLOCK_SIZE)))
            return _Part([leaf], [leaf])
        left, right = self._read(nodes), self._read(nodes)
        # The right part's first hidden blocks are those that no hidden block feeds. Inputs never
        # receive a connection, so without such blocks ">" acts like "+".
        receivers = [
            block
            for block in right.blocks
            if node.name == _IN_SEQUENCE
            and block.activation
            and not any(source.activation for source in block.sources)
        ]
        for block in receivers:
            block.sources += tuple(left.open_ends)
        open_ends = right.open_ends if receivers else left.open_ends + right.open_ends
        return _Part(left.blocks + right.blocks, open_ends)


def spell(tree: PrimitiveTree) -> str:
    """Write a tree as a formula, such as ``(in1 + in2) > 2tg``."""
    stack: list[str] = []
    for node in reversed(tree):
        stack.append(f"({stack.pop()} {node.name} {stack.pop()})" if node.arity else node.name)
    return stack[0][1:-1] if len(tree) > 1 else stack[0]


def _cut(ranked: Integers) -> list[Integers]:
    n_blocks = min(len(ranked), _MAX_INPUT_BLOCKS)
    spare = np.linspace(0, 1, n_blocks + 1) ** 2 * (len(ranked) - n_blocks)
    edges = np.arange(n_blocks + 1) + spare.round().astype(int)
    return np.split(ranked, edges[1:-1])
