"""Self-configuring genetic search, for any fitness function."""

from evoxai.evolution._engine import SearchResult, SearchState
from evoxai.evolution._ga import SelfConfiguringGA
from evoxai.evolution._gp import SelfConfiguringGP
from evoxai.evolution._spaces import Bits, Choice, Integer, Permutation, Real

__all__ = [
    "Bits",
    "Choice",
    "Integer",
    "Permutation",
    "Real",
    "SearchResult",
    "SearchState",
    "SelfConfiguringGA",
    "SelfConfiguringGP",
]
