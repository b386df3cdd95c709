"""The self-configuring genetic algorithm, on bit strings or Gray-coded numbers."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Integers
from evoxai.evolution._coding import Bits, Numbers
from evoxai.evolution._engine import (
    CROSSOVERS,
    MUTATIONS,
    Breeder,
    Crossover,
    Generation,
    SearchResult,
    flip_bits,
)
from evoxai.evolution._search import Callback, SearchSettings


class SelfConfiguringGA(SearchSettings):
    """A genetic algorithm that learns which operators to use while it runs.

    Parameters
    ----------
    population_size, generations : int, default=100
        The budget: at most their product in calls to the fitness function.
    selection, crossover, mutation : str, callable or a list of them, optional
        The operators of a family that compete; by default ``"all"`` the built-in ones. Their names
        head the columns of a result's ``history``, and naming one of each gives an ordinary GA.
        Your own are called as ``selection(fitness, rng)``, which returns one parent's position,
        ``crossover(first, second, rng)`` and ``mutation(individual, rng)``, which return a child.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Threads that call the fitness function; -1 for all cores.
    max_time : float, optional
        Seconds after which the search returns its best so far, as it does on Ctrl-C.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> SelfConfiguringGA(random_state=0).maximize(sum, n_bits=20).fitness
    20.0
    """

    def maximize(
        self,
        fitness: Callable[[np.ndarray], ArrayLike],
        *,
        n_bits: int | None = None,
        bounds: ArrayLike | None = None,
        population: Iterable[ArrayLike] | None = None,
        callback: Callback | None = None,
        noisy: bool = False,
    ) -> SearchResult[np.ndarray]:
        """Search for the array with the highest fitness.

        Parameters
        ----------
        fitness : callable
            Takes one individual as an array and returns a number, or a tuple of objectives.
        n_bits : int, optional
            Search among arrays of this many zeros and ones.
        bounds : array-like of shape (n_numbers, 2), optional
            Search among real numbers within these limits, at 16 bits each.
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
        coding: Bits | Numbers
        if n_bits is not None and bounds is None:
            check_count("n_bits", n_bits)
            coding = Bits(n_bits)
        elif bounds is not None and n_bits is None:
            coding = Numbers(bounds)
        else:
            raise ValueError("Give either n_bits or bounds.")
        rng = make_generator(self.random_state)
        breeder = _GeneBreeder(coding.n_genes, coding.bits_per_gene, rng)
        return self._search(
            fitness, breeder, coding, rng, population=population, callback=callback, noisy=noisy
        )


class _GeneBreeder(Breeder[Integers]):
    def __init__(self, n_genes: int, bits_per_gene: int, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self._n_genes = n_genes
        self._bits_per_gene = bits_per_gene
        for name, crossover in CROSSOVERS.items():
            self.crossovers[name] = Crossover(crossover.n_parents, partial(self._cross, name))
        for number, name in enumerate(MUTATIONS):
            self.mutations[name] = partial(self._flip, number)

    def create(self) -> Integers:
        return self._rng.integers(2**self._bits_per_gene, size=self._n_genes, dtype=np.uint16)

    def _cross(
        self, crossover: str, generation: Generation[Integers], parents: Integers
    ) -> Integers:
        donors = self._draw_donors(crossover, generation, parents, self._n_genes)
        genome = generation.members[parents[0]].copy()
        for donor in parents[1:].tolist():
            np.copyto(genome, generation.members[donor], where=donors == donor)
        return genome

    def _flip(self, mutation: int, genome: Integers) -> Integers:
        flip_bits(genome, self._bits_per_gene, mutation, self._stream)
        return genome
