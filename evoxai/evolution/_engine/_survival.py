"""Who lives on: the best and the children, or for several objectives those that NSGA-II keeps.

NSGA-II is from Deb, Pratap, Agarwal and Meyarivan (2002), "A fast and elitist multiobjective
genetic algorithm: NSGA-II".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Generic, Self, TypeAlias

import numpy as np
from deap import base
from deap.tools.emo import assignCrowdingDist, sortLogNondominated

from evoxai._core.types import Floats
from evoxai.evolution._engine._result import Genome

Fitness: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Population(Generic[Genome]):
    """Scored genomes. ``merit`` is the one number by which selection compares them."""

    scored: Sequence[tuple[Genome, Fitness]]
    merit: Floats

    @classmethod
    def of(cls, scored: Sequence[tuple[Genome, Fitness]]) -> Self:
        """Take the fitness as the merit or, with several objectives, the place in their order."""
        table = _table(scored)
        if table.ndim == 1:
            return cls(scored, table)
        return cls(scored, crowded_places(table))

    @property
    def members(self) -> list[Genome]:
        """The genomes."""
        return [genome for genome, _ in self.scored]

    @property
    def fitness(self) -> Floats:
        """A number for each member, or a row of objectives."""
        return _table(self.scored)

    @property
    def front(self) -> list[int]:
        """The positions of the members that none dominates, by falling first objective."""
        table = self.fitness
        if table.ndim == 1 or not np.isfinite(table).any():
            return [int(self.merit.argmax())]
        return [member.position for member in _fronts(table)[0]]

    def renew(
        self, children: Sequence[tuple[Genome, Fitness]]
    ) -> tuple["Population[Genome]", Floats]:
        """Return the next population, and the merit of each child, also of those left out."""
        pool = Population.of([*self.scored, *children])
        size = len(self.scored)
        if pool.fitness.ndim == 1:
            kept = [int(self.merit.argmax()), *range(size, len(pool.scored))]
        else:
            kept = np.argsort(-pool.merit, kind="stable")[:size].tolist()
        return Population([pool.scored[at] for at in kept], pool.merit[kept]), pool.merit[size:]


def crowded_places(objectives: Floats) -> Floats:
    """Return places in NSGA-II's order, the best highest: by front, then by room around a row.

    Repeats and failures get 0. Copies would otherwise crowd a front out of a discrete search.
    """
    order = []
    for front in _fronts(objectives):
        by_room = sorted(front, key=lambda member: -member.fitness.crowding_dist)
        order += [member.position for member in by_room]
    places = np.zeros(len(objectives))
    places[order] = np.arange(len(order), 0, -1)
    return places


def _fronts(objectives: Floats) -> list[list[SimpleNamespace]]:
    """Sort the distinct, finite rows with the two steps of DEAP's ``selNSGA2``."""
    maximised = type("Maximised", (base.Fitness,), {"weights": (1.0,) * objectives.shape[1]})
    rows, positions = np.unique(objectives, axis=0, return_index=True)
    members = []
    for row, position in zip(rows.tolist(), positions.tolist(), strict=True):
        if np.isfinite(row).all():
            members.append(SimpleNamespace(position=position, fitness=maximised(row)))
    fronts = sortLogNondominated(members, len(members))
    for front in fronts:
        assignCrowdingDist(front)
    return fronts


def _table(scored: Sequence[tuple[Genome, Fitness]]) -> Floats:
    """Stack the scores. A failure is a lone ``-inf``, however many objectives there are."""
    scores = [score for _, score in scored]
    return np.array(np.broadcast_arrays(*scores), dtype=float)
