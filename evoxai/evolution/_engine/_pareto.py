"""Ordering rows of several objectives, all maximised: by front, then by the room around a row.

Fronts are from Deb, Pratap, Agarwal and Meyarivan (2002), "A fast and elitist multiobjective
genetic algorithm: NSGA-II". In place of its crowding distance, rows repel each other by a power of
their distance (the Riesz energy). The most crowded row goes first and then no longer crowds its
neighbours, which leaves a front evenly spaced in any number of objectives.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from evoxai._core.types import Booleans, Floats, Integers

_REPULSION_POWER = 4  # so high that the nearest neighbours count most
_LEAST_DISTANCE = 1e-3  # Nearer rows would repel so much that rounding hid all others.


def pareto_order(objectives: Floats, n_kept: int) -> tuple[Integers, Integers]:
    """Return the positions of the distinct rows, the best first, and those of the repeats.

    The first ``n_kept`` are the best choice of so many. The very first has the highest first
    objective.
    """
    by_first = np.lexsort(-objectives.T[::-1])
    rows = objectives[by_first]
    is_repeat = np.zeros(len(rows), bool)
    is_repeat[1:] = (rows[1:] == rows[:-1]).all(axis=1)
    distinct = by_first[~is_repeat]

    order: list[int] = []
    for front in sort_into_fronts(objectives[distinct]):
        positions = distinct[front]
        n_free = n_kept - len(order)
        if n_free > 0 and len(front) > 2:
            positions = positions[_by_room(objectives[positions], n_free)]
        order += positions.tolist()
    return np.array(order, np.int64), by_first[is_repeat]


def sort_into_fronts(objectives: Floats) -> Iterator[Integers]:
    """Yield the positions of the rows that none dominates, then of the next such, and so on."""
    dominates = _dominance(objectives)
    n_dominators = dominates.sum(axis=0)
    n_left = len(objectives)
    while n_left > 0:
        [front] = np.nonzero(n_dominators == 0)
        yield front
        n_dominators -= dominates[front].sum(axis=0)
        n_dominators[front] = -1  # Done.
        n_left -= len(front)


def _dominance(objectives: Floats) -> Booleans:
    """Tell at ``[a, b]`` whether row a is nowhere worse than row b, and somewhere better."""
    is_no_worse = np.ones((len(objectives), len(objectives)), bool)
    for column in objectives.T:
        is_no_worse &= column[:, None] >= column
    return is_no_worse & ~is_no_worse.T


def _by_room(front: Floats, n_kept: int) -> Integers:
    """Order a front: the best in each objective, then the least crowded of ``n_kept`` rows."""
    spans = np.ptp(front, axis=0)
    spans[spans == 0] = 1
    scaled = front / spans
    distances = np.maximum(cdist(scaled, scaled), _LEAST_DISTANCE)
    np.fill_diagonal(distances, np.inf)
    repulsion = distances**-_REPULSION_POWER
    crowding = repulsion.sum(axis=1)
    ends = front.argmax(axis=0).tolist()
    crowding[ends] = -np.inf  # The ends stay, so that the front never narrows.

    n_ends = len(set(ends))
    dropped = []
    for _ in range(len(front) - max(n_kept, n_ends)):
        most_crowded = crowding.argmax()
        dropped.append(most_crowded)
        crowding -= repulsion[most_crowded]
        crowding[most_crowded] = -np.inf
    crowding[dropped] = np.inf
    return np.argsort(crowding, kind="stable")
