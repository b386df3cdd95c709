"""Survival one against one, as in differential evolution.

Each member but the best is the rival of one child. A good child thus takes a single place, and the
population stays varied for long. From Storn and Price (1997), "Differential evolution: a simple and
efficient heuristic for global optimization over continuous spaces".
"""

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import Genomes, Population, Scored

_ARCHIVE_RATE = 2  # beaten members remembered, for each living one


def pick_rivals(population: Population) -> Integers:
    """Return the position of each child's rival."""
    rivals = np.arange(len(population) - 1)
    rivals[population.merit.argmax() :] += 1
    return rivals


class Rivalry:
    """Settles who lives on, and keeps some of the beaten in ``archive``."""

    def __init__(self, archive: Genomes, rng: np.random.Generator) -> None:
        self.archive = archive
        self._rng = rng

    def settle(self, parents: Population, children: Scored) -> tuple[Population, Floats]:
        """Return the next population, and by how much each child that was bred beat its rival.

        With several objectives, the best of parents and children live on, whoever beat whom.
        """
        size = len(parents)
        pool = parents.join(children).rank(size)
        rivals = pick_rivals(parents)[: len(children)]
        places = np.searchsorted(np.sort(pool.merit), pool.merit)  # Equal members share a place.
        leads = places[size:] - places[rivals]

        if pool.has_several_objectives:
            kept = pool.fittest(size)
        else:
            [winners] = np.nonzero(leads >= 0)  # A tie wins, so that a search can cross a plateau.
            kept = np.arange(size)
            kept[rivals[winners]] = size + winners
        self._remember(parents.members[rivals[leads > 0]], _ARCHIVE_RATE * size)

        gains = np.zeros(size - 1)
        gains[: len(children)] = np.maximum(leads, 0)
        return pool.take(kept), gains

    def _remember(self, beaten: Genomes, limit: int) -> None:
        self.archive = np.concatenate([self.archive, beaten])
        if len(self.archive) > limit:
            self.archive = self.archive[self._rng.permutation(len(self.archive))[:limit]]
