"""The self-configuring genetic algorithm, on numbers, choices, orders and bits."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from evoxai._core.settings import make_generator
from evoxai.evolution._array_breeding import ArrayBreeding
from evoxai.evolution._engine import Callback, SearchResult
from evoxai.evolution._goal import Function, Goal
from evoxai.evolution._search import SearchSettings
from evoxai.evolution._spaces import Bits, Mixed, Real, Space
from evoxai.evolution._start import Starters


class SelfConfiguringGA(SearchSettings):
    """A genetic algorithm that learns which operators to use while it runs.

    Parameters
    ----------
    population_size : int, optional
        By default 100, or the square root of ``max_evaluations`` if that is less, but at least 10.
    generations : int, optional
        The most generations, the first included. By default 100, or no limit with
        ``max_evaluations``.
    max_evaluations : int, optional
        The most individuals that the fitness function gets. On numbers and orders, a search with
        one objective then shrinks its population as it spends them, and so converges further.
    selection, crossover, mutation : str, callable or a list of them, optional
        The operators of a family that compete; by default ``"all"`` that are made for the space.
        Their names head the columns of a result's ``history``. Your own are called as
        ``selection(fitness, rng)``, which returns one parent's position,
        ``crossover(first, second, rng)`` and ``mutation(individual, rng)``, which return a child.
    self_configure : bool, default=True
        If False, the operators' probabilities and rates stay as they start.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Workers that call the fitness function; -1 for all cores. They are threads, unless
        ``joblib.parallel_config`` sets another backend. They do not change the result.
    max_time : float, optional
        Seconds after which the search returns its best so far, as it does on Ctrl-C.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> SelfConfiguringGA(random_state=0).maximize(sum, n_bits=20).fitness
    20.0
    >>> search = SelfConfiguringGA(max_evaluations=2000, random_state=0)
    >>> result = search.minimize(lambda x: sum((x - [1, -2]) ** 2), bounds=[(-5, 5)] * 2)
    >>> result.best.round(2)
    array([ 1., -2.])
    """

    def maximize(
        self,
        fitness: Function,
        *,
        n_bits: int | None = None,
        bounds: ArrayLike | None = None,
        space: Space | Mapping[Any, Space] | None = None,
        constraints: Function | None = None,
        population: Starters = None,
        callback: Callback | None = None,
        noisy: bool = False,
        batch: bool = False,
    ) -> SearchResult[Any]:
        """Search for the individual with the highest fitness.

        Parameters
        ----------
        fitness : callable
            Takes one individual and returns a number, or a tuple of objectives.
        n_bits : int, optional
            Search among arrays of this many zeros and ones.
        bounds : array-like of shape (n_numbers, 2), optional
            Search among arrays of real numbers within these limits.
        space : Real, Integer, Choice, Permutation, Bits or a dict of them, optional
            Search among these. With a dict, an individual is a dict with the same keys.
        constraints : callable, optional
            Takes one individual and returns a number or several, which must all be at most 0.
        population : iterable or SearchResult, optional
            Individuals to start from; random ones fill it up. From an earlier result, or a
            callback's state, the search goes on with what its operators had learnt.
        callback : callable, optional
            Gets a :class:`SearchState` after each generation. Returning True stops the search.
        noisy : bool, default=False
            Call ``fitness`` for every child. By default a genome is scored only once.
        batch : bool, default=False
            Give ``fitness`` and ``constraints`` a generation's new individuals in one call: a row
            for each if they are arrays, else a list. They return a number or a row for each.

        Returns
        -------
        SearchResult
        """
        goal = Goal(fitness, constraints, sign=1, batch=batch, noisy=noisy)
        return self._search_in(_read_space(n_bits, bounds, space), goal, population, callback)

    def minimize(
        self,
        fitness: Function,
        *,
        n_bits: int | None = None,
        bounds: ArrayLike | None = None,
        space: Space | Mapping[Any, Space] | None = None,
        constraints: Function | None = None,
        population: Starters = None,
        callback: Callback | None = None,
        noisy: bool = False,
        batch: bool = False,
    ) -> SearchResult[Any]:
        """Search for the individual with the lowest cost, in every objective.

        It takes the parameters of :meth:`maximize`. Each fitness in the result is the cost itself.

        Returns
        -------
        SearchResult
        """
        goal = Goal(fitness, constraints, sign=-1, batch=batch, noisy=noisy)
        return self._search_in(_read_space(n_bits, bounds, space), goal, population, callback)

    def _search_in(
        self, space: Space, goal: Goal, population: Starters, callback: Callback | None
    ) -> SearchResult[Any]:
        rng = make_generator(self.random_state)
        breeding = ArrayBreeding(space, self._choices, self.self_configure, rng)
        return self._search(goal, breeding, population, callback, rng)


def _read_space(n_bits: int | None, bounds: ArrayLike | None, space: object) -> Space:
    given = [option for option in (n_bits, bounds, space) if option is not None]
    if len(given) != 1:
        raise ValueError("Give either n_bits or bounds or space, and only one of them.")
    if n_bits is not None:
        return Bits(n_bits)
    if bounds is not None:
        return Real.of_bounds(bounds)
    if isinstance(space, Mapping):
        return Mixed(space)
    if isinstance(space, Space):
        return space
    raise TypeError(
        "space must be a Real, Integer, Choice, Permutation, Bits or a dict of them, "
        f"not {space!r}."
    )
