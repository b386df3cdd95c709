"""The loop for a learner, which makes, breeds and scores its own genomes one by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeAlias

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine._loop import Callback, History, run_loop, summarise_fitness
from evoxai.evolution._engine._operators import Operators
from evoxai.evolution._engine._population import Population, Scored, as_objects
from evoxai.evolution._engine._result import Ending, Genome, SearchResult, SearchState
from evoxai.evolution._engine._selection import selection_wheels
from evoxai.evolution._engine._survival import Renewal, keep_children

Fitness: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Generation(Generic[Genome]):
    """A scored population, ready for selection."""

    members: Sequence[Genome]
    fitness: Floats
    wheels: Floats

    @classmethod
    def of(cls, population: Population) -> "Generation[Genome]":
        """Take each member's merit as its fitness."""
        return cls(list(population.members), population.merit, selection_wheels(population.merit))


class Child(NamedTuple, Generic[Genome]):
    """A genome to score, with the parent that it takes after, if it has one."""

    genome: Genome
    parent: Genome | None = None


class Species(Protocol[Genome]):
    """How one kind of genome is made, varied and scored."""

    @property
    def operators(self) -> Operators:
        """The names of the operators that ``breed`` knows."""

    def create(self) -> Genome:
        """Return a random genome."""

    def breed(self, generation: Generation[Genome], chosen: Integers) -> Child[Genome]:
        """Make one child with the chosen selection, crossover and mutation."""

    def score(self, children: list[Child[Genome]]) -> Sequence[tuple[Genome, Fitness]]:
        """Return each genome, perhaps improved, with its fitness (``-inf`` if time ran out)."""


def evolve(
    species: Species[Genome],
    population_size: int,
    generations: int,
    rng: np.random.Generator,
    control: SearchControl,
    probabilities: Floats | None = None,
    *,
    patience: int | None = None,
    least_gain: float = 0.0,
    self_configure: bool = True,
    callback: Callback | None = None,
) -> SearchResult[Genome]:
    """Evolve a population. The random one is the first generation; the best always survives.

    The search ends early once ``patience`` generations have gained no more than ``least_gain``, or
    when ``callback`` returns something true. Scores that are tuples are several objectives.
    """
    if probabilities is None:
        probabilities = species.operators.start()
    process = _Lineage(species, population_size, generations, patience, least_gain, control)
    return run_loop(
        process,
        probabilities,
        generations,
        rng,
        control,
        self_configure=self_configure,
        callback=callback,
    )


@dataclass
class _Lineage(Generic[Genome]):
    """The generations of a species, as a process for the loop."""

    species: Species[Genome]
    population_size: int
    generations: int
    patience: int | None
    least_gain: float
    control: SearchControl

    def __post_init__(self) -> None:
        self.operators = self.species.operators

    def start(self) -> Population:
        founders = [Child(self.species.create()) for _ in range(self.population_size)]
        return self._score(founders).rank(self.population_size)

    def renew(self, population: Population, chosen: Integers) -> Renewal:
        parents: Generation[Genome] = Generation.of(population)
        children = [self.species.breed(parents, row) for row in chosen]
        return keep_children(population, self._score(children))

    def summarise(self, population: Population) -> dict[str, float]:
        return summarise_fitness(population)

    def describe(
        self, population: Population, generation: int, probabilities: dict[str, float]
    ) -> SearchState[Genome]:
        return SearchState.of(population, generation, probabilities)

    def ending(self, history: History) -> Ending | None:
        if len(history) == self.generations:
            return "completed"
        if self.patience is not None and len(history) > self.patience:
            gain = history[-1]["best_fitness"] - history[-1 - self.patience]["best_fitness"]
            if gain <= self.least_gain:
                return "completed"
        return None

    def _score(self, children: list[Child[Genome]]) -> Scored:
        genomes, scores = zip(*self.species.score(children), strict=True)
        self.control.advance()
        objectives = np.empty((len(scores), max(map(np.size, scores))))
        for row, score in enumerate(scores):
            objectives[row] = score  # A failure is a lone -inf, which fills its row.
        return Scored(as_objects(genomes), objectives, violations=np.zeros(len(scores)))
