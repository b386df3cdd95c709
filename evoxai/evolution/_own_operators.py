"""A user's functions as operators, beside the built-in ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Generic, TypeAlias

import numpy as np

from evoxai._core.settings import check_count
from evoxai._core.types import Floats, Integers
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Breeder, Crossover, Generation, Genome, Operators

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
        selections, crossovers, mutations = (
            list(filter(callable, _listed(choice))) for choice in (selection, crossover, mutation)
        )
        self.breeder.selections += [partial(self._select, own) for own in selections]
        self.breeder.crossovers += map(self._as_crossover, crossovers)
        self.breeder.mutations += [partial(self._mutate, own) for own in mutations]
        families = map(_name_all, self.breeder.operators.names, (selection, crossover, mutation))
        known, chosen = zip(*families, strict=True)
        self.breeder.operators = Operators(known)
        return self.breeder.operators.start(*chosen)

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


def _listed(choice: OperatorChoice) -> list[str | Operator]:
    if choice is None:
        return ["all"]
    return [choice] if isinstance(choice, str) or callable(choice) else list(choice)


def _name(own: Operator) -> str:
    own = own.func if isinstance(own, partial) and not hasattr(own, "__name__") else own
    return str(getattr(own, "name", None) or getattr(own, "__name__", type(own).__name__))


def _name_all(
    built_in: tuple[str, ...], choice: OperatorChoice
) -> tuple[tuple[str, ...], list[str]]:
    """Return a family's names with the user's added, and those that were chosen."""
    known, chosen = built_in, []
    for item in _listed(choice):
        if callable(item):
            names = (_name(item) + f"_{n}" * (n > 1) for n in count(1))
            known += (next(name for name in names if name not in known),)
            chosen.append(known[-1])
        else:
            chosen += built_in if item == "all" else [item]
    return known, chosen
