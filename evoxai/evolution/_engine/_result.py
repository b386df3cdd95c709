"""What a search shows while it runs, and what it returns."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Generic, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from evoxai._core.control import StopReason
from evoxai._core.types import Floats

Genome = TypeVar("Genome")
Ending: TypeAlias = StopReason | Literal["callback"]


@dataclass(frozen=True, eq=False)
class SearchState(Generic[Genome]):
    """A search after one of its generations, as a callback gets it.

    Attributes
    ----------
    best : ndarray or deap.gp.PrimitiveTree
        The fittest individual. Of several objectives, the first decides.
    fitness : float
        Its fitness, or its first objective.
    generation : int
        Counted from 0, the starting population.
    population : list
        The generation's individuals.
    population_fitness : ndarray of shape (n_individuals,) or (n_individuals, n_objectives)
        ``-inf`` where the fitness was NaN, or time ran out before it was asked.
    front : list
        The individuals that no other in the population dominates, one for each distinct fitness,
        by falling first objective. With one objective that is ``best`` alone.
    front_fitness : ndarray of shape (n_front,) or (n_front, n_objectives)
    probabilities : dict
        Each operator's probability, under a key like ``selection:rank``.
    n_evaluations : int
        Calls to the fitness function so far.
    """

    best: Genome
    fitness: float
    _: KW_ONLY
    generation: int = 0
    population: list[Genome] = field(default_factory=list, repr=False)
    population_fitness: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    front: list[Genome] = field(default_factory=list, repr=False)
    front_fitness: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)
    n_evaluations: int = 0


@dataclass(frozen=True, eq=False)
class SearchResult(SearchState[Genome]):
    """What a search found: its last :class:`SearchState`, and how it got there.

    Attributes
    ----------
    history : DataFrame
        A row per generation: ``best_fitness`` and ``mean_fitness`` (of the first objective), and
        each operator's probability in a column named like ``selection:rank``.
    stop_reason : {"completed", "callback", "max_time", "interrupted"}
        Why the search ended.
    """

    history: pd.DataFrame
    stop_reason: Ending
