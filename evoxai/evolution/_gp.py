"""The self-configuring genetic program, on DEAP's trees."""

from collections.abc import Callable

import numpy as np
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, make_generator
from evoxai.evolution._loop import Child, SearchResult
from evoxai.evolution._search import SearchSettings, score_each
from evoxai.evolution._trees import TreeBreeder


class SelfConfiguringGP(SearchSettings):
    """A genetic program that learns which operators to use while it runs.

    It takes the same parameters as :class:`SelfConfiguringGA`.
    """

    def maximize(
        self,
        fitness: Callable[[PrimitiveTree], float],
        primitives: PrimitiveSetTyped,
        *,
        max_depth: int = 6,
    ) -> SearchResult[PrimitiveTree]:
        """Search for the tree with the highest fitness.

        Parameters
        ----------
        fitness : callable
            Takes a ``deap.gp.PrimitiveTree`` and returns a number.
        primitives : deap.gp.PrimitiveSet or deap.gp.PrimitiveSetTyped
            The functions and terminals. Ephemeral constants draw from their own function, which
            ``random_state`` does not seed.
        max_depth : int, default=6
            The most edges from the root to a leaf.

        Returns
        -------
        SearchResult
        """
        check_count("max_depth", max_depth)
        rng = make_generator(self.random_state)
        with self._control() as control:
            return self._evolve(
                _Programs(primitives, max_depth, rng, fitness, control), rng, control
            )


class _Programs(TreeBreeder):
    def __init__(
        self,
        primitives: PrimitiveSetTyped,
        max_depth: int,
        rng: np.random.Generator,
        fitness: Callable[[PrimitiveTree], float],
        control: SearchControl,
    ) -> None:
        super().__init__(primitives, max_depth, rng)
        self._fitness = fitness
        self._control = control

    def score(self, children: list[Child[PrimitiveTree]]) -> list[tuple[PrimitiveTree, float]]:
        return score_each(self._fitness, children, self._control)
