"""A user's functions as operators, beside the built-in ones."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeAlias

import numpy as np

from evoxai._core.settings import check_count
from evoxai._core.types import Floats, Integers
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Breeder, Crossover, Generation, Genome

Operator: TypeAlias = Callable[..., Any]
OperatorChoice: TypeAlias = str | Operator | Sequence[str | Operator] | None


@dataclass(frozen=True)
class OwnOperators(Generic[Genome]):
    """Hands a user's operators decoded copies and the generator, and checks what they return."""

    breeder: Breeder[Genome]
    coding: Coding[Genome]
    rng: np.random.Generator

    def enlist(
        self, selection: OperatorChoice, crossover: OperatorChoice, mutation: OperatorChoice
    ) -> Floats:
        """Add the functions among these to the breeder, and return the starting probabilities."""
        breeder = self.breeder
        selections = _enlist(selection, breeder.selections, lambda own: partial(self._select, own))
        crossovers = _enlist(crossover, breeder.crossovers, self._as_crossover)
        mutations = _enlist(mutation, breeder.mutations, lambda own: partial(self._mutate, own))
        return breeder.operators.start(selections, crossovers, mutations)

    def _select(self, own: Operator, generation: Generation[Genome]) -> int:
        position = own(generation.fitness.copy(), self.rng)
        check_count(f"What {_name(own)} returns", position, 0, len(generation.members) - 1)
        return int(position)

    def _as_crossover(self, own: Operator) -> Crossover[Genome]:
        def mix(generation: Generation[Genome], parents: Integers) -> Genome:
            return self._apply(own, [generation.members[parent] for parent in parents])

        n_parents = getattr(own, "n_parents", 2)
        check_count(f"n_parents of {_name(own)}", n_parents)
        return Crossover(n_parents, mix)

    def _mutate(self, own: Operator, genome: Genome) -> Genome:
        return self._apply(own, [genome])

    def _apply(self, own: Operator, genomes: list[Genome]) -> Genome:
        made = own(*map(self.coding.decode, genomes), self.rng)
        if isinstance(made, tuple) and made and not np.isscalar(made[0]):
            made = made[0]  # DEAP's operators return a tuple of children.
        try:
            return self.coding.confine(made, genomes[0])
        except (TypeError, ValueError) as error:
            raise ValueError(f"The operator {_name(own)} gave no valid child. {error}") from error


def _enlist(
    choice: OperatorChoice, table: dict[str, Any], wrap: Callable[[Operator], Any]
) -> list[str]:
    """Put a choice's functions in a family's table, and return the names of all that it chose."""
    built_in = list(table)
    chosen = []
    for item in _listed(choice):
        if callable(item):
            name = _unused_name(_name(item), table)
            table[name] = wrap(item)
            chosen.append(name)
        elif item == "all":
            chosen += built_in
        else:
            chosen.append(item)
    return chosen


def _listed(choice: OperatorChoice) -> list[str | Operator]:
    if choice is None:
        return ["all"]
    if isinstance(choice, str) or callable(choice):
        return [choice]
    return list(choice)


def _name(own: Operator) -> str:
    """Name an operator by its ``name``, else by its function or class."""
    if getattr(own, "name", None):
        return str(own.name)  # type: ignore[attr-defined]
    if hasattr(own, "__name__"):
        return own.__name__
    if isinstance(own, partial):
        return _name(own.func)
    return type(own).__name__


def _unused_name(name: str, taken: Collection[str]) -> str:
    unused = name
    number = 1
    while unused in taken:
        number += 1
        unused = f"{name}_{number}"
    return unused
