"""The self-configuring genetic program, on DEAP's trees."""

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Floats
from evoxai.evolution._engine import Callback, SearchResult, TreeBreeder
from evoxai.evolution._goal import Function, Goal
from evoxai.evolution._search import SearchSettings
from evoxai.evolution._start import Starters
from evoxai.evolution._tree_breeding import TreeBreeding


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
        fitness: Function,
        primitives: PrimitiveSetTyped,
        *,
        max_depth: int = 6,
        constraints: Function | None = None,
        population: Starters = None,
        callback: Callback | None = None,
        noisy: bool = False,
        batch: bool = False,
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
        constraints, population, callback, noisy, batch
            As in :meth:`SelfConfiguringGA.maximize`. A batch is a list of trees.

        Returns
        -------
        SearchResult
        """
        goal = Goal(fitness, constraints, sign=1, batch=batch, noisy=noisy)
        return self._search_trees(primitives, max_depth, goal, population, callback)

    def minimize(
        self,
        fitness: Function,
        primitives: PrimitiveSetTyped,
        *,
        max_depth: int = 6,
        constraints: Function | None = None,
        population: Starters = None,
        callback: Callback | None = None,
        noisy: bool = False,
        batch: bool = False,
    ) -> SearchResult[PrimitiveTree]:
        """Search for the tree with the lowest cost, in every objective.

        It takes the parameters of :meth:`maximize`. Each fitness in the result is the cost itself.

        Returns
        -------
        SearchResult
        """
        goal = Goal(fitness, constraints, sign=-1, batch=batch, noisy=noisy)
        return self._search_trees(primitives, max_depth, goal, population, callback)

    def enlist(self, breeder: TreeBreeder, rng: np.random.Generator) -> Floats:
        """Lend this search's operators to a learner, which breeds and scores its own trees.

        The user's functions join the breeder's tables, and ``"all"`` means what was there before.
        Return the starting probabilities for ``evolve``.
        """
        return TreeBreeding(breeder, self._choices, rng).probabilities

    def _search_trees(
        self,
        primitives: PrimitiveSetTyped,
        max_depth: int,
        goal: Goal,
        population: Starters,
        callback: Callback | None,
    ) -> SearchResult[PrimitiveTree]:
        check_count("max_depth", max_depth)
        rng = make_generator(self.random_state)
        breeding = TreeBreeding(TreeBreeder(primitives, max_depth, rng), self._choices, rng)
        return self._search(goal, breeding, population, callback, rng)
