"""What the public GA and GP share: their settings, and a search on a user's functions."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count
from evoxai._core.types import Seed
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Breeder, Genome, SearchResult, SearchState, evolve
from evoxai.evolution._fitness import Scorer
from evoxai.evolution._own_operators import OperatorChoice, OwnOperators

Callback: TypeAlias = Callable[[SearchState[Any]], object]
State = TypeVar("State", bound=SearchState[Any])


@dataclass
class SearchSettings:
    """Settings of a search on a user's fitness function."""

    population_size: int = 100
    generations: int = 100
    _: KW_ONLY
    selection: OperatorChoice = None
    crossover: OperatorChoice = None
    mutation: OperatorChoice = None
    random_state: Seed = None
    n_jobs: int | None = None
    max_time: float | None = None
    verbose: bool = False

    def _search(
        self,
        fitness: Callable[[Any], ArrayLike],
        breeder: Breeder[Genome],
        coding: Coding[Genome],
        rng: np.random.Generator,
        *,
        population: Iterable[Any] | None,
        callback: Callback | None,
        noisy: bool,
    ) -> SearchResult[Any]:
        check_count("population_size", self.population_size, least=2)
        check_count("generations", self.generations)
        starters = []
        if population is not None:
            starters = [coding.encode(individual) for individual in population]
        if len(starters) > self.population_size:
            raise ValueError(
                f"The starting population has {len(starters)} individuals, but population_size is "
                f"{self.population_size}."
            )
        own = OwnOperators(breeder, coding, rng)
        probabilities = own.enlist(self.selection, self.crossover, self.mutation)
        name = type(self).__name__
        with SearchControl(name, self.n_jobs, self.max_time, self.verbose) as control:
            control.expect(self.generations)
            problem = _Problem(breeder, Scorer(fitness, coding, control, noisy), starters)

            def watch(state: SearchState[Genome]) -> object:
                return callback is not None and callback(problem.show(state))

            budget = (self.population_size, self.generations)
            result = evolve(problem, *budget, rng, control, probabilities, callback=watch)
        return problem.show(result)


class _Problem(Generic[Genome]):
    """A species made of a breeder, a user's fitness function and the genomes to start from."""

    def __init__(
        self, breeder: Breeder[Genome], scorer: Scorer[Genome], starters: list[Genome]
    ) -> None:
        self.operators = breeder.operators
        self.breed = breeder.breed
        self.score = scorer
        self._random = breeder.create
        self._starters = starters

    def create(self) -> Genome:
        if self._starters:
            return self._starters.pop(0)
        return self._random()

    def show(self, state: State) -> State:
        """Put individuals in the place of genomes."""
        decode = self.score.coding.decode
        return replace(
            state,
            best=decode(state.best),
            population=list(map(decode, state.population)),
            front=list(map(decode, state.front)),
            n_evaluations=self.score.n_evaluations,
        )
