"""Sharing a child's genes among its parents, whatever a gene is.

A kernel takes a crossover as its position in ``CROSSOVERS``, and names the donor of each gene. The
weighted uniform crossovers are from Semenkin and Semenkina (2012), "Self-configuring genetic
algorithm with modified uniform crossover operator".
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import allocating_kernel, inline
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine._selection import FITNESS_WHEEL, select

_AT_ONE_CUT, _AT_TWO_CUTS, _EQUALLY, _BY_FITNESS, _BY_RANK, _BY_TOURNAMENT = range(6)


class GeneCrossover(NamedTuple):
    """How many parents a child has, and how its genes are shared among them."""

    n_parents: int
    sharing: int


CROSSOVERS = {
    "none": GeneCrossover(1, _AT_ONE_CUT),
    "one_point": GeneCrossover(2, _AT_ONE_CUT),
    "two_point": GeneCrossover(2, _AT_TWO_CUTS),
    "uniform_2": GeneCrossover(2, _EQUALLY),
    "uniform_7": GeneCrossover(7, _EQUALLY),
    "uniform_proportional_2": GeneCrossover(2, _BY_FITNESS),
    "uniform_proportional_7": GeneCrossover(7, _BY_FITNESS),
    "uniform_rank_2": GeneCrossover(2, _BY_RANK),
    "uniform_rank_7": GeneCrossover(7, _BY_RANK),
    "uniform_tournament_2": GeneCrossover(2, _BY_TOURNAMENT),
    "uniform_tournament_7": GeneCrossover(7, _BY_TOURNAMENT),
}
# Numba reads tuples, but no dicts.
_N_PARENTS = tuple(crossover.n_parents for crossover in CROSSOVERS.values())
_SHARINGS = tuple(crossover.sharing for crossover in CROSSOVERS.values())


@allocating_kernel
def cross(
    selection: int,
    crossover: int,
    fitness: Floats,
    wheels: Floats,
    stream: Stream,
    donors: Integers,
) -> None:
    """Select parents and fill ``donors`` with the member that passes on each gene."""
    parents = np.empty(_N_PARENTS[crossover], np.int64)
    for slot in range(len(parents)):
        parents[slot] = select(selection, fitness, wheels, stream)
    draw_genes(crossover, parents, fitness, wheels, stream, donors)


@allocating_kernel
def draw_genes(
    crossover: int,
    parents: Integers,
    fitness: Floats,
    wheels: Floats,
    stream: Stream,
    donors: Integers,
) -> None:
    """Fill ``donors`` with one of ``parents`` per gene, as the crossover shares them out."""
    sharing = _SHARINGS[crossover]
    n_genes = len(donors)
    if sharing < _EQUALLY:
        cut = 1 + below(stream, n_genes - 1)
        other_cut = n_genes
        if sharing == _AT_TWO_CUTS:
            other_cut = 1 + below(stream, n_genes)
        for gene in range(n_genes):
            if min(cut, other_cut) <= gene < max(cut, other_cut):
                donors[gene] = parents[-1]
            else:
                donors[gene] = parents[0]
        return

    wheel = np.empty(len(parents))
    total = 0.0
    for slot in range(len(parents)):
        total += _weight_of(parents[slot], sharing, parents, fitness, wheels)
        wheel[slot] = total
    for gene in range(n_genes):
        pointer = uniform(stream) * total
        n_passed = 0
        for slot in range(len(parents) - 1):
            if wheel[slot] <= pointer:
                n_passed += 1
        donors[gene] = parents[n_passed]


@inline
def _weight_of(
    parent: int, sharing: int, parents: Integers, fitness: Floats, wheels: Floats
) -> float:
    """Return a weight in proportion to the share of the genes that a parent passes on."""
    if sharing == _EQUALLY:
        return 1.0
    if sharing == _BY_FITNESS:
        slice_start = 0.0
        if parent > 0:
            slice_start = wheels[FITNESS_WHEEL, parent - 1]
        return wheels[FITNESS_WHEEL, parent] - slice_start

    rank = 0.5  # The parent ties with itself, so the worst has rank 1.
    for other in parents:
        if fitness[other] < fitness[parent]:
            rank += 1.0
        elif fitness[other] == fitness[parent]:
            rank += 0.5
    if sharing == _BY_RANK:
        return rank
    return 2 * rank - 1  # in proportion to its chance of winning a tournament of two
