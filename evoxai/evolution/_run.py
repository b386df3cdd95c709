"""One search on a user's function, as a process for the loop."""

from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Integers
from evoxai.evolution._breeding import Breeding
from evoxai.evolution._engine import (
    Ending,
    Genomes,
    History,
    Population,
    Renewal,
    SearchState,
    summarise_fitness,
)
from evoxai.evolution._fitness import Scorer

_FINAL_SHARE = 0.25  # of the population, that is left when the budget is spent
SMALLEST_POPULATION = 10

# A budget in evaluations is never spent once children repeat known genomes. Such a search ends
# when, over this many generations, fewer than this share of the children were new.
_PATIENCE = 100
_LEAST_NEW_SHARE = 0.01


@dataclass
class Run:
    """Breeds and scores generations within a budget, and shows them in the user's terms."""

    breeding: Breeding
    scorer: Scorer
    founders: Genomes
    population_size: int
    generations: int | None
    control: SearchControl

    def __post_init__(self) -> None:
        self.operators = self.breeding.operators
        self._max_evaluations = self.scorer.max_evaluations
        self._n_shown = 0

    def start(self) -> Population:
        """Score the founders."""
        population = self.scorer.score(self.founders).rank(len(self.founders))
        self._show_progress()
        return population

    def renew(self, population: Population, chosen: Integers) -> Renewal:
        """Breed, score and choose the survivors."""
        genomes = self.breeding.breed(population, chosen)
        try:
            children = self.scorer.score(genomes)
        except (KeyboardInterrupt, BrokenExecutor):
            # Ctrl-C in a terminal also ends joblib's processes, which costs only this generation.
            if self.scorer.workers is None or self.control.reason != "interrupted":
                raise
            return Renewal(population, credit=np.empty(0))
        survivors, credit = self.breeding.survive(population, children)
        self._show_progress()
        return Renewal(self._shrunk(survivors), credit)

    def summarise(self, population: Population) -> dict[str, float]:
        """Return a generation's row of the history, but for the probabilities."""
        row = {}
        for name, fitness in summarise_fitness(population).items():
            row[name] = self.scorer.goal.sign * fitness
        row["violation"] = population.violations[population.merit.argmax()]
        row["n_evaluations"] = self.scorer.n_evaluations
        row["population_size"] = len(population)
        return row | self.breeding.rates()

    def describe(
        self, population: Population, generation: int, probabilities: dict[str, float]
    ) -> SearchState[Any]:
        """Show individuals in place of genomes, and the fitness with the user's sign."""
        state = SearchState.of(population, generation, probabilities, self.breeding.coding.decode)
        sign = self.scorer.goal.sign
        return replace(
            state,
            fitness=sign * state.fitness,
            population_fitness=sign * state.population_fitness,
            front_fitness=sign * state.front_fitness,
            rates=self.breeding.rates(),
            n_evaluations=self.scorer.n_evaluations,
        )

    def ending(self, history: History) -> Ending | None:
        """Say why the search is over, if it is."""
        if self.scorer.n_evaluations == self._max_evaluations:
            return "max_evaluations"
        if len(history) == self.generations:
            return "completed"
        if self._max_evaluations is not None and len(history) > _PATIENCE:
            n_new = self.scorer.n_evaluations - history[-1 - _PATIENCE]["n_evaluations"]
            if n_new < _LEAST_NEW_SHARE * _PATIENCE * history[-1]["population_size"]:
                return "converged"
        return None

    def _shrunk(self, population: Population) -> Population:
        """Drop the worst members in step with the evaluations spent, as L-SHADE does.

        A large population explores, and a small one then converges. A front needs all members.
        """
        if self._max_evaluations is None or not self.breeding.can_shrink:
            return population
        spent = self.scorer.n_evaluations / self._max_evaluations
        final_size = max(_FINAL_SHARE * self.population_size, SMALLEST_POPULATION)
        size = round(self.population_size - spent * (self.population_size - final_size))
        if population.has_several_objectives or size >= len(population):
            return population
        return population.take(np.sort(population.fittest(size)))

    def _show_progress(self) -> None:
        """Move the bar by a generation, or by the evaluations if they are the budget."""
        if self._max_evaluations is None:
            self.control.advance()
        else:
            self.control.advance(self.scorer.n_evaluations - self._n_shown)
        self._n_shown = self.scorer.n_evaluations
