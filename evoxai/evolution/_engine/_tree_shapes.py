"""The shapes of DEAP trees: how shallow they can be, and where several agree."""

from collections.abc import Callable, Iterator, Sequence

from deap.gp import Primitive, PrimitiveSetTyped, PrimitiveTree, Terminal


def least_depths(primitives: PrimitiveSetTyped) -> dict[type, int]:
    """Return the depth of the shallowest tree of each type; refuse a type that has no tree."""
    depths = {kind: 0 for kind, leaves in primitives.terminals.items() if leaves}
    for depth in range(1, len(primitives.primitives) + 1):  # Each round adds a type, or none will.
        depths |= {
            kind: depth
            for kind, functions in primitives.primitives.items()
            if kind not in depths and any(set(f.args) <= depths.keys() for f in functions)
        }
    needed = [primitives.ret]
    for kind in needed:  # The list grows until it holds every type that a tree can ask for.
        arguments = (argument for f in primitives.primitives.get(kind, []) for argument in f.args)
        needed += [argument for argument in dict.fromkeys(arguments) if argument not in needed]
    if endless := [kind for kind in needed if kind not in depths]:
        raise ValueError(f"The primitive set needs a terminal of type {endless[-1].__name__}.")
    return depths


def _shared_arguments(trees: Sequence[PrimitiveTree], at: list[int]) -> Iterator[list[int]]:
    """Yield where each argument starts in every tree, if the nodes ``at`` take the same ones."""
    nodes = [tree[index] for tree, index in zip(trees, at, strict=True)]
    if all(node.arity and node.args == nodes[0].args for node in nodes):
        starts = [index + 1 for index in at]
        for _ in nodes[0].args:
            yield starts
            starts = [tree.searchSubtree(i).stop for tree, i in zip(trees, starts, strict=True)]


def common_region(trees: Sequence[PrimitiveTree], at: list[int]) -> Iterator[list[int]]:
    """Yield the positions at which the trees have the same shape above."""
    yield at
    for starts in _shared_arguments(trees, at):
        yield from common_region(trees, starts)


def mix(
    trees: Sequence[PrimitiveTree], at: list[int], draw: Callable[[], int]
) -> list[Primitive | Terminal]:
    """Draw each node of the common region from a parent, and whole subtrees at its edge."""
    donor = draw()
    tree, index = trees[donor], at[donor]
    arguments = list(_shared_arguments(trees, at))
    if not arguments:
        return list(tree[tree.searchSubtree(index)])
    return [tree[index], *(node for starts in arguments for node in mix(trees, starts, draw))]
