"""The weight GA's genomes, which are Gray-coded weights, and their breeding."""

from functools import cache

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.jit import allocating_kernel, kernel
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import cross, flip_bits, from_gray, to_gray

_REACH = 3  # Weights are sinh(-3) to sinh(3): from -10 to 10, closer together near zero.
_SELECTION, _CROSSOVER, _MUTATION = range(3)


def encode(weights: Floats, n_bits: int) -> Integers:
    """Return the Gray code of each weight's nearest level."""
    share = np.arcsinh(weights, dtype=float) / (2 * _REACH) + 0.5
    level = np.rint(share.clip(0, 1) * (2**n_bits - 1))
    return to_gray(level.astype(np.uint16))


@cache
def levels_by_code(n_bits: int) -> Floats:
    """Return the weight that each Gray code stands for."""
    levels = np.sinh(np.linspace(-_REACH, _REACH, 2**n_bits)).astype(np.float32)
    return levels[from_gray(np.arange(len(levels)))]


@allocating_kernel
def breed(
    genomes: Integers,
    fitness: Floats,
    wheels: Floats,
    chosen: Integers,
    n_bits: int,
    stream: Stream,
    children: Integers,
    children_fitness: Floats,
) -> None:
    """Make a child with each row of ``chosen`` operators. Its fitness is NaN, or a copy's own."""
    n_genes = genomes.shape[1]
    donors = np.empty(n_genes, np.int64)
    for child in range(len(children)):
        operators = chosen[child]
        cross(operators[_SELECTION], operators[_CROSSOVER], fitness, wheels, stream, donors)
        for gene in range(n_genes):
            children[child, gene] = genomes[donors[gene], gene]
        flip_bits(children[child], n_bits, operators[_MUTATION], stream)

        parent = donors[0]
        children_fitness[child] = fitness[parent]
        for gene in range(n_genes):
            if children[child, gene] != genomes[parent, gene]:
                children_fitness[child] = np.nan
                break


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
