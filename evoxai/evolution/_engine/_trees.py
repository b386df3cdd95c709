"""Growing, crossing and mutating DEAP trees.

The operators are those of Semenkin and Semenkina (2012), "Self-configuring genetic programming
algorithm with modified uniform crossover". DEAP's own draw from the global ``random`` module, so
these take a generator instead.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from evoxai._core.types import Integers
from evoxai.evolution._engine._breeding import Breeder, Crossover
from evoxai.evolution._engine._crossover import CROSSOVERS
from evoxai.evolution._engine._mutation import MUTATIONS
from evoxai.evolution._engine._species import Generation
from evoxai.evolution._engine._tree_shapes import Node, common_region, least_depths, mix_uniformly

# Small first trees and small grafts leave room to grow below the depth limit.
_FIRST_DEPTH = 4
_GRAFT_DEPTH = 2
_LEAF_PROBABILITY = 0.3  # that a branch ends early, so that trees come in many shapes


class TreeBreeder(Breeder[PrimitiveTree]):
    """Makes and varies trees over one primitive set. A step past the depth limit is undone."""

    def __init__(
        self, primitives: PrimitiveSetTyped, max_depth: int, rng: np.random.Generator
    ) -> None:
        super().__init__(rng)
        self.primitives = primitives
        self.max_depth = max_depth
        self._least_depth = least_depths(primitives)
        needed_depth = self._least_depth[primitives.ret]
        if needed_depth > max_depth:
            raise ValueError(f"These primitives need a max_depth of at least {needed_depth}.")

        self.crossovers["none"] = Crossover(2, _copy_first)
        self.crossovers["one_point"] = Crossover(2, self._cross_at_one_point)
        self.crossovers["subtree"] = Crossover(2, self._cross_subtrees)
        for name, crossover in CROSSOVERS.items():
            if name.startswith("uniform"):
                mix = partial(self._cross_uniformly, name)
                self.crossovers[name] = Crossover(crossover.n_parents, mix)
        for strength, expected_changes in MUTATIONS.items():
            self.mutations[f"point_{strength}"] = partial(self._replace_nodes, expected_changes)
        for strength, expected_changes in MUTATIONS.items():
            self.mutations[f"grow_{strength}"] = partial(self._regrow_subtrees, expected_changes)

    def create(self) -> PrimitiveTree:
        """Grow a tree of random depth."""
        depth = int(self._rng.integers(1, min(_FIRST_DEPTH, self.max_depth) + 1))
        return PrimitiveTree(self._grow(self.primitives.ret, depth, may_stop=False))

    def _cross_at_one_point(
        self, generation: Generation[PrimitiveTree], parents: Integers
    ) -> PrimitiveTree:
        """Graft the second parent's subtree onto the first, at a place that both have."""
        first, second = _members_at(generation, parents)
        places = list(common_region([first, second], [0, 0]))
        target, source = places[self._rng.integers(len(places))]
        return self._graft(first, target, second[second.searchSubtree(source)])

    def _cross_subtrees(
        self, generation: Generation[PrimitiveTree], parents: Integers
    ) -> PrimitiveTree:
        """Replace any subtree of the first parent with one of the second's, of the same type."""
        first, second = _members_at(generation, parents)
        target = int(self._rng.integers(len(first)))
        sources = [index for index, node in enumerate(second) if node.ret == first[target].ret]
        if not sources:
            return PrimitiveTree(first)
        source = sources[self._rng.integers(len(sources))]
        return self._graft(first, target, second[second.searchSubtree(source)])

    def _cross_uniformly(
        self, crossover: str, generation: Generation[PrimitiveTree], parents: Integers
    ) -> PrimitiveTree:
        """Treat each place that all parents have as a gene."""

        def draw_donor() -> int:
            [donor] = self._draw_donors(crossover, generation, parents, n_genes=1)
            return parents.tolist().index(donor)

        trees = _members_at(generation, parents)
        return PrimitiveTree(mix_uniformly(trees, [0] * len(trees), draw_donor))

    def _replace_nodes(self, expected_changes: float, tree: PrimitiveTree) -> PrimitiveTree:
        """Replace random nodes with others that take and return the same types."""
        for _ in range(self._rng.poisson(expected_changes)):
            index = int(self._rng.integers(len(tree)))
            tree[index] = self._similar_node(tree[index])
        return tree

    def _regrow_subtrees(self, expected_changes: float, tree: PrimitiveTree) -> PrimitiveTree:
        """Replace random subtrees with small new ones."""
        for _ in range(self._rng.poisson(expected_changes)):
            index = int(self._rng.integers(len(tree)))
            tree = self._graft(tree, index, self._grow(tree[index].ret, _GRAFT_DEPTH))
        return tree

    def _grow(self, returns: type, depth: int, may_stop: bool = True) -> list[Node]:
        """Grow to ``depth`` at most, or as deep as a type without terminals needs."""
        depth = max(depth, self._least_depth[returns])
        leaves = self.primitives.terminals[returns]
        functions = []
        for function in self.primitives.primitives[returns]:
            if all(self._least_depth[kind] < depth for kind in function.args):
                functions.append(function)
        if not functions:
            return [self._pick(leaves)]
        if leaves and may_stop and self._rng.random() < _LEAF_PROBABILITY:
            return [self._pick(leaves)]

        root = self._pick(functions)
        nodes = [root]
        for kind in root.args:
            nodes += self._grow(kind, depth - 1)
        return nodes

    def _similar_node(self, node: Node) -> Node:
        if node.arity == 0:
            return self._pick(self.primitives.terminals[node.ret])
        functions = self.primitives.primitives[node.ret]
        return self._pick([function for function in functions if function.args == node.args])

    def _pick(self, nodes: Sequence[Node]) -> Node:
        node = nodes[int(self._rng.integers(len(nodes)))]
        if isinstance(node, type):  # An ephemeral constant is a class, which draws a value.
            return node()
        return node

    def _graft(self, tree: PrimitiveTree, index: int, nodes: list[Node]) -> PrimitiveTree:
        """Return a copy with ``nodes`` in place of a subtree, unless that would be too deep."""
        subtree = tree.searchSubtree(index)
        grafted = PrimitiveTree(tree[: subtree.start] + nodes + tree[subtree.stop :])
        if grafted.height > self.max_depth:
            return PrimitiveTree(tree)
        return grafted


def _members_at(generation: Generation[PrimitiveTree], parents: Integers) -> list[PrimitiveTree]:
    return [generation.members[parent] for parent in parents]


def _copy_first(generation: Generation[PrimitiveTree], parents: Integers) -> PrimitiveTree:
    return PrimitiveTree(generation.members[parents[0]])
