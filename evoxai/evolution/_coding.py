"""Between genomes and the individuals that a user's functions see."""

from dataclasses import dataclass
from typing import Any, Protocol

from deap.gp import PrimitiveTree

from evoxai.evolution._engine import Genomes


class Coding(Protocol):
    """How one kind of individual is stored. Every search space is a coding too."""

    def decode(self, genomes: Genomes) -> Any:
        """Return a sequence of the individuals, as copies that may be changed."""

    def encode(self, individual: Any) -> Any:
        """Return the genome, or say why this is no individual of the search."""

    def confine(self, individual: Any, original: Any) -> Any:
        """Encode what an operator made of ``original``, keeping it within the search's limits."""

    def identify(self, genomes: Genomes) -> list[bytes]:
        """Return for each genome what equal ones share."""


@dataclass(frozen=True)
class TreeCoding:
    """DEAP's trees, with one type at the root and a limited depth."""

    returns: type
    max_depth: int

    def decode(self, genomes: Genomes) -> list[PrimitiveTree]:
        """Copy the trees."""
        return [PrimitiveTree(tree) for tree in genomes]

    def encode(self, individual: PrimitiveTree) -> PrimitiveTree:
        """Check the tree's types and depth."""
        tree = self._typed(individual)
        if tree.height > self.max_depth:
            raise ValueError(f"The tree {tree} is deeper than max_depth={self.max_depth}.")
        return tree

    def confine(self, individual: PrimitiveTree, original: PrimitiveTree) -> PrimitiveTree:
        """Undo a step that made the tree too deep."""
        tree = self._typed(individual)
        if tree.height > self.max_depth:
            return PrimitiveTree(original)
        return tree

    def identify(self, genomes: Genomes) -> list[bytes]:
        """Return the source that DEAP would compile."""
        return [str(tree).encode() for tree in genomes]

    def _typed(self, individual: PrimitiveTree) -> PrimitiveTree:
        if not isinstance(individual, PrimitiveTree):
            raise TypeError(f"An individual must be a deap.gp.PrimitiveTree, not {individual!r}.")
        wanted = [self.returns]
        for node in individual:
            if not wanted or not issubclass(node.ret, wanted.pop()):
                raise ValueError(f"The node {node.name} does not fit its place in the tree.")
            if node.arity > 0:
                wanted += reversed(node.args)
        if wanted:
            raise ValueError("A tree ends before all of its functions have their arguments.")
        return PrimitiveTree(individual)
