"""The self-configuring genetic algorithm, on bit strings or Gray-coded numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai._core.draws import new_stream
from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Integers
from evoxai.evolution._gray import from_gray
from evoxai.evolution._kernels import cross, flip_bits
from evoxai.evolution._loop import Child, Generation, SearchResult
from evoxai.evolution._operators import GENOME_OPERATORS
from evoxai.evolution._search import SearchSettings, score_each

_BITS_PER_NUMBER = 16


class SelfConfiguringGA(SearchSettings):
    """A genetic algorithm that learns which operators to use while it runs.

    Parameters
    ----------
    population_size, generations : int, default=100
        The budget: about their product in calls to the fitness function.
    selection, crossover, mutation : str or list of str, optional
        Use only these operators of a family. Their names head the columns of a result's
        ``history``. Naming one of each gives an ordinary GA.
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
        fitness: Callable[[np.ndarray], float],
        *,
        n_bits: int | None = None,
        bounds: ArrayLike | None = None,
    ) -> SearchResult[np.ndarray]:
        """Search for the array with the highest fitness.

        Parameters
        ----------
        fitness : callable
            Takes one individual as an array and returns a number.
        n_bits : int, optional
            Search among arrays of this many zeros and ones.
        bounds : array-like of shape (n_numbers, 2), optional
            Search among real numbers within these limits, at 16 bits each.

        Returns
        -------
        SearchResult
        """
        if (n_bits is None) == (bounds is None):
            raise ValueError("Give either n_bits or bounds.")
        if n_bits is not None:
            check_count("n_bits", n_bits)
        decode = _bit_decoder if bounds is None else _number_decoder(bounds)
        shape = (n_bits, 1) if n_bits else (len(np.asarray(bounds)), _BITS_PER_NUMBER)
        rng = make_generator(self.random_state)
        with self._control() as control:
            species = _BitStrings(*shape, lambda genome: fitness(decode(genome)), rng, control)
            result = self._evolve(species, rng, control)
        return replace(result, best=decode(result.best))


def _bit_decoder(genome: Integers) -> np.ndarray:
    return genome.astype(np.int64)


def _number_decoder(bounds: ArrayLike) -> Callable[[Integers], np.ndarray]:
    limits = np.asarray(bounds, dtype=float)
    is_table = limits.ndim == 2 and limits.shape[1] == 2 and len(limits) > 0
    if not (is_table and np.isfinite(limits).all() and (limits[:, 0] < limits[:, 1]).all()):
        raise ValueError("bounds must be finite (low, high) pairs with low below high.")
    low, high = limits.T
    shares = from_gray(np.arange(2**_BITS_PER_NUMBER)) / (2**_BITS_PER_NUMBER - 1)
    return lambda genome: low + (high - low) * shares[genome]


@dataclass
class _BitStrings:
    n_genes: int
    bits_per_gene: int
    fitness: Callable[[Integers], float]
    rng: np.random.Generator
    control: SearchControl
    operators = GENOME_OPERATORS

    def __post_init__(self) -> None:
        self._stream = new_stream(self.rng)

    def create(self) -> Integers:
        return self.rng.integers(2**self.bits_per_gene, size=self.n_genes, dtype=np.uint16)

    def breed(self, generation: Generation[Integers], chosen: Integers) -> Child[Integers]:
        selection, crossover, mutation = chosen
        donors = np.empty(self.n_genes, np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        genome = generation.members[donors[0]].copy()
        for donor in set(donors.tolist()):
            np.copyto(genome, generation.members[donor], where=donors == donor)
        flip_bits(genome, self.bits_per_gene, mutation, self._stream)
        return Child(genome)

    def score(self, children: list[Child[Integers]]) -> list[tuple[Integers, float]]:
        return score_each(self.fitness, children, self.control)
