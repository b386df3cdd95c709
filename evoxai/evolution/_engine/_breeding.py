"""Making a child with three operators, each a small object that another can replace."""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from evoxai._core.draws import new_stream
from evoxai._core.types import Integers
from evoxai.evolution._engine import _kernels
from evoxai.evolution._engine._loop import Child, Generation
from evoxai.evolution._engine._operators import Operators
from evoxai.evolution._engine._result import Genome


class Crossover(NamedTuple, Generic[Genome]):
    """``mix`` makes a new genome from the members at ``n_parents`` positions."""

    n_parents: int
    mix: Callable[[Generation[Genome], Integers], Genome]


class Breeder(Generic[Genome]):
    """Varies one kind of genome. Its three lists are in the order of ``operators.names``."""

    operators: Operators
    crossovers: list[Crossover[Genome]]
    mutations: list[Callable[[Genome], Genome]]

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._stream = new_stream(rng)
        self.selections: list[Callable[[Generation[Genome]], int]] = [
            partial(self._select, number) for number in range(len(_kernels.SELECTIONS))
        ]

    def create(self) -> Genome:
        """Return a random genome."""
        raise NotImplementedError

    def breed(self, generation: Generation[Genome], chosen: Integers) -> Child[Genome]:
        """Select, cross and mutate."""
        selection, crossover, mutation = chosen.tolist()
        n_parents, mix = self.crossovers[crossover]
        parents = np.array([self.selections[selection](generation) for _ in range(n_parents)])
        genome = self.mutations[mutation](mix(generation, parents))
        return Child(genome, generation.members[parents[0]])

    def _select(self, selection: int, generation: Generation[Genome]) -> int:
        return _kernels.select(selection, generation.fitness, generation.wheels, self._stream)

    def _draw_donors(
        self, crossover: int, generation: Generation[Genome], parents: Integers, n_genes: int
    ) -> Integers:
        """Return the member that passes on each gene."""
        donors = np.empty(n_genes, np.int64)
        _kernels.draw_genes(
            crossover, parents, generation.fitness, generation.wheels, self._stream, donors
        )
        return donors
