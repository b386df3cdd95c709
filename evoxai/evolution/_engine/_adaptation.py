"""Self-configuration: drawing each child's operators, and favouring those that did best.

The rule is from Semenkin and Semenkina (2012), "Self-configuring genetic algorithm with modified
uniform crossover operator". ``probabilities`` has a row per family (selection, crossover,
mutation), padded with zeros. ``chosen[child, family]`` is a position in that row.
"""

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers

_LEARNING_RATE = 2.0  # K in the adaptation rule
_HIGHEST_FLOOR = 0.05
_SUM_OF_FLOORS = 0.3  # at most, so that the best of a large family can still take most children
_NO_OPERATOR = -1


@kernel
def draw_operators(probabilities: Floats, stream: Stream, chosen: Integers) -> None:
    """Fill ``chosen`` with operators drawn by each family's probabilities."""
    for child in range(len(chosen)):
        for family in range(len(probabilities)):
            remaining = uniform(stream)
            for operator in range(probabilities.shape[1]):
                if probabilities[family, operator] > 0 and remaining >= 0:
                    chosen[child, family] = operator
                    remaining -= probabilities[family, operator]


@kernel
def adapt(probabilities: Floats, chosen: Integers, fitness: Floats, generations: int) -> None:
    """Move each family's probabilities toward the operator whose children did best.

    Each of ``z`` operators gives up ``K / (z * generations)``, or what it has above the floor, and
    the winner takes it all. An operator with probability 0 is switched off and stays so.
    """
    for family in range(len(probabilities)):
        row = probabilities[family]
        winner = _best_operator(family, len(row), chosen, fitness)
        if winner == _NO_OPERATOR:
            continue
        n_active = 0
        for operator in range(len(row)):
            if row[operator] > 0:
                n_active += 1
        step = _LEARNING_RATE / (n_active * generations)
        floor = min(_HIGHEST_FLOOR, _SUM_OF_FLOORS / n_active)
        for operator in range(len(row)):
            above_floor = max(row[operator] - floor, 0.0)
            given_up = min(step, above_floor)
            row[operator] -= given_up
            row[winner] += given_up


@inline
def _best_operator(family: int, n_operators: int, chosen: Integers, fitness: Floats) -> int:
    """Return the operator whose children have the highest mean fitness, if any has a finite one."""
    winner = _NO_OPERATOR
    best_mean = -np.inf
    for operator in range(n_operators):
        total = 0.0
        n_children = 0
        for child in range(len(fitness)):
            if chosen[child, family] == operator:
                total += fitness[child]
                n_children += 1
        if n_children > 0 and total / n_children > best_mean:
            winner = operator
            best_mean = total / n_children
    return winner
