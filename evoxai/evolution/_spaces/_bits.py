"""Arrays of zeros and ones, and their operators."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.settings import check_count
from evoxai._core.types import Integers
from evoxai.evolution._engine import Genomes
from evoxai.evolution._spaces._draws import pick_genes
from evoxai.evolution._spaces._space import Space, read_numbers
from evoxai.evolution._spaces._variation import Variation, symbol_variation


class Bits(Space):
    """Zeros and ones. The fitness function gets an array of integers.

    Parameters
    ----------
    n_bits : int
        How many.
    """

    def __init__(self, n_bits: int) -> None:
        check_count("n_bits", n_bits)
        self.n_genes = n_bits

    def __repr__(self) -> str:
        return f"Bits({self.n_genes})"

    def sample(self, count: int, rng: np.random.Generator) -> Integers:
        """Toss a coin for each bit."""
        return rng.integers(2, size=(count, self.n_genes), dtype=np.uint8)

    def decode(self, genomes: Genomes) -> Integers:
        """Return wide integers, so that sums do not overflow."""
        return genomes.astype(np.int64)

    def encode(self, individual: ArrayLike) -> Integers:
        """Check the bits."""
        bits = read_numbers(individual, (self.n_genes,))
        if not np.isin(bits, (0, 1)).all():
            raise ValueError(f"An individual must hold only zeros and ones, not {individual!r}.")
        return bits.astype(np.uint8)

    def variation(self, *alike: Self) -> Variation:
        """Return the operators for one search."""
        return symbol_variation(_flip)


def _flip(expected_changes: float, genomes: Genomes, rng: np.random.Generator) -> Genomes:
    genes = pick_genes(genomes.shape, expected_changes, rng)
    genomes[genes] = 1 - genomes[genes]
    return genomes
