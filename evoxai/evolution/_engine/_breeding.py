"""Making a child with three operators, each a named function in its family's table."""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from evoxai._core.draws import new_stream
from evoxai._core.types import Integers
from evoxai.evolution._engine._crossover import CROSSOVERS, draw_genes
from evoxai.evolution._engine._operators import Operators
from evoxai.evolution._engine._result import Genome
from evoxai.evolution._engine._selection import SELECTIONS, select
from evoxai.evolution._engine._species import Child, Generation


class Crossover(NamedTuple, Generic[Genome]):
    """``mix`` makes a new genome from the members at ``n_parents`` positions."""

    n_parents: int
    mix: Callable[[Generation[Genome], Integers], Genome]


class Breeder(Generic[Genome]):
    """Varies one kind of genome. To add an operator, put it in one of the three tables."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._stream = new_stream(rng)
        self.selections: dict[str, Callable[[Generation[Genome]], int]] = {}
        self.crossovers: dict[str, Crossover[Genome]] = {}
        self.mutations: dict[str, Callable[[Genome], Genome]] = {}
        for number, name in enumerate(SELECTIONS):
            self.selections[name] = partial(self._select, number)

    @property
    def operators(self) -> Operators:
        """The names in the three tables."""
        return Operators((tuple(self.selections), tuple(self.crossovers), tuple(self.mutations)))

    def create(self) -> Genome:
        """Return a random genome."""
        raise NotImplementedError

    def breed(self, generation: Generation[Genome], chosen: Integers) -> Child[Genome]:
        """Select, cross and mutate, with the operators at the chosen positions."""
        selection, crossover, mutation = chosen.tolist()
        pick_parent = list(self.selections.values())[selection]
        n_parents, mix = list(self.crossovers.values())[crossover]
        mutate = list(self.mutations.values())[mutation]

        parents = np.array([pick_parent(generation) for _ in range(n_parents)])
        genome = mutate(mix(generation, parents))
        return Child(genome, parent=generation.members[parents[0]])

    def _select(self, selection: int, generation: Generation[Genome]) -> int:
        return select(selection, generation.fitness, generation.wheels, self._stream)

    def _draw_donors(
        self, crossover: str, generation: Generation[Genome], parents: Integers, n_genes: int
    ) -> Integers:
        """Return the member that passes on each gene, by one of ``CROSSOVERS``."""
        number = list(CROSSOVERS).index(crossover)
        donors = np.empty(n_genes, np.int64)
        draw_genes(number, parents, generation.fitness, generation.wheels, self._stream, donors)
        return donors
