"""The self-configuring loop and its operators, on which the learners build too."""

from evoxai.evolution._engine._adaptation import adapt, draw_operators
from evoxai.evolution._engine._breeding import Breeder, Crossover
from evoxai.evolution._engine._crossover import CROSSOVERS, cross, draw_genes
from evoxai.evolution._engine._gray import from_gray, to_gray
from evoxai.evolution._engine._loop import Callback, History, run_loop, summarise_fitness
from evoxai.evolution._engine._mutation import EXPECTED_CHANGES, MUTATIONS, flip_bits
from evoxai.evolution._engine._operators import GENOME_OPERATORS, Operators
from evoxai.evolution._engine._population import Genomes, Population, Scored, as_objects
from evoxai.evolution._engine._result import Ending, Genome, SearchResult, SearchState
from evoxai.evolution._engine._selection import SELECTIONS, select_many, selection_wheels
from evoxai.evolution._engine._species import Child, Fitness, Generation, evolve
from evoxai.evolution._engine._survival import Renewal, keep_children
from evoxai.evolution._engine._tree_shapes import Node
from evoxai.evolution._engine._trees import TreeBreeder

__all__ = [
    "CROSSOVERS",
    "EXPECTED_CHANGES",
    "GENOME_OPERATORS",
    "MUTATIONS",
    "SELECTIONS",
    "Breeder",
    "Callback",
    "Child",
    "Crossover",
    "Ending",
    "Fitness",
    "Generation",
    "Genome",
    "Genomes",
    "History",
    "Node",
    "Operators",
    "Population",
    "Renewal",
    "Scored",
    "SearchResult",
    "SearchState",
    "TreeBreeder",
    "adapt",
    "as_objects",
    "cross",
    "draw_genes",
    "draw_operators",
    "evolve",
    "flip_bits",
    "from_gray",
    "keep_children",
    "run_loop",
    "select_many",
    "selection_wheels",
    "summarise_fitness",
    "to_gray",
]
