"""Where a search starts: from a user's individuals, or where an earlier search ended."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from evoxai._core.types import Floats
from evoxai.evolution._breeding import Breeding
from evoxai.evolution._engine import Genomes, SearchState
from evoxai.evolution._own_operators import OperatorChoices
from evoxai.evolution._run import SMALLEST_POPULATION

Starters: TypeAlias = Iterable[Any] | SearchState[Any] | None


class Start(NamedTuple):
    """The first genomes, and the operators' first probabilities."""

    founders: Genomes
    probabilities: Floats


def start_from(population: Starters, size: int, breeding: Breeding) -> Start:
    """Fill the given individuals up to ``size``, or go on from an earlier search."""
    if population is None:
        population = []
    if isinstance(population, Mapping) or not isinstance(population, Iterable | SearchState):
        raise TypeError(
            f"population must be a list of individuals or a search's result, not {population!r}."
        )
    if isinstance(population, SearchState):
        return _go_on_from(population, size, breeding)

    starters = [breeding.coding.encode(individual) for individual in population]
    if len(starters) > size:
        raise ValueError(
            f"The starting population has {len(starters)} individuals, but population_size is "
            f"{size}."
        )
    return Start(breeding.create(starters, size), breeding.probabilities)


def _go_on_from(state: SearchState[Any], size: int, breeding: Breeding) -> Start:
    """Take over all of an earlier search's members, and what its operators had learnt."""
    starters = [breeding.coding.encode(individual) for individual in state.population]
    if breeding.can_shrink and state.population_fitness.ndim == 1:
        # Random members would make a population that has shrunk converge all over again.
        size = min(size, SMALLEST_POPULATION)
    founders = breeding.create(starters, max(size, len(starters)))
    breeding.restore(state.rates)
    return Start(founders, _carried_over(state.probabilities, breeding))


def _carried_over(learnt: dict[str, float], breeding: Breeding) -> Floats:
    """Give the operators that compete now what they had learnt. A new one starts as usual."""
    probabilities = breeding.probabilities.copy()
    families = OperatorChoices._fields
    for family, names, row in zip(families, breeding.operators.names, probabilities, strict=True):
        for position, name in enumerate(names):
            earlier = learnt.get(f"{family}:{name}", 0.0)
            if row[position] > 0 and earlier > 0:
                row[position] = earlier
        row /= row.sum()
    return probabilities
