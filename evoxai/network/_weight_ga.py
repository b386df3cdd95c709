"""The self-configuring GA's genomes, which are Gray-coded weights, and its breeding."""

from functools import cache

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.jit import allocating_kernel
from evoxai._core.types import Floats, Integers
from evoxai.evolution._gray import from_gray, to_gray
from evoxai.evolution._kernels import cross, flip_bits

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
def make_children(
    genomes: Integers,
    fitness: Floats,
    wheels: Floats,
    chosen: Integers,
    n_bits: int,
    stream: Stream,
    children: Integers,
    child_fitness: Floats,
) -> None:
    """Make each child by its ``chosen`` operators. Its fitness is NaN unless it copies a parent."""
    donors = np.empty(genomes.shape[1], np.int64)
    for child in range(len(children)):
        cross(chosen[child, 0], chosen[child, 1], fitness, wheels, stream, donors)
        for gene in range(len(donors)):
            children[child, gene] = genomes[donors[gene], gene]
        flip_bits(children[child], n_bits, chosen[child, 2], stream)
        parent, is_copy = donors[0], True
        for gene in range(len(donors)):
            is_copy &= children[child, gene] == genomes[parent, gene]
        child_fitness[child] = fitness[parent] if is_copy else np.nan
