"""Self-configuring genetic search, for any fitness function."""

from evoxai.evolution._ga import SelfConfiguringGA
from evoxai.evolution._gp import SelfConfiguringGP
from evoxai.evolution._loop import SearchResult

__all__ = ["SearchResult", "SelfConfiguringGA", "SelfConfiguringGP"]
