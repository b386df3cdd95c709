"""The self-configuring loop and its operators, on which the learners build too."""

from evoxai.evolution._engine._adaptation import adapt, draw_operators
from evoxai.evolution._engine._breeding import Breeder, Crossover
from evoxai.evolution._engine._crossover import CROSSOVERS, cross
from evoxai.evolution._engine._gray import from_gray, to_gray
from evoxai.evolution._engine._loop import Child, Generation, evolve
from evoxai.evolution._engine._mutation import EXPECTED_CHANGES, MUTATIONS, flip_bits
from evoxai.evolution._engine._operators import GENOME_OPERATORS, Operators
from evoxai.evolution._engine._result import Genome, SearchResult, SearchState
from evoxai.evolution._engine._selection import selection_wheels
from evoxai.evolution._engine._survival import Fitness
from evoxai.evolution._engine._tree_shapes import Node
from evoxai.evolution._engine._trees import TreeBreeder

__all__ = [
    "CROSSOVERS",
    "EXPECTED_CHANGES",
    "GENOME_OPERATORS",
    "MUTATIONS",
    "Breeder",
    "Child",
    "Crossover",
    "Fitness",
    "Generation",
    "Genome",
    "Node",
    "Operators",
    "SearchResult",
    "SearchState",
    "TreeBreeder",
    "adapt",
    "cross",
    "draw_operators",
    "evolve",
    "flip_bits",
    "from_gray",
    "selection_wheels",
    "to_gray",
]
