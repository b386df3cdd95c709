"""A user's functions as operators, beside the built-in ones."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evoxai._core.settings import check_count
from evoxai._core.types import Floats
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Genomes

Operator: TypeAlias = Callable[..., Any]
OperatorChoice: TypeAlias = str | Operator | Sequence[str | Operator] | None


class OperatorChoices(NamedTuple):
    """What a user asked for in each family."""

    selection: OperatorChoice
    crossover: OperatorChoice
    mutation: OperatorChoice


@dataclass(frozen=True)
class OwnOperators:
    """Hands a user's operators decoded copies and the generator, and checks what they return."""

    coding: Coding
    rng: np.random.Generator

    def select(self, own: Operator, merit: Floats) -> int:
        """Return the position of the parent that a selection picks."""
        position = own(merit.copy(), self.rng)
        check_count(f"What {_name(own)} returns", position, 0, len(merit) - 1)
        return int(position)

    def vary(self, own: Operator, parents: Genomes) -> Any:
        """Return the genome that a crossover makes of its parents, or a mutation of its one."""
        made = own(*self.coding.decode(parents), self.rng)
        if isinstance(made, tuple) and made and not np.isscalar(made[0]):
            made = made[0]  # DEAP's operators return a tuple of children.
        try:
            return self.coding.confine(made, parents[0])
        except (TypeError, ValueError) as error:
            raise ValueError(f"The operator {_name(own)} gave no valid child. {error}") from error


def count_parents(own: Operator) -> int:
    """Return how many parents a user's crossover takes."""
    n_parents = getattr(own, "n_parents", 2)
    check_count(f"n_parents of {_name(own)}", n_parents)
    return n_parents


def enlist(
    choice: OperatorChoice,
    table: dict[str, Any],
    wrap: Callable[[Operator], Any],
    defaults: Collection[str],
) -> list[str]:
    """Put a choice's functions in a family's table, and return the names of all that it chose."""
    chosen = []
    for item in _listed(choice):
        if callable(item):
            name = _unused_name(_name(item), table)
            table[name] = wrap(item)
            chosen.append(name)
        elif item == "all":
            chosen += defaults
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
