"""The shapes of DEAP trees: how shallow they can be, and where several agree.

A tree is a list of nodes in prefix order. The common region of several trees, where they have the
same shape from the root down, is from Poli and Langdon (1998), "On the search properties of
different crossover operators in genetic programming".
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from deap.gp import Primitive, PrimitiveSetTyped, PrimitiveTree, Terminal

Node: TypeAlias = Primitive | Terminal


def least_depths(primitives: PrimitiveSetTyped) -> dict[type, int]:
    """Return the depth of the shallowest tree of each type; refuse a type that has no tree."""
    depths = {kind: 0 for kind, leaves in primitives.terminals.items() if leaves}
    for depth in range(1, len(primitives.primitives) + 1):  # Each round adds a type, or none will.
        shallower = set(depths)
        for kind, functions in primitives.primitives.items():
            if any(shallower.issuperset(function.args) for function in functions):
                depths.setdefault(kind, depth)

    for kind in reversed(_reachable_types(primitives)):  # The deepest one is the cause.
        if kind not in depths:
            raise ValueError(f"The primitive set needs a terminal of type {kind.__name__}.")
    return depths


def _reachable_types(primitives: PrimitiveSetTyped) -> list[type]:
    """Return every type that a tree can ask for, from the root down."""
    reachable = [primitives.ret]
    for kind in reachable:  # The list grows as it is read.
        for function in primitives.primitives.get(kind, []):
            for argument in function.args:
                if argument not in reachable:
                    reachable.append(argument)
    return reachable


def common_region(trees: Sequence[PrimitiveTree], roots: list[int]) -> Iterator[list[int]]:
    """Yield each place of the common region from ``roots`` down, as its position in every tree."""
    yield roots
    for starts in _shared_arguments(trees, roots):
        yield from common_region(trees, starts)


def mix_uniformly(
    trees: Sequence[PrimitiveTree], roots: list[int], draw_donor: Callable[[], int]
) -> list[Node]:
    """Draw each node of the common region from a parent, and whole subtrees at its edge."""
    donor = draw_donor()
    tree = trees[donor]
    arguments = list(_shared_arguments(trees, roots))
    if not arguments:
        return tree[tree.searchSubtree(roots[donor])]
    nodes = [tree[roots[donor]]]
    for starts in arguments:
        nodes += mix_uniformly(trees, starts, draw_donor)
    return nodes


def _shared_arguments(trees: Sequence[PrimitiveTree], roots: list[int]) -> Iterator[list[int]]:
    """Yield where each argument starts in every tree, if the ``roots`` take the same ones."""
    nodes = [tree[root] for tree, root in zip(trees, roots, strict=True)]
    if not all(node.arity > 0 and node.args == nodes[0].args for node in nodes):
        return
    starts = [root + 1 for root in roots]
    for _ in nodes[0].args:
        yield starts
        starts = [tree.searchSubtree(start).stop for tree, start in zip(trees, starts, strict=True)]
