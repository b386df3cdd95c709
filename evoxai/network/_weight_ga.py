"""The self-configuring GA on Gray-coded weights, wholly compiled."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.jit import allocating_kernel
from evoxai._core.types import Floats, Integers
from evoxai.evolution._kernels import adapt, cross, draw_operators, flip_bits, selection_wheels
from evoxai.network._loss import Batch, Wiring, losses

BITS_PER_WEIGHT = 10


class Population(NamedTuple):
    """The state of a run. Fitness is NaN until a member is scored."""

    genomes: Integers
    fitness: Floats
    probabilities: Floats
    stream: Stream


@allocating_kernel
def _score_new(
    genomes: Integers, fitness: Floats, wiring: Wiring, batch: Batch, levels: Floats, decay: float
) -> int:
    """Score the members that have no fitness yet, and return their number."""
    weights, loss = np.empty(genomes.shape, np.float32), np.empty(len(genomes))
    members, count = np.empty(len(genomes), np.int64), 0
    for member in range(len(genomes)):
        if np.isnan(fitness[member]):
            squares = 0.0
            for gene in range(genomes.shape[1]):
                weights[count, gene] = levels[genomes[member, gene]]
                squares += weights[count, gene] ** 2
            members[count], loss[count] = member, decay * squares
            count += 1
    losses(wiring, batch, weights, loss[:count])
    for at in range(count):
        fitness[members[at]] = -loss[at]
    return count


@allocating_kernel
def run_generations(
    population: Population,
    wiring: Wiring,
    batch: Batch,
    levels: Floats,
    decay: float,
    n_steps: int,
    generations: int,
) -> int:
    """Take ``n_steps`` out of a run of ``generations``; return how many vectors were scored.

    ``levels`` maps a Gray code to its weight. Fitness is minus the loss, with weight decay.
    """
    genomes, fitness, probabilities, stream = population
    size, n_genes = genomes.shape
    children, child_fitness = np.empty((size - 1, n_genes), np.uint16), np.empty(size - 1)
    chosen, donors = np.empty((size - 1, 3), np.int64), np.empty(n_genes, np.int64)
    n_scored = _score_new(genomes, fitness, wiring, batch, levels, decay)

    for _ in range(n_steps):
        wheels = selection_wheels(fitness)
        draw_operators(probabilities, stream, chosen)
        for child in range(size - 1):
            cross(chosen[child, 0], chosen[child, 1], fitness, wheels, stream, donors)
            for gene in range(n_genes):
                children[child, gene] = genomes[donors[gene], gene]
            flip_bits(children[child], np.int64(BITS_PER_WEIGHT), chosen[child, 2], stream)
            parent, is_copy = donors[0], True
            for gene in range(n_genes):
                is_copy &= children[child, gene] == genomes[parent, gene]
            child_fitness[child] = fitness[parent] if is_copy else np.nan
        n_scored += _score_new(children, child_fitness, wiring, batch, levels, decay)
        adapt(probabilities, chosen, child_fitness, generations)

        elite = 0
        for member in range(size):
            elite = member if fitness[member] > fitness[elite] else elite
        for member in range(size):  # The elite moves to the front before it can be overwritten.
            fitness[member] = child_fitness[member - 1] if member else fitness[elite]
            source = children[member - 1] if member else genomes[elite]
            for gene in range(n_genes):
                genomes[member, gene] = source[gene]
    return n_scored
