"""Selection, crossover, bit mutation and the adaptation rule, compiled.

A kernel takes an operator as its position in one of the tables below. Probabilities form one row
per family (selection, crossover, mutation), padded with zeros. Fitness is maximised.
"""

import numpy as np

from evoxai._core.draws import Stream, below, poisson, uniform
from evoxai._core.jit import allocating_kernel, inline, kernel
from evoxai._core.types import Floats, Integers, Whole

SELECTION, CROSSOVER, MUTATION = range(3)
CLONE, ONE_POINT, TWO_POINT, FIRST_UNIFORM = range(4)

_PROPORTIONAL, _RANK = range(2)
_EQUALLY, _BY_FITNESS, _BY_RANK, _BY_TOURNAMENT = range(4)
_LEARNING_RATE = 2.0  # K in the adaptation rule

# The size of each selection's tournament. The first two spin their row of the wheels instead.
SELECTIONS = {"proportional": 0, "rank": 0, "tournament_3": 3, "tournament_5": 5, "tournament_7": 7}
# Each crossover's number of parents, and how it shares the genes among them.
CROSSOVERS = {
    "none": (1, _EQUALLY),
    "one_point": (2, _EQUALLY),
    "two_point": (2, _EQUALLY),
    "uniform_2": (2, _EQUALLY),
    "uniform_7": (7, _EQUALLY),
    "uniform_proportional_2": (2, _BY_FITNESS),
    "uniform_proportional_7": (7, _BY_FITNESS),
    "uniform_rank_2": (2, _BY_RANK),
    "uniform_rank_7": (7, _BY_RANK),
    "uniform_tournament_2": (2, _BY_TOURNAMENT),
    "uniform_tournament_7": (7, _BY_TOURNAMENT),
}
# How many changes each mutation makes in a genome, on average.
MUTATIONS = {"weak": 1 / 3, "average": 1.0, "strong": 3.0}

# Numba reads tuples, but no dicts.
_TOURNAMENT_SIZES = tuple(SELECTIONS.values())
_N_PARENTS, _BIASES = zip(*CROSSOVERS.values(), strict=True)
EXPECTED_CHANGES = tuple(MUTATIONS.values())


@inline
def operator_floor(n_operators: int) -> float:
    """Return the least probability of an operator in a family of this size."""
    return min(0.05, 0.3 / n_operators)


@kernel
def adapt(probabilities: Floats, chosen: Integers, fitness: Floats, generations: int) -> None:
    """Move each family's probabilities toward the operator whose children did best.

    Each of ``z`` operators gives up ``K / (z N)``, or what it has above the floor, and the winner
    takes it all. An operator with probability 0 is switched off and stays so.
    """
    for family in range(len(probabilities)):
        row = probabilities[family]
        winner, best_mean, n_active = -1, -np.inf, 0
        for operator in range(len(row)):
            n_active += row[operator] > 0
            total, n_children = 0.0, 0
            for child in range(len(fitness)):
                if chosen[child, family] == operator:
                    total += fitness[child]
                    n_children += 1
            if n_children and total / n_children > best_mean:
                winner, best_mean = operator, total / n_children
        if winner < 0:
            continue
        step, floor = _LEARNING_RATE / (n_active * generations), operator_floor(n_active)
        for operator in range(len(row)):
            loss = min(step, max(row[operator] - floor, 0.0))
            row[operator] -= loss
            row[winner] += loss


@kernel
def draw_operators(probabilities: Floats, stream: Stream, chosen: Integers) -> None:
    """Fill ``chosen[child, family]`` with an operator drawn by the family's probabilities."""
    for child in range(len(chosen)):
        for family in range(len(probabilities)):
            remaining = uniform(stream)
            for operator in range(probabilities.shape[1]):
                if probabilities[family, operator] > 0 and remaining >= 0:
                    chosen[child, family] = operator
                    remaining -= probabilities[family, operator]


@allocating_kernel
def selection_wheels(fitness: Floats) -> Floats:
    """Return cumulative chances for proportional selection (row 0) and rank selection (row 1)."""
    worst = np.inf
    for value in fitness:
        if -np.inf < value < worst:
            worst = value
    wheels = np.empty((2, len(fitness)))
    fitness_total, rank_total = 0.0, 0.0
    for member in range(len(fitness)):
        twice_rank = 1
        for other in range(len(fitness)):
            twice_rank += int(fitness[other] < fitness[member])
            twice_rank += int(fitness[other] <= fitness[member])
        # The tiny share keeps the wheel turning when all members are equal.
        fitness_total += max(fitness[member] - worst, 0.0) + 1e-300
        rank_total += twice_rank
        wheels[_PROPORTIONAL, member], wheels[_RANK, member] = fitness_total, rank_total
    return wheels


@kernel
def select(selection: int, fitness: Floats, wheels: Floats, stream: Stream) -> int:
    """Pick one parent."""
    if not _TOURNAMENT_SIZES[selection]:
        point, passed = uniform(stream) * wheels[selection, -1], 0
        for member in range(len(fitness) - 1):
            passed += wheels[selection, member] <= point
        return passed
    winner = below(stream, len(fitness))
    for _ in range(1, _TOURNAMENT_SIZES[selection]):
        rival = below(stream, len(fitness))
        winner = rival if fitness[rival] > fitness[winner] else winner
    return winner


@inline
def count_parents(crossover: int) -> int:
    """Return how many parents a crossover has."""
    return _N_PARENTS[crossover]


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
    if crossover < FIRST_UNIFORM:
        cut = 1 + below(stream, len(donors) - 1)
        other_cut = 1 + below(stream, len(donors)) if crossover == TWO_POINT else len(donors)
        for gene in range(len(donors)):
            is_between = (gene < cut) != (gene < other_cut)
            donors[gene] = parents[-1] if is_between else parents[0]
        return
    bias = _BIASES[crossover]
    wheel, total = np.empty(len(parents)), 0.0
    for slot, parent in enumerate(parents):
        rank = 0.5
        for other in parents:
            rank += (fitness[other] < fitness[parent]) + 0.5 * (fitness[other] == fitness[parent])
        if bias == _EQUALLY:
            total += 1.0
        elif bias == _BY_FITNESS:
            total += wheels[_PROPORTIONAL, parent]
            total -= wheels[_PROPORTIONAL, parent - 1] if parent else 0.0
        elif bias == _BY_RANK:
            total += rank
        else:  # A parent's chance to win a tournament of two is proportional to this.
            total += 2 * rank - 1
        wheel[slot] = total
    for gene in range(len(donors)):
        point, slot = uniform(stream) * total, 0
        for edge in range(len(parents) - 1):
            slot += wheel[edge] <= point
        donors[gene] = parents[slot]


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
    parents = np.empty(count_parents(crossover), np.int64)
    for slot in range(len(parents)):
        parents[slot] = select(selection, fitness, wheels, stream)
    draw_genes(crossover, parents, fitness, wheels, stream, donors)


@kernel
def flip_bits(genome: Integers, bits_per_gene: Whole, mutation: int, stream: Stream) -> None:
    """Flip random bits: on average 1/3, 1 or 3 in the whole genome."""
    for _ in range(poisson(stream, EXPECTED_CHANGES[mutation])):
        genome[below(stream, len(genome))] ^= 1 << below(stream, bits_per_gene)
