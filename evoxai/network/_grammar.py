"""The trees that describe networks, and how they decode."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from deap.gp import PrimitiveSet, PrimitiveTree

from evoxai.evolution._engine import Node
from evoxai.network._network import ACTIVATIONS, BIAS, OUTPUT, WiredNeuron

UnitName: TypeAlias = tuple[str, int]

_SIDE_BY_SIDE, _IN_SEQUENCE = "+", ">"
_WIDTHS = (2, 4, 8, 16)  # The paper has only 2, with which hard tasks need too deep a tree.
_MAX_INPUT_BLOCKS = 8  # With more, random trees would be mostly inputs.
_PUBLISHED_STARTERS = ("all", "> + all 2sg 2tg", "> + all 2sg + 2tg 2rl", "+ all > + in1 in2 2gs")
# "many" stands for the features that are not doubtful, and "few" for the first half of the blocks.
_STARTERS = (
    "many",
    "> many 4tg",
    "> many 16rl",
    "> many 2tg",
    "> many > 16tg 8tg",
    "> few 2tg",
    "> many + 16rl 8rl",
    "> all 8tg",
    "few",
    "> few 4rl",
)


class Layout(NamedTuple):
    """A network without weights: the features that it reads, and its neurons."""

    inputs: tuple[int, ...]
    neurons: tuple[WiredNeuron, ...]

    @property
    def n_weights(self) -> int:
        """The number of connections."""
        return sum(len(neuron.sources) for neuron in self.neurons)

    @property
    def n_hidden(self) -> int:
        """The number of hidden neurons."""
        return sum(neuron.activation != OUTPUT for neuron in self.neurons)

    @property
    def work(self) -> int:
        """About how many products a row takes; an activation costs some fifteen."""
        return self.n_weights + 15 * len(self.neurons)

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
    """A leaf: input ``features``, or ``width`` hidden neurons with an ``activation``."""

    features: Sequence[int] = ()
    width: int = 0
    activation: str = ""
    sources: tuple["_Block", ...] = ()


class _Part(NamedTuple):
    """A decoded subtree: its blocks in order, and those whose output goes nowhere yet."""

    blocks: list[_Block]
    open_ends: list[_Block]


class Grammar:
    """The leaves and operators for one table.

    Features are numbered from the most relevant, and ``n_ranked`` of them are cut into blocks that
    grow down the ranking. The leaf ``all`` holds every block and the doubtful features after them,
    so even a small tree can see the inputs that matter in a wide table. Unless ``is_published``,
    there are also wider hidden blocks, and leaves such as ``top12`` for the first blocks together.
    """

    def __init__(self, n_ranked: int, n_doubtful: int, n_outputs: int, is_published: bool) -> None:
        self._n_outputs = n_outputs
        self._is_published = is_published
        edges = _edges(n_ranked)
        inputs = {f"in{at + 1}": range(a, b) for at, (a, b) in enumerate(pairwise(edges))}
        tops = [] if is_published else edges[2 : None if n_doubtful else -1]
        inputs |= {f"top{count}": range(count) for count in tops}
        self._inputs = inputs | {"all": range(n_ranked + n_doubtful)}
        names = {features: name for name, features in self._inputs.items()}
        self._aliases = {
            "many": names.get(range(n_ranked), "all"),
            "few": names.get(range(edges[len(edges) // 2]), "all"),
        }
        widths = _WIDTHS[:1] if is_published else _WIDTHS
        self._hidden = {f"{width}{kind}": (width, kind) for width in widths for kind in ACTIVATIONS}
        self.primitives = PrimitiveSet("network", 0)
        for symbol in (_SIDE_BY_SIDE, _IN_SEQUENCE):
            self.primitives.addPrimitive(None, 2, name=symbol)
        for name in [*self._inputs, *self._hidden]:
            self.primitives.addTerminal(name, name=name)

    def starters(self) -> list[PrimitiveTree]:
        """Return the plain designs that a person would try first."""
        return [self.parse(d) for d in (_PUBLISHED_STARTERS if self._is_published else _STARTERS)]

    def parse(self, prefix: str) -> PrimitiveTree:
        """Read a tree such as ``> all 2tg``. An input block that the table lacks means ``all``."""
        nodes, names = self.primitives.mapping, prefix.split()
        return PrimitiveTree(nodes.get(self._aliases.get(n, n), nodes["all"]) for n in names)

    def decode(self, tree: PrimitiveTree) -> Layout:
        """Build the network of a tree. Its open ends, and a bias, feed the output layer."""
        blocks, open_ends = self._read(iter(tree))
        inputs = sorted({feature for block in blocks for feature in block.features})
        if not inputs and not self._is_published:
            inputs = sorted(self._inputs[self._aliases["many"]])
        input_units = {feature: 1 + at for at, feature in enumerate(inputs)}
        units: dict[_Block, Sequence[int]] = {}
        neurons: list[WiredNeuron] = []

        def gather(sources: Sequence[_Block]) -> set[int]:
            return {unit for source in sources for unit in units[source]}

        for block in blocks:
            if not block.activation:
                units[block] = [input_units[feature] for feature in block.features]
            elif self._is_published and not block.sources:
                units[block] = [BIAS]  # In the paper, a hidden block that nothing feeds outputs 1.
            else:
                sources = gather(block.sources) if block.sources else set(input_units.values())
                sources |= set() if self._is_published else {BIAS}
                first = 1 + len(inputs) + len(neurons)
                units[block] = range(first, first + block.width)
                neurons += [WiredNeuron(block.activation, tuple(sorted(sources)))] * block.width
        output = WiredNeuron(OUTPUT, tuple(sorted({BIAS, *gather(open_ends)})))
        return Layout(tuple(inputs), (*neurons, *[output] * self._n_outputs))

    def shorten(self, tree: PrimitiveTree) -> PrimitiveTree:
        """Cut out the parts of a tree that do not change its network."""
        layout = self.decode(tree)
        for index in (index for index, node in enumerate(tree) if node.arity):
            whole, left = tree.searchSubtree(index), tree.searchSubtree(index + 1)
            for part in (tree[left], tree[left.stop : whole.stop]):
                shorter = PrimitiveTree(tree[:index] + part + tree[whole.stop :])
                if self.decode(shorter) == layout:
                    return self.shorten(shorter)
        return tree

    def _read(self, nodes: Iterator[Node]) -> _Part:
        node = next(nodes)
        if node.arity == 0:
            leaf = _Block(self._inputs.get(node.name, ()), *self._hidden.get(node.name, ()))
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


def _edges(n_features: int) -> list[int]:
    """Return where the input blocks start and end. Their sizes grow in a straight line."""
    n_blocks = min(n_features, _MAX_INPUT_BLOCKS)
    spare = np.linspace(0, 1, n_blocks + 1) ** 2 * (n_features - n_blocks)
    return (np.arange(n_blocks + 1) + spare.round().astype(int)).tolist()
