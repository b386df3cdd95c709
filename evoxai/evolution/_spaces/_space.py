"""What every type of search space offers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoxai._core.types import Floats
from evoxai.evolution._engine import Genomes
from evoxai.evolution._spaces._variation import Variation


class Space(ABC):
    """A set of individuals, each stored as a genome: a row of ``n_genes`` numbers."""

    n_genes: int

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """Return random genomes."""

    @abstractmethod
    def decode(self, genomes: Genomes) -> Any:
        """Return a sequence of the individuals, as copies that may be changed."""

    @abstractmethod
    def encode(self, individual: Any) -> NDArray[Any]:
        """Return the genome, or say why this is no individual of the space."""

    @abstractmethod
    def variation(self, *alike: Self) -> Variation:
        """Return one search's operators, for these genes and then those of spaces of this kind."""

    def kind(self) -> Hashable:
        """Return what those parts of a dict have in common whose genes are varied together."""
        return type(self)

    def confine(self, individual: Any, original: NDArray[Any]) -> NDArray[Any]:
        """Encode what a user's operator made of ``original``, within the space's limits."""
        return self.encode(individual)

    def identify(self, genomes: Genomes) -> list[bytes]:
        """Return for each genome what equal ones share."""
        return [genome.tobytes() for genome in genomes]


def read_numbers(individual: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Return an individual of this shape as a row of floats."""
    try:
        numbers = np.array(individual, dtype=float)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.shape != shape:
        wanted = "a number"
        if shape:
            wanted = f"{shape[0]} numbers"
        raise ValueError(f"An individual must be {wanted}, not {individual!r}.")
    return numbers.ravel()
