"""Between genomes and the individuals that a user's functions see."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from deap.gp import PrimitiveTree
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import Genome, from_gray, to_gray


class Coding(Protocol[Genome]):
    """How one kind of individual is stored."""

    def decode(self, genome: Genome) -> Any:
        """Return the individual, as a copy that may be changed."""

    def encode(self, individual: Any) -> Genome:
        """Return the genome, or say why this is no individual of the search."""

    def confine(self, individual: Any, original: Genome) -> Genome:
        """Encode what an operator made of ``original``, keeping it within the search's limits."""

    def identity(self, genome: Genome) -> bytes:
        """Return what equal genomes share."""


@dataclass(frozen=True)
class Bits:
    """Zeros and ones, a gene each."""

    n_genes: int
    bits_per_gene = 1

    def decode(self, genome: Integers) -> np.ndarray:
        """Return wide integers, so that sums do not overflow."""
        return genome.astype(np.int64)

    def encode(self, individual: ArrayLike) -> Integers:
        """Check the bits."""
        bits = _row(individual, self.n_genes)
        if not np.isin(bits, (0, 1)).all():
            raise ValueError(f"An individual must hold only zeros and ones, not {individual!r}.")
        return bits.astype(np.uint16)

    def confine(self, individual: ArrayLike, original: Integers) -> Integers:
        """Bits have no limits to pass."""
        return self.encode(individual)

    def identity(self, genome: Integers) -> bytes:
        """Return the genes."""
        return genome.tobytes()


class Numbers:
    """Real numbers on an even grid within bounds, each a Gray-coded gene."""

    bits_per_gene = 16

    def __init__(self, bounds: ArrayLike) -> None:
        limits = np.asarray(bounds, dtype=float)
        is_table = limits.ndim == 2 and limits.shape[1] == 2 and len(limits) > 0
        if not (is_table and np.isfinite(limits).all() and (limits[:, 0] < limits[:, 1]).all()):
            raise ValueError("bounds must be finite (low, high) pairs with low below high.")
        self.n_genes = len(limits)
        self._low, self._high = limits.T
        self._n_steps = 2**self.bits_per_gene - 1
        self._shares = from_gray(np.arange(self._n_steps + 1)) / self._n_steps

    def decode(self, genome: Integers) -> np.ndarray:
        """Return the numbers. Rounding never takes one past its bound."""
        return np.minimum(self._low + (self._high - self._low) * self._shares[genome], self._high)

    def encode(self, individual: ArrayLike) -> Integers:
        """Take the nearest point of the grid."""
        numbers = _row(individual, self.n_genes)
        if not ((self._low <= numbers) & (numbers <= self._high)).all():
            raise ValueError(f"The individual {numbers} lies outside the bounds.")
        steps = np.rint((numbers - self._low) / (self._high - self._low) * self._n_steps)
        return to_gray(steps.astype(np.uint16))

    def confine(self, individual: ArrayLike, original: Integers) -> Integers:
        """Clip to the bounds."""
        return self.encode(np.clip(_row(individual, self.n_genes), self._low, self._high))

    def identity(self, genome: Integers) -> bytes:
        """Return the genes."""
        return genome.tobytes()


@dataclass(frozen=True)
class Trees:
    """DEAP's trees, with one type at the root and a limited depth."""

    returns: type
    max_depth: int

    def decode(self, genome: PrimitiveTree) -> PrimitiveTree:
        """Copy the tree."""
        return PrimitiveTree(genome)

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
            return self.decode(original)
        return tree

    def identity(self, genome: PrimitiveTree) -> bytes:
        """Return the source that DEAP would compile."""
        return str(genome).encode()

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


def _row(individual: ArrayLike, length: int) -> Floats:
    row = np.asarray(individual, dtype=float)
    if row.shape != (length,):
        raise ValueError(f"An individual must be {length} numbers, not {individual!r}.")
    return row
