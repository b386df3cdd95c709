"""The one loop of every self-configuring search: draw operators, renew, adapt."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import new_stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine._adaptation import adapt, draw_operators
from evoxai.evolution._engine._operators import Operators
from evoxai.evolution._engine._population import Population
from evoxai.evolution._engine._result import Ending, SearchResult, SearchState
from evoxai.evolution._engine._survival import Renewal

Callback: TypeAlias = Callable[[SearchState[Any]], object]
History: TypeAlias = list[dict[str, float]]

# A step of adaptation is inverse to the number of generations. A longer search adapts as one of
# this length, or a limit that is never meant to be reached would freeze the probabilities.
_LONGEST_HORIZON = 100


class Process(Protocol):
    """What differs between searches: how a population is made, renewed, shown and ended."""

    operators: Operators

    def start(self) -> Population:
        """Return the first generation."""

    def renew(self, population: Population, chosen: Integers) -> Renewal:
        """Breed a child by each row of operators, and score all of them or the first few."""

    def summarise(self, population: Population) -> dict[str, float]:
        """Return a generation's row of the history, but for the probabilities."""

    def describe(
        self, population: Population, generation: int, probabilities: dict[str, float]
    ) -> SearchState[Any]:
        """Return what a callback sees of a generation."""

    def ending(self, history: History) -> Ending | None:
        """Say why the search is over, if it is."""


def run_loop(
    process: Process,
    probabilities: Floats,
    generations: int,
    rng: np.random.Generator,
    control: SearchControl,
    *,
    self_configure: bool,
    callback: Callback | None,
) -> SearchResult[Any]:
    """Renew a population until the process, the callback or the control ends the search.

    ``generations`` is how many to expect, and only sets the pace of adaptation.
    """
    horizon = min(generations, _LONGEST_HORIZON)
    history: History = []
    population = process.start()
    while True:
        generation = len(history)
        labelled = process.operators.label(probabilities)
        history.append(process.summarise(population) | labelled)
        if callback is not None and callback(process.describe(population, generation, labelled)):
            ending: Ending | None = "callback"
            break
        ending = process.ending(history)
        if ending is not None or control.should_stop():
            break

        chosen = np.empty((len(population) - 1, len(probabilities)), np.int64)
        draw_operators(probabilities, new_stream(rng), chosen)
        population, credit = process.renew(population, chosen)
        if self_configure:
            adapt(probabilities, chosen[: len(credit)], credit, horizon)

    was_cut_short = control.reason != "completed" and ending != "callback"
    if was_cut_short or ending is None:
        ending = control.reason
    state = process.describe(population, generation, labelled)
    frame = pd.DataFrame(history).rename_axis("generation")
    return SearchResult(**vars(state), history=frame, stop_reason=ending)


def summarise_fitness(population: Population) -> dict[str, float]:
    """Return the best member's first objective, and the mean of those that are finite."""
    fitness = population.objectives[:, 0]
    finite = fitness[np.isfinite(fitness)]
    mean = -np.inf
    if len(finite) > 0:
        mean = finite.sum() / len(finite)
    return {"best_fitness": fitness[population.merit.argmax()], "mean_fitness": mean}
