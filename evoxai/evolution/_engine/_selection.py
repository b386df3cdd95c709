"""Picking a parent. A kernel takes a selection as its position in ``SELECTIONS``."""

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import allocating_kernel, kernel
from evoxai._core.types import Floats, Integers

_NO_TOURNAMENT = 0

# Each selection's tournament size. One without a tournament spins the wheel at its own position.
SELECTIONS = {
    "proportional": _NO_TOURNAMENT,
    "rank": _NO_TOURNAMENT,
    "tournament_3": 3,
    "tournament_5": 5,
    "tournament_7": 7,
}
FITNESS_WHEEL = list(SELECTIONS).index("proportional")
_RANK_WHEEL = list(SELECTIONS).index("rank")
_TOURNAMENT_SIZES = tuple(SELECTIONS.values())  # Numba reads tuples, but no dicts.

_LEAST_SLICE = 1e-300  # keeps the fitness wheel turning when all members are equal


@allocating_kernel
def selection_wheels(fitness: Floats) -> Floats:
    """Return two roulette wheels as running totals: one by fitness above the worst, one by rank."""
    worst = np.inf
    for value in fitness:
        if -np.inf < value < worst:
            worst = value

    wheels = np.empty((2, len(fitness)))
    fitness_total = 0.0
    rank_total = 0.0
    for member in range(len(fitness)):
        n_worse = 0
        n_equal = 0
        for other in range(len(fitness)):
            if fitness[other] < fitness[member]:
                n_worse += 1
            if fitness[other] == fitness[member]:
                n_equal += 1
        fitness_total += max(fitness[member] - worst, 0.0) + _LEAST_SLICE
        rank_total += n_worse + (n_equal + 1) / 2  # Equal members share their mean rank.
        wheels[FITNESS_WHEEL, member] = fitness_total
        wheels[_RANK_WHEEL, member] = rank_total
    return wheels


@kernel
def select(selection: int, fitness: Floats, wheels: Floats, stream: Stream) -> int:
    """Return the position of one parent. Higher fitness is better."""
    tournament_size = _TOURNAMENT_SIZES[selection]
    if tournament_size == _NO_TOURNAMENT:
        pointer = uniform(stream) * wheels[selection, -1]
        n_passed = 0
        for member in range(len(fitness) - 1):
            if wheels[selection, member] <= pointer:
                n_passed += 1
        return n_passed

    winner = below(stream, len(fitness))
    for _ in range(1, tournament_size):
        rival = below(stream, len(fitness))
        if fitness[rival] > fitness[winner]:
            winner = rival
    return winner


@kernel
def select_many(
    selection: int, fitness: Floats, wheels: Floats, stream: Stream, parents: Integers
) -> None:
    """Fill ``parents`` with the positions of as many parents."""
    for slot in range(len(parents)):
        parents[slot] = select(selection, fitness, wheels, stream)
