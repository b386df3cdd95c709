"""Growing, crossing and mutating DEAP trees.

DEAP's own operators draw from the global ``random`` module, so these take a generator instead.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from deap.gp import Primitive, PrimitiveSetTyped, PrimitiveTree, Terminal

from evoxai._core.draws import new_stream
from evoxai._core.types import Integers
from evoxai.evolution import _kernels
from evoxai.evolution._loop import Child, Generation
from evoxai.evolution._operators import TREE_OPERATORS

Node: TypeAlias = Primitive | Terminal

_FIRST_DEPTH = 4
_GRAFT_DEPTH = 2
_LEAF_PROBABILITY = 0.3


class TreeBreeder:
    """Makes and varies trees of limited depth over one primitive set."""

    operators = TREE_OPERATORS

    def __init__(
        self, primitives: PrimitiveSetTyped, max_depth: int, rng: np.random.Generator
    ) -> None:
        self._primitives = primitives
        self._max_depth = max_depth
        self._rng = rng
        self._stream = new_stream(rng)

    def create(self) -> PrimitiveTree:
        """Grow a tree of random depth."""
        depth = int(self._rng.integers(1, min(_FIRST_DEPTH, self._max_depth) + 1))
        return PrimitiveTree(self._grow(self._primitives.ret, depth, may_stop=False))

    def breed(
        self, generation: Generation[PrimitiveTree], chosen: Integers
    ) -> Child[PrimitiveTree]:
        """Select, cross and mutate. A step that makes the tree too deep is undone."""
        selection, crossover, mutation = map(int, chosen)
        ranking = (generation.fitness, generation.wheels, self._stream)
        is_uniform = crossover >= _kernels.FIRST_UNIFORM
        n_parents = _kernels.count_parents(crossover) if is_uniform else 2
        members = np.array([_kernels.select(selection, *ranking) for _ in range(n_parents)])
        parents = [generation.members[member] for member in members]

        def draw_parent() -> int:
            donor = np.empty(1, np.int64)
            _kernels.draw_genes(crossover, members, *ranking, donor)
            return members.tolist().index(donor[0])

        if is_uniform:
            tree = PrimitiveTree(_mix(parents, [0] * n_parents, draw_parent))
        elif crossover == _kernels.CLONE:
            tree = PrimitiveTree(parents[0])
        else:
            tree = self._swap_subtree(
                parents[0], parents[1], aligned=crossover == _kernels.ONE_POINT
            )

        grows, strength = divmod(mutation, len(_kernels.EXPECTED_CHANGES))
        for _ in range(self._rng.poisson(_kernels.EXPECTED_CHANGES[strength])):
            index = int(self._rng.integers(len(tree)))
            if grows:
                tree = self._graft(tree, index, self._grow(tree[index].ret, _GRAFT_DEPTH))
            else:
                tree[index] = self._similar_node(tree[index])
        return Child(tree, parents[0])

    def _pick(self, nodes: Sequence[Node]) -> Node:
        node = nodes[int(self._rng.integers(len(nodes)))]
        return node() if isinstance(node, type) else node  # An ephemeral constant is a class.

    def _grow(self, returns: type, depth: int, may_stop: bool = True) -> list[Node]:
        functions = self._primitives.primitives[returns]
        leaves = self._primitives.terminals[returns]
        if not leaves:
            raise ValueError(f"The primitive set needs a terminal of type {returns.__name__}.")
        if depth == 0 or not functions or (may_stop and self._rng.random() < _LEAF_PROBABILITY):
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
        self, first: PrimitiveTree, second: PrimitiveTree, aligned: bool
    ) -> PrimitiveTree:
        """Graft a subtree of ``second`` onto ``first``; ``aligned`` keeps its position."""
        tree = PrimitiveTree(first)
        if aligned:
            points = list(_common_region([first, second], [0, 0]))
        else:
            index = int(self._rng.integers(len(first)))
            points = [[index, at] for at, node in enumerate(second) if node.ret == first[index].ret]
        if not points:
            return tree
        target, source = points[self._rng.integers(len(points))]
        return self._graft(tree, target, second[second.searchSubtree(source)])


def _shared_arguments(trees: Sequence[PrimitiveTree], at: list[int]) -> Iterator[list[int]]:
    """Yield where each argument starts in every tree, if the nodes ``at`` take the same ones."""
    nodes = [tree[index] for tree, index in zip(trees, at, strict=True)]
    if all(node.arity and node.args == nodes[0].args for node in nodes):
        starts = [index + 1 for index in at]
        for _ in nodes[0].args:
            yield starts
            starts = [tree.searchSubtree(i).stop for tree, i in zip(trees, starts, strict=True)]


def _common_region(trees: Sequence[PrimitiveTree], at: list[int]) -> Iterator[list[int]]:
    """Yield the positions at which the trees have the same shape above."""
    yield at
    for starts in _shared_arguments(trees, at):
        yield from _common_region(trees, starts)


def _mix(trees: Sequence[PrimitiveTree], at: list[int], draw: Callable[[], int]) -> list[Node]:
    """Draw each node of the common region from a parent, and whole subtrees at its edge."""
    donor = draw()
    tree, index = trees[donor], at[donor]
    arguments = list(_shared_arguments(trees, at))
    if not arguments:
        return list(tree[tree.searchSubtree(index)])
    return [tree[index], *(node for starts in arguments for node in _mix(trees, starts, draw))]
