"""What a search on a user's function needs to know of its kind of individual."""

from typing import Any, Protocol

from evoxai._core.types import Floats, Integers
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Genomes, Operators, Population, Renewal, Scored


class Breeding(Protocol):
    """Makes whole generations of arrays or of trees, and decides who lives on."""

    operators: Operators
    probabilities: Floats  # at the start

    @property
    def coding(self) -> Coding:
        """How individuals are stored."""

    @property
    def can_shrink(self) -> bool:
        """Whether the population does better if it shrinks as the budget is spent."""

    def create(self, starters: list[Any], size: int) -> Genomes:
        """Return the starting genomes, filled up with random ones."""

    def breed(self, population: Population, chosen: Integers) -> Genomes:
        """Return a child for each row of operators."""

    def survive(self, parents: Population, children: Scored) -> Renewal:
        """Return the next population. ``children`` are all that were bred, or the first few."""

    def rates(self) -> dict[str, float]:
        """Return the rates that operators have learnt."""

    def restore(self, rates: dict[str, float]) -> None:
        """Start from an earlier search's rates."""
