"""Generations of trees, bred one by one with the built-in operators and a user's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from deap.gp import PrimitiveTree

from evoxai._core.types import Floats, Integers
from evoxai.evolution._coding import TreeCoding
from evoxai.evolution._engine import (
    Crossover,
    Generation,
    Genomes,
    Population,
    Renewal,
    Scored,
    TreeBreeder,
    as_objects,
    keep_children,
)
from evoxai.evolution._own_operators import (
    Operator,
    OperatorChoices,
    OwnOperators,
    count_parents,
    enlist,
)


class TreeBreeding:
    """Adds a user's operators to a breeder of trees, and breeds with it."""

    can_shrink = False

    def __init__(
        self, breeder: TreeBreeder, choices: OperatorChoices, rng: np.random.Generator
    ) -> None:
        self._breeder = breeder
        self.coding = TreeCoding(breeder.primitives.ret, breeder.max_depth)
        self._own = OwnOperators(self.coding, rng)
        selections, crossovers, mutations = breeder.operators.names
        names = [
            enlist(choices.selection, breeder.selections, self._as_selection, selections),
            enlist(choices.crossover, breeder.crossovers, self._as_crossover, crossovers),
            enlist(choices.mutation, breeder.mutations, self._as_mutation, mutations),
        ]
        self.operators = breeder.operators
        self.probabilities: Floats = self.operators.start(*names)

    def create(self, starters: list[Any], size: int) -> Genomes:
        """Return the starting trees, filled up with random ones."""
        grown = [self._breeder.create() for _ in range(size - len(starters))]
        return as_objects(starters + grown)

    def breed(self, population: Population, chosen: Integers) -> Genomes:
        """Return a child for each row of operators."""
        parents: Generation[PrimitiveTree] = Generation.of(population)
        return as_objects([self._breeder.breed(parents, row).genome for row in chosen])

    def survive(self, parents: Population, children: Scored) -> Renewal:
        """Keep the children and the best parent."""
        return keep_children(parents, children)

    def rates(self) -> dict[str, float]:
        """Operators on trees have no rates."""
        return {}

    def restore(self, rates: dict[str, float]) -> None:
        """Operators on trees have no rates."""

    def _as_selection(self, own: Operator) -> Callable[[Generation[PrimitiveTree]], int]:
        return lambda generation: self._own.select(own, generation.fitness)

    def _as_crossover(self, own: Operator) -> Crossover[PrimitiveTree]:
        def mix(generation: Generation[PrimitiveTree], parents: Integers) -> PrimitiveTree:
            trees = [generation.members[parent] for parent in parents]
            return self._own.vary(own, as_objects(trees))

        return Crossover(count_parents(own), mix)

    def _as_mutation(self, own: Operator) -> Callable[[PrimitiveTree], PrimitiveTree]:
        return lambda tree: self._own.vary(own, as_objects([tree]))
