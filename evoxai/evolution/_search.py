"""What the public GA and GP share: their settings, and calling a user's fitness function."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count
from evoxai._core.types import Seed
from evoxai.evolution._loop import Child, Genome, SearchResult, Species, evolve
from evoxai.evolution._operators import Choice


@dataclass
class SearchSettings:
    """Settings of a search on a user's fitness function."""

    population_size: int = 100
    generations: int = 100
    _: KW_ONLY
    selection: Choice = None
    crossover: Choice = None
    mutation: Choice = None
    random_state: Seed = None
    n_jobs: int | None = None
    max_time: float | None = None
    verbose: bool = False

    def _control(self) -> SearchControl:
        check_count("population_size", self.population_size, least=2)
        check_count("generations", self.generations)
        return SearchControl(type(self).__name__, self.n_jobs, self.max_time, self.verbose)

    def _evolve(
        self, species: Species[Genome], rng: np.random.Generator, control: SearchControl
    ) -> SearchResult[Genome]:
        probabilities = species.operators.start(self.selection, self.crossover, self.mutation)
        control.expect(self.generations)
        return evolve(species, self.population_size, self.generations, rng, control, probabilities)


def score_each(
    fitness: Callable[[Genome], float], children: list[Child[Genome]], control: SearchControl
) -> list[tuple[Genome, float]]:
    """Score children until the search must stop; the first always counts. NaN ranks last."""

    def score(child: Child[Genome]) -> tuple[Genome, float]:
        if child is not children[0] and control.should_stop():
            return child.genome, -math.inf
        value = float(fitness(child.genome))
        if value == math.inf:
            raise ValueError("The fitness function returned +inf; return a finite best value.")
        return child.genome, -math.inf if math.isnan(value) else value

    return control.map(score, children)
