"""Growing, crossing and mutating DEAP trees.

DEAP's own operators draw from the global ``random`` module, so these take a generator instead.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from deap.gp import Primitive, PrimitiveSetTyped, PrimitiveTree, Terminal

from evoxai._core.types import Integers
from evoxai.evolution._engine._breeding import Breeder, Crossover
from evoxai.evolution._engine._kernels import CROSSOVERS, MUTATIONS
from evoxai.evolution._engine._loop import Generation
from evoxai.evolution._engine._operators import TREE_OPERATORS
from evoxai.evolution._engine._tree_shapes import common_region, least_depths, mix

Node: TypeAlias = Primitive | Terminal

# Small first trees and small grafts leave room to grow below the depth limit.
_FIRST_DEPTH = 4
_GRAFT_DEPTH = 2
_LEAF_PROBABILITY = 0.3  # that a branch ends early, so that trees come in many shapes


class TreeBreeder(Breeder[PrimitiveTree]):
    """Makes and varies trees over one primitive set. A step past the depth limit is undone."""

    operators = TREE_OPERATORS

    def __init__(
        self, primitives: PrimitiveSetTyped, max_depth: int, rng: np.random.Generator
    ) -> None:
        super().__init__(rng)
        self._primitives = primitives
        self._max_depth = max_depth
        self._least_depth = least_depths(primitives)
        if (needed := self._least_depth[primitives.ret]) > max_depth:
            raise ValueError(f"These primitives need a max_depth of at least {needed}.")
        self.crossovers = [
            Crossover(2, _copy_first),
            Crossover(2, partial(self._swap_subtree, aligned=True)),
            Crossover(2, partial(self._swap_subtree, aligned=False)),
            *(
                Crossover(n_parents, partial(self._cross_uniformly, number))
                for number, (name, (n_parents, _)) in enumerate(CROSSOVERS.items())
                if name.startswith("uniform")
            ),
        ]
        self.mutations = [
            partial(self._change_nodes, change, expected)
            for change in (self._replace_node, self._regrow)
            for expected in MUTATIONS.values()
        ]

    def create(self) -> PrimitiveTree:
        """Grow a tree of random depth."""
        depth = int(self._rng.integers(1, min(_FIRST_DEPTH, self._max_depth) + 1))
        return PrimitiveTree(self._grow(self._primitives.ret, depth, may_stop=False))

    def _cross_uniformly(
        self, crossover: int, generation: Generation[PrimitiveTree], parents: Integers
    ) -> PrimitiveTree:
        def draw_parent() -> int:
            return parents.tolist().index(self._draw_donors(crossover, generation, parents, 1)[0])

        trees = [generation.members[parent] for parent in parents]
        return PrimitiveTree(mix(trees, [0] * len(trees), draw_parent))

    def _change_nodes(
        self,
        change: Callable[[PrimitiveTree, int], PrimitiveTree],
        expected: float,
        tree: PrimitiveTree,
    ) -> PrimitiveTree:
        for _ in range(self._rng.poisson(expected)):
            tree = change(tree, int(self._rng.integers(len(tree))))
        return tree

    def _replace_node(self, tree: PrimitiveTree, index: int) -> PrimitiveTree:
        tree[index] = self._similar_node(tree[index])
        return tree

    def _regrow(self, tree: PrimitiveTree, index: int) -> PrimitiveTree:
        return self._graft(tree, index, self._grow(tree[index].ret, _GRAFT_DEPTH))

    def _pick(self, nodes: Sequence[Node]) -> Node:
        node = nodes[int(self._rng.integers(len(nodes)))]
        return node() if isinstance(node, type) else node  # An ephemeral constant is a class.

    def _grow(self, returns: type, depth: int, may_stop: bool = True) -> list[Node]:
        """Grow to ``depth`` at most, or as deep as a type without terminals needs."""
        depth = max(depth, self._least_depth[returns])
        functions = [
            function
            for function in self._primitives.primitives[returns]
            if all(self._least_depth[kind] < depth for kind in function.args)
        ]
        leaves = self._primitives.terminals[returns]
        if not functions or (leaves and may_stop and self._rng.random() < _LEAF_PROBABILITY):
            return [self._pick(leaves)]
        root = self._pick(functions)
        return [root, *(node for kind in root.args for node in self._grow(kind, depth - 1))]

    def _similar_node(self, node: Node) -> Node:
        if node.arity == 0:
            return self._pick(self._primitives.terminals[node.ret])
        functions = self._primitives.primitives[node.ret]
        return self._pick([function for function in functions if function.args == node.args])

    def _graft(self, tree: PrimitiveTree, index: int, nodes: list[Node]) -> PrimitiveTree:
        span = tree.searchSubtree(index)
        grafted = PrimitiveTree(tree[: span.start] + nodes + tree[span.stop :])
        return grafted if grafted.height <= self._max_depth else tree

    def _swap_subtree(
        self, generation: Generation[PrimitiveTree], parents: Integers, aligned: bool
    ) -> PrimitiveTree:
        """Graft a subtree of one parent onto the other; ``aligned`` keeps its position."""
        first, second = (generation.members[parent] for parent in parents)
        tree = PrimitiveTree(first)
        if aligned:
            points = list(common_region([first, second], [0, 0]))
        else:
            index = int(self._rng.integers(len(first)))
            points = [[index, at] for at, node in enumerate(second) if node.ret == first[index].ret]
        if not points:
            return tree
        target, source = points[self._rng.integers(len(points))]
        return self._graft(tree, target, second[second.searchSubtree(source)])


def _copy_first(generation: Generation[PrimitiveTree], parents: Integers) -> PrimitiveTree:
    return PrimitiveTree(generation.members[parents[0]])
