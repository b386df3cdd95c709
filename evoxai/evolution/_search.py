"""What the public GA and GP share: their settings, and running a search with them."""

import math
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, effective_n_jobs

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count
from evoxai._core.types import Seed
from evoxai.evolution._breeding import Breeding
from evoxai.evolution._engine import Callback, SearchResult, run_loop
from evoxai.evolution._fitness import Scorer
from evoxai.evolution._goal import Goal
from evoxai.evolution._own_operators import OperatorChoice, OperatorChoices
from evoxai.evolution._run import SMALLEST_POPULATION, Run
from evoxai.evolution._start import Starters, start_from

_POPULATION_SIZE = 100
_GENERATIONS = 100
_USERS_CALL = 5  # the stack level of a warning, counted from where it is given


@dataclass
class SearchSettings:
    """Settings of a search on a user's fitness function."""

    population_size: int | None = None
    generations: int | None = None
    _: KW_ONLY
    max_evaluations: int | None = None
    selection: OperatorChoice = None
    crossover: OperatorChoice = None
    mutation: OperatorChoice = None
    self_configure: bool = True
    random_state: Seed = None
    n_jobs: int | None = None
    max_time: float | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        self.population_size, self.generations = self._sizes()

    @property
    def _choices(self) -> OperatorChoices:
        return OperatorChoices(self.selection, self.crossover, self.mutation)

    def _sizes(self) -> tuple[int, int | None]:
        """Return the population's size and the most generations, with defaults filled in."""
        size = self.population_size
        generations = self.generations
        if self.max_evaluations is None:
            default_size = _POPULATION_SIZE
            if generations is None:
                generations = _GENERATIONS
        else:
            check_count("max_evaluations", self.max_evaluations)
            balanced = math.isqrt(self.max_evaluations)  # as many members as generations
            default_size = min(max(balanced, SMALLEST_POPULATION), _POPULATION_SIZE)
        if size is None:
            size = default_size
        return size, generations

    def _search(
        self,
        goal: Goal,
        breeding: Breeding,
        population: Starters,
        callback: Callback | None,
        rng: np.random.Generator,
    ) -> SearchResult[Any]:
        size, generations = self._sizes()
        check_count("population_size", size, least=2)
        limits = []  # on the number of generations
        if generations is not None:
            check_count("generations", generations)
            limits.append(generations)
        if self.max_evaluations is not None:
            limits.append(self.max_evaluations // size + 1)
        founders, probabilities = start_from(population, size, breeding)

        control = SearchControl(type(self).__name__, self.n_jobs, self.max_time, self.verbose)
        with control, self._workers(goal) as workers:
            control.expect(self.max_evaluations or min(limits))
            scorer = Scorer(goal, breeding.coding, self.max_evaluations, workers, control)
            result = run_loop(
                Run(breeding, scorer, founders, size, generations, control),
                probabilities,
                min(limits),
                rng,
                control,
                self_configure=self.self_configure,
                callback=callback,
            )
        return _judged(result)

    def _workers(self, goal: Goal) -> AbstractContextManager[Parallel | None]:
        """Return joblib's workers, or nothing for one job, which is many times quicker without."""
        n_jobs = effective_n_jobs(self.n_jobs)
        if goal.batch or n_jobs == 1:
            return nullcontext()
        return Parallel(n_jobs, prefer="threads")


def _judged(result: SearchResult[Any]) -> SearchResult[Any]:
    """Warn if the best individual is no answer."""
    if not np.isfinite(result.fitness):
        warnings.warn(
            f"The fitness was NaN or infinite for all {result.n_evaluations} individuals, so the "
            "search failed and its best one is arbitrary.",
            RuntimeWarning,
            stacklevel=_USERS_CALL,
        )
        return replace(result, stop_reason="failed")
    if not result.is_feasible:
        warnings.warn(
            f"No feasible individual was found among {result.n_evaluations}. The best one violates "
            f"the constraints by {result.violation:.3g}.",
            RuntimeWarning,
            stacklevel=_USERS_CALL,
        )
    return result
