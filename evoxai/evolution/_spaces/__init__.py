"""The types of search space. Each has one file, with its coding and the operators made for it."""

from evoxai.evolution._spaces._bits import Bits
from evoxai.evolution._spaces._choice import Choice
from evoxai.evolution._spaces._integer import Integer
from evoxai.evolution._spaces._mixed import Mixed
from evoxai.evolution._spaces._permutation import Permutation
from evoxai.evolution._spaces._real import Real
from evoxai.evolution._spaces._space import Space
from evoxai.evolution._spaces._variation import ArrayCrossover, Mating, Variation

__all__ = [
    "ArrayCrossover",
    "Bits",
    "Choice",
    "Integer",
    "Mating",
    "Mixed",
    "Permutation",
    "Real",
    "Space",
    "Variation",
]
