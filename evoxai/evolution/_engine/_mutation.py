"""Mutation strengths, and flipping bits. A kernel takes a strength by its place in the table."""

from evoxai._core.draws import Stream, below, poisson
from evoxai._core.jit import kernel
from evoxai._core.types import Integers, Whole

# How many changes each mutation makes in a genome, on average.
MUTATIONS = {"weak": 1 / 3, "average": 1.0, "strong": 3.0}
EXPECTED_CHANGES = tuple(MUTATIONS.values())  # Numba reads tuples, but no dicts.


@kernel
def flip_bits(genome: Integers, bits_per_gene: Whole, mutation: int, stream: Stream) -> None:
    """Flip random bits of a genome in place."""
    n_flips = poisson(stream, EXPECTED_CHANGES[mutation])
    for _ in range(n_flips):
        gene = below(stream, len(genome))
        bit = below(stream, bits_per_gene)
        genome[gene] ^= 1 << bit
