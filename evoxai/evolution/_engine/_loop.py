"""The generational loop of a self-configuring search, for any kind of genome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import new_stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine._adaptation import adapt, draw_operators
from evoxai.evolution._engine._operators import Operators
from evoxai.evolution._engine._result import Ending, Genome, SearchResult, SearchState
from evoxai.evolution._engine._selection import selection_wheels
from evoxai.evolution._engine._survival import Fitness, Population


@dataclass(frozen=True, eq=False)
class Generation(Generic[Genome]):
    """A scored population, ready for selection."""

    members: Sequence[Genome]
    fitness: Floats
    wheels: Floats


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
    callback: Callable[[SearchState[Genome]], object] | None = None,
) -> SearchResult[Genome]:
    """Evolve a population. The random one is the first generation; the best always survives.

    The search ends early once ``patience`` generations have gained no more than ``least_gain``, or
    when ``callback`` returns something true. Scores that are tuples are several objectives.
    """
    if probabilities is None:
        probabilities = species.operators.start()
    founders = [Child(species.create()) for _ in range(population_size)]
    population = Population.of(species.score(founders))
    history: list[dict[str, float]] = []
    while True:
        state = _describe(population, len(history), species.operators.label(probabilities))
        history.append(_history_row(state))
        control.advance()
        if callback is not None and callback(state):
            return _conclude(state, history, "callback")
        is_last = len(history) == generations
        if is_last or control.should_stop() or _has_stalled(history, patience, least_gain):
            return _conclude(state, history, control.reason)

        merit = population.merit
        parents = Generation(population.members, merit, selection_wheels(merit))
        chosen = np.empty((population_size - 1, len(probabilities)), np.int64)
        draw_operators(probabilities, new_stream(rng), chosen)
        children = species.score([species.breed(parents, row) for row in chosen])
        population, children_merit = population.renew(children)
        adapt(probabilities, chosen, children_merit, generations)


def _has_stalled(history: list[dict[str, float]], patience: int | None, least_gain: float) -> bool:
    if patience is None or len(history) <= patience:
        return False
    gain = history[-1]["best_fitness"] - history[-1 - patience]["best_fitness"]
    return gain <= least_gain


def _conclude(
    state: SearchState[Genome], history: list[dict[str, float]], reason: Ending
) -> SearchResult[Genome]:
    frame = pd.DataFrame(history).rename_axis("generation")
    return SearchResult(**vars(state), history=frame, stop_reason=reason)


def _describe(
    population: Population[Genome], generation: int, probabilities: dict[str, float]
) -> SearchState[Genome]:
    members = population.members
    fitness = population.fitness
    front = population.front
    return SearchState(
        members[front[0]],
        float(fitness[front].flat[0]),
        generation=generation,
        population=members,
        population_fitness=fitness,
        front=[members[at] for at in front],
        front_fitness=fitness[front],
        probabilities=probabilities,
    )


def _history_row(state: SearchState[Genome]) -> dict[str, float]:
    first_objective = state.population_fitness.reshape(len(state.population), -1)[:, 0]
    finite = first_objective[np.isfinite(first_objective)]
    mean = -np.inf
    if len(finite) > 0:
        mean = finite.mean()
    return {"best_fitness": state.fitness, "mean_fitness": mean} | state.probabilities
