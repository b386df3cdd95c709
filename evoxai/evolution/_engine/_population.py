"""Scored genomes, and the one number by which they are compared.

Constraints follow Deb (2000), "An efficient constraint handling method for genetic algorithms": a
feasible member beats any other, and of two others the one that violates them less wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine._pareto import pareto_order, sort_into_fronts

# A row per genome, or an array of objects where genomes are no arrays.
Genomes: TypeAlias = NDArray[Any]


def as_objects(genomes: Sequence[Any]) -> Genomes:
    """Return an array with an element per genome, even if genomes are lists."""
    return np.fromiter(genomes, dtype=object, count=len(genomes))


@dataclass(frozen=True, eq=False)
class Scored:
    """Genomes, each with a row of objectives to maximise and its violation of the constraints.

    A member that could not be scored has ``-inf`` in every objective. A feasible one violates by 0.
    """

    members: Genomes
    objectives: Floats
    violations: Floats

    def __len__(self) -> int:
        return len(self.members)

    @property
    def has_several_objectives(self) -> bool:
        """Whether members can be better in one way and worse in another."""
        return self.objectives.shape[1] > 1

    def join(self, other: "Scored") -> "Scored":
        """Return these members and then the other's."""
        # Until some member has a score, there is one column, however many objectives there are.
        width = max(self.objectives.shape[1], other.objectives.shape[1])
        objectives = np.empty((len(self) + len(other), width))
        objectives[: len(self)] = self.objectives
        objectives[len(self) :] = other.objectives
        members = np.concatenate([self.members, other.members])
        return Scored(members, objectives, np.concatenate([self.violations, other.violations]))

    def rank(self, n_kept: int) -> "Population":
        """Give each member its merit, so that the ``n_kept`` highest are the best choice."""
        if self.has_several_objectives or self.violations.any():
            merit: Floats = np.empty(len(self))
            merit[self._best_first(n_kept)] = np.arange(len(self), 0, -1)
        else:
            merit = self.objectives[:, 0]
        return Population(self.members, self.objectives, self.violations, merit)

    def _best_first(self, n_kept: int) -> Integers:
        has_failed = self.objectives[:, 0] == -np.inf
        order = np.lexsort([-self.objectives[:, 0], self.violations, has_failed])
        if self.has_several_objectives:
            [feasible] = np.nonzero(~has_failed & (self.violations == 0))
            distinct, repeats = pareto_order(self.objectives[feasible], n_kept)
            # Repeats go behind, or copies would crowd a front out of a discrete search.
            order[: len(feasible)] = feasible[np.concatenate([distinct, repeats])]
        return order


@dataclass(frozen=True, eq=False)
class Population(Scored):
    """Scored genomes with their merit: the fitness, or where that is not enough, their place."""

    merit: Floats

    def take(self, positions: Integers) -> "Population":
        """Return the members at these positions."""
        return Population(
            self.members[positions],
            self.objectives[positions],
            self.violations[positions],
            self.merit[positions],
        )

    def fittest(self, count: int) -> Integers:
        """Return the positions of the members of highest merit, the best first."""
        return np.argsort(-self.merit, kind="stable")[:count]

    def front(self) -> Integers:
        """Return where the feasible members are that none dominates, by falling first objective.

        Equal ones count once. With one objective, or no feasible member, it is the best alone.
        """
        [feasible] = np.nonzero(np.isfinite(self.objectives[:, 0]) & (self.violations == 0))
        if not self.has_several_objectives or len(feasible) == 0:
            return self.fittest(1)
        rising, firsts = np.unique(self.objectives[feasible], axis=0, return_index=True)
        undominated = next(sort_into_fronts(rising))
        return feasible[firsts[undominated]][::-1]
