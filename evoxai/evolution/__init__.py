"""Self-configuring genetic search, for any fitness function."""

from evoxai.evolution._ga import SelfConfiguringGA
from evoxai.evolution._gp import SelfConfiguringGP
from evoxai.evolution._result import SearchResult, SearchState

__all__ = ["SearchResult", "SearchState", "SelfConfiguringGA", "SelfConfiguringGP"]
