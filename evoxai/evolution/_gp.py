"""The self-configuring genetic program, on DEAP's trees."""

from collections.abc import Callable, Iterable

from deap.gp import PrimitiveSetTyped, PrimitiveTree
from numpy.typing import ArrayLike

from evoxai._core.settings import check_count, make_generator
from evoxai.evolution._coding import Trees
from evoxai.evolution._engine import SearchResult, TreeBreeder
from evoxai.evolution._search import Callback, SearchSettings


class SelfConfiguringGP(SearchSettings):
    """A genetic program that learns which operators to use while it runs.

    It takes the same parameters as :class:`SelfConfiguringGA`.

    Examples
    --------
    >>> from operator import add
    >>> from deap import gp
    >>> primitives = gp.PrimitiveSet("f", 1)
    >>> primitives.addPrimitive(add, 2)
    >>> def fitness(tree):
    ...     return -abs(gp.compile(tree, primitives)(1) - 2)
    >>> print(SelfConfiguringGP(30, 10, random_state=0).maximize(fitness, primitives).best)
    add(ARG0, ARG0)
    """

    def maximize(
        self,
        fitness: Callable[[PrimitiveTree], ArrayLike],
        primitives: PrimitiveSetTyped,
        *,
        max_depth: int = 6,
        population: Iterable[PrimitiveTree] | None = None,
        callback: Callback | None = None,
        noisy: bool = False,
    ) -> SearchResult[PrimitiveTree]:
        """Search for the tree with the highest fitness.

        Parameters
        ----------
        fitness : callable
            Takes a ``deap.gp.PrimitiveTree`` and returns a number, or a tuple of objectives.
        primitives : deap.gp.PrimitiveSet or deap.gp.PrimitiveSetTyped
            The functions and terminals. Ephemeral constants draw from their own function, which
            ``random_state`` does not seed.
        max_depth : int, default=6
            The most edges from the root to a leaf.
        population : iterable, optional
            Individuals to start from, such as an earlier result's. Random ones fill it up.
        callback : callable, optional
            Gets a :class:`SearchState` after each generation. Returning True stops the search.
        noisy : bool, default=False
            Call ``fitness`` for every child. By default a genome is scored only once.

        Returns
        -------
        SearchResult
        """
        check_count("max_depth", max_depth)
        rng = make_generator(self.random_state)
        breeder = TreeBreeder(primitives, max_depth, rng)
        coding = Trees(primitives.ret, max_depth)
        return self._search(
            fitness, breeder, coding, rng, population=population, callback=callback, noisy=noisy
        )
