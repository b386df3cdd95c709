"""The self-configuring GA's genomes, which are Gray-coded weights, and its breeding."""

from functools import cache

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.jit import allocating_kernel, kernel
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import cross, flip_bits, from_gray, to_gray

REACH = 3  # Weights are sinh(-3) to sinh(3): from -10 to 10, closer together near zero.


def encode(weights: Floats, n_bits: int) -> Integers:
    """Return the Gray code of each weight's nearest level."""
    share = (np.arcsinh(weights, dtype=float) / (2 * REACH) + 0.5).clip(0, 1)
    return to_gray(np.rint(share * (2**n_bits - 1)).astype(np.uint16))


@cache
def levels_by_code(n_bits: int) -> Floats:
    """Return the weight that each Gray code stands for."""
    levels = np.sinh(np.linspace(-REACH, REACH, 2**n_bits)).astype(np.float32)
    return levels[from_gray(np.arange(len(levels)))]


@allocating_kernel
def next_generation(
    genomes: Integers,
    fitness: Floats,
    wheels: Floats,
    chosen: Integers,
    n_bits: int,
    stream: Stream,
) -> None:
    """Move the best member to the front, and replace the rest by the ``chosen`` operators.

    A child's fitness is NaN unless it copies a parent.
    """
    size, n_genes = genomes.shape
    children, child_fitness = np.empty((size - 1, n_genes), np.uint16), np.empty(size - 1)
    donors, elite = np.empty(n_genes, np.int64), 0
    for child in range(size - 1):
        cross(chosen[child, 0], chosen[child, 1], fitness, wheels, stream, donors)
        for gene in range(n_genes):
            children[child, gene] = genomes[donors[gene], gene]
        flip_bits(children[child], n_bits, chosen[child, 2], stream)
        parent, is_copy = donors[0], True
        for gene in range(n_genes):
            is_copy &= children[child, gene] == genomes[parent, gene]
        child_fitness[child] = fitness[parent] if is_copy else np.nan
        elite = child + 1 if fitness[child + 1] > fitness[elite] else elite
    for member in range(size):  # The elite goes first, before it can be overwritten.
        fitness[member] = child_fitness[member - 1] if member else fitness[elite]
        source = children[member - 1] if member else genomes[elite]
        for gene in range(n_genes):
            genomes[member, gene] = source[gene]


@kernel
def decode_unscored(genomes: Integers, fitness: Floats, levels: Floats, out: Floats) -> int:
    """Fill the first rows of ``out`` with the weights of members without fitness; count them."""
    count = 0
    for member in range(len(genomes)):
        if np.isnan(fitness[member]):
            for gene in range(genomes.shape[1]):
                out[count, gene] = levels[genomes[member, gene]]
            count += 1
    return count
