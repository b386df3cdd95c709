"""The generational loop of a self-configuring search, for any kind of genome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl, StopReason
from evoxai._core.draws import new_stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._kernels import adapt, draw_operators, selection_wheels
from evoxai.evolution._operators import Operators

Genome = TypeVar("Genome")


@dataclass(frozen=True, eq=False)
class SearchResult(Generic[Genome]):
    """What a search found.

    Attributes
    ----------
    best : ndarray or deap.gp.PrimitiveTree
        The fittest individual.
    fitness : float
        Its fitness.
    history : DataFrame
        A row per generation: ``best_fitness``, ``mean_fitness``, and each operator's probability
        in a column named like ``selection:rank``.
    stop_reason : {"completed", "max_time", "interrupted"}
        Why the search ended.
    """

    best: Genome
    fitness: float
    history: pd.DataFrame
    stop_reason: StopReason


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

    operators: Operators

    def create(self) -> Genome:
        """Return a random genome."""

    def breed(self, generation: Generation[Genome], chosen: Integers) -> Child[Genome]:
        """Make one child with the chosen selection, crossover and mutation."""

    def score(self, children: list[Child[Genome]]) -> list[tuple[Genome, float]]:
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
) -> SearchResult[Genome]:
    """Evolve a population. The random one is the first generation; the best always survives.

    The search ends early once ``patience`` generations have gained no more than ``least_gain``.
    """
    probabilities = species.operators.start() if probabilities is None else probabilities
    scored = species.score([Child(species.create()) for _ in range(population_size)])
    history: list[dict[str, float]] = []
    while True:
        fitness = np.array([value for _, value in scored])
        elite = scored[int(fitness.argmax())]
        finite = fitness[np.isfinite(fitness)]
        history.append(
            {"best_fitness": elite[1], "mean_fitness": finite.mean() if len(finite) else -np.inf}
            | species.operators.label(probabilities)
        )
        control.advance()
        has_stalled = (
            patience is not None
            and len(history) > patience
            and elite[1] - history[-1 - patience]["best_fitness"] <= least_gain
        )
        if len(history) == generations or control.should_stop() or has_stalled:
            frame = pd.DataFrame(history).rename_axis("generation")
            return SearchResult(*elite, frame, control.reason)

        parents = Generation([genome for genome, _ in scored], fitness, selection_wheels(fitness))
        chosen = np.empty((population_size - 1, len(probabilities)), np.int64)
        draw_operators(probabilities, new_stream(rng), chosen)
        children = species.score([species.breed(parents, row) for row in chosen])
        adapt(probabilities, chosen, np.array([value for _, value in children]), generations)
        scored = [elite, *children]
