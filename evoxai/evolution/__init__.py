"""Self-configuring genetic search, for any fitness function."""

from evoxai.evolution._engine import SearchResult, SearchState
from evoxai.evolution._ga import SelfConfiguringGA
from evoxai.evolution._gp import SelfConfiguringGP

__all__ = ["SearchResult", "SearchState", "SelfConfiguringGA", "SelfConfiguringGP"]
